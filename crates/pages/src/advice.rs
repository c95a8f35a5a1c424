//! The page of all advice, and the figures of an index that class pages show too.

use askama::Template;
use slowlens_advisor::{Advice, DropAdvice, IndexAdvice, IndexVerdict, QuerySample, Rewrite};
use slowlens_core::UnixMicros;
use slowlens_report::{Class, PatternView, Report, units, write_migration};

use crate::sql::Code;
use crate::{Error, Frame, Share};

/// Where a report's advice came from, or why it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AdviceStatus {
    #[default]
    NoConnection,
    /// The server is being asked. Any advice that the report has is older.
    Pending,
    Failed(&'static str),
    Fresh,
    /// From the store, with no server to ask.
    Kept,
}

#[derive(Template)]
#[template(path = "advice.html")]
struct AdvicePage<'a> {
    frame: &'a Frame,
    report: &'a Report,
    /// Like `50 classes`.
    classes: String,
    advice: Option<&'a Advice>,
    not_analysed: Vec<String>,
    /// Each with the classes that it serves, and their share of the load.
    indexes: Vec<(&'a IndexAdvice, Vec<&'a Class>, Share)>,
    rewrites: Vec<(&'a Class, &'a QuerySample, &'a Rewrite)>,
    /// The classes with findings that no index or rewrite cures.
    uncured: Vec<&'a Class>,
    /// The classes that spent most of their time in a queue.
    queued: Vec<(&'a Class, &'a PatternView)>,
    migration: Option<Code>,
    exports: Vec<(&'static str, String)>,
}

/// One figure before and after, as two bars on one scale.
pub(crate) struct Gain {
    pub title: &'static str,
    pub sides: [(&'static str, String, f64); 2],
}

/// The content of the page.
pub fn advice(frame: &Frame, report: &Report) -> Result<String, Error> {
    let advice = report.advice.as_ref();
    let index = |index| {
        let served: Vec<_> = report.advised().iter().filter(|class| serves(index, class)).collect();
        let load = Share::new(served.iter().map(|class| class.working_load()).sum());
        (index, served, load)
    };
    let indexes: Vec<_> = advice.iter().flat_map(|advice| &advice.indexes).map(index).collect();
    let advised =
        || report.advised().iter().filter_map(|class| Some((class, report.advice_on(class)?)));
    let uncured = advised().filter(|(class, query)| {
        !query.findings.is_empty()
            && report.main_queue(class).is_none()
            && query.rewrites.is_empty()
            && indexes.iter().all(|(index, ..)| !serves(index, class))
    });
    let migration = advice
        .filter(|advice| {
            !advice.indexes.is_empty() || !advice.drops.is_empty() || !advice.needs().is_empty()
        })
        .and_then(|_| {
            let mut text = Vec::new();
            write_migration(&mut text, report)
                .ok()
                .map(|()| Code::as_written(&String::from_utf8_lossy(&text)))
        });
    let exports = frame.filters().into_iter().flat_map(|filters| {
        [
            ("SQL", "sql"),
            ("Rails", "rails"),
            ("Django", "django"),
            ("Laravel", "laravel"),
            ("JSON", "json"),
        ]
        .map(|(name, format)| (name, filters.with("format", format).href("/api/v1/advice")))
    });
    AdvicePage {
        frame,
        report,
        classes: units::counted(report.advised().len() as u64, "class", "classes"),
        advice,
        not_analysed: report.not_analysed(),
        rewrites: advised()
            .flat_map(|(class, query)| {
                query.rewrites.iter().map(move |rewrite| (class, &query.sample, rewrite))
            })
            .collect(),
        uncured: uncured.map(|(class, _)| class).collect(),
        queued: (report.advised().iter())
            .filter_map(|class| Some((class, report.main_queue(class)?)))
            .collect(),
        indexes,
        migration,
        exports: exports.collect(),
    }
    .render()
}

fn drops(advice: &Advice) -> [(&'static str, &[DropAdvice]); 2] {
    [
        ("Redundant indexes, to drop once the new ones are built", &advice.drops),
        ("Indexes that this server has not used", &advice.unused),
    ]
}

fn is_open(verdict: &IndexVerdict) -> bool {
    verdict.name.is_none()
}

fn serves(index: &IndexAdvice, class: &Class) -> bool {
    index.classes.contains(&class.id)
}

impl Gain {
    pub(crate) fn of_index(index: &IndexAdvice) -> Vec<Self> {
        let time =
            Self::new("Time per call", index.seconds_before, index.seconds_after, units::seconds);
        Self::of_rows(&index.rows_before, &index.rows_after).into_iter().chain(time).collect()
    }

    pub(crate) fn of_rows(before: &Option<u64>, after: &Option<u64>) -> Option<Self> {
        Self::new(
            "Rows read per call",
            before.map(|rows| rows as f64),
            after.map(|rows| rows as f64),
            units::count,
        )
    }

    fn new(
        title: &'static str,
        before: Option<f64>,
        after: Option<f64>,
        format: fn(f64) -> String,
    ) -> Option<Self> {
        let most = before?.max(after?).max(f64::MIN_POSITIVE);
        let sides = [("Before", before?), ("After", after?)]
            .map(|(side, value)| (side, format(value), (value / most * 100.0).max(1.0).round()));
        Some(Self { title, sides })
    }
}

pub(crate) fn clock(time: &UnixMicros) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub(crate) fn bytes(bytes: &u64) -> String {
    units::bytes(*bytes as f64)
}
