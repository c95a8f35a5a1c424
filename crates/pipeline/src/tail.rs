//! Reads a slow or general log from bytes that keep coming.

use std::time::{Duration, Instant};

use slowlens_core::{Notice, Sink};
use slowlens_fingerprint::unclosed_in;
use slowlens_input::general::{GeneralLogContext, GeneralLogParser};
use slowlens_input::slow::{SlowLogContext, SlowLogParser};
use slowlens_input::{ChunkParser, LogContext};

use crate::in_order::InOrder;
use crate::{LogFormat, Pipeline, ReadError, ReadOptions};

const MAX_HEAD_BYTES: usize = 4 << 20;
/// Entries wait behind one with an open quote, which may be a statement that never closes it.
const MAX_WAIT: Duration = Duration::from_millis(1200);

/// It serves for one file after another, and carries the database and the logins across.
pub struct Tail {
    options: ReadOptions,
    /// What came before the kind of log showed.
    head: Vec<u8>,
    head_offset_bytes: u64,
    reader: Option<Box<dyn TailReader + Send>>,
    /// When an entry was last handed on, or none was waiting.
    moved: Instant,
}

/// Hides the type of the parser.
trait TailReader {
    fn push(&mut self, bytes: &[u8], is_complete: bool, sink: &mut dyn Sink);
    fn ends_whole(&self) -> bool;
    fn in_order(&mut self) -> &mut InOrder;
    fn context(&mut self) -> &mut dyn LogContext;
}

struct TypedReader<P: ChunkParser> {
    parser: P,
    context: P::Context,
    in_order: InOrder,
}

impl Tail {
    pub fn new(options: ReadOptions) -> Self {
        Self {
            options,
            head: Vec::new(),
            head_offset_bytes: 0,
            reader: None,
            moved: Instant::now(),
        }
    }

    /// Goes on with a slow log at the start of an entry.
    pub fn resume(&mut self, offset_bytes: u64, database: &[u8]) {
        let context = SlowLogContext::new(self.options.zone.clone()).in_database(database);
        self.reader = Some(self.typed::<SlowLogParser>(context, offset_bytes));
    }

    /// Hands on each entry that the next one has shown to be whole.
    pub fn push(&mut self, bytes: &[u8], sink: &mut dyn Sink) -> Result<(), ReadError> {
        let Some(reader) = &mut self.reader else { return self.push_head(bytes, sink) };
        let (done_bytes, was_waiting) =
            (reader.in_order().done_bytes(), !reader.in_order().pending().is_empty());
        reader.push(bytes, false, sink);
        if reader.in_order().done_bytes() > done_bytes || !was_waiting {
            self.moved = Instant::now();
        } else if self.moved.elapsed() > MAX_WAIT {
            self.settle(sink)?;
        }
        Ok(())
    }

    /// Says that no more bytes have come for a moment. Hands on the last entry too, if it seems whole.
    pub fn settle(&mut self, sink: &mut dyn Sink) -> Result<(), ReadError> {
        let Some(reader) = &mut self.reader else {
            return match Pipeline::new(self.options.clone()).first_event(&self.head[..]) {
                Ok(Some(_)) => Err(ReadError::NotFollowable),
                Err(error) if self.head.ends_with(b"\n") => Err(error),
                _ => Ok(()),
            };
        };
        let is_closed = unclosed_in(reader.in_order().pending()).is_none();
        if reader.ends_whole() && (is_closed || self.moved.elapsed() > MAX_WAIT) {
            reader.push(&[], true, sink);
        }
        Ok(())
    }

    /// Ends a file, and gives its notices.
    pub fn end(&mut self, sink: &mut dyn Sink) -> Vec<Notice> {
        (self.head, self.head_offset_bytes) = Default::default();
        let Some(reader) = &mut self.reader else { return Vec::new() };
        reader.push(&[], true, sink);
        *reader.in_order() = InOrder::at(0);
        reader.context().finish().notices()
    }

    /// Between two files, where others lay between them: the database may have changed there.
    pub(crate) fn forget(&mut self) {
        self.reader = None;
    }

    /// Those of this file so far.
    pub fn notices(&mut self) -> Vec<Notice> {
        self.reader.as_mut().map(|reader| reader.context().remarks().notices()).unwrap_or_default()
    }

    /// What [`Self::resume`] needs. `None` if the log must be read from its start.
    pub fn place(&mut self) -> Option<(u64, Vec<u8>)> {
        let reader = self.reader.as_mut()?;
        Some((reader.in_order().done_bytes(), reader.context().database()?.to_vec()))
    }

    fn push_head(&mut self, mut bytes: &[u8], sink: &mut dyn Sink) -> Result<(), ReadError> {
        if self.head.is_empty() {
            let hole = bytes.iter().take_while(|&&byte| byte == 0).count();
            (self.head_offset_bytes, bytes) =
                (self.head_offset_bytes + hole as u64, &bytes[hole..]);
        }
        self.head.extend_from_slice(bytes);
        let (zone, offset_bytes) = (self.options.zone.clone(), self.head_offset_bytes);
        let lines = &self.head[..self.head.iter().rposition(|&byte| byte == b'\n').unwrap_or(0)];
        let is_capture = slowlens_capture::recognises(&self.head);
        self.reader = Some(match self.options.format.or_else(|| LogFormat::of_text(lines)) {
            _ if is_capture => return Err(ReadError::NotFollowable),
            Some(LogFormat::Slow) => {
                self.typed::<SlowLogParser>(SlowLogContext::new(zone), offset_bytes)
            }
            Some(LogFormat::General) => {
                self.typed::<GeneralLogParser>(GeneralLogContext::new(zone), offset_bytes)
            }
            None if self.head.len() < MAX_HEAD_BYTES => return Ok(()),
            _ => return Err(ReadError::NotFollowable),
        });
        let head = std::mem::take(&mut self.head);
        self.push(&head, sink)
    }

    fn typed<P: ChunkParser + Send + 'static>(
        &self,
        context: P::Context,
        offset_bytes: u64,
    ) -> Box<dyn TailReader + Send> {
        Box::new(TypedReader {
            parser: P::new(self.options.digits),
            context,
            in_order: InOrder::at(offset_bytes),
        })
    }
}

impl<P: ChunkParser> TailReader for TypedReader<P> {
    fn push(&mut self, bytes: &[u8], is_complete: bool, sink: &mut dyn Sink) {
        self.in_order.hurry();
        self.in_order.append(
            bytes,
            bytes.len(),
            is_complete,
            (&mut self.parser, &mut self.context),
            sink,
        );
    }

    fn ends_whole(&self) -> bool {
        P::ends_whole(self.in_order.pending())
    }

    fn in_order(&mut self) -> &mut InOrder {
        &mut self.in_order
    }

    fn context(&mut self) -> &mut dyn LogContext {
        &mut self.context
    }
}
