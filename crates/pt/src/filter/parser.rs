//! Builds a filter's expression, with Perl's order of operators.

use std::cmp::Ordering;

use slowlens_core::Metric;

use super::tokens::Token;
use super::{Expression, Filter, Function, Operator, text};
use crate::record::Value;

/// How tightly the operators bind that are not in [`binary`].
const NOT_WORD: u8 = 3;
const ASSIGNMENT: u8 = 4;
const NAMED_FUNCTION: u8 = 9;
const MATCH: u8 = 12;
const UNARY: u8 = 13;

/// The outputs take these from the log, so setting one would not show.
const FIXED: [&str; 8] =
    ["arg", "fingerprint", "cmd", "ip", "ts", "bytes", "pos_in_log", "Thread_id"];

pub(super) fn parse(tokens: &[Token<'_>]) -> Result<Filter, String> {
    let mut parser = Parser { rest: tokens, assigned: Vec::new() };
    let expression = parser.expression(0)?;
    match parser.rest.first() {
        None => Ok(Filter { expression, assigned: parser.assigned }),
        extra => Err(unexpected(extra)),
    }
}

struct Parser<'a> {
    rest: &'a [Token<'a>],
    assigned: Vec<String>,
}

impl Parser<'_> {
    fn takes(&mut self, mark: &str) -> bool {
        let is_next = matches!(self.rest.first(), Some(Token::Mark(next)) if *next == mark);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    /// Takes all operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<Expression, String> {
        let mut left = self.operand()?;
        while let [Token::Mark(mark), after @ ..] = self.rest {
            left = match (*mark, after, binary(mark)) {
                ("=~" | "!~", [Token::Pattern(pattern), after @ ..], _) if least <= MATCH => {
                    self.rest = after;
                    let matches = Expression::Matches(left.into(), pattern.clone());
                    if *mark == "=~" { matches } else { call(Function::Not, matches) }
                }
                ("=", ..) if least <= ASSIGNMENT => {
                    self.rest = after;
                    self.assignment(left)?
                }
                (.., Some((binding, operator))) if least <= binding => {
                    self.rest = after;
                    Expression::Binary(left.into(), operator, self.expression(binding + 1)?.into())
                }
                _ => break,
            };
        }
        Ok(left)
    }

    fn assignment(&mut self, target: Expression) -> Result<Expression, String> {
        let Expression::Attribute(name) = target else {
            return Err("an assignment to anything but an attribute".to_owned());
        };
        if FIXED.contains(&name.as_str()) {
            return Err(format!("an assignment to `{name}`"));
        }
        self.assigned.push(name.clone());
        let metric = Metric::named(&name);
        Ok(Expression::Assign(name, metric, self.expression(ASSIGNMENT)?.into()))
    }

    fn operand(&mut self) -> Result<Expression, String> {
        let (token, rest) = self.rest.split_first().ok_or_else(|| unexpected(None))?;
        self.rest = rest;
        let function = match token {
            Token::Attribute(name) => return Ok(Expression::Attribute((*name).to_owned())),
            Token::Number(number) => return Ok(Expression::Constant(Value::Number(*number))),
            Token::Text(string) => return Ok(Expression::Constant(text(string.clone().into()))),
            Token::Mark("(") => return self.bracketed(),
            Token::Mark("!") => return Ok(call(Function::Not, self.expression(UNARY)?)),
            Token::Mark("not") => return Ok(call(Function::Not, self.expression(NOT_WORD)?)),
            Token::Mark("defined" | "exists") => Function::Defined,
            Token::Mark("length") => Function::Length,
            Token::Mark("lc") => Function::Lower,
            Token::Mark("uc") => Function::Upper,
            Token::Mark("make_checksum") => Function::Checksum,
            _ => return Err(unexpected(Some(token))),
        };
        let argument =
            if self.takes("(") { self.bracketed()? } else { self.expression(NAMED_FUNCTION)? };
        Ok(call(function, argument))
    }

    fn bracketed(&mut self) -> Result<Expression, String> {
        let inside = self.expression(0)?;
        if self.takes(")") { Ok(inside) } else { Err(unexpected(self.rest.first())) }
    }
}

fn call(function: Function, argument: Expression) -> Expression {
    Expression::Call(function, argument.into())
}

fn binary(mark: &str) -> Option<(u8, Operator)> {
    use Operator::{And, Arithmetic, Join, Numbers, Or, Texts};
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

fn unexpected(token: Option<&Token<'_>>) -> String {
    match token {
        Some(Token::Mark(mark)) => format!("`{mark}`"),
        Some(_) => "a value where an operator belongs".to_owned(),
        None => "code that ends too soon".to_owned(),
    }
}
