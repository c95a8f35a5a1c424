//! Which table a name means, at one point of a statement.

use std::ops::ControlFlow;

use sqlparser::ast::{Cte, Expr, Ident, InTarget, Query, Visit, Visitor};

use super::reader::unbracketed;
use super::{ColumnRef, Nodes};

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub relations: Vec<InScope>,
    pub ctes: &'a [Cte],
    pub recursive: bool,
    /// The recursive common table expression whose body this is.
    pub inside: Option<&'a Ident>,
    pub outer: Option<&'a Scope<'a>>,
}

/// A name in a FROM clause. All names are in lower case.
#[derive(Clone)]
pub(super) struct InScope {
    pub name: String,
    pub columns: Vec<(String, ColumnRef)>,
    /// The node that any other name belongs to, where the columns are not known.
    pub open: Option<usize>,
}

impl InScope {
    pub fn column(&self, name: &str) -> Option<ColumnRef> {
        self.columns.iter().find(|(own, _)| own == name).map(|&(_, place)| place)
    }

    pub fn any_column(&self) -> Option<ColumnRef> {
        self.open.map(|node| ColumnRef { node, column: None })
    }
}

impl<'a> Scope<'a> {
    pub fn within(outer: &'a Scope<'a>) -> Self {
        Self { outer: Some(outer), ..Self::default() }
    }

    /// This scope, then each one around it.
    pub fn outwards(&self) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    /// The column that an expression is nothing but.
    pub fn column(&self, expr: &Expr) -> Option<ColumnRef> {
        match unbracketed(expr) {
            Expr::Identifier(name) => self.find(None, &name.value),
            Expr::CompoundIdentifier(names) => match &names[..] {
                [.., table, name] => self.find(Some(&table.value), &name.value),
                _ => None,
            },
            _ => None,
        }
    }

    fn find(&self, table: Option<&str>, name: &str) -> Option<ColumnRef> {
        let (table, name) = (table.map(str::to_lowercase), name.to_lowercase());
        self.outwards().find_map(|scope| {
            let named =
                || scope.relations.iter().filter(|r| table.as_ref().is_none_or(|t| *t == r.name));
            named().find_map(|r| r.column(&name)).or_else(|| named().find_map(InScope::any_column))
        })
    }

    /// The columns that are named outside any subquery.
    pub fn columns(&self, syntax: &impl Visit) -> Vec<ColumnRef> {
        let mut places = Vec::new();
        walk(syntax, |expr| places.extend(self.column(expr)));
        places
    }

    pub fn nodes(&self, syntax: &impl Visit) -> Nodes {
        self.columns(syntax).iter().fold(0, |nodes, place| nodes | 1 << place.node)
    }
}

/// The query that an expression holds directly.
pub(super) fn subquery_of(expr: &Expr) -> Option<&Query> {
    match expr {
        Expr::Subquery(query)
        | Expr::Exists { subquery: query, .. }
        | Expr::In { target: InTarget::Subquery(query), .. } => Some(query),
        _ => None,
    }
}

pub(super) fn has_subquery(syntax: &impl Visit) -> bool {
    let mut found = false;
    walk(syntax, |expr| found |= subquery_of(expr).is_some());
    found
}

/// Visits each expression that is not inside a subquery.
pub(super) fn walk(syntax: &impl Visit, mut visit: impl FnMut(&Expr)) {
    // One type for every caller: each type of visitor gets its own copy of the walk over all of SQL,
    // and those copies took minutes to compile.
    struct Walker<'v> {
        depth: usize,
        visit: &'v mut dyn FnMut(&Expr),
    }
    impl Visitor for Walker<'_> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            if self.depth == 0 {
                (self.visit)(expr);
            }
            ControlFlow::Continue(())
        }
    }
    let _ = syntax.visit(&mut Walker { depth: 0, visit: &mut visit });
}
