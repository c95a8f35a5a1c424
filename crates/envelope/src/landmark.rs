//! The lines by which a server's log is told from the text around it.

use memchr::memchr_iter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Log {
    Slow,
    General,
}

/// How an entry of a slow log begins, in the order of its lines.
const HEADER_LINES: [&[u8]; 4] =
    [b"# Time: ", b"# User@Host: ", b"# Query_time: ", b"SET timestamp="];

pub(crate) fn header_rank(line: &[u8]) -> Option<u8> {
    HEADER_LINES.iter().position(|start| line.starts_with(start)).map(|rank| rank as u8)
}

/// The log that this line begins an entry of, or belongs to the header of.
pub(crate) fn landmark(line: &[u8]) -> Option<Log> {
    match header_rank(line) {
        Some(0..=2) => Some(Log::Slow),
        _ => (general_argument(line).is_some() || CloudLine::read(line).is_some())
            .then_some(Log::General),
    }
}

pub(crate) fn first_landmark(text: &[u8]) -> Option<Log> {
    landmark(text).or_else(|| memchr_iter(b'\n', text).find_map(|at| landmark(&text[at + 1..])))
}

pub(crate) fn is_banner(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"started with:")
        || line.starts_with(b"Tcp port: ")
        || (line.starts_with(b"Time ") && line.trim_ascii_end().ends_with(b"Argument"))
}

fn general_argument(line: &[u8]) -> Option<&[u8]> {
    let rest = after_iso_time(line)
        .or_else(|| after_shape(line, b"000000 _0:00:00"))
        .or_else(|| line.strip_prefix(b"\t"))?;
    let rest = skip(rest, |byte| matches!(byte, b' ' | b'\t'));
    let command = skip_some(rest, |byte| byte.is_ascii_digit())?.strip_prefix(b" ")?;
    command.first().filter(|byte| byte.is_ascii_uppercase())?;
    skip(command, |byte| byte.is_ascii_alphabetic() || byte == b' ').strip_prefix(b"\t")
}

/// A line of Cloud SQL's general log: `TIME\tapp[app] @  [10.0.0.7] 1437 1709744194 Query\tDO 1`.
/// The second number is the server's id.
pub(crate) struct CloudLine<'t> {
    pub time: &'t [u8],
    pub account: &'t [u8],
    pub connection: &'t [u8],
    pub command: &'t [u8],
    pub argument: &'t [u8],
}

impl<'t> CloudLine<'t> {
    pub fn read(line: &'t [u8]) -> Option<Self> {
        let between = |from: &'t [u8], to: &[u8]| from[..from.len() - to.len()].trim_ascii();
        let spaces = |text| skip(text, |byte| byte == b' ');
        let digits = |text| skip_some(text, |byte| byte.is_ascii_digit());
        let account = after_iso_time(line)?;
        let user = account.strip_prefix(b"\t").or(account.strip_prefix(b" "))?;
        let user = skip(user, |byte| byte > b' ' && byte != b'[').strip_prefix(b"[")?;
        let host = skip(user, |byte| byte > b' ' && byte != b']').strip_prefix(b"] @ ")?;
        let connection = skip(host, |byte| byte >= b' ' && byte != b']').strip_prefix(b"]")?;
        let server = digits(spaces(connection))?;
        let command = digits(spaces(server))?;
        let rest = skip_some(command, |byte| byte.is_ascii_alphabetic() || byte == b' ')?;
        Some(Self {
            time: between(line, account),
            account: between(account, connection),
            connection: between(connection, server),
            command: between(command, rest),
            argument: rest.strip_prefix(b"\t").or(rest.trim_ascii().is_empty().then_some(rest))?,
        })
    }
}

pub(crate) fn after_iso_time(text: &[u8]) -> Option<&[u8]> {
    let rest = after_fraction(after_shape(text, b"0000-00-00T00:00:00")?);
    Some(match rest {
        [b'Z', rest @ ..] => rest,
        [b'+' | b'-', zone @ ..] => after_shape(zone, b"00:00").or(after_shape(zone, b"0000"))?,
        _ => rest,
    })
}

pub(crate) fn after_fraction(text: &[u8]) -> &[u8] {
    text.strip_prefix(b".").map_or(text, |digits| skip(digits, |byte| byte.is_ascii_digit()))
}

/// In `shape`, `0` stands for a digit, `_` for a digit or a space, and `a` for a letter.
pub(crate) fn after_shape<'t>(text: &'t [u8], shape: &[u8]) -> Option<&'t [u8]> {
    let (start, rest) = text.split_at_checked(shape.len())?;
    let fits = start.iter().zip(shape).all(|(byte, wanted)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'_' => byte.is_ascii_digit() || *byte == b' ',
        b'a' => byte.is_ascii_alphabetic(),
        _ => byte == wanted,
    });
    fits.then_some(rest)
}

pub(crate) fn skip(text: &[u8], wanted: impl Fn(u8) -> bool) -> &[u8] {
    &text[text.iter().take_while(|&&byte| wanted(byte)).count()..]
}

/// Like `skip`, but there must be at least one such byte.
pub(crate) fn skip_some(text: &[u8], wanted: impl Fn(u8) -> bool) -> Option<&[u8]> {
    Some(skip(text, wanted)).filter(|rest| rest.len() < text.len())
}

/// Table exports and binlog text have no landmarks, but their SQL may hold anything.
pub(crate) fn is_other_source(head: &[u8]) -> bool {
    let is_column = |name: &[u8]| {
        [&b"sql_text"[..], b"command_type"].iter().any(|known| name.eq_ignore_ascii_case(known))
    };
    let first = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut names = first.split(|byte| b",;\t|".contains(byte)).map(<[u8]>::trim_ascii);
    names.any(|name| is_column(name) || name.len() > 2 && is_column(&name[1..name.len() - 1]))
        || after_shape(first.strip_prefix(b"\"").unwrap_or(first), b"0000-00-00 00:00:00")
            .is_some_and(|rest| matches!(after_fraction(rest), [b'"' | b'\t' | b',', ..]))
        || [&b"/*!"[..], b"# at ", b"# The proper term"].iter().any(|it| first.starts_with(it))
}
