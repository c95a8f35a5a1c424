//! The paragraph of each reported class.

use std::io::{self, Write};

use slowlens_fingerprint::outer_tokens;

use super::{
    ReportOptions, WIDTH, attributes, comments, dispersion, escape_lines, rates, ruled, time_range,
};
use crate::{PtGrouping, Reported};

/// With fewer or more items, each says why it is there.
const EXPECTED_ITEMS: std::ops::RangeInclusive<usize> = 5..=10;
const BAR_WIDTH: u64 = 64;

pub(super) fn write_all(
    out: &mut impl Write,
    grouping: &PtGrouping,
    items: &[Reported<'_>],
    options: &ReportOptions<'_>,
) -> io::Result<()> {
    if options.has_title {
        let (rule, title) =
            ("#".repeat(WIDTH - 2), format!("Report grouped by {}", grouping.attribute));
        writeln!(out)?;
        comments(out, &[rule.clone(), title, rule])?;
    }
    for item in items.iter().filter(|item| options.shows_reviewed || !item.is_reviewed()) {
        writeln!(out)?;
        comments(out, &figures(grouping, item, !EXPECTED_ITEMS.contains(&items.len()), options))?;
        comments(out, &review(item))?;
        if grouping.is_by_fingerprint() {
            write_sample(out, item, options.terminator)?;
        } else {
            writeln!(out, "{}", escape_lines(&item.name))?;
        }
    }
    Ok(())
}

fn figures(
    grouping: &PtGrouping,
    item: &Reported<'_>,
    says_why: bool,
    options: &ReportOptions<'_>,
) -> Vec<String> {
    let (class, noun) = (item.class, if grouping.is_by_fingerprint() { "Query" } else { "Item" });
    let mut lines = vec![ruled(&format!(
        "{noun} {}: {}, ID 0x{} at byte {}",
        item.rank,
        rates(class),
        item.id,
        class.worst_place.position
    ))];
    let flag = if item.is_outlier { "--outliers" } else { "--limit" };
    let why = format!("This item is included in the report because it matches {flag}.");
    lines.extend(says_why.then_some(why));
    lines.push(format!("Scores: V/M = {:.2}", dispersion(class)));
    lines.extend(time_range(class));
    lines.extend(attributes::lines(class, Some(&grouping.total), options.recording));
    lines.extend(attributes::text_lines(class, &grouping.attribute));
    lines.push("Query_time distribution".to_owned());
    let most = class.histogram.into_iter().fold(1, u64::max);
    let labels = ["1us", "10us", "100us", "1ms", "10ms", "100ms", "1s", " 10s+"];
    lines.extend(labels.iter().zip(class.histogram).map(|(label, count)| {
        let length = (count * BAR_WIDTH / most).max(count.min(1));
        format!("{label:>5}  {}", "#".repeat(length as usize))
    }));
    lines
}

fn review(item: &Reported<'_>) -> Vec<String> {
    let columns = item
        .review
        .iter()
        .map(|(column, value)| format!("{column:>13}: {}", value.as_deref().unwrap_or_default()));
    let title = (!item.review.is_empty()).then(|| "Review information".to_owned());
    title.into_iter().chain(columns).collect()
}

fn write_sample(out: &mut impl Write, item: &Reported<'_>, terminator: &str) -> io::Result<()> {
    let tables = item.table_statements().concat();
    let mut lines = Vec::from_iter((!tables.is_empty()).then(|| "Tables".to_owned()));
    lines.extend(tables.iter().map(|statement| format!("   {statement}{terminator}")));
    let first = outer_tokens(item.sample.sql.as_bytes()).next();
    if first.is_some_and(|token| token.is_any(&["select", "("])) {
        lines.push("EXPLAIN /*!50100 PARTITIONS*/".to_owned());
    }
    comments(out, &lines)?;
    writeln!(out, "{}{terminator}", escape_lines(item.statement()))?;
    match &item.plan {
        None => Ok(()),
        Some(Err(cause)) => comments(out, &[format!("EXPLAIN failed: {cause}")]),
        Some(Ok(rows)) => (1..).zip(rows).try_for_each(|(number, row)| {
            let stars = "*".repeat(27);
            let cells = row.iter().map(|(column, value)| {
                format!("{column:>13}: {}", value.as_deref().unwrap_or("NULL"))
            });
            let title = format!("{stars} {number}. row {stars}");
            comments(out, &[title].into_iter().chain(cells).collect::<Vec<_>>())
        }),
    }
}
