//! A table of the source, as far as copying it needs.

use slowlens_advisor::{Row, quote};

use crate::failure::Failure;
use crate::session::{Record, Session, literal};

pub(super) struct Original {
    pub database: String,
    pub name: String,
    /// The server's estimate.
    pub rows: u64,
    /// Without generated columns, which the copy computes.
    pub columns: Vec<Column>,
    /// The name and the columns of each index.
    pub indexes: Vec<(String, Vec<String>)>,
    /// The columns that tell rows apart, in index order. Empty if no index does.
    pub key: Vec<usize>,
    /// A column, and the database and table that it refers to.
    pub foreign_keys: Vec<(String, (String, String))>,
    /// Set once the table is copied.
    pub copied: Option<Copied>,
}

pub(super) struct Copied {
    /// Quoted, with its schema.
    pub name: String,
    /// The rows of the source for each row of the copy.
    pub scale: f64,
}

pub(super) struct Column {
    pub name: String,
    pub transfer: Transfer,
}

/// How a value travels so that it arrives unchanged. All but numbers go in hexadecimal.
#[derive(PartialEq, Eq)]
pub(super) enum Transfer {
    Integer,
    Number,
    /// A FLOAT prints six digits, and all of them once it is widened.
    Float,
    /// BIT, ENUM and SET go as the number behind them.
    Ordinal,
    /// The stored bytes, with their character set if they have one.
    Bytes(Option<String>),
    /// Dates, JSON and the like go as they print.
    Printed,
}

/// What a name in a query stands for.
pub(super) enum Found {
    Table(Original),
    /// Says what it is, like `a view`.
    NotCopied(&'static str),
    Nothing,
}

impl Original {
    pub async fn read(
        source: &mut Session<'_>,
        database: &str,
        name: &str,
    ) -> Result<Found, Failure> {
        // The server's own tables hold password hashes, among other things.
        let system = ["mysql", "information_schema", "performance_schema", "sys"];
        let this =
            format!("table_schema = {} AND table_name = {}", literal(database), literal(name));
        let sql = format!(
            "SELECT table_type, engine, table_rows FROM information_schema.tables WHERE {this}"
        );
        let found = source.ask(sql).await?;
        let Some(record) = found.records().next() else { return Ok(Found::Nothing) };
        let rows = record.number("table_rows").unwrap_or(0);
        match (record.text("table_type"), record.text("engine")) {
            _ if system.contains(&database.to_lowercase().as_str()) => {
                return Ok(Found::NotCopied("a system table"));
            }
            (Some("VIEW"), _) => return Ok(Found::NotCopied("a view")),
            (Some("BASE TABLE"), Some("InnoDB" | "MyISAM" | "Aria" | "MEMORY")) => {}
            // Other engines can stand for files or for other servers.
            _ => return Ok(Found::NotCopied("a kind of table")),
        }
        let sql = format!(
            "SELECT column_name, data_type, character_set_name, extra \
             FROM information_schema.columns WHERE {this} ORDER BY ordinal_position"
        );
        let columns = source.ask(sql).await?.records().filter_map(Column::of).collect();
        let sql = format!(
            "SELECT column_name, referenced_table_schema, referenced_table_name \
             FROM information_schema.key_column_usage \
             WHERE {this} AND referenced_table_name IS NOT NULL"
        );
        let foreign_key = |row: Row| match <[_; 3]>::try_from(row).ok()? {
            [Some(column), Some(database), Some(table)] => Some((column, (database, table))),
            _ => None,
        };
        let mut table = Self {
            database: database.to_owned(),
            name: name.to_owned(),
            rows,
            columns,
            indexes: Vec::new(),
            key: Vec::new(),
            foreign_keys: source.ask(sql).await?.rows.into_iter().filter_map(foreign_key).collect(),
            copied: None,
        };
        table.read_indexes(source).await?;
        Ok(Found::Table(table))
    }

    async fn read_indexes(&mut self, source: &mut Session<'_>) -> Result<(), Failure> {
        let parts = source.ask(format!("SHOW INDEX FROM {}", self.qualified())).await?;
        let mut unfit = Vec::new();
        for part in parts.records() {
            let name = part.text("Key_name").unwrap_or_default();
            if self.indexes.last().is_none_or(|(last, _)| last != name) {
                self.indexes.push((name.to_owned(), Vec::new()));
            }
            if let Some((_, columns)) = self.indexes.last_mut() {
                columns.push(part.text("Column_name").unwrap_or_default().to_owned());
            }
            if part.text("Non_unique") != Some("0") || part.text("Null") == Some("YES") {
                unfit.push(name);
            }
        }
        // The primary key is listed first.
        let mut fit = self.indexes.iter().filter(|(name, _)| !unfit.contains(&name.as_str()));
        let key = fit.find_map(|(_, names)| names.iter().map(|name| self.column(name)).collect());
        self.key = key.unwrap_or_default();
        Ok(())
    }

    pub fn is(&self, database: &str, name: &str) -> bool {
        self.database == database && self.name == name
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    pub fn qualified(&self) -> String {
        format!("{}.{}", quote(&self.database), quote(&self.name))
    }

    pub fn label(&self) -> String {
        format!("{}.{}", self.database, self.name)
    }
}

impl Column {
    fn of(record: Record) -> Option<Self> {
        let extra = record.text("extra").unwrap_or_default();
        if extra.contains("VIRTUAL") || extra.contains("STORED") || extra.contains("PERSISTENT") {
            return None;
        }
        let transfer = match record.text("data_type")? {
            "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => Transfer::Integer,
            "decimal" | "double" | "year" => Transfer::Number,
            "float" => Transfer::Float,
            "bit" | "enum" | "set" => Transfer::Ordinal,
            "date" | "time" | "datetime" | "timestamp" | "json" | "uuid" | "inet4" | "inet6" => {
                Transfer::Printed
            }
            _ => Transfer::Bytes(record.text("character_set_name").map(str::to_owned)),
        };
        Some(Self { name: record.text("column_name")?.to_owned(), transfer })
    }

    /// The expression that reads the value.
    pub fn selected(&self) -> String {
        let name = quote(&self.name);
        match self.transfer {
            Transfer::Integer | Transfer::Number => name,
            Transfer::Float => format!("{name} + 0e0"),
            Transfer::Ordinal => format!("CAST({name} AS UNSIGNED)"),
            // A result over max_allowed_packet can become NULL, which must not pass for one.
            Transfer::Bytes(_) => format!("IF({name} IS NULL, NULL, COALESCE(HEX({name}), '?'))"),
            Transfer::Printed => format!("HEX(CAST({name} AS CHAR CHARACTER SET utf8mb4))"),
        }
    }

    /// The literal for what [`Self::selected`] read.
    pub fn literal(&self, cell: Option<&str>) -> Result<String, Failure> {
        let Some(cell) = cell else { return Ok("NULL".into()) };
        if !cell.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-.".contains(&byte)) {
            let message = format!("a value of {} is too large to read", self.name);
            return Err(Failure::Server { number: 1301, message });
        }
        Ok(match &self.transfer {
            Transfer::Bytes(None) => format!("X'{cell}'"),
            Transfer::Bytes(Some(charset)) => format!("_{charset} X'{cell}'"),
            Transfer::Printed => format!("_utf8mb4 X'{cell}'"),
            _ => cell.to_owned(),
        })
    }
}
