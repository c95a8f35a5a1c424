//! Advice for the class pages, remembered so that reloading a page does not load the database.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use slowlens_advisor::{Advice, Query};
use slowlens_mysql::Adviser;
use tokio::task::JoinError;

/// Short enough that an index applied since then soon shows in the plan.
const ADVICE_LIFETIME: Duration = Duration::from_secs(60);
/// Someone who has mended the connection will reload at once.
const FAILURE_LIFETIME: Duration = Duration::from_secs(5);
const CAPACITY: usize = 256;

pub(crate) type Answer = Arc<Result<Advice, slowlens_mysql::Error>>;

pub(crate) struct AdviceCache {
    adviser: Adviser,
    /// Oldest first.
    entries: Mutex<VecDeque<Entry>>,
    /// Held while asking, so that the database sees one connection however many pages are open.
    turn: tokio::sync::Mutex<()>,
}

struct Entry {
    query: Query,
    answer: Answer,
    expires: Instant,
}

impl AdviceCache {
    pub fn new(adviser: Adviser) -> Arc<Self> {
        Arc::new(Self { adviser, entries: Mutex::default(), turn: tokio::sync::Mutex::default() })
    }

    pub async fn advise(self: &Arc<Self>, query: Query) -> Result<Answer, JoinError> {
        if let Some(answer) = self.remembered(&query) {
            return Ok(answer);
        }
        // A task of its own outlives the request, so a reload in mid-question waits for this answer.
        tokio::spawn(Arc::clone(self).ask(query)).await
    }

    async fn ask(self: Arc<Self>, query: Query) -> Answer {
        let _turn = self.turn.lock().await;
        if let Some(answer) = self.remembered(&query) {
            return answer;
        }
        let answer = Arc::new(self.adviser.advise(std::slice::from_ref(&query)).await);
        let lifetime = if answer.is_ok() { ADVICE_LIFETIME } else { FAILURE_LIFETIME };
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() == CAPACITY {
            entries.pop_front();
        }
        let expires = Instant::now() + lifetime;
        entries.push_back(Entry { query, answer: Arc::clone(&answer), expires });
        answer
    }

    fn remembered(&self, query: &Query) -> Option<Answer> {
        let now = Instant::now();
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.retain(|entry| entry.expires > now);
        entries.iter().find(|entry| entry.query == *query).map(|entry| Arc::clone(&entry.answer))
    }
}
