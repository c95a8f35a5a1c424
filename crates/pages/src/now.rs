//! The page of what the server is busy with now.

use askama::Template;
use slowlens_report::activity::{age, mean};
use slowlens_report::{ActiveClass, ActivityReport, ServerState};

use crate::Error;
use crate::chart::{COLOURS, Chart, colour};
use crate::sql::Code;

const MAX_BLOCKERS: usize = 5;
const MAX_CLASSES: usize = 20;

#[derive(Template)]
#[template(path = "now.html")]
struct NowPage<'a> {
    report: Result<&'a ActivityReport, &'a str>,
    chart: Option<Chart>,
    /// Each with its look in the chart.
    classes: Vec<(&'a ActiveClass, String)>,
}

/// The content of the page, from a report on the last seconds and a longer one for the chart.
pub fn now(reports: Result<[&ActivityReport; 2], &str>) -> Result<String, Error> {
    let Ok([report, history]) = reports else {
        return NowPage { report: reports.map(|[it, _]| it), chart: None, classes: Vec::new() }
            .render();
    };
    let coloured = &history.classes[..history.classes.len().min(COLOURS)];
    let look = |class: &ActiveClass| colour(coloured.iter().position(|it| it.id == class.id));
    let classes = report.classes.iter().take(MAX_CLASSES).map(|class| (class, look(class)));
    let chart = Chart::of_sessions(history, coloured);
    NowPage { report: Ok(report), chart, classes: classes.collect() }.render()
}
