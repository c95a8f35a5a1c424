//! The syntax tree of a vetted statement, and the span of each of its expressions.
//!
//! `sqlparser` is handed our own tokens, adapted where it would misread MySQL. The line number of
//! each is its position in the statement, which is how a leaf of the tree finds its token again.

use std::ops::Range;

use slowlens_fingerprint::TokenKind;
use sqlparser::ast::{Expr, FunctionArguments, Query, SetExpr, Statement};
use sqlparser::dialect::MySqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{self, Location, Token, TokenWithSpan, Tokenizer};

use super::span::Excerpt;
use super::{Explainable, SqlToken};

/// A chain like `1 + 1 + ...` makes a tree as deep as it is long, and trees are dropped by
/// recursion. Lists of values are flat, and do not count.
const MAX_OPERATORS_AND_NAMES: usize = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParseError {
    TooLarge,
    Syntax,
}

/// The position of the first token of a leaf.
pub(crate) fn position(span: tokenizer::Span) -> Option<usize> {
    usize::try_from(span.start.line).ok()?.checked_sub(1)
}

impl Explainable {
    pub(crate) fn parse(&self) -> Result<Query, ParseError> {
        let is_flat = |token: &&SqlToken| {
            matches!(token.kind, TokenKind::String | TokenKind::Number) || token.is(",")
        };
        if self.select.len() - self.select.iter().filter(is_flat).count() > MAX_OPERATORS_AND_NAMES
        {
            return Err(ParseError::TooLarge);
        }
        let tokens = self.adapted().ok_or(ParseError::Syntax)?;
        let mut parser = Parser::new(&MySqlDialect {}).with_tokens_with_locations(tokens);
        match parser.parse_statements().ok().and_then(|mut statements| statements.pop()) {
            Some(Statement::Query(query)) => Ok(*query),
            _ => Err(ParseError::Syntax),
        }
    }

    fn adapted(&self) -> Option<Vec<TokenWithSpan>> {
        let tokens = &self.select;
        let mut adapted: Vec<TokenWithSpan> = Vec::new();
        let mut comma_joins = false;
        for (at, token) in tokens.iter().enumerate() {
            let (next, follows) = (tokens.get(at + 1), |word| at > 0 && tokens[at - 1].is(word));
            let place = Location::new(token.at as u64 + 1, 1);
            let is_string = token.kind == TokenKind::String
                || token.is("binary") && next.is_some_and(|next| next.kind == TokenKind::String)
                || token.kind == TokenKind::Number && token.text.contains(['x', 'b']);
            // The parser does not know `JOIN (a, b)`.
            comma_joins =
                follows("join") && lists_tables(&tokens[at..]) || comma_joins && !token.is(")");
            let parsed = match token.kind {
                TokenKind::Comment => continue,
                // Strings that stand side by side are one value.
                _ if is_string => match adapted.last_mut() {
                    Some(TokenWithSpan { token: Token::SingleQuotedString(last), span }) => {
                        last.push_str(&token.text);
                        span.end = place;
                        continue;
                    }
                    _ => Token::SingleQuotedString(token.text.clone()),
                },
                // The parser gives these the wrong precedence, and no error.
                _ if token.is("xor") || token.is("binary") && !follows("as") => return None,
                _ if token.is("||") && !self.mode.pipes_as_concat => Token::make_keyword("OR"),
                _ if token.is("&&") => Token::make_keyword("AND"),
                _ if token.is(",") && comma_joins => Token::make_keyword("JOIN"),
                _ if token.is("mod") && !next.is_some_and(|next| next.is("(")) => Token::Mod,
                TokenKind::Number => Token::Number(token.text.clone(), false),
                TokenKind::QuotedName => Token::make_word(&token.name()?, Some('`')),
                TokenKind::Symbol => {
                    Tokenizer::new(&MySqlDialect {}, &token.text).tokenize().ok()?.pop()?
                }
                _ => Token::make_word(&token.text, None),
            };
            adapted.push(TokenWithSpan::at(parsed, place, place));
        }
        Some(adapted)
    }

    /// The tokens of an expression. The parser's own spans leave out keywords and brackets.
    pub(crate) fn span(&self, expr: &Expr) -> Option<Excerpt> {
        Some(self.excerpt(self.start(expr)?..self.end(expr)?))
    }

    /// The brackets around a subquery, with all that is in them.
    pub(crate) fn brackets_of(&self, query: &Query) -> Option<Range<usize>> {
        let open = first_token(query)?.checked_sub(1)?;
        Some(open..self.past_bracket(open)?)
    }

    fn start(&self, mut expr: &Expr) -> Option<usize> {
        while let Some(left) = left_operand(expr) {
            expr = left;
        }
        match expr {
            Expr::Identifier(name) | Expr::Prefixed { prefix: name, .. } => position(name.span),
            Expr::CompoundIdentifier(names) => position(names.first()?.span),
            Expr::Value(value) => position(value.span),
            Expr::TypedString(typed) => position(typed.value.span)?.checked_sub(1),
            Expr::Function(call) => position(call.name.0.first()?.as_ident()?.span),
            Expr::Case { case_token, .. } => position(case_token.0.span),
            Expr::Nested(expr) | Expr::UnaryOp { expr, .. } => self.start(expr)?.checked_sub(1),
            Expr::Interval(interval) => self.start(&interval.value)?.checked_sub(1),
            Expr::Tuple(items) => self.start(items.first()?)?.checked_sub(1),
            Expr::Subquery(query) => first_token(query)?.checked_sub(1),
            Expr::Exists { subquery, negated } => {
                first_token(subquery)?.checked_sub(2 + usize::from(*negated))
            }
            // Functions with a syntax of their own: the name stands before the enclosing bracket.
            Expr::Cast { expr, .. }
            | Expr::Convert { expr, .. }
            | Expr::Extract { expr, .. }
            | Expr::Ceil { expr, .. }
            | Expr::Floor { expr, .. }
            | Expr::Position { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::Trim { expr, .. } => {
                let inside = self.start(expr)?;
                let before = self.tokens.get(..inside)?;
                before.iter().rfind(|open| open.at + open.reach > inside)?.at.checked_sub(1)
            }
            _ => None,
        }
    }

    fn end(&self, expr: &Expr) -> Option<usize> {
        let leaf = |span: tokenizer::Span| usize::try_from(span.end.line).ok();
        match expr {
            Expr::Identifier(name) => leaf(name.span),
            Expr::CompoundIdentifier(names) => leaf(names.last()?.span),
            Expr::Value(value) => leaf(value.span),
            Expr::TypedString(typed) => leaf(typed.value.span),
            Expr::BinaryOp { right: last, .. }
            | Expr::UnaryOp { expr: last, .. }
            | Expr::Between { high: last, .. }
            | Expr::RLike { pattern: last, .. }
            | Expr::Prefixed { value: last, .. }
            | Expr::Like { escape_char: Some(last), .. }
            | Expr::Like { pattern: last, .. } => self.end(last),
            Expr::Interval(interval) => Some(self.end(&interval.value)? + 1),
            Expr::IsNull(expr)
            | Expr::IsTrue(expr)
            | Expr::IsFalse(expr)
            | Expr::Collate { expr, .. } => Some(self.end(expr)? + 2),
            Expr::IsNotNull(expr) | Expr::IsNotTrue(expr) | Expr::IsNotFalse(expr) => {
                Some(self.end(expr)? + 3)
            }
            Expr::Function(call) if call.args == FunctionArguments::None => {
                Some(self.start(expr)? + 1)
            }
            Expr::Function(call) if call.over.is_some() => {
                let window = self.past_bracket(self.start(expr)?)? + 1;
                Some(window + self.tokens.get(window)?.reach + 1)
            }
            // All that is left ends with its first bracket, or with the first after its operand.
            _ => self.past_bracket(match left_operand(expr) {
                Some(left) => self.end(left)?,
                None => self.start(expr)?,
            }),
        }
    }

    fn past_bracket(&self, from: usize) -> Option<usize> {
        let open = self.tokens.get(from..)?.iter().find(|token| token.reach > 0)?;
        Some(open.at + open.reach + 1)
    }
}

fn left_operand(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::BinaryOp { left, .. }
        | Expr::AnyOp { left, .. }
        | Expr::AllOp { left, .. }
        | Expr::IsNull(left)
        | Expr::IsNotNull(left)
        | Expr::IsTrue(left)
        | Expr::IsNotTrue(left)
        | Expr::IsFalse(left)
        | Expr::IsNotFalse(left)
        | Expr::In { expr: left, .. }
        | Expr::Between { expr: left, .. }
        | Expr::Like { expr: left, .. }
        | Expr::RLike { expr: left, .. }
        | Expr::Collate { expr: left, .. } => Some(left),
        Expr::MemberOf(test) => Some(&test.value),
        _ => None,
    }
}

fn first_token(query: &Query) -> Option<usize> {
    if let Some(with) = &query.with {
        return position(with.with_token.0.span);
    }
    let mut body = &*query.body;
    while let SetExpr::SetOperation { left, .. } = body {
        body = left;
    }
    match body {
        SetExpr::Select(select) => position(select.select_token.0.span),
        SetExpr::Query(inner) => first_token(inner)?.checked_sub(1),
        _ => None,
    }
}

/// Whether the tokens start with a bracket that holds nothing but names and commas.
fn lists_tables(tokens: &[SqlToken]) -> bool {
    let is_listed = |t: &&SqlToken| t.is_name() && !t.is("select") || t.is_any(&[",", "."]);
    tokens[0].is("(") && tokens[1..].iter().find(|t| !is_listed(t)).is_some_and(|end| end.is(")"))
}
