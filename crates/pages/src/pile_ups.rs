//! Pile-ups, as a list and as bands on the chart of load.

use askama::Template;
use slowlens_core::{GroupBy, UnixMicros};
use slowlens_report::{PileUpView, Report, TimelineView};

use crate::chart::MAX_STEPS;
use crate::series::Series;
use crate::sql::Code;
use crate::{Error, Frame};

/// The others are folded away.
const MAX_OPEN: usize = 3;
/// A zoom shows so much before and after. A poll stores statements some time after they end.
const MARGIN_SECONDS: i64 = 60;
/// In percent of the chart's width. Closer labels would run into each other.
const LABEL_WIDTH: f64 = 25.0;

#[derive(Template)]
#[template(path = "pile_ups.html")]
struct PileUpCard<'a> {
    open: Vec<PileUpItem<'a>>,
    folded: Vec<PileUpItem<'a>>,
}

struct PileUpItem<'a> {
    view: &'a PileUpView,
    /// The overview of its time. The offline file has none.
    href: Option<String>,
    statements: Vec<Code>,
    /// The label of each class that waited, and its page if it has one.
    classes: Vec<(String, Option<String>)>,
    /// The ids of those that have no event in the view.
    absent: Vec<&'a str>,
}

/// The stretch of a chart that a pile-up covers.
pub(crate) struct PileUpBand {
    /// In steps, like `width`.
    pub x: f64,
    pub width: f64,
    /// In percent of the chart's width.
    pub left: f64,
    pub label: Option<String>,
    pub tooltip: String,
}

/// Of all the report's pile-ups, or of those in which one class waited. Empty if there is none.
pub(crate) fn card(frame: &Frame, report: &Report, class: Option<&str>) -> Result<String, Error> {
    let views: Vec<_> = match class {
        Some(id) => report.pile_ups.of_class(id).collect(),
        None => report.pile_ups.listed.iter().collect(),
    };
    if views.is_empty() {
        return Ok(String::new());
    }
    let item = |view| {
        let item = PileUpItem::new(frame, view);
        // The report of one class knows nothing of the others.
        if class.is_some() { item } else { item.with_classes(frame, report) }
    };
    let mut open: Vec<_> = views.into_iter().map(item).collect();
    let folded = open.split_off(open.len().min(MAX_OPEN));
    PileUpCard { open, folded }.render()
}

/// For the chart of `total`. A pile-up that lies wholly outside it has none.
pub(crate) fn bands(total: &TimelineView, pile_ups: &[PileUpView]) -> Vec<PileUpBand> {
    let Some(axis) = Series::of(total, total.load()).merged(MAX_STEPS) else { return Vec::new() };
    let steps = axis.values.len() as f64;
    let step_of = |seconds: i64| {
        ((seconds - axis.start_seconds) as f64 / axis.step_seconds as f64).clamp(0.0, steps)
    };
    let mut bands: Vec<PileUpBand> = Vec::new();
    for pile_up in pile_ups {
        let (x, end) = (step_of(pile_up.start.as_second()), step_of(pile_up.end.as_second() + 1));
        if x == end {
            continue;
        }
        let left = x / steps * 100.0;
        let has_room =
            bands.iter().all(|band| band.label.is_none() || (band.left - left).abs() > LABEL_WIDTH);
        let source = pile_up.shown_source().map(|name| format!(" on {name}")).unwrap_or_default();
        bands.push(PileUpBand {
            x,
            width: end - x,
            left,
            label: has_room.then(|| pile_up.start.strftime("Pile-up at %H:%M").to_string()),
            tooltip: format!("Pile-up{source}, {}. {}", pile_up.period(), pile_up.message),
        });
    }
    bands
}

impl<'a> PileUpItem<'a> {
    fn new(frame: &Frame, view: &'a PileUpView) -> Self {
        let [since, until] =
            [view.start.as_second() - MARGIN_SECONDS, view.end.as_second() + MARGIN_SECONDS]
                .map(|seconds| UnixMicros::from_seconds(seconds).timestamp().to_string());
        let href = frame
            .filters()
            .map(|filters| filters.with("since", &since).with("until", &until).href("/"));
        let statements = view.blocker.statements.iter().map(|sql| Code::as_written(sql)).collect();
        Self { view, href, statements, classes: Vec::new(), absent: Vec::new() }
    }

    fn with_classes(mut self, frame: &Frame, report: &Report) -> Self {
        for id in &self.view.blocker.classes {
            let Some(label) = report.pile_ups.label(id) else {
                self.absent.push(id);
                continue;
            };
            let has_page = frame.served.is_some()
                || report.group_by == GroupBy::Class && report.known().any(|class| class.id == *id);
            self.classes.push((label, has_page.then(|| frame.class_href(id))));
        }
        self
    }
}
