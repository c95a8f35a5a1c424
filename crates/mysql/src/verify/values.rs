//! Reads from the queries which rows a sample should keep. A wrong guess only adds rows.

use slowlens_advisor::quote;
use slowlens_fingerprint::{Lexer, Token, TokenKind};

use super::scope::{Scope, Statement};

/// A column of [`Scope::tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub table: usize,
    pub column: usize,
}

/// A column that holds the key of another table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub child: Place,
    pub parent: Place,
}

#[derive(Default)]
pub(super) struct Wanted {
    /// Like `` `status` IN ('new') ``, each with the column that it tests.
    pub conditions: Vec<(Place, String)>,
    pub links: Vec<Link>,
}

impl Wanted {
    pub fn of(scope: &Scope) -> Self {
        let mut wanted = Self::default();
        for (at, table) in scope.tables.iter().enumerate() {
            for (column, (database, name)) in &table.foreign_keys {
                let child = table.column(column).map(|column| Place { table: at, column });
                let parent = scope.table(database, name).and_then(|table| key_of(scope, table));
                wanted
                    .links
                    .extend(child.zip(parent).map(|(child, parent)| Link { child, parent }));
            }
        }
        for statement in &scope.statements {
            wanted.read(scope, statement);
        }
        wanted.conditions.sort();
        wanted.conditions.dedup();
        wanted.links.sort();
        wanted.links.dedup();
        wanted
    }

    fn read(&mut self, scope: &Scope, statement: &Statement) {
        let tokens: Vec<_> = Lexer::with_escapes(statement.sql.as_bytes(), scope.escapes).collect();
        let columns = |end: usize| columns_ending_at(scope, statement, &tokens, end);
        for (at, _) in tokens.iter().enumerate().filter(|(_, token)| token.is_any(&["=", "in"])) {
            let (Some(left), right) = (at.checked_sub(1), &tokens[at + 1..]) else { continue };
            if let Some(values) = literals(right) {
                for place in columns(left) {
                    let name = quote(&scope.tables[place.table].columns[place.column].name);
                    self.conditions.push((place, format!("{name} IN ({values})")));
                }
                continue;
            }
            let dots = right.iter().skip(1).step_by(2).take_while(|token| token.is(".")).count();
            for a in columns(left) {
                for b in columns(at + 1 + 2 * dots) {
                    let ways = [Link { child: a, parent: b }, Link { child: b, parent: a }];
                    self.links.extend(ways.into_iter().filter(|link| {
                        a != b && key_of(scope, link.parent.table) == Some(link.parent)
                    }));
                }
            }
        }
    }
}

fn key_of(scope: &Scope, table: usize) -> Option<Place> {
    match scope.tables[table].key[..] {
        [column] => Some(Place { table, column }),
        _ => None,
    }
}

/// The columns that the name ending with token `end` can stand for.
fn columns_ending_at(scope: &Scope, of: &Statement, tokens: &[Token], end: usize) -> Vec<Place> {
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
    let place = |&table: &usize| {
        let original = &scope.tables[table];
        let column = original.column(&name)?;
        let fits = qualifier.as_ref().is_none_or(|alias| goes_by(&original.name, alias));
        fits.then_some(Place { table, column })
    };
    of.tables.iter().filter_map(place).collect()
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
