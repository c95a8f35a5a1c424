//! Turns a join that only tests for a match, and then removes its own duplicates, into EXISTS.

use super::{Edit, operand};
use crate::clauses::token::{Span, bare, bytes, call, find, has, split, text};
use crate::clauses::{Block, Comparison, Join, Source, Test, conjuncts, names};
use crate::sql::is_aggregate;
use crate::{SqlMode, Table};

/// A block whose result holds each row of one table once, if that row has a match in the others.
pub(super) struct Match<'a> {
    block: &'a Block<'a>,
    pub kept: &'a Source<'a>,
    pub tested: Vec<&'a Source<'a>>,
    /// The DISTINCT that becomes needless, if it is not a GROUP BY.
    distinct: Span<'a>,
}

const MODIFIERS: [&str; 4] = ["distinct", "sql_calc_found_rows", "sql_no_cache", "sql_cache"];

impl<'a> Match<'a> {
    pub fn of(block: &'a Block<'a>, mode: SqlMode) -> Option<Self> {
        // A subquery takes no locks for the outer FOR UPDATE, and RAND() is drawn for each pair.
        let barred = ["having", "rollup", "over", "window", "update", "share", "rand", "uuid"];
        let is_plain = |source: &Source| source.table.is_some() && source.join != Join::Other;
        if block.sources.len() < 2
            || !block.whole[0].is("select")
            || has(block.whole, &barred)
            || has(block.list, &["straight_join"])
            || !block.sources.iter().all(is_plain)
            || block.order.is_empty() && !block.limit.is_empty()
        {
            return None;
        }
        let (kept, distinct) =
            block.sources.iter().find_map(|source| Some((source, once_each(block, source)?)))?;
        let tested: Vec<_> = block.sources.iter().filter(|s| !std::ptr::eq(*s, kept)).collect();
        let found = Self { block, kept, tested, distinct };
        let inner = |source: &Source| source.join == Join::Inner || requires(block, source, mode);
        let ambiguous =
            |name: &Span| block.sources.iter().filter(|source| may_name(name, source)).count() > 1;
        let sound = block.sources.iter().all(inner)
            && !found.mentions_tested(block.list)
            && !found.mentions_tested(block.order)
            && !block.conditions().flat_map(names).any(|name| ambiguous(&name));
        sound.then_some(found)
    }

    /// With `opaque`, the form `EXISTS (...) = 1`, which neither server turns back into a join.
    pub fn edits(&self, opaque: bool) -> Vec<Edit> {
        let block = self.block;
        let conditions = block.conditions().flat_map(conjuncts);
        let (inside, outside): (Vec<_>, Vec<_>) = conditions.partition(|c| self.mentions_tested(c));
        let tables: Vec<_> = self.tested.iter().map(|source| text(source.span)).collect();
        let inside: Vec<_> = inside.into_iter().map(operand).collect();
        let exists = format!(
            "EXISTS (SELECT 1 FROM {}{}{}){}",
            tables.join(", "),
            if inside.is_empty() { "" } else { " WHERE " },
            inside.join(" AND "),
            if opaque { " = 1" } else { "" }
        );
        let filter: Vec<_> = outside.into_iter().map(operand).chain([exists]).collect();
        let mut sql = format!("{} WHERE {}", text(self.kept.span), filter.join(" AND "));
        if !block.group.is_empty() && block.order.is_empty() {
            // MariaDB and MySQL 5.7 sort by GROUP BY, and an application may count on that.
            sql = format!("{sql} ORDER BY {}", text(block.group));
        }
        let end = [block.from, block.filter, block.group].map(|span| bytes(span).end);
        let range = bytes(block.from).start..end.into_iter().max().unwrap_or(0);
        let mut edits = vec![Edit::new(range, sql)];
        if !self.distinct.is_empty() {
            edits.push(Edit::new(bytes(self.distinct), String::new()));
        }
        edits
    }

    fn mentions_tested(&self, span: Span) -> bool {
        names(span).iter().any(|name| self.tested.iter().any(|source| may_name(name, source)))
    }
}

/// Errs towards yes: a keyword or a subquery's column that is spelled like a column counts.
fn may_name(name: Span, source: &Source) -> bool {
    match name {
        [.., table, _, _] => table.name().is_some_and(|t| t.eq_ignore_ascii_case(&source.alias)),
        [column] => column.name().zip(source.table).is_some_and(|(c, t)| t.column(&c).is_some()),
        _ => true,
    }
}

/// If the block returns one row for each row of the source, the DISTINCT that sees to it. That is
/// empty where a GROUP BY does.
fn once_each<'a>(block: &'a Block<'a>, source: &Source) -> Option<Span<'a>> {
    let key = source.table.map(Table::primary_key).filter(|key| !key.is_empty())?;
    let own = |span: Span<'a>| block.field(span).filter(|field| field.alias == source.alias);
    let has_key = |items: &[Span<'a>]| {
        let positions: Vec<_> = items.iter().filter_map(|i| Some(own(i)?.position)).collect();
        key.iter().all(|part| positions.contains(&part.column))
    };
    let modifiers = block.list.iter().take_while(|token| token.is_any(&MODIFIERS)).count();
    let items: Vec<_> = split(&block.list[modifiers..], &[","]).into_iter().map(unnamed).collect();
    let aggregates = |span: Span| {
        span.windows(2).any(|pair| pair[1].is("(") && is_aggregate(&pair[0].text.to_lowercase()))
    };
    if aggregates(block.list)
        || aggregates(block.order)
        || items.iter().any(|item| matches!(item, [all] if all.is("*")))
    {
        return None;
    }
    if !block.group.is_empty() {
        let groups = split(block.group, &[","]);
        return (groups.iter().all(|group| own(group).is_some()) && has_key(&groups))
            .then_some(&[]);
    }
    let at = find(&block.list[..modifiers], &["distinct"])?;
    let all = |item: &Span| matches!(item, [.., all] if all.is("*")) && may_name(item, source);
    (has_key(&items) || items.iter().any(all)).then(|| &block.list[at..=at])
}

/// A select item without its alias.
fn unnamed(item: Span<'_>) -> Span<'_> {
    match item {
        [rest @ .., word, _] if word.is("as") => rest,
        [rest @ .., last, alias] if last.name().is_some() && alias.name().is_some() => {
            &item[..=rest.len()]
        }
        _ => item,
    }
}

/// Whether WHERE rejects the rows that a LEFT JOIN fills with NULL, which makes it an inner join.
fn requires<'a>(block: &'a Block<'a>, source: &Source, mode: SqlMode) -> bool {
    Comparison::all_in(block.filter, mode).iter().any(|comparison| {
        let quantified =
            comparison.test.values().iter().any(|value| call(bare(value), &["all"]).is_some());
        comparison.branch.is_none()
            && !quantified
            && !matches!(comparison.test, Test::IsNull)
            && block.field(comparison.subject).is_some_and(|field| field.alias == source.alias)
    })
}
