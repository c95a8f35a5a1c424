//! Remembers the fingerprints of the skeletons that keep coming back.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;

use crate::{ClassId, Fingerprint, skeleton};

/// Longer statements are mostly rows, which the lexer passes as quickly.
const MAX_SQL_BYTES: usize = 8 << 10;
/// Past either, all is forgotten and learnt again.
const MAX_SKELETONS: usize = 14_000;
const MAX_TEXT_BYTES: usize = 2 << 20;
const RECENT_SLOTS: usize = 4096;

#[derive(Default)]
pub(crate) struct SkeletonCache {
    /// `None` for a skeleton that does not settle the fingerprint.
    by_key: HashMap<SkeletonHash, Option<CachedFingerprint>>,
    texts: Vec<u8>,
    /// A skeleton is learnt when it is met again, so statements that never repeat cost little.
    recent: Vec<u32>,
}

/// The hash of a skeleton, as wide as a class id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SkeletonHash(u64);

#[derive(Clone)]
pub(crate) struct CachedFingerprint {
    id: ClassId,
    text: Range<u32>,
    has_rare_byte: bool,
}

pub(crate) enum Lookup {
    Found(CachedFingerprint),
    WorthLearning(SkeletonHash),
    Unknown,
}

impl SkeletonCache {
    #[inline]
    pub(crate) fn look_up(&mut self, sql: &[u8]) -> Lookup {
        if sql.len() > MAX_SQL_BYTES {
            return Lookup::Unknown;
        }
        let Some(hash) = skeleton::hash(sql, self.by_key.hasher().build_hasher()) else {
            return Lookup::Unknown;
        };
        if let Some(place) = self.by_key.get(&SkeletonHash(hash)) {
            return place.clone().map_or(Lookup::Unknown, Lookup::Found);
        }
        self.recent.resize(RECENT_SLOTS, 0);
        let mark = (hash >> 32) as u32;
        if std::mem::replace(&mut self.recent[hash as usize % RECENT_SLOTS], mark) == mark {
            Lookup::WorthLearning(SkeletonHash(hash))
        } else {
            Lookup::Unknown
        }
    }

    #[inline]
    pub(crate) fn at(&self, place: CachedFingerprint) -> Fingerprint<'_> {
        let CachedFingerprint { id, text, has_rare_byte } = place;
        Fingerprint {
            id,
            text: &self.texts[text.start as usize..text.end as usize],
            unclosed: None,
            has_rare_byte,
        }
    }

    /// `fingerprint` is that of `sql`, unless the values in `sql` have a say in it.
    pub(crate) fn learn(
        &mut self,
        key: SkeletonHash,
        sql: &[u8],
        fingerprint: Option<&Fingerprint<'_>>,
    ) {
        if self.by_key.len() >= MAX_SKELETONS || self.texts.len() >= MAX_TEXT_BYTES {
            self.by_key.clear();
            self.texts.clear();
        }
        let trusted =
            if fingerprint.is_some() && skeleton::is_sound(sql) { fingerprint } else { None };
        let place = trusted.map(|fingerprint| {
            let start = self.texts.len() as u32;
            self.texts.extend_from_slice(fingerprint.text);
            CachedFingerprint {
                id: fingerprint.id,
                text: start..self.texts.len() as u32,
                has_rare_byte: fingerprint.has_rare_byte,
            }
        });
        self.by_key.insert(key, place);
    }
}
