//! A client as a store keeps it.

use slowlens_core::{Client, Tags};

/// Past this many values, a tag is taken for one that never stops changing.
pub(crate) const MAX_TAG_VALUES: usize = 1000;
pub(crate) const FURTHER_VALUES: &str = "(further values)";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct StoredClient {
    /// The database, the user and the host. An empty name stands for none.
    pub(crate) names: [String; 3],
    pub(crate) tags: Tags,
}

impl StoredClient {
    pub(crate) fn new(client: Client<'_>, tags: Tags) -> Self {
        let text =
            |name: Option<&[u8]>| String::from_utf8_lossy(name.unwrap_or_default()).into_owned();
        Self { names: [client.database, client.user, client.host].map(text), tags }
    }

    pub(crate) fn client(&self) -> Client<'_> {
        let [database, user, host] =
            self.names.each_ref().map(|name| Some(name.as_bytes()).filter(|name| !name.is_empty()));
        Client { database, user, host, connection: None }
    }
}
