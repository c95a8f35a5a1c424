//! A plan as a tree: each step of a join hangs from the one whose rows it is run for.

use slowlens_advisor::{ExplainRow, QueryAdvice};
use slowlens_report::units;

/// A node of the tree, which is listed depth first.
pub(crate) struct PlanNode {
    /// Like `Full scan of clients`.
    pub title: String,
    pub facts: Vec<String>,
    /// Why this is the costly step, if it is.
    pub cost: Option<String>,
    /// Whether a list of children follows, and how many lists end after it if none does.
    pub opens: bool,
    pub closes: usize,
}

pub(crate) fn tree(query: &QueryAdvice) -> Vec<PlanNode> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; query.plan.len()]);
    while let Some(first) = is_placed.iter().position(|placed| !placed) {
        // A block that no step names is a subquery of the first, unless it is part of a union.
        let is_subquery =
            query.plan[first].select_type.as_deref().is_some_and(|kind| kind.contains("SUBQUERY"));
        place_block(
            &query.plan,
            first,
            usize::from(is_subquery && first > 0),
            &mut is_placed,
            &mut order,
        );
    }
    let node = |(at, &(step, depth)): (usize, &(usize, usize))| {
        let next_depth = order.get(at + 1).map_or(0, |&(_, depth)| depth);
        let is_joined =
            query.plan[..step].iter().any(|earlier| earlier.select == query.plan[step].select);
        PlanNode {
            title: title(&query.plan[step]),
            facts: facts(&query.plan[step], is_joined),
            cost: (query.costly_step == Some(step)).then(|| cost(&query.plan[step], is_joined)),
            opens: next_depth > depth,
            closes: depth.saturating_sub(next_depth),
        }
    };
    order.iter().enumerate().map(node).collect()
}

/// Adds the steps of the block that starts at `first` to `order`, each with its depth.
fn place_block(
    plan: &[ExplainRow],
    first: usize,
    depth: usize,
    is_placed: &mut [bool],
    order: &mut Vec<(usize, usize)>,
) {
    let steps: Vec<_> = (first..plan.len())
        .filter(|&at| plan[at].select == plan[first].select && !is_placed[at])
        .collect();
    steps.iter().for_each(|&at| is_placed[at] = true);
    for (depth, at) in (depth..).zip(steps) {
        order.push((at, depth));
        // Like `<derived2>` or `<subquery3>`.
        let name =
            plan[at].table.as_deref().and_then(|name| name.strip_prefix('<')?.strip_suffix('>'));
        let block = name.and_then(|name| name.trim_start_matches(char::is_alphabetic).parse().ok());
        if let Some(inner) = (0..plan.len())
            .find(|&inner| block.is_some() && plan[inner].select == block && !is_placed[inner])
        {
            place_block(plan, inner, depth + 1, is_placed, order);
        }
    }
}

fn title(step: &ExplainRow) -> String {
    let Some(table) = &step.table else { return "No table is read".to_owned() };
    match (step.access.as_deref(), &step.key) {
        (Some("ALL"), _) => format!("Full scan of {table}"),
        (Some("index"), Some(key)) => format!("Scan of the index {key} of {table}"),
        (Some("range"), Some(key)) => format!("Range of {key} in {table}"),
        (Some("const" | "eq_ref" | "system"), Some(key)) => format!("One row of {table} by {key}"),
        (_, Some(key)) => format!("Lookup in {table} by {key}"),
        (_, None) => format!("Read of {table}"),
    }
}

fn facts(step: &ExplainRow, is_joined: bool) -> Vec<String> {
    let each = if is_joined { " for each row above" } else { "" };
    let block = step
        .select_type
        .as_deref()
        .filter(|kind| !is_joined && !matches!(*kind, "SIMPLE" | "PRIMARY"));
    let facts = [
        block.map(str::to_lowercase),
        step.rows.map(|rows| format!("about {}{each}", units::counted(rows, "row", "rows"))),
        step.filtered
            .filter(|&percent| percent < 100.0)
            .map(|percent| format!("{} kept", units::percent(percent / 100.0))),
        step.access.as_ref().map(|access| format!("type {access}")),
        step.extra.clone(),
    ];
    facts.into_iter().flatten().collect()
}

fn cost(step: &ExplainRow, is_joined: bool) -> String {
    let says = |words| step.extra.as_deref().is_some_and(|extra| extra.contains(words));
    let repeats =
        is_joined || step.select_type.as_deref().is_some_and(|kind| kind.contains("DEPENDENT"));
    let cause = match step.access.as_deref() {
        Some("ALL") if repeats => {
            "No index matches these rows to those above, so every row is compared with each of them."
        }
        Some("ALL") => {
            "No index finds the wanted rows, so every row of the table is read and tested."
        }
        Some("index") => {
            "The index gives the order or the columns, but does not narrow the search, so it is read from one end."
        }
        _ if repeats => "Each lookup is small, but there is one for every row above.",
        _ if says("Using where") => {
            "The index narrows the search only in part; the rows that it finds are read and then tested."
        }
        _ => "The index finds the rows, but they are many.",
    };
    let then = if says("Using filesort") {
        " The result is then sorted, so LIMIT cannot end the reading early."
    } else {
        ""
    };
    format!("{cause}{then}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_derived_tables_and_subqueries_hang_from_their_parents() {
        let step = |(select, kind, table): (u64, &str, &str)| ExplainRow {
            select: Some(select),
            select_type: Some(kind.into()),
            table: Some(table.into()),
            ..ExplainRow::default()
        };
        let plan = [
            (1, "PRIMARY", "<derived2>"),
            (1, "PRIMARY", "b"),
            (3, "DEPENDENT SUBQUERY", "c"),
            (2, "DERIVED", "a"),
            (4, "UNION", "d"),
        ];
        let query = serde_json::json!({
            "id": "", "fingerprint": "", "sample": {"sql": "", "truncated": false}, "analysed": true, "plan": plan.map(step), "findings": [], "rewrites": [],
        });
        let nodes = tree(&serde_json::from_value(query).unwrap());
        let drawn = nodes.iter().map(|node| {
            format!(
                "{}{}{}",
                &node.title[8..],
                if node.opens { "(" } else { " " },
                ")".repeat(node.closes)
            )
        });
        assert_eq!(drawn.collect::<String>(), "<derived2>(a b c )d ");
    }
}
