//! Which events count.

use regex::bytes::Regex;
use slowlens_fingerprint::{Tags, tables};

use crate::{ClassId, Client, Moment};

/// An event passes if it meets every condition. An empty list sets none.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub since: Option<Moment>,
    /// The first moment that is left out.
    pub until: Option<Moment>,
    pub databases: Vec<String>,
    pub users: Vec<String>,
    pub hosts: Vec<String>,
    /// Only a store knows the source of an event.
    pub sources: Vec<String>,
    /// Names of tags, each with the value that it must have.
    pub tags: Vec<(String, String)>,
    /// In order, like `hidden`.
    pub classes: Vec<ClassId>,
    pub hidden: Vec<ClassId>,
    /// Asks a store to hide the classes that are reviewed or ignored.
    pub unreviewed: bool,
    /// Matched against the fingerprint, which a store has too, and once per class.
    pub pattern: Option<Regex>,
    /// `DATABASE.TABLE`, `TABLE` in any database, or `.TABLE` where the log names no database.
    pub table: Option<String>,
}

/// Where the statements of a class use the table that a filter names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TableScope {
    Anywhere,
    /// They leave the database to the connection. An empty name stands for none.
    In(Box<str>),
    Nowhere,
}

impl Filter {
    /// The options whose values `--redact` hides.
    pub const PRIVATE: [&str; 3] = ["user", "host", "tag"];

    #[inline(always)]
    pub fn admits_client(&self, client: Client<'_>) -> bool {
        let admits = |wanted: &[String], name: Option<&[u8]>| {
            wanted.is_empty() || wanted.iter().any(|wanted| Some(wanted.as_bytes()) == name)
        };
        admits(&self.databases, client.database)
            && admits(&self.users, client.user)
            && admits(&self.hosts, client.host)
    }

    #[inline]
    pub fn admits_tags(&self, tags: &Tags) -> bool {
        self.tags.iter().all(|(name, value)| tags.get(name) == Some(value))
    }

    #[inline]
    pub fn admits_id(&self, class: ClassId) -> bool {
        (self.classes.is_empty() || self.classes.binary_search(&class).is_ok())
            && self.hidden.binary_search(&class).is_err()
    }

    /// The database that an event of this class must be in to pass the filter on a table.
    pub fn table_scope(&self, fingerprint: &[u8]) -> TableScope {
        let Some(wanted) = &self.table else { return TableScope::Anywhere };
        // Folded digits would end a name.
        let unfold = |text: &str| text.replace('?', "0");
        let (mut scope, whole) = (TableScope::Nowhere, unfold(wanted).to_lowercase());
        for name in tables(unfold(&String::from_utf8_lossy(fingerprint)).as_bytes()) {
            let table = name.table.to_lowercase();
            let wanted_database =
                whole.strip_suffix(&table).and_then(|rest| rest.strip_suffix('.'));
            match (wanted_database, name.database) {
                (None, _) if whole == table => return TableScope::Anywhere,
                (Some(wanted), Some(own)) if wanted == own.to_lowercase() => {
                    return TableScope::Anywhere;
                }
                (Some(_), None) => {
                    // As it was given: the name of a connection's database keeps its case.
                    let database = wanted.rsplitn(table.split('.').count() + 1, '.').last();
                    scope = TableScope::In(database.unwrap_or_default().into());
                }
                _ => {}
            }
        }
        scope
    }

    /// Whether it asks for nothing but times and sources.
    pub fn is_of_all(&self) -> bool {
        [&self.databases, &self.users, &self.hosts].iter().all(|names| names.is_empty())
            && [&self.classes, &self.hidden].iter().all(|ids| ids.is_empty())
            && self.tags.is_empty()
            && self.pattern.is_none()
            && self.table.is_none()
    }

    /// Each condition, as the name and the value of its option.
    pub fn options(&self) -> Vec<(&'static str, String)> {
        let time = |at: Option<Moment>| at.map(|at| at.to_string()).unwrap_or_default();
        let classes: Vec<_> = self.classes.iter().map(ClassId::to_string).collect();
        let mut options = vec![
            ("since", time(self.since)),
            ("until", time(self.until)),
            ("source", self.sources.join(",")),
            ("database", self.databases.join(",")),
            ("table", self.table.clone().unwrap_or_default()),
            ("user", self.users.join(",")),
            ("host", self.hosts.join(",")),
            ("class", classes.join(",")),
            ("match", self.pattern.as_ref().map(Regex::to_string).unwrap_or_default()),
        ];
        options.retain(|(_, value)| !value.is_empty());
        options.extend(self.tags.iter().map(|(name, value)| ("tag", format!("{name}={value}"))));
        options.extend(self.unreviewed.then(|| ("unreviewed", "true".to_owned())));
        options
    }

    /// Takes back what an option has set. False if it is none of a filter's.
    pub(crate) fn unset(&mut self, name: &str) -> bool {
        match name {
            "since" => self.since = None,
            "until" => self.until = None,
            "source" => self.sources.clear(),
            "database" => self.databases.clear(),
            "table" => self.table = None,
            "user" => self.users.clear(),
            "host" => self.hosts.clear(),
            "class" => self.classes.clear(),
            "match" => self.pattern = None,
            "tag" => self.tags.clear(),
            _ => return false,
        }
        true
    }
}

impl TableScope {
    pub fn admits(&self, database: Option<&[u8]>) -> bool {
        match self {
            Self::Anywhere => true,
            Self::In(wanted) => wanted.as_bytes() == database.unwrap_or_default(),
            Self::Nowhere => false,
        }
    }
}
