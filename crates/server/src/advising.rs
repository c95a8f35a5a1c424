//! Asks the database for advice in the background, and remembers it, so that browsing does not load the database.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use slowlens_advisor::{Advice, Query};
use slowlens_app::{advise, verdicts};
use slowlens_core::{Selection, UnixMicros};
use slowlens_mysql::Adviser;
use tokio::sync::watch;

use crate::failure::HttpError;
use crate::pool::{Pool, lock};

/// The advice page has a button for asking sooner, as after an index was added.
const ADVICE_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// Someone who has mended the connection will reload at once.
const FAILURE_LIFETIME: Duration = Duration::from_secs(5);
const CAPACITY: usize = 64;

type OpenAdviser = dyn Fn() -> Option<Adviser> + Send + Sync;

pub struct Advising {
    open: Box<OpenAdviser>,
    state: Mutex<Remembered>,
    /// The database sees one question at a time, however many pages are open.
    turn: tokio::sync::Mutex<()>,
    /// Counts the answers.
    answers: watch::Sender<u64>,
}

#[derive(Default)]
struct Remembered {
    adviser: Option<Adviser>,
    /// Each with the time at which it expires, the newest first.
    advice: VecDeque<(Arc<Advised>, Instant)>,
    failure: Option<(&'static str, Instant)>,
    /// About a view.
    is_asking: bool,
}

pub(crate) struct Advised {
    topic: Topic,
    pub advice: Advice,
    pub made: UnixMicros,
}

/// What advice was asked on. The best indexes for some events are not those for others.
pub(crate) struct Topic {
    /// See [`view`].
    pub view: String,
    pub classes: Vec<String>,
    /// Whether some of those are not among the view's top classes.
    pub has_extra: bool,
}

/// Equal for selections of the same events, once their times are fixed.
pub(crate) fn view(selection: &Selection) -> String {
    format!("{:?}", (&selection.filter, selection.digits))
}

impl Advising {
    /// `open` gives the adviser anew after [`Self::forget`], since a dump may have changed.
    pub fn new(
        adviser: Adviser,
        open: impl Fn() -> Option<Adviser> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let state = Mutex::new(Remembered { adviser: Some(adviser), ..Remembered::default() });
        Arc::new(Self {
            open: Box::new(open),
            state,
            turn: Default::default(),
            answers: watch::Sender::new(0),
        })
    }

    /// Advice on these classes for the view, or the cause of a recent failure. With `wider`, advice
    /// for that view serves too, and so does any with extra classes.
    pub(crate) fn remembered(
        &self,
        view: &str,
        wider: Option<&str>,
        classes: &[String],
    ) -> Option<Result<Arc<Advised>, &'static str>> {
        let (mut state, now) = (lock(&self.state), Instant::now());
        state.advice.retain(|&(_, expires)| expires > now);
        let serves = |topic: &Topic| {
            classes.iter().all(|class| topic.classes.contains(class))
                && (topic.view == view && (wider.is_some() || !topic.has_extra)
                    || Some(&*topic.view) == wider)
        };
        let serving = state
            .advice
            .iter()
            .map(|(advised, _)| advised)
            .filter(|advised| serves(&advised.topic));
        let best =
            serving.min_by_key(|advised| (advised.topic.view != view, advised.topic.has_extra));
        let failure = state.failure.filter(|&(_, expires)| expires > now);
        best.cloned().map(Ok).or(failure.map(|(cause, _)| Err(cause)))
    }

    pub(crate) fn is_asking(&self) -> bool {
        lock(&self.state).is_asking
    }

    /// Does nothing while another question runs. A task of its own outlives the request.
    pub(crate) fn ask(
        self: &Arc<Self>,
        topic: Topic,
        queries: Vec<Query>,
        pool: Pool,
        view: Selection,
    ) {
        if std::mem::replace(&mut lock(&self.state).is_asking, true) {
            return;
        }
        let (advising, runtime) = (Arc::clone(self), tokio::runtime::Handle::current());
        // Choosing indexes is work for the processor, which must not hold up the other requests.
        tokio::task::spawn_blocking(move || {
            let answer = runtime.block_on(async {
                let (adviser, mut advice) = advising.answer(&queries).await?;
                // A store that cannot be read or written costs only the history.
                let _ = add_to_history(&pool, view, &adviser, &mut advice).await;
                Ok(advice)
            });
            let mut state = lock(&advising.state);
            match answer {
                Ok(advice) => {
                    let advised = Arc::new(Advised { topic, advice, made: UnixMicros::now() });
                    state.advice.truncate(CAPACITY - 1);
                    state.advice.push_front((advised, Instant::now() + ADVICE_LIFETIME));
                }
                Err(cause) => state.failure = Some((cause, Instant::now() + FAILURE_LIFETIME)),
            }
            state.is_asking = false;
            advising.answers.send_modify(|answers| *answers += 1);
        });
    }

    pub(crate) async fn answer_pasted(&self, queries: &[Query]) -> Result<Advice, &'static str> {
        Ok(self.answer(queries).await?.1)
    }

    async fn answer(&self, queries: &[Query]) -> Result<(Adviser, Advice), &'static str> {
        let _turn = self.turn.lock().await;
        let known = lock(&self.state).adviser.clone();
        let adviser = known
            .or_else(|| (self.open)())
            .ok_or("The schema or the option file cannot be read again.")?;
        lock(&self.state).adviser = Some(adviser.clone());
        let mut advice =
            advise::ask(&adviser, queries).await.map_err(|error| advise::public_cause(&error))?;
        if advice.lost_server {
            return Err("The database server was lost before every query was analysed.");
        }
        advice.conceal();
        Ok((adviser, advice))
    }

    pub(crate) fn forget(&self) {
        let mut state = lock(&self.state);
        (state.adviser, state.advice, state.failure) = Default::default();
    }

    pub(crate) fn answers(&self) -> watch::Receiver<u64> {
        self.answers.subscribe()
    }
}

/// Gives the advice the verdicts on what was advised before, and then keeps it.
async fn add_to_history(
    pool: &Pool,
    view: Selection,
    adviser: &Adviser,
    advice: &mut Advice,
) -> Result<(), HttpError> {
    let mut advised = pool.run(|store| verdicts::advised(store)).await?;
    verdicts::look_for(adviser, &mut advised).await?;
    advice.verdicts = pool.run(move |store| verdicts::judge(store, &view, advised)).await?;
    let advice = advice.clone();
    pool.run(move |store| advise::keep_changes(store, &advice)).await
}
