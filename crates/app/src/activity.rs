//! Watches a server's sessions, at a pace that costs it little.

use std::time::{Duration, Instant};

use slowlens_activity::{Activity, ClassLoad, Overview};
use slowlens_core::{Aggregator, Client, Event, Limit, NameDigits, PileUp, Selection, Sink};
use slowlens_mysql::{Adviser, Dsn, Sampler};
use slowlens_report::{ActivityReport, Observer, Report};

use crate::{Error, advise};

/// For someone who is looking.
pub const INTERVAL: Duration = Duration::from_millis(250);
/// The period that a verdict is on, unless another is asked for.
pub const PERIOD: Duration = Duration::from_secs(10);
pub const MAX_PERIOD: Duration = Duration::from_secs(3600);
/// Each observation is followed by a pause this many times as long, so a struggling server is asked less.
const REST_FACTOR: u32 = 10;
/// Mean sessions at work. A class with fewer is not what makes the server slow.
const ADVISED_LOAD: f64 = 0.1;
const MAX_ADVISED: usize = 10;

pub struct Watcher {
    dsn: Dsn,
    digits: NameDigits,
    interval: Duration,
    /// `None` after a failure, until the next look.
    sampler: Option<Sampler>,
    last_look: Option<Instant>,
    activity: Activity,
    observer: Observer,
}

impl Watcher {
    pub async fn start(
        dsn: &Dsn,
        digits: NameDigits,
        interval: Duration,
        redacts: bool,
    ) -> Result<Self, Error> {
        let sampler = Sampler::start(dsn, digits).await?;
        let (server, account) = (sampler.server().clone(), sampler.account.clone());
        Ok(Self {
            dsn: dsn.clone(),
            digits,
            interval,
            sampler: Some(sampler),
            last_look: None,
            activity: Activity::default(),
            observer: Observer { server, account, redacts, backed_off_seconds: None },
        })
    }

    /// Observes once, and gives the pause that is due. It can be called again after a failure.
    pub async fn look(&mut self) -> Result<Duration, Error> {
        let (sampler, last_look) = (self.sampler.take(), self.last_look.take());
        let mut sampler = match sampler {
            Some(sampler) => sampler,
            None => Sampler::start(&self.dsn, self.digits).await?,
        };
        let started = Instant::now();
        let observation = sampler.observe().await?;
        let rest = started.elapsed() * REST_FACTOR;
        self.activity.add(&observation, last_look.map_or(self.interval, |last| started - last));
        (self.sampler, self.last_look) = (Some(sampler), Some(started));
        if rest > self.interval.max(Duration::from_secs(1)) {
            let longest = self.observer.backed_off_seconds.get_or_insert(0.0);
            *longest = longest.max(rest.as_secs_f64());
        }
        Ok(rest.max(self.interval))
    }

    /// Looks for a period, or until `cancelled` ends. What was seen before a failure stays.
    pub async fn watch(
        &mut self,
        period: Duration,
        cancelled: impl Future<Output = ()>,
        progress: impl Fn(Duration),
    ) -> Result<(), Error> {
        let started = Instant::now();
        let looks = async {
            loop {
                let (pause, left) = (self.look().await?, period.saturating_sub(started.elapsed()));
                progress(started.elapsed());
                // Only the usual pause may be cut short.
                if left.is_zero() || pause > left + self.interval {
                    return Ok(());
                }
                tokio::time::sleep(pause.min(left)).await;
            }
        };
        tokio::select! {
            ended = looks => ended,
            () = cancelled => Ok(()),
        }
    }

    pub async fn close(&mut self) {
        if let Some(sampler) = self.sampler.take() {
            sampler.close().await;
        }
    }

    /// Those that go on, the worst first.
    pub fn pile_ups(&self) -> impl Iterator<Item = &PileUp> {
        self.activity.pile_ups()
    }

    /// For a watcher that goes on and on.
    pub fn keep_last(&mut self, period: Duration) {
        self.activity.keep_last(period);
    }

    pub fn overview(&self, period: Duration) -> Overview {
        self.activity.overview(period)
    }

    pub fn report(&self, overview: &Overview, advised: Option<Report>) -> ActivityReport {
        ActivityReport::new(overview, &self.observer, advised)
    }
}

/// Advice for the classes that were at work, with their running statements as the samples.
pub async fn advise(
    adviser: &Adviser,
    overview: &Overview,
    digits: NameDigits,
) -> Result<Option<Report>, Error> {
    // A plan would join the queue for a metadata lock, and no index helps a statement that waits.
    let is_work =
        |class: &ClassLoad| class.working >= ADVISED_LOAD && class.working > class.waiting;
    let ranked = overview.classes.iter().zip(1..);
    let classes: Vec<_> = ranked.filter(|(class, _)| is_work(class)).take(MAX_ADVISED).collect();
    if classes.is_empty() || overview.jams.iter().any(|jam| !jam.has_ended) {
        return Ok(None);
    }
    let limit = Limit::Rows(MAX_ADVISED);
    let mut sink =
        Aggregator::new(&Selection { limit, digits, has_samples: true, ..Selection::default() });
    classes.iter().for_each(|(class, _)| emit(class, &mut sink));
    let mut report =
        Report::new(sink.finish(Vec::new()).map_err(|error| Error::usage(error.to_string()))?);
    for class in &mut report.classes {
        let is_same =
            |load: &ClassLoad| load.samples.iter().any(|(it, _)| it.class.to_string() == class.id);
        if let Some((load, rank)) = classes.iter().find(|(load, _)| is_same(load)) {
            (class.rank, class.load) = (*rank, load.load() / overview.all.load());
        }
    }
    report.classes.sort_by_key(|class| class.rank);
    report.advice = Some(advise::ask(adviser, &report.queries()).await?);
    Ok(Some(report))
}

/// Each sighting stands for an event, since neither the calls nor their times are known.
fn emit(class: &ClassLoad, sink: &mut impl Sink) {
    let weight = class.sightings / class.samples.len().max(1) as u64;
    for (statement, sender) in &class.samples {
        let [database, user, host] = [&sender.database, &sender.user, &sender.host]
            .map(|name| name.as_deref().map(str::as_bytes));
        let event = Event {
            class: statement.class,
            fingerprint: statement.fingerprint.as_bytes(),
            sql: statement.sql.as_bytes(),
            truncated: statement.truncated,
            start: None,
            client: Client { database, user, host, connection: None },
            metrics: &[],
            origin: Default::default(),
        };
        sink.scaled(&event, weight.try_into().unwrap_or(u32::MAX));
    }
}
