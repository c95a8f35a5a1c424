//! A request's query parameters. They are a page's whole state, so its links carry them on.

/// These are on if they are named at all. Any other is unset while it is empty, as a form leaves it.
const SWITCHES: [&str; 2] = ["fold-numbers", "unreviewed"];
/// These may come several times, and then add up as they do on the command line.
const LISTS: [&str; 4] = ["database", "user", "host", "source"];

#[derive(Clone, Debug, Default)]
pub struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub fn parse(query: &str) -> Self {
        let mut parameters = Self::default();
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let name = name.replace('_', "-");
            match parameters
                .0
                .iter_mut()
                .find(|(known, _)| *known == name && LISTS.contains(&&*name))
            {
                _ if value.is_empty() && !SWITCHES.contains(&&*name) => {}
                Some((_, list)) => *list += &format!(",{value}"),
                None => parameters.0.push((name, value.into_owned())),
            }
        }
        parameters
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(known, _)| known == name).map(|(_, value)| &**value)
    }

    /// Takes a parameter out, and gives its last value.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        self.0.extract_if(.., |(known, _)| known == name).last().map(|(_, value)| value)
    }

    pub fn without(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| !names.contains(&&**name)).cloned().collect())
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut changed = self.without(&[name]);
        changed.0.push((name.to_owned(), value.to_owned()));
        changed
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn href(&self, path: &str) -> String {
        if self.0.is_empty() {
            return path.to_owned();
        }
        format!(
            "{path}?{}",
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
        )
    }
}
