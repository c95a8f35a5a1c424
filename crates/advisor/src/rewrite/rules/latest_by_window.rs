//! Finds the first row of each group through an index, in place of ranking every row.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{QueryModel, Select, SelectItem};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause, operand, order_by, where_all};
use crate::rewrite::parts::{Narrowing, fresh_name, primary_key};
use crate::sql::span::{Span, bracketed, call, find, has, items, sides, text};
use crate::sql::without_direction;

/// `RANK() OVER (PARTITION BY groups ORDER BY order)`.
struct RankWindow<'a> {
    /// RANK and DENSE_RANK give first place to all the rows that tie for it.
    shares_first: bool,
    groups: Vec<Span<'a>>,
    order: Vec<(Span<'a>, bool)>,
}

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let (model, statement) = (&examined.model, &examined.statement);
    if statement.locks || has(&statement.tokens, &["rand", "uuid", "sysdate"]) {
        return None;
    }
    let edits = model.selects.values().find_map(|select| edits(examined, select))?;
    let reason = "Only the first row of each group is kept, so it is looked up in place of ranking \
                  every row.";
    Some(Draft { edits, reason: reason.into() })
}

fn edits(examined: &Examined, select: &Select) -> Option<Vec<Edit>> {
    let (model, clauses) = (&examined.model, &select.clauses);
    let mut windows = select.items.iter().filter(|item| has(&item.value, &["over"]));
    let ([table], item, None) = (&select.tables[..], windows.next()?, windows.next()) else {
        return None;
    };
    let RankWindow { shares_first, groups, order } = RankWindow::of(&item.value)?;
    let columns: Vec<Span> =
        groups.iter().copied().chain(order.iter().map(|term| term.0)).collect();
    let is_sortable = |column: &Span| model.compare_alike(column, column);
    let ranks_all = select.is_plain() && clauses.order.is_empty() && clauses.limit.is_empty();
    if !(ranks_all && columns.iter().all(is_sortable) && keeps_only_first(model, select, item)) {
        return None;
    }
    let (from, mut latest) = (text(&table.span), Narrowing::new(examined, "latest"));
    let filter = || select.conjuncts.iter().map(|conjunct| operand(&conjunct.span));
    // The rows in which a column is NULL form a group too.
    let equals = |column: Span| if model.is_never_null(select, column) { "=" } else { "<=>" };
    let query = if let [(ranked, descends)] = order[..]
        && (shares_first || model.is_key(&columns, table))
        && (descends || model.is_never_null(select, ranked))
    {
        let group = |group: &Span| latest.column(text(group), equals(group), text(group));
        let mut list: Vec<_> = groups.iter().map(group).collect();
        let extreme = format!("{}({})", if descends { "MAX" } else { "MIN" }, text(ranked));
        list.push(latest.column(&extreme, equals(ranked), text(ranked)));
        let groups: Vec<_> = groups.iter().map(|group| text(group)).collect();
        let group_by = clause("GROUP BY", &groups.join(", "));
        format!("SELECT {} FROM {from}{}{group_by}", list.join(", "), where_all(filter()))
    } else {
        // Only a key in the order says which of the rows that tie is the first.
        let [key] = &primary_key(model, table)?[..] else { return None };
        model.is_key(&columns, table).then_some(())?;
        let each = fresh_name(examined, "each_group");
        let numbered = || groups.iter().zip(1..).map(|(group, n)| (*group, format!("{each}_{n}")));
        let list: Vec<_> =
            numbered().map(|(group, name)| format!("{} AS {name}", text(group))).collect();
        let own =
            numbered().map(|(group, name)| format!("{} {} {name}", text(group), equals(group)));
        let order = order_by(order.iter().map(|&(term, descends)| (text(term), descends)));
        let first =
            format!("(SELECT {key} FROM {from}{}{order} LIMIT 1)", where_all(own.chain(filter())));
        format!(
            "SELECT {} FROM (SELECT DISTINCT {} FROM {from}{}) AS {each}",
            latest.column(&first, "=", key),
            list.join(", "),
            where_all(filter())
        )
    };
    let mut edits = latest.join(select, table, &query);
    edits.push(Edit::replace(&item.value, "1"));
    Some(edits)
}

/// Whether a SELECT is read once, by one that asks for the rank to be 1.
fn keeps_only_first(model: &QueryModel, ranked: &Select, rank: &SelectItem) -> bool {
    let tables =
        || model.selects.values().flat_map(|select| select.tables.iter().map(move |t| (select, t)));
    let is_filled = |nodes| {
        let arms = crate::query::members(nodes).map(|node| &model.nodes[node].arms);
        arms.into_iter()
            .any(|arms| matches!(arms[..], [arm] if model.blocks[arm].nodes & ranked.nodes() != 0))
    };
    let Some((reader, table)) = tables().find(|(_, table)| {
        table.node.is_none() && table.nodes.count_ones() == 1 && is_filled(table.nodes)
    }) else {
        return false;
    };
    let is_shared = table.derived.is_empty()
        && tables().filter(|(_, other)| other.span[0].has_name_of(&table.span[0])).count() > 1;
    let is_first = |condition: Span| {
        [("=", "1"), ("<=", "1"), ("<", "2")].iter().any(|(operator, number)| {
            sides(condition, operator).is_some_and(|[column, value]| {
                text(value) == *number
                    && model.column(column).is_some_and(|own| 1 << own.node == table.nodes)
                    && column
                        .last()
                        .zip(rank.name())
                        .is_some_and(|(own, rank)| own.has_name_of(rank))
            })
        })
    };
    // A LEFT JOIN's own ON clause filters its table, where WHERE would filter the joined rows too.
    let mut conditions = reader.filters().chain(&table.conjuncts);
    !is_shared && !ranked.in_union && conditions.any(|conjunct| is_first(&conjunct.span))
}

impl<'a> RankWindow<'a> {
    fn of(expression: Span<'a>) -> Option<Self> {
        let [function, window] = sides(expression, "over")?;
        call(function, &["rank", "dense_rank", "row_number"])?;
        let window = bracketed(window)?;
        let (partition, order) = window.split_at(find(window, &["order"])?);
        partition.first()?.is("partition").then_some(Self {
            shares_first: !function[0].is("row_number"),
            groups: items(partition.get(2..)?),
            order: items(order.get(2..)?).into_iter().map(without_direction).collect(),
        })
    }
}
