//! Puts an obstacle into words, with the way around it.

use slowlens_fingerprint::redact;

use super::{Finding, FindingKind};
use crate::catalog::{Column, Server, qualified, quote};
use crate::cost::Hindrance;
use crate::evidence::Examined;
use crate::query::{ColumnRef, Obstacle, Test};
use crate::rewrite::seekable::{keeps_result, replacement};
use crate::sql::span::text;
use crate::words::rows;

const MAX_QUOTED_CHARS: usize = 80;

pub(super) fn finding(
    hindrance: &Hindrance,
    examined: &Examined,
    server: &Server,
    is_reworded: bool,
) -> Finding {
    let own = ColumnRef { node: hindrance.node, column: Some(hindrance.predicate.column) };
    let (column, operand) = (label(examined, own), operand(hindrance));
    let (kind, cause) = match hindrance.obstacle {
        Obstacle::Wrapped => {
            (FindingKind::NonSargable, format!("{operand} wraps {column} in an expression"))
        }
        Obstacle::Row => {
            (FindingKind::NonSargable, format!("{operand} compares {column} as part of a row"))
        }
        Obstacle::Number => (
            FindingKind::ImplicitConversion,
            format!("The string column {column} is compared with a number"),
        ),
        Obstacle::Mismatch(other) => {
            let types =
                examined.model.definition(other).map(|other| types(hindrance.column(), other));
            let ([own, theirs], other) = (types.unwrap_or_default(), label(examined, other));
            let cause = format!("The join converts {column} ({own}) to match {other} ({theirs})");
            (FindingKind::ImplicitConversion, cause)
        }
        Obstacle::LeadingWildcard => (
            FindingKind::LeadingWildcard,
            format!("The pattern for {column} starts with a wildcard"),
        ),
    };
    let effect = match hindrance.index {
        Some(index) => format!("the index {} cannot find the rows", index.name),
        None => format!("no index on {} could find the rows", hindrance.column().name),
    };
    let tested = hindrance.rows.map(|n| format!(": about {} are tested", rows(n)));
    let message = format!("{cause}, so {effect}{}.", tested.unwrap_or_default());
    let table = Some(hindrance.read.table.name.clone());

    let Some(replacement) = replacement(examined, hindrance) else {
        return Finding {
            kind,
            table,
            message,
            remedy: Some(remedy(hindrance, examined, server)),
            sql: word_search(hindrance),
        };
    };
    let is_safe = keeps_result(examined, hindrance);
    if is_safe && is_reworded {
        return Finding { kind, table, message, remedy: None, sql: None };
    }
    let catch = if is_safe {
        "That helps only if few of the rows match, and the logged values showed no clear gain."
    } else {
        "That can change which rows a LIMIT without ORDER BY takes, or the name of a result column \
         that has no alias."
    };
    let caveat = replacement.caveat.map(|caveat| format!(" {caveat}")).unwrap_or_default();
    let remedy = format!("Written as below, an index could serve the condition. {catch}{caveat}");
    Finding {
        kind,
        table,
        message,
        remedy: Some(remedy),
        sql: replacement.whole.or(Some(replacement.sql)),
    }
}

/// For an obstacle that no other wording removes.
fn remedy(hindrance: &Hindrance, examined: &Examined, server: &Server) -> String {
    let (name, operand) = (&hindrance.column().name, operand(hindrance));
    match hindrance.obstacle {
        Obstacle::Wrapped if server.has_functional_indexes() => {
            format!("Compare {name} as it is stored, or build a functional index on {operand}.")
        }
        Obstacle::Wrapped => format!(
            "Compare {name} as it is stored, or index a generated column of {operand} and name \
             that column in the query."
        ),
        Obstacle::Row => "Spell the comparison out, as in a < 1 OR (a = 1 AND b < 2).".into(),
        Obstacle::Number => format!(
            "If {name} holds numbers, give it a numeric type. Quoting the number is no cure: text \
             compares in another way, so other rows would match."
        ),
        Obstacle::Mismatch(other) => format!(
            "Give both columns the same type and collation. Until then, converting {} in the join \
             lets {name} be compared as it is stored, but can change which rows match.",
            label(examined, other)
        ),
        Obstacle::LeadingWildcard => format!(
            "To search for words, run ALTER TABLE {} ADD FULLTEXT ({}), which holds up writes while \
             it is built, and use MATCH ... AGAINST. That changes the meaning: it finds whole words \
             and their starts, not any part of the text, and ignores very short and very common \
             words. To search for an ending, index a generated column of REVERSE({name}) and match \
             its start.",
            qualified(&hindrance.read.table),
            quote(name)
        ),
    }
}

/// The full-text condition that comes nearest to `LIKE '%some words%'`.
fn word_search(hindrance: &Hindrance) -> Option<String> {
    let Test::Like(pattern) = &hindrance.predicate.test else { return None };
    let inside = pattern.first()?.inside()?.strip_prefix('%')?.strip_suffix('%')?;
    let words = inside.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words =
        words.map(|word| format!("+{word}*")).reduce(|all, next| format!("{all} {next}"))?;
    Some(format!("MATCH ({}) AGAINST ('{words}' IN BOOLEAN MODE)", text(&hindrance.predicate.name)))
}

/// Like `shop.clients.status`.
pub(super) fn label(examined: &Examined, column: ColumnRef) -> String {
    let table = examined.model.nodes[column.node].read.as_ref().map(|read| read.table.label());
    let name = examined.model.definition(column).map(|column| &*column.name);
    format!("{}.{}", table.unwrap_or_default(), name.unwrap_or_default())
}

/// What sets two columns apart.
fn types<'a>(own: &'a Column, other: &'a Column) -> [&'a str; 2] {
    match (&own.collation, &other.collation) {
        (Some(own), Some(other)) => [own, other],
        _ => [&own.data_type, &other.data_type],
    }
}

/// On one line, without its values, and short enough for a sentence.
fn operand(hindrance: &Hindrance) -> String {
    let sql = redact(text(&hindrance.predicate.operand));
    let line = sql.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
