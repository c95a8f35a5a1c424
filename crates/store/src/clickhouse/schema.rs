//! Knows a store by its tables, and creates them.

use super::Url;
use super::database::{Database, Topology};
use super::migration::{LAST_VIEW, migrate};
use super::sql::text;
use super::url::is_word;
use crate::Error;

const VERSION: i64 = 2;
/// What the marker says: the earliest format whose releases can use the store. See `migration`.
const MARKED_VERSION: i64 = 1;
/// A view that says what the database is. It is created first, so a half-made store is not foreign.
const MARKER: &str = "slowlens_format";

pub(super) struct TableSchema<'a> {
    name: &'a str,
    columns: &'a str,
    engine: &'a str,
    shard_key: &'a str,
}

pub(super) fn open(url: &Url, creates: bool) -> Result<Database, Error> {
    let mut database = Database::new(url)?;
    let sql = format!("SELECT name FROM system.tables WHERE database = {}", text(&url.database));
    let present: Vec<String> = database.select(&sql)?;
    let has = |name: &str| present.iter().any(|present| present == name);
    database.topology = match (has(MARKER), present.is_empty()) {
        (true, _) => stored_topology(&database, url)?,
        (_, false) => return Err(Error::ForeignDatabase),
        _ if creates => asked_topology(&database, url)?,
        _ => return Err(Error::Missing),
    };
    let schema = without_comments(include_str!("schema.sql"));
    let tables = TableSchema::all(&schema);
    *database.is_current.get_mut() = has(LAST_VIEW);
    match tables.iter().all(|table| has(table.name)) {
        // A writer who could write to format 1 still can, though it may not create tables or reach
        // every node. Only pile-ups need format 2: keeping one tries again, and reports the cause.
        true if creates => drop(migrate(&database)),
        true => {}
        false if creates => create(&database, &tables)?,
        false => return Err(Error::Missing),
    }
    Ok(database)
}

fn stored_topology(database: &Database, url: &Url) -> Result<Topology, Error> {
    // A later format may have other columns.
    let version =
        database.select_one(&format!("SELECT toInt64(version) FROM {database}.{MARKER}"))?;
    if version > VERSION {
        return Err(Error::Newer(version));
    }
    let sql = format!("SELECT cluster_name, toUInt64(replicas) FROM {database}.{MARKER}");
    let (cluster, replicas): (String, u64) = database.select_one(&sql)?;
    let cluster = Some(cluster).filter(|name| is_word(name, "_-."));
    if url.cluster.is_some() && url.cluster != cluster || url.is_replicated && replicas == 0 {
        let message = "it was created with another `cluster` or `replicated`; leave them out, or name a new database";
        return Err(Error::Cluster(message.to_owned()));
    }
    Ok(Topology { cluster, replicas })
}

fn asked_topology(database: &Database, url: &Url) -> Result<Topology, Error> {
    let Some(cluster) = &url.cluster else {
        return match url.hosts.len() {
            1 => Ok(Topology::default()),
            _ => Err(Error::Cluster("several hosts need `?cluster=NAME`".to_owned())),
        };
    };
    let sql = format!(
        "SELECT count() FROM system.clusters WHERE cluster = '{cluster}' GROUP BY shard_num"
    );
    let shards: Vec<u64> = database.select(&sql)?;
    let fault = match (shards.iter().min(), shards.iter().max()) {
        (None, _) | (_, None) => "is not in the server's remote_servers",
        (least, most) if least != most => "has shards with different numbers of replicas",
        (Some(2..), _) if !url.is_replicated => "has replicas; add `&replicated=true`",
        (Some(&replicas), _) => {
            let replicas = if url.is_replicated { replicas } else { 0 };
            return Ok(Topology { cluster: Some(cluster.clone()), replicas });
        }
    };
    Err(Error::Cluster(format!("the cluster `{cluster}` {fault}")))
}

fn create(database: &Database, tables: &[TableSchema<'_>]) -> Result<(), Error> {
    let Topology { cluster, replicas } = &database.topology;
    database.define(&format!("CREATE DATABASE IF NOT EXISTS {database}"), "")?;
    database.define(
        &format!("CREATE VIEW IF NOT EXISTS {database}.{MARKER}"),
        &format!(
            "AS SELECT {MARKED_VERSION} AS version, '{}' AS cluster_name, {replicas} AS replicas FROM system.one",
            cluster.as_deref().unwrap_or_default()
        ),
    )?;
    create_tables(database, tables)?;
    migrate(database)
}

pub(super) fn create_tables(database: &Database, tables: &[TableSchema<'_>]) -> Result<(), Error> {
    let create = |name: &str, columns: &str, engine: &str| {
        database.define(
            &format!("CREATE TABLE IF NOT EXISTS {database}.{name}"),
            &format!("{columns} ENGINE = {engine}"),
        )
    };
    for table @ TableSchema { name, columns, shard_key, .. } in tables {
        let local = database.local_table(name);
        create(&local, columns, &table.engine(database))?;
        if let Some(cluster) = &database.topology.cluster {
            let engine =
                format!("Distributed('{cluster}', '{}', '{local}', {shard_key})", database.name);
            create(name, columns, &engine)?;
        }
    }
    Ok(())
}

/// On one line.
pub(super) fn without_comments(schema: &str) -> String {
    schema.lines().filter(|line| !line.starts_with("--")).collect::<Vec<_>>().join(" ")
}

impl<'a> TableSchema<'a> {
    pub(super) fn all(schema: &'a str) -> Vec<Self> {
        schema.split_terminator(';').filter_map(Self::parse).collect()
    }

    fn parse(statement: &'a str) -> Option<Self> {
        let (name, rest) = statement.trim().split_once(' ')?;
        let (columns, rest) = rest.split_once(" ENGINE ")?;
        let (engine, shard_key) = rest.split_once(" SHARD ")?;
        Some(Self { name, columns, engine, shard_key })
    }

    fn engine(&self, database: &Database) -> String {
        match self.engine.split_once('(') {
            Some((kind, rest)) if database.topology.replicas > 0 => {
                let path = format!("/clickhouse/tables/{{shard}}/{}/{}", database.name, self.name);
                let comma = if rest.starts_with(')') { "" } else { ", " };
                format!("Replicated{kind}('{path}', '{{replica}}'{comma}{rest}")
            }
            _ => self.engine.to_owned(),
        }
    }
}
