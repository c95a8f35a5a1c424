//! Writes `EXISTS (...) = 1`. Both servers make a join of plain EXISTS, and may then read all its
//! matches before LIMIT can end the query.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::rewrite::Draft;
use crate::rewrite::edit::Edit;
use crate::rewrite::parts::{SubqueryTest, first_of};

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let edits = first_of(examined, |select| {
        let tests = select.conjuncts.iter().filter(|conjunct| {
            SubqueryTest::of(&examined.model, &conjunct.span).is_some()
                && conjunct.span[0].is("exists")
        });
        let edits: Vec<_> = tests.map(|test| Edit::after(&test.span, " = 1")).collect();
        (!edits.is_empty() && !select.clauses.limit.is_empty()).then_some(edits)
    })?;
    let reason = "Keep the `= 1`: it stops the server from making a join of EXISTS, so that LIMIT \
                  ends the reading.";
    Some(Draft { edits, reason: reason.into() })
}
