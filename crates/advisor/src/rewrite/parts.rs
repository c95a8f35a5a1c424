//! What several rules look for in a statement, and the edits that they share.

use super::edit::{Edit, operand, where_all};
use crate::catalog::quote;
use crate::evidence::Examined;
use crate::query::{Conjunct, FromItem, JoinKind, Nodes, QueryModel, Select};
use crate::sql::span::{Span, bare, bracketed, call, contains, find, has, text};

/// The first SELECT for which a rule has a draft, among those whose tables and clauses can be moved
/// with nothing to see but their rows. An UPDATE or a DELETE is among them if it may become a join.
pub(super) fn first_of<'a, T>(
    examined: &'a Examined,
    draft: impl FnMut(&'a Select) -> Option<T>,
) -> Option<T> {
    let statement = &examined.statement;
    let is_open = |select: &&Select| {
        // A subquery takes no locks for the outer FOR UPDATE.
        let is_read = !statement.locks && !statement.from_write;
        is_movable(examined, select) && if select.is_write() { may_join(select) } else { is_read }
    };
    examined.model.selects.values().filter(is_open).find_map(draft)
}

pub(super) fn is_movable(examined: &Examined, select: &Select) -> bool {
    let clauses = &select.clauses;
    // RAND() is drawn anew for each row that is considered, and a hint may name the tables that move.
    let telling = ["rand", "uuid", "sysdate", "rollup", "sql_calc_found_rows", "returning"];
    let tokens = &examined.statement.tokens;
    !(has(tokens, &telling)
        || tokens.iter().any(|token| token.text.starts_with("/*+"))
        || select.windows
        || select.in_union
        || !clauses.having.is_empty()
        || has(&clauses.modifiers, &["straight_join"])
        || select.tables.iter().any(|table| table.join == JoinKind::Other)
        // With no order, LIMIT takes the rows that the plan happens to meet first.
        || clauses.order.is_empty() && !clauses.limit.is_empty()
        || examined.model.names_result(&clauses.whole))
}

/// A write of several tables has no ORDER BY or LIMIT, and may make its assignments in any order.
fn may_join(write: &Select) -> bool {
    let clauses = &write.clauses;
    let assignments = crate::sql::span::items(&clauses.set);
    let reads_assigned = assignments.iter().enumerate().any(|(at, assignment)| {
        let column = find(assignment, &["="]).and_then(|sign| assignment[..sign].last());
        let mut later = assignments[at + 1..].iter().flat_map(|later| *later);
        column.is_none_or(|column| later.any(|token| token.has_name_of(column)))
    });
    write.tables.len() == 1
        && clauses.order.is_empty()
        && clauses.limit.is_empty()
        && find(&clauses.whole, &["using"]).is_none()
        && !reads_assigned
}

/// A base table that has a row in each row of the join.
pub(super) fn is_required(model: &QueryModel, table: &FromItem) -> bool {
    table.join == JoinKind::Inner && table.node.is_some_and(|node| !model.nodes[node].optional)
}

/// `stem`, with a number if a name of the statement starts with it.
pub(super) fn fresh_name(examined: &Examined, stem: &str) -> String {
    let names = || examined.statement.tokens.iter().filter_map(|token| token.name());
    let columns = || examined.tables.iter().flat_map(|(_, table)| &table.columns);
    let is_free = |name: &String| {
        let mut taken = names().chain(columns().map(|column| column.name.clone()));
        !taken.any(|taken| {
            let taken = taken.to_lowercase();
            taken == *name || taken.starts_with(&format!("{name}_"))
        })
    };
    let numbered = (2..).map(|number| format!("{stem}{number}"));
    [stem.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}

/// A derived table that is joined to narrow the rows. Its columns are named after it, so that no
/// unqualified name of the statement becomes ambiguous.
pub(super) struct Narrowing {
    name: String,
    /// Each of its columns, with what the ON clause compares it with.
    tests: Vec<(String, String)>,
}

impl Narrowing {
    pub fn new(examined: &Examined, stem: &str) -> Self {
        Self { name: fresh_name(examined, stem), tests: Vec::new() }
    }

    /// Adds a column that must equal `outer`, and gives the select item that fills it with `inner`.
    pub fn column(&mut self, inner: &str, operator: &str, outer: &str) -> String {
        let last = outer.rsplit('.').next().unwrap_or(outer);
        let word: String =
            last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        let mut column = format!("{}_{word:.40}", self.name);
        while self.tests.iter().any(|(taken, _)| *taken == column) {
            column.push('_');
        }
        let item = format!("{inner} AS {column}");
        self.tests.push((column, format!("{operator} {outer}")));
        item
    }

    /// The select list for a table's primary key. `None` if it has none.
    pub fn key_of(&mut self, model: &QueryModel, table: &FromItem) -> Option<String> {
        let key = primary_key(model, table)?;
        Some(key.iter().map(|part| self.column(part, "=", part)).collect::<Vec<_>>().join(", "))
    }

    /// The edits that join `query` right after a table, and leave the result's columns as they are.
    pub fn join(self, select: &Select, table: &FromItem, query: &str) -> Vec<Edit> {
        let Self { name, tests } = self;
        let on: Vec<_> = tests.iter().map(|(column, test)| format!("{column} {test}")).collect();
        let join = format!(" JOIN ({query}) AS {name} ON {}", on.join(" AND "));
        let mut edits = vec![Edit::after(table.end(), join)];
        for item in select.items.iter().filter(|item| text(&item.span) == "*") {
            let all: Vec<_> =
                select.tables.iter().map(|t| format!("{}.*", text(&t.name))).collect();
            edits.push(Edit::replace(&item.span, all.join(", ")));
        }
        if let [before, _, ..] = select.clauses.from.with_before(2)
            && before.is_any(&["delete", "low_priority", "quick", "ignore"])
        {
            let is_qualified = matches!(&table.span[..], [_, dot, _] if dot.is("."));
            let target = text(if is_qualified { &table.span } else { &table.name });
            edits.push(Edit::after(std::slice::from_ref(before), format!(" {target}")));
        }
        edits
    }
}

/// Its columns, each with the table's name.
pub(super) fn primary_key(model: &QueryModel, table: &FromItem) -> Option<Vec<String>> {
    let definition = &model.read_of(table)?.table;
    let is_quoted = text(&table.name).starts_with('`');
    let part = |part: &crate::catalog::KeyPart| {
        let name = &definition.columns[part.column].name;
        // After a dot even a keyword is a name.
        let is_plain = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        format!(
            "{}.{}",
            text(&table.name),
            if is_plain && !is_quoted { name.clone() } else { quote(name) }
        )
    };
    let key: Vec<_> = definition.primary_key().iter().map(part).collect();
    (!key.is_empty()).then_some(key)
}

/// A column with the name of its table, as a subquery must spell it. `None` if one of the subquery's
/// own tables has that name.
pub(super) fn from_outside(
    model: &QueryModel,
    outer: &Select,
    column: Span,
    inner: &Select,
) -> Option<String> {
    let name = &outer.table_of(model.column(column)?)?.name;
    let is_hidden = inner.tables.iter().any(|table| table.name[0].has_name_of(&name[0]));
    let own = std::slice::from_ref(bare(column).last()?);
    (!is_hidden).then(|| format!("{}.{}", text(name), text(own)))
}

/// A FROM clause of some of the tables.
pub(super) fn from_only(select: &Select, nodes: Nodes) -> String {
    let mut sql = String::new();
    for table in select.tables.iter().filter(|table| table.nodes & nodes != 0) {
        if !sql.is_empty() {
            sql += if table.join == JoinKind::Left { " LEFT JOIN " } else { " JOIN " };
        }
        sql += text(&table.span);
        sql += &super::edit::clause("ON", text(&table.on));
    }
    sql
}

/// The conditions of WHERE, without one of them.
pub(super) fn other_conditions(select: &Select, left_out: &Conjunct) -> Vec<String> {
    let others = select.conjuncts.iter().filter(|other| !std::ptr::eq(*other, left_out));
    others.map(|other| operand(&other.span)).collect()
}

/// Replaces a WHERE clause, or removes it if no condition is left. Only a SELECT can gain one.
pub(super) fn set_filter(select: &Select, conditions: Vec<String>) -> Edit {
    match select.clauses.filter.with_before(1) {
        [] => Edit::after(&select.clauses.from, where_all(conditions)),
        clause => Edit::replace(clause, where_all(conditions).trim_start()),
    }
}

/// The server names a result column with no alias by its text, so an edit there needs an alias.
pub(super) fn keep_names(model: &QueryModel, edited: Span) -> Vec<Edit> {
    let items = model.selects.values().flat_map(|select| &select.items);
    let unnamed = items.filter(|item| item.alias.is_none() && contains(&item.span, edited));
    let alias = |item: &crate::query::SelectItem| match item.name() {
        Some(name) => text(std::slice::from_ref(name)).to_owned(),
        None => quote(text(&item.span)),
    };
    unnamed.map(|item| Edit::after(&item.span, format!(" AS {}", alias(item)))).collect()
}

/// `column [NOT] IN (query)` or `[NOT] EXISTS (query)`.
pub(super) struct SubqueryTest<'a> {
    /// Empty for EXISTS.
    pub column: Span<'a>,
    pub is_negated: bool,
    pub query: Span<'a>,
}

impl<'a> SubqueryTest<'a> {
    pub fn of(model: &QueryModel, condition: Span<'a>) -> Option<Self> {
        if let [not, rest @ ..] = condition
            && not.is("not")
        {
            let test = Self::of(model, bare(rest))?;
            return Some(Self { is_negated: !test.is_negated, ..test });
        }
        let at = find(condition, &["in", "exists"])?;
        let query = bracketed(&condition[at + 1..])?;
        let (column, is_negated) = match &condition[..at] {
            [column @ .., not] if not.is("not") => (column, true),
            column => (column, false),
        };
        (has(query, &["select"]) && (at == 0 || model.column(column).is_some())).then_some(Self {
            column,
            is_negated,
            query,
        })
    }
}

/// What `COUNT(...)` counts, and whether only its distinct values.
pub(super) fn counted(expression: Span<'_>) -> Option<(Span<'_>, bool)> {
    match call(expression, &["count"])?[..] {
        [[distinct, rest @ ..]] if distinct.is("distinct") => Some((rest, true)),
        [argument] => Some((argument, false)),
        _ => None,
    }
}

/// Whether an expression is the count of all the rows that pass the filter.
pub(super) fn counts_rows(model: &QueryModel, select: &Select, expression: Span) -> bool {
    counted(expression).is_some_and(|(argument, is_distinct)| {
        !is_distinct
            && (["*", "1"].contains(&text(argument)) || model.is_never_null(select, argument))
    })
}

/// The name of a base table, or the alias of any other.
pub(super) fn table_name(model: &QueryModel, table: &FromItem) -> String {
    let own = model.read_of(table).map(|read| read.table.name.clone());
    own.or_else(|| table.name[0].name()).unwrap_or_default()
}
