//! Every thread reads and parses chunks, and the calling thread alone hands them to the sink, in order.
//! So no thread waits for a slow chunk of another, and the sink's state stays in one core's cache.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, ScopedJoinHandle};

use slowlens_core::{Remarks, Sink};
use slowlens_input::{ChunkParser, LogContext};

use crate::ReadOptions;
use crate::chunks::{Chunk, Chunks};
use crate::in_order::InOrder;

/// A log can start in the middle of a long statement, but hardly of one longer than this.
const MAX_FOREIGN_BYTES: u64 = 64 << 20;
/// How far a thread can get ahead of the sink.
const BUFFERS_PER_THREAD: usize = 4;

/// A chunk, and what the parser found in it.
struct Buffer<P: ChunkParser> {
    chunk: Chunk,
    parsed: P::Parsed,
    length: usize,
    /// The thread that fills it. The calling one is 0.
    owner: usize,
}

/// A filled buffer, or the panic that kept a thread from filling one.
type Filled<P> = thread::Result<Buffer<P>>;

/// The calling thread's ends of the channels that buffers go round in.
struct Circuit<P: ChunkParser> {
    /// To each thread, for the buffers that the sink has seen.
    owners: Vec<Sender<Buffer<P>>>,
    free: Receiver<Buffer<P>>,
    filled: Receiver<Filled<P>>,
}

/// `None` if the input has text, and no trace of the parser's kind of log.
pub(crate) fn read<P: ChunkParser>(
    input: impl Read + Send,
    options: &ReadOptions,
    context: &mut P::Context,
    sink: &mut dyn Sink,
) -> io::Result<Option<Remarks>> {
    let chunks = &Mutex::new(Chunks::new(input, options.chunk_bytes, P::last_entry_start));
    thread::scope(|scope| {
        let (deliver, filled) = channel();
        let (owners, mut free): (_, Vec<_>) = (0..options.threads.get()).map(buffers::<P>).unzip();
        // A thread that the system refuses is only a loss of speed.
        let spawn = move |free| {
            let deliver = deliver.clone();
            let work = move || parse_ahead(chunks, options, free, deliver);
            thread::Builder::new().spawn_scoped(scope, work).ok()
        };
        let others: Vec<_> = free.drain(1..).map_while(spawn).collect();
        let circuit = Circuit { owners, free: free.remove(0), filled };
        let own = feed(chunks, options, circuit, context, sink);
        let join = |other: ScopedJoinHandle<'_, _>| {
            other.join().unwrap_or_else(|panic| resume_unwind(panic))
        };
        own.and(others.into_iter().try_for_each(join))
    })?;
    let is_foreign = context.seems_foreign();
    Ok((!is_foreign).then_some(context.finish()))
}

/// A thread's free buffers, and the way back for those that the sink has seen.
fn buffers<P: ChunkParser>(owner: usize) -> (Sender<Buffer<P>>, Receiver<Buffer<P>>) {
    let (give_back, free) = channel();
    for _ in 0..BUFFERS_PER_THREAD {
        let (chunk, parsed) = Default::default();
        give_back.send(Buffer { chunk, parsed, length: 0, owner }).ok();
    }
    (give_back, free)
}

/// Ends with the input, or when no more buffers come back.
fn parse_ahead<P: ChunkParser>(
    chunks: &Mutex<Chunks<impl Read>>,
    options: &ReadOptions,
    free: Receiver<Buffer<P>>,
    deliver: Sender<Filled<P>>,
) -> io::Result<()> {
    let mut parser = P::new(options.digits);
    for buffer in free {
        // The sink would wait for ever for the chunk of a thread that has panicked.
        let filled = match catch_unwind(AssertUnwindSafe(|| buffer.fill(chunks, &mut parser))) {
            Ok(filled) => filled?.map(Ok),
            Err(panic) => Some(Err(panic)),
        };
        if filled.is_none_or(|filled| deliver.send(filled).is_err()) {
            break;
        }
    }
    Ok(())
}

/// Feeds the sink, and parses whenever the next chunk is not ready.
fn feed<P: ChunkParser>(
    chunks: &Mutex<Chunks<impl Read>>,
    options: &ReadOptions,
    Circuit { owners, free, filled }: Circuit<P>,
    context: &mut P::Context,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    let (mut parser, mut in_order) = (P::new(options.digits), InOrder::at(0));
    let (mut ready, mut next, mut result) = (BTreeMap::new(), 0, Ok(()));
    // The bytes in chunks that had text, and still no trace of the log.
    let mut foreign_bytes = 0;
    while sink.wants_more() && foreign_bytes <= MAX_FOREIGN_BYTES {
        if let Some(Buffer::<P> { chunk, parsed, length, owner }) = ready.remove(&next) {
            in_order.take(&chunk, (&parsed, length), (&mut parser, context), sink);
            foreign_bytes += if context.seems_foreign() { chunk.cut as u64 } else { 0 };
            owners[owner].send(Buffer { chunk, parsed, length, owner }).ok();
            next += 1;
            continue;
        }
        let mut fill_own = || {
            let buffer = free.try_recv().ok()?.fill(chunks, &mut parser);
            buffer.map_err(|error| result = Err(error)).ok()?.map(Ok)
        };
        let Some(buffer) =
            filled.try_recv().ok().or_else(&mut fill_own).or_else(|| filled.recv().ok())
        else {
            break;
        };
        let buffer = buffer.unwrap_or_else(|panic| resume_unwind(panic));
        ready.insert(buffer.chunk.number, buffer);
    }
    result
}

impl<P: ChunkParser> Buffer<P> {
    /// `None` once the input has ended.
    fn fill(
        mut self,
        chunks: &Mutex<Chunks<impl Read>>,
        parser: &mut P,
    ) -> io::Result<Option<Self>> {
        if !chunks.lock().unwrap_or_else(PoisonError::into_inner).next(&mut self.chunk)? {
            return Ok(None);
        }
        self.length = parser.parse(self.chunk.bytes(), self.chunk.cut, self.chunk.is_last);
        mem::swap(parser.parsed(), &mut self.parsed);
        Ok(Some(self))
    }
}
