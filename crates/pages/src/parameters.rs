//! A request's query parameters. They are a page's whole state, so its links carry them on.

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
                Some((_, list)) => *list += &format!(",{value}"),
                None => parameters.0.push((name, value.into_owned())),
            }
        }
        parameters
    }

    /// Its last value, unless that is empty, as a form leaves it.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(known, _)| known == name)?;
        (!value.is_empty()).then_some(value)
    }

    /// Likewise, and takes it out.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        let value = self.get(name).map(str::to_owned);
        self.0.retain(|(known, _)| known != name);
        value
    }

    pub fn without(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| !names.contains(&&**name)).cloned().collect())
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        self.without(&[name]).and(name, value)
    }

    /// Beside any values that it has.
    pub fn and(mut self, name: &str, value: &str) -> Self {
        self.0.push((name.to_owned(), value.to_owned()));
        self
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
