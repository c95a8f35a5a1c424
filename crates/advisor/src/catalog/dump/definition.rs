//! A table while a file is being read. Its keys name their columns, so that those can come and go.

use super::FullName;
use super::column::column;
use super::cursor::Cursor;
use super::key::{self, DefinedForeignKey, DefinedKey, DefinedPart};
use crate::catalog::{Column, ColumnKind, Engine, ForeignKey, Index, KeyPart, Table};

#[derive(Clone, Debug)]
pub(super) struct TableDefinition {
    /// Without the indexes and foreign keys that a file defines.
    pub table: Table,
    /// For the columns that name none.
    collation: String,
    pub keys: Vec<DefinedKey>,
    pub foreign_keys: Vec<DefinedForeignKey>,
}

impl TableDefinition {
    /// `cursor` stands after the name in `CREATE TABLE`.
    pub fn read(
        (database, name): FullName,
        mut cursor: Cursor<'_>,
        collation: Option<String>,
    ) -> Option<Self> {
        let items = cursor.list()?;
        let engine = Engine::InnoDb { page_bytes: 16_384, compact: false };
        let mut definition = Self {
            table: Table { database, name, engine, ..Table::default() },
            collation: collation.unwrap_or_else(|| "utf8mb4".into()),
            keys: Vec::new(),
            foreign_keys: Vec::new(),
        };
        definition.set_options(cursor);
        let (keys, columns): (Vec<_>, Vec<_>) = items.into_iter().partition(|it| key::is_key(*it));
        for item in columns {
            definition.put_column(None, item);
        }
        for item in keys {
            key::add(&mut definition, item);
        }
        Some(definition)
    }

    /// Of a table that is whole, and that no statement will change.
    pub fn of(table: Table) -> Self {
        Self { table, collation: String::new(), keys: Vec::new(), foreign_keys: Vec::new() }
    }

    /// What `CREATE TABLE ... LIKE` makes.
    pub fn twin(&self, name: FullName) -> Self {
        let mut twin = Self { foreign_keys: Vec::new(), ..self.clone() };
        twin.table.rows = None;
        twin.rename(name);
        twin
    }

    pub fn table(&self) -> Table {
        let mut table = self.table.clone();
        let index = |key: &DefinedKey| {
            let part = |part: &DefinedPart| {
                let column = self.table.column(part.column.as_ref()?)?;
                Some(KeyPart { column, prefix: part.prefix, descending: part.descending })
            };
            let mut index =
                Index { parts: key.parts.iter().map(part).collect(), ..key.index.clone() };
            if !key.is_tree || key.is_hidden {
                (index.parts, index.expression) = (None, None);
            }
            index
        };
        table.indexes.extend(self.keys.iter().map(index));
        let foreign_key = |key: &DefinedForeignKey| {
            let columns = key.columns.iter().map(|name| self.table.column(name));
            let (name, is_to_itself) = (key.name.clone(), key.is_to_itself);
            Some(ForeignKey { name, is_to_itself, columns: columns.collect::<Option<_>>()? })
        };
        table.foreign_keys.extend(self.foreign_keys.iter().filter_map(foreign_key));
        for part in table.primary_key().to_vec() {
            table.columns[part.column].nullable = false;
        }
        table
    }

    pub fn rename(&mut self, name: FullName) {
        (self.table.database, self.table.name) = name;
    }

    /// Those that `options` does not name stay as they are.
    pub fn set_options(&mut self, options: Cursor<'_>) {
        let table = &mut self.table;
        match options.setting(&["engine"]).as_deref() {
            None => {}
            Some("innodb") if matches!(table.engine, Engine::InnoDb { .. }) => {}
            Some("innodb") => table.engine = Engine::InnoDb { page_bytes: 16_384, compact: false },
            Some("myisam" | "aria") => table.engine = Engine::MyIsam,
            Some(_) => table.engine = Engine::Other,
        }
        if let Engine::InnoDb { compact, .. } = &mut table.engine
            && let Some(format) = options.setting(&["row_format"])
        {
            *compact = matches!(&*format, "compact" | "redundant");
        }
        table.is_versioned |= options.has(&["system", "versioning"]);
        // The next id is the only trace of a table's size, and is too high after deletes.
        let next_id = options.after(&["auto_increment"]).and_then(Cursor::number);
        table.rows = next_id.and_then(|id| id.checked_sub(1)).or(table.rows);
        if let Some(collation) = options.collation() {
            self.collation = collation;
        }
    }

    /// Gives every text column the table's collation.
    pub fn convert_columns(&mut self) {
        for old in self.table.columns.iter_mut().filter(|old| old.collation.is_some()) {
            let length = match old.kind {
                ColumnKind::String { max_bytes, bytes_per_char, .. } => {
                    Some(max_bytes / u64::from(bytes_per_char))
                }
                ColumnKind::Enum => None,
                _ => continue,
            };
            let Column { kind, collation, .. } =
                column(String::new(), &old.data_type, length, &self.collation);
            (old.kind, old.collation) = (kind, collation);
        }
    }

    /// Adds a column, or puts it in the place of the one at `old`.
    pub fn put_column(&mut self, old: Option<usize>, mut item: Cursor<'_>) -> Option<()> {
        let (name, mut data_type) = (item.name()?, item.name()?.to_lowercase());
        if data_type == "character" {
            data_type = if item.take(&["varying"]) { "varchar" } else { "char" }.into();
        }
        let length = item.list().and_then(|sizes| sizes.first()?.number());
        let collation = item.collation();
        let collation = collation.as_ref().unwrap_or(&self.collation);
        let mut column = column(name.clone(), &data_type, length, collation);
        let is_serial = data_type == "serial";
        column.unsigned = is_serial || item.has(&["unsigned"]) || item.has(&["zerofill"]);
        column.nullable =
            !is_serial && !item.has(&["not", "null"]) && !item.has(&["auto_increment"]);
        // This is how MariaDB prints a JSON column.
        if item.0.iter().any(|token| token.is("json_valid")) {
            column.kind = ColumnKind::Unindexable;
        }
        if let Some(old) = old {
            self.rename_column(old, &name);
            self.table.columns.remove(old);
        }
        let after = item.after(&["after"]).and_then(|mut it| self.table.column(&it.name()?));
        let place = if item.has(&["first"]) { Some(0) } else { after.map(|at| at + 1).or(old) };
        self.table.columns.insert(place.unwrap_or(self.table.columns.len()), column);

        let is_unique = is_serial || item.has(&["unique"]);
        let is_primary = item.has(&["primary"]) || !is_unique && item.has(&["key"]);
        if is_primary || is_unique {
            key::add_to_column(self, name, is_primary);
        }
        Some(())
    }

    pub fn rename_column(&mut self, at: usize, new: &str) {
        let old = std::mem::replace(&mut self.table.columns[at].name, new.to_owned());
        let in_keys = self.keys.iter_mut().flat_map(|key| &mut key.parts);
        let in_foreign_keys = self.foreign_keys.iter_mut().flat_map(|key| &mut key.columns);
        for name in in_keys.filter_map(|part| part.column.as_mut()).chain(in_foreign_keys) {
            if name.eq_ignore_ascii_case(&old) {
                new.clone_into(name);
            }
        }
    }

    /// Its indexes go on without it.
    pub fn drop_column(&mut self, name: &str) {
        self.table.columns.retain(|column| !column.name.eq_ignore_ascii_case(name));
        self.keys.retain_mut(|key| {
            key.parts.retain(|part| !part.is(name));
            !key.parts.is_empty()
        });
    }

    pub fn key(&mut self, name: &str) -> Option<&mut DefinedKey> {
        self.keys.iter_mut().find(|key| key.index.name.eq_ignore_ascii_case(name))
    }

    pub fn drop_key(&mut self, name: &str) {
        self.keys.retain(|key| !key.index.name.eq_ignore_ascii_case(name));
    }
}
