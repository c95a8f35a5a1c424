//! A row for each class, for spreadsheets. Times are seconds.

use std::io::{self, Write};

use crate::text::{escape, one_line};
use crate::{DiffReport, MetricView, Metrics, NameCounts, Rates, Report};

type MetricColumn = fn(&MetricView) -> Option<f64>;

const SUM: MetricColumn = |metric| Some(metric.sum.value());
const MEAN: MetricColumn = |metric| Some(metric.mean);
const P95: MetricColumn = |metric| Some(metric.p95?.value());
/// The title, the metric, and what is taken of it.
const FIGURES: [(&str, &str, MetricColumn); 11] = [
    ("query_time_sum", "query_time", SUM),
    ("query_time_mean", "query_time", MEAN),
    ("query_time_p50", "query_time", |metric| Some(metric.p50?.value())),
    ("query_time_p95", "query_time", P95),
    ("query_time_p99", "query_time", |metric| Some(metric.p99?.value())),
    ("query_time_max", "query_time", |metric| Some(metric.max?.value())),
    ("lock_time_sum", "lock_time", SUM),
    ("rows_examined_sum", "rows_examined", SUM),
    ("rows_examined_mean", "rows_examined", MEAN),
    ("rows_sent_sum", "rows_sent", SUM),
    ("rows_sent_mean", "rows_sent", MEAN),
];

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    let first = ["rank", "id", "fingerprint", "count", "load"];
    let last = ["first_seen", "last_seen", "tables", "databases", "users", "findings", "sample"];
    row(&mut out, [&first[..], &FIGURES.map(|(title, ..)| title), &last].concat())?;
    for class in &report.classes {
        let names = |NameCounts(counts): &NameCounts| {
            text(&counts.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" "))
        };
        let (figures, sample) =
            (&class.figures, class.sample.as_ref().map(|sample| one_line(&sample.sql)));
        let mut cells = vec![
            class.rank.to_string(),
            class.id.clone(),
            text(&class.fingerprint),
            class.count.to_string(),
            class.load.to_string(),
        ];
        cells.extend(FIGURES.map(|(_, name, statistic)| figure(&figures.metrics, name, statistic)));
        cells.extend([figures.first_seen, figures.last_seen].map(or_empty));
        cells.extend([
            text(&class.tables.join(" ")),
            names(&figures.databases),
            names(&figures.users),
        ]);
        cells.extend([text(&report.badges(class).join(", ")), text(&sample.unwrap_or_default())]);
        row(&mut out, cells)?;
    }
    out.flush()
}

pub fn write_diff(out: &mut impl Write, diff: &DiffReport) -> io::Result<()> {
    let sides = ["before", "after"].map(|side| {
        ["count", "per_second", "query_time_mean", "query_time_p95"]
            .map(|name| format!("{side}_{name}"))
    });
    let mut out = csv::Writer::from_writer(out);
    let first = ["id", "fingerprint", "change", "added_load"].map(String::from);
    row(&mut out, [first].iter().chain(&sides).flatten())?;
    for class in &diff.classes {
        let side = |rates: &Rates| {
            let [mean, p95] =
                [MEAN, P95].map(|statistic| figure(&rates.metrics, "query_time", statistic));
            [rates.count.to_string(), rates.per_second.to_string(), mean, p95]
        };
        let [before, after] = [&class.before, &class.after]
            .map(|rates| rates.as_ref().map_or(["0", "0", "", ""].map(String::from), side));
        let (change, load) = (class.change.name().to_owned(), class.added_load.to_string());
        let first = [class.id.clone(), text(&class.fingerprint), change, load];
        row(&mut out, [first, before, after].concat())?;
    }
    out.flush()
}

/// The writer's own conversion would hide that a pipe was closed.
fn row(
    out: &mut csv::Writer<impl Write>,
    cells: impl IntoIterator<Item: AsRef<[u8]>>,
) -> io::Result<()> {
    out.write_record(cells).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}

fn figure(metrics: &Metrics, name: &str, statistic: MetricColumn) -> String {
    or_empty(metrics.get(name).and_then(statistic))
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A spreadsheet takes a cell for a formula by its first sign, quoted or not. Where its separator
/// is `;`, it also starts a cell after each of those.
fn text(text: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part
            .trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    escape(text).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        let cells = ["=1+1", " @SUM(A1)", "-2", "a;=\"b\"", "\t=1", "a = -1"].map(text);
        assert_eq!(cells, ["'=1+1", "' @SUM(A1)", "'-2", "a;'=\"b\"", "\\t=1", "a = -1"]);
    }
}
