//! Builds a filter's expression, with Perl's order of operators.

use std::cmp::Ordering;

use slowlens_core::Metric;

use super::tokens::FilterToken;
use super::{FilterExpression, FilterOperator, Function, PtFilter, text};
use crate::record::Attribute;

/// How tightly the operators bind that are not in [`binary`].
const NOT_WORD: u8 = 3;
const ASSIGNMENT: u8 = 4;
const NAMED_FUNCTION: u8 = 9;
const MATCH: u8 = 12;
const UNARY: u8 = 13;

/// The outputs take these from the log, so setting one would not show.
const FIXED: [&str; 8] =
    ["arg", "fingerprint", "cmd", "ip", "ts", "bytes", "pos_in_log", "Thread_id"];

pub(super) fn parse(tokens: &[FilterToken<'_>]) -> Result<PtFilter, String> {
    let mut parser = FilterParser { rest: tokens, assigned: Vec::new() };
    let expression = parser.expression(0)?;
    match parser.rest.first() {
        None => Ok(PtFilter { expression, assigned: parser.assigned }),
        extra => Err(unexpected(extra)),
    }
}

struct FilterParser<'a> {
    rest: &'a [FilterToken<'a>],
    assigned: Vec<String>,
}

impl FilterParser<'_> {
    fn takes(&mut self, mark: &str) -> bool {
        let is_next = matches!(self.rest.first(), Some(FilterToken::Mark(next)) if *next == mark);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    /// Takes all operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<FilterExpression, String> {
        let mut left = self.operand()?;
        while let [FilterToken::Mark(mark), after @ ..] = self.rest {
            left = match (*mark, after, binary(mark)) {
                ("=~" | "!~", [FilterToken::Pattern(pattern), after @ ..], _) if least <= MATCH => {
                    self.rest = after;
                    let matches = FilterExpression::Matches(left.into(), pattern.clone());
                    if *mark == "=~" { matches } else { call(Function::Not, matches) }
                }
                ("=", ..) if least <= ASSIGNMENT => {
                    self.rest = after;
                    self.assignment(left)?
                }
                (.., Some((binding, operator))) if least <= binding => {
                    self.rest = after;
                    FilterExpression::Binary(
                        left.into(),
                        operator,
                        self.expression(binding + 1)?.into(),
                    )
                }
                _ => break,
            };
        }
        Ok(left)
    }

    fn assignment(&mut self, target: FilterExpression) -> Result<FilterExpression, String> {
        let FilterExpression::Attribute(name) = target else {
            return Err("an assignment to anything but an attribute".to_owned());
        };
        if FIXED.contains(&name.as_str()) {
            return Err(format!("an assignment to `{name}`"));
        }
        self.assigned.push(name.clone());
        let metric = Metric::named(&name);
        Ok(FilterExpression::Assign(name, metric, self.expression(ASSIGNMENT)?.into()))
    }

    fn operand(&mut self) -> Result<FilterExpression, String> {
        let (token, rest) = self.rest.split_first().ok_or_else(|| unexpected(None))?;
        self.rest = rest;
        let function = match token {
            FilterToken::Attribute(name) => {
                return Ok(FilterExpression::Attribute((*name).to_owned()));
            }
            FilterToken::Number(number) => {
                return Ok(FilterExpression::Constant(Attribute::Number(*number)));
            }
            FilterToken::Text(string) => {
                return Ok(FilterExpression::Constant(text(string.clone().into())));
            }
            FilterToken::Mark("(") => return self.bracketed(),
            FilterToken::Mark("!") => return Ok(call(Function::Not, self.expression(UNARY)?)),
            FilterToken::Mark("not") => return Ok(call(Function::Not, self.expression(NOT_WORD)?)),
            FilterToken::Mark("defined" | "exists") => Function::Defined,
            FilterToken::Mark("length") => Function::Length,
            FilterToken::Mark("lc") => Function::Lower,
            FilterToken::Mark("uc") => Function::Upper,
            FilterToken::Mark("make_checksum") => Function::Checksum,
            _ => return Err(unexpected(Some(token))),
        };
        let argument =
            if self.takes("(") { self.bracketed()? } else { self.expression(NAMED_FUNCTION)? };
        Ok(call(function, argument))
    }

    fn bracketed(&mut self) -> Result<FilterExpression, String> {
        let inside = self.expression(0)?;
        if self.takes(")") { Ok(inside) } else { Err(unexpected(self.rest.first())) }
    }
}

fn call(function: Function, argument: FilterExpression) -> FilterExpression {
    FilterExpression::Call(function, argument.into())
}

fn binary(mark: &str) -> Option<(u8, FilterOperator)> {
    use FilterOperator::{And, Arithmetic, Join, Numbers, Or, Texts};
    Some(match mark {
        "or" => (1, Or),
        "and" => (2, And),
        "||" => (5, Or),
        "&&" => (6, And),
        "==" => (7, Numbers(Ordering::is_eq)),
        "!=" => (7, Numbers(Ordering::is_ne)),
        "eq" => (7, Texts(Ordering::is_eq)),
        "ne" => (7, Texts(Ordering::is_ne)),
        "<" => (8, Numbers(Ordering::is_lt)),
        "<=" => (8, Numbers(Ordering::is_le)),
        ">" => (8, Numbers(Ordering::is_gt)),
        ">=" => (8, Numbers(Ordering::is_ge)),
        "lt" => (8, Texts(Ordering::is_lt)),
        "le" => (8, Texts(Ordering::is_le)),
        "gt" => (8, Texts(Ordering::is_gt)),
        "ge" => (8, Texts(Ordering::is_ge)),
        "+" => (10, Arithmetic(|a, b| a + b)),
        "-" => (10, Arithmetic(|a, b| a - b)),
        "." => (10, Join),
        "*" => (11, Arithmetic(|a, b| a * b)),
        "/" => (11, Arithmetic(|a, b| a / b)),
        _ => return None,
    })
}

fn unexpected(token: Option<&FilterToken<'_>>) -> String {
    match token {
        Some(FilterToken::Mark(mark)) => format!("`{mark}`"),
        Some(_) => "a value where an operator belongs".to_owned(),
        None => "code that ends too soon".to_owned(),
    }
}
