//! Advice on the top classes: the one place that asks for it, has it verified, and keeps it.

use std::collections::BTreeMap;

use slowlens_advisor::{Advice, AdviceProgress, Evidence, Query};
use slowlens_core::{Aggregator, Digest, GroupBy, Limit, Order, Selection, UnixMicros};
use slowlens_mysql::{Adviser, Dsn, ProbeBudget};
use slowlens_pipeline::{LogFormat, Pipeline, ReadOptions};
use slowlens_report::Report;
pub use slowlens_scratch::{VerifyOptions, verify};
use slowlens_store::Store;

use crate::Error;

/// More than a digest lists: an index is better chosen with the lighter queries in view too.
pub const CLASSES: usize = Digest::MAX_HEAVIEST;

/// The classes of a view that get advice together.
pub fn selection(view: &Selection) -> Selection {
    let (limit, order, group_by) = (Limit::Rows(CLASSES), Order::Load, GroupBy::Class);
    Selection { limit, order, group_by, has_samples: true, has_heaviest: false, ..view.all_rows() }
}

pub async fn ask(adviser: &Adviser, queries: &[Query]) -> Result<Advice, Error> {
    Ok(adviser.advise(queries).await?)
}

/// Like [`ask`], for a user who waits, and who may want the evidence too.
pub async fn consult(
    adviser: &Adviser,
    queries: &[Query],
    budget_bytes: Option<u64>,
    show: impl Fn(String) + Send + 'static,
) -> Result<(Advice, Evidence), Error> {
    let classes = queries.len();
    let progress = move |progress| match progress {
        AdviceProgress::Examining(class) => show(format!("Examining class {class} of {classes}")),
        AdviceProgress::Choosing => show("Choosing indexes".into()),
    };
    Ok(adviser.consult(queries, budget_bytes, progress).await?)
}

/// The classes of statements that were typed or pasted.
pub fn of_statements(text: &str, selection: &Selection) -> Result<Report, Error> {
    let options = ReadOptions {
        format: Some(LogFormat::Statements),
        digits: selection.digits,
        ..ReadOptions::default()
    };
    let mut sink = Aggregator::new(&Selection { has_samples: true, ..selection.clone() });
    let read = Pipeline::new(options).read(text.as_bytes(), &mut sink);
    let notices = read.map_err(|error| Error::Unreadable("the query".into(), error))?.notices;
    let report =
        Report::new(sink.finish(notices).map_err(|error| Error::usage(error.to_string()))?);
    if report.summary.events == 0 {
        Err(Error::usage("the query has no statement"))
    } else {
        Ok(report)
    }
}

/// The snapshot, and a sentence on each kind of thing that it lacks.
pub async fn snapshot(
    dsn: &Dsn,
    budget: ProbeBudget,
    show: impl Fn(String) + Send + 'static,
) -> Result<(Evidence, Vec<String>), Error> {
    let progress = move |done, all| show(format!("Measuring table {} of {all}", done + 1));
    let (evidence, gaps) = slowlens_mysql::snapshot(dsn, budget, progress).await?;
    // A table that is left out would later pass for a new and empty one.
    if let Some((table, cause)) = gaps.unread.first() {
        let cause = format!("no snapshot was taken: {table} could not be read, because {cause}");
        return Err(Error::NotFound { cause, hint: "try again in a moment" });
    }
    if evidence.tables().next().is_none() {
        let hint =
            "name the database in the URL; `slowlens doctor` gives any GRANT that is missing";
        return Err(Error::NotFound { cause: "the account can read no table there".into(), hint });
    }
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for (table, cause) in &gaps.unmeasured {
        by_cause.entry(cause.to_string()).or_default().push(table);
    }
    let notice = |(cause, tables): (String, Vec<&String>)| {
        let more = if tables.len() > 1 {
            format!(" and {} more", tables.len() - 1)
        } else {
            String::new()
        };
        format!(
            "some columns of {}{more} have no statistics, because {cause}; advice on those is a guess",
            tables[0]
        )
    };
    Ok((evidence, by_cause.into_iter().map(notice).collect()))
}

/// Why no advice came, in words that anyone may read: the error's own name the server and the user.
pub fn public_cause(error: &Error) -> &'static str {
    use slowlens_mysql::Error::*;
    match error {
        Error::Server(Unreachable { .. }) => "The database server cannot be reached.",
        Error::Server(Timeout { .. }) => "The database server did not answer in time.",
        Error::Server(Tls { .. } | Handshake { .. }) => {
            "TLS could not be set up with the database server."
        }
        Error::Server(AccessDenied { .. }) => {
            "The database server refused the user or the password."
        }
        Error::Server(DatabaseDenied { .. } | UnknownDatabase { .. }) => {
            "The database that the connection names does not exist, or is closed to its user."
        }
        _ => "The database server could not be used.",
    }
}

/// A class that was not analysed keeps the advice that it has.
pub fn keep(store: &mut Store, mut advice: Advice) -> Result<(), Error> {
    advice.conceal();
    advice.verdicts.clear();
    let of_class =
        |id: &str| Some((id.parse().ok()?, serde_json::to_string(&advice.of_classes(&[id])).ok()?));
    let analysed = advice.queries.iter().filter(|query| query.analysed || !query.plan.is_empty());
    let kept: Vec<_> = analysed.filter_map(|query| of_class(&query.id)).collect();
    Ok(store.keep_advice(&kept)?)
}

/// For advice that is asked for again and again, which would soon push out all that is older.
pub fn keep_changes(store: &mut Store, advice: &Advice) -> Result<(), Error> {
    let gist = |advice: &Advice| {
        let indexes = advice.indexes.iter().chain(advice.needs()).map(|index| index.ddl.clone());
        let keys = advice.queries.iter().flat_map(|query| &query.plan).map(|row| row.key.clone());
        (indexes.collect::<Vec<_>>(), keys.collect::<Vec<_>>())
    };
    let classes: Vec<_> = advice.queries.iter().filter_map(|query| query.id.parse().ok()).collect();
    let (kept, mut changed) = (store.advice(&classes)?, advice.clone());
    changed.queries.retain(|query| {
        let latest = query.id.parse().ok().and_then(|id| kept.get(&id)?.last());
        let latest = latest.and_then(|kept| serde_json::from_str::<Advice>(&kept.json).ok());
        latest.is_none_or(|latest| gist(&latest) != gist(&advice.of_classes(&[&query.id])))
    });
    if changed.queries.is_empty() { Ok(()) } else { keep(store, changed) }
}

/// The latest advice that a store has of each listed class, as one, with the time of the oldest part.
pub(crate) fn kept(store: &Store, report: &Report) -> Result<Option<(Advice, UnixMicros)>, Error> {
    let classes: Vec<_> = report.known().filter_map(|class| class.id.parse().ok()).collect();
    let by_class = store.advice(&classes)?;
    let parts = classes.iter().filter_map(|class| {
        let kept = by_class.get(class)?.last()?;
        Some((serde_json::from_str::<Advice>(&kept.json).ok()?, kept.made))
    });
    Ok(parts.reduce(|(mut advice, oldest), (part, made)| {
        advice.merge(part);
        (advice, oldest.min(made))
    }))
}
