//! Lets readers share a page while the server is busy, so that twenty of them do not make it twenty
//! times. A lone reader always gets a new one, and so does every reader after a write.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};

use crate::failure::HttpError;
use crate::pool::lock;

/// A page names the version that it shows, so one that is followed catches up by itself.
const MAX_AGE: Duration = Duration::from_secs(3);
const MAX_PAGES: usize = 64;

/// By address. Its lock is held while the page is made.
type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Bytes)>>>;

#[derive(Default)]
pub(crate) struct SharedPages(Mutex<HashMap<String, Slot>>);

pub(crate) async fn share(
    State(pages): State<Arc<SharedPages>>,
    request: Request,
    next: Next,
) -> Response {
    if !request.method().is_safe() {
        let response = next.run(request).await;
        lock(&pages.0).clear();
        return response;
    }
    let path = request.uri().path();
    let is_of_store = ["/", "/advice", "/compare"].contains(&path) || path.starts_with("/classes/");
    if request.method() != Method::GET || !is_of_store {
        return next.run(request).await;
    }
    let (slot, is_busy) = pages.slot(request.uri().to_string());
    let mut page = slot.lock().await;
    if let Some((made, html)) = &*page
        && is_busy
        && made.elapsed() < MAX_AGE
    {
        return Html(html.clone()).into_response();
    }
    let (head, body) = next.run(request).await.into_parts();
    match to_bytes(body, usize::MAX).await {
        Ok(html) => {
            *page = head.status.is_success().then(|| (Instant::now(), html.clone()));
            (head, html).into_response()
        }
        Err(error) => HttpError::internal(error).into_response(),
    }
}

impl SharedPages {
    /// Also says whether another request is under way.
    fn slot(&self, address: String) -> (Slot, bool) {
        let mut slots = lock(&self.0);
        let is_in_use = |slot: &Slot| Arc::strong_count(slot) > 1;
        if slots.len() >= MAX_PAGES {
            slots.retain(|_, slot| is_in_use(slot));
        }
        let is_busy = slots.values().any(is_in_use);
        (Arc::clone(slots.entry(address).or_default()), is_busy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_request_under_way_makes_the_server_busy() {
        let pages = SharedPages::default();
        let (first, is_busy) = pages.slot("/".into());
        let (second, is_shared) = pages.slot("/".into());
        assert_eq!((is_busy, is_shared, Arc::ptr_eq(&first, &second)), (false, true, true));
        drop((first, second));
        assert!(!pages.slot("/advice".into()).1);
    }
}
