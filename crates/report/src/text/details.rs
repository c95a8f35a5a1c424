//! The section of one class.

use slowlens_core::{ReviewState, Unit};

use super::page::{BOLD, CURE, DIM, PLAIN, Screen, WARNING};
use super::sql::one_line;
use crate::{Class, MetricView, NameCounts, Report, units};

pub(super) const INDENT: usize = 4;
pub(super) const SQL_LINES: usize = 6;
/// `log_slow_extra` alone has some twenty; the JSON and the web report list them all.
const MAX_METRICS: usize = 10;

const MAX_PATTERNS: usize = 5;

/// Who sends the class, since when, and its sample.
pub(super) fn write(page: &mut Screen, report: &Report, class: &Class) {
    let (figures, all) = (&class.figures, &report.summary.figures);
    let mut parts = vec![(BOLD, format!("{:3} {}", format!("#{}", class.rank), class.id))];
    if let Some(first) = figures.first_seen {
        let day = |time: jiff::Timestamp| time.as_second().div_euclid(86_400);
        let format = if all.first_seen.map(day) == all.last_seen.map(day) {
            "%H:%M:%S"
        } else {
            "%Y-%m-%d %H:%M"
        };
        parts.push((DIM, format!("first seen {}", first.strftime(format))));
    }
    let sender = match (names(&figures.users), names(&figures.hosts)) {
        (Some(user), Some(host)) if figures.users.0.len() == 1 => Some(format!("{user}@{host}")),
        (Some(users), Some(hosts)) => Some(format!("{users} from {hosts}")),
        (users, hosts) => users.or(hosts),
    };
    parts.extend([sender, names(&figures.databases)].into_iter().flatten().map(|text| (DIM, text)));
    parts.extend(class.pt_query_id.iter().map(|id| (DIM, format!("pt 0x{id}"))));
    parts.extend(
        class
            .partial
            .then(|| (WARNING, "some of its calls are counted under other classes".to_owned())),
    );
    parts.extend(
        class.example.as_ref().map(|_| (DIM, "an example from outside the filters".to_owned())),
    );
    page.blank();
    page.flow(0, &parts);

    let sql = class.statement().map_or(&class.fingerprint, |sample| &sample.sql);
    let cut = if class.statement().is_some_and(|sample| sample.truncated) {
        " … (truncated)"
    } else {
        ""
    };
    page.excerpt(INDENT, PLAIN, &(one_line(sql) + cut), SQL_LINES);
    if let Some(review) = &class.review {
        page.paragraph(
            INDENT,
            if review.state == ReviewState::Regressed { WARNING } else { DIM },
            &review.sentence(),
        );
    }
}

pub(super) fn write_patterns(page: &mut Screen, report: &Report) {
    let notable = || report.patterns.iter().filter(|pattern| pattern.is_notable());
    for pattern in notable().take(MAX_PATTERNS) {
        let listed = report.classes.iter().find(|class| class.id == pattern.id);
        let name = listed.map_or_else(|| pattern.id.clone(), |class| format!("#{}", class.rank));
        page.blank();
        page.flow(0, &[(BOLD, format!("Pattern in {name}")), (PLAIN, pattern.label.clone())]);
        page.paragraph(INDENT, WARNING, &pattern.message);
        if let Some(batched) = pattern.batched() {
            page.excerpt(INDENT, CURE, batched, SQL_LINES);
        }
    }
    if let Some(more @ 1..) = notable().count().checked_sub(MAX_PATTERNS) {
        page.paragraph(INDENT, DIM, &format!("--format json has {more} more."));
    }
}

/// The spread of the query time, then a figure per call for each metric that is not all zeros.
pub(super) fn write_metrics(page: &mut Screen, class: &Class) {
    let metrics = &class.figures.metrics;
    let mut parts = Vec::new();
    if class.count > 1
        && let Some(time) = metrics.query_time()
    {
        let spread = [("p50", time.p50), ("p95", time.p95), ("p99", time.p99), ("max", time.max)];
        parts.extend(spread.into_iter().filter_map(|(name, figure)| {
            Some(format!("{name} {}", units::seconds(figure?.value())))
        }));
    }
    let (flags, others): (Vec<_>, Vec<_>) = metrics
        .telling()
        .filter(|metric| metric.name != "query_time")
        .partition(|metric| metric.unit == Unit::Flag);
    // MariaDB writes some flags only where they apply, so their mean would overstate them.
    let share = |flag: &MetricView| units::percent(flag.sum.value() / class.count as f64);
    parts.extend(flags.into_iter().map(|flag| format!("{} {}", flag.words(), share(flag))));
    for (at, metric) in others.into_iter().take(MAX_METRICS).enumerate() {
        let lead = if at == 0 { "per call: " } else { "" };
        parts.push(format!("{lead}{} {}", metric.words(), units::figure(metric.unit, metric.mean)));
    }
    page.flow(INDENT, &parts.into_iter().map(|text| (DIM, text)).collect::<Vec<_>>());
}

/// The most frequent name, and how many more there are.
fn names(counts: &NameCounts) -> Option<String> {
    let ((first, _), rest) = counts.0.split_first()?;
    Some(if rest.is_empty() { first.clone() } else { format!("{first} +{}", rest.len()) })
}
