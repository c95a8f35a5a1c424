//! A server, and what its version can do.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Server {
    pub product: Product,
    /// Without the vendor's suffix, like `10.11.19`.
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Product {
    #[serde(rename = "MySQL")]
    MySql,
    #[serde(rename = "MariaDB")]
    MariaDb,
}

impl Server {
    /// Reads the value of `VERSION()`.
    pub fn from_version(text: &str) -> Self {
        let product = if text.contains("MariaDB") { Product::MariaDb } else { Product::MySql };
        Self { product, version: text.split('-').next().unwrap_or(text).to_owned() }
    }

    /// Older servers accept `DESC` in a key and ignore it.
    pub(crate) fn has_descending_keys(&self) -> bool {
        self.is_from([8, 0, 0], [10, 8, 0])
    }

    /// Whether a subquery can drive an UPDATE or DELETE of one table.
    pub(crate) fn joins_subqueries_of_writes(&self) -> bool {
        self.is_from([8, 0, 21], [11, 1, 0])
    }

    pub fn can_hide_indexes(&self) -> bool {
        self.is_from([8, 0, 0], [10, 6, 0])
    }

    pub(crate) fn has_hash_joins(&self) -> bool {
        self.is_from([8, 0, 18], [u32::MAX; 3])
    }

    pub(crate) fn has_functional_indexes(&self) -> bool {
        self.is_from([8, 0, 13], [u32::MAX; 3])
    }

    /// A number that the version lacks is taken to be the latest.
    fn is_from(&self, mysql: [u32; 3], mariadb: [u32; 3]) -> bool {
        let mut numbers = self.version.split('.').map(|part| part.parse().unwrap_or(0));
        let version = [(); 3].map(|()| numbers.next().unwrap_or(u32::MAX));
        version >= if self.product == Product::MySql { mysql } else { mariadb }
    }
}

/// Like `MariaDB 10.11.19`.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let product = match self.product {
            Product::MySql => "MySQL",
            Product::MariaDb => "MariaDB",
        };
        write!(f, "{product} {}", self.version)
    }
}
