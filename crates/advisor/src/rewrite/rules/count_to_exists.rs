//! Turns a count that is only compared with zero into EXISTS, which stops at the first row.

use crate::catalog::Server;
use crate::evidence::Examined;
use crate::query::{QueryModel, Select};
use crate::rewrite::Draft;
use crate::rewrite::edit::{Edit, clause};
use crate::rewrite::parts::{counted, counts_rows, keep_names};
use crate::sql::span::{Span, contains, has, range, text};
use crate::sql::{SqlToken, is_aggregate};

/// Comparisons as they follow a count, each with whether it asks for any row, and not for none.
const TESTS: [(&str, &str, bool); 7] = [
    (">", "0", true),
    (">=", "1", true),
    ("<>", "0", true),
    ("!=", "0", true),
    ("=", "0", false),
    ("<", "1", false),
    ("<=", "0", false),
];
/// What may stand around a comparison without being a part of it.
const BEFORE: [&str; 8] = ["select", "where", "on", "when", "and", "or", "(", ","];
const AFTER: [&str; 11] =
    [")", ",", "and", "or", "then", "as", "from", "group", "order", "limit", "union"];

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let (model, tokens) = (&examined.model, &examined.statement.tokens);
    let selects = model.selects.values();
    let edits: Vec<_> =
        selects.filter_map(|select| edits(model, tokens, select)).flatten().collect();
    let reason = "Only whether there is a row matters, so EXISTS stops at the first one in place \
                  of counting them all.";
    (!edits.is_empty() && !examined.statement.locks).then(|| Draft { edits, reason: reason.into() })
}

fn edits(model: &QueryModel, tokens: Span, select: &Select) -> Option<Vec<Edit>> {
    let ([item], clauses) = (&select.items[..], &select.clauses) else { return None };
    let extras = [&clauses.group, &clauses.having, &clauses.order, &clauses.limit];
    if select.in_union || select.windows || extras.iter().any(|clause| !clause.is_empty()) {
        return None;
    }
    let is_call =
        |pair: &&[SqlToken]| is_aggregate(&pair[0].text.to_lowercase()) && pair[1].is("(");
    let calls: Vec<_> = item.value.windows(2).filter(is_call).collect();
    let [[name, open]] = calls[..] else { return None };
    let count = &tokens[name.at..=open.at + open.reach];
    let counts_any = counts_rows(model, select, count)
        || counted(count).is_some_and(|(column, _)| model.is_never_null(select, column));
    let names_more = model.columns_in(&item.value).count() > model.columns_in(count).count();
    // A count of an outer column belongs to the outer query.
    if !counts_any || names_more || model.nodes_in(count) & !select.nodes() != 0 {
        return None;
    }
    let is_subquery = count.len() == item.value.len();
    let whole = range(&clauses.whole);
    let compared =
        if is_subquery { tokens.get(whole.start.checked_sub(1)?..whole.end + 1)? } else { count };
    let (test, wants_any) = comparison(model, tokens, compared)?;
    let exists = format!(
        "{}EXISTS (SELECT 1 FROM {}{})",
        if wants_any { "" } else { "NOT " },
        text(&clauses.from),
        clause("WHERE", text(&clauses.filter))
    );
    let mut edits = vec![Edit::replace(test, exists)];
    edits.extend(keep_names(model, test));
    if !is_subquery {
        edits.push(Edit::after_through(&item.span, &clauses.whole, ""));
    }
    Some(edits)
}

/// All of the comparison that a count is one side of, and whether it asks for any row.
fn comparison<'a>(model: &QueryModel, tokens: Span<'a>, count: Span) -> Option<(Span<'a>, bool)> {
    let (start, end) = (range(count).start, range(count).end);
    let is = |at: usize, text: &str| tokens.get(at).is_some_and(|token| token.is(text));
    let (test, wants_any) = TESTS.iter().find_map(|&(operator, number, wants_any)| {
        let mirrored = match operator {
            "<>" => operator.to_owned(),
            _ if operator.starts_with('<') => operator.replace('<', ">"),
            _ => operator.replace('>', "<"),
        };
        if is(end, operator) && is(end + 1, number) {
            Some((start..end + 2, wants_any))
        } else {
            let first = start.checked_sub(2)?;
            (is(first, number) && is(first + 1, &mirrored)).then_some((first..end, wants_any))
        }
    })?;
    let before = &tokens[test.start.checked_sub(1)?];
    let is_alias = |next: &SqlToken| {
        let aliases = model.selects.values().flat_map(|select| &select.items);
        aliases
            .flat_map(|item| &item.alias)
            .any(|alias| contains(alias, std::slice::from_ref(next)))
    };
    let stands_alone = before.is_any(&BEFORE)
        && !(before.is("and") && has(tokens, &["between"]))
        && tokens.get(test.end).is_none_or(|next| next.is_any(&AFTER) || is_alias(next));
    stands_alone.then(|| (&tokens[test], wants_any))
}
