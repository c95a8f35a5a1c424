//! Reads an input in chunks, on several threads, and hands its events to a sink in the order of
//! the log. The result is the same for any number of threads and any size of chunk. It never parses.

mod chunks;
mod in_order;
mod threads;

use std::io::{self, Read};
use std::num::NonZero;

use jiff::tz::TimeZone;
use slowlens_core::{NameDigits, Notice, Sink};

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: NonZero<usize>,
    pub chunk_bytes: usize,
    pub digits: NameDigits,
    /// The zone of times that name none.
    pub zone: TimeZone,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a MySQL or MariaDB slow log: it has no `# Query_time:` line")]
    NotALog,
}

impl Default for Options {
    fn default() -> Self {
        // Past this, threads wait for their turn with the sink and only add memory.
        const MAX_DEFAULT_THREADS: NonZero<usize> = NonZero::new(8).unwrap();
        Self {
            threads: std::thread::available_parallelism()
                .map_or(NonZero::<usize>::MIN, |cores| cores.min(MAX_DEFAULT_THREADS)),
            // A chunk and its entries stay in a core's own cache from the read to the sink.
            chunk_bytes: 256 << 10,
            digits: NameDigits::Keep,
            zone: TimeZone::system(),
        }
    }
}

/// Reads one log to its end, and returns what the user should know about it.
pub fn read(
    input: impl Read + Send,
    options: &Options,
    sink: &mut (dyn Sink + Send),
) -> Result<Vec<Notice>, Error> {
    threads::read(input, options, sink).map(|remarks| remarks.notices())
}
