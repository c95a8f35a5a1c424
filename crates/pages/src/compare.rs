//! The page that sets two periods side by side.

use askama::Template;
use slowlens_core::{GroupBy, Statistic};
use slowlens_report::{ComparedClass, DiffReport, DiffSide, subject, units};

use crate::conditions::Chip;
use crate::filters::Field;
use crate::{Error, Frame, Share, Total, totals};

/// The later period is the view's own `since` and `until`.
pub const COMPARE_PARAMETERS: [&str; 4] = ["at", "window", "before-since", "before-until"];
const MAX_CHANGES: usize = 100;

#[derive(Template)]
#[template(path = "compare.html")]
struct Compare<'a> {
    frame: &'a Frame,
    chips: Vec<Chip<'a>>,
    around: [Field<'a>; 2],
    ranges: [Field<'a>; 4],
    /// The filters that neither form has a control for.
    kept: Vec<(String, String)>,
    marks: Vec<(String, &'a str, String)>,
    json_href: Option<String>,
    outcome: Result<DiffTable<'a>, &'a str>,
}

struct DiffTable<'a> {
    diff: &'a DiffReport,
    subject: String,
    sides: [(&'static str, &'a DiffSide, Vec<Total>); 2],
    /// Each with its address, and its change of load as a share of the greatest.
    rows: Vec<(&'a ComparedClass, Option<String>, Share)>,
}

/// The content of the page. In place of a diff, it takes the reason that there is none.
pub fn compare(frame: &Frame, diff: Result<&DiffReport, &str>) -> Result<String, Error> {
    let filters = frame.filters().unwrap_or_default().without(&["since", "until", "timezone"]);
    let marks = frame.marks.iter().rev().map(|mark| {
        let time = mark.time.timestamp();
        (
            filters.with("at", &time.to_string()).href("/compare"),
            &*mark.text,
            units::period(time, time),
        )
    });
    let field = |words: [&'static str; 3]| {
        Field::new(frame, words, frame.parameters().and_then(|asked| asked.get(words[1])))
    };
    Compare {
        frame,
        chips: frame.chips("/compare", &[]),
        around: [["Around", "at", "a time or a note"], ["Each side", "window", "up to a day"]]
            .map(field),
        ranges: [
            ["Before, from", "before-since", "2026-01-15 09:00"],
            ["until", "before-until", "2026-01-15 10:00"],
            ["After, from", "since", "1h"],
            ["until", "until", "the end"],
        ]
        .map(field),
        kept: filters.pairs().to_vec(),
        marks: marks.take(12).collect(),
        json_href: frame.parameters().map(|parameters| parameters.href("/api/v1/diff")),
        outcome: diff.map(|diff| DiffTable::new(frame, diff)),
    }
    .render()
}

impl Compare<'_> {
    fn shows_ranges(&self) -> bool {
        self.ranges[..2].iter().any(|field| !field.value.is_empty())
            || self.ranges.iter().any(|field| field.refusal.is_some())
    }
}

impl<'a> DiffTable<'a> {
    fn new(frame: &Frame, diff: &'a DiffReport) -> Self {
        let side = |name, period: &'a DiffSide| {
            let (figures, metrics) = (&period.figures, &period.figures.metrics);
            let totals = totals([
                ("Load", figures.load.map(units::rate)),
                ("Queries/s", Some(units::rate(figures.per_second))),
                ("Mean", metrics.text("query_time", Statistic::Mean)),
                ("p95", metrics.text("query_time", Statistic::Percentile(95))),
            ]);
            (name, period, totals)
        };
        let changed = diff.changed(MAX_CHANGES);
        let most =
            changed.iter().map(|class| class.added_load.abs()).fold(f64::MIN_POSITIVE, f64::max);
        let row = |class: &'a ComparedClass| {
            // A class that is gone would not be found in the later period.
            let filters = if diff.group_by == GroupBy::Class { frame.filters() } else { None };
            let href = filters.map(|filters| {
                filters.without(&["since", "until"]).href(&format!("/classes/{}", class.id))
            });
            let share = Share::new(class.added_load.abs() / most);
            (class, href, Share { figure: class.added(), ..share })
        };
        Self {
            diff,
            subject: subject(&diff.group_by),
            sides: [side("Before", &diff.before), side("After", &diff.after)],
            rows: changed.into_iter().map(row).collect(),
        }
    }
}
