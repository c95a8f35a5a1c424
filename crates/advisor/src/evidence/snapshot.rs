//! The evidence on whole tables, with no query in view and no value from any row. It stands in for
//! its server, or lends that server's sizes to the tables of another.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{
    DumpSource, Evidence, EvidenceSource, ExplainRow, Inquiry, Logged, Relation, TextRow,
    Unanswered,
};
use crate::catalog::dump::Schema;
use crate::catalog::{Table, quote_table};
use crate::sql::Explainable;
use crate::workload::Query;

#[derive(Clone, Debug)]
pub struct Snapshot(Arc<Schema>);

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("it is JSON, but `slowlens snapshot` did not write it")]
    OtherJson,
    #[error("it is a snapshot of version {0}, which needs a later slowlens")]
    Newer(u32),
    #[error("the snapshot is damaged: {0}")]
    Damaged(String),
}

/// What a new snapshot lacks.
#[derive(Debug, Default)]
pub struct SnapshotGaps {
    /// Each table that was left out, or has statistics on only some of its columns.
    pub unread: Vec<(String, Unanswered)>,
    pub unmeasured: Vec<(String, Unanswered)>,
}

pub struct SnapshotSource<'a> {
    snapshot: DumpSource<'a>,
    /// Where the tables and indexes come from, if not from the snapshot.
    branch: Option<&'a mut dyn EvidenceSource>,
}

impl Snapshot {
    /// A later release reads every earlier one. `fixtures/snapshot/` pins them.
    pub const VERSION: u32 = 1;

    /// Of these tables, each with its database. `progress` is told how many are done.
    pub fn take(
        mut inquiry: Inquiry<'_>,
        names: &[(String, String)],
        progress: &dyn Fn(usize),
    ) -> (Evidence, SnapshotGaps) {
        let (mut tables, mut gaps) = (Vec::new(), SnapshotGaps::default());
        for (database, name) in names {
            match inquiry.table(database, name) {
                Ok(table) => tables.extend(table.map(Arc::unwrap_or_clone)),
                Err(cause) => gaps.unread.push((format!("{database}.{name}"), cause)),
            }
        }
        // Probes have a budget, and an index matters most on the largest tables.
        tables.sort_by_key(|table| Reverse(table.rows));
        let Evidence { server, mode, .. } = inquiry.evidence.clone();
        let mut evidence =
            Evidence { snapshot_version: Some(Self::VERSION), server, mode, ..Evidence::default() };
        for (done, mut table) in tables.into_iter().enumerate() {
            progress(done);
            let columns = 0..table.columns.len();
            if let Err(cause) = inquiry.measure(&mut table, columns) {
                gaps.unmeasured.push((table.label(), cause));
            }
            // Those are values of two rows.
            table.key_range = None;
            table.altered_seconds = None;
            let question = quote_table(&table.database, &table.name);
            evidence.answers.relations.insert(question, Ok(Relation::Table(table.into())));
        }
        (evidence, gaps)
    }

    pub fn parse(file: &[u8]) -> Result<Self, SnapshotError> {
        let damaged = |error: serde_json::Error| SnapshotError::Damaged(error.to_string());
        let document: serde_json::Value = serde_json::from_slice(file).map_err(damaged)?;
        match document["snapshot_version"].as_u64().and_then(|version| version.try_into().ok()) {
            None => return Err(SnapshotError::OtherJson),
            Some(version) if version > Self::VERSION => return Err(SnapshotError::Newer(version)),
            Some(_) => {}
        }
        let evidence: Evidence = serde_json::from_value(document).map_err(damaged)?;
        let mut tables = Vec::new();
        for relation in evidence.answers.relations.into_values() {
            let Ok(Relation::Table(table)) = relation else { continue };
            // Every stage takes a key's columns to be there, and a merge of two versions can lose one.
            let keys =
                table.usable_indexes().map(|(_, key)| key.iter().map(|part| part.column).max());
            let foreign = table.foreign_keys.iter().map(|key| key.columns.iter().copied().max());
            if keys.chain(foreign).any(|last| last.is_none_or(|last| last >= table.columns.len())) {
                return Err(SnapshotError::Damaged(format!(
                    "a key of {} has no such column",
                    table.label()
                )));
            }
            tables.push(*table);
        }
        Ok(Self(Schema::of_tables(evidence.server, tables).into()))
    }

    pub fn open<'a>(
        &'a self,
        queries: &[Query],
        branch: Option<(&'a mut dyn EvidenceSource, Evidence)>,
    ) -> (SnapshotSource<'a>, Evidence) {
        let (snapshot, own) = DumpSource::open(&self.0, queries);
        let (branch, theirs) = branch.unzip();
        let is_of_tests =
            branch.is_some() || !queries.iter().any(|query| Logged::of(query).reads_many());
        let evidence = Evidence {
            snapshot_version: Some(Self::VERSION),
            ignores_logged_rows: is_of_tests,
            server: own.server.clone(),
            coverage: None,
            ..theirs.unwrap_or(own)
        };
        (SnapshotSource { snapshot, branch }, evidence)
    }
}

impl EvidenceSource for SnapshotSource<'_> {
    fn functions(&mut self, database: &str) -> Result<Vec<String>, Unanswered> {
        self.branch.as_mut().map_or(Ok(Vec::new()), |branch| branch.functions(database))
    }

    fn relation(&mut self, database: &str, name: &str) -> Result<Relation, Unanswered> {
        let Some(branch) = &mut self.branch else { return self.snapshot.relation(database, name) };
        let table = match branch.relation(database, name)? {
            Relation::Table(table) => *table,
            other => return Ok(other),
        };
        let known =
            self.snapshot.relation(database, name).or_else(|_| self.snapshot.relation("", name))?;
        let Table { rows, row_bytes, statistics, .. } = match known {
            Relation::Table(known) => *known,
            _ => Table::default(),
        };
        let statistics = statistics.or(Some(Default::default()));
        Ok(Relation::Table(
            Table {
                rows,
                row_bytes,
                statistics,
                activity: None,
                key_range: None,
                altered_seconds: None,
                ..table
            }
            .into(),
        ))
    }

    /// A plan for a few rows says nothing of that for many.
    fn explain(&mut self, _: Option<&str>, _: &Explainable) -> Result<Vec<ExplainRow>, Unanswered> {
        Err(Unanswered::NoServer)
    }

    fn count(&mut self, _: &Explainable) -> Result<Vec<TextRow>, Unanswered> {
        Err(Unanswered::NoServer)
    }
}
