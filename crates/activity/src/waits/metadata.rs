//! Which metadata locks stand in the way of those that are asked for.

use std::collections::BTreeMap;

use slowlens_core::LockKind;

use super::Wait;
use crate::MetadataLock;

/// Of one waiter. An ALTER may wait for a thousand readers, and each reader is then a root.
const MAX_HOLDERS: usize = 50;

pub(super) fn waits(locks: &[MetadataLock]) -> Vec<Wait> {
    let mut objects = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for lock in locks {
        let modes = objects.entry((&*lock.scope, &*lock.name)).or_default();
        modes.entry((&*lock.mode, lock.is_granted)).or_default().push(lock.connection);
    }
    let mut waits = Vec::new();
    for lock in locks.iter().filter(|lock| !lock.is_granted) {
        let others = |is_in_the_way: &dyn Fn(&str, bool) -> bool| {
            let modes = objects[&(&*lock.scope, &*lock.name)].iter();
            let modes = modes.filter(|((mode, is_granted), _)| is_in_the_way(mode, *is_granted));
            let holders = modes.flat_map(|(_, connections)| connections.iter().copied());
            holders.filter(|&it| it != lock.connection).take(MAX_HOLDERS).collect::<Vec<_>>()
        };
        let mut holders = others(&|mode, is_granted| is_granted && conflict(&lock.mode, mode));
        if holders.is_empty() && !has_priority(&lock.mode) {
            holders = others(&|mode, _| has_priority(mode) && conflict(&lock.mode, mode));
        }
        waits.extend(holders.into_iter().map(|holder| Wait {
            waiter: lock.connection,
            holder,
            kind: LockKind::MetadataLock,
            table: object(lock),
            guess: None,
        }));
    }
    waits
}

fn object(lock: &MetadataLock) -> Option<String> {
    match &*lock.scope {
        _ if lock.name.is_empty() => None,
        "TABLE" => Some(lock.name.clone()),
        "USER LEVEL LOCK" => Some("a name, taken with GET_LOCK()".to_owned()),
        scope => Some(format!("the {} {}", scope.to_lowercase(), lock.name)),
    }
}

/// Whether a request makes later ones queue behind it while it is still waiting itself.
fn has_priority(mode: &str) -> bool {
    matches!(mode, "EXCLUSIVE" | "SHARED_NO_READ_WRITE" | "SHARED_NO_WRITE" | "SHARED")
        || stops_writes(mode)
}

/// MariaDB's modes for FLUSH TABLES WITH READ LOCK and BACKUP STAGE.
fn stops_writes(mode: &str) -> bool {
    ["BACKUP_FTWRL", "BACKUP_WAIT", "BACKUP_FLUSH", "BACKUP_BLOCK_DDL", "BACKUP_START"]
        .iter()
        .any(|start| mode.starts_with(start))
}

fn conflict(a: &str, b: &str) -> bool {
    if a.starts_with("BACKUP_") {
        return stops_writes(a) != stops_writes(b);
    }
    excludes(a, b) || excludes(b, a)
}

/// Each pair of the server's table of compatibility is listed once, under the stronger mode.
fn excludes(stronger: &str, other: &str) -> bool {
    let writes = matches!(other, "SHARED_WRITE" | "SHARED_WRITE_LOW_PRIO");
    match stronger {
        "EXCLUSIVE" => true,
        "SHARED_NO_READ_WRITE" => !matches!(other, "SHARED" | "SHARED_HIGH_PRIO"),
        "SHARED_NO_WRITE" => writes || matches!(other, "SHARED_NO_WRITE" | "SHARED_UPGRADABLE"),
        "SHARED_READ_ONLY" => writes,
        "SHARED_UPGRADABLE" => other == "SHARED_UPGRADABLE",
        "SHARED" => other == "INTENTION_EXCLUSIVE",
        _ => false,
    }
}
