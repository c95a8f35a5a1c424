//! Turns the source's `SHOW CREATE TABLE` into a table that the scratch server accepts, and that
//! refers to nothing outside itself: no foreign key, sequence, folder or tablespace.

use slowlens_advisor::{Product, Server};
use slowlens_fingerprint::{Lexer, Token, TokenKind};

/// What follows the name in `CREATE TABLE name`.
pub(crate) fn adapt(create: &str, server: &Server, collations: &[String]) -> Option<String> {
    let tokens: Vec<Token> = Lexer::new(create.as_bytes()).filter(|t| !t.is_comment()).collect();
    let body = &tokens[tokens.iter().position(|token| token.is("("))?..];
    let (body, options) = body.split_at(bracket_length(body)?);
    let is_mariadb = server.product == Product::MariaDb;
    let items: Vec<String> = split_at_commas(body.get(1..body.len() - 1)?)
        .into_iter()
        .filter(|item| !item.first().is_some_and(|t| t.is_any(&["constraint", "check", "period"])))
        .map(|tokens| item(tokens, is_mariadb, collations))
        .collect();

    let partitions = options.iter().position(|token| token.is("partition"));
    let (options, partitions) = options.split_at(partitions.unwrap_or(options.len()));
    // More pages make the statistics, and so the plans, the same from one ANALYZE to the next.
    // None may be taken in the middle of a write that is then rolled back.
    let mut sql = format!("({}) STATS_SAMPLE_PAGES=200 STATS_AUTO_RECALC=0", items.join(", "));
    for option in options.windows(3).filter(|option| option[1].is("=")) {
        let (name, value) = (&option[0], text(&option[2]));
        if name.is("collate") {
            sql += &format!(" COLLATE={}", known_collation(&value, collations));
        } else if name.is("engine") && value == "Aria" && !is_mariadb {
            sql += " ENGINE=MyISAM";
        } else if name.is_any(&["engine", "charset", "row_format"]) && value != "PAGE" {
            sql += &format!(" {}={value}", text(name));
        }
    }
    let mut rest = partitions;
    while let [token, tail @ ..] = rest {
        rest = match tail {
            [next, _, _, tail @ ..] if next.is("directory") => tail,
            [_, _, tail @ ..] if token.is("tablespace") => tail,
            _ => {
                push(&mut sql, partitions, rest, &text(token));
                tail
            }
        };
    }
    Some(sql)
}

/// A column or an index.
fn item(tokens: &[Token], is_mariadb: bool, collations: &[String]) -> String {
    let is_column = tokens.first().is_some_and(|token| token.kind == TokenKind::QuotedName);
    let is_generated = tokens.iter().any(|token| token.is("generated"));
    let mut sql = String::new();
    let mut rest = tokens;
    while let [token, tail @ ..] = rest {
        let is_type = is_column && rest.len() + 1 == tokens.len();
        let next = tail.first();
        let (replacement, skipped) = match &*text(token).to_lowercase() {
            // Every value is copied, and the source has checked it.
            "default" | "check" | "comment" if is_column && !is_type => {
                (String::new(), value_length(tail))
            }
            "collate" => {
                let name = next.map(text).unwrap_or_default();
                (format!("COLLATE {}", known_collation(&name, collations)), 1)
            }
            "srid" if is_mariadb => (String::new(), 1),
            // MariaDB takes no NOT NULL after a generated column.
            kind @ ("stored" | "virtual") if is_mariadb && is_generated => {
                (kind.into(), tail.len())
            }
            "invisible" if is_mariadb && !is_column => ("IGNORED".into(), 0),
            "ignored" if !is_mariadb && !is_column => ("INVISIBLE".into(), 0),
            "uuid" | "inet4" | "inet6" if is_type && !is_mariadb => ("varchar(45)".into(), 0),
            _ => (text(token), 0),
        };
        if !replacement.is_empty() {
            push(&mut sql, tokens, rest, &replacement);
        }
        rest = tail.get(skipped..).unwrap_or_default();
    }
    sql.trim_start().to_owned()
}

/// The collation itself if the scratch server has it, or else its nearest relative there.
pub(crate) fn known_collation(name: &str, known: &[String]) -> String {
    let has = |name: &str| known.iter().any(|known| known.eq_ignore_ascii_case(name));
    let charset = name.split('_').next().unwrap_or(name);
    let relatives: &[&str] = if !name.ends_with("_ci") {
        &["nopad_bin", "0900_bin", "bin"]
    } else {
        // Those that tell trailing spaces apart come first, so that unique keys stay unique.
        &["0900_ai_ci", "unicode_520_nopad_ci", "unicode_520_ci", "general_ci"]
    };
    let mut relatives = relatives.iter().map(|suffix| format!("{charset}_{suffix}"));
    // utf8 is another name of utf8mb3, which servers accept and do not list.
    let is_known = has(name) || matches!(charset, "utf8" | "utf8mb3");
    relatives.find(|relative| !is_known && has(relative)).unwrap_or_else(|| name.to_owned())
}

/// Appends `text` for the first token of `rest`, with a space if one stood before it in `all`.
fn push(sql: &mut String, all: &[Token], rest: &[Token], text: &str) {
    let before = (all.len() - rest.len()).checked_sub(1).map(|at| all[at].end());
    if before != rest.first().map(|token| token.start) {
        sql.push(' ');
    }
    sql.push_str(text);
}

/// The tokens up to the first space outside brackets, as in `-1`, `b'0'` or `nextval(s)`.
fn value_length(tokens: &[Token]) -> usize {
    let mut length = 0;
    while let Some(token) = tokens.get(length) {
        if length > 0 && tokens[length - 1].end() != token.start {
            break;
        }
        length += if token.is("(") { bracket_length(&tokens[length..]).unwrap_or(1) } else { 1 };
    }
    length
}

/// Splits at the commas outside all brackets.
fn split_at_commas<'a, 'b>(tokens: &'a [Token<'b>]) -> Vec<&'a [Token<'b>]> {
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    };
    tokens.split(is_separator).collect()
}

/// The tokens from an opening bracket to its closing one.
fn bracket_length(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0
    });
    close.map(|at| at + 1)
}

fn text(token: &Token) -> String {
    String::from_utf8_lossy(token.text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_outside_the_copy() {
        let create = "CREATE TABLE `t` (
          `id` int NOT NULL DEFAULT nextval(`shop`.`s`),
          `a` char(3) COLLATE utf8mb4_0900_as_cs DEFAULT 'x, (' COMMENT 'y',
          `b` int GENERATED ALWAYS AS ((`id` + 1)) STORED NOT NULL,
          KEY `k` (`a`) /*!80000 INVISIBLE */,
          CONSTRAINT `f` FOREIGN KEY (`id`) REFERENCES `shop`.`p` (`id`)
        ) /*!50100 TABLESPACE `x` */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 DATA DIRECTORY='/d'
        /*!50100 PARTITION BY LIST (`id`) (PARTITION p VALUES IN (1) DATA DIRECTORY = '/d') */";
        let server = Server::from_version("10.11.2-MariaDB");
        assert_eq!(
            adapt(create, &server, &["utf8mb4_bin".into()]).unwrap(),
            "(`id` int NOT NULL, `a` char(3) COLLATE utf8mb4_bin, \
             `b` int GENERATED ALWAYS AS ((`id` + 1)) stored, KEY `k` (`a`) IGNORED) \
             STATS_SAMPLE_PAGES=200 STATS_AUTO_RECALC=0 ENGINE=InnoDB CHARSET=utf8mb4 \
             PARTITION BY LIST (`id`) (PARTITION p VALUES IN (1))"
        );
    }
}
