//! Each thread reads chunks, parses them, and hands each to the sink when its turn comes. Only the
//! parsing runs side by side, but it is most of the work, and no chunk moves between cores.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

use slowlens_core::{Remarks, Shard, Sink};
use slowlens_input::{ChunkParser, LogContext};

use crate::ReadOptions;
use crate::chunks::{Chunk, Chunks};
use crate::in_order::InOrder;

/// A log can start in the middle of a long statement, but hardly of one longer than this.
const MAX_FOREIGN_BYTES: u64 = 64 << 20;
/// A thread parses on while its turn has not come, until it has this many chunks or bytes.
const MAX_WAITING_CHUNKS: usize = 4;
const MAX_WAITING_BYTES: usize = 4 << 20;

/// A chunk with what the parser found in it, and how far that came.
type WaitingChunk<P> = (Chunk, <P as ChunkParser>::Parsed, usize);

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
    let shared = &SharedInput {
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
        let spawn = |number| {
            thread::Builder::new().spawn_scoped(scope, move || shared.work(number, options)).ok()
        };
        let others: Vec<_> = (1..options.threads.get()).map_while(spawn).collect();
        let own = shared.work(0, options);
        let mut results = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.and(results.try_for_each(|result| result))
    })?;
    let is_foreign = context.seems_foreign();
    Ok((!is_foreign).then_some(context.finish()))
}

impl<'a, R: Read, P: ChunkParser> SharedInput<'a, R, P> {
    fn work(&self, thread: usize, options: &ReadOptions) -> io::Result<()> {
        let _guard = StopOnPanic(self);
        let (mut parser, mut has_more) = (P::new(options.digits), Ok(true));
        let (mut waiting, mut spare) = (VecDeque::<WaitingChunk<P>>::new(), Vec::new());
        loop {
            let bytes: usize = waiting.iter().map(|(chunk, ..)| chunk.buffer_bytes()).sum();
            let has_room = waiting.len() < MAX_WAITING_CHUNKS && bytes < MAX_WAITING_BYTES;
            let can_read = has_room && matches!(has_more, Ok(true));
            if let Some(parsed @ (chunk, ..)) = waiting.front()
                && let Some(mut turn) = self.turn_of(chunk, !can_read)
            {
                // This makes the sink list the work in memory that is already in this core's cache.
                turn.sink.shard(thread);
                let goes_on = turn.next.is_some() && turn.take(parsed, &mut parser);
                turn.next = goes_on.then_some(chunk.number + 1);
                let shard = turn.sink.shard(thread);
                drop(turn);
                self.turn_changed.notify_all();
                shard.iter().for_each(Shard::add_up);
                if !goes_on {
                    return has_more.map(drop);
                }
                spare.extend(waiting.pop_front());
            } else if can_read {
                let (mut chunk, mut found, _) = spare.pop().unwrap_or_default();
                has_more = lock(&self.chunks).next(&mut chunk);
                if matches!(has_more, Ok(true)) {
                    let length = parser.parse(chunk.bytes(), chunk.cut, chunk.is_last);
                    mem::swap(parser.parsed(), &mut found);
                    waiting.push_back((chunk, found, length));
                }
            } else {
                return has_more.map(drop);
            }
        }
    }

    /// The sink, once the chunk is next or reading has stopped.
    fn turn_of(&self, chunk: &Chunk, waits: bool) -> Option<MutexGuard<'_, SinkTurn<'a, P>>> {
        let is_early = |turn: &SinkTurn<'_, P>| turn.next.is_some_and(|next| next != chunk.number);
        if !waits {
            return self.turn.try_lock().ok().filter(|turn| !is_early(turn));
        }
        let turn = self.turn_changed.wait_while(lock(&self.turn), |turn| is_early(turn));
        Some(turn.unwrap_or_else(PoisonError::into_inner))
    }
}

impl<P: ChunkParser> SinkTurn<'_, P> {
    /// Returns whether reading should go on.
    fn take(&mut self, (chunk, found, length): &WaitingChunk<P>, parser: &mut P) -> bool {
        self.in_order.take(chunk, (found, *length), (parser, self.context), self.sink);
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
