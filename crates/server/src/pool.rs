//! Lends out the connections to the store, each to one request at a time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use slowlens_app::Error;
use slowlens_store::{Interrupter, Store};
use tokio::sync::Semaphore;

use crate::failure::HttpError;

/// So many requests read the store at a time as there are connections.
#[derive(Clone)]
pub struct Pool {
    idle: Arc<Mutex<Vec<Store>>>,
    turns: Arc<Semaphore>,
}

/// Ends the work of a request that was abandoned or took too long, unless it is done.
struct Abandon(Arc<Mutex<Option<Interrupter>>>);

impl Pool {
    pub fn new(stores: Vec<Store>) -> Self {
        Self { turns: Arc::new(Semaphore::new(stores.len())), idle: Arc::new(Mutex::new(stores)) }
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, HttpError> {
        // Waiting here, and not on a thread, lets an abandoned request leave the queue.
        let turn = Arc::clone(&self.turns).acquire_owned().await.map_err(HttpError::internal)?;
        let mut store = lock(&self.idle)
            .pop()
            .ok_or_else(|| HttpError::internal("a connection to the store was lost"))?;
        let abandon = Abandon(Arc::new(Mutex::new(Some(store.interrupter()))));
        let (idle, interrupter) = (Arc::clone(&self.idle), Arc::clone(&abandon.0));
        let task = tokio::task::spawn_blocking(move || {
            let result = work(&mut store);
            lock(&interrupter).take();
            lock(&idle).push(store);
            drop(turn);
            result
        });
        Ok(task.await.map_err(HttpError::internal)??)
    }
}

impl Drop for Abandon {
    fn drop(&mut self) {
        lock(&self.0).iter().for_each(Interrupter::interrupt);
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
