//! Findings, rewrites and index advice from plans, table definitions and counts of the logged
//! values. The advisor opens no connection: it puts its questions to an [`EvidenceSource`].
//!
//! The modules are the stages of the work, and each uses only those above it.

// What goes in.
mod workload;
// Numbers and lists, for any sentence.
mod words;
// Tables, columns, indexes and sizes.
mod catalog;
// A sample as one vetted statement, with spans.
mod sql;
// The one query model.
mod query;
// Plans and counts, as plain data.
mod evidence;
// A plan and its cost, for any set of indexes.
mod cost;
// Other wordings, each modelled in turn.
mod rewrite;
// The indexes, and the outcome of each class.
mod indexes;
// What is wrong with each query.
mod findings;
// Sentences, DDL and JSON.
mod output;
// What stands of the advice once it is measured.
mod verify;

pub use catalog::dump::{NoTables, Schema};
pub use catalog::{
    Activity, Column, ColumnKind, ColumnStatistics, Engine, ForeignKey, Index, KeyPart, Product,
    Server, Table, qualified, quote, quote_table,
};
pub use evidence::{
    Coverage, DumpSource, Evidence, EvidenceSource, ExplainRow, Inquiry, Relation, Snapshot,
    SnapshotError, SnapshotGaps, SnapshotSource, TextRow, Unanswered,
};
pub use findings::{Finding, FindingKind};
pub use output::advice::{
    Advice, Basis, DropAdvice, IndexAdvice, InsertTime, Outcome, QueryAdvice, Rewrite, Withdrawn,
};
pub use output::applied::{CallMeans, ClassEffect, IndexState, IndexVerdict};
pub use output::ddl::{IndexChange, IndexDefinition, IndexPart, alter_table, clause_list};
pub use output::migration::{Alteration, TableTrait};
pub use output::outline::{ColumnOutline, IndexOutline, TableOutline};
pub use sql::{Explainable, Refusal, SqlMode, TableRef, vet};
pub use verify::measurement::{MAX_LISTED_ROWS, Measurement, ResultSum, STATEMENT_SECONDS};
pub use verify::sampling::{ParentLink, SamplingPlan};
pub use verify::scope::{SourceColumn, SourceRelations, SourceTable, TrialScope};
pub use verify::statement::{ResultSource, TrialStatement};
pub use verify::{Trial, TrialStep};
pub use workload::{Query, QuerySample, QuerySamples, Waiting};

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdviceProgress {
    /// The evidence on the class with this number, counted from 1, is being gathered.
    Examining(usize),
    Choosing,
}

/// Give every class, even one that cannot be explained: it may be the reason to keep an index.
/// The budget caps the size of all the new indexes together.
pub fn advise(
    inquiry: &mut Inquiry,
    queries: &[Query],
    budget_bytes: Option<u64>,
    progress: &dyn Fn(AdviceProgress),
) -> Advice {
    let mut queries = queries.to_vec();
    if inquiry.evidence.ignores_logged_rows {
        for query in &mut queries {
            (query.total_seconds, query.waiting, query.rows_examined, query.rows_sent) =
                Default::default();
        }
    }
    let mut begun = 0;
    let classes = indexes::ExaminedClass::gather(inquiry, &queries, || {
        begun += 1;
        progress(AdviceProgress::Examining(begun));
    });
    progress(AdviceProgress::Choosing);
    let server = inquiry.server.clone();
    let decision = indexes::decide(&classes, &server, budget_bytes);
    let advice = output::advice(inquiry, &classes, &decision);
    inquiry.evidence.queries = queries;
    advice
}

/// Every other wording that the rules give for a class's slowest sample, whether it gains or not.
pub fn all_rewrites(inquiry: &mut Inquiry, query: &Query) -> Vec<String> {
    let sample = inquiry.examine(&query.sample, evidence::Logged::of(query));
    let wordings = sample.iter().flat_map(|sample| rewrite::wordings(inquiry, sample));
    wordings.map(|wording| wording.sql).collect()
}
