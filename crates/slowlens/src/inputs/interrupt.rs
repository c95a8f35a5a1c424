//! Lets Ctrl-C end a pipe that would otherwise go on, so that the report of it so far is printed.

use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGINT;
use signal_hook::flag;
use slowlens_core::Notice;

/// Ctrl-C reaches the writer too, and tcpdump then writes what it still holds.
const DRAIN_TIME: Duration = Duration::from_millis(300);

/// While this is set, Ctrl-C ends the process as usual. Otherwise it only sets this.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(true));
    // Without the handlers, Ctrl-C merely stays as it was.
    let _ = flag::register_conditional_default(SIGINT, is_fatal.clone())
        .and_then(|_| flag::register(SIGINT, is_fatal.clone()));
    is_fatal
});

/// Leaves the next Ctrl-C to a handler of the caller's own.
pub fn leave_ctrl_c_to_caller() {
    IS_FATAL.store(false, Ordering::Relaxed);
}

pub(super) struct Interruptible {
    pipe: File,
    drain_until: Option<Instant>,
}

impl Interruptible {
    pub(super) fn new(pipe: File) -> Self {
        // With the usual 64 kB, the writer and we wait for each other all the time.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 1 << 20);
        leave_ctrl_c_to_caller();
        Self { pipe, drain_until: None }
    }

    pub(super) fn finish(self) -> Option<Notice> {
        let was_interrupted = IS_FATAL.swap(true, Ordering::Relaxed);
        was_interrupted.then(|| {
            Notice::new(
                "interrupted",
                "stopped by Ctrl-C; the figures are of what was read until then",
            )
        })
    }

    /// Waits briefly for bytes or for the end. A plain read would sleep through the signal.
    #[cfg(unix)]
    fn is_ready(&self) -> io::Result<bool> {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        match poll(
            &mut [PollFd::new(&self.pipe, PollFlags::IN)],
            Some(&Timespec { tv_sec: 0, tv_nsec: 100_000_000 }),
        ) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    #[cfg(not(unix))]
    fn is_ready(&self) -> io::Result<bool> {
        Ok(true)
    }
}

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if IS_FATAL.load(Ordering::Relaxed)
                && *self.drain_until.get_or_insert(Instant::now() + DRAIN_TIME) < Instant::now()
            {
                return Ok(0);
            }
            if self.is_ready()? {
                return self.pipe.read(buffer);
            }
        }
    }
}
