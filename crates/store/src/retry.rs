//! What a writer does while its store is out of reach.

use std::time::{Duration, Instant};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Decides how long failures that may pass are waited out.
pub trait RetryPolicy: Send + Sync {
    /// Waits for `pause` and returns true, or gives up. The failures began `lasted` ago.
    fn wait(&self, cause: &Error, pause: Duration, lasted: Duration) -> bool;
    /// The work has succeeded after a wait.
    fn recovered(&self) {}
    /// Whether it also waits for a server that has never answered, whose address may be wrong.
    fn is_endless(&self) -> bool {
        false
    }
}

/// Waits for up to this long.
impl RetryPolicy for Duration {
    fn wait(&self, _: &Error, pause: Duration, lasted: Duration) -> bool {
        (lasted < *self).then(|| std::thread::sleep(pause)).is_some()
    }
}

/// Waits for others that create the same store at the same time, but not for a server that is not there.
pub(crate) struct Opening;

impl RetryPolicy for Opening {
    fn wait(&self, cause: &Error, pause: Duration, lasted: Duration) -> bool {
        !matches!(cause, Error::Unreachable(_)) && Duration::from_secs(3).wait(cause, pause, lasted)
    }
}

/// Waits this long for rows to show, and for nothing else.
pub(crate) struct Showing(pub(crate) Duration);

impl RetryPolicy for Showing {
    fn wait(&self, cause: &Error, pause: Duration, lasted: Duration) -> bool {
        matches!(cause, Error::NotShown) && self.0.wait(cause, pause, lasted)
    }
}

/// Repeats the work, with ever longer pauses, for as long as its failure may pass.
pub(crate) fn retry<T>(
    policy: &dyn RetryPolicy,
    mut work: impl FnMut() -> Result<T, Error>,
) -> Result<T, Error> {
    let (mut since, mut pause) = (None, FIRST_PAUSE);
    loop {
        match work() {
            Err(error) if error.is_transient() => {
                let lasted = since.get_or_insert_with(Instant::now).elapsed();
                // Writers that failed together should not come back together.
                let share = 0.5 + f64::from(random() as u8) / 512.0;
                if !policy.wait(&error, pause.mul_f64(share), lasted) {
                    return Err(error);
                }
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
            Ok(done) if since.is_some() => {
                policy.recovered();
                return Ok(done);
            }
            result => return result,
        }
    }
}

/// The standard library keys each hasher from the system's randomness.
pub(crate) fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
