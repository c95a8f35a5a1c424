//! Sets aside those settings of the user's profile under which a part of an answer passes for the whole.

use super::http::Http;
use super::wire::take_all;
use crate::Error;

/// In one row, since the profile may limit this answer too. A server refuses a setting that it does not
/// know, and a read-only user's any, so only those are sent that differ.
const HARMFUL: &str = "SELECT groupArray(name) FROM system.settings
    WHERE name LIKE '%overflow_mode%' AND value != 'throw'
       OR name IN ('limit', 'skip_unavailable_shards', 'use_query_cache') AND value != '0'
    FORMAT RowBinary";

pub(super) fn demand_whole_answers(http: &mut Http) -> Result<(), Error> {
    let names = take_all::<Vec<String>>(&http.ask(HARMFUL)?).map_err(|_| Error::NotClickHouse)?;
    let harmless = |name: &str| if name.contains("overflow_mode") { "throw" } else { "0" };
    http.settings =
        names.concat().into_iter().map(|name| (name.clone(), harmless(&name))).collect();
    if http.settings.is_empty() {
        return Ok(());
    }
    match http.ask("SELECT 1") {
        Err(Error::ClickHouse { is_transient: false, .. }) => {
            Err(Error::Profile(names.concat().join(", ")))
        }
        answer => answer.map(drop),
    }
}
