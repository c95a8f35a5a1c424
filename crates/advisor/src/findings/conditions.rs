//! Puts an obstacle into words, with the way around it.

use crate::clauses::token::text;
use crate::clauses::{Block, Field};
use crate::output::words::rows;
use crate::query::obstacle::{Cause, Obstacle};
use crate::rewrite::{edit, is_spliced};
use crate::{Explained, Finding, FindingKind, Query};

const MAX_QUOTED_CHARS: usize = 80;

pub(super) fn finding(
    obstacle: &Obstacle,
    query: &Query,
    explained: &Explained,
    blocks: &[Block],
) -> Finding {
    let (column, condition) = (obstacle.field.label(), quoted(obstacle.condition()));
    let (kind, cause) = match obstacle.cause {
        Cause::Wrapped => {
            (FindingKind::NonSargable, format!("{condition} wraps {column} in an expression"))
        }
        Cause::Number => (
            FindingKind::ImplicitConversion,
            format!("{condition} compares the string column {column} with a number"),
        ),
        Cause::Mismatch(other) => (
            FindingKind::ImplicitConversion,
            format!(
                "The join converts {column} ({}) to match {} ({})",
                type_of(&obstacle.field, &other),
                other.label(),
                type_of(&other, &obstacle.field)
            ),
        ),
        Cause::LeadingWildcard => (
            FindingKind::LeadingWildcard,
            format!("{condition} matches {column} with a pattern that starts with a wildcard"),
        ),
    };
    let effect = match obstacle.index {
        Some(index) => format!("the index {} cannot find the rows", index.name),
        None => "no index could find the rows".into(),
    };
    let tested = obstacle.rows.map(|n| format!(": about {} are tested", rows(n)));
    let message = format!("{cause}, so {effect}{}.", tested.unwrap_or_default());
    Finding { kind, message, remedy: remedy(obstacle, query, explained, blocks) }
}

/// `None` where a rewrite is the remedy.
fn remedy(
    obstacle: &Obstacle,
    query: &Query,
    explained: &Explained,
    blocks: &[Block],
) -> Option<String> {
    let name = &obstacle.field.column().name;
    if let Some(edit) = edit(obstacle, explained) {
        let note = edit.note.map(|note| format!(" {note}")).unwrap_or_default();
        let write = format!("Write the condition as {}", edit.condition());
        return match obstacle.index {
            None => Some(format!("{write}, and add an index on {}.{note}", wanted_index(obstacle))),
            Some(_) if !is_spliced(obstacle, query, blocks) => Some(format!(
                "{write}. That can change which rows a LIMIT without ORDER BY takes, or the name \
                 of a result column that has no alias.{note}"
            )),
            Some(_) if explained.rewrites.is_empty() => {
                Some(format!("{write}, which gains where it keeps few of the rows.{note}"))
            }
            Some(_) => None,
        };
    }
    Some(match obstacle.cause {
        Cause::Wrapped => format!(
            "Compare {name} as it is stored, or index {}: with a functional index from MySQL \
             8.0.13 on, or else with an indexed generated column that the query names.",
            quoted(text(obstacle.comparison.subject))
        ),
        Cause::Number => {
            format!(
                "Send the value as a string, or give {name} a numeric type if it holds numbers."
            )
        }
        Cause::Mismatch(other) => format!(
            "Give both columns the same type and collation. Until then, convert {} in the join, \
             so that {name} is compared as it is stored.",
            other.label()
        ),
        Cause::LeadingWildcard => format!(
            "To search for words, add a FULLTEXT index on {name} and use MATCH ... AGAINST, which \
             finds whole words and their starts. To search for an ending, index a generated column \
             of REVERSE({name}) and match its start."
        ),
    })
}

/// Like `shop.orders (customer_id, placed_at)`.
fn wanted_index(obstacle: &Obstacle) -> String {
    let table = obstacle.field.table;
    let key = table.primary_key();
    let equalities = obstacle.equalities.iter().filter(|&&at| key.iter().all(|p| p.column != at));
    let columns = equalities.take(3).chain([&obstacle.field.position]);
    let names: Vec<_> = columns.map(|&at| &*table.columns[at].name).collect();
    format!("{} ({})", table.label(), names.join(", "))
}

/// What sets a column apart from the other.
fn type_of<'a>(field: &Field<'a>, other: &Field) -> &'a str {
    let collation = field.column().collation.as_deref();
    collation.filter(|_| other.column().collation.is_some()).unwrap_or(&field.column().data_type)
}

/// SQL on one line, and short enough for a sentence.
fn quoted(sql: &str) -> String {
    let line = sql.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
