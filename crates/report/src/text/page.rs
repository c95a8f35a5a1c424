//! Lines of a bounded width. All text passes through here, and is escaped on the way.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use slowlens_fingerprint::Lexer;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const CHART: Style = AnsiColor::Cyan.on_default();
pub(super) const HEAVY: Style = AnsiColor::Red.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const CURE: Style = AnsiColor::Green.on_default();

const MIN_COLUMNS: usize = 30;
const GAP: &str = "   ";

pub(super) struct Screen {
    pub(super) columns: usize,
    colour: bool,
    text: String,
}

impl Screen {
    pub(super) fn new(columns: usize, colour: bool) -> Self {
        Self { columns: columns.max(MIN_COLUMNS), colour, text: String::new() }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn blank(&mut self) {
        self.text.push('\n');
    }

    /// One line, cut at the right edge.
    pub(super) fn line(&mut self, parts: &[(Style, String)]) {
        let mut room = self.columns;
        for (style, text) in parts {
            let text = fit(&escape(text), room);
            room = room.saturating_sub(text.width());
            self.paint(*style, &text);
        }
        self.end_line();
    }

    /// Parts side by side, going on to further lines as needed.
    pub(super) fn flow(&mut self, indent: usize, parts: &[(Style, String)]) {
        let mut used = 0;
        for (style, text) in parts {
            let text = fit(&escape(text), self.columns - indent);
            if used > 0 && used + GAP.len() + text.width() > self.columns {
                self.end_line();
                used = 0;
            }
            let space = if used == 0 { " ".repeat(indent) } else { GAP.to_owned() };
            self.text += &space;
            self.paint(*style, &text);
            used += space.len() + text.width();
        }
        if used > 0 {
            self.end_line();
        }
    }

    pub(super) fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        self.excerpt(indent, style, text, usize::MAX);
    }

    /// A paragraph that loses its middle if it is long. In SQL, the end matters as much as the start.
    pub(super) fn excerpt(&mut self, indent: usize, style: Style, text: &str, max_lines: usize) {
        let (text, room) = (escape(text), self.columns - indent);
        let mut lines = wrap(text.split(' ').flat_map(|word| pieces(word, room)), room);
        if lines.len() > max_lines {
            let (head, tail) = (max_lines / 3, max_lines - max_lines / 3 - 1);
            let left_out = lines.len() - head - tail;
            lines.splice(head..head + left_out, [format!("… {left_out} more lines …")]);
        }
        self.lines(indent, style, &lines);
    }

    /// A statement to be pasted into a client: it is broken only where that leaves it the same.
    pub(super) fn statement(&mut self, indent: usize, sql: &str) {
        let text = format!("{};", escape(sql));
        let mut ends: Vec<_> = Lexer::new(text.as_bytes()).map(|token| token.end()).collect();
        ends.retain(|&end| text.as_bytes().get(end).is_none_or(|&byte| byte == b' '));
        let starts = [0].into_iter().chain(ends.iter().copied());
        let words = starts.zip(&ends).map(|(start, &end)| text[start..end].trim_start());
        self.lines(indent, CURE, &wrap(words, self.columns - indent));
    }

    fn lines(&mut self, indent: usize, style: Style, lines: &[String]) {
        for line in lines {
            self.text += &" ".repeat(indent);
            self.paint(style, line);
            self.end_line();
        }
    }

    fn paint(&mut self, style: Style, text: &str) {
        if self.colour && !text.trim().is_empty() {
            self.text += &format!("{style}{text}{style:#}");
        } else {
            self.text += text;
        }
    }

    fn end_line(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }
}

/// Spells out the characters that a terminal would obey: controls, and marks that reverse text.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_active = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            _ if !is_active(letter) => escaped.push(letter),
            '\n' | '\r' | '\t' | '\u{100}'.. => escaped.extend(letter.escape_default()),
            _ => escaped += &format!("\\x{:02x}", u32::from(letter)),
        }
    }
    Cow::Owned(escaped)
}

fn fit(text: &str, room: usize) -> String {
    match room {
        _ if text.width() <= room => text.to_owned(),
        0 | 1 => String::new(),
        _ => format!("{}…", pieces(text, room - 1).next().unwrap_or_default().trim_end()),
    }
}

/// Cuts text into pieces no wider than `room`.
fn pieces(mut text: &str, room: usize) -> impl Iterator<Item = &str> {
    // Escaped ASCII takes a column for each byte, and a sample can have a million of them.
    let is_ascii = text.is_ascii();
    std::iter::from_fn(move || {
        let mut width = 0;
        let overflows = |&(at, letter): &(usize, char)| {
            width += letter.width().unwrap_or(0);
            width > room && at > 0
        };
        let end = if is_ascii {
            text.len().min(room.max(1))
        } else {
            text.char_indices().find(overflows).map_or(text.len(), |(at, _)| at)
        };
        let piece;
        (piece, text) = text.split_at(end);
        (!piece.is_empty()).then_some(piece)
    })
}

fn wrap<'a>(words: impl Iterator<Item = &'a str>, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    for word in words {
        let width = if word.is_ascii() { word.len() } else { word.width() };
        used += 1 + width;
        match lines.last_mut() {
            Some(line) if used <= room => line.extend([" ", word]),
            _ => {
                lines.push(word.to_owned());
                used = width;
            }
        }
    }
    lines
}
