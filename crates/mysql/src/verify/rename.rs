//! Points queries and DDL at the copy, token by token, so that strings stay as they are.

use slowlens_fingerprint::{Escapes, Lexer, Token};

use super::definition::known_collation;
use super::original::Original;

/// Replaces each `database.table` by its copy, also before a column.
pub(super) fn query(
    sql: &str,
    escapes: Escapes,
    tables: &[Original],
    collations: &[String],
) -> String {
    let tokens: Vec<Token> = Lexer::with_escapes(sql.as_bytes(), escapes).collect();
    let (mut renamed, mut done) = (String::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| &tokens[at]);
        let replacement = if before.is_some_and(|before| before.is(".")) {
            None
        } else if before.is_some_and(|before| before.is("collate")) {
            token.name().map(|name| (known_collation(&name, collations), token.end()))
        } else {
            copy_named(&tokens[at..], tables).map(|(name, end)| (name.to_owned(), end))
        };
        if let Some((text, end)) = replacement {
            renamed.push_str(sql.get(done..token.start).unwrap_or_default());
            renamed.push_str(&text);
            done = end;
        }
    }
    renamed + sql.get(done..).unwrap_or_default()
}

/// `None` unless `ddl` is one statement that only adds or drops indexes of `table`.
pub(super) fn ddl(ddl: &str, table: &Original) -> Option<String> {
    let tokens: Vec<Token> = Lexer::new(ddl.as_bytes()).collect();
    let [alter, word, rest @ ..] = tokens.as_slice() else { return None };
    let (copy, _) = copy_named(rest, std::slice::from_ref(table))?;
    if !alter.is("alter") || !word.is("table") || rest.iter().any(|t| t.is(";") || t.is_comment()) {
        return None;
    }
    let mut kept = Vec::new();
    for clause in split_at_commas(rest.get(3..)?) {
        let (first, last) = (clause.first()?, clause.last()?);
        // Nobody else uses the copy, and another product may refuse the same online method.
        if first.is_any(&["algorithm", "lock"]) {
            continue;
        }
        let kinds = ["index", "key", "unique", "fulltext", "spatial"];
        if !first.is_any(&["add", "drop"]) || !clause.get(1)?.is_any(&kinds) {
            return None;
        }
        kept.push(ddl.get(first.start..last.end())?);
    }
    Some(format!("ALTER TABLE {copy} {}", kept.join(", ")))
}

/// Splits at the commas outside all brackets.
pub(super) fn split_at_commas<'a, 'b>(tokens: &'a [Token<'b>]) -> Vec<&'a [Token<'b>]> {
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    };
    tokens.split(is_separator).collect()
}

/// The copy of the table whose qualified name `tokens` start with, and where that name ends.
fn copy_named<'a>(tokens: &[Token], tables: &'a [Original]) -> Option<(&'a str, usize)> {
    let [database, dot, name, ..] = tokens else { return None };
    dot.is(".").then_some(())?;
    let (database, end, name) = (database.name()?, name.end(), name.name()?);
    let table = tables.iter().find(|table| table.is(&database, &name))?;
    Some((&table.copied.as_ref()?.name, end))
}

#[cfg(test)]
mod tests {
    use super::super::original::Copied;
    use super::*;

    fn orders() -> Original {
        Original {
            database: "shop".into(),
            name: "orders".into(),
            rows: 0,
            columns: Vec::new(),
            indexes: Vec::new(),
            key: Vec::new(),
            foreign_keys: Vec::new(),
            copied: Some(Copied { name: "copy.orders".into(), scale: 1.0 }),
        }
    }

    #[test]
    fn names_move_and_strings_stay() {
        let sql = "SELECT `shop`.`orders`.a, shop.b, 'shop.orders' FROM shop.orders, x shop";
        assert_eq!(
            query(sql, Escapes::Backslash, &[orders()], &[]),
            "SELECT copy.orders.a, shop.b, 'shop.orders' FROM copy.orders, x shop"
        );
    }

    #[test]
    fn only_index_changes_to_the_table_itself_pass() {
        let online = "ALTER TABLE `shop`.`orders` ADD INDEX i (a, b), ALGORITHM=INPLACE, LOCK=NONE";
        assert_eq!(ddl(online, &orders()).unwrap(), "ALTER TABLE copy.orders ADD INDEX i (a, b)");
        for refused in [
            "ALTER TABLE shop.other DROP INDEX i",
            "ALTER TABLE orders DROP INDEX i",
            "ALTER TABLE shop.orders RENAME TO shop.orders",
            "ALTER TABLE shop.orders DROP INDEX i; DROP DATABASE shop",
            "",
        ] {
            assert_eq!(ddl(refused, &orders()), None, "{refused}");
        }
    }
}
