//! What became of earlier advice, in words.

use slowlens_advisor::{CallMeans, ClassEffect, IndexState, IndexVerdict};

use crate::{index_gain, units};

pub struct VerdictView<'a> {
    pub verdict: &'a IndexVerdict,
    /// Like `Applied`.
    pub state: &'static str,
    /// Like `shop.clients (status)`.
    pub subject: String,
    pub sentences: Vec<String>,
}

impl<'a> VerdictView<'a> {
    pub fn new(verdict: &'a IndexVerdict) -> Self {
        let (index, day) = (&verdict.index, verdict.advised.split('T').next().unwrap_or_default());
        let name = verdict.name.as_deref().unwrap_or(&index.name);
        let (state, first) = match verdict.state {
            IndexState::NotApplied => (
                "Not applied",
                format!("Advised on {day}. The table has no index on these columns."),
            ),
            IndexState::Unknown => {
                ("Not known", format!("Advised on {day}. Its table could not be read."))
            }
            IndexState::Applied => ("Applied", format!("Advised on {day}, and built as {name}.")),
            IndexState::Unused => (
                "Applied, and unused",
                format!(
                    "Built as {name}, but in the plan of none of the queries that it was advised for. Others may use it."
                ),
            ),
            IndexState::Slower => (
                "Applied, and followed by a slower query",
                format!("Built as {name}. Something else may have changed at that time too."),
            ),
        };
        let mut sentences = vec![first];
        if verdict.is_partial {
            sentences.push("That index has only the first of these columns.".to_owned());
        }
        if verdict.name.is_some() {
            sentences.extend(verdict.classes.iter().map(effect));
            sentences.push(match index.rows_after.is_some() || index.seconds_after.is_some() {
                true => format!("Predicted: {}.", index_gain(index)),
                false => "No figure was predicted, since no rows were counted.".to_owned(),
            });
        }
        let table = [&*index.database, &index.table].join(".");
        let subject = format!("{} ({})", table.trim_start_matches('.'), index.columns.join(", "));
        Self { verdict, state, subject, sentences }
    }
}

fn effect(class: &ClassEffect) -> String {
    let means = |means: CallMeans| {
        let time = means.seconds.map(units::seconds);
        let rows = means.rows_examined.map(|rows| format!("{} rows read", units::count(rows)));
        let calls = units::counted(means.calls, "call", "calls");
        match time.into_iter().chain(rows).collect::<Vec<_>>().join(" and ") {
            none if none.is_empty() => format!("{calls} with no timings"),
            figures => format!("{figures} per call, over {calls}"),
        }
    };
    let before = class.before.map_or_else(|| "no logged call".to_owned(), means);
    let after = class.after.map_or_else(
        || "no call is known to be later than the index; it may now be too fast for the slow log, or not ingested yet".to_owned(),
        means,
    );
    format!(
        "{}{}. Before: {before}. After: {after}.",
        class.label,
        if class.is_slower { " is slower" } else { "" }
    )
}
