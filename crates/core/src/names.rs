//! Small numbers for the names of databases, users and hosts, and counts by those numbers.

use std::num::NonZero;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::counts::Counts;

/// Names past this many are counted together.
const MAX_NAMES: usize = 100_000;
const FURTHER_NAMES: &[u8] = b"(further names)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(NonZero<u32>);

impl NameId {
    #[inline]
    fn place(self) -> u32 {
        self.0.get() - 1
    }
}

#[derive(Default)]
pub struct NameTable {
    /// By a hash of the name that is as wide as a class id.
    ids: HashMap<u64, NameId>,
    names: Vec<String>,
}

impl NameTable {
    #[inline(always)]
    pub fn id(&mut self, name: &[u8]) -> NameId {
        match self.ids.get(&xxh3_64(name)) {
            Some(&id) => id,
            None => self.add(name),
        }
    }

    #[cold]
    fn add(&mut self, name: &[u8]) -> NameId {
        if self.ids.len() >= MAX_NAMES && name != FURTHER_NAMES {
            return self.id(FURTHER_NAMES);
        }
        let text = String::from_utf8_lossy(name);
        // Names that differ only in bytes that cannot be shown would look like one name twice.
        let id = if text.as_bytes() == name {
            let id = NameId(NonZero::<u32>::MIN.saturating_add(self.names.len() as u32));
            self.names.push(text.into_owned());
            id
        } else {
            self.id(text.as_bytes())
        };
        self.ids.insert(xxh3_64(name), id);
        id
    }

    pub fn name(&self, id: NameId) -> &str {
        &self.names[id.place() as usize]
    }

    pub(crate) fn overflowed(&self) -> bool {
        self.ids.len() > MAX_NAMES
    }
}

/// Events by name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(Counts);

impl Tally {
    #[inline(always)]
    pub(crate) fn add(&mut self, id: Option<NameId>, count: u64) {
        if let Some(id) = id {
            self.0.add(id.place(), count);
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
    }

    /// The most frequent first.
    pub(crate) fn ranked(&self, names: &NameTable) -> Vec<(String, u64)> {
        let mut counts: Vec<_> = self
            .0
            .iter()
            .map(|(place, count)| (names.names[place as usize].clone(), count))
            .collect();
        counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        counts
    }
}
