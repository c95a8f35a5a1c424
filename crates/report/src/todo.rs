//! What to do first, and a word or two on what is wrong with each class.

use serde::Serialize;
use slowlens_advisor::{IndexAdvice, QueryAdvice};
use slowlens_core::{GroupBy, ReviewState};

use crate::{Class, PatternEvidence, Report, ScanEvidence, index_gain, rewrite_gain, scan, units};

const MAX_TODOS: usize = 4;
/// Less of the load is not worth anyone's first minute.
const MIN_LOAD: f64 = 0.01;

#[derive(Clone, Debug, Serialize)]
pub struct Todo {
    /// What to do, in one sentence.
    pub action: String,
    pub reason: String,
    /// The share of the load that it concerns.
    pub load: f64,
    /// The ids of the classes, the heaviest first.
    pub classes: Vec<String>,
    /// A statement that does it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ddl: Option<String>,
}

impl Report {
    /// The most load first. Ignored classes are left out.
    pub fn todos(&self) -> Vec<Todo> {
        if self.group_by != GroupBy::Class {
            return Vec::new();
        }
        let is_open = |class: &&Class| {
            class.review.as_ref().is_none_or(|review| review.state != ReviewState::Ignored)
        };
        let open: Vec<_> = self.advised().iter().filter(is_open).collect();
        let indexes = self.advice.iter().flat_map(|advice| &advice.indexes);
        let mut todos: Vec<_> = indexes.filter_map(|index| add_index(index, &open)).collect();
        let uncured: Vec<_> = open
            .iter()
            .filter(|class| todos.iter().all(|todo| !todo.classes.contains(&class.id)))
            .collect();
        todos.extend(uncured.into_iter().map(|class| self.look_at(class)));
        todos.retain(|todo| todo.load >= MIN_LOAD);
        todos.sort_by(|a, b| b.load.total_cmp(&a.load));
        todos.truncate(MAX_TODOS);
        todos
    }

    /// From the plan where there is one, and otherwise from the log.
    pub fn badges(&self, class: &Class) -> Vec<String> {
        let mut badges: Vec<_> = match self.advice_on(class).filter(|query| query.analysed) {
            Some(query) => query.findings.iter().map(|finding| finding.kind.to_string()).collect(),
            None if self.group_by != GroupBy::Class => Vec::new(),
            None => match scan::in_log(&class.figures.metrics, class.count) {
                Some(ScanEvidence::Rows) => vec!["likely scan".to_owned()],
                evidence => evidence.map(|_| "full scan".to_owned()).into_iter().collect(),
            },
        };
        let patterns = self.patterns.iter().filter(|pattern| pattern.id == class.id);
        badges.extend(patterns.map(|pattern| {
            if pattern.batched().is_some() { "N+1" } else { "lock wait" }.to_owned()
        }));
        let mut seen = std::collections::HashSet::new();
        badges.retain(|badge| seen.insert(badge.clone()));
        badges
    }

    pub fn advice_on(&self, class: &Class) -> Option<&QueryAdvice> {
        self.advice.as_ref()?.queries.iter().find(|query| query.id == class.id)
    }

    /// For a class that no new index serves.
    fn look_at(&self, class: &Class) -> Todo {
        let (label, metrics, query) = (
            &class.label,
            &class.figures.metrics,
            self.advice_on(class).filter(|query| query.analysed),
        );
        let pattern = self
            .patterns
            .iter()
            .find(|pattern| pattern.id == class.id && !self.pile_ups.is_minor(pattern));
        let calls = units::counted(class.count, "call", "calls");
        let (action, reason) = if let Some(rewrite) = query.and_then(|query| query.rewrites.first())
        {
            let and = if rewrite.needs.is_empty() {
                ""
            } else {
                ", and add the index that it then needs"
            };
            (format!("Rewrite {label}{and}."), format!("The gain: {}.", rewrite_gain(rewrite)))
        } else if let Some(pattern) = pattern {
            let verb = if matches!(pattern.evidence, PatternEvidence::NPlusOne { .. }) {
                "Batch"
            } else {
                "Find what blocks"
            };
            (format!("{verb} {label}."), pattern.message.clone())
        } else if let Some(finding) = query.and_then(|query| query.findings.first()) {
            (format!("Look at {label}."), finding.message.clone())
        } else if query.is_none() && scan::in_log(metrics, class.count).is_some() {
            let [read, sent] = ["rows_examined", "rows_sent"]
                .map(|name| units::count(metrics.get(name).map_or(0.0, |rows| rows.mean.round())));
            let sent = if sent == "0" { String::new() } else { format!(" and sends {sent}") };
            (
                format!("Find an index for {label}."),
                format!("Each of its {calls} reads about {read} rows{sent}."),
            )
        } else {
            let each = metrics
                .query_time()
                .map(|time| format!(", of {} on average", units::seconds(time.mean)));
            (format!("Look at {label}."), format!("It has {calls}{}.", each.unwrap_or_default()))
        };
        Todo { action, reason, load: class.load, classes: vec![class.id.clone()], ddl: None }
    }
}

fn add_index(index: &IndexAdvice, classes: &[&Class]) -> Option<Todo> {
    let mut served: Vec<_> =
        classes.iter().filter(|class| index.classes.contains(&class.id)).collect();
    served.sort_by(|a, b| b.load.total_cmp(&a.load));
    let more =
        if served.len() > 1 { format!(" and {} more", served.len() - 1) } else { String::new() };
    let label = &served.first()?.label;
    Some(Todo {
        action: format!("Add an index on {} ({}).", index.table, index.columns.join(", ")),
        reason: match index.rows_after {
            Some(_) => format!(
                "For {label}{more}: {}.",
                index_gain(&IndexAdvice { size_bytes: None, insert_time: None, ..index.clone() })
            ),
            None => format!("It should serve {label}{more}; no rows were counted."),
        },
        load: served.iter().map(|class| class.load).sum(),
        classes: served.iter().map(|class| class.id.clone()).collect(),
        ddl: Some(index.ddl.clone()),
    })
}
