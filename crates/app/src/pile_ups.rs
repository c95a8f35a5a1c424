//! The pile-ups that go into the report of a store.

use std::collections::HashSet;

use slowlens_core::{ClassId, Digest, GroupBy, PileUp, Selection};
use slowlens_report::{PileUpView, Report, WaitingClass};
use slowlens_store::{KeptPileUps, Store};

use crate::Error;
use crate::ingest::DEFAULT_SOURCE;

const MAX_PILE_UPS: usize = 100;
/// Their ids go into one statement. The classes of the largest pile-ups come first.
const MAX_WAITING_CLASSES: usize = 1000;

/// `digest` is that of `selection`.
pub(crate) fn report(
    store: &Store,
    selection: &Selection,
    digest: Digest,
) -> Result<Report, Error> {
    let KeptPileUps { worst, count } = store.pile_ups(selection, MAX_PILE_UPS)?;
    if worst.is_empty() {
        return Ok(Report::new(digest));
    }
    let waiters = waiting_classes(store, selection, &digest, &worst)?;
    let view = |(source, pile_up): (String, PileUp)| {
        let is_named = source != DEFAULT_SOURCE;
        PileUpView::new(source, pile_up, is_named)
    };
    let mut report = Report::new(digest);
    report.add_pile_ups(worst.into_iter().map(view).collect(), count, waiters);
    Ok(report)
}

/// Those that have events in the selection, whether or not its limit, search and grouping list them.
fn waiting_classes(
    store: &Store,
    selection: &Selection,
    digest: &Digest,
    pile_ups: &[(String, PileUp)],
) -> Result<Vec<WaitingClass>, Error> {
    let ids = pile_ups.iter().flat_map(|(_, pile_up)| &pile_up.blocker.classes);
    let mut wanted = HashSet::<ClassId>::new();
    for id in ids.filter_map(|id| id.parse().ok()) {
        if wanted.len() < MAX_WAITING_CLASSES && selection.filter.admits_id(id) {
            wanted.insert(id);
        }
    }
    let (total, mut classes) = (&digest.total.stats, Vec::new());
    if digest.group_by == GroupBy::Class {
        let listed =
            digest.rows.iter().chain(&digest.heaviest).filter(|row| wanted.remove(&row.id));
        classes.extend(listed.map(|row| WaitingClass::new(row, total)));
    }
    if !wanted.is_empty() && total.count > 0 {
        let (mut filter, zone) = (selection.filter.clone(), selection.zone.clone());
        filter.classes = wanted.into_iter().collect();
        filter.classes.sort_unstable();
        let rest = Selection { filter, zone, digits: selection.digits, ..Selection::default() };
        let rows = store.digest(&rest.all_rows())?.rows;
        classes.extend(rows.iter().map(|row| WaitingClass::new(row, total)));
    }
    Ok(classes)
}
