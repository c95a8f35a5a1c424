//! Says why an index has its columns, and why a query gets none.

use crate::KeyPart;
use crate::cost::fit::open_order;
use crate::cost::path::{Demand, clearly_cheaper};
use crate::cost::plan::{Leg, Route};
use crate::cost::planner::Router;
use crate::indexes::choose::MAX_NEW_INDEXES;
use crate::output::words::{count, list, rows};
use crate::query::{Conditions, Test};

/// Told from `leg`, of the query that gains the most. `others` more queries use the index.
pub(crate) fn for_index(key: &[KeyPart], router: &Router, leg: &Leg, others: usize) -> String {
    let Some(demand) = &router.demands[leg.node] else { return String::new() };
    let Demand { table, access, counts, .. } = *demand;
    let name = |part: &KeyPart| table.columns[part.column].name.as_str();
    let names = |parts: &[KeyPart]| list(&parts.iter().map(name).collect::<Vec<_>>());
    let seeks = |among| !demand.fit(key, among).sought.is_empty();
    let branch = access.branches.iter().copied().find(|&b| seeks(b) && !seeks(leg.among));
    let among = branch.unwrap_or(leg.among);
    let fit = demand.fit(key, among);
    let test = |part: &KeyPart| {
        let seeks = access.seeks(fit.sought).filter(|(_, seek)| seek.column == part.column);
        seeks.map(|(_, seek)| seek.test).min()
    };
    let kept = |parts: &[KeyPart]| demand.matching(demand.fit(parts, among).sought);
    let about = if counts.is_whole() { "" } else { "about " };
    let total = rows(counts.rows as f64);

    let mut sentences = Vec::new();
    let values = key.iter().take_while(|part| test(part).is_some_and(|t| t < Test::Range)).count();
    if let Some(source) = joined_to(router, demand, fit.sought) {
        let columns = names(&key[..values]);
        let found = format!(", finding about {} of {total} each time", count(kept(key).max(1.0)));
        let found = if router.guessed { "" } else { &found };
        sentences.push(format!("It is looked up by {columns} for each {source}{found}"));
    } else if values > 0 && router.guessed {
        sentences.push(format!("Equality on {} leads", names(&key[..values])));
    } else if values > 0 {
        let (columns, kept) = (names(&key[..values]), count(kept(&key[..values])));
        let leads =
            if key.len() > values { ", and leads because later columns stay usable" } else { "" };
        sentences.push(format!("Equality on {columns} keeps {about}{kept} of {total}{leads}"));
    }
    let mut explained = values;
    if let Some(part) = key.get(values).filter(|part| test(part).is_some()) {
        let (column, kept) = (name(part), count(kept(&key[..=values])));
        sentences.push(match values {
            _ if router.guessed => format!("The range on {column} ends the seek"),
            0 => format!("The range on {column} keeps {about}{kept} of {total}"),
            _ => format!("The range on {column} narrows that to {about}{kept}"),
        });
        explained += 1;
    }
    let order = open_order(access, among).filter(|order| {
        fit.ordered && !order.is_empty() && (leg.sorts == Some(false) || access.output.totals)
    });
    if let Some(order) = order.filter(|_| branch.is_none()) {
        let effect = match access.output.stop_after {
            _ if fit.skips => "the server jumps from one group to the next".into(),
            _ if access.output.grouped => "groups form without a temporary table".into(),
            Some(wanted) => format!("reading stops once it has found {}", rows(wanted as f64)),
            None => "no sort is needed".into(),
        };
        sentences.push(format!("Entries come in order of {}, so {effect}", names(&order)));
        explained = explained
            .max(key.iter().take_while(|p| access.fixes(p.column, among)).count() + order.len());
        if let Some(part) = key.get(explained).filter(|p| access.output.extreme == Some(p.column)) {
            sentences.push(format!("{} follows, for its MIN or MAX in each group", name(part)));
            explained += 1;
        }
    }
    if branch.is_some() {
        sentences.push("It serves one branch of an OR, and helps only if each has an index".into());
    }
    for (part, chars) in key.iter().filter_map(|part| Some((part, part.prefix?))) {
        sentences.push(format!(
            "{} is too long to index whole, so the index holds its first {chars} characters",
            name(part)
        ));
    }
    let is_used = |part: &KeyPart| access.used_columns.contains(&part.column);
    let covering = key.get(explained..).filter(|rest| fit.covers && rest.iter().all(is_used));
    if let Some(rest) = covering.filter(|rest| !rest.is_empty()) {
        sentences.push(format!(
            "With {}, it holds all that the query needs, so no row is fetched",
            names(rest)
        ));
        explained = key.len();
    }
    let queries = if others == 1 { "query" } else { "queries" };
    match key.get(explained..).filter(|rest| !rest.is_empty()) {
        _ if others == 0 => {}
        Some(rest) => {
            sentences.push(format!("With {}, it serves {others} more {queries}", names(rest)))
        }
        None => sentences.push(format!("It serves {others} more {queries}")),
    }
    if router.guessed {
        sentences.push("No rows were counted: this rests on the log and the schema".into());
    } else if !counts.is_whole() && counts.sampled > 0 {
        sentences
            .push(format!("Counts are scaled from a sample of {}", rows(counts.sampled as f64)));
    }
    sentences.join(". ") + "."
}

/// What gives the values of the links among `sought`, like `row of orders`.
fn joined_to(router: &Router, demand: &Demand, sought: Conditions) -> Option<String> {
    let link = sought.positions().find(|&at| demand.access.links.has(at))?;
    let source = demand.access.conditions[link].sources.first()?;
    let other = source.place.and_then(|place| router.demands[place.node]);
    Some(other.map_or("row of a derived table or subquery".into(), |d| {
        format!("row of {}", d.table.name)
    }))
}

/// For a query that none of the chosen indexes serves. `ideal` is its route with any that it likes.
pub(crate) fn for_no_index(router: &Router, route: &Route, ideal: &Route) -> String {
    if ideal.clearly_beats(route) {
        return format!(
            "An index would help, but is not suggested: beside the others it saves too little to \
             pay for its space and writes, or its table has {MAX_NEW_INDEXES} new ones already."
        );
    }
    let Some((leg, demand)) = (route.legs.iter())
        .max_by(|a, b| a.cost.total_cmp(&b.cost))
        .and_then(|leg| Some((leg, router.demands[leg.node]?)))
    else {
        return "No index helps, because the query reads no base table.".into();
    };
    let Demand { table, access, counts, .. } = demand;
    if let Some(cause) = access.barred {
        return format!("No index is suggested for {}, because {cause}.", table.label());
    }
    let obstacles = access
        .filter
        .and(access.links)
        .positions()
        .map(|at| access.conditions[at].obstacle.as_deref());
    let obstacles: Vec<&str> = obstacles.flatten().collect();
    let reads_most = leg.rows * 2.0 > counts.rows as f64 && !leg.path.linked;
    if !reads_most {
        let used = table.usable_indexes().find(|(_, key)| leg.uses(key));
        let through = used.map_or("the table", |(index, _)| index.name.as_str());
        if router.guessed {
            return format!("No new index is likely to help: the query can go through {through}.");
        }
        let planned =
            demand.step.and_then(|step| step.rows).filter(|_| access.output.stop_after.is_none());
        let today = router.query.rows_examined.or(planned.map(|rows| rows as f64));
        let advice = if today.is_some_and(|today| clearly_cheaper(route.rows * 2.0, today)) {
            " The server reads far more; ANALYZE TABLE may correct its statistics."
        } else {
            ""
        };
        let read = rows(route.rows);
        return format!(
            "No new index helps much: through {through} the query needs about {read}.{advice}"
        );
    }
    let cause = if !obstacles.is_empty() {
        list(&obstacles)
    } else if access.filter.is_empty() {
        format!("the query has no filter on {}, and needs every row", table.label())
    } else if access.seeks(access.filter).next().is_none() && access.branches.is_empty() {
        "none of the conditions is one that an index can seek by".into()
    } else if router.guessed {
        format!("its conditions seem to keep much of {}", table.label())
    } else {
        let sought = access.seeks(access.filter).map(|(at, _)| at);
        let sought = sought.collect();
        let kept = counts.matching(if access.branches.is_empty() { sought } else { access.filter });
        let percent = 100.0 * kept / counts.rows.max(1) as f64;
        if percent < 10.0 {
            "its conditions keep few rows only together, and no one index can seek by them all"
                .into()
        } else {
            format!(
                "the logged values keep {percent:.0}% of {}, so a scan costs little more",
                table.label()
            )
        }
    };
    format!("No index helps, because {cause}.")
}
