//! Indexes that the server's own counters show no use of. A log can never show that, since it
//! omits the fast queries that an index serves.

use crate::indexes::candidates::Key;
use crate::indexes::charge::MIN_AGE_SECONDS;
use crate::indexes::redundant::{Use, starts_with};
use crate::output::ddl::part_list;
use crate::{DropAdvice, Index, KeyPart, Table};

/// `routed` are the keys that the queries would use once the advice is applied.
pub(crate) fn unused(
    table: &Table,
    uses: &[Use],
    routed: &[&Key],
    drops: &[DropAdvice],
) -> Vec<DropAdvice> {
    let Some(activity) = table.activity.as_ref().filter(|a| a.age_seconds >= MIN_AGE_SECONDS)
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
    let days = activity.age_seconds / MIN_AGE_SECONDS;
    let age = format!("{days} {}", if days == 1 { "day" } else { "days" });
    let idle = table.usable_indexes().filter(|(i, _)| activity.idle_indexes.contains(&i.name));
    idle.filter(|(index, key)| !index.unique && !is_needed(index, key))
        .map(|(index, key)| {
            let reason = format!(
                "{} {} has not been used in the {age} since this server started or the table was last \
                 altered. Replicas keep their own counters, and a rare job may not have run yet: \
                 check both first.",
                index.name,
                part_list(table, key, str::to_owned)
            );
            DropAdvice::new(table, index, None, reason)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::indexes::redundant::Mentions;
    use crate::{Activity, Column, ColumnKind, Engine, ForeignKey, QuerySample};

    /// Each index is named after its role, has a column of its own, and is idle unless `busy`.
    fn listed(age_seconds: u64) -> Vec<DropAdvice> {
        let names = ["idle", "busy", "unique", "foreign", "planned", "hinted"];
        let column = |name: &str| Column {
            name: format!("{name}_column"),
            kind: ColumnKind::Integer,
            data_type: "int".into(),
            unsigned: false,
            nullable: false,
            collation: None,
        };
        let index = |(at, name): (usize, &str)| Index {
            name: name.into(),
            unique: name == "unique",
            parts: Some(vec![KeyPart::whole(at)]),
            ..Index::default()
        };
        let idle_indexes = names.into_iter().filter(|&n| n != "busy").map(Into::into).collect();
        let table = Table {
            database: "shop".into(),
            name: "t".into(),
            engine: Engine::MyIsam,
            rows: None,
            columns: names.map(column).into(),
            indexes: names.into_iter().enumerate().map(index).collect(),
            foreign_keys: vec![ForeignKey {
                name: "parent".into(),
                is_to_itself: false,
                columns: vec![3],
            }],
            is_versioned: false,
            key_range: None,
            row_bytes: None,
            activity: Some(Activity {
                age_seconds,
                read: 9,
                inserted: 0,
                updated: 0,
                deleted: 0,
                idle_indexes,
            }),
        };
        let sql = "SELECT 1 FROM t USE INDEX (hinted)".into();
        let mentions = &Mentions::of(&QuerySample { sql, database: None, truncated: false });
        unused(
            &table,
            &[Use { mentions, accesses: Vec::new(), planned: vec!["planned"] }],
            &[],
            &[],
        )
    }

    #[test]
    fn only_an_idle_index_that_nothing_needs_is_listed_and_only_after_a_day() {
        assert_eq!(listed(MIN_AGE_SECONDS - 1), []);
        let [only] = &listed(3 * MIN_AGE_SECONDS)[..] else { panic!("expected one index") };
        assert_eq!(only.index, "idle");
        assert!(only.reason.contains("3 days") && only.reason.contains("Replicas"));
    }
}
