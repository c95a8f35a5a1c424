//! Reads from the source what copying needs to know of its tables, and their values.

use slowlens_advisor::{
    Advice, Query, SourceColumn, SourceRelations, SourceTable, TrialScope, TrialStatement, quote,
};
use slowlens_fingerprint::Escapes;
use slowlens_mysql::{Record, Session, StatementError, literal};

use crate::settings::SourceSettings;

/// They hold password hashes, among other things.
const SYSTEM: [&str; 4] = ["mysql", "information_schema", "performance_schema", "sys"];

/// Leaves the source's session ready for copying.
pub(crate) async fn read_scope(
    source: &mut Session,
    settings: &SourceSettings,
    queries: &[Query],
    advice: &Advice,
) -> Result<TrialScope, StatementError> {
    let mut statements = TrialStatement::all(advice, queries, source.mode, settings.folds_case);
    let mut relations = SourceRelations::new();
    for statement in &mut statements {
        // It was explained in the logged database, or else in that of the URL.
        match source.enter(statement.database.as_deref()).await {
            Err(StatementError::Server { .. }) => source.enter(None).await?,
            entered => entered?,
        }
        let folded =
            |name: &String| if settings.folds_case { name.to_lowercase() } else { name.clone() };
        statement.database = source.database.as_ref().map(folded);
        for name in statement.names() {
            if !relations.contains_key(&name)
                && let Some(found) = read_relation(source, &name.0, &name.1).await?
            {
                let folds_case = settings.folds_case;
                relations.insert(name, found.map(|table| SourceTable { folds_case, ..table }));
            }
        }
    }
    // Other modes change how definitions and values are printed.
    let mode = if settings.escapes() == Escapes::None { "NO_BACKSLASH_ESCAPES" } else { "" };
    let settings = format!("sql_mode = '{mode}', time_zone = '+00:00'");
    source.ask(format!("SET SESSION {settings}, sql_quote_show_create = 1")).await?;
    Ok(TrialScope::new(advice, &statements, &relations))
}

async fn read_relation(
    source: &mut Session,
    database: &str,
    name: &str,
) -> Result<Option<Result<SourceTable, &'static str>>, StatementError> {
    let this = format!("table_schema = {} AND table_name = {}", literal(database), literal(name));
    let sql = format!(
        "SELECT table_type, engine, table_rows FROM information_schema.tables WHERE {this}"
    );
    let found = source.ask(sql).await?;
    let Some(record) = found.records().next() else { return Ok(None) };
    match (record.text("table_type"), record.text("engine")) {
        _ if SYSTEM.contains(&&*database.to_lowercase()) => return Ok(Some(Err("a system table"))),
        (Some("VIEW"), _) => return Ok(Some(Err("a view"))),
        (Some("BASE TABLE"), Some("InnoDB" | "MyISAM" | "Aria" | "MEMORY")) => {}
        // Other engines can stand for files or for other servers.
        _ => return Ok(Some(Err("a kind of table"))),
    }
    let sql = format!(
        "SELECT column_name, data_type, character_set_name, extra \
         FROM information_schema.columns WHERE {this} ORDER BY ordinal_position"
    );
    let mut table = SourceTable {
        database: database.to_owned(),
        name: name.to_owned(),
        can_roll_back: record.text("engine") == Some("InnoDB"),
        rows: record.number("table_rows").unwrap_or(0),
        columns: source.ask(sql).await?.records().filter_map(stored_column).collect(),
        ..SourceTable::default()
    };
    let sql = format!(
        "SELECT column_name, referenced_table_schema, referenced_table_name \
         FROM information_schema.key_column_usage WHERE {this}"
    );
    for row in source.ask(sql).await?.rows {
        if let Ok([Some(column), Some(database), Some(parent)]) = <[_; 3]>::try_from(row)
            && let Some(column) = table.column(&column)
        {
            table.columns[column].parents.push((database, parent));
        }
    }
    let parts = source.ask(format!("SHOW INDEX FROM {}", table.qualified())).await?;
    let parts: Vec<_> = parts.records().collect();
    for index in parts.chunk_by(|a, b| a.text("Key_name") == b.text("Key_name")) {
        let columns = index.iter().map(|part| table.column(part.text("Column_name")?));
        let columns: Vec<_> = columns.collect();
        if let Some(&Some(first)) = columns.first() {
            table.columns[first].leads_index = true;
        }
        let tells_apart = |part: &Record| {
            part.text("Non_unique") == Some("0") && part.text("Null") != Some("YES")
        };
        // The primary key is listed first.
        if table.key.is_empty() && index.iter().all(tells_apart) {
            table.key = columns.into_iter().collect::<Option<_>>().unwrap_or_default();
        }
    }
    Ok(Some(Ok(table)))
}

fn stored_column(record: Record) -> Option<SourceColumn> {
    let extra = record.text("extra").unwrap_or_default();
    if extra.contains("VIRTUAL") || extra.contains("STORED") || extra.contains("PERSISTENT") {
        return None;
    }
    Some(SourceColumn {
        name: record.text("column_name")?.to_owned(),
        data_type: record.text("data_type")?.to_owned(),
        charset: record.text("character_set_name").map(str::to_owned),
        ..SourceColumn::default()
    })
}

/// How a value travels so that it arrives unchanged. All but numbers go in hexadecimal.
#[derive(PartialEq, Eq)]
pub(crate) enum Transfer {
    Integer,
    Number,
    /// A FLOAT prints six digits, and all of them once it is widened.
    Float,
    /// BIT, ENUM and SET go as the number behind them.
    Ordinal,
    /// The stored bytes, with their character set if they have one.
    Bytes,
    /// Dates, JSON and the like go as they print.
    Printed,
}

impl Transfer {
    pub fn of(column: &SourceColumn) -> Self {
        match &*column.data_type {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => Self::Integer,
            "decimal" | "double" | "year" => Self::Number,
            "float" => Self::Float,
            "bit" | "enum" | "set" => Self::Ordinal,
            "date" | "time" | "datetime" | "timestamp" | "json" | "uuid" | "inet4" | "inet6" => {
                Self::Printed
            }
            _ => Self::Bytes,
        }
    }
}

/// The expression that reads a column's value.
pub(crate) fn selected(column: &SourceColumn) -> String {
    let name = quote(&column.name);
    match Transfer::of(column) {
        Transfer::Integer | Transfer::Number => name,
        Transfer::Float => format!("{name} + 0e0"),
        Transfer::Ordinal => format!("CAST({name} AS UNSIGNED)"),
        // A result over max_allowed_packet can become NULL, which must not pass for one.
        Transfer::Bytes => format!("IF({name} IS NULL, NULL, COALESCE(HEX({name}), '?'))"),
        Transfer::Printed => format!("HEX(CAST({name} AS CHAR CHARACTER SET utf8mb4))"),
    }
}

/// The literal for what [`selected`] read.
pub(crate) fn literal_of(
    column: &SourceColumn,
    cell: Option<&str>,
) -> Result<String, StatementError> {
    let Some(cell) = cell else { return Ok("NULL".into()) };
    if !cell.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-.".contains(&byte)) {
        let message = format!("a value of {} is too large to read", column.name);
        return Err(StatementError::Server { number: 1301, message });
    }
    Ok(match (Transfer::of(column), &column.charset) {
        (Transfer::Bytes, None) => format!("X'{cell}'"),
        (Transfer::Bytes, Some(charset)) => format!("_{charset} X'{cell}'"),
        (Transfer::Printed, _) => format!("_utf8mb4 X'{cell}'"),
        _ => cell.to_owned(),
    })
}
