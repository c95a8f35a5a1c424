//! Reads table definitions.

use slowlens_advisor::{
    Activity, Column, ColumnKind, Engine, ForeignKey, Index, KeyPart, Product, Relation, Table,
    qualified, quote,
};

use crate::session::{Record, Session, literal};
use crate::statement_error::StatementError;

/// The stored functions that the account can see, and so might call, in lower case.
pub(crate) async fn functions(
    session: &mut Session,
    database: &str,
) -> Result<Vec<String>, StatementError> {
    let sql = format!(
        "SELECT routine_name AS name FROM information_schema.routines \
         WHERE routine_schema = {} AND routine_type = 'FUNCTION'",
        literal(database)
    );
    let rows = session.ask(sql).await?;
    Ok(rows.records().filter_map(|record| record.text("name")).map(str::to_lowercase).collect())
}

/// Each with its database: those of the default one, or with none, of all but the server's own.
pub(crate) async fn table_names(
    session: &mut Session,
) -> Result<Vec<(String, String)>, StatementError> {
    let scope = match session.database {
        Some(_) => "= DATABASE()",
        None => "NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')",
    };
    let sql = format!(
        "SELECT table_schema, table_name FROM information_schema.tables \
         WHERE table_schema {scope} AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY 1, 2"
    );
    let rows = session.ask(sql).await?;
    let name =
        |row: Record| Some((row.text("table_schema")?.into(), row.text("table_name")?.into()));
    Ok(rows.records().filter_map(name).collect())
}

/// Probes need the ends of a table's key, which takes reading two rows.
pub(crate) async fn relation(
    session: &mut Session,
    database: &str,
    name: &str,
    wants_key_range: bool,
) -> Result<Relation, StatementError> {
    let this = format!("table_schema = {} AND table_name = {}", literal(database), literal(name));
    let sql = format!(
        "SELECT table_schema, table_name, table_type, engine, row_format, table_rows, avg_row_length, \
         TIMESTAMPDIFF(SECOND, create_time, NOW()) AS age_seconds, UNIX_TIMESTAMP(create_time) AS altered_seconds, \
         @@innodb_page_size AS page_bytes FROM information_schema.tables WHERE {this}"
    );
    let found = session.ask(sql).await?;
    let Some(record) = found.records().next() else { return Ok(Relation::Unseen) };
    match record.text("table_type") {
        Some("BASE TABLE" | "SYSTEM VERSIONED") => {}
        Some("VIEW") => {
            let sql = format!("SELECT view_definition FROM information_schema.views WHERE {this}");
            let views = session.ask(sql).await?;
            let definition = views.records().next().and_then(|view| view.text("view_definition"));
            return Ok(Relation::View(definition.unwrap_or_default().to_owned()));
        }
        _ => return Ok(Relation::Other),
    }
    let mut table = Table {
        database: record.text("table_schema").unwrap_or(database).to_owned(),
        name: record.text("table_name").unwrap_or(name).to_owned(),
        engine: engine(record),
        rows: record.number("table_rows"),
        columns: read_columns(session, &this).await?,
        row_bytes: record.number("avg_row_length").filter(|&bytes| bytes > 0),
        altered_seconds: record.number("altered_seconds"),
        is_versioned: record.text("table_type") == Some("SYSTEM VERSIONED"),
        ..Table::default()
    };
    // Asked for it by name, MySQL 5.7 lists a table on which the account has no privilege.
    if table.columns.is_empty() {
        return Ok(Relation::Unseen);
    }
    table.indexes = read_indexes(session, &table).await?;
    table.foreign_keys = read_foreign_keys(session, &table, &this).await?;
    if wants_key_range {
        table.key_range = read_key_range(session, &table).await?;
    }
    table.activity = read_activity(session, &table, record.number("age_seconds")).await;
    Ok(Relation::Table(Box::new(table)))
}

fn engine(record: Record) -> Engine {
    match record.text("engine") {
        Some("InnoDB") => Engine::InnoDb {
            page_bytes: record.number("page_bytes").unwrap_or(16_384),
            compact: matches!(record.text("row_format"), Some("Compact" | "Redundant")),
        },
        Some("MyISAM" | "Aria") => Engine::MyIsam,
        _ => Engine::Other,
    }
}

async fn read_columns(session: &mut Session, this: &str) -> Result<Vec<Column>, StatementError> {
    let sql = format!(
        "SELECT column_name, data_type, column_type, is_nullable, character_octet_length, collation_name, maxlen \
         FROM information_schema.columns \
         LEFT JOIN information_schema.character_sets USING (character_set_name) \
         WHERE {this} ORDER BY ordinal_position"
    );
    let rows = session.ask(sql).await?;
    let column = |record: Record| Column {
        name: record.text("column_name").unwrap_or_default().to_owned(),
        kind: column_kind(record, session.server.product),
        data_type: record.text("data_type").unwrap_or_default().to_owned(),
        unsigned: record
            .text("column_type")
            .is_some_and(|text| text.ends_with("unsigned") || text.ends_with("zerofill")),
        nullable: record.text("is_nullable") != Some("NO"),
        collation: record.text("collation_name").map(str::to_owned),
    };
    Ok(rows.records().map(column).collect())
}

fn column_kind(record: Record, product: Product) -> ColumnKind {
    let data_type = record.text("data_type").unwrap_or_default();
    // MariaDB's JSON is this type under another name.
    if (product, data_type, record.text("collation_name"))
        == (Product::MariaDb, "longtext", Some("utf8mb4_bin"))
    {
        return ColumnKind::Unindexable;
    }
    ColumnKind::of(
        data_type,
        record.number("character_octet_length").unwrap_or(u64::MAX),
        record.number("maxlen").unwrap_or(1),
    )
}

async fn read_indexes(session: &mut Session, table: &Table) -> Result<Vec<Index>, StatementError> {
    let rows = session.ask(format!("SHOW INDEX FROM {}", qualified(table))).await?;
    let mut indexes: Vec<Index> = Vec::new();
    // The parts of an index come together, in order.
    for record in rows.records() {
        let name = record.text("Key_name").unwrap_or_default();
        let usable = record.text("Index_type") == Some("BTREE")
            && record.text("Visible") != Some("NO")
            && record.text("Ignored") != Some("YES")
            && record.text("Comment") != Some("disabled");
        // MySQL escapes the quotes of a string in an expression once too often.
        let expression = record.text("Expression").map(|sql| sql.replace("\\'", "'"));
        if indexes.last().is_none_or(|index| index.name != name) {
            indexes.push(Index {
                name: name.to_owned(),
                unique: record.text("Non_unique") == Some("0"),
                parts: Some(Vec::new()),
                expression: if usable { expression } else { None },
                hashed: record.text("Index_type") == Some("HASH"),
                comment: record.text("Index_comment").unwrap_or_default().to_owned(),
            });
        }
        let column = record.text("Column_name").and_then(|name| table.column(name));
        let part = if usable { column } else { None }.map(|column| KeyPart {
            column,
            prefix: record.number("Sub_part"),
            descending: record.text("Collation") == Some("D"),
        });
        if let Some(index) = indexes.last_mut() {
            index.parts =
                index.parts.take().zip(part).map(|(parts, last)| [parts, vec![last]].concat());
        }
    }
    Ok(indexes)
}

async fn read_foreign_keys(
    session: &mut Session,
    table: &Table,
    this: &str,
) -> Result<Vec<ForeignKey>, StatementError> {
    let sql = format!(
        "SELECT constraint_name, column_name, \
         referenced_table_schema = table_schema AND referenced_table_name = table_name AS is_to_itself \
         FROM information_schema.key_column_usage \
         WHERE {this} AND referenced_table_name IS NOT NULL \
         ORDER BY constraint_name, ordinal_position"
    );
    let rows = session.ask(sql).await?;
    let mut keys: Vec<ForeignKey> = Vec::new();
    for record in rows.records() {
        let name = record.text("constraint_name").unwrap_or_default();
        let column = record.text("column_name").and_then(|name| table.column(name));
        match keys.last_mut().filter(|key| key.name == name) {
            Some(key) => key.columns.extend(column),
            None => keys.push(ForeignKey {
                name: name.to_owned(),
                is_to_itself: record.text("is_to_itself") == Some("1"),
                columns: Vec::from_iter(column),
            }),
        }
    }
    Ok(keys)
}

async fn read_key_range(
    session: &mut Session,
    table: &Table,
) -> Result<Option<(i128, i128)>, StatementError> {
    let first = table.primary_key().first().map(|part| &table.columns[part.column]);
    let Some(column) = first.filter(|column| column.kind == ColumnKind::Integer) else {
        return Ok(None);
    };
    if table.is_system() || table.engine == Engine::Other {
        return Ok(None);
    }
    // Unlike MIN and MAX, this reads one row at each end of a descending key too.
    let (key, name) = (quote(&column.name), qualified(table));
    let end = |direction| format!("(SELECT {key} FROM {name} ORDER BY {key} {direction} LIMIT 1)");
    let rows =
        session.ask(format!("SELECT {} AS low, {} AS high", end("ASC"), end("DESC"))).await?;
    Ok(rows.records().next().and_then(|record| record.number("low").zip(record.number("high"))))
}

/// `None` where performance_schema is off, is not watching the table, or is closed to the account.
/// An ALTER renews a table's time of creation, which `defined_seconds` counts from.
async fn read_activity(
    session: &mut Session,
    table: &Table,
    defined_seconds: Option<u64>,
) -> Option<Activity> {
    let sql = format!(
        "SELECT index_name, count_star, count_fetch, count_insert, count_update, count_delete \
         FROM performance_schema.table_io_waits_summary_by_index_usage \
         WHERE object_schema = {} AND object_name = {}",
        literal(&table.database),
        literal(&table.name)
    );
    let rows = session.ask(sql).await.ok()?;
    let total = |name| rows.records().filter_map(|record| record.number::<u64>(name)).sum::<u64>();
    (total("count_star") > 0).then_some(())?;
    let uptime = session.ask("SHOW GLOBAL STATUS LIKE 'Uptime'".into()).await.ok()?;
    let idle = rows.records().filter(|record| record.text("count_star") == Some("0"));
    Some(Activity {
        age_seconds: defined_seconds?.min(uptime.records().next()?.number("Value")?),
        read: total("count_fetch"),
        inserted: total("count_insert"),
        updated: total("count_update"),
        deleted: total("count_delete"),
        idle_indexes: idle
            .filter_map(|record| record.text("index_name"))
            .map(str::to_owned)
            .collect(),
    })
}
