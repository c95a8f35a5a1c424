//! Who waits for whom in one observation.

mod likely;
mod metadata;

use std::collections::{BTreeMap, BTreeSet};

use slowlens_core::LockKind;

use crate::Observation;

#[derive(Debug, Default)]
pub struct Waits {
    /// By holder, the sessions that wait for it directly.
    behind: BTreeMap<u64, Vec<Wait>>,
    /// Whether or not it is known for whom.
    waiting: BTreeSet<u64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Wait {
    pub waiter: u64,
    pub holder: u64,
    pub kind: LockKind,
    pub table: Option<String>,
    /// Absent where the server named the holder. Otherwise its place among the candidates, from 0.
    pub guess: Option<usize>,
}

impl Waits {
    pub fn new(observation: &Observation) -> Self {
        let sessions = &observation.sessions;
        let waiting = sessions.iter().filter(|(_, session)| session.waits_for().is_some());
        let waiting: BTreeSet<_> = waiting.map(|(&connection, _)| connection).collect();
        let rows = observation.row_waits.iter().map(|wait| Wait {
            waiter: wait.waiter,
            holder: wait.holder,
            kind: LockKind::RowLock,
            table: wait.table.clone(),
            guess: wait.is_likely.then_some(0),
        });
        let mut all: Vec<_> = rows.chain(metadata::waits(&observation.metadata_locks)).collect();
        // The lists were read one after another, and sessions came and went in between.
        all.retain(|wait| {
            wait.waiter != wait.holder
                && waiting.contains(&wait.waiter)
                && sessions.contains_key(&wait.holder)
        });
        let explained: BTreeSet<_> = all.iter().map(|wait| wait.waiter).collect();
        all.extend(likely::waits(observation, waiting.difference(&explained).copied()));
        let mut behind = BTreeMap::<_, Vec<_>>::new();
        for wait in all {
            behind.entry(wait.holder).or_default().push(wait);
        }
        Self { behind, waiting }
    }

    /// The sessions that others wait for, and that wait for no one.
    pub fn roots(&self) -> impl Iterator<Item = u64> {
        self.behind.keys().copied().filter(|holder| !self.waiting.contains(holder))
    }

    pub(crate) fn behind(&self, holder: u64) -> &[Wait] {
        self.behind.get(&holder).map_or(&[], Vec::as_slice)
    }
}
