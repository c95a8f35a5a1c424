//! `--output json` and `json-anon`. Figures are strings there, and only times have decimals.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use slowlens_core::Unit;

use crate::distill::distill;
use crate::ranking::statistic;
use crate::{PtClass, PtGrouping, Recording, Reported};

const STATISTICS: [&str; 7] = ["sum", "min", "max", "avg", "pct_95", "stddev", "median"];

pub struct JsonOptions<'a> {
    pub recording: &'a Recording,
    /// Names and sizes.
    pub files: &'a [(String, u64)],
    pub is_anonymous: bool,
}

pub fn write(
    out: &mut impl Write,
    grouping: &PtGrouping,
    items: &[Reported<'_>],
    options: &JsonOptions<'_>,
) -> io::Result<()> {
    let files = options.files.iter().map(|(name, size)| json!({"name": name, "size": size}));
    let report = json!({
        "global": {
            "files": files.collect::<Value>(),
            "query_count": grouping.total.stats.count,
            "unique_query_count": grouping.classes.len(),
            "metrics": metrics(&grouping.total, None, options.recording),
        },
        "classes": items.iter().map(|item| class(grouping, item, options)).collect::<Value>(),
    });
    writeln!(out, "\n{report}")
}

fn class(grouping: &PtGrouping, item: &Reported<'_>, options: &JsonOptions<'_>) -> Value {
    let Reported { class, sample, .. } = item;
    let mut metrics = metrics(class, Some(&grouping.total), options.recording);
    for name in class.texts.keys() {
        let last = class.text_range(name).map(|[_, last]| last);
        metrics.insert(name.clone(), json!({"value": last}));
    }
    let name = match options.is_anonymous {
        true => grouping.anonymous_name(&item.name, sample),
        false => item.name.clone(),
    };
    let mut object = json!({
        "attribute": grouping.attribute,
        "checksum": item.id,
        "fingerprint": name,
        "query_count": class.stats.count,
        "metrics": metrics,
        "histograms": {"Query_time": class.histogram},
    });
    if let Some((first, last)) = class.clocks {
        (object["ts_min"], object["ts_max"]) = (first.shown().into(), last.shown().into());
    }
    if !grouping.is_by_fingerprint() {
        return object;
    }
    let shown = match options.is_anonymous {
        true => slowlens_fingerprint::redact(&sample.sql),
        false => sample.sql.clone(),
    };
    object["distillate"] = distill(shown.as_bytes()).into();
    let tables: Vec<_> = (item.table_statements().into_iter())
        .map(|[status, create]| json!({"status": status + "\\G", "create": create + "\\G"}))
        .collect();
    if !tables.is_empty() {
        object["tables"] = tables.into();
    }
    if !options.is_anonymous {
        object["example"] = json!({
            "query": item.statement(),
            "ts": class.worst_place.clock.map(|clock| clock.shown()),
            "Query_time": format!("{:.6}", class.worst_place.query_nanos as f64 / 1e9),
        });
    }
    object
}

/// `total` is given for a class.
fn metrics(class: &PtClass, total: Option<&PtClass>, recording: &Recording) -> Map<String, Value> {
    let metrics = class.stats.metrics().map(|(metric, summary)| {
        let shown = |figure: f64| match metric.unit() {
            Unit::Seconds => format!("{figure:.6}"),
            _ => format!("{:.0}", figure.trunc()),
        };
        let figures = if metric.unit() == Unit::Flag {
            json!({ if total.is_some() { "yes" } else { "cnt" }: summary.sum.to_string() })
        } else {
            let all = total.and_then(|total| total.stats.get(metric));
            (STATISTICS.into_iter())
                .filter_map(|name| Some((name, statistic((metric, summary), name)?)))
                .chain(all.map(|all| ("pct", summary.count as f64 / all.count as f64)))
                .map(|(name, figure)| (name, shown(figure)))
                .collect()
        };
        (recording.spelling(metric).to_owned(), figures)
    });
    metrics.collect()
}
