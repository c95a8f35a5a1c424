//! Finds rows by what a reader sees of them. `web/scripts/ranking.js` does the same in the offline file.

use slowlens_fingerprint::pt::QueryId;
use slowlens_fingerprint::redact;

use crate::{ClassId, Sample};

#[derive(Clone, Debug, Default)]
pub struct Search {
    /// A row must have each of its words.
    pub text: String,
    /// Samples are then searched as they are shown, or a reader could try values until one is found.
    pub is_redacted: bool,
}

impl Search {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The id, if that is all that it has.
    pub fn id(&self) -> Option<ClassId> {
        self.text.parse().ok()
    }

    /// `sample` is called only where the id and the name do not settle it.
    pub(crate) fn finds(
        &self,
        id: ClassId,
        name: &[u8],
        sample: impl FnOnce() -> Option<Sample>,
    ) -> bool {
        if self.is_empty() {
            return true;
        }
        // A label is made of the fingerprint's words, with commas between them.
        let mut words: Vec<_> = self
            .text
            .split_whitespace()
            .map(|word| plain(word.trim_end_matches([',', ';'])))
            .collect();
        let known = format!("{id} {}", plain(&String::from_utf8_lossy(name)));
        words.retain(|word| !known.contains(word));
        if words.is_empty() {
            return true;
        }
        let Some(Sample { sql, .. }) = sample() else { return false };
        let sql = if self.is_redacted { redact(&sql) } else { sql };
        let (text, pt_id) = (plain(&sql), || QueryId::of_statement(sql.as_bytes()).to_string());
        words.iter().all(|word| {
            text.contains(word)
                || QueryId::digits_in(word).is_some_and(|digits| pt_id().contains(&digits))
        })
    }
}

/// In lower case, without backticks, and with a space only between two words.
fn plain(text: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut plain = String::with_capacity(text.len());
    for part in text.replace('`', "").to_lowercase().split_whitespace() {
        if plain.ends_with(is_word) && part.starts_with(is_word) {
            plain.push(' ');
        }
        plain += part;
    }
    plain
}
