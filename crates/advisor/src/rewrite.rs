//! Other wordings of a sample that return the same rows, made by editing its own text.
//!
//! A rule fires only where the schema proves that the rows stay the same. It does not judge whether
//! its wording gains: each is modelled, explained and counted in turn, and enters the index search.

mod edit;
mod parts;
mod rules;
pub(crate) mod seekable;

use self::edit::{Edit, splice};
use crate::evidence::{Examined, Inquiry, Logged, Standing};
use crate::sql::LimitClause;
use crate::workload::QuerySample;

/// Each costs a plan and probes.
const MAX_WORDINGS: usize = 16;

/// What a rule proposes.
struct Draft {
    edits: Vec<Edit>,
    /// One sentence of why, and any case in which the rows could differ. It quotes no value.
    reason: String,
}

pub(crate) struct Wording {
    pub sql: String,
    pub reasons: Vec<String>,
    /// Whether only conditions were freed for an index, which no server does by itself. Any other
    /// change needs a plan to show its gain.
    pub frees_columns: bool,
    pub examined: Examined,
}

/// The smallest changes come first. A rule also works on the wordings of the rules before it.
pub(crate) fn wordings(inquiry: &mut Inquiry, sample: &Examined) -> Vec<Wording> {
    // A masked or binary value would not run as printed, and `/*! */` is code to some servers only.
    let is_versioned = ["/*!", "/*M!"].iter().any(|mark| sample.statement.logged().contains(mark));
    let Some(counts) = sample.counts() else { return Vec::new() };
    if is_versioned || sample.statement.has_altered_values() {
        return Vec::new();
    }
    let table_rows = counts.iter().map(|counts| counts.rows).max();
    let logged = Logged { examined: None, table_rows, ..sample.logged };
    let mut wordings: Vec<Wording> = Vec::new();
    for (position, rule) in rules::ALL.iter().enumerate() {
        let earlier = wordings.iter().map(|wording| (&wording.examined, &wording.reasons[..]));
        let draft = |(examined, reasons): (&Examined, &[String])| {
            let Draft { edits, reason } = rule(examined, &inquiry.server)?;
            Some((splice(examined.statement.logged(), edits), [reasons, &[reason]].concat()))
        };
        let drafts: Vec<_> =
            [(sample, &[][..])].into_iter().chain(earlier).filter_map(draft).collect();
        for (sql, reasons) in drafts.into_iter().take(MAX_WORDINGS - wordings.len()) {
            let reworded = QuerySample { sql, database: sample.database.clone(), truncated: false };
            // One that the server rejects is not offered, and the sample keeps the rest of its advice.
            if let Ok(examined) = inquiry.examine(&reworded, logged)
                && !matches!(examined.standing, Standing::Failed(_))
            {
                let sql = reworded.sql.trim().trim_end_matches(';').trim_end().to_owned();
                wordings.push(Wording { sql, reasons, frees_columns: position == 0, examined });
            }
        }
    }
    wordings.sort_by_key(|wording| wording.reasons.len());
    wordings
}

impl Wording {
    /// Whether rows that the order leaves tied could change places, and so come out or not.
    pub fn may_reorder_ties(&self) -> bool {
        LimitClause::of(&self.examined.statement).is_some()
    }
}
