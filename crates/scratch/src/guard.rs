//! Refuses a scratch server on which a write could reach production.

use slowlens_advisor::Product;
use slowlens_mysql::{Session, StatementError};

use crate::VerifyError;
use crate::server::ScratchServer;

/// A server's UUID is left out: a scratch server restored from a snapshot has its source's.
const IDENTITY: &str = "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id, HEX(@@datadir))";

/// Each has a row if the server sends its writes elsewhere. Each is unknown to some servers, or
/// closed to some accounts.
const PEERS: [&str; 5] = [
    "SHOW REPLICAS",
    "SHOW SLAVE HOSTS",
    "SELECT 1 FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'",
    "SELECT 1 FROM performance_schema.replication_group_members WHERE member_state = 'ONLINE'",
    "SHOW GLOBAL STATUS WHERE variable_name = 'wsrep_cluster_size' AND value > 1",
];

pub(crate) async fn check(
    source: &mut Session,
    scratch: &mut ScratchServer<'_>,
) -> Result<(), VerifyError> {
    let address = scratch.dsn.address();
    let failed = |failure| VerifyError::failed("check the scratch server", &failure);
    if is_source(source, scratch).await.map_err(failed)? {
        return Err(VerifyError::SameServer { address });
    }
    // This does not stop an administrator's writes, but shows that none are wanted.
    let read_only = scratch.value("SELECT @@global.read_only").await.map_err(failed)?;
    if !matches!(read_only.as_deref(), Some("0" | "OFF")) {
        return Err(VerifyError::ReadOnly { address });
    }
    match replicates(scratch).await {
        Ok(false) => Ok(()),
        Ok(true) => Err(VerifyError::Replica { address }),
        Err(failure) if failure.is_server_error(&[1227]) => {
            Err(scratch.denied("see the state of replication"))
        }
        Err(failure) => Err(failed(failure)),
    }
}

async fn is_source(
    source: &mut Session,
    scratch: &mut ScratchServer<'_>,
) -> Result<bool, StatementError> {
    // Only one server can see the lock, by whatever route it is reached.
    let sql = format!("{IDENTITY}, IS_USED_LOCK('{}')", scratch.token);
    let rows = source.ask(sql).await?.rows;
    let Some([identity, holder]) = rows.first().map(Vec::as_slice) else {
        return Err(StatementError::Lost);
    };
    Ok(holder.is_some() || *identity == scratch.value(IDENTITY).await?)
}

async fn replicates(scratch: &mut ScratchServer<'_>) -> Result<bool, StatementError> {
    let status = match scratch.server.product {
        Product::MariaDb => "SHOW ALL SLAVES STATUS",
        Product::MySql => "SHOW REPLICA STATUS",
    };
    let channels = match scratch.ask(status).await {
        // Before MySQL 8.0.22.
        Err(failure) if failure.is_server_error(&[1064]) => scratch.ask("SHOW SLAVE STATUS").await,
        channels => channels,
    };
    let mut found = !channels?.is_empty();
    for sql in PEERS {
        found |= scratch.attempt(sql).await?.is_some_and(|rows| !rows.is_empty());
    }
    Ok(found)
}
