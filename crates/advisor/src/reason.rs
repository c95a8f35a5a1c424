//! Says why an index has its columns, and why a query gets none.

use crate::access::Test;
use crate::candidates::candidates;
use crate::choose::{MAX_NEW_INDEXES, paths};
use crate::cost::{Demand, clearly_cheaper};
use crate::fit::open_order;
use crate::words::{count, list, rows};
use crate::{KeyPart, Server};

/// Told from `demand`, the query that gains the most. `others` more queries use the index.
pub(crate) fn for_index(key: &[KeyPart], demand: &Demand, others: usize) -> String {
    let Demand { table, access, counts, .. } = *demand;
    let name = |part: &KeyPart| table.columns[part.column].name.as_str();
    let names = |parts: &[KeyPart]| list(&parts.iter().map(name).collect::<Vec<_>>());
    let seeks = |among| !demand.fit(key, among).sought.is_empty();
    let branch = access.branches.iter().copied().find(|&b| seeks(b) && !seeks(access.filter));
    let among = branch.unwrap_or(access.filter);
    let fit = demand.fit(key, among);
    let test = |part: &KeyPart| {
        let seeks = access.seeks(fit.sought).filter(|(_, seek)| seek.column == part.column);
        seeks.map(|(_, seek)| seek.test).min()
    };
    let kept = |parts: &[KeyPart]| counts.matching(demand.fit(parts, among).sought);
    let about = if counts.is_whole() { "" } else { "about " };
    let total = rows(counts.rows as f64);

    let mut sentences = Vec::new();
    let values = key.iter().take_while(|part| test(part).is_some_and(|t| t < Test::Range)).count();
    if values > 0 && counts.is_guessed() {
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
            _ if counts.is_guessed() => format!("The range on {column} ends the seek"),
            0 => format!("The range on {column} keeps {about}{kept} of {total}"),
            _ => format!("The range on {column} narrows that to {about}{kept}"),
        });
        explained += 1;
    }
    let order = open_order(access).filter(|order| fit.ordered && !order.is_empty());
    if let Some(order) = order.filter(|_| branch.is_none()) {
        let effect = match access.output.stop_after {
            _ if fit.skips => "the server jumps from one group to the next".into(),
            _ if access.output.grouped => "groups form without a temporary table".into(),
            Some(wanted) => format!("reading stops once it has found {}", rows(wanted as f64)),
            None => "no sort is needed".into(),
        };
        sentences.push(format!("Entries come in order of {}, so {effect}", names(&order)));
        explained =
            explained.max(key.iter().take_while(|p| access.fixes(p.column)).count() + order.len());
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
    let queries = if others == 1 { "query" } else { "queries" };
    match key.get(explained..).filter(|rest| !rest.is_empty()) {
        _ if others == 0 => {}
        Some(rest) => {
            sentences.push(format!("With {}, it serves {others} more {queries}", names(rest)))
        }
        None => sentences.push(format!("It serves {others} more {queries}")),
    }
    if counts.is_guessed() {
        sentences.push("No rows were counted: this rests on the log and the schema".into());
    } else if !counts.is_whole() {
        sentences
            .push(format!("Counts are scaled from a sample of {}", rows(counts.sampled as f64)));
    }
    sentences.join(". ") + "."
}

/// For a query that none of the chosen indexes serves.
pub(crate) fn for_no_index(demand: &Demand, server: &Server) -> String {
    let Demand { table, access, counts, .. } = *demand;
    let best = demand.best(&[]);
    let helps = |keys: &Vec<_>| clearly_cheaper(paths(&[*demand], keys)[0].cost, best.cost);
    if candidates(table, &[*demand], server).iter().any(helps) {
        return format!(
            "No index is suggested, because {} gets at most {MAX_NEW_INDEXES} at a time, and others \
             save more.",
            table.label()
        );
    }
    let obstacles = access.filter.positions().map(|at| access.conditions[at].obstacle.as_deref());
    let obstacles: Vec<&str> = obstacles.flatten().collect();
    let reads_most = best.rows * 2.0 > counts.rows as f64;
    if !reads_most {
        let used = table.usable_indexes().filter(|(_, key)| best.keys.contains(key));
        let used: Vec<&str> = used.map(|(index, _)| index.name.as_str()).collect();
        let (through, read) = (used.first().unwrap_or(&"the table"), rows(best.rows));
        let advice = if clearly_cheaper(best.rows, demand.planned().rows) {
            " The server chose another plan; ANALYZE TABLE may correct its statistics."
        } else {
            ""
        };
        return format!(
            "No new index helps much: through {through} the query needs about {read}.{advice}"
        );
    }
    let cause = if !obstacles.is_empty() {
        list(&obstacles)
    } else if access.filter.is_empty() {
        "the query has no filter, and needs every row".into()
    } else if access.seeks(access.filter).next().is_none() && access.branches.is_empty() {
        "none of the conditions is one that an index can seek by".into()
    } else {
        let sought = access.seeks(access.filter).map(|(at, _)| at);
        let sought = sought.fold(Default::default(), crate::access::Conditions::with);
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
