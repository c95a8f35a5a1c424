//! Removes a DISTINCT or a GROUP BY that can find no duplicates.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{QueryModel, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause};
use crate::rewrite::parts::{counted, first_of, keep_names};
use crate::sql::span::{find, text};

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    first_of(examined, |select| {
        let (edits, word) = edits(&examined.model, select)?;
        let reason = format!(
            "A unique key already tells the rows apart, so {word} removes nothing, and only costs \
             a temporary table."
        );
        Some(Draft { edits, reason })
    })
}

fn edits(model: &QueryModel, select: &Select) -> Option<(Vec<Edit>, &'static str)> {
    let clauses = &select.clauses;
    if select.aggregates {
        let [item] = &select.items[..] else { return None };
        let (key, true) = counted(&item.value)? else { return None };
        let mut edits = vec![Edit::replace(&item.value, format!("COUNT({})", text(key)))];
        edits.extend(keep_names(model, &item.value));
        return model.tell_rows_apart(select, &[key]).then_some((edits, "DISTINCT"));
    }
    if !clauses.group.is_empty() {
        // MariaDB and MySQL 5.7 sort by GROUP BY, and an application may count on that.
        let order =
            clause("ORDER BY", if clauses.order.is_empty() { text(&clauses.group) } else { "" });
        let edit = Edit::replace(clauses.group.with_before(2), order.trim_start());
        return model.tell_rows_apart(select, &select.groups()).then_some((vec![edit], "GROUP BY"));
    }
    let at = find(&clauses.modifiers, &["distinct", "distinctrow"])?;
    let edit = Edit::replace(&clauses.modifiers[at..=at], "");
    model.selects_unique_rows(select).then_some((vec![edit], "DISTINCT"))
}
