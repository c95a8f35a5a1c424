//! When a follower commits.

use std::time::{Duration, Instant};

/// A busy log is committed to a file this often.
const FILE_INTERVAL: Duration = Duration::from_millis(700);
/// Each commit is several inserts, and a server takes those of a whole fleet.
const SERVER_INTERVAL: Duration = Duration::from_secs(5);
/// A commit costs a server much the same however many events it has. So where commits are slow,
/// fewer of them leave it time for readers.
const PAUSE_PER_COMMIT_TIME: u32 = 40;
const MAX_SERVER_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(super) enum CommitRule {
    /// Also whenever the log falls quiet.
    File,
    Server,
    Every(Duration),
}

pub(super) struct Commits {
    rule: CommitRule,
    last_end: Instant,
    /// Of the last two. One slow commit may have had a rollup or an outage in it.
    times: [Duration; 2],
}

impl Commits {
    pub(super) fn new(rule: CommitRule) -> Self {
        Self { rule, last_end: Instant::now(), times: [Duration::ZERO; 2] }
    }

    pub(super) fn is_due(&self, is_quiet: bool) -> bool {
        self.last_end.elapsed() >= self.interval(is_quiet)
    }

    pub(super) fn timed<T>(&mut self, commit: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), commit());
        (self.last_end, self.times) = (Instant::now(), [self.times[1], start.elapsed()]);
        result
    }

    fn interval(&self, is_quiet: bool) -> Duration {
        match self.rule {
            CommitRule::File if is_quiet => Duration::ZERO,
            CommitRule::File => FILE_INTERVAL,
            CommitRule::Server => {
                let pause = self.times[0].min(self.times[1]) * PAUSE_PER_COMMIT_TIME;
                pause.clamp(SERVER_INTERVAL, MAX_SERVER_INTERVAL)
            }
            CommitRule::Every(interval) => interval,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_that_stays_slow_gets_fewer_commits() {
        let given = CommitRule::Every(Duration::from_secs(2));
        for (rule, millis, expected_millis) in [
            (CommitRule::Server, [40, 60], 5000),
            (CommitRule::Server, [40, 9000], 5000),
            (CommitRule::Server, [300, 400], 12_000),
            (CommitRule::Server, [9000, 9000], 30_000),
            (given, [9000, 9000], 2000),
            (CommitRule::File, [9000, 9000], 700),
        ] {
            let commits =
                Commits { times: millis.map(Duration::from_millis), ..Commits::new(rule) };
            assert_eq!(commits.interval(false).as_millis(), expected_millis, "{millis:?}");
        }
    }
}
