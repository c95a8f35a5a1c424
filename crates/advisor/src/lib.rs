//! Findings and index advice from plans, table definitions and counts of the logged values.
//! The advisor opens no connection.
//!
//! A caller with a server takes each [`Query`] through four steps:
//!
//! 1. [`vet`] turns its sample into an [`Explainable`], or refuses it.
//! 2. The plan and the [`Table`]s make it [`Explained`].
//! 3. The results of its [`Probe`]s tell how many rows the logged values keep.
//! 4. A [`Workload`] of all the queries gives the [`Advice`].

mod catalog;
mod clauses;
mod cost;
mod evidence;
mod findings;
mod indexes;
mod output;
mod query;
mod rewrite;
mod sql;
mod verify;
mod workload;

use cost::reads;
use evidence::guess;
pub use output::advice::{
    Advice, Basis, DropAdvice, IndexAdvice, PlanStep, Product, Query, QueryAdvice, QuerySample,
    Server, Withdrawn,
};
use output::{ddl, reason};

pub use catalog::dump::{NoTables, Schema};
pub use catalog::{Activity, Column, ColumnKind, Engine, ForeignKey, Index, KeyPart, Table};
pub use evidence::explained::Explained;
pub use evidence::probe::{Probe, Row};
pub use output::ddl::{
    IndexChange, IndexDefinition, IndexPart, alter_table, clause_list, qualified, quote,
    quote_table,
};
pub use output::finding::{Finding, FindingKind, Rewrite};
pub use output::migration::{Alteration, TableTrait};
pub use output::outline::{ColumnOutline, IndexOutline, TableOutline};
pub use rewrite::{Proposal, best_rewrite, proposals, unchecked_rewrites};
pub use sql::{Explainable, Refusal, SqlMode, TableName, vet};
pub use verify::measurement::{Measurement, ResultSum, STATEMENT_SECONDS};
pub use verify::sampling::{ParentLink, SamplingPlan};
pub use verify::scope::{SourceColumn, SourceRelations, SourceTable, TrialScope, TrialStatement};
pub use verify::{Trial, TrialStep};
pub use workload::Workload;
