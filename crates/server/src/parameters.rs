//! A request's query parameters. They are a page's whole state, so its links carry them on.

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use slowlens_core::{Selection, SelectionError};

#[derive(Clone, Debug, Default)]
pub(crate) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn over(&self, defaults: &Selection) -> Result<Selection, SelectionError> {
        let mut selection = defaults.clone();
        for (name, value) in &self.0 {
            selection.set(name, value)?;
        }
        Ok(selection)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes a parameter out, and gives its last value.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        let named = self.0.extract_if(.., |(known, _)| known.replace('_', "-") == name);
        named.last().map(|(_, value)| value)
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.remove(name);
        changed.0.push((name.to_owned(), value.to_owned()));
        changed
    }

    pub fn href(&self, path: &str) -> String {
        if self.is_empty() {
            return path.to_owned();
        }
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish();
        format!("{path}?{query}")
    }
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let query = parts.uri.query().unwrap_or_default();
        Ok(Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect()))
    }
}
