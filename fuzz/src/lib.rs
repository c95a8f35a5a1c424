//! What the fuzz targets of the readers share.

use std::num::NonZero;

use slowlens_core::{Aggregator, Digest, Selection};
use slowlens_pipeline::{LogFormat, Pipeline, ReadOptions};

/// No input may panic, and none may read differently in other chunks.
pub fn check(bytes: &[u8], format: Option<LogFormat>) {
    assert_eq!(digest(bytes, format, 4096), digest(bytes, format, 1 + bytes.len() % 97));
}

fn digest(bytes: &[u8], format: Option<LogFormat>, chunk_bytes: usize) -> Option<Digest> {
    thread_local! {
        // The defaults ask the system for its cores and its zone, which takes longer than a run.
        static DEFAULTS: (ReadOptions, Selection) = Default::default();
    }
    let (options, selection) = DEFAULTS.with(Clone::clone);
    let mut aggregator = Aggregator::new(&selection);
    let mut pipeline = Pipeline::new(ReadOptions {
        threads: NonZero::<usize>::MIN,
        chunk_bytes,
        format,
        ..options
    });
    let outcome = pipeline.read(bytes, &mut aggregator).ok()?;
    aggregator.finish(outcome.notices).ok()
}
