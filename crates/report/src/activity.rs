//! What a server is busy with now. Its serde form is the JSON of `slowlens activity`.

mod blocker;
mod notices;
mod verdict;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use slowlens_activity::{ClassLoad, Overview, Statement};
use slowlens_advisor::Server;
use slowlens_core::Notice;
use slowlens_fingerprint::{redact, redact_fingerprint};

pub use self::blocker::{BlockerView, Remedy, WaiterView};
pub use self::verdict::ServerState;
use crate::label::label;
use crate::model::SCHEMA_VERSION;
use crate::{Report, SampleView, units};

#[derive(Clone, Debug, Serialize)]
pub struct ActivityReport {
    pub schema_version: u32,
    pub server: Server,
    pub start: Timestamp,
    pub seconds: f64,
    /// How often the sessions were read.
    pub observations: usize,
    pub state: ServerState,
    pub verdict: String,
    #[serde(flatten)]
    pub sessions: Sessions,
    /// Those that the server broke during the period.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadlocks: Option<u64>,
    pub blockers: Vec<BlockerView>,
    pub classes: Vec<ActiveClass>,
    pub notices: Vec<Notice>,
    /// The classes that were at work, with the advice for them.
    #[serde(rename = "advice", skip_serializing_if = "Option::is_none", serialize_with = "advice")]
    pub advised: Option<Report>,
}

/// Mean numbers of sessions.
#[derive(Clone, Debug, Serialize)]
pub struct Sessions {
    pub load: f64,
    pub working: f64,
    /// For a lock.
    pub waiting: f64,
    /// The load of each second from the report's start.
    pub over_time: Vec<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ActiveClass {
    pub rank: usize,
    pub id: String,
    pub fingerprint: String,
    pub label: String,
    #[serde(flatten)]
    pub sessions: Sessions,
    /// The longest that one of its statements had been running.
    pub longest_seconds: u64,
    pub sample: SampleView,
}

/// Who looked at which server, and how.
#[derive(Clone, Debug)]
pub struct Observer {
    pub server: Server,
    /// Quoted for a GRANT.
    pub account: String,
    pub redacts: bool,
    /// The longest pause between two observations, if slow answers made it longer than usual.
    pub backed_off_seconds: Option<f64>,
}

impl ActivityReport {
    pub fn new(overview: &Overview, observer: &Observer, mut advised: Option<Report>) -> Self {
        let redacts = observer.redacts;
        if redacts {
            advised.iter_mut().for_each(Report::redact);
        }
        let classes = overview.classes.iter().zip(1..);
        let mut report = Self {
            schema_version: SCHEMA_VERSION,
            server: observer.server.clone(),
            start: overview.start.timestamp(),
            seconds: rounded(overview.seconds),
            observations: overview.observations,
            state: ServerState::Quiet,
            verdict: String::new(),
            sessions: Sessions::new(&overview.all),
            deadlocks: overview.deadlocks,
            blockers: (overview.jams.iter())
                .map(|jam| BlockerView::new(jam, &overview.blind_spots, redacts))
                .collect(),
            classes: classes.filter_map(|(it, rank)| ActiveClass::new(it, rank, redacts)).collect(),
            notices: Vec::new(),
            advised,
        };
        (report.state, report.verdict) = verdict::verdict(&report, overview);
        report.notices = notices::notices(&report, overview, observer);
        report
    }

    /// The server, the period and the load, in a few words each.
    pub fn headline(&self) -> Vec<String> {
        let Sessions { working, waiting, .. } = self.sessions;
        vec![
            self.server.to_string(),
            format!("{} UTC, for {}", self.start.strftime("%H:%M:%S"), self.period()),
            format!("sessions: {} working, {} waiting", mean(working), mean(waiting)),
        ]
    }

    /// Whether the blocker at this place is only another guess at the holder of an earlier one's lock.
    pub fn repeats_waiters(&self, at: usize) -> bool {
        self.blockers[..at].iter().any(|earlier| earlier.is_rival_of(&self.blockers[at]))
    }

    fn period(&self) -> String {
        age(self.seconds.round() as u64)
    }
}

impl Sessions {
    fn new(load: &ClassLoad) -> Self {
        Self {
            load: rounded(load.load()),
            working: rounded(load.working),
            waiting: rounded(load.waiting),
            over_time: load.over_time.iter().copied().map(rounded).collect(),
        }
    }
}

impl ActiveClass {
    fn new(load: &ClassLoad, rank: usize, redacts: bool) -> Option<Self> {
        let (statement, sender) = load.samples.first()?;
        let (fingerprint, sql) = texts(statement, redacts);
        let private = |name: &Option<String>| if redacts { None } else { name.clone() };
        Some(Self {
            rank,
            id: statement.class.to_string(),
            label: label(&fingerprint),
            fingerprint,
            sessions: Sessions::new(load),
            longest_seconds: load.longest_seconds,
            sample: SampleView {
                sql,
                database: sender.database.clone(),
                user: private(&sender.user),
                host: private(&sender.host),
                time: None,
                query_time: None,
                truncated: statement.truncated,
            },
        })
    }
}

/// A mean number of sessions, like `29.5` or `0.03`.
pub fn mean(sessions: f64) -> String {
    match sessions {
        0.005..0.095 => format!("{sessions:.2}"),
        _ if sessions > 0.0 && sessions < 0.005 => "<0.01".to_owned(),
        _ => units::count(sessions),
    }
}

/// Servers give ages in whole seconds.
pub fn age(seconds: u64) -> String {
    if seconds == 0 { "under 1s".to_owned() } else { units::seconds(seconds as f64) }
}

/// The fingerprint and the statement.
fn texts(statement: &Statement, redacts: bool) -> (String, String) {
    let Statement { sql, fingerprint, truncated, .. } = statement;
    if redacts {
        (redact_fingerprint(fingerprint, (!truncated).then_some(sql)), redact(sql))
    } else {
        (fingerprint.clone(), sql.clone())
    }
}

/// Further digits would be noise of the sampling.
fn rounded(figure: f64) -> f64 {
    (figure * 1000.0).round() / 1000.0
}

fn advice<S: Serializer>(advised: &Option<Report>, serializer: S) -> Result<S::Ok, S::Error> {
    advised.as_ref().map(|report| &report.advice).serialize(serializer)
}
