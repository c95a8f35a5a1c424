//! Each thread reads a chunk, parses it, and waits for its turn with the sink. Only the parsing
//! runs side by side, but it is most of the work, and no chunk moves between cores.

use std::io::{self, Read};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use slowlens_core::{Remarks, Sink};
use slowlens_input::{ChunkParser, LogContext};

use crate::ReadOptions;
use crate::chunks::{Chunk, Chunks};
use crate::in_order::InOrder;

/// A log can start in the middle of a long statement, but hardly of one longer than this.
const MAX_FOREIGN_BYTES: u64 = 64 << 20;

struct SharedInput<'a, R, P: ChunkParser> {
    chunks: Mutex<Chunks<R>>,
    turn: Mutex<SinkTurn<'a, P>>,
    turn_changed: Condvar,
}

struct SinkTurn<'a, P: ChunkParser> {
    /// The number of the chunk that is next, or `None` once reading has stopped early.
    next: Option<u64>,
    in_order: InOrder,
    context: &'a mut P::Context,
    sink: &'a mut (dyn Sink + Send),
    /// The bytes in chunks that had text, and still no trace of the log.
    foreign_bytes: u64,
}

/// `None` if the input has text, and no trace of the parser's kind of log.
pub(crate) fn read<P: ChunkParser>(
    input: impl Read + Send,
    options: &ReadOptions,
    context: &mut P::Context,
    sink: &mut (dyn Sink + Send),
) -> io::Result<Option<Remarks>> {
    let shared = SharedInput {
        chunks: Mutex::new(Chunks::new(input, options.chunk_bytes, P::last_entry_start)),
        turn: Mutex::new(SinkTurn::<P> {
            next: Some(0),
            in_order: InOrder::at(0),
            context,
            sink,
            foreign_bytes: 0,
        }),
        turn_changed: Condvar::new(),
    };
    thread::scope(|scope| {
        // A thread that the system refuses is only a loss of speed.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, || shared.work(options)).ok();
        let others: Vec<_> = (1..options.threads.get()).map_while(spawn).collect();
        let own = shared.work(options);
        let mut results = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.and(results.try_for_each(|result| result))
    })?;
    let is_foreign = context.seems_foreign();
    Ok((!is_foreign).then_some(context.finish()))
}

impl<R: Read, P: ChunkParser> SharedInput<'_, R, P> {
    fn work(&self, options: &ReadOptions) -> io::Result<()> {
        let _guard = StopOnPanic(self);
        let (mut chunk, mut parser) = (Chunk::default(), P::new(options.digits));
        while lock(&self.chunks).next(&mut chunk)? {
            let length = parser.parse(chunk.bytes(), chunk.cut, chunk.is_last);
            let is_waiting =
                |turn: &mut SinkTurn<'_, P>| turn.next.is_some_and(|next| next != chunk.number);
            let mut turn = self
                .turn_changed
                .wait_while(lock(&self.turn), is_waiting)
                .unwrap_or_else(PoisonError::into_inner);
            let goes_on = turn.next.is_some() && turn.take(&chunk, &mut parser, length);
            turn.next = goes_on.then_some(chunk.number + 1);
            drop(turn);
            self.turn_changed.notify_all();
            if !goes_on {
                break;
            }
        }
        Ok(())
    }
}

impl<P: ChunkParser> SinkTurn<'_, P> {
    /// Returns whether reading should go on.
    fn take(&mut self, chunk: &Chunk, parser: &mut P, length: usize) -> bool {
        self.in_order.take(chunk, length, (parser, self.context), self.sink);
        self.foreign_bytes += if self.context.seems_foreign() { chunk.cut as u64 } else { 0 };
        self.sink.wants_more() && self.foreign_bytes <= MAX_FOREIGN_BYTES
    }
}

/// Without it, the other threads would wait for ever for the turn of one that has panicked.
struct StopOnPanic<'a, 'b, R, P: ChunkParser>(&'a SharedInput<'b, R, P>);

impl<R, P: ChunkParser> Drop for StopOnPanic<'_, '_, R, P> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(&self.0.turn).next = None;
            self.0.turn_changed.notify_all();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
