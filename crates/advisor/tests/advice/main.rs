//! Advice from end to end, with no server: from dumps, and from evidence that servers once gave.

mod dump_and_log;
mod from_dump;
mod recorded;
mod stages;
mod tenants;

use slowlens_advisor::{Advice, DumpSource, Inquiry, Query, QuerySample, Schema};

/// A class of 100 calls in `shop`, each of which examined and sent so many rows.
fn query(sql: &str, examined: Option<f64>, sent: Option<f64>) -> Query {
    Query {
        id: sql.into(),
        sample: QuerySample { sql: sql.into(), database: Some("shop".into()), truncated: false },
        calls: 100,
        rows_examined: examined,
        rows_sent: sent,
        ..Query::default()
    }
}

fn advise(dump: &str, queries: &[Query]) -> Advice {
    let schema = Schema::parse(dump.as_bytes()).unwrap();
    let (mut source, evidence) = DumpSource::open(&schema, queries);
    let mut inquiry = Inquiry::new(evidence, Some(&mut source));
    slowlens_advisor::advise(&mut inquiry, queries, None, &|_| {})
}
