//! Reads the tags that sqlcommenter and Rails put in a statement's comments.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memmem;

use crate::comment_end;

const MAX_TAGS: usize = 16;
const MAX_NAME_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 200;
/// A longer comment is prose.
const MAX_COMMENT_BYTES: usize = 4096;

/// The tags of one statement, as lines of `name=value` in order of name. Stores hold this text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tags(String);

/// Names and values as a statement has them, in its order.
#[derive(Default)]
struct Found<'a>(Vec<(String, Cow<'a, str>)>);

impl Tags {
    /// Libraries put their comment first, last, or after the first word, so the rest of the
    /// statement is not looked at.
    #[inline]
    pub fn of(sql: &[u8]) -> Self {
        let mut found = Found::default();
        let mut rest = found.read_leading(sql);
        let word = rest.iter().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count();
        rest = found.read_leading(&rest[word..]);
        rest = rest.trim_ascii_end();
        rest = rest.strip_suffix(b";").unwrap_or(rest);
        while let Some(open) = rest.trim_ascii_end().strip_suffix(b"*/") {
            let near = open.len().saturating_sub(MAX_COMMENT_BYTES);
            let Some(start) = memmem::rfind(&open[near..], b"/*") else { break };
            found.read_comment(&open[near + start + 2..]);
            rest = &open[..near + start];
        }
        found.0.sort_unstable();
        found.0.iter().map(|(name, value)| (&**name, &**value)).collect()
    }

    pub fn from_text(text: String) -> Self {
        Self(text)
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split_terminator('\n').filter_map(|line| line.split_once('='))
    }

    pub fn as_text(&self) -> &str {
        &self.0
    }

    /// Whether a tag of this name is left out, for being new in each request or for being secret.
    pub fn is_kept_out(name: &str) -> bool {
        #[rustfmt::skip]
        const PARTS: [&str; 13] = [
            "trace", "span", "correlation", "uuid", "guid", "nonce", "timestamp", "token", "secret", "passw", "pwd",
            "cookie", "authorization",
        ];
        #[rustfmt::skip]
        const IDS: [&str; 14] = [
            "", "request", "req", "job", "task", "session", "transaction", "txn", "tx", "message", "user", "thread",
            "run", "query",
        ];
        static SEARCH: LazyLock<Option<AhoCorasick>> =
            LazyLock::new(|| AhoCorasick::new(PARTS).ok());
        let owner = name.strip_suffix("id").map(|owner| owner.trim_end_matches(['_', '-', '.']));
        let last_word = owner.and_then(|owner| owner.rsplit(['_', '-', '.']).next());
        matches!(name, "pid" | "jid" | "tid" | "ts" | "time" | "baggage" | "api_key" | "apikey")
            || last_word.is_some_and(|word| IDS.contains(&word))
            || SEARCH.as_ref().is_none_or(|search| search.is_match(name))
    }
}

impl<'a> Found<'a> {
    /// Returns what follows the comments that `sql` starts with.
    #[inline]
    fn read_leading(&mut self, mut sql: &'a [u8]) -> &'a [u8] {
        loop {
            sql = sql.trim_ascii_start();
            let Some(end) = sql.starts_with(b"/*").then(|| comment_end(sql, 0)).flatten() else {
                return sql;
            };
            self.read_comment(&sql[2..end - 2]);
            sql = &sql[end..];
        }
    }

    /// sqlcommenter writes `name='value'`, percent-encoded, and Rails `name:value`.
    fn read_comment(&mut self, comment: &'a [u8]) {
        let Ok(mut rest) = str::from_utf8(comment) else { return };
        while let Some(mark) = rest.bytes().position(|byte| matches!(byte, b'=' | b':')) {
            let (name, after) = (rest[..mark].trim_start(), &rest[mark + 1..]);
            let value;
            (value, rest) = match after.strip_prefix('\'') {
                Some(quoted) => {
                    let quoted = quoted.trim_end();
                    let last = || Some((quoted.strip_suffix('\'')?, ""));
                    let Some(parts) = quoted.split_once("',").or_else(last) else { return };
                    parts
                }
                // With a space after the colon, this is a sentence.
                None if after.starts_with(' ') => return,
                None => after.split_once(',').unwrap_or((after, "")),
            };
            let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
            if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_name_byte) {
                return;
            }
            self.add(name, value.trim_end());
        }
    }

    fn add(&mut self, name: &str, value: &'a str) {
        let name = name.to_ascii_lowercase();
        let is_known = self.0.iter().any(|(known, _)| *known == name);
        if is_known || self.0.len() >= MAX_TAGS || Tags::is_kept_out(&name) {
            return;
        }
        let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy();
        let may_hold_login = value.contains("://") || value.contains('?');
        if (1..=MAX_VALUE_BYTES).contains(&value.len())
            && !value.contains('\n')
            && !may_hold_login
            && !is_serial(&value)
        {
            let value = if value.contains('\\') { value.replace("\\'", "'").into() } else { value };
            self.0.push((name, value));
        }
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Tags {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(tags: I) -> Self {
        Self(tags.into_iter().flat_map(|(name, value)| [name, "=", value, "\n"]).collect())
    }
}

/// A long number, a UUID or a hash, whatever its tag is called.
fn is_serial(value: &str) -> bool {
    let is_hex = value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_hex && value.len() >= if value.bytes().all(|byte| byte.is_ascii_digit()) { 9 } else { 16 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_read_where_libraries_put_them() {
        for (sql, expected) in [
            ("SELECT 1 /*route='%2Fa%2Cb',action='show'*/;", "action=show route=/a,b"),
            (
                "SELECT 1 /*application:Shop,line:/app/a.rb:7:in `b'*/",
                "application=Shop line=/app/a.rb:7:in `b'",
            ),
            ("/* Job='it\\'s' */ SELECT 1 /* a:1 */ /* b:2 */", "a=1 b=2 job=it's"),
            ("UPDATE /* controller:carts */ t SET a = 1", "controller=carts"),
            ("SELECT '/*a:1*/' FROM t /* note: slow */", ""),
            ("SELECT /*+ NO_ICP(t) */ 1 /*!50700 a=1 */", ""),
            ("/*/", ""),
        ] {
            assert_eq!(Tags::of(sql.as_bytes()).as_text().trim_end().replace('\n', " "), expected);
        }
    }

    #[test]
    fn what_is_new_in_each_request_or_secret_is_kept_out() {
        let sql = "SELECT 1 /*traceparent='00-1-01',request_id='7',x-request-id='a',tenant_id='7',\
                   ref='0b1e5a52-7c1d-4b6e-9f1a-3c2d4e5f6a7b',db_password='x',dsn='mysql%3A//a:b@c',grid='a'*/";
        assert_eq!(Tags::of(sql.as_bytes()).as_text(), "grid=a\ntenant_id=7\n");
    }
}
