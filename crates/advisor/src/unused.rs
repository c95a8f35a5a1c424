//! Indexes that the server's own counters show no use of. A log can never show that, since it
//! omits the fast queries that an index serves.

use crate::candidates::Key;
use crate::charge::MIN_UPTIME_SECONDS;
use crate::ddl::{add_index, drop_index, part_list};
use crate::redundant::{Use, starts_with};
use crate::{Basis, DropAdvice, Index, KeyPart, Table};

/// `routed` are the keys that the queries would use once the advice is applied.
pub(crate) fn unused(
    table: &Table,
    uses: &[Use],
    routed: &[&Key],
    drops: &[DropAdvice],
) -> Vec<DropAdvice> {
    let Some(activity) = table.activity.as_ref().filter(|a| a.uptime_seconds >= MIN_UPTIME_SECONDS)
    else {
        return Vec::new();
    };
    let is_dropped = |index: &Index| drops.iter().any(|drop| drop.index == index.name);
    let is_needed = |index: &Index, key: &[KeyPart]| {
        let columns: Vec<usize> = key.iter().map(|part| part.column).collect();
        let planned = |keys: &&str| keys.split([',', '|']).any(|name| name == index.name);
        table.foreign_keys.iter().any(|foreign| columns.starts_with(&foreign.columns))
            || routed.iter().any(|used| *used == key)
            || uses.iter().any(|u| u.mentions.hints_at(index) || u.planned.iter().any(planned))
            // It is about to take over the work of one that is dropped.
            || table.usable_indexes().any(|(other, start)| is_dropped(other) && starts_with(key, start))
    };
    let days = activity.uptime_seconds / MIN_UPTIME_SECONDS;
    let uptime = format!("{days} {}", if days == 1 { "day" } else { "days" });
    let idle = table.usable_indexes().filter(|(i, _)| activity.idle_indexes.contains(&i.name));
    idle.filter(|(index, key)| !index.unique && !is_needed(index, key))
        .map(|(index, key)| DropAdvice {
            database: table.database.clone(),
            table: table.name.clone(),
            index: index.name.clone(),
            ddl: drop_index(table, &index.name),
            undo: add_index(table, &index.name, key),
            reason: format!(
                "{} {} has not been used in the {uptime} since this server started. Replicas keep \
                 their own counters, and a rare job may not have run yet: check both first.",
                index.name,
                part_list(table, key, str::to_owned)
            ),
            basis: Basis::Estimated,
        })
        .collect()
}
