//! Ctrl-C, SIGTERM and SIGHUP, for the commands that have something to finish before they end.

use std::io;

use crate::inputs::leave_ctrl_c_to_caller;

#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    pub fn catch() -> io::Result<Self> {
        leave_ctrl_c_to_caller();
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn wait(self) {
        let [mut interrupt, mut terminate] = self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// Ends when the terminal is closed. SIGHUP no longer ends the process once this is called.
#[cfg(unix)]
pub fn hangup() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    // `nohup` has it ignored, which only Linux tells without unsafe code.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        if mask.is_none_or(|ignored| ignored & 1 != 0) {
            std::future::pending::<()>().await;
        }
        hangup.recv().await;
    })
}

#[cfg(windows)]
pub fn hangup() -> io::Result<impl Future<Output = ()>> {
    let mut close = tokio::signal::windows::ctrl_close()?;
    Ok(async move { _ = close.recv().await })
}

#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub fn catch() -> io::Result<Self> {
        leave_ctrl_c_to_caller();
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn wait(mut self) {
        self.0.recv().await;
    }
}
