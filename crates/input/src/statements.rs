//! Reads statements as a person saves or types them, each as one event with no figures.

use std::io::{self, Read};
use std::ops::Range;

use slowlens_core::{Client, Execution, Recorder};
use slowlens_fingerprint::{Lexer, Token, TokenKind, used_database};

const MAX_BYTES: u64 = 16 << 20;
const VERBS: [&str; 8] =
    ["select", "with", "update", "delete", "insert", "replace", "use", "explain"];

pub fn recognises(head: &[u8]) -> bool {
    let first = Lexer::new(head).find(|token| !token.is_comment());
    first.is_some_and(|it| it.is_any(&VERBS) || it.is_any(&["(", "set", "begin", "start"]))
}

pub fn read(input: impl Read, recorder: &mut Recorder<'_>) -> io::Result<()> {
    let mut text = Vec::new();
    if input.take(MAX_BYTES + 1).read_to_end(&mut text)? as u64 > MAX_BYTES {
        return Err(io::Error::other("it is past the limit of 16 MB for plain statements"));
    }
    let mut database = None;
    for range in split(&text) {
        let (sql, offset_bytes) = (&text[range.clone()], range.start as u64);
        if let Some(name) = used_database(sql) {
            database = Lexer::new(name).next().and_then(|token| token.name());
            continue;
        }
        let client =
            Client { database: database.as_deref().map(str::as_bytes), ..Client::default() };
        let sql = &with_plain_placeholders(without_explain(sql));
        recorder.record(
            &Execution { sql, truncated: false, start: None, client, metrics: &[] },
            offset_bytes,
        );
    }
    Ok(())
}

/// A statement ends at `;` or `\G`, or where a line starts with a verb that cannot continue it.
fn split(text: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut part) = (Vec::new(), None::<Range<usize>>);
    let (mut depth, mut awaits_verb, mut after_backslash) = (0_usize, true, false);
    let mut last = None::<Token<'_>>;
    for token in Lexer::new(text) {
        if std::mem::replace(&mut after_backslash, token.is("\\")) && token.is("g") {
            continue;
        }
        if token.is_any(&[";", "\\"]) {
            parts.extend(part.take());
            (depth, awaits_verb) = (0, true);
            continue;
        }
        if token.kind == TokenKind::Comment && !token.text.starts_with(b"/*") {
            continue;
        }
        let starts_line = last.is_some_and(|last| text[last.end()..token.start].contains(&b'\n'));
        let is_verb = depth == 0 && token.is_any(&VERBS) && !is_clause(text, &token, last);
        if is_verb && starts_line && !awaits_verb {
            parts.extend(part.take());
        }
        if is_verb || depth == 0 && token.is_any(&["union", "except", "intersect", "values", "set"])
        {
            awaits_verb = token.is_any(&[
                "with",
                "insert",
                "replace",
                "explain",
                "union",
                "except",
                "intersect",
            ]);
        } else if token.is("from") {
            awaits_verb &= depth > 0;
        }
        depth = (depth + usize::from(token.is("("))).saturating_sub(usize::from(token.is(")")));
        part = Some(part.map_or(token.start, |part| part.start)..token.end());
        last = Some(token);
    }
    parts.extend(part);
    parts.retain(|part| Lexer::new(&text[part.clone()]).any(|token| !token.is_comment()));
    parts
}

/// Like `FOR UPDATE`, `USE INDEX`, `WITH ROLLUP` or `REPLACE(`.
fn is_clause(text: &[u8], verb: &Token<'_>, last: Option<Token<'_>>) -> bool {
    let next = Lexer::new(&text[verb.end()..]).next();
    last.is_some_and(|last| last.is_any(&["for", "key"]))
        || next.is_some_and(|next| {
            next.is_any(&["index", "key", "rollup"]) || next.is("(") && !verb.is("select")
        })
}

fn without_explain(sql: &[u8]) -> &[u8] {
    let mut tokens = Lexer::new(sql);
    let is_explain = tokens.next().is_some_and(|first| first.is("explain"));
    let verb = tokens.take(if is_explain { 5 } else { 0 }).find(|token| token.is_any(&VERBS));
    verb.map_or(sql, |verb| &sql[verb.start..])
}

/// `:name`, `%s`, `%(name)s` and `$1` become `?`, so that the class is the one that a log gives.
fn with_plain_placeholders(sql: &[u8]) -> Vec<u8> {
    let tokens: Vec<_> = Lexer::new(sql).collect();
    let (mut plain, mut end, mut at) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        let length = placeholder_tokens(&tokens[at..]);
        if length > 0 {
            let is_list = at > 0 && tokens[at - 1].is("in");
            plain.extend(&sql[end..tokens[at].start]);
            plain.extend(if is_list { &b"(?)"[..] } else { b"?" });
            end = tokens[at + length - 1].end();
        }
        at += length.max(1);
    }
    [&plain, &sql[end..]].concat()
}

/// How many tokens the placeholder at the start takes, or 0.
fn placeholder_tokens(tokens: &[Token<'_>]) -> usize {
    let touch =
        |count: usize| tokens[..count].windows(2).all(|pair| pair[0].end() == pair[1].start);
    let is_name = |token: &Token<'_>| matches!(token.kind, TokenKind::Word | TokenKind::Number);
    match tokens {
        [mark, ..] if mark.is("?") => 1,
        [word, ..] if matches!(word.text, [b'$', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)) => {
            1
        }
        [mark, name, ..] if mark.is(":") && is_name(name) && touch(2) => 2,
        [mark, kind, ..] if mark.is("%") && kind.is_any(&["s", "d"]) && touch(2) => 2,
        [mark, open, _, close, kind, ..]
            if mark.is("%") && open.is("(") && close.is(")") && kind.is("s") && touch(5) =>
        {
            5
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[&str]) {
        let plain =
            |range: Range<usize>| with_plain_placeholders(without_explain(&text.as_bytes()[range]));
        let found = split(text.as_bytes())
            .into_iter()
            .map(|range| String::from_utf8(plain(range)).unwrap());
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn statements_end_with_or_without_a_semicolon() {
        check(
            "-- title\r\nSELECT ';';;\r\n\r\nselect 2\\G\nEXPLAIN ANALYZE SELECT 3 -- end",
            &["SELECT ';'", "select 2", "SELECT 3"],
        );
        check(
            "SELECT a FROM t\nUPDATE t SET a = 1\n\nDELETE FROM t",
            &["SELECT a FROM t", "UPDATE t SET a = 1", "DELETE FROM t"],
        );
        for whole in [
            "SELECT 1\nUNION ALL\nSELECT 2",
            "WITH a AS (\nSELECT b FROM c)\nSELECT * FROM a",
            "INSERT INTO t (a)\nSELECT a FROM u\nUSE INDEX (a) FOR\nUPDATE",
            "SELECT a,\nREPLACE(b, 1, 2) FROM t GROUP BY a\nWITH ROLLUP /* file='a.py' */",
        ] {
            check(whole, &[whole]);
        }
    }

    #[test]
    fn each_drivers_placeholders_become_question_marks() {
        check(
            "SELECT a % s FROM t WHERE a = :a AND b=%s AND c = %(c)s AND d IN :ids AND e = $1 AND f LIKE '%s:x'",
            &[
                "SELECT a % s FROM t WHERE a = ? AND b=? AND c = ? AND d IN (?) AND e = ? AND f LIKE '%s:x'",
            ],
        );
    }
}
