//! Whether a server logs what a digest needs, and whether the account may read what advice needs.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use slowlens_activity::BlindSpot;
use slowlens_advisor::{Product, Server, quote};

use slowlens_fingerprint::outer_tokens;

use crate::sampler::blind_spots;
use crate::session::Session;
use crate::{Dsn, Error};

/// Above this, most of the load stays out of the log.
const USEFUL_SECONDS: f64 = 0.1;
/// Of the privileges that go beyond reading.
const MAX_NAMED: usize = 5;
#[rustfmt::skip]
const READING_PRIVILEGES: [&str; 12] = [
    "USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES", "SHOW_ROUTINE", "SHOW CREATE ROUTINE", "PROCESS",
    "REPLICATION CLIENT", "REPLICATION SLAVE", "BINLOG MONITOR", "SLAVE MONITOR", "REPLICA MONITOR",
];

#[derive(Debug, Serialize)]
pub struct Checkup {
    pub server: Server,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    /// A variable of the server, or `privilege:` or `instrument:` and what is read.
    pub name: &'static str,
    pub ok: bool,
    pub message: String,
    /// What would mend it. Nothing here runs it.
    pub statements: Vec<String>,
}

/// Only reads.
pub async fn check_up(dsn: &Dsn) -> Result<Checkup, Error> {
    let mut session = Session::open(dsn).await?;
    let rows = session.ask("SHOW GLOBAL VARIABLES".into()).await;
    let rows = rows.map_err(|failure| Error::reading(dsn, "the server's variables", &failure))?;
    let variables = (rows.records())
        .filter_map(|row| Some((row.text("Variable_name")?, row.text("Value")?)))
        .collect();
    let mut checks = logging(&variables, session.server.product);
    checks.extend(privileges(&mut session, dsn).await);
    session.close().await;
    Ok(Checkup { server: session.server, checks })
}

fn check(name: &'static str, ok: bool, [good, bad]: [&str; 2], statement: Option<String>) -> Check {
    let message = if ok { good } else { bad }.to_owned();
    Check {
        name,
        ok,
        message,
        statements: if ok { Vec::new() } else { statement.into_iter().collect() },
    }
}

/// A variable that the server lacks is passed over.
fn logging(variables: &HashMap<&str, &str>, product: Product) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut setting =
        |name, is_good: fn(&str) -> bool, wanted: Option<&str>, [good, bad]: [&str; 2]| {
            if let Some(value) = variables.get(name) {
                // Servers print ten seconds as 10.000000.
                let shown = value.parse::<f64>().map_or(value.to_string(), |it| it.to_string());
                let [good, bad] = [good, bad].map(|text| text.replace("{}", &shown));
                let statement = wanted.map(|wanted| format!("SET GLOBAL {name} = {wanted}"));
                checks.push(check(name, is_good(value), [&good, &bad], statement));
            }
        };
    let file = variables.get("slow_query_log_file").unwrap_or(&"");
    let folder = if file.starts_with('/') { "" } else { variables.get("datadir").unwrap_or(&"") };
    setting(
        "slow_query_log",
        |value| value == "ON",
        Some("ON"),
        [
            &format!("The slow log is on. Its file is {folder}{file}"),
            &format!("The slow log is off. Its file would be {folder}{file}"),
        ],
    );
    setting(
        "log_output",
        |value| value.contains("FILE") && !value.contains("NONE"),
        Some("'FILE'"),
        [
            "Logs go to files",
            "Logs go to {}. A file costs less than a table, which `--from slow-log-table` reads",
        ],
    );
    setting(
        "long_query_time",
        |value| value.parse().is_ok_and(|seconds: f64| seconds <= USEFUL_SECONDS),
        Some(&USEFUL_SECONDS.to_string()),
        [
            "Queries over {} s are logged",
            "Only queries over {} s are logged. Set it to 0 for a few minutes to see every query. Open connections keep their old value",
        ],
    );
    setting(
        "min_examined_row_limit",
        |value| value == "0",
        Some("0"),
        [
            "No query is left out for reading few rows",
            "Queries that read fewer than {} rows are left out, lock waits among them",
        ],
    );
    setting(
        "log_slow_admin_statements",
        |value| value == "ON",
        Some("ON"),
        [
            "Slow ALTERs are logged",
            "Slow ALTERs are not logged, so when one blocks other queries, the log shows only those that waited",
        ],
    );
    setting(
        "log_slow_filter",
        // Whatever the query cache does not answer counts as a miss, also with the cache off.
        |value| value.is_empty() || value.contains("query_cache_miss") || value.contains("qc_miss"),
        Some("''"),
        [
            "No kind of query is filtered out of the log",
            "Only queries of these kinds are logged, however slow the others are: {}",
        ],
    );
    setting(
        "log_slow_rate_limit",
        |value| value == "1",
        Some("1"),
        ["The log is not sampled", "Only 1 query in {} is logged, so counts are too low"],
    );
    setting(
        "log_queries_not_using_indexes",
        |value| value == "OFF",
        Some("OFF"),
        [
            "Queries are logged by their time alone",
            "Quick scans are logged too, so they look more frequent than the rest",
        ],
    );
    setting(
        "log_slow_extra",
        |value| value == "ON",
        Some("ON"),
        [
            "The log records errors, sorts and temporary tables",
            "The log does not record errors, sorts and temporary tables",
        ],
    );
    if product == Product::MariaDb {
        setting(
            "log_slow_verbosity",
            |value| value.contains("query_plan") || value.contains("full") || value.contains("all"),
            Some("'query_plan'"),
            [
                "The log records scans, sorts and temporary tables",
                "The log does not record scans, sorts and temporary tables",
            ],
        );
    }
    setting(
        "performance_schema",
        |value| value == "ON",
        None,
        [
            "performance_schema is on",
            "performance_schema is off, so `--from performance-schema` has nothing to read, and `activity` can only guess who holds a metadata lock. Turning it on takes a restart",
        ],
    );
    checks
}

/// Reading is tried, since roles and wildcards make grants hard to judge.
async fn privileges(session: &mut Session, dsn: &Dsn) -> Vec<Check> {
    let mut texts = async |sql: String| {
        let rows = session.ask(sql).await.ok()?.rows.into_iter();
        Some(rows.filter_map(|row| row.into_iter().next()?).collect::<Vec<_>>())
    };
    let account = texts("SELECT CURRENT_USER()".into()).await.unwrap_or_default().concat();
    let (user, host) = account.rsplit_once('@').unwrap_or((&dsn.user, "%"));
    let account = format!("{}@{}", quote(user), quote(host));
    let grant = |on: &str| Some(format!("GRANT SELECT, SHOW VIEW ON {on} TO {account}"));

    let scope = match dsn.database {
        Some(_) => "= DATABASE()",
        None => "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')",
    };
    let readable = format!(
        "SELECT 1 FROM information_schema.columns WHERE table_schema {scope} AND privileges LIKE '%select%' LIMIT 1"
    );
    let mut checks = vec![check(
        "privilege:tables",
        texts(readable).await.is_some_and(|rows| !rows.is_empty()),
        [
            "The account can read tables, which `advise` needs",
            "The account can read no table, or there is none. `advise` needs that for EXPLAIN",
        ],
        grant(&dsn.database.as_deref().map_or("*.*".into(), |name| format!("{}.*", quote(name)))),
    )];
    let digests = "SELECT 1 FROM performance_schema.events_statements_summary_by_digest LIMIT 0";
    checks.push(check(
        "privilege:performance_schema",
        texts(digests.into()).await.is_some(),
        ["The account can read performance_schema", "The account cannot read performance_schema, which shows unused indexes and the holders of locks, and serves where there is no log"],
        BlindSpot::PerformanceSchemaDenied.remedy(&account),
    ));
    // The lines can hold the hash of a password, so they are not shown.
    let others = texts("SHOW GRANTS".into()).await.map(|grants| other_privileges(&grants));
    let bad = match &others {
        Some(others) => {
            let more = if others.len() > MAX_NAMED { " and more" } else { "" };
            let named = others[..others.len().min(MAX_NAMED)].join(", ");
            format!(
                "The account can write or do more than read, with {named}{more}. slowlens only reads, so an account with SELECT is enough"
            )
        }
        None => "The account's grants could not be read".to_owned(),
    };
    let only_reads = others.is_some_and(|others| others.is_empty());
    checks.push(check(
        "privilege:read_only",
        only_reads,
        ["The account has no grant to write", &bad],
        None,
    ));
    checks.extend(blind_spots(session).await.iter().flat_map(|spots| activity(spots, &account)));
    checks
}

/// The settings of performance_schema are passed over where it cannot be read.
fn activity(spots: &BTreeSet<BlindSpot>, account: &str) -> Vec<Check> {
    let sees = |name, spot, words| check(name, !spots.contains(&spot), words, spot.remedy(account));
    let mut checks = vec![sees(
        "privilege:process",
        BlindSpot::Transactions,
        [
            "The account sees all sessions and transactions, which `activity` needs",
            "The account does not see other accounts' transactions, which `activity` needs",
        ],
    )];
    let closed = [BlindSpot::PerformanceSchemaOff, BlindSpot::PerformanceSchemaDenied];
    if closed.iter().all(|spot| !spots.contains(spot)) {
        checks.push(sees(
            "instrument:metadata_locks",
            BlindSpot::MetadataLocksOff,
            [
                "The holders of metadata locks are recorded",
                "The holders of metadata locks are not recorded, so `activity` can only guess them",
            ],
        ));
        checks.push(sees(
            "instrument:history",
            BlindSpot::HistoryOff,
            [
                "Each session's latest statements are recorded",
                "Sessions' latest statements are not recorded, so `activity` cannot say what an idle transaction ran",
            ],
        ));
    }
    checks
}

/// Those in the lines of `SHOW GRANTS` that are not known to only read.
fn other_privileges(grants: &[String]) -> Vec<String> {
    let mut others = BTreeSet::new();
    // A role is granted with no ON.
    for (privileges, _) in
        grants.iter().filter_map(|line| line.strip_prefix("GRANT ")?.split_once(" ON "))
    {
        let words = outer_tokens(privileges.as_bytes()).filter(|token| !token.is_any(&["(", ")"]));
        let words: Vec<_> = words.map(|token| String::from_utf8_lossy(token.text)).collect();
        others.extend(words.split(|word| word == ",").map(|name| name.join(" ")));
    }
    others.into_iter().filter(|name| !READING_PRIVILEGES.contains(&&**name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_privilege_that_is_not_for_reading_is_named() {
        let grants = [
            "GRANT PROCESS, FILE, REPLICATION CLIENT ON *.* TO `a`@`%`",
            "GRANT SELECT (`a`, `INSERT`), CREATE, INDEX, SHOW VIEW ON `shop`.`t` TO `a`@`%`",
            "GRANT `ALL_READERS`@`%` TO `a`@`%`",
            "REVOKE DELETE ON `shop`.* FROM `a`@`%`",
        ];
        assert_eq!(other_privileges(&grants.map(String::from)), ["CREATE", "FILE", "INDEX"]);
    }

    #[test]
    fn a_filter_that_keeps_slow_queries_out_of_the_log_fails() {
        let passes =
            |filter| logging(&[("log_slow_filter", filter)].into(), Product::MariaDb)[0].ok;
        assert!(passes("") && passes("admin,filesort,query_cache,query_cache_miss"));
        assert!(!passes("filesort_on_disk,tmp_table_on_disk"));
    }
}
