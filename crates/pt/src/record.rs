//! An event as pt-query-digest sees it: attributes by name.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use memchr::memmem;
use slowlens_core::{Event, Metric, Unit, UnixMicros};
use slowlens_fingerprint::{ADMIN_COMMAND, pt};

/// The length of the statement: `bytes` in a filter, and `Query_length` in JSON.
pub(crate) const LENGTH: &str = "query_length_bytes";

/// Metrics of ours that it does not have, or does not add up.
const LEFT_OUT: [&str; 4] = ["errors", "exec_time", "last_errno", "log_slow_rate_limit"];

/// When a statement ended, by the clock of its log. That tool knows no zones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogClock {
    pub(crate) time: DateTime,
    is_iso: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Attribute<'a> {
    Undefined,
    Number(f64),
    Text(Cow<'a, [u8]>),
}

pub struct PtEvent<'a> {
    pub(crate) event: Event<'a>,
    pub(crate) clock: Option<LogClock>,
    pub(crate) metrics: Vec<(Metric, u64)>,
    /// The text attributes that a filter has set.
    pub(crate) assigned: Vec<(String, Vec<u8>)>,
    fingerprint: OnceCell<Vec<u8>>,
    recording: &'a Recording,
}

/// What lasts from one event to the next.
pub struct Recording {
    zone: TimeZone,
    last_clock: Option<LogClock>,
    length: Option<Metric>,
    /// Each metric as the log or the filter spells it, since outputs keep that spelling.
    spellings: BTreeMap<&'static str, String>,
    known: Vec<Metric>,
}

impl LogClock {
    /// Reads a header's `# Time` line, to the second.
    fn of_header(header: &[u8]) -> Option<Self> {
        let text = header.strip_prefix(b"# Time:")?.trim_ascii_start();
        let is_iso = text.get(4) == Some(&b'-');
        let time = if is_iso {
            str::from_utf8(text.get(..19)?).ok()?.parse().ok()?
        } else {
            let text = str::from_utf8(text.get(..15)?).ok()?.replace("  ", " 0");
            DateTime::strptime("%y%m%d %H:%M:%S", text.trim_end()).ok()?
        };
        Some(Self { time, is_iso })
    }

    pub(crate) fn shown(self) -> String {
        if self.is_iso { self.time.to_string() } else { self.as_sql() }
    }

    /// At the end of a range, where the old form does not repeat the day.
    pub(crate) fn shown_after(self, first: Self) -> String {
        let is_short = !self.is_iso && self.time.date() == first.time.date();
        if is_short { self.time.time().to_string() } else { self.shown() }
    }

    pub(crate) fn as_sql(self) -> String {
        self.time.strftime("%Y-%m-%d %H:%M:%S").to_string()
    }

    pub(crate) fn as_logged(self) -> String {
        if self.is_iso { self.shown() } else { self.time.strftime("%y%m%d %H:%M:%S").to_string() }
    }
}

impl Recording {
    pub fn new(zone: TimeZone, assigned: &[String]) -> Self {
        let length = Metric::named(LENGTH);
        let spellings = (assigned.iter())
            .filter_map(|name| Some((Metric::named(name)?.name(), name.clone())))
            .chain([(LENGTH, "Query_length".to_owned())]);
        Self { zone, last_clock: None, length, spellings: spellings.collect(), known: Vec::new() }
    }

    pub fn record<'a>(&'a mut self, event: &Event<'a>) -> PtEvent<'a> {
        let header = event.origin.header;
        self.last_clock = LogClock::of_header(header).or(self.last_clock);
        let clock = if header.is_empty() { None } else { self.last_clock }.or_else(|| {
            let time = UnixMicros::from_seconds(event.start?.seconds()).timestamp();
            Some(LogClock { time: self.zone.to_datetime(time), is_iso: false })
        });
        let mut metrics = Vec::with_capacity(event.metrics.len() + 2);
        metrics.extend(
            event.metrics.iter().filter(|(metric, _)| {
                !metric.is_of_pattern() && !LEFT_OUT.contains(&metric.name())
            }),
        );
        // That tool takes a binary log's time for the query time, and gives a general log zero.
        if event.metric(Metric::QUERY_TIME).is_none() {
            metrics.push((Metric::QUERY_TIME, event.metric(Metric::EXEC_TIME).unwrap_or(0)));
        }
        metrics.extend(self.length.zip(Some(pt::statement(event.sql).len() as u64)));
        for &(metric, _) in &metrics {
            if !self.known.contains(&metric) {
                self.known.push(metric);
                self.spellings.entry(metric.name()).or_insert_with(|| spelling_in(header, metric));
            }
        }
        let (assigned, fingerprint) = Default::default();
        PtEvent { event: *event, clock, metrics, assigned, fingerprint, recording: self }
    }

    pub(crate) fn spelling(&self, metric: Metric) -> &str {
        self.spellings.get(metric.name()).map_or(metric.name(), String::as_str)
    }
}

fn spelling_in(header: &[u8], metric: Metric) -> String {
    let name = metric.name();
    let at = memmem::find(&header.to_ascii_lowercase(), format!(" {name}:").as_bytes());
    match at {
        Some(at) => String::from_utf8_lossy(&header[at + 1..][..name.len()]).into_owned(),
        None => name[..1].to_uppercase() + &name[1..],
    }
}

/// Whether an attribute's name, in any case, is that of a metric.
pub(crate) fn names(name: &str, metric: Metric) -> bool {
    let is_length = matches!(name, "bytes" | "Query_length");
    metric.name().eq_ignore_ascii_case(if is_length { LENGTH } else { name })
}

impl PtEvent<'_> {
    pub(crate) fn fingerprint(&self) -> &[u8] {
        self.fingerprint.get_or_init(|| pt::fingerprint(self.event.sql))
    }

    /// As `tail -c +N` takes it, though the first event is at 0.
    pub(crate) fn position(&self) -> u64 {
        self.event.origin.offset_bytes + self.event.origin.offset_bytes.min(1)
    }

    pub(crate) fn metric(&self, name: &str) -> Option<(Metric, u64)> {
        self.metrics.iter().copied().find(|&(metric, _)| names(name, metric))
    }

    pub(crate) fn query_nanos(&self) -> u64 {
        self.metrics
            .iter()
            .find(|(metric, _)| *metric == Metric::QUERY_TIME)
            .map_or(0, |&(_, nanos)| nanos)
    }

    pub(crate) fn spelling(&self, metric: Metric) -> &str {
        self.recording.spelling(metric)
    }

    /// The text attributes that are counted for each class.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let client = self.event.client;
        let has_error_code =
            self.event.metrics.iter().any(|(metric, _)| metric.name() == "last_errno");
        let error_code = has_error_code.then(|| self.field("Last_errno")).flatten();
        let logged = [
            ("db", client.database),
            ("host", client.host),
            ("user", client.user),
            ("Last_errno", error_code),
        ];
        (logged.into_iter())
            .filter(|(name, _)| self.assigned.iter().all(|(assigned, _)| assigned != name))
            .filter_map(|(name, text)| Some((name, text?)))
            .chain(self.assigned.iter().map(|(name, text)| (name.as_str(), text.as_slice())))
    }

    pub(crate) fn get(&self, name: &str) -> Attribute<'_> {
        let (event, number) = (&self.event, |number: u64| Attribute::Number(number as f64));
        let text = match name {
            "arg" => Some(pt::statement(event.sql)),
            "fingerprint" => Some(self.fingerprint()),
            "cmd" if event.sql.starts_with(ADMIN_COMMAND) => Some(&b"Admin"[..]),
            "cmd" => Some(&b"Query"[..]),
            "ip" => self.address(),
            "pos_in_log" => return number(self.position()),
            "Thread_id" => return event.client.connection.map_or(Attribute::Undefined, number),
            "ts" => {
                let text = self.clock.map(|clock| clock.as_logged().into_bytes());
                return text.map_or(Attribute::Undefined, |text| Attribute::Text(text.into()));
            }
            _ => self.texts().find(|&(known, _)| known == name).map(|(_, text)| text),
        };
        match (text, self.metric(name)) {
            (Some(text), _) => Attribute::Text(text.into()),
            (None, Some((metric, kept))) if metric.unit() == Unit::Flag => {
                Attribute::Text(if kept == 0 { &b"No"[..] } else { b"Yes" }.into())
            }
            (None, Some((metric, kept))) => Attribute::Number(metric.unit().scale(kept as f64)),
            (None, None) => {
                self.field(name).map_or(Attribute::Undefined, |text| Attribute::Text(text.into()))
            }
        }
    }

    /// A number that is not negative becomes a metric, and all else a text attribute.
    pub(crate) fn set(&mut self, name: &str, metric: Option<Metric>, value: &Attribute<'_>) {
        self.assigned.retain(|(known, _)| known != name);
        self.metrics.retain(|&(known, _)| Some(known) != metric);
        match (value, metric) {
            (Attribute::Undefined, _) => {}
            (&Attribute::Number(number @ 0.0..), Some(metric)) => {
                let kept = number * 10_f64.powi(metric.unit().decimals().cast_signed());
                self.metrics.push((metric, kept.round() as u64));
            }
            _ => self.assigned.push((name.to_owned(), value.text().into_owned())),
        }
    }

    /// From the header, where it is no metric: `Name: value`, or `name=value` in the `SET` line.
    fn field(&self, name: &str) -> Option<&[u8]> {
        let header = self.event.origin.header;
        let mut words =
            header.split(|byte| b" \t\r\n,;".contains(byte)).filter(|word| !word.is_empty());
        let rest = words.find_map(|word| {
            word.strip_prefix(name.as_bytes()).filter(|rest| matches!(rest, [b':'] | [b'=', ..]))
        })?;
        rest.strip_prefix(b"=").or_else(|| words.next().filter(|word| !word.ends_with(b":")))
    }

    /// The last part of `account[login] @ name [address]`.
    fn address(&self) -> Option<&[u8]> {
        let mut lines = self.event.origin.header.split(|&byte| byte == b'\n');
        let Some(line) = lines.find(|line| line.starts_with(b"# User@Host:")) else {
            return self.event.client.host;
        };
        line.rsplit(|&byte| byte == b'[').next()?.split(|&byte| byte == b']').next()
    }
}

/// Perl's conversions.
impl Attribute<'_> {
    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Undefined => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !matches!(**text, [] | [b'0']),
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Undefined => Cow::Borrowed(b""),
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Text(text) => Cow::Borrowed(text),
        }
    }

    pub(crate) fn number(&self) -> f64 {
        let Self::Number(number) = self else {
            let text = self.text();
            let text = text.trim_ascii_start();
            let length = text.iter().take_while(|byte| b"0123456789.-".contains(byte)).count();
            let parse = |end| str::from_utf8(&text[..end]).ok()?.parse().ok();
            return (1..=length.min(40)).rev().find_map(parse).unwrap_or(0.0);
        };
        *number
    }

    pub(crate) fn into_owned(self) -> Attribute<'static> {
        match self {
            Self::Undefined => Attribute::Undefined,
            Self::Number(number) => Attribute::Number(number),
            Self::Text(text) => Attribute::Text(text.into_owned().into()),
        }
    }
}
