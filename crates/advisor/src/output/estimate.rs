//! Says what was assumed where no server planned the statement.

use std::collections::BTreeSet;

use crate::catalog::Table;
use crate::evidence::{Evidence, Examined, RANGE_SHARE, StandIn, UNKNOWN_ROWS};
use crate::query::SeekKind;
use crate::sql::span::has;
use crate::sql::{ASSUMED_LIMIT, ASSUMED_PATTERN, LimitClause};
use crate::words::{list, rows};

pub(super) fn notes(evidence: &Evidence, samples: &[&Examined]) -> Vec<String> {
    let unplanned = || samples.iter().filter(|sample| sample.plan.is_empty());
    let no_size = unplanned().filter(|sample| sample.logged.examined.is_none());
    let no_size =
        no_size.flat_map(|sample| &sample.tables).filter(|(_, table)| table.rows.is_none());
    let no_size: BTreeSet<_> = no_size.map(|(_, table)| Table::label(table)).collect();
    let no_size = list(
        &no_size
            .iter()
            .take(5)
            .map(String::as_str)
            .chain((no_size.len() > 5).then_some("others"))
            .collect::<Vec<_>>(),
    );
    let mut notes = Vec::new();
    if evidence.snapshot_version.is_some() {
        notes.push("This is estimated from the snapshot's sizes and statistics, with no plan from a server.".to_owned());
        notes.extend((!no_size.is_empty()).then(|| {
            format!("The snapshot lacks {no_size}, whose rows are therefore taken to be few.")
        }));
        notes.extend(evidence.stand_in.iter().filter_map(|it| stand_in(it, "schema")));
        return notes;
    }
    // Only a server knows the account.
    if unplanned().next().is_some() && evidence.account.is_none() {
        notes.push("This is estimated from the dump. For firmer advice add --dsn, so that slowlens can run EXPLAIN and count the matching rows.".to_owned());
    }
    notes.extend((!no_size.is_empty()).then(|| {
        format!("The size of {no_size} is unknown, so {} were assumed.", rows(UNKNOWN_ROWS))
    }));
    notes.extend(evidence.stand_in.iter().filter_map(|it| stand_in(it, "dump")));
    notes
}

pub(super) fn placeholders(examined: &Examined, is_reworded: bool) -> Option<String> {
    if !examined.logged.has_placeholders {
        return None;
    }
    let conditions = examined.model.reads().flat_map(|(_, read)| &read.conditions);
    let mut seeks = conditions.filter_map(|condition| condition.seek);
    let has_range =
        seeks.any(|it| it.kind == SeekKind::Range && it.start_chars == 0 && !it.tests_null);
    let mut assumed =
        vec!["each is a typical value, and not the column's most common one".to_owned()];
    let limit = LimitClause::of(&examined.statement);
    assumed.extend(
        has_range
            .then(|| format!("a range matches {}% of the rows", (100.0 * RANGE_SHARE).round())),
    );
    assumed.extend(
        has(&examined.statement.tokens, &[ASSUMED_PATTERN])
            .then(|| "LIKE ? does not start with a wildcard".to_owned()),
    );
    assumed.extend(
        limit
            .is_some_and(|it| it.rows == ASSUMED_LIMIT)
            .then(|| format!("LIMIT ? is {ASSUMED_LIMIT}")),
    );
    let examples = if is_reworded { " The rewrite has example values in their place." } else { "" };
    Some(format!("For the placeholders it is assumed that {}.{examples}", assumed.join("; that ")))
}

fn stand_in(StandIn { dumped, databases, is_guess }: &StandIn, file: &str) -> Option<String> {
    let dump =
        if dumped.is_empty() { "names no database".into() } else { format!("is of {dumped}") };
    let names: Vec<_> = databases.iter().map(String::as_str).collect();
    let taken = match names[..] {
        [first, _, _, _, ..] => {
            format!("{first} and {} databases with the same queries", names.len() - 1)
        }
        _ => list(&names),
    };
    is_guess.then(|| format!("The {file} {dump}, and was taken to stand for {taken}."))
}
