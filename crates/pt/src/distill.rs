//! A statement's verbs and tables, like `INSERT SELECT orders order_?`.

use slowlens_fingerprint::{ADMIN_COMMAND, Lexer, Token, TokenKind, tables};

const MAIN_VERBS: [&str; 6] = ["SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "UNION"];
#[rustfmt::skip]
const FIRST_VERBS: [&str; 11] = [
    "SET", "BEGIN", "START", "COMMIT", "ROLLBACK", "LOCK", "UNLOCK", "FLUSH", "USE", "GRANT", "REVOKE",
];

pub(crate) fn distill(sql: &[u8]) -> String {
    if let Some(command) = sql.strip_prefix(ADMIN_COMMAND) {
        return format!("ADMIN {}", String::from_utf8_lossy(command).to_uppercase());
    }
    let tokens: Vec<_> = Lexer::new(sql).filter(|token| !token.is_comment()).collect();
    let upper = |token: &Token<'_>| String::from_utf8_lossy(token.text).to_uppercase();
    let mut words = match tokens.first().map(upper).unwrap_or_default().as_str() {
        "CALL" => {
            let name = tokens[1..].iter().take_while(|token| !token.is("("));
            let name = name.map(|token| String::from_utf8_lossy(token.text));
            return format!("CALL {}", name.collect::<String>());
        }
        "SHOW" => {
            let words = tokens.iter().filter(|token| !token.is_any(&["full", "session"]));
            let words = words.take_while(|token| {
                token.kind == TokenKind::Word
                    && !token.is_any(&["from", "for", "like", "where", "in", "limit"])
            });
            return words.take(3).map(upper).collect::<Vec<_>>().join(" ");
        }
        "XA" => return tokens.iter().take(2).map(upper).collect::<Vec<_>>().join("_"),
        "LOAD" => vec!["LOAD DATA".to_owned()],
        verb @ ("CREATE" | "ALTER" | "DROP" | "TRUNCATE" | "RENAME") => {
            let object = tokens.iter().take(3).find(|token| token.is_any(&["table", "database"]));
            [verb.to_owned()].into_iter().chain(object.map(upper)).collect()
        }
        verb if FIRST_VERBS.contains(&verb) => vec![verb.to_owned()],
        _ => main_verbs(&tokens),
    };
    for name in tables(sql) {
        let name = name.database.into_iter().chain([name.table]).collect::<Vec<_>>().join(".");
        let mut letters: Vec<_> =
            name.chars().map(|letter| if letter.is_ascii_digit() { '?' } else { letter }).collect();
        letters.dedup_by(|a, b| (*a, *b) == ('?', '?'));
        words.push(letters.into_iter().collect());
    }
    words.dedup();
    words.join(" ")
}

fn main_verbs(tokens: &[Token<'_>]) -> Vec<String> {
    let mut verbs = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_function =
            token.is("replace") && tokens.get(at + 1).is_some_and(|next| next.is("("));
        let is_lock = at > 0 && tokens[at - 1].is("for");
        let verb = MAIN_VERBS.iter().find(|verb| token.is(verb) && !is_function && !is_lock);
        verbs.extend(verb.map(|&verb| verb.to_owned()).filter(|verb| !verbs.contains(verb)));
    }
    verbs
}
