//! How one class fares on each server, and where it stands out.

use serde::Serialize;
use slowlens_core::{Digest, Metric, Outlier, RankedRow, Summary};

#[derive(Clone, Debug, Serialize)]
pub struct SourceView {
    pub name: String,
    pub count: u64,
    /// Its share of the class's load, from 0 to 1.
    pub load: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p95_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_rows_examined: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outlier: Option<Outlier>,
}

impl SourceView {
    /// Of a digest of one class by source, in its order.
    pub fn all(digest: &Digest) -> Vec<Self> {
        let outliers =
            Outlier::among(&digest.rows.iter().map(|row| &row.figures.stats).collect::<Vec<_>>());
        let seconds = |nanos| Metric::QUERY_TIME.unit().scale(nanos);
        let source = |(row, outlier): (&RankedRow, _)| {
            let (stats, times) = (&row.figures.stats, row.figures.stats.get(Metric::QUERY_TIME));
            Self {
                name: row.name.clone(),
                count: stats.count,
                load: stats.share_of(&digest.total.stats),
                mean_seconds: times.map(|times| seconds(times.mean())),
                p95_seconds: times
                    .and_then(|times| times.percentile(95))
                    .map(|nanos| seconds(nanos as f64)),
                mean_rows_examined: stats.get(Metric::ROWS_EXAMINED).map(Summary::mean),
                outlier,
            }
        };
        digest.rows.iter().zip(outliers).map(source).collect()
    }
}
