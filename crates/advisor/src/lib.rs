//! Findings and index advice from plans, table definitions and counts of the logged values.
//! The advisor opens no connection.
//!
//! A caller with a server takes each [`Query`] through four steps:
//!
//! 1. [`vet`] turns its sample into an [`Explainable`], or refuses it.
//! 2. The plan and the [`Table`]s make it [`Explained`].
//! 3. The results of its [`Probe`]s tell how many rows the logged values keep.
//! 4. A [`Workload`] of all the queries gives the [`Advice`].

mod access;
mod advice;
mod candidates;
mod catalog;
mod charge;
mod choose;
mod clauses;
mod cost;
mod ddl;
mod describe;
mod explained;
mod finding;
mod findings;
mod fit;
mod guess;
mod obstacle;
mod outline;
mod probe;
mod reads;
mod reason;
mod redundant;
mod rewrite;
mod route;
mod router;
mod schema;
mod unused;
mod verdict;
mod vet;
mod words;
mod workload;

pub use advice::{
    Advice, Basis, DropAdvice, IndexAdvice, PlanStep, Product, Query, QueryAdvice, QuerySample,
    Server, Withdrawn,
};
pub use catalog::{Activity, Column, ColumnKind, Engine, ForeignKey, Index, KeyPart, Table};
pub use ddl::{qualified, quote};
pub use explained::Explained;
pub use finding::{Finding, FindingKind, Rewrite};
pub use outline::{ColumnOutline, IndexOutline, TableOutline};
pub use probe::{Probe, Row};
pub use rewrite::{Proposal, best_rewrite, proposals, unchecked_rewrites};
pub use schema::{NoTables, Schema};
pub use verdict::{Answer, Measurement};
pub use vet::{Explainable, Refusal, SqlMode, TableName, vet};
pub use workload::Workload;
