//! Ctrl-C and SIGTERM, for the commands that have something to finish before they end.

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
