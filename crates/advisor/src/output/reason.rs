//! Says why an index has its columns, and why one can go.

use super::ddl::part_list;
use crate::catalog::{ColumnKind, Index, KeyPart, Table};
use crate::cost::{CountedRead, NewIndex, Planner};
use crate::indexes::Addition;
use crate::indexes::redundant::{Survivor, starts_with};
use crate::query::{Conditions, Expression, JSON_CHARS, SeekKind, open_order};
use crate::words::{count, list, rows};

/// Told from the query that gains the most.
pub(super) fn for_index(addition: &Addition) -> String {
    let (key, (planner, step)) = (&addition.index.key[..], &addition.main);
    let others = addition.classes.len() - 1;
    let Some(counted) = &planner.reads[step.node] else { return String::new() };
    let CountedRead { table, read, counts, .. } = *counted;
    let name = |part: &KeyPart| table.columns[part.column].name.as_str();
    let names = |parts: &[KeyPart]| list(&parts.iter().map(name).collect::<Vec<_>>());
    let seeks = |among| !counted.fit(key, among).sought.is_empty();
    let branch = read.branches.iter().copied().find(|&b| seeks(b) && !seeks(step.among));
    let among = branch.unwrap_or(step.among);
    let fit = counted.fit(key, among);
    let test = |part: &KeyPart| {
        let seeks = read.seeks(fit.sought).filter(|(_, seek)| seek.column == part.column);
        seeks.map(|(_, seek)| seek.kind).min()
    };
    let kept = |parts: &[KeyPart]| counted.matching(counted.fit(parts, among).sought);
    let about = if counts.is_whole() { "" } else { "about " };
    let total = rows(counts.rows as f64);

    let mut sentences = Vec::new();
    if let Some(expression) = addition.index.expression {
        return for_expression(expression, table);
    }
    let values =
        key.iter().take_while(|part| test(part).is_some_and(|t| t < SeekKind::Range)).count();
    if let Some(source) = joined_to(planner, counted, fit.sought) {
        let columns = names(&key[..values]);
        let found = format!(", finding about {} of {total} each time", count(kept(key).max(1.0)));
        let found = if planner.is_guessed() { "" } else { &found };
        sentences.push(format!("The query looks rows up by {columns} for each {source}{found}"));
    } else if values > 0 {
        let (columns, kept) = (names(&key[..values]), count(kept(&key[..values])));
        let is_list = key[..values].iter().any(|part| test(part) == Some(SeekKind::In));
        let operator = if is_list { "= or IN" } else { "=" };
        let (verb, them) = if values == 1 { ("comes", "it") } else { ("come", "them") };
        let why = if key.len() > values {
            format!("{columns} {verb} first because the query tests {them} with {operator}")
        } else {
            format!("The query tests {columns} with {operator}")
        };
        let keeps = format!(", which matches {about}{kept} of {total}");
        sentences.push(if planner.is_guessed() { why } else { why + &keeps });
    }
    let mut explained = values;
    if let Some(part) = key.get(values).filter(|part| test(part).is_some()) {
        let (column, kept) = (name(part), count(kept(&key[..=values])));
        sentences.push(match values {
            _ if planner.is_guessed() => format!("The query asks for a range of {column}"),
            0 => format!("The range on {column} matches {about}{kept} of {total}"),
            _ => format!("The range on {column} narrows that to {about}{kept}"),
        });
        explained += 1;
    }
    let order = open_order(read, among).filter(|order| {
        fit.ordered && !order.is_empty() && (step.sorts == Some(false) || read.output.totals)
    });
    if let (Some(order), None) = (order, branch) {
        let effect = match read.output.stop_after {
            _ if fit.skips => "the server jumps from one group to the next".into(),
            _ if read.output.grouped => "groups form without a temporary table".into(),
            Some(wanted) => format!("reading stops once it has found {}", rows(wanted as f64)),
            None => "no sort is needed".into(),
        };
        sentences
            .push(format!("The index holds the rows in order of {}, so {effect}", names(&order)));
        explained = explained
            .max(key.iter().take_while(|p| read.fixes(p.column, among)).count() + order.len());
        if let Some(part) = key.get(explained).filter(|p| read.output.extreme == Some(p.column)) {
            sentences.push(format!("{} follows, for its MIN or MAX in each group", name(part)));
            explained += 1;
        }
    }
    if branch.is_some() {
        sentences
            .push("It serves one side of an OR, and helps only if every side has an index".into());
    }
    for (part, chars) in key.iter().filter_map(|part| Some((part, part.prefix?))) {
        sentences.push(format!(
            "{} is too long to index whole, so the index holds its first {chars} characters",
            name(part)
        ));
    }
    let is_used = |part: &KeyPart| read.used_columns.contains(&part.column);
    let covering = key.get(explained..).filter(|rest| fit.covers && rest.iter().all(is_used));
    if let Some(rest) = covering.filter(|rest| !rest.is_empty()) {
        sentences.push(format!(
            "With {}, it holds all that the query needs, so no row is fetched",
            names(rest)
        ));
        explained = key.len();
    }
    if let Some(old) = addition.index.widens {
        sentences.push(format!(
            "It replaces {} under the same name, because the query's index hint names it",
            old.name
        ));
    }
    if let Some(lure) = addition.lure {
        sentences.push(format!(
            "As long as {} exists, the server will prefer it for this write, because it matches fewer rows, and will then have to sort them",
            lure.name
        ));
    }
    let queries = if others == 1 { "query" } else { "queries" };
    match key.get(explained..).filter(|rest| !rest.is_empty()) {
        _ if others == 0 => {}
        Some(rest) => {
            sentences.push(format!("With {}, it serves {others} more {queries}", names(rest)))
        }
        None => sentences.push(format!("It serves {others} more {queries}")),
    }
    if planner.is_guessed() {
        sentences.push("How many rows match is not known".into());
    } else if !counts.is_whole() && counts.sampled > 0 {
        sentences
            .push(format!("Counts are scaled from a sample of {}", rows(counts.sampled as f64)));
    }
    sentences.join(". ") + "."
}

fn for_expression(expression: &Expression, table: &Table) -> String {
    let column = &table.columns[expression.column];
    let why = format!(
        "The query tests an expression of {}, so the index holds that expression. It serves only \
         queries that spell it the same way.",
        column.name
    );
    match column.kind {
        ColumnKind::Unindexable => format!(
            "{why} A row whose value there is longer than {JSON_CHARS} characters can then no \
             longer be written."
        ),
        _ => why,
    }
}

pub(super) fn write_cost(addition: &Addition) -> String {
    let NewIndex { table, key, .. } = &addition.index;
    let columns: Vec<_> = key.iter().map(|part| &*table.columns[part.column].name).collect();
    let logged = match addition.logged_writes {
        0.0 => String::new(),
        calls => format!(" ({} in this log)", count(calls)),
    };
    format!(
        "The cost: each INSERT and DELETE, and each UPDATE of {}, must also update this index{logged}.",
        columns.join(" or ")
    )
}

/// What gives the values of the links among `sought`, like `row of orders`.
fn joined_to(planner: &Planner, counted: &CountedRead, sought: Conditions) -> Option<String> {
    let link = sought.positions().find(|&at| counted.read.links.has(at))?;
    let source = counted.read.conditions[link].sources.first()?;
    let other = source.column.and_then(|column| planner.reads[column.node]);
    Some(other.map_or("row of a derived table or subquery".into(), |d| {
        format!("row of {}", d.table.name)
    }))
}

pub(super) fn for_drop(table: &Table, index: &Index, survivor: Survivor) -> String {
    let (key, shown) = (index.parts.as_deref().unwrap_or_default(), |key| part_list(table, key));
    if !starts_with(survivor.key, key) {
        return format!(
            "The server would keep choosing {} {} over the new {}, which has all its columns. Keep it if a \
             query that was not analysed needs them in that order.",
            index.name,
            shown(key),
            survivor.name
        );
    }
    let relation = if key == survivor.key { "duplicates" } else { "is the start of" };
    let new = if survivor.is_new { "the new " } else { "" };
    let (own, other) = (shown(key), shown(survivor.key));
    let mut reason = format!("{} {own} {relation} {new}{} {other}.", index.name, survivor.name);
    if !starts_with(&table.extended(survivor.key), &table.extended(key)) {
        reason.push_str(&format!(
            " Keep it if a query that was not analysed filters on {own} and also sorts by, or takes a range of, {}.",
            shown(table.clustered_key())
        ));
    }
    reason
}

pub(super) fn for_unused(table: &Table, index: &Index) -> String {
    let days = table.activity.as_ref().map_or(0, |activity| activity.age_seconds / (24 * 60 * 60));
    format!(
        "{} {} has not been used in the {days} {} since this server started or the table was last \
         altered. Replicas keep their own counters, and a rare job may not have run yet: check both \
         first.",
        index.name,
        part_list(table, index.parts.as_deref().unwrap_or_default()),
        if days == 1 { "day" } else { "days" }
    )
}
