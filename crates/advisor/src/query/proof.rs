//! What the schema proves of a SELECT: which rows are unique, and which values cannot be NULL.

use slowlens_fingerprint::TokenKind;

use super::{ColumnRef, Conjunct, FromItem, JoinKind, Nodes, Operator, QueryModel, Select, Test};
use crate::catalog::ColumnKind;
use crate::sql::span::{Span, bare, contains, sides};

impl QueryModel {
    /// The tables of which only one row can go with a given row of each table in `known`.
    pub fn determined_by(&self, select: &Select, mut known: Nodes) -> Nodes {
        while let Some(table) = select.tables.iter().find(|table| {
            table.nodes & !known != 0 && self.has_one_match(select, table, known | !select.nodes())
        }) {
            known |= table.nodes;
        }
        known
    }

    /// Whether no two rows of the join have the same values in these expressions.
    pub fn tell_rows_apart(&self, select: &Select, expressions: &[Span]) -> bool {
        self.determine_all(select, |table| self.is_key(expressions, table))
    }

    /// Whether no two rows of the join are the same in the select list.
    pub fn selects_unique_rows(&self, select: &Select) -> bool {
        self.determine_all(select, |table| self.selects_key(select, table))
    }

    fn determine_all(&self, select: &Select, is_known: impl Fn(&FromItem) -> bool) -> bool {
        let known = select.tables.iter().filter(|table| is_known(table));
        self.determined_by(select, known.fold(0, |nodes, table| nodes | table.nodes))
            == select.nodes()
    }

    /// Whether the select list tells the rows of a table apart.
    pub fn selects_key(&self, select: &Select, table: &FromItem) -> bool {
        let values: Vec<Span> = select.items.iter().map(|item| &*item.value).collect();
        let has_key = self.read_of(table).is_some_and(|read| !read.table.primary_key().is_empty());
        has_key && select.selects_all(table) || self.is_key(&values, table)
    }

    /// Whether the expressions include a unique key of a table that cannot be NULL.
    pub fn is_key(&self, expressions: &[Span], table: &FromItem) -> bool {
        self.has_key(table, |column| {
            self.definition(column).is_some_and(|definition| !definition.nullable)
                && expressions.iter().any(|expression| self.column(expression) == Some(column))
        })
    }

    fn has_key(&self, table: &FromItem, is_given: impl Fn(ColumnRef) -> bool) -> bool {
        let (Some(node), Some(read)) = (table.node, self.read_of(table)) else { return false };
        let mut keys = read.table.usable_indexes().filter(|(index, _)| index.unique);
        keys.any(|(_, key)| {
            key.iter().all(|part| is_given(ColumnRef { node, column: Some(part.column) }))
        })
    }

    /// Whether equalities with the `known` tables fix a unique key, or a derived table's GROUP BY.
    fn has_one_match(&self, select: &Select, table: &FromItem, known: Nodes) -> bool {
        let conjuncts: Vec<&Conjunct> = match table.join {
            JoinKind::Left => table.conjuncts.iter().collect(),
            JoinKind::Inner => select.filters().collect(),
            JoinKind::Other => return false,
        };
        let equalities = conjuncts.iter().filter_map(|conjunct| sides(&conjunct.span, "="));
        let fixed: Vec<Span> = equalities
            .flat_map(|[left, right]| [(left, right), (right, left)])
            .filter(|(own, other)| {
                self.nodes_in(own) == table.nodes
                    && self.nodes_in(other) & !known == 0
                    && self.compare_alike(self.source(select, own), self.source(select, other))
            })
            .map(|(own, _)| self.source(select, own))
            .collect();
        let is_fixed = |column| fixed.iter().any(|span| self.column(span) == Some(column));
        let Some(derived) = self.select_in(&table.derived) else {
            return self.has_key(table, is_fixed);
        };
        let groups = derived.terms(&derived.clauses.group);
        !groups.is_empty() && groups.iter().all(|(term, _)| self.column(term).is_some_and(is_fixed))
    }

    /// What a derived table selects under a name. Any other expression is its own source.
    pub fn source<'a>(&'a self, select: &'a Select, expression: Span<'a>) -> Span<'a> {
        let selected = || {
            let nodes = 1 << self.column(expression)?.node;
            let table = select.tables.iter().find(|table| table.nodes == nodes)?;
            self.select_in(&table.derived)?.item_named(bare(expression).last()?)
        };
        selected().map_or(expression, |item| &item.value)
    }

    /// Whether a column is compared with the other side as it is with its own values. If not, values
    /// that it holds to differ may both be equal to the other, as '7' and '07' are to 7.
    pub fn compare_alike(&self, column: Span, other: Span) -> bool {
        let definition = |span| self.definition(self.column(span)?);
        match (definition(column), definition(other), bare(other)) {
            (Some(own), Some(other), _) if own.kind == ColumnKind::Integer => {
                other.kind == ColumnKind::Integer
            }
            (Some(own), Some(other), _) => {
                (own.data_type == other.data_type || own.collation.is_some())
                    && own.collation == other.collation
                    && ![own.kind, other.kind].contains(&ColumnKind::Enum)
            }
            (Some(own), None, [value]) => {
                value.kind == TokenKind::String
                    || value.kind == TokenKind::Number && !own.is_string()
            }
            _ => false,
        }
    }

    /// Whether an expression is a column that is not NULL in any row that passes the filter.
    pub fn is_never_null(&self, select: &Select, expression: Span) -> bool {
        let Some(column) = self.column(expression) else { return false };
        let node = &self.nodes[column.node];
        let mut predicates = node.read.iter().flat_map(|read| &read.predicates);
        let is_tested = predicates.any(|predicate| {
            self.column(&predicate.operand) == Some(column)
                && !matches!(predicate.test, Test::IsNull | Test::Compare(Operator::Same, _))
                && select.filters().any(|conjunct| {
                    contains(&conjunct.span, &predicate.span)
                        && conjunct.span.len() == predicate.span.len()
                })
        });
        is_tested || !node.optional && self.definition(column).is_some_and(|own| !own.nullable)
    }
}
