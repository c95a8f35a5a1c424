//! Spells a statement's strings so that their bytes survive as text.

use std::borrow::Cow;

use slowlens_fingerprint::{Escapes, Lexer, TokenKind, quoted_end};

/// A string that is not UTF-8 becomes a hex literal.
pub(crate) fn as_text(sql: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(sql) {
        Ok(text) => text.into(),
        Err(_) => {
            respell(sql, |string| str::from_utf8(string).is_err().then(|| hex(string))).into()
        }
    }
}

/// A page, a clipboard and the `mysql` client all change or drop control characters. Strings get
/// `\r\n` for their line ends, and those with any stranger character become hex literals.
pub fn without_raw_controls(sql: &str) -> String {
    let is_strange = |byte: &u8| byte.is_ascii_control() && !b"\t\r\n".contains(byte);
    respell(sql.as_bytes(), |string| {
        // After a backslash of the string's own, one of ours would mean something else.
        if string.iter().any(is_strange) || string.windows(2).any(|pair| pair == b"\\\r") {
            return Some(hex(string));
        }
        let text = || String::from_utf8_lossy(string).replace("\r\n", r"\r\n").replace('\r', r"\r");
        string.contains(&b'\r').then(text)
    })
}

/// `spelling` is given each whole string with its quotes.
fn respell(sql: &[u8], spelling: impl Fn(&[u8]) -> Option<String>) -> String {
    let (mut text, mut copied) = (String::new(), 0);
    for token in Lexer::new(sql).filter(|token| token.kind == TokenKind::String) {
        let is_whole = quoted_end(token.text, 0, Escapes::Backslash).is_some();
        let Some(spelled) = is_whole.then(|| spelling(token.text)).flatten() else { continue };
        text += &String::from_utf8_lossy(&sql[copied..token.start]);
        // As in `_binary'...'`. A space would give the statement another id in pt-query-digest.
        if spelled.starts_with('x') && text.ends_with(char::is_alphanumeric) {
            text += "/*hex*/";
        }
        text += &spelled;
        copied = token.end();
    }
    text + &String::from_utf8_lossy(&sql[copied..])
}

fn hex(string: &[u8]) -> String {
    let (quote, mut value) = (string[0], Vec::new());
    let mut bytes = string[1..string.len() - 1].iter().copied();
    while let Some(byte) = bytes.next() {
        let next = if byte == b'\\' || byte == quote { bytes.next() } else { None };
        match next {
            Some(b'0') => value.push(0),
            Some(b'b') => value.push(8),
            Some(b'n') => value.push(b'\n'),
            Some(b'r') => value.push(b'\r'),
            Some(b't') => value.push(b'\t'),
            Some(b'Z') => value.push(26),
            // The server keeps these two escapes for LIKE.
            Some(wildcard @ (b'%' | b'_')) => value.extend([byte, wildcard]),
            next => value.push(next.unwrap_or(byte)),
        }
    }
    format!("x'{}'", value.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
}

#[cfg(test)]
mod tests {
    use slowlens_fingerprint::Fingerprinter;
    use slowlens_fingerprint::pt::QueryId;

    use super::*;

    #[test]
    fn a_statement_keeps_its_ids() {
        let sql = b"SELECT a FROM t WHERE b = _binary'\xff' AND c IN ('\xfe', 'd')";
        let ids = |sql: &[u8]| {
            let class = Fingerprinter::new(Default::default()).fingerprint(sql).id;
            (class, QueryId::of_statement(sql).to_string())
        };
        assert_eq!(ids(as_text(sql).as_bytes()), ids(sql));
    }

    #[test]
    fn a_string_keeps_its_bytes() {
        assert_eq!(
            as_text(b"k = _binary'\xff\\0''\\\\\\%' AND b = '\xc3\xa9' AND c = '\xff"),
            "k = _binary/*hex*/x'FF00275C5C25' AND b = 'é' AND c = '\u{fffd}"
        );
        assert_eq!(
            without_raw_controls("a = 'b\r\nc\nd' OR a IN ('\0', '\\\r', \"\x1b\")"),
            "a = 'b\\r\\nc\nd' OR a IN (x'00', x'0D', x'1B')"
        );
    }
}
