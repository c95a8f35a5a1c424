//! Turns records into events, adding the time and the client that earlier records gave.

use foldhash::HashMap;
use jiff::tz::TimeZone;
use slowlens_core::{ClassId, Event, Origin, Remark, Remarks, Sink, UnixMicros};

use super::Logins;
use super::parser::GeneralLogItem;
use crate::clock::LogTime;
use crate::filler::Gaps;

/// How much of the fingerprints is remembered, to judge a last line by.
const MAX_KNOWN_BYTES: usize = 4 << 20;

/// It can serve for several files in turn, since connections outlast a rotation of the log.
pub struct GeneralLogContext {
    zone: TimeZone,
    connections: Logins,
    /// The last time that was written, as it stands and as an instant.
    time: Option<(LogTime, UnixMicros)>,
    /// The last time of the file before this one.
    previous_end: Option<UnixMicros>,
    known: HashMap<ClassId, Box<[u8]>>,
    known_bytes: usize,
    gaps: Gaps,
}

impl crate::LogContext for GeneralLogContext {
    fn seems_foreign(&self) -> bool {
        self.gaps.seems_foreign()
    }

    fn database(&self) -> Option<&[u8]> {
        None
    }

    fn remarks(&self) -> &Remarks {
        &self.gaps.remarks
    }

    fn finish(&mut self) -> Remarks {
        self.previous_end = self.time.take().map(|(_, time)| time);
        self.gaps.finish()
    }
}

impl GeneralLogContext {
    pub fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            connections: Logins::default(),
            time: None,
            previous_end: None,
            known: HashMap::default(),
            known_bytes: 0,
            gaps: Gaps::default(),
        }
    }

    /// If the log may grow, a last entry that may be unfinished is left for a later reading.
    pub fn growing(mut self, may_grow: bool) -> Self {
        self.gaps.may_grow = may_grow;
        self
    }

    #[inline]
    pub(super) fn take(
        &mut self,
        item: &GeneralLogItem,
        bytes: &[u8],
        fingerprints: &[u8],
        offset: u64,
        sink: &mut dyn Sink,
    ) {
        match item {
            GeneralLogItem::Filler(filler) => self.gaps.add(*filler, offset),
            GeneralLogItem::Cut => self.gaps.skip(&Remark::CUT, offset),
            GeneralLogItem::LoggedCommand(prefix, argument) => {
                self.start_record(prefix.time);
                self.connections.follow(
                    prefix.connection,
                    prefix.command,
                    &bytes[argument.clone()],
                );
            }
            GeneralLogItem::Statement(statement) => {
                let (class, fingerprint) =
                    (statement.class, &fingerprints[statement.fingerprint.clone()]);
                if statement.may_be_cut
                    && (self.gaps.may_grow || self.seems_cut(class, fingerprint))
                {
                    return self.gaps.skip(&Remark::CUT, offset);
                }
                self.start_record(statement.prefix.time);
                if self.known_bytes < MAX_KNOWN_BYTES {
                    self.known.entry(class).or_insert_with(|| {
                        self.known_bytes += fingerprint.len() + size_of::<(ClassId, Box<[u8]>)>();
                        fingerprint.into()
                    });
                }
                let sql = &bytes[statement.sql.clone()];
                if !super::is_logged_twice(sql) {
                    let client = self.connections.client(statement.prefix.connection, sql);
                    let start = self.time.map(|(_, time)| time);
                    sink.event(&Event {
                        class,
                        fingerprint,
                        sql,
                        truncated: false,
                        start,
                        client,
                        metrics: &[],
                        origin: Origin { offset_bytes: offset, header: b"" },
                    });
                }
            }
        }
    }

    #[inline]
    fn start_record(&mut self, written: Option<LogTime>) {
        self.gaps.end();
        let Some(written) =
            written.filter(|&written| self.time.is_none_or(|(last, _)| last != written))
        else {
            return;
        };
        self.time = written.in_zone(&self.zone).map(|time| (written, time));
        // A file that overlaps the one before is another server's, with connections of its own.
        if self
            .previous_end
            .take()
            .zip(self.time)
            .is_some_and(|(end, (_, start))| start.seconds() < end.seconds())
        {
            self.connections = Logins::default();
        }
    }

    /// Only a line break ends a statement here, and editors drop the last one. So a last statement
    /// without it is judged by its shape, and by whether it is the start of one that came before.
    fn seems_cut(&self, class: ClassId, fingerprint: &[u8]) -> bool {
        let stem = fingerprint.strip_suffix(b" ?").unwrap_or(fingerprint);
        !self.known.contains_key(&class)
            && (slowlens_fingerprint::is_unfinished(fingerprint)
                || self.known.values().any(|known| known.starts_with(stem)))
    }
}
