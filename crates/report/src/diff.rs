//! What every output of a diff shows. Its serde form is the JSON of `slowlens diff`.

mod new_scan;

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;
use slowlens_advisor::{ExplainRow, Query, QueryAdvice};
use slowlens_core::{
    Change, ClassId, Compared, Diff, Digest, GroupBy, Notice, RankedRow, ReviewState, Stats,
    UnixMicros,
};

use crate::label::label;
use crate::model::{SCHEMA_VERSION, query, whole_second};
use crate::{Metrics, ReviewView, SampleView, ScanEvidence, units};

#[derive(Clone, Debug, Serialize)]
pub struct DiffReport {
    pub schema_version: u32,
    pub before: DiffSide,
    pub after: DiffSide,
    pub notices: Vec<Notice>,
    /// The most added load first.
    pub classes: Vec<ComparedClass>,
    #[serde(skip)]
    pub group_by: GroupBy,
    /// Whether any class has a plan on both sides.
    #[serde(skip)]
    has_compared_plans: bool,
    /// Whether a plan was asked for on a table that is large enough for a scan to count.
    #[serde(skip)]
    has_large_table: bool,
}

/// One side of the diff.
#[derive(Clone, Debug, Serialize)]
pub struct DiffSide {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_seen: Option<Timestamp>,
    /// The range of a store's side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// What rates and loads are divided by.
    pub seconds: f64,
    pub classes: u64,
    #[serde(flatten)]
    pub figures: Rates,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rates {
    pub count: u64,
    pub per_second: f64,
    /// Seconds of query time per second: how many such queries run at once, on average.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load: Option<f64>,
    pub metrics: Metrics,
}

#[derive(Clone, Debug, Serialize)]
pub struct ComparedClass {
    pub id: String,
    pub fingerprint: String,
    pub label: String,

    pub change: Change,
    pub added_load: f64,
    pub before: Option<Rates>,
    pub after: Option<Rates>,
    /// Present if the class reads a whole table now, and did not before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_full_scan: Option<ScanEvidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_plan: Option<ChangedPlan>,
    /// Of the later period, if the class is in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<SampleView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<SampleView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewView>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ChangedPlan {
    pub before: Vec<ExplainRow>,
    pub after: Vec<ExplainRow>,
}

/// What `--fail-on` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Change(Change),
    NewFullScan,
    ChangedPlan,
}

impl DiffReport {
    /// Both digests must list all their rows. Logs have no `ranges` but those that their events show.
    pub fn new(
        names: [String; 2],
        digests: &[Digest; 2],
        ranges: Option<&[Range<UnixMicros>; 2]>,
    ) -> Self {
        let length =
            |range: &Range<UnixMicros>| (range.end.seconds() - range.start.seconds()).max(1) as f64;
        let lengths = ranges.map(|ranges| ranges.each_ref().map(length));
        let Diff { seconds, rows } = Diff::new(&digests[0], &digests[1], lengths);
        let group_by = digests[0].group_by.clone();
        let period = |side: usize| {
            let stats = &digests[side].total.stats;
            DiffSide {
                name: names[side].clone(),
                first_seen: stats.seen.map(|(first, _)| whole_second(first)),
                last_seen: stats.seen.map(|(_, last)| whole_second(last)),
                since: ranges.map(|ranges| ranges[side].start.timestamp()),
                until: ranges.map(|ranges| ranges[side].end.timestamp()),
                seconds: seconds[side],
                classes: digests[side].classes,
                figures: Rates::new(stats, seconds[side]),
            }
        };
        let class = |compared: &Compared<'_>| {
            let (row, is_class) = (compared.row(), group_by == GroupBy::Class);
            let rates = |row: Option<&RankedRow>, side: usize| {
                row.map(|row| Rates::new(&row.figures.stats, seconds[side]))
            };
            let (before, after) = (rates(compared.before, 0), rates(compared.after, 1));
            let scan = new_scan::from_log(compared.change, before.as_ref(), after.as_ref());
            ComparedClass {
                id: row.id.to_string(),
                fingerprint: row.name.clone(),
                label: if is_class { label(&row.name) } else { row.name.clone() },
                change: compared.change,
                added_load: compared.added_load,
                new_full_scan: if is_class { scan } else { None },
                before,
                after,
                changed_plan: None,
                sample: row.sample.clone().map(SampleView::new),
                example: row.example.clone().map(SampleView::example),
                review: row.review.clone().map(ReviewView::new),
            }
        };
        let mut notices =
            Notice::grouped(digests.iter().flat_map(|digest| digest.notices.clone()).collect());
        if digests
            .iter()
            .any(|digest| digest.total.stats.count > 0 && digest.total.stats.seen.is_none())
        {
            let message = "an input has no times, so both are taken to be one second long";
            notices.push(Notice::new("no_times", message));
        }
        let is_timed = digests[1].total.stats.query_nanos().is_some();
        if is_timed && rows.iter().any(|row| row.change == Change::Gone) {
            let message = "a slow log has only the calls that exceed long_query_time, so a class that is gone may still run, under that threshold";
            notices.push(Notice::new("under_threshold", message));
        }
        let (before, after) = (period(0), period(1));
        notices.extend([before.silence("earlier"), after.silence("later")].into_iter().flatten());
        Self {
            schema_version: SCHEMA_VERSION,
            before,
            after,
            notices,
            classes: rows.iter().map(class).collect(),
            group_by,
            has_compared_plans: false,
            has_large_table: false,
        }
    }

    /// The classes with anything to say of them, the most added load first. Past the limit, those
    /// whose load changed least are left out.
    pub fn changed(&self, limit: usize) -> Vec<&ComparedClass> {
        let mut changed: Vec<_> = self.classes.iter().filter(|class| class.has_changed()).collect();
        changed.sort_by(|a, b| b.added_load.abs().total_cmp(&a.added_load.abs()));
        changed.truncate(limit);
        changed.sort_by(|a, b| b.added_load.total_cmp(&a.added_load));
        changed
    }

    /// Like `1 new, 2 slower, 20 unchanged`.
    pub fn tally(&self) -> String {
        let counts = Change::ALL.into_iter().filter_map(|change| {
            let count = self.classes.iter().filter(|class| class.change == change).count();
            let name = if change == Change::Same { "unchanged" } else { change.name() };
            (count > 0).then(|| format!("{count} {name}"))
        });
        counts.collect::<Vec<_>>().join(", ")
    }

    /// The classes that trip a gate. Ignored ones never do.
    pub fn tripping(&self, gate: Gate) -> impl Iterator<Item = &ComparedClass> {
        self.classes.iter().filter(move |class| {
            class.trips(gate)
                && class.review.as_ref().is_none_or(|review| review.state != ReviewState::Ignored)
        })
    }

    /// Says which of the gates would pass whatever had changed.
    pub fn note_blind_gates(&mut self, gates: &[Gate]) {
        const INSTEAD: &str = "For a test suite, use `slowlens advise --fail-on full_scan` with a snapshot of production";
        let mut after = self.classes.iter().filter_map(|class| class.after.as_ref());
        let shows_scans = after.any(|rates| crate::scan::could_show(&rates.metrics));
        for &gate in
            gates.iter().filter(|&&gate| self.classes.iter().all(|class| !class.trips(gate)))
        {
            let cause = match gate {
                Gate::ChangedPlan if !self.has_compared_plans => {
                    "cannot trip: no class has a plan from both before and after. Only a store has those, from `advise --store`"
                }
                Gate::NewFullScan if !shows_scans && self.has_large_table => {
                    "cannot trip for an index that was dropped: the later log shows no query to read many rows, and only new and changed classes are explained"
                }
                Gate::NewFullScan if !shows_scans => {
                    "cannot trip: the later log shows no query to read many rows, as with tiny tables or a general log"
                }
                _ => continue,
            };
            self.notices.push(Notice::new(
                "cannot_trip",
                format!("--fail-on {} {cause}. {INSTEAD}", gate.name()),
            ));
        }
    }

    /// Takes what advice was given on each class before and after. Plans go before what the log suggests.
    pub fn add_plans(&mut self, mut advice: impl FnMut(ClassId) -> [Option<QueryAdvice>; 2]) {
        for class in self.classes.iter_mut().filter(|class| class.after.is_some()) {
            let Ok(id) = class.id.parse() else { continue };
            let [before, after] = advice(id);
            let Some(after) = after.filter(|after| after.analysed || !after.plan.is_empty()) else {
                continue;
            };
            class.new_full_scan = new_scan::from_plans(class, before.as_ref(), &after);
            self.has_large_table |= after.reads_large_table();
            let route = |plan: &[ExplainRow]| plan.iter().map(step_words).collect::<Vec<_>>();
            let before = before.map(|before| before.plan).unwrap_or_default();
            self.has_compared_plans |= !before.is_empty() && !after.plan.is_empty();
            if !before.is_empty() && !after.plan.is_empty() && route(&before) != route(&after.plan)
            {
                class.changed_plan = Some(ChangedPlan { before, after: after.plan });
            }
        }
    }
}

impl DiffSide {
    /// Like `2026-01-15 09:00 to 10:00 UTC`.
    pub fn times(&self) -> Option<String> {
        Some(units::period(self.since.or(self.first_seen)?, self.until.or(self.last_seen)?))
    }

    /// A quiet server and a gap in its logs look alike, and only the reader knows which it was.
    fn silence(&self, side: &str) -> Option<Notice> {
        const MIN_EVENTS: u64 = 10;
        let (first, last) = self.since.and(self.first_seen.zip(self.last_seen))?;
        let busy_seconds = (last.as_second() - first.as_second() + 1) as f64;
        let message = format!(
            "the {side} side has events only from {}; its rates count the rest as quiet, so if nothing was logged then, choose a shorter range",
            units::period(first, last)
        );
        (self.figures.count >= MIN_EVENTS && busy_seconds < self.seconds / 2.0)
            .then(|| Notice::new("quiet_range", message))
    }
}

impl Rates {
    fn new(stats: &Stats, seconds: f64) -> Self {
        Self {
            count: stats.count,
            per_second: stats.count as f64 / seconds,
            load: stats.query_nanos().map(|nanos| nanos as f64 / 1e9 / seconds),
            metrics: Metrics::new(stats),
        }
    }
}

impl ComparedClass {
    /// The titles of [`Self::figures`].
    pub const FIGURES: [&str; 4] = ["Calls/s", "Mean", "p95", "Examined"];

    fn trips(&self, gate: Gate) -> bool {
        match gate {
            Gate::Change(change) => self.change == change,
            Gate::NewFullScan => self.new_full_scan.is_some(),
            Gate::ChangedPlan => self.changed_plan.is_some(),
        }
    }

    pub fn has_changed(&self) -> bool {
        self.change != Change::Same || self.new_full_scan.is_some() || self.changed_plan.is_some()
    }

    /// Like `+1.2` or `-0.003`.
    pub fn added(&self) -> String {
        let sign = if self.added_load < 0.0 { "-" } else { "+" };
        format!("{sign}{}", units::rate(self.added_load.abs()))
    }

    /// Each like `2ms → 150ms`, or one figure where there is one period or no difference.
    pub fn figures(&self) -> [String; 4] {
        let figures: [fn(&Rates) -> Option<String>; 4] = [
            |rates| Some(units::rate(rates.per_second)),
            |rates| rates.metrics.mean("query_time").map(units::seconds),
            |rates| Some(units::seconds(rates.metrics.query_time()?.p95?.value())),
            |rates| rates.metrics.mean("rows_examined").map(units::count),
        ];
        figures.map(|figure| {
            match [&self.before, &self.after].map(|rates| rates.as_ref().and_then(figure)) {
                [Some(before), Some(after)] if before != after => format!("{before} → {after}"),
                [before, after] => after.or(before).unwrap_or_default(),
            }
        })
    }

    /// Sentences on a new scan, a changed plan and a review.
    pub fn remarks(&self) -> Vec<String> {
        let plan = self.changed_plan.as_ref().map(|ChangedPlan { before, after }| {
            let [before, after] = [before, after]
                .map(|plan| plan.iter().map(step_words).collect::<Vec<_>>().join(", then "));
            format!("The plan changed from {before} to {after}.")
        });
        let scan =
            self.new_full_scan.map(|evidence| new_scan::sentence(evidence, self.after.as_ref()));
        [scan, plan, self.review.as_ref().map(ReviewView::sentence)].into_iter().flatten().collect()
    }

    /// The sample, or else the example.
    pub fn statement(&self) -> Option<&SampleView> {
        self.sample.as_ref().or(self.example.as_ref())
    }

    /// The class as the advisor takes it.
    pub fn query(&self) -> Option<Query> {
        let after = self.after.as_ref()?;
        Some(query(&self.id, &self.fingerprint, self.statement()?, after.count, &after.metrics))
    }
}

impl Gate {
    pub fn all() -> impl Iterator<Item = Self> {
        let changes =
            Change::ALL.into_iter().filter(|&change| change != Change::Same).map(Self::Change);
        changes.chain([Self::NewFullScan, Self::ChangedPlan])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Change(change) => change.name(),
            Self::NewFullScan => "new-full-scan",
            Self::ChangedPlan => "changed-plan",
        }
    }
}

/// How a step finds its rows, without the estimates, which drift from day to day.
fn step_words(step: &ExplainRow) -> String {
    let table = step.table.as_deref().unwrap_or("no table");
    match (step.access.as_deref(), &step.key) {
        (Some("ALL"), _) => format!("a full scan of {table}"),
        (Some("index"), Some(key)) => format!("a scan of all of {key} on {table}"),
        (Some("range"), Some(key)) => format!("a range of {key} on {table}"),
        (_, Some(key)) => format!("a lookup by {key} on {table}"),
        (_, None) => table.to_owned(),
    }
}
