//! What a selection means to any store, time apart.

use slowlens_core::{ClassId, GroupBy, Selection};
use slowlens_fingerprint::fold_digits;

use crate::Error;

/// Of all sources, each with its key, those that are wanted. With none named, all are.
pub(crate) fn choose_sources<K>(
    mut all: Vec<(K, String)>,
    wanted: &[String],
) -> Result<Vec<(K, String)>, Error> {
    if let Some(name) = wanted.iter().find(|&wanted| all.iter().all(|(_, name)| name != wanted)) {
        let mut known: Vec<_> = all.into_iter().map(|(_, name)| name).collect();
        known.sort_unstable();
        return Err(Error::UnknownSource { name: name.clone(), known });
    }
    all.retain(|(_, name)| wanted.is_empty() || wanted.contains(name));
    Ok(all)
}

/// The id and the fingerprint that a class has under `--fold-numbers`.
pub(crate) fn folded(class: ClassId, fingerprint: &[u8]) -> (ClassId, Vec<u8>) {
    let mut folded = Vec::new();
    fold_digits(fingerprint, &mut folded);
    (if folded == fingerprint { class } else { ClassId::of(&folded) }, folded)
}

/// Where a narrow filter leaves a class no sample of its own, one from outside the filter can
/// still be explained.
pub(crate) fn may_stray(selection: &Selection) -> bool {
    matches!(selection.group_by, GroupBy::Class | GroupBy::Table)
}

/// Rollups keep hosts only for all classes together, so some questions about hosts need the minutes.
pub(crate) fn needs_minutes(selection: &Selection) -> bool {
    let is_by_host = selection.group_by == GroupBy::Host;
    !selection.filter.hosts.is_empty() || is_by_host && !selection.filter.is_of_all()
}
