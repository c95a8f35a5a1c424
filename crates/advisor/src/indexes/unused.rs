//! Indexes that the server's own counters show no use of. A log can never show that, since it
//! omits the fast queries that an index serves.

use super::charge::MIN_AGE_SECONDS;
use super::redundant::{Use, starts_with};
use crate::catalog::{Index, KeyPart, Table};

/// `used` are the keys that the queries would go through once the advice is applied.
pub(crate) fn unused<'t>(
    table: &'t Table,
    uses: &[Use],
    used: &[&[KeyPart]],
    drops: &[&Index],
) -> Vec<&'t Index> {
    let Some(activity) = table.activity.as_ref().filter(|a| a.age_seconds >= MIN_AGE_SECONDS)
    else {
        return Vec::new();
    };
    let is_dropped = |index: &Index| drops.contains(&index);
    let is_needed = |index: &Index, key: &[KeyPart]| {
        let columns: Vec<usize> = key.iter().map(|part| part.column).collect();
        let planned = |keys: &&str| keys.split([',', '|']).any(|name| name == index.name);
        table.foreign_keys.iter().any(|foreign| columns.starts_with(&foreign.columns))
            || used.contains(&key)
            || uses.iter().any(|u| u.mentions.hints_at(index) || u.planned.iter().any(planned))
            // It is about to take over the work of one that is dropped.
            || table.usable_indexes().any(|(other, start)| is_dropped(other) && starts_with(key, start))
    };
    let idle = table.usable_indexes().filter(|(i, _)| activity.idle_indexes.contains(&i.name));
    idle.filter(|(index, key)| !index.unique && !is_needed(index, key))
        .map(|(index, _)| index)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::indexes::redundant::Mentions;
    use crate::{Activity, Column, ColumnKind, Engine, ForeignKey, QuerySample};

    /// Each index is named after its role, has a column of its own, and is idle unless `busy`.
    fn listed(age_seconds: u64) -> Vec<String> {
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
            columns: names.map(column).into(),
            indexes: names.into_iter().enumerate().map(index).collect(),
            foreign_keys: vec![ForeignKey {
                name: "parent".into(),
                is_to_itself: false,
                columns: vec![3],
            }],
            activity: Some(Activity {
                age_seconds,
                read: 9,
                inserted: 0,
                updated: 0,
                deleted: 0,
                idle_indexes,
            }),
            ..Table::default()
        };
        let sql = "SELECT 1 FROM t USE INDEX (hinted)".into();
        let mentions = &Mentions::of(&QuerySample { sql, database: None, truncated: false });
        let uses =
            [Use { mentions, reads: Vec::new(), planned: vec!["planned"], is_served_anew: false }];
        unused(&table, &uses, &[], &[]).iter().map(|index| index.name.clone()).collect()
    }

    #[test]
    fn only_an_idle_index_that_nothing_needs_is_listed_and_only_after_a_day() {
        assert_eq!(listed(MIN_AGE_SECONDS - 1), [""; 0]);
        assert_eq!(listed(3 * MIN_AGE_SECONDS), ["idle"]);
    }
}
