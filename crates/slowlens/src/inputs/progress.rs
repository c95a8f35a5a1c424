//! Shows how far reading has come.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use slowlens_report::text::escape;

/// A run shorter than this shows no progress bar.
const QUIET_TIME: Duration = Duration::from_millis(400);

/// Moves a progress bar on standard error, if that is a terminal.
pub(super) struct WithProgress<R> {
    bytes: R,
    bar: ProgressBar,
    hidden_until: Option<Instant>,
}

impl<R> WithProgress<R> {
    pub(super) fn new(bytes: R, length: Option<u64>, name: &str) -> Self {
        let template = match length {
            Some(_) => "{msg}  {wide_bar}  {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{spinner} {msg}  {decimal_bytes}, {decimal_bytes_per_sec}",
        };
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_message(escape(name).into_owned())
            .with_finish(ProgressFinish::AndClear);
        Self { bytes, bar, hidden_until: Some(Instant::now() + QUIET_TIME) }
    }
}

impl<R: Read> Read for WithProgress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        if self.hidden_until.take_if(|until| Instant::now() >= *until).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr_with_hz(10));
        }
        self.bar.inc(length as u64);
        Ok(length)
    }
}
