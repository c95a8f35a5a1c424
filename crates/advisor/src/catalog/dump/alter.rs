//! Applies the clauses of an `ALTER TABLE`.

use super::cursor::Cursor;
use super::definition::TableDefinition;
use super::key;

/// In the server's order, whatever the written one: drops, then columns, then new keys.
pub(super) fn apply(table: &mut TableDefinition, clauses: Cursor<'_>, database: &str) {
    let mut clauses = clauses.items();
    clauses.sort_by_key(|&(mut clause)| {
        (!clause.take(&["drop"]), clause.take(&["add"]) && key::is_key(clause))
    });
    for mut clause in clauses {
        if clause.take(&["drop"]) {
            drop(table, clause);
        } else if clause.take(&["add"]) {
            add(table, clause);
        } else if clause.take(&["rename"]) {
            rename(table, clause, database);
        } else {
            change(table, clause);
        }
    }
}

fn drop(table: &mut TableDefinition, mut clause: Cursor<'_>) -> Option<()> {
    if clause.take(&["primary", "key"]) {
        table.drop_key("PRIMARY");
    } else if clause.take(&["system", "versioning"]) {
        table.table.is_versioned = false;
    } else if clause.take_any(&["index", "key"]) {
        table.drop_key(&existing_name(&mut clause)?);
    } else if clause.take(&["foreign", "key"]) {
        let name = existing_name(&mut clause)?;
        table.foreign_keys.retain(|key| !key.name.eq_ignore_ascii_case(&name));
    } else if clause.take(&["constraint"]) {
        let name = existing_name(&mut clause)?;
        table.foreign_keys.retain(|key| !key.name.eq_ignore_ascii_case(&name));
        if table.key(&name)?.index.unique {
            table.drop_key(&name);
        }
    } else if !clause.take_any(&["partition", "check"]) && !clause.take(&["period", "for"]) {
        clause.take(&["column"]);
        table.drop_column(&existing_name(&mut clause)?);
    }
    Some(())
}

fn add(table: &mut TableDefinition, mut clause: Cursor<'_>) {
    if clause.take(&["system", "versioning"]) {
        table.table.is_versioned = true;
    } else if !clause.take(&["partition"]) {
        clause.take(&["column"]);
        clause.take(&["if", "not", "exists"]);
        for item in clause.list().unwrap_or_else(|| vec![clause]) {
            if key::is_key(item) {
                key::add(table, item);
            } else if { item }.name().is_some_and(|name| table.table.column(&name).is_none()) {
                table.put_column(None, item);
            }
        }
    }
}

fn rename(table: &mut TableDefinition, mut clause: Cursor<'_>, database: &str) -> Option<()> {
    if clause.take(&["column"]) {
        let at = table.table.column(&existing_name(&mut clause)?)?;
        table.rename_column(at, &clause.after(&["to"])?.name()?);
    } else if clause.take_any(&["index", "key"]) {
        let key = table.key(&existing_name(&mut clause)?)?;
        (key.index.name, key.is_implicit) = (clause.after(&["to"])?.name()?, false);
    } else {
        clause.take_any(&["to", "as"]);
        table.rename(clause.table_name(database)?);
    }
    Some(())
}

fn change(table: &mut TableDefinition, mut clause: Cursor<'_>) -> Option<()> {
    let renames = clause.take(&["change"]);
    if renames || clause.take(&["modify"]) {
        clause.take(&["column"]);
        clause.take(&["if", "exists"]);
        let mut after_name = clause;
        let old = table.table.column(&after_name.name()?)?;
        table.put_column(Some(old), if renames { after_name } else { clause });
    } else if clause.take(&["alter"]) {
        clause.take_any(&["index", "key"]).then_some(())?;
        let key = table.key(&existing_name(&mut clause)?)?;
        key.is_hidden = clause.take_any(&["invisible", "ignored"]);
    } else {
        table.set_options(clause);
        if clause.take(&["convert", "to"]) {
            table.convert_columns();
        }
    }
    Some(())
}

fn existing_name(clause: &mut Cursor<'_>) -> Option<String> {
    clause.take(&["if", "exists"]);
    clause.name()
}
