//! Names the index that the server passes over, as it does when it trusts `ORDER BY id LIMIT n` to
//! end a walk of the primary key soon.

use crate::catalog::{Server, quote};
use crate::cost::{Planner, clearly_cheaper};
use crate::evidence::Examined;
use crate::rewrite::Draft;
use crate::rewrite::edit::Edit;

pub(super) fn draft(examined: &Examined, server: &Server) -> Option<Draft> {
    let (model, tokens) = (&examined.model, &examined.statement.tokens);
    let planner = Planner::new(examined, server, 1.0)?;
    let (node, index, plan) = planner.passed_over()?;
    let mut tables = model.selects.values().flat_map(|select| &select.tables);
    let table = tables.find(|table| table.node == Some(node))?;
    // A DELETE from one table takes no hint.
    if !clearly_cheaper(plan.cost, planner.today().cost)
        || model.read_of(table)?.hint.is_some()
        || tokens[0].is("delete")
        || model.names_result(&table.span)
    {
        return None;
    }
    let reason = format!(
        "The server does not choose the index {}, which finds these rows with far less reading. The \
         query then fails if that index is dropped or renamed.",
        index.name
    );
    let edit = Edit::after(&table.span, format!(" FORCE INDEX ({})", quote(&index.name)));
    Some(Draft { edits: vec![edit], reason })
}
