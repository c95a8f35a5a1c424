//! The ranking of classes, and one class in detail.

use slowlens_core::{ClassId, GroupBy, Notice, Selection};
use slowlens_pages::{AdviceStatus, Details, Frame};
use slowlens_report::{Report, SampleView, SourceView};
use slowlens_store::Store;

use crate::{Error, advise};

const MAX_SAMPLES: usize = 3;

pub fn check(selection: &Selection, has_store: bool, redacts: bool) -> Result<(), Error> {
    let (filter, group_by) = (&selection.filter, &selection.group_by);
    let cause = if !has_store && filter.unreviewed {
        "--unreviewed goes with --store, which holds the reviews"
    } else if !has_store && !filter.sources.is_empty() {
        "--source goes with --store, since only a store knows sources"
    } else if !has_store && *group_by == GroupBy::Source {
        "--group-by source goes with --store, since only a store knows sources"
    } else if selection.window().is_some_and(|window| window.is_empty()) {
        "--since must be earlier than --until"
    } else if redacts && matches!(group_by, GroupBy::User | GroupBy::Host | GroupBy::Tag(_)) {
        "--redact leaves out users, hosts and comments, so they cannot be grouped by"
    } else {
        return Ok(());
    };
    Err(Error::usage(cause))
}

/// A reader's options over those of whoever set the report up. Only the latter may filter by what
/// `--redact` hides, since a reader could try names until one has events.
pub fn narrow(
    defaults: &Selection,
    options: &[(String, String)],
    redacts: bool,
) -> Result<Selection, Error> {
    let mut selection = defaults.clone();
    for (name, value) in options {
        if redacts && ["user", "host", "tag"].contains(&&**name) {
            return Err(Error::usage(format!("under --redact, a reader cannot filter by {name}")));
        }
        selection.set(name, value)?;
    }
    check(&selection, true, redacts).map(|()| selection)
}

pub fn of_store(store: &Store, selection: &Selection) -> Result<Report, Error> {
    Ok(Report::new(store.digest(selection)?))
}

/// The last step before a report is shown. With no advice of its own, it gets what `store` has kept.
pub fn finish(report: &mut Report, frame: &mut Frame, store: Option<&Store>) -> Result<(), Error> {
    if report.advice.is_some() {
        frame.advice = AdviceStatus::Fresh;
    } else if let Some(store) = store
        && let Some((advice, made)) = advise::kept(store, report)?
    {
        (report.advice, frame.advice_time) = (Some(advice), Some(made));
        match frame.advice {
            AdviceStatus::NoConnection => frame.advice = AdviceStatus::Kept,
            AdviceStatus::Failed(cause) => {
                let message =
                    format!("{cause} The advice is what the store has kept of an earlier run.");
                report.notices.push(Notice::new("kept_advice", message));
            }
            _ => {}
        }
    }
    if frame.is_redacted {
        report.redact();
    }
    Ok(())
}

pub fn class_id(id: &str) -> Result<ClassId, Error> {
    id.parse().map_err(|_| no_class(id))
}

/// Lists one class, with its rank and its share among all.
pub fn among_all(class: ClassId, selection: &Selection) -> Selection {
    let mut among_all = Selection { group_by: GroupBy::Class, ..selection.all_rows() };
    (among_all.search, among_all.filter.unreviewed) = (vec![class.to_string()], false);
    among_all
}

/// What is too costly to read for all classes. It goes into their report with [`focus`].
pub fn details(
    store: &Store,
    class: ClassId,
    selection: &Selection,
    redacts: bool,
) -> Result<(Report, Details), Error> {
    let mut alone = among_all(class, selection);
    alone.filter.classes = vec![class];
    let mut details = Details::default();
    if store.names()?.sources.len() > 1 {
        let by_source = Selection { group_by: GroupBy::Source, ..alone.all_rows() };
        details.sources = SourceView::all(&store.digest(&by_source)?);
    }
    details.samples =
        store.samples(&alone, MAX_SAMPLES)?.into_iter().map(SampleView::new).collect();
    if redacts {
        details.samples.iter_mut().for_each(SampleView::redact);
    }
    details.samples.dedup_by(|a, b| a.sql == b.sql);
    Ok((of_store(store, &Selection { has_latencies: true, ..alone })?, details))
}

pub fn focus(report: &mut Report, class: ClassId, mut alone: Report) -> Result<(), Error> {
    let id = class.to_string();
    report.classes.retain(|listed| listed.id == id);
    let (listed, detailed) =
        report.classes.first_mut().zip(alone.classes.pop()).ok_or_else(|| no_class(&id))?;
    (listed.latency, listed.figures.timeline) = (detailed.latency, detailed.figures.timeline);
    report.patterns = alone.patterns;
    Ok(())
}

fn no_class(id: &str) -> Error {
    let hint = "the class may be in another log, or left out by a filter";
    Error::NotFound { cause: format!("there is no class `{id}`"), hint }
}
