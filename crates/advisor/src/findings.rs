//! What is worth a person's attention in a query. Nothing is reported where it costs nothing.

mod conditions;
mod habits;
mod plan;

use crate::clauses::blocks;
use crate::clauses::token::tokens;
use crate::query::obstacle::obstacles;
use crate::{Explained, Finding, Query};

/// A generated statement can repeat one fault hundreds of times.
const MAX_CONDITIONS: usize = 5;

/// The plan may be empty, which leaves the findings that the text and the log support.
pub(crate) fn findings(query: &Query, explained: &Explained) -> Vec<Finding> {
    let tokens = tokens(&query.sample.sql, explained.statement.mode);
    let blocks = blocks(&tokens, explained);
    let mut obstacles = obstacles(query, explained, &blocks);
    let mut seen = Vec::new();
    obstacles.retain(|obstacle| {
        let key = (std::mem::discriminant(&obstacle.cause), obstacle.field.label());
        let repeats = seen.iter().filter(|(cause, _)| *cause == key.0).count();
        let keep = repeats < MAX_CONDITIONS && !seen.contains(&key);
        seen.extend(keep.then_some(key));
        keep
    });

    let mut found = Vec::new();
    let all = (plan::findings(query, explained).into_iter())
        .chain(obstacles.iter().map(|o| conditions::finding(o, query, explained, &blocks)))
        .chain(habits::findings(query, explained, &blocks));
    for finding in all {
        if !found.contains(&finding) {
            found.push(finding);
        }
    }
    found
}
