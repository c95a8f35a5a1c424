//! The ranking of classes, and one class in detail.

use slowlens_core::{ClassId, Filter, GroupBy, Notice, ReviewState, Selection, UnixMicros};
use slowlens_pages::{AdviceStatus, Details, Frame};
use slowlens_report::{Class, Report, SampleView, SourceView};
use slowlens_store::Store;

use crate::{Error, advise, pile_ups};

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
        return Err(Error::EmptyPeriod);
    } else if redacts && matches!(group_by, GroupBy::User | GroupBy::Host | GroupBy::Tag(_)) {
        "--redact leaves out users, hosts and comments, so they cannot be grouped by"
    } else {
        return Ok(());
    };
    Err(Error::usage(cause))
}

/// A reader's options over those of whoever set the report up; an empty one lifts a filter. Only the
/// latter may filter by what `--redact` hides, since a reader could try names until one has events.
pub fn narrow(
    store: &Store,
    defaults: &Selection,
    options: &[(String, String)],
    redacts: bool,
) -> Result<Selection, Error> {
    let mut selection = dated(store, defaults)?;
    selection.search.is_redacted = redacts;
    for (name, value) in options {
        if redacts && Filter::PRIVATE.contains(&&**name) {
            return Err(Error::usage(format!("under --redact, a reader cannot filter by {name}")));
        }
        if value.is_empty() {
            selection.unset(name)?;
        } else {
            selection.set(name, value)?;
        }
    }
    let selection = dated(store, &selection)?;
    check(&selection, true, redacts).map(|()| selection)
}

/// With its times fixed. One that has no date is on the day of the store's newest event.
pub fn dated(store: &Store, selection: &Selection) -> Result<Selection, Error> {
    let day = if selection.lacks_date() { store.newest_event()? } else { None };
    let mut dated = selection.clone();
    dated.fix_times(day.unwrap_or_else(UnixMicros::now));
    Ok(dated)
}

pub fn of_store(store: &Store, selection: &Selection) -> Result<Report, Error> {
    pile_ups::report(store, selection, store.digest(selection)?)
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
    among_all.search.text = class.to_string();
    among_all
}

/// The view that a class is shown in. Reviewing it must not take its own page away.
pub fn view_of(
    store: &Store,
    class: ClassId,
    mut selection: Selection,
) -> Result<Selection, Error> {
    if selection.filter.unreviewed
        && let Some(review) = store.reviews()?.get(&class)
    {
        selection.filter.unreviewed = review.state == ReviewState::Regressed;
    }
    Ok(selection)
}

/// A class with all the events that a reader may ask for.
pub fn anywhere(
    store: &Store,
    class: ClassId,
    view: &Selection,
    redacts: bool,
) -> Result<Class, Error> {
    let Filter { users, hosts, tags, .. } =
        if redacts { view.filter.clone() } else { Filter::default() };
    let filter = Filter { users, hosts, tags, classes: vec![class], ..Filter::default() };
    let mut report =
        of_store(store, &Selection { filter, digits: view.digits, ..Selection::default() })?;
    if redacts {
        report.redact();
    }
    report.classes.pop().ok_or_else(|| no_class(&class.to_string()))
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
    // Only among all classes is the statement found that a queue was behind.
    report.patterns.retain(|pattern| pattern.id == id && pattern.queue.is_some());
    let has_queue = !report.patterns.is_empty();
    alone.patterns.retain(|pattern| !(has_queue && pattern.queue.is_some()));
    report.patterns.append(&mut alone.patterns);
    report.pile_ups = alone.pile_ups;
    Ok(())
}

fn no_class(id: &str) -> Error {
    let hint = "the class may be in another log, or left out by a filter";
    Error::NotFound { cause: format!("there is no class `{id}`"), hint }
}
