//! Small numbers for the names of databases, users and hosts, and counts by those numbers.

use foldhash::HashMap;
use smallvec::SmallVec;

/// Names past this many are counted together.
const MAX_NAMES: usize = 100_000;
const FURTHER_NAMES: &[u8] = b"(further names)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NameId(u32);

#[derive(Default)]
pub struct NameTable {
    ids: HashMap<Box<[u8]>, NameId>,
    names: Vec<String>,
}

impl NameTable {
    #[inline]
    pub fn id(&mut self, name: &[u8]) -> NameId {
        match self.ids.get(name) {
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
            self.names.push(text.into_owned());
            NameId(self.names.len() as u32 - 1)
        } else {
            self.id(text.as_bytes())
        };
        self.ids.insert(name.into(), id);
        id
    }

    pub fn name(&self, id: NameId) -> &str {
        &self.names[id.0 as usize]
    }

    pub(crate) fn overflowed(&self) -> bool {
        self.ids.len() > MAX_NAMES
    }
}

/// Events by name, in order of id.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally(SmallVec<[(NameId, u64); 1]>);

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, id: NameId, count: u64) {
        // Once a class has met every name, each stands at its own number.
        let found = match self.0.get(id.0 as usize) {
            Some(&(there, _)) if there == id => Ok(id.0 as usize),
            _ => self.0.binary_search_by_key(&id, |&(id, _)| id),
        };
        match found {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add(count),
            Err(at) => self.0.insert(at, (id, count)),
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|&(id, count)| self.add(id, count));
    }

    /// The most frequent first.
    pub(crate) fn ranked(&self, names: &NameTable) -> Vec<(String, u64)> {
        let mut counts: Vec<_> =
            self.0.iter().map(|&(id, count)| (names.name(id).to_owned(), count)).collect();
        counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        counts
    }
}
