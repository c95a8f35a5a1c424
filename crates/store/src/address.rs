//! Where a store is.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::clickhouse::Url;

/// A path or a URL. It shows no credentials, and a faulty URL is reported when the store is opened,
/// since a parser of arguments would repeat it.
#[derive(Clone)]
pub struct Address(pub(crate) StoreLocation);

#[derive(Clone)]
pub(crate) enum StoreLocation {
    File(PathBuf),
    ClickHouse(Result<Url, &'static str>),
}

impl Address {
    /// `None` for a server.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            StoreLocation::File(path) => Some(path),
            StoreLocation::ClickHouse(_) => None,
        }
    }
}

impl From<OsString> for Address {
    fn from(text: OsString) -> Self {
        Self(match text.to_string_lossy() {
            // Taken for a path, a mistyped URL would be shown with its password.
            url if ["://", "clickhouse:", "clickhouses:"].iter().any(|sign| url.contains(sign)) => {
                StoreLocation::ClickHouse(Url::parse(&url))
            }
            _ => StoreLocation::File(text.into()),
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
        Self(StoreLocation::File(path.to_owned()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            StoreLocation::File(path) => path.display().fmt(f),
            StoreLocation::ClickHouse(Ok(url)) => url.fmt(f),
            StoreLocation::ClickHouse(Err(_)) => f.write_str("at that URL"),
        }
    }
}
