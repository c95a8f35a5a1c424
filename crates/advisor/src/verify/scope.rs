//! Finds the statements that the advice affects, and the tables to copy for them.

use std::collections::HashMap;

use super::AdvisedChange;
use super::statement::{Role, TrialStatement};
use crate::{Advice, quote_table};

pub struct TrialScope {
    pub tables: Vec<SourceTable>,
    /// Those of a class lie together, and its rewrites come last.
    pub statements: Vec<TrialStatement>,
}

/// A table of the source, as far as copying it needs.
#[derive(Clone, Default)]
pub struct SourceTable {
    pub database: String,
    pub name: String,
    /// Whether its server ignores the case of the two.
    pub folds_case: bool,
    pub can_roll_back: bool,
    /// The server's estimate.
    pub rows: u64,
    /// Without generated columns, which the copy computes.
    pub columns: Vec<SourceColumn>,
    /// The columns that tell rows apart, in index order. Empty if no index does.
    pub key: Vec<usize>,
    /// The rows of the source for each row of the copy. `None` until it is copied.
    pub scale: Option<f64>,
}

#[derive(Clone, Default)]
pub struct SourceColumn {
    pub name: String,
    pub data_type: String,
    pub charset: Option<String>,
    pub leads_index: bool,
    /// The database and the table of each foreign key that it is in.
    pub parents: Vec<(String, String)>,
}

/// What the source has under each database and name: a table to copy, or words like `a view`.
pub type SourceRelations = HashMap<(String, String), Result<SourceTable, &'static str>>;

impl TrialScope {
    /// Keeps the classes that have a rewrite, or may read a table that the advice alters.
    pub fn new(advice: &Advice, all: &[TrialStatement], source: &SourceRelations) -> Self {
        let mut scope = Self { tables: Vec::new(), statements: Vec::new() };
        let is_affected = |class: &&[TrialStatement]| {
            let found =
                class.iter().flat_map(TrialStatement::names).filter_map(|it| source.get(&it));
            let mut found = found.map(Result::as_ref);
            found.any(|found| {
                AdvisedChange::all(advice).any(|it| found.map_or(true, |t| it.alters(t)))
            }) || class.iter().any(|statement| matches!(statement.role, Role::Rewrite(_)))
        };
        let classes: Vec<_> = all.chunk_by(|a, b| a.query == b.query).filter(is_affected).collect();
        for statement in classes.iter().copied().flatten().filter(|it| it.role != Role::Typical) {
            for table in tables_of(statement, source).unwrap_or_default() {
                if scope.table(&table.database, &table.name).is_none() {
                    scope.tables.push(table.clone());
                }
            }
        }
        for class in classes {
            let slowest = scope.statements.len();
            for statement in class {
                scope.add(TrialStatement { slowest, ..statement.clone() }, source);
            }
        }
        scope
    }

    /// A typical sample is left out unless it reads tables that are copied anyway, one for each
    /// that the slowest reads.
    fn add(&mut self, mut statement: TrialStatement, source: &SourceRelations) {
        match tables_of(&statement, source) {
            Ok(tables) => {
                let found = tables.iter().filter_map(|it| self.table(&it.database, &it.name));
                statement.tables = found.collect();
            }
            Err(obstacle) => {
                // A view may read any table.
                statement.tables = (0..self.tables.len()).collect();
                statement.obstacle = Some(obstacle);
            }
        }
        let is_alike = |slowest: &TrialStatement| {
            slowest.names.len() == statement.names.len()
                && slowest.tables.len() == statement.tables.len()
        };
        if statement.role != Role::Typical || is_alike(&self.statements[statement.slowest]) {
            self.statements.push(statement);
        }
    }

    pub(super) fn table(&self, database: &str, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.is(database, name))
    }

    /// Why a statement cannot be run on the copy.
    pub(super) fn obstacle(&self, statement: usize) -> Option<String> {
        let TrialStatement { obstacle, tables, writes, .. } = &self.statements[statement];
        let fault = |table: &SourceTable| match table.scale {
            None => Some(format!("{} was not copied", table.label())),
            Some(_) if *writes && !table.can_roll_back => {
                Some(format!("it writes, and {} cannot roll back", table.label()))
            }
            Some(_) => None,
        };
        obstacle.clone().or_else(|| tables.iter().find_map(|&at| fault(&self.tables[at])))
    }
}

/// An error continues "Not measured, because".
fn tables_of<'s>(
    statement: &TrialStatement,
    source: &'s SourceRelations,
) -> Result<Vec<&'s SourceTable>, String> {
    let mut tables = Vec::new();
    let is_insert = statement.writes && !statement.changes_rows;
    for (at, name) in statement.names().enumerate() {
        let label = format!("{}.{}", name.0, name.1);
        match source.get(&name) {
            Some(Ok(table)) => tables.push(table),
            Some(Err(kind)) => return Err(format!("{label} is {kind} that is not copied")),
            // Its name would not be pointed at the copy.
            None if is_insert && at + 1 == statement.names.len() => {
                return Err(format!("it fills {label}, which the source does not show"));
            }
            None => {}
        }
    }
    Ok(tables)
}

impl SourceTable {
    pub fn is(&self, database: &str, name: &str) -> bool {
        let is =
            |own: &str, other: &str| own == other || self.folds_case && own == other.to_lowercase();
        is(&self.database, database) && is(&self.name, name)
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    pub fn qualified(&self) -> String {
        quote_table(&self.database, &self.name)
    }

    pub fn label(&self) -> String {
        format!("{}.{}", self.database, self.name)
    }
}
