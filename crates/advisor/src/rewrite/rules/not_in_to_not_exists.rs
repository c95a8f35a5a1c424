//! Turns NOT IN into NOT EXISTS, where no NULL can make the two differ.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{Conjunct, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, operand, where_all};
use crate::rewrite::parts::{SubqueryTest, fresh_name, from_outside};
use crate::sql::span::{bare, text};

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let selects = examined.model.selects.values();
    let conditions = selects.flat_map(|select| select.conjuncts.iter().map(move |c| (select, c)));
    let edits: Vec<_> = conditions.filter_map(|(select, c)| edit(examined, select, c)).collect();
    let reason = "NOT EXISTS looks up each row by itself, where NOT IN also searches the whole \
                  subquery for a NULL. Neither side can be NULL here, so they mean the same.";
    (!edits.is_empty()).then(|| Draft { edits, reason: reason.into() })
}

fn edit(examined: &Examined, select: &Select, conjunct: &Conjunct) -> Option<Edit> {
    let model = &examined.model;
    let SubqueryTest { column, is_negated, query } = SubqueryTest::of(model, &conjunct.span)?;
    let inner = model.select_in(query)?;
    let [item] = &inner.items[..] else { return None };
    if !is_negated
        || !inner.is_plain()
        || !inner.clauses.limit.is_empty()
        || !model.is_never_null(select, column)
        || !model.is_never_null(inner, &item.value)
        || model.names_result(&conjunct.span)
    {
        return None;
    }
    let rows = if let Some(outer) = from_outside(model, select, column, inner) {
        let conditions = inner.conjuncts.iter().map(|conjunct| operand(&conjunct.span));
        let matches = format!("{} = {outer}", text(&item.value));
        format!(
            "{}{}",
            text(&inner.clauses.from),
            where_all([matches].into_iter().chain(conditions))
        )
    } else {
        // The subquery reads a table of the outer one's name. As a derived table it hides nothing.
        let (alias, table) =
            (fresh_name(examined, "excluded"), select.table_of(model.column(column)?)?);
        let [own, outer] =
            [item.name()?, bare(column).last()?].map(|t| text(std::slice::from_ref(t)));
        (model.outer_nodes(query) == 0).then_some(())?;
        format!("({}) AS {alias} WHERE {alias}.{own} = {}.{outer}", text(query), text(&table.name))
    };
    Some(Edit::replace(&conjunct.span, format!("NOT EXISTS (SELECT 1 FROM {rows})")))
}
