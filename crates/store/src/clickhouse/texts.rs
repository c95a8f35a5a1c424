//! Names and fingerprints. Rows have their hashes, which writers agree on without asking each other.

use foldhash::{HashMap, HashSet};
use slowlens_core::ClassId;

use super::database::Database;
use super::sql::{among, any, text};
use super::wire::Put;
use crate::Error;
use crate::choice::folded;
use crate::client::{FURTHER_VALUES, MAX_TAG_VALUES, StoredClient};

pub(super) const CLASS: &str = "class";
pub(super) const LAYOUT: &str = "layout";
pub(super) const TAG: &str = "tag";
/// The kinds of [`StoredClient::names`].
pub(super) const NAMES: [&str; 3] = ["database", "user", "host"];
/// A writer that has forgotten a text writes it again, and the server drops the copy.
const MAX_KNOWN: usize = 200_000;
const IDS_PER_STATEMENT: usize = 5000;

/// Zero stands for no name.
#[derive(Clone, Default)]
pub(super) struct ClientIds {
    pub(super) names: [u64; 3],
    pub(super) tag_names: Vec<u64>,
    pub(super) tag_values: Vec<u64>,
}

/// Gives ids, and collects the texts that this writer has not yet sent.
#[derive(Default)]
pub(super) struct TextWriter {
    known: HashSet<(&'static str, u64)>,
    tag_values: HashMap<String, HashSet<u64>>,
    /// Each with its kind and id.
    waiting: Vec<(String, u64, String)>,
}

pub(super) fn text_id(text: &str) -> u64 {
    ClassId::of(text.as_bytes()).0
}

/// Its last two bits tell the kind, so one map can count databases, users and hosts. The others order
/// it as the id of its row in a digest.
pub(super) fn name_id(kind: usize, name: &str) -> u64 {
    if name.is_empty() { 0 } else { text_id(name) & !3 | kind as u64 }
}

pub(super) fn kind_of_name(id: u64) -> usize {
    (id & 3) as usize
}

pub(super) fn values_of(tag: &str) -> String {
    format!("{TAG}:{tag}")
}

pub(super) fn read(
    database: &Database,
    kinds: &[&str],
    ids: impl IntoIterator<Item = u64>,
) -> Result<HashMap<u64, String>, Error> {
    let ids: Vec<_> =
        ids.into_iter().filter(|&id| id != 0).collect::<HashSet<_>>().into_iter().collect();
    let mut texts = HashMap::default();
    for ids in ids.chunks(IDS_PER_STATEMENT) {
        texts.extend(database.select::<(u64, String)>(&format!(
            "{} AND {}",
            select(database, kinds),
            among("id", ids)
        ))?);
    }
    if texts.len() < ids.len() { Err(Error::Damaged) } else { Ok(texts) }
}

pub(super) fn read_all(database: &Database, kind: &str) -> Result<HashMap<u64, String>, Error> {
    Ok(database.select(&select(database, &[kind]))?.into_iter().collect())
}

fn select(database: &Database, kinds: &[&str]) -> String {
    format!("SELECT id, text FROM {database}.texts WHERE {}", of_kinds(kinds))
}

fn of_kinds(kinds: &[&str]) -> String {
    any(kinds.iter().map(|kind| format!("kind = {}", text(kind))))
}

impl TextWriter {
    /// Its id, and the one that it has under `--fold-numbers`.
    pub(super) fn class(&mut self, class: ClassId, fingerprint: &[u8]) -> [u64; 2] {
        let fingerprint = String::from_utf8_lossy(fingerprint);
        let (folded, folded_fingerprint) = folded(class, fingerprint.as_bytes());
        self.add(CLASS, class.0, &fingerprint);
        self.add(CLASS, folded.0, &String::from_utf8_lossy(&folded_fingerprint));
        [class.0, folded.0]
    }

    pub(super) fn client(
        &mut self,
        database: &Database,
        client: &StoredClient,
    ) -> Result<ClientIds, Error> {
        let mut ids = ClientIds::default();
        for (kind, name) in client.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            ids.names[kind] = self.add(NAMES[kind], name_id(kind, name), name);
        }
        for (name, value) in client.tags.iter() {
            ids.tag_names.push(self.add(TAG, text_id(name), name));
            ids.tag_values.push(self.tag_value(database, name, value)?);
        }
        Ok(ids)
    }

    fn tag_value(&mut self, database: &Database, name: &str, value: &str) -> Result<u64, Error> {
        let known = match self.tag_values.get_mut(name) {
            Some(known) => known,
            None => {
                let stored = read_all(database, &values_of(name))?;
                self.tag_values.entry(name.to_owned()).or_insert(stored.into_keys().collect())
            }
        };
        let fits = known.len() < MAX_TAG_VALUES || known.contains(&text_id(value));
        let value = if fits { value } else { FURTHER_VALUES };
        if known.insert(text_id(value)) {
            self.waiting.push((values_of(name), text_id(value), value.to_owned()));
        }
        Ok(text_id(value))
    }

    pub(super) fn add(&mut self, kind: &'static str, id: u64, text: &str) -> u64 {
        if self.known.len() >= MAX_KNOWN {
            self.known.clear();
        }
        if self.known.insert((kind, id)) {
            self.waiting.push((kind.to_owned(), id, text.to_owned()));
        }
        id
    }

    pub(super) fn flush(&mut self, database: &Database) -> Result<(), Error> {
        let (waiting, mut rows) = (std::mem::take(&mut self.waiting), Vec::new());
        waiting.iter().for_each(|(kind, id, text)| (&**kind, id, &**text).put(&mut rows));
        database.insert("texts", &rows)?;
        waiting.chunks(IDS_PER_STATEMENT).try_for_each(|texts| {
            let kinds = Vec::from_iter(HashSet::from_iter(texts.iter().map(|(kind, ..)| &**kind)));
            let ids = among("id", texts.iter().map(|(_, id, _)| id));
            // Other writers send the same texts.
            let sql = format!(
                "SELECT uniqExact(kind, id) FROM {database}.texts WHERE {} AND {ids}",
                of_kinds(&kinds)
            );
            let due = HashSet::from_iter(texts.iter().map(|(kind, id, _)| (kind, id))).len() as u64;
            database.await_answer(&sql, |&shown: &u64| shown >= due).map(drop)
        })
    }
}
