//! Notes where the parts of each SELECT stand in the text, and which column each name means.

use sqlparser::ast::{
    self, BinaryOperator, Expr, JoinConstraint, JoinOperator, TableAlias, TableFactor,
    TableIndexDirective, TableIndexHintType, Visit,
};

use super::blocks::Builder;
use super::output::item_expr;
use super::reader::operands;
use super::scope::{Scope, walk};
use super::{Conjunct, FromItem, Hint, JoinKind, Nodes, Select, SelectItem};
use crate::sql::span::{Excerpt, find, items, outermost, range};
use crate::sql::{Clauses, position};

/// The words that end a table's name, alias and hints.
const AFTER_TABLE: &str = ", ) on using join inner cross left right natural straight_join where \
    set group order having window limit lock for union except intersect returning";
/// Words that the parser takes for columns, as in `TIMESTAMPDIFF(DAY, ...)`.
const KEYWORDS: &str = "microsecond second minute hour day week month quarter year utc_date \
    utc_time utc_timestamp current_user _rowid";

impl Builder<'_> {
    pub fn written(&mut self, select: &ast::Select) -> Option<&mut Select> {
        self.model.selects.get_mut(&position(select.select_token.0.span)?)
    }

    pub fn note_select(&mut self, select: &ast::Select, tables: Vec<FromItem>) -> Option<()> {
        let verb = position(select.select_token.0.span)?;
        let clauses = Clauses::at(self.statement, verb);
        let item = |(item, span): (&ast::SelectItem, _)| {
            let value =
                item_expr(item).map_or(Some(Excerpt::default()), |e| self.statement.span(e))?;
            let tokens = range(span);
            let alias = matches!(item, ast::SelectItem::ExprWithAlias { .. })
                .then(|| self.statement.excerpt(tokens.end - 1..tokens.end));
            Some(SelectItem { span: self.statement.excerpt(tokens), value, alias })
        };
        let items = select.projection.iter().zip(items(&clauses.list)).map(item);
        let items = items.collect::<Option<_>>()?;
        let conjuncts = self.conjuncts(select.selection.as_ref())?;
        let written = Select { clauses, tables, conjuncts, items, ..Select::default() };
        self.model.selects.insert(verb, written);
        Some(())
    }

    pub fn note_names(&mut self, syntax: &impl Visit, select: &ast::Select, scope: &Scope) {
        let is_alias = |name: &str| {
            select.projection.iter().any(|item| {
                matches!(item, ast::SelectItem::ExprWithAlias { alias, .. } if alias.value.eq_ignore_ascii_case(name))
            })
        };
        walk(syntax, |expr| {
            let name = match expr {
                Expr::Identifier(name) => &name.value,
                Expr::CompoundIdentifier(names) => &names[names.len() - 1].value,
                _ => return,
            };
            let tokens = range(&self.statement.span(expr).unwrap_or_default());
            if let Some(column) = scope.column(expr) {
                self.model.names.insert(tokens.start, (tokens.end, column));
            } else if !is_alias(name) && !name.starts_with('@') && !lists(KEYWORDS, name) {
                self.model.unknown_columns.push(name.clone());
            }
        });
    }

    /// Also gives a base table its alias and its hint.
    pub fn note_table(
        &mut self,
        factor: &TableFactor,
        alias: Option<&TableAlias>,
        nodes: Nodes,
        node: Option<usize>,
    ) -> Option<FromItem> {
        let statement = self.statement;
        let aliased = alias.and_then(|alias| position(alias.name.span));
        let (mut derived, mut join) = (0..0, JoinKind::Inner);
        let (start, name) = match factor {
            TableFactor::Table { name, .. } => {
                let at = |part: &ast::ObjectNamePart| position(part.as_ident()?.span);
                (at(name.0.first()?)?, aliased.or(at(name.0.last()?))?)
            }
            TableFactor::Derived { subquery, lateral: false, .. } => {
                let brackets = statement.brackets_of(subquery)?;
                derived = brackets.start + 1..brackets.end - 1;
                (brackets.start, aliased?)
            }
            _ => {
                join = JoinKind::Other;
                (aliased?, aliased?)
            }
        };
        let rest = &statement.tokens[start..];
        // A hint can say FOR JOIN or FOR ORDER BY.
        let in_hint =
            |at: usize| rest[at.saturating_sub(2)..at].iter().any(|t| t.is_any(&["index", "key"]));
        let ends = |&at: &usize| lists(AFTER_TABLE, &rest[at].text) && !in_hint(at);
        let end = start + outermost(rest).find(ends).unwrap_or(rest.len());
        if let Some(read) = node.and_then(|node| self.model.nodes[node].read.as_mut()) {
            alias.into_iter().for_each(|alias| read.alias.clone_from(&alias.name.value));
            let hint = find(&statement.tokens[name..end], &["use", "force", "ignore"]);
            let comment = statement.tokens.iter().position(|token| {
                token.text.starts_with("/*+") && token.text.to_lowercase().contains("index")
            });
            let span = hint.map(|at| name + at..end).or(comment.map(|at| at..at + 1));
            read.hint =
                span.map(|span| Hint { span: statement.excerpt(span), ..plain_hint(factor) });
        }
        Some(FromItem {
            span: statement.excerpt(start..end),
            name: statement.excerpt(name..name + 1),
            derived: statement.excerpt(derived),
            on: Excerpt::default(),
            conjuncts: Vec::new(),
            nodes,
            node,
            join,
        })
    }

    pub fn note_join(
        &self,
        table: &mut FromItem,
        operator: &JoinOperator,
        constraint: &JoinConstraint,
    ) -> Option<()> {
        use JoinOperator::{CrossJoin, Inner, Join, Left, LeftOuter};
        table.join = match (operator, constraint) {
            _ if table.join == JoinKind::Other => return Some(()),
            (_, JoinConstraint::Using(_) | JoinConstraint::Natural) => JoinKind::Other,
            (Join(_) | Inner(_) | CrossJoin(_), _) => JoinKind::Inner,
            (Left(_) | LeftOuter(_), _) => JoinKind::Left,
            _ => JoinKind::Other,
        };
        if let JoinConstraint::On(on) = constraint {
            (table.on, table.conjuncts) = (self.statement.span(on)?, self.conjuncts(Some(on))?);
        }
        Some(())
    }

    fn conjuncts(&self, clause: Option<&Expr>) -> Option<Vec<Conjunct>> {
        let conjunct = |expr: &Expr| {
            let branches = operands(expr, &BinaryOperator::Or).into_iter();
            let branches = branches.map(|branch| self.statement.span(branch));
            Some(Conjunct {
                span: self.statement.span(expr)?,
                branches: branches.collect::<Option<_>>()?,
            })
        };
        clause
            .into_iter()
            .flat_map(|all| operands(all, &BinaryOperator::And))
            .map(conjunct)
            .collect()
    }
}

fn plain_hint(factor: &TableFactor) -> Hint {
    let TableFactor::Table { index_directives, .. } = factor else { return Hint::default() };
    match &index_directives[..] {
        [TableIndexDirective::MySql(hint)] if hint.for_clause.is_none() => Hint {
            ignores: hint.hint_type == TableIndexHintType::Ignore,
            names: Some(hint.index_names.iter().map(|name| name.value.clone()).collect()),
            ..Hint::default()
        },
        _ => Hint::default(),
    }
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
