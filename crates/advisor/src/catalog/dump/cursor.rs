//! Walks the tokens of DDL. `sqlparser` refuses partitions and invisible indexes, which real dumps
//! have; here, whatever is not understood is passed over.

use slowlens_fingerprint::{Token, TokenKind};

/// The tokens that are left.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a [Token<'a>]);

impl<'a> Cursor<'a> {
    /// Passes the words if they come next.
    pub fn take(&mut self, words: &[&str]) -> bool {
        let follow = self.0.len() >= words.len()
            && self.0.iter().zip(words).all(|(token, word)| token.is(word));
        self.0 = &self.0[if follow { words.len() } else { 0 }..];
        follow
    }

    /// Passes one of the words if it comes next.
    pub fn take_any(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.take(&[word]))
    }

    /// Double quotes hold names in a dump that was made with `--compatible=ansi`.
    pub fn name(&mut self) -> Option<String> {
        let name = match self.0.first()? {
            Token { kind: TokenKind::String, text: [_, inner @ .., _], .. } => {
                String::from_utf8_lossy(inner).into_owned()
            }
            token => token.name()?,
        };
        self.0 = &self.0[1..];
        Some(name)
    }

    pub fn table_name(&mut self, current_database: &str) -> Option<(String, String)> {
        let first = self.name()?;
        Some(if self.take(&["."]) {
            (first, self.name()?)
        } else {
            (current_database.to_owned(), first)
        })
    }

    /// Passes the brackets that come next, and returns the items in them.
    pub fn list(&mut self) -> Option<Vec<Self>> {
        self.take(&["("]).then_some(())?;
        let end = self.outer().find(|&at| self.0[at].is(")"))?;
        let inside = Self(&self.0[..end]);
        self.0 = &self.0[end + 1..];
        Some(inside.items())
    }

    pub fn items(self) -> Vec<Self> {
        let mut start = 0;
        let ends = self.outer().filter(|&at| self.0[at].is(",")).chain([self.0.len()]);
        ends.map(|end| Self(&self.0[std::mem::replace(&mut start, end + 1)..end])).collect()
    }

    /// The positions of the tokens outside any brackets, and of a bracket that closes none.
    fn outer(self) -> impl Iterator<Item = usize> + 'a {
        let mut depth = 0_usize;
        (0..self.0.len()).filter(move |&at| {
            let is_outer = depth == 0 && !self.0[at].is("(");
            depth = (depth + usize::from(self.0[at].is("(")))
                .saturating_sub(usize::from(self.0[at].is(")")));
            is_outer
        })
    }

    /// What follows these words, and an `=` if there is one, wherever they stand outside brackets.
    pub fn after(self, words: &[&str]) -> Option<Self> {
        self.outer().find_map(|at| {
            let mut rest = Self(&self.0[at..]);
            rest.take(words).then(|| {
                rest.take(&["="]);
                rest
            })
        })
    }

    pub fn has(self, words: &[&str]) -> bool {
        self.after(words).is_some()
    }

    pub fn setting(self, words: &[&str]) -> Option<String> {
        self.after(words)?.name().map(|name| name.to_lowercase())
    }

    /// Only a string that follows its prefix touches the token before it.
    pub fn text(self) -> String {
        let spaced = |token: &Token| {
            let space = if token.kind == TokenKind::String { "" } else { " " };
            format!("{space}{}", String::from_utf8_lossy(token.text))
        };
        self.0.iter().map(spaced).collect()
    }

    pub fn number(self) -> Option<u64> {
        str::from_utf8(self.0.first()?.text).ok()?.parse().ok()
    }

    pub fn collation(self) -> Option<String> {
        [&["collate"][..], &["charset"], &["character", "set"]]
            .into_iter()
            .find_map(|words| self.setting(words).filter(|name| name != "default"))
    }
}
