//! The secret that opens a server which others can reach.

use std::str::FromStr;

use subtle::ConstantTimeEq;

const MIN_CHARS: usize = 8;

/// It has only characters that can stand in an address and a cookie as they are.
#[derive(Clone)]
pub struct AccessToken(String);

impl AccessToken {
    pub(crate) fn generate() -> std::io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(format!("{:032x}", u128::from_le_bytes(bytes))))
    }

    pub(crate) fn is(&self, shown: &str) -> bool {
        self.0.as_bytes().ct_eq(shown.as_bytes()).into()
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }
}

impl FromStr for AccessToken {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain =
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        (is_plain && text.len() >= MIN_CHARS)
            .then(|| Self(text.to_owned()))
            .ok_or("a token needs 8 or more letters, digits or `-._~`")
    }
}
