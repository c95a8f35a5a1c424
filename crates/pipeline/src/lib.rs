//! Finds out what an input is, and takes it through the right reader to a sink. Events arrive in
//! the order of the log, and are the same for any number of threads and any size of chunk.
//! The pipeline never parses.

mod chunks;
mod error;
mod follow;
mod head;
mod in_order;
mod tail;
mod threads;

use std::io::{BufReader, Read};
use std::num::NonZero;

use jiff::tz::TimeZone;
use slowlens_core::{
    ClassId, Event, Metric, NameDigits, Notice, Recorder, Remarks, Sink, UnixMicros,
};
use slowlens_envelope::Unwrapped;
pub use slowlens_input::LogFormat;
use slowlens_input::general::{GeneralLogContext, GeneralLogParser};
use slowlens_input::slow::{SlowLogContext, SlowLogParser};
use slowlens_input::{binlog, statements, table};

pub use crate::error::ReadError;
pub use crate::follow::{Follower, Progress};
use crate::head::InputHead;
pub use crate::tail::Tail;

#[derive(Clone, Debug)]
pub struct ReadOptions {
    pub threads: NonZero<usize>,
    pub chunk_bytes: usize,
    pub digits: NameDigits,
    /// The zone of times that name none.
    pub zone: TimeZone,
    /// Overrides what the bytes show.
    pub format: Option<LogFormat>,
    /// The server's port in a capture.
    pub port: Option<u16>,
    /// A log may be read again when it has grown, so a last entry that may be unfinished is left for then.
    pub may_grow: bool,
    /// An entry of a sampled log counts for those that the server left out.
    pub scales: bool,
    /// Text that starts as SQL does, and is no log, is read as plain statements.
    pub takes_statements: bool,
}

impl Default for ReadOptions {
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
            format: None,
            port: None,
            may_grow: false,
            scales: true,
            takes_statements: false,
        }
    }
}

/// Reads inputs one after another, the oldest first.
pub struct Pipeline {
    options: ReadOptions,
    /// A general log names a connection's user once, perhaps several rotations ago.
    general_logs: GeneralLogContext,
}

/// What the user should know about an input.
#[derive(Debug)]
pub struct ReadOutcome {
    /// `None` if nothing showed it, as in an empty log.
    pub format: Option<LogFormat>,
    pub notices: Vec<Notice>,
}

/// Enough of an event to put logs in order, and to tell a copy of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FirstEvent {
    start: UnixMicros,
    query_nanos: Option<u64>,
    class: ClassId,
}

impl FirstEvent {
    pub fn start(self) -> UnixMicros {
        self.start
    }
}

impl Pipeline {
    pub fn new(options: ReadOptions) -> Self {
        Self {
            general_logs: GeneralLogContext::new(options.zone.clone()).growing(options.may_grow),
            options,
        }
    }

    /// Reads one input to its end.
    pub fn read(
        &mut self,
        input: impl Read + Send,
        sink: &mut (dyn Sink + Send),
    ) -> Result<ReadOutcome, ReadError> {
        let (contents, unwrapping) = slowlens_envelope::open(Box::new(input))?;
        let (format, remarks) = match contents {
            Unwrapped::Bytes(bytes) => self.read_bytes(bytes, sink)?,
            Unwrapped::Rows(mut rows) => {
                let mut recorder = Recorder::new(self.options.digits, sink);
                let mut table = table::RowRecorder::new(self.options.zone.clone());
                while recorder.wants_more()
                    && let Some(row) = rows.next()
                {
                    table.record(&row?, &mut recorder);
                }
                (Some(LogFormat::Table), recorder.remarks)
            }
        };
        Ok(ReadOutcome { format, notices: [unwrapping.notices(), remarks.notices()].concat() })
    }

    fn read_bytes(
        &mut self,
        mut contents: impl Read + Send,
        sink: &mut (dyn Sink + Send),
    ) -> Result<(Option<LogFormat>, Remarks), ReadError> {
        let head = InputHead::read(&mut contents)?;
        let format =
            self.options.format.map_or_else(|| head.format(), |format| Ok(Some(format)))?;
        let is_sql = self.options.takes_statements && statements::recognises(head.bytes());
        let format = format.or(is_sql.then_some(LogFormat::Statements));
        // A slow log may start in the middle of a statement that is longer than the head.
        let remarks =
            self.read_as(format.unwrap_or(LogFormat::Slow), &head, &mut contents, sink)?;
        Ok((format, remarks.ok_or(ReadError::NotALog(self.options.format))?))
    }

    /// An input's first event that has a time. Only its start is read.
    pub fn first_event(&self, input: impl Read + Send) -> Result<Option<FirstEvent>, ReadError> {
        let mut first = FirstEventSink::default();
        Self::new(ReadOptions { threads: NonZero::<usize>::MIN, ..self.options.clone() })
            .read(input, &mut first)?;
        Ok(first.event)
    }

    /// `None` if the input has no trace of that format.
    fn read_as(
        &mut self,
        format: LogFormat,
        head: &InputHead,
        rest: impl Read + Send,
        sink: &mut (dyn Sink + Send),
    ) -> Result<Option<Remarks>, ReadError> {
        let ReadOptions { digits, port, ref zone, chunk_bytes, .. } = self.options;
        let input = match format {
            LogFormat::Slow => {
                return Ok(threads::read::<SlowLogParser>(
                    head.with_hole().chain(rest),
                    &self.options,
                    &mut SlowLogContext::new(zone.clone())
                        .scaling(self.options.scales)
                        .growing(self.options.may_grow),
                    sink,
                )?);
            }
            LogFormat::General => {
                return Ok(threads::read::<GeneralLogParser>(
                    head.with_hole().chain(rest),
                    &self.options,
                    &mut self.general_logs,
                    sink,
                )?);
            }
            _ => &mut BufReader::with_capacity(chunk_bytes.max(1), head.bytes().chain(rest)),
        };
        let mut recorder = Recorder::new(digits, sink);
        let is_that_format = match format {
            LogFormat::Table => table::read(input, head.bytes(), zone, &mut recorder)?,
            LogFormat::Binlog => binlog::read(input, zone, &mut recorder)?,
            LogFormat::Statements => statements::read(input, &mut recorder).map(|()| true)?,
            _ => slowlens_capture::read(
                input,
                &slowlens_capture::CaptureOptions { port, zone: zone.clone() },
                &mut recorder,
            )
            .map(|()| true)?,
        };
        Ok((is_that_format || head.bytes().trim_ascii().is_empty()).then_some(recorder.remarks))
    }
}

#[derive(Default)]
struct FirstEventSink {
    event: Option<FirstEvent>,
    events: u64,
}

impl Sink for FirstEventSink {
    fn event(&mut self, event: &Event<'_>) {
        let query_nanos = event.metric(Metric::QUERY_TIME);
        self.event = self.event.or(event.start.map(|start| FirstEvent {
            start,
            query_nanos,
            class: event.class,
        }));
        self.events += 1;
    }

    /// MariaDB's general log can start with a second's worth of records that have no time.
    fn wants_more(&self) -> bool {
        self.event.is_none() && self.events < 100_000
    }
}
