//! Decides which rows the sample of a large table should keep: those that the logged values match,
//! their children, and the parent of every row. A wrong guess only adds rows.

use std::collections::BTreeSet;

use slowlens_fingerprint::{Escapes, Lexer, Token, TokenKind};

use super::scope::TrialScope;
use super::statement::TrialStatement;

/// Matching rows get this part of a sample at most, so that common values do not swamp it.
const MATCH_SHARE: u64 = 4;
const MAX_ROWS_PER_CONDITION: u64 = 1000;

#[derive(Default)]
pub struct SamplingPlan {
    /// Each with a list of values, like `'new', 'paid'`.
    values: BTreeSet<(SourceColumnRef, String)>,
    links: BTreeSet<ParentLink>,
}

/// A column of [`TrialScope::tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceColumnRef {
    pub table: usize,
    pub column: usize,
}

/// A column that holds the key of another table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ParentLink {
    pub child: SourceColumnRef,
    pub parent: SourceColumnRef,
}

impl SamplingPlan {
    pub fn of(scope: &TrialScope, escapes: Escapes) -> Self {
        let mut plan = Self::default();
        for (table, source) in scope.tables.iter().enumerate() {
            for (column, source) in source.columns.iter().enumerate() {
                let parents = source.parents.iter();
                let keys = parents.filter_map(|(db, name)| key_of(scope, scope.table(db, name)?));
                let child = SourceColumnRef { table, column };
                plan.links.extend(keys.map(|parent| ParentLink { child, parent }));
            }
        }
        scope.statements.iter().for_each(|statement| plan.read(scope, statement, escapes));
        plan
    }

    /// An order for copying. A cycle of links is broken anywhere.
    pub fn parents_first(&self, tables: usize) -> Vec<usize> {
        let mut waiting: Vec<usize> = (0..tables).collect();
        let mut order = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |&table: &usize| {
                let mut parents = self.links().filter(|link| link.child.table == table);
                parents
                    .all(|link| link.parent.table == table || !waiting.contains(&link.parent.table))
            };
            order.push(waiting.remove(waiting.iter().position(is_ready).unwrap_or(0)));
        }
        order
    }

    pub fn links(&self) -> impl Iterator<Item = ParentLink> {
        self.links.iter().copied()
    }

    /// The values to look for in a table, each list with its column.
    pub fn values(&self, table: usize) -> Vec<(usize, String)> {
        let own = self.values.iter().filter(|(column, _)| column.table == table);
        own.map(|(column, values)| (column.column, values.clone())).collect()
    }

    /// The most rows to copy for each list of values, in a sample of `capacity` rows.
    pub fn quota(&self, table: usize, capacity: u64) -> u64 {
        let lists = self.values(table).len().max(1) as u64;
        (capacity / MATCH_SHARE / lists).clamp(1, MAX_ROWS_PER_CONDITION)
    }

    /// Asks for the children of the rows that a list of values was found to match.
    pub fn matched(&mut self, parent: usize, keys: &str) {
        let links = self.links.iter().filter(|link| link.parent.table == parent);
        self.values.extend(links.map(|link| (link.child, keys.to_owned())));
    }

    fn read(&mut self, scope: &TrialScope, statement: &TrialStatement, escapes: Escapes) {
        let tokens: Vec<_> = Lexer::with_escapes(statement.sql.as_bytes(), escapes).collect();
        let columns = |end: usize| columns_ending_at(scope, statement, &tokens, end);
        for (at, _) in tokens.iter().enumerate().filter(|(_, token)| token.is_any(&["=", "in"])) {
            let (Some(left), right) = (at.checked_sub(1), &tokens[at + 1..]) else { continue };
            if let Some(values) = literals(right) {
                self.values.extend(columns(left).into_iter().map(|it| (it, values.clone())));
                continue;
            }
            let dots = right.iter().skip(1).step_by(2).take_while(|token| token.is(".")).count();
            for a in columns(left) {
                for b in columns(at + 1 + 2 * dots) {
                    let ways =
                        [ParentLink { child: a, parent: b }, ParentLink { child: b, parent: a }];
                    self.links.extend(ways.into_iter().filter(|link| {
                        a != b && key_of(scope, link.parent.table) == Some(link.parent)
                    }));
                }
            }
        }
    }
}

fn key_of(scope: &TrialScope, table: usize) -> Option<SourceColumnRef> {
    match scope.tables[table].key[..] {
        [column] => Some(SourceColumnRef { table, column }),
        _ => None,
    }
}

/// The columns that the name ending with token `end` can stand for.
fn columns_ending_at(
    scope: &TrialScope,
    of: &TrialStatement,
    tokens: &[Token],
    end: usize,
) -> Vec<SourceColumnRef> {
    let Some(name) = tokens.get(end).and_then(Token::name) else { return Vec::new() };
    let qualifier = match &tokens[..end] {
        [.., qualifier, dot] if dot.is(".") => qualifier.name(),
        _ => None,
    };
    let goes_by = |table: &str, alias: &str| {
        let is = |token: &Token, name: &str| token.name().is_some_and(|own| own == name);
        table == alias
            || tokens.windows(3).any(|three| {
                let named = &three[if three[1].is("as") { 2 } else { 1 }];
                is(&three[0], table) && is(named, alias)
            })
    };
    let column_of = |&table: &usize| {
        let source = &scope.tables[table];
        let column = source.column(&name)?;
        let fits = qualifier.as_ref().is_none_or(|alias| goes_by(&source.name, alias));
        fits.then_some(SourceColumnRef { table, column })
    };
    of.tables.iter().filter_map(column_of).collect()
}

/// The number or string that `tokens` start with, or a bracketed list of them.
fn literals(tokens: &[Token]) -> Option<String> {
    let values = match tokens {
        [open, rest @ ..] if open.is("(") => &rest[..rest.iter().position(|t| t.is(")"))?],
        _ => tokens.get(..1)?,
    };
    let texts = values.split(|token| token.is(",")).map(|value| match value {
        [value] if matches!(value.kind, TokenKind::Number | TokenKind::String) => {
            str::from_utf8(value.text).ok()
        }
        _ => None,
    });
    Some(texts.collect::<Option<Vec<_>>>()?.join(", "))
}
