//! Points queries at the copy, token by token, so that strings stay as they are.

use slowlens_fingerprint::{Escapes, Lexer, Token};

use crate::definition::known_collation;

/// Replaces each `database.table` by its copy, also before a column.
pub(crate) fn query(
    sql: &str,
    escapes: Escapes,
    copy_of: impl Fn(&str, &str) -> Option<String>,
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
        } else if let [database, dot, table, ..] = &tokens[at..]
            && dot.is(".")
        {
            let names = database.name().zip(table.name());
            names.and_then(|(database, name)| Some((copy_of(&database, &name)?, table.end())))
        } else {
            None
        };
        if let Some((text, end)) = replacement {
            renamed.push_str(sql.get(done..token.start).unwrap_or_default());
            renamed.push_str(&text);
            done = end;
        }
    }
    renamed + sql.get(done..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_move_and_strings_stay() {
        let sql = "SELECT `shop`.`orders`.a, shop.b, 'shop.orders' FROM shop.orders, x shop";
        let copy_of = |database: &str, name: &str| {
            ((database, name) == ("shop", "orders")).then(|| "copy.orders".into())
        };
        assert_eq!(
            query(sql, Escapes::Backslash, copy_of, &[]),
            "SELECT copy.orders.a, shop.b, 'shop.orders' FROM copy.orders, x shop"
        );
    }
}
