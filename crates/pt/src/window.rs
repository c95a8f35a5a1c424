//! `--since` and `--until`.

use std::str::FromStr;

use jiff::civil::DateTime;
use slowlens_core::{Metric, UnixMicros};

use crate::PtEvent;

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// Compared with the times as the log shows them.
    Clock(DateTime),
    /// From an age, which is right whatever the zone of the log.
    Instant(UnixMicros),
}

pub struct PtWindow {
    pub since: Option<Bound>,
    pub until: Option<Bound>,
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let short = |text: &str| DateTime::strptime("%y%m%d %H:%M:%S", text).ok();
        let age = || {
            let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("", 1)];
            let seconds = units.into_iter().find_map(|(unit, seconds)| {
                Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds)
            })?;
            Some(Self::Instant(UnixMicros::from_seconds(UnixMicros::now().seconds() - seconds)))
        };
        (if text.contains('-') { text.parse().ok() } else { None })
            .or_else(|| short(text))
            .or_else(|| if text.len() == 6 { short(&format!("{text} 00:00:00")) } else { None })
            .map(Self::Clock)
            .or_else(age)
            .ok_or("expected an age like 2h, YYYY-MM-DD [HH:MM:SS] or YYMMDD [HH:MM:SS]; a MySQL expression is not evaluated")
    }
}

impl Bound {
    /// `None` if the event has no time.
    fn is_reached_by(self, record: &PtEvent<'_>) -> Option<bool> {
        let micros = record.event.metric(Metric::QUERY_TIME).unwrap_or(0) / 1000;
        Some(match self {
            Self::Clock(time) => record.clock?.time >= time,
            Self::Instant(time) => record.event.start?.0.saturating_add_unsigned(micros) >= time.0,
        })
    }
}

impl PtWindow {
    pub fn holds(&self, record: &PtEvent<'_>) -> bool {
        self.since.is_none_or(|since| since.is_reached_by(record) == Some(true))
            && self.until.is_none_or(|until| until.is_reached_by(record) != Some(true))
    }
}
