//! Watches the database's sessions for the Now page, and only while someone looks at it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use slowlens_app::activity::{INTERVAL, PERIOD, Watcher};
use slowlens_app::{Error, advise};
use slowlens_core::NameDigits;
use slowlens_mysql::Dsn;
use slowlens_report::ActivityReport;
use tokio::sync::watch;

use crate::pool::lock;

/// What the chart covers.
const HISTORY: Duration = Duration::from_secs(120);
/// After the last request.
const LINGERING: Duration = Duration::from_secs(30);
/// A shorter look could not tell a blocker from a lock that changes hands.
const FIRST_REPORT: Duration = Duration::from_millis(1200);
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// Or the cause of a failure, in words that anyone may read.
pub(crate) type Seen = Result<Arc<Reports>, &'static str>;

pub struct Watching {
    dsn: Dsn,
    digits: NameDigits,
    redacts: bool,
    /// `None` while no one watches.
    last_asked: Mutex<Option<Instant>>,
    latest: watch::Sender<Option<Seen>>,
}

pub(crate) struct Reports {
    /// Of the last few seconds.
    pub now: ActivityReport,
    pub history: ActivityReport,
}

impl Watching {
    pub fn new(dsn: Dsn, digits: NameDigits, redacts: bool) -> Arc<Self> {
        let (last_asked, latest) = Default::default();
        Arc::new(Self { dsn, digits, redacts, last_asked, latest })
    }

    /// All readers share one connection.
    pub(crate) async fn latest(self: &Arc<Self>) -> Seen {
        let mut latest = self.latest.subscribe();
        if lock(&self.last_asked).replace(Instant::now()).is_none() {
            tokio::spawn(Arc::clone(self).run());
        }
        let seen = latest.wait_for(Option::is_some).await.ok().and_then(|seen| seen.clone());
        seen.unwrap_or(Err("The database server has not answered yet."))
    }

    async fn run(self: Arc<Self>) {
        while let Err(error) = self.watch().await {
            self.latest.send_replace(Some(Err(advise::public_cause(&error))));
            tokio::time::sleep(PERIOD).await;
            if self.ends() {
                return;
            }
        }
    }

    async fn watch(&self) -> Result<(), Error> {
        let mut watcher = Watcher::start(&self.dsn, self.digits, INTERVAL, self.redacts).await?;
        let mut due = Instant::now() + FIRST_REPORT;
        while !self.ends() {
            let pause = watcher.look().await?;
            if Instant::now() >= due || pause > REPORT_INTERVAL {
                due = Instant::now() + REPORT_INTERVAL - INTERVAL;
                watcher.keep_last(HISTORY);
                let [now, history] =
                    [PERIOD, HISTORY].map(|it| watcher.report(&watcher.overview(it), None));
                self.latest.send_replace(Some(Ok(Arc::new(Reports { now, history }))));
            }
            tokio::time::sleep(pause).await;
        }
        watcher.close().await;
        Ok(())
    }

    /// Whether the last reader has left. The next one then starts anew, and sees nothing stale.
    fn ends(&self) -> bool {
        let mut last_asked = lock(&self.last_asked);
        let ends = last_asked.take_if(|last| last.elapsed() > LINGERING).is_some();
        if ends {
            self.latest.send_replace(None);
        }
        ends
    }
}
