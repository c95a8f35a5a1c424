//! Advice on the top classes: the one place that asks for it, has it verified, and keeps it.

use slowlens_advisor::{Advice, AdviceProgress, Evidence, Query};
use slowlens_core::{Digest, GroupBy, Limit, Order, Selection, UnixMicros};
use slowlens_mysql::Adviser;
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
    let of_class =
        |id: &str| Some((id.parse().ok()?, serde_json::to_string(&advice.of_classes(&[id])).ok()?));
    let analysed = advice.queries.iter().filter(|query| query.analysed || !query.plan.is_empty());
    let kept: Vec<_> = analysed.filter_map(|query| of_class(&query.id)).collect();
    Ok(store.keep_advice(&kept)?)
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
