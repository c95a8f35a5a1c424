//! Puts a statement on one line.

use slowlens_fingerprint::{Lexer, TokenKind};

/// Joins the lines of a statement. Comments that run to the end of a line are dropped, since they
/// would swallow the rest; strings stay as they are.
pub(crate) fn one_line(sql: &str) -> String {
    let (mut line, mut end) = (Vec::new(), 0);
    for token in Lexer::new(sql.as_bytes())
        .filter(|token| token.kind != TokenKind::Comment || token.text.starts_with(b"/*"))
    {
        if token.start > end && !line.is_empty() {
            line.push(b' ');
        }
        line.extend_from_slice(token.text);
        end = token.end();
    }
    if line.is_empty() { sql.to_owned() } else { String::from_utf8_lossy(&line).into_owned() }
}
