//! Lets the server choose its index, where the query's hint holds it to a worse one.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::rewrite::Draft;
use crate::rewrite::edit::Edit;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let model = &examined.model;
    let hints = model.reads().filter_map(|(_, read)| Some(&read.hint.as_ref()?.span));
    let hints = hints.filter(|hint| !model.names_result(hint));
    let edits: Vec<_> = hints.map(|hint| Edit::replace(hint, "")).collect();
    let reason = "Without the index hint, the server is free to take a better index.".into();
    (!edits.is_empty()).then_some(Draft { edits, reason })
}
