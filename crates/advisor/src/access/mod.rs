//! How a query reads one table: its conditions, its order and where it can stop. Candidates and
//! costs are derived from this alone, and never from the syntax tree.

mod condition;
mod output;
mod parse;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

pub(crate) use condition::{Condition, Seek, Test};
use condition::{Reader, operands};
pub(crate) use output::{Limit, Output};
use sqlparser::ast::{
    BinaryOperator, Expr, SelectItem, SetExpr, TableFactor, visit_expressions_mut,
};

use crate::{Explainable, Table};

#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub conditions: Vec<Condition>,
    /// The conditions that every returned row meets.
    pub filter: Conditions,
    /// The branches of an OR across columns, if an index could serve each of them.
    pub branches: Vec<Conditions>,
    pub output: Output,
    pub filter_columns: BTreeSet<usize>,
    /// An index that holds all of these spares the lookup of each row.
    pub used_columns: BTreeSet<usize>,
}

/// A set of positions in [`Access::conditions`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Conditions(u64);

impl Conditions {
    const MAX: usize = u64::BITS as usize;

    pub fn with(self, position: usize) -> Self {
        Self(self.0 | 1 << position)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn positions(self) -> impl Iterator<Item = usize> {
        (0..Self::MAX).filter(move |position| self.0 >> position & 1 == 1)
    }
}

/// Why a query has no [`Access`]. Each message continues "No index is suggested, because".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unsupported {
    #[error("the query has a join, a subquery or a union, and only one-table queries get one")]
    SeveralTables,
    #[error("the query reads no base table")]
    NoTable,
    #[error("the table is one of the server's own, or its engine is not InnoDB, MyISAM or Aria")]
    Engine,
    #[error("the query chooses its indexes with a hint")]
    Hinted,
    #[error("the query is a full-text search")]
    FullText,
    #[error("the advisor cannot read the structure of this query")]
    Syntax,
}

impl Access {
    /// `table` is the first base table that the statement names.
    pub fn of(statement: &Explainable, table: Option<&Table>) -> Result<Self, Unsupported> {
        let count = |word| statement.pieces.iter().filter(|piece| piece.is(word)).count();
        if count("select") > 1 {
            return Err(Unsupported::SeveralTables);
        }
        let table = table.ok_or(Unsupported::NoTable)?;
        if count("against") > 0 {
            return Err(Unsupported::FullText);
        }
        let (mut query, strings) = parse::parse(statement).ok_or(Unsupported::Syntax)?;
        // Conditions are counted on a sample of the table, which goes by another name.
        let _ = visit_expressions_mut(&mut query, |expr| {
            if let Expr::CompoundIdentifier(names) = expr {
                names.drain(..names.len().saturating_sub(2));
                if let [qualifier, _] = &mut names[..] {
                    qualifier.value = crate::probe::SAMPLE_ALIAS.into();
                }
            }
            ControlFlow::<()>::Continue(())
        });
        let SetExpr::Select(select) = &*query.body else { return Err(Unsupported::Syntax) };
        let [from] = &select.from[..] else { return Err(Unsupported::SeveralTables) };
        let (TableFactor::Table { index_directives, name, .. }, []) =
            (&from.relation, &from.joins[..])
        else {
            return Err(Unsupported::SeveralTables);
        };
        let name = name.0.last().and_then(|part| part.as_ident());
        if name.is_none_or(|name| name.value.to_lowercase() != table.name.to_lowercase()) {
            return Err(Unsupported::NoTable);
        }
        if table.is_system() || table.engine == crate::Engine::Other {
            return Err(Unsupported::Engine);
        }
        let index_hint = |piece: &crate::vet::Piece| {
            piece.text.starts_with("/*+") && piece.text.to_lowercase().contains("index")
        };
        if !index_directives.is_empty() || statement.pieces.iter().any(index_hint) {
            return Err(Unsupported::Hinted);
        }

        let reader = Reader { table, strings: &strings };
        let wildcard = |item: &SelectItem| {
            matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
        };
        let mut access = Self {
            conditions: Vec::new(),
            filter: Conditions::default(),
            branches: Vec::new(),
            output: Output::of(statement, &query, select, &reader),
            filter_columns: reader.columns_in(&select.selection),
            used_columns: if select.projection.iter().any(wildcard) {
                (0..table.columns.len()).collect()
            } else {
                reader.columns_in(&query)
            },
        };
        if let Some(selection) = &select.selection {
            access.read_filter(selection, &reader).ok_or(Unsupported::Syntax)?;
        }
        Ok(access)
    }

    /// The conditions among `among` that an index can seek by, with their positions.
    pub fn seeks(&self, among: Conditions) -> impl Iterator<Item = (usize, Seek)> {
        among.positions().filter_map(|at| Some((at, self.conditions[at].seek?)))
    }

    /// Whether the filter leaves a column only one value.
    pub fn fixes(&self, column: usize) -> bool {
        self.seeks(self.filter).any(|(_, seek)| seek.column == column && seek.test == Test::Equal)
    }

    /// `None` if there are more conditions than a set can hold.
    fn read_filter(&mut self, selection: &Expr, reader: &Reader) -> Option<()> {
        self.filter = self.add(selection, reader)?;
        let unserved = operands(selection, &BinaryOperator::And)
            .into_iter()
            .zip(&self.conditions)
            .filter(|(_, condition)| condition.seek.is_none());
        let ors = unserved.map(|(expr, _)| operands(expr, &BinaryOperator::Or));
        let ors: Vec<_> = ors.filter(|branches| branches.len() > 1).collect();
        for branches in ors {
            let before = self.conditions.len();
            let added: Option<Vec<_>> = branches.iter().map(|b| self.add(b, reader)).collect();
            let served = |branch: &Conditions| self.seeks(*branch).next().is_some();
            if let Some(branches) = added.filter(|branches| branches.iter().all(served)) {
                self.branches = branches;
                break;
            }
            self.conditions.truncate(before);
        }
        Some(())
    }

    fn add(&mut self, conjunction: &Expr, reader: &Reader) -> Option<Conditions> {
        let mut added = Conditions::default();
        for expr in operands(conjunction, &BinaryOperator::And) {
            if self.conditions.len() == Conditions::MAX {
                return None;
            }
            added = added.with(self.conditions.len());
            self.conditions.push(reader.condition(expr));
        }
        Some(added)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vet::vet_sql;
    use crate::{Column, ColumnKind, Engine, SqlMode};

    fn access(filter: &str) -> Result<Access, Unsupported> {
        let table = Table {
            database: "shop".into(),
            name: "t".into(),
            engine: Engine::MyIsam,
            rows: None,
            columns: vec![Column {
                name: "a".into(),
                kind: ColumnKind::Integer,
                data_type: "int".into(),
                unsigned: false,
                nullable: true,
                collation: None,
            }],
            indexes: Vec::new(),
            foreign_keys: Vec::new(),
            key_range: None,
            row_bytes: None,
            activity: None,
        };
        let sql = format!("SELECT * FROM t WHERE {filter}");
        Access::of(&vet_sql(&sql, SqlMode::default()).unwrap(), Some(&table))
    }

    #[test]
    fn values_reach_a_probe_as_they_were_logged() {
        let filter = r#"a IN ('it\'s', "1", x'0F', 0x1F, BINARY 'b', 'c' 'd', '0')"#;
        assert_eq!(access(filter).unwrap().conditions[0].sql, filter);
    }

    #[test]
    fn no_depth_of_expression_overflows_the_stack() {
        let sum = |terms| format!("a = 1{}", " + 1".repeat(terms));
        assert!(access(&sum(2990)).unwrap().fixes(0));
        for filter in [sum(200_000), "NOT ".repeat(2990) + "a", "a = 1 AND ".repeat(99) + "a"] {
            assert_eq!(access(&filter).unwrap_err(), Unsupported::Syntax);
        }
    }
}
