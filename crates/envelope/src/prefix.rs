//! The prefixes that tools put before the lines of a log, and which of them an input has.

use memchr::memchr;

use crate::landmark::{
    after_fraction, after_iso_time, after_shape, is_banner, landmark, skip, skip_some,
};

/// As in `[pod/db-0/mysql] ` and then a time.
const MAX_STACKED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LinePrefix {
    /// `db-1  | `
    Compose,
    /// `[pod/db-0/mysql] `
    Kubectl,
    /// `2026-03-09T07:15:20.9Z stdout F `
    Cri,
    /// `Mar  9 07:15:20 host mysqld[71]: `, or the same after an ISO time.
    Syslog,
    /// `2026-03-09T07:15:20.9Z `, from `docker logs -t` and CloudWatch's export to S3.
    Time,
    /// A time and a stream, from `aws logs tail`.
    Tail,
    /// `EVENTS` and the fields before the message, from `aws logs --output text`.
    Events,
}

/// A line taken apart.
pub(crate) struct PrefixedLine<'t> {
    pub stream: &'t [u8],
    pub text: &'t [u8],
    /// The line goes on in the next one of its stream.
    pub is_partial: bool,
}

impl LinePrefix {
    /// The more a prefix could match by chance, the later it is tried.
    const ALL: [Self; 7] = [
        Self::Compose,
        Self::Kubectl,
        Self::Cri,
        Self::Syslog,
        Self::Events,
        Self::Time,
        Self::Tail,
    ];

    /// Whether a message may span lines, of which only the first has the prefix.
    pub fn allows_continuation(self) -> bool {
        !matches!(self, Self::Compose | Self::Kubectl | Self::Cri)
    }

    pub fn strip(self, line: &[u8]) -> Option<PrefixedLine<'_>> {
        let mut is_partial = false;
        let (stream, text) = match self {
            Self::Compose => {
                let (name, rest) = split(after_colours(line), |byte| {
                    byte.is_ascii_alphanumeric() || b"_-.@".contains(&byte)
                })?;
                let rest = after_colours(skip_some(after_colours(rest), |byte| byte == b' ')?);
                let rest = rest.strip_prefix(b"|")?;
                (name, after_colours(after_space(after_colours(rest))?))
            }
            Self::Kubectl => {
                let (name, rest) = word(line)?;
                name.strip_prefix(b"[")?.strip_suffix(b"]")?;
                (name, after_space(rest)?)
            }
            Self::Cri => {
                let (name, rest) = word(after_iso_time(line)?.strip_prefix(b" ")?)?;
                let (b"stdout" | b"stderr", [b' ', tag @ (b'F' | b'P'), rest @ ..]) = (name, rest)
                else {
                    return None;
                };
                is_partial = *tag == b'P';
                (name, after_space(rest)?)
            }
            Self::Syslog => {
                let origin = after_iso_time(line)
                    .or_else(|| after_shape(line, b"aaa _0 00:00:00").map(after_fraction))?
                    .strip_prefix(b" ")?;
                let (host, rest) = word(origin)?;
                let (tag, rest) = word(rest.strip_prefix(b" ")?)?;
                let tag = tag.strip_suffix(b":")?;
                // The process id is left out, since a restart changes it.
                let name_bytes = host.len() + 1 + memchr(b'[', tag).unwrap_or(tag.len());
                (&origin[..name_bytes], after_space(rest)?)
            }
            Self::Time => (&b""[..], after_space(after_time(line)?)?),
            Self::Tail => {
                let (name, rest) = word(after_colours(after_time(line)?.strip_prefix(b" ")?))?;
                (name, after_space(after_colours(rest))?)
            }
            Self::Events => {
                let rest = after_number(line.strip_prefix(b"EVENTS\t")?)?;
                // `filter-log-events` also gives an event id and the stream.
                match after_number(rest) {
                    Some(rest) => {
                        let (name, rest) = split(rest, |byte| byte != b'\t')?;
                        (name, rest.get(1..)?)
                    }
                    None => (&b""[..], rest),
                }
            }
        };
        Some(PrefixedLine { stream, text, is_partial })
    }
}

/// The prefixes of an input, outermost first.
pub(crate) struct PrefixStack {
    pub prefixes: Vec<LinePrefix>,
    /// Whether the head shows messages that span lines.
    pub has_continuations: bool,
}

impl PrefixStack {
    /// The first landmark decides. In a plain log it has no prefix, whatever the SQL holds later.
    pub fn detect(head: &[u8]) -> Option<Self> {
        let lines = || {
            head.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
        };
        let found = lines().enumerate().find_map(|(at, line)| Some((at, stack(line, 0)?)));
        let (first, prefixes) = found.or_else(|| {
            // Other services can fill the whole head before the server logs anything.
            let mut sure = LinePrefix::ALL[..4].iter();
            let prefix = sure.find(|it| lines().take(5).any(|line| it.strip(line).is_some()))?;
            Some((0, vec![*prefix]))
        })?;
        let outer = *prefixes.first()?;
        let is_prefixed = |line: &&[u8]| outer.strip(line).is_some();
        let (all, prefixed) = (lines().count(), lines().filter(is_prefixed).count());
        let starts: Vec<_> = lines().filter_map(|line| stack(line, 0)).collect();
        let is_layout = if outer.allows_continuation() && !starts.is_empty() {
            // Of the three landmarks of an entry, one has the prefix.
            starts.iter().filter(|stack| !stack.is_empty()).count() * 4 >= starts.len()
        } else {
            prefixed * 2 > all
        };
        // The head may end inside a prefix.
        let mut whole = lines().skip(first).filter(|line| line.ends_with(b"\n"));
        let has_continuations = whole.any(|line| !is_prefixed(&line));
        is_layout.then_some(Self { prefixes, has_continuations })
    }
}

/// The prefixes that stand between the start of the line and a landmark.
fn stack(line: &[u8], depth: usize) -> Option<Vec<LinePrefix>> {
    if landmark(line).is_some() || (line.starts_with(b"Tcp port: ") && depth > 0) {
        return Some(Vec::new());
    }
    if depth == MAX_STACKED {
        return None;
    }
    LinePrefix::ALL.into_iter().find_map(|prefix| {
        let text = prefix.strip(line)?.text;
        let inner = match prefix {
            LinePrefix::Syslog if unescape_syslog(text).is_some() => Vec::new(),
            _ => stack(text, depth + 1)?,
        };
        Some([vec![prefix], inner].concat())
    })
}

/// Whether this text can only be the start of a message, not a line of SQL.
pub(crate) fn starts_message(text: &[u8]) -> bool {
    landmark(text).is_some() || is_banner(text)
}

/// rsyslog writes a TAB as `#011` and a newline as `#012`. SQL may hold those too, so they are
/// undone only in lines that show the escaping.
pub(crate) fn unescape_syslog(text: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(text, b"#01")?;
    let (mut plain, mut rest) = (Vec::new(), text);
    while let [first, after @ ..] = rest {
        let (byte, after) = match rest {
            [b'#', b'0', b'1', b'1', after @ ..] => (b'\t', after),
            [b'#', b'0', b'1', b'2', after @ ..] => (b'\n', after),
            _ => (*first, after),
        };
        plain.push(byte);
        rest = after;
    }
    (landmark(&plain).is_some() || is_banner(&plain)).then_some(plain)
}

fn after_time(line: &[u8]) -> Option<&[u8]> {
    after_iso_time(after_colours(line)).map(after_colours)
}

fn after_number(text: &[u8]) -> Option<&[u8]> {
    skip_some(text, |byte| byte.is_ascii_digit())?.strip_prefix(b"\t")
}

/// An empty line may have lost the space after its prefix.
fn after_space(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b' ', rest @ ..] => Some(rest),
        b"" | b"\n" | b"\r\n" => Some(text),
        _ => None,
    }
}

fn after_colours(mut text: &[u8]) -> &[u8] {
    while let Some(code) = text.strip_prefix(b"\x1b[")
        && let [b'm' | b'K', rest @ ..] = skip(code, |byte| byte.is_ascii_digit() || byte == b';')
    {
        text = rest;
    }
    text
}

fn word(text: &[u8]) -> Option<(&[u8], &[u8])> {
    split(text, |byte| byte > b' ')
}

fn split(text: &[u8], wanted: impl Fn(u8) -> bool) -> Option<(&[u8], &[u8])> {
    let rest = skip_some(text, wanted)?;
    Some(text.split_at(text.len() - rest.len()))
}
