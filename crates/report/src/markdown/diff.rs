//! A diff as a comment on a pull request.

use std::io::{self, Write};

use slowlens_core::GroupBy;

use super::{block, cell, table, text};
use crate::{ComparedClass, DiffReport, subject, units};

/// Lists up to `limit` changes. It shows fingerprints and no samples, since many people read a pull request.
pub fn write_diff(out: &mut impl Write, diff: &DiffReport, limit: usize) -> io::Result<()> {
    let changed = diff.changed(limit);
    writeln!(
        out,
        "### Queries: {}\n",
        if changed.is_empty() { "no change".to_owned() } else { diff.tally() }
    )?;
    let periods = [("Before", &diff.before), ("After", &diff.after)].map(|(side, period)| {
        let figures = &period.figures;
        let load = figures.load.map(units::rate).unwrap_or_default();
        let (count, rate) = (units::count(figures.count as f64), units::rate(figures.per_second));
        vec![
            side.to_owned(),
            text(&period.name),
            period.times().unwrap_or_default(),
            count,
            rate,
            load,
        ]
    });
    write!(
        out,
        "{}",
        table(
            &["<", "<Input", "<Period", ">Queries", ">Calls/s", ">Load"].map(str::to_owned),
            &periods
        )
    )?;
    if changed.is_empty() {
        return Ok(());
    }

    let titles =
        ["<Change".to_owned(), format!("<{}", subject(&diff.group_by)), ">Added load".to_owned()];
    let titles: Vec<_> =
        titles.into_iter().chain(ComparedClass::FIGURES.map(|title| format!(">{title}"))).collect();
    let row = |class: &&ComparedClass| {
        let scan = if class.new_full_scan.is_some() { ", full scan" } else { "" };
        let start =
            [format!("**{}**{scan}", class.change.name()), cell(&class.label), class.added()];
        start
            .into_iter()
            .chain(class.figures())
            .map(|figure| figure.replace("<0", "&lt;0"))
            .collect()
    };
    write!(out, "\n{}", table(&titles, &changed.iter().map(row).collect::<Vec<_>>()))?;
    if diff.group_by == GroupBy::Class {
        writeln!(out, "\n<details><summary>The queries</summary>")?;
        for class in &changed {
            let remarks: String =
                class.remarks().iter().map(|remark| format!(" {}", text(remark))).collect();
            writeln!(out, "\n`{}` is {}.{remarks}\n", class.id, class.change.name())?;
            write!(out, "{}", block(&class.fingerprint))?;
        }
        writeln!(out, "\n</details>")?;
    }
    Ok(())
}
