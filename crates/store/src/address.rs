//! Where a store is.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::clickhouse::Url;

/// A path or a URL. It shows no credentials, and a faulty URL is reported when the store is opened,
/// since a parser of arguments would repeat it.
#[derive(Clone)]
pub struct Address(pub(crate) Place);

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    ClickHouse(Result<Url, &'static str>),
}

impl Address {
    /// `None` for a server.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Place::File(path) => Some(path),
            Place::ClickHouse(_) => None,
        }
    }
}

impl From<OsString> for Address {
    fn from(text: OsString) -> Self {
        Self(match text.to_string_lossy() {
            // Taken for a path, a mistyped URL would be shown with its password.
            url if ["://", "clickhouse:", "clickhouses:"].iter().any(|sign| url.contains(sign)) => {
                Place::ClickHouse(Url::parse(&url))
            }
            _ => Place::File(text.into()),
        })
    }
}

impl From<&str> for Address {
    fn from(text: &str) -> Self {
        OsString::from(text).into()
    }
}

impl From<&Path> for Address {
    fn from(path: &Path) -> Self {
        Self(Place::File(path.to_owned()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) => path.display().fmt(f),
            Place::ClickHouse(Ok(url)) => url.fmt(f),
            Place::ClickHouse(Err(_)) => f.write_str("at that URL"),
        }
    }
}
