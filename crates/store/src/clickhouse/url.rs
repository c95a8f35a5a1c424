//! `clickhouse://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS`. No error repeats any part of it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use url::{ParseError, form_urlencoded};

const OPTIONS: [&str; 8] =
    ["cluster", "replicated", "secure", "ca", "timeout", "user", "password", "password_file"];

#[derive(Clone)]
pub(crate) struct Url {
    /// Each with its port. Any of them serves a request.
    pub(super) hosts: Vec<String>,
    pub(super) database: String,
    pub(super) cluster: Option<String>,
    pub(super) is_replicated: bool,
    pub(super) is_secure: bool,
    pub(super) authority_file: Option<PathBuf>,
    pub(super) timeout: Duration,
    pub(super) user: Option<String>,
    pub(super) password: Option<String>,
    pub(super) password_file: Option<PathBuf>,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let (is_secure, rest) = match text.split_once("://") {
            Some(("clickhouse", rest)) => (false, rest),
            Some(("clickhouses", rest)) => (true, rest),
            _ => return Err("its URL does not start with clickhouse:// or clickhouses://"),
        };
        // People paste passwords as they are, with `/`, `?` and `@` in them.
        let options_at = OPTIONS.iter().filter_map(|name| rest.find(&format!("?{name}="))).min();
        let (account, rest) = match rest[..options_at.unwrap_or(rest.len())].rfind('@') {
            Some(at) => (&rest[..at], &rest[at + 1..]),
            None => ("", rest),
        };
        let (user, password) =
            account.split_once(':').map_or((account, None), |(a, b)| (a, Some(b)));
        // ClickHouse's URLs list several hosts, so `url` is given them one by one.
        let (rest, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));
        let database = Some(database.trim_end_matches('/')).filter(|name| !name.is_empty());
        let mut url = Self {
            hosts: Vec::new(),
            database: database.unwrap_or("slowlens").to_owned(),
            cluster: None,
            is_replicated: false,
            is_secure,
            authority_file: None,
            timeout: Duration::from_secs(120),
            user: Some(decoded(user)).filter(|user| !user.is_empty()),
            password: password.map(decoded),
            password_file: None,
        };
        for (name, value) in form_urlencoded::parse(options.replace('+', "%2B").as_bytes()) {
            url.set(&name, value.into())?;
        }
        let port = if url.is_secure { 8443 } else { 8123 };
        url.hosts = hosts.split(',').map(|host| with_port(host, port)).collect::<Result<_, _>>()?;
        if !is_word(&url.database, "_") {
            return Err("the name of its database must be of letters, digits and `_`");
        }
        if url.is_replicated && url.cluster.is_none() {
            return Err("`replicated` needs `cluster=NAME`");
        }
        if url.authority_file.is_some() && !url.is_secure {
            return Err("`ca` needs clickhouses://");
        }
        Ok(url)
    }

    fn set(&mut self, name: &str, value: String) -> Result<(), &'static str> {
        let switch = match value.as_str() {
            "" | "1" | "true" => Ok(true),
            "0" | "false" => Ok(false),
            _ => Err("`secure` and `replicated` are `true` or `false`"),
        };
        match name {
            "cluster" if is_word(&value, "_-.") => self.cluster = Some(value),
            "cluster" => {
                return Err("the name of its cluster must be of letters, digits and `_-.`");
            }
            "replicated" => self.is_replicated = switch?,
            "secure" => self.is_secure |= switch?,
            "ca" => self.authority_file = Some(value.into()),
            "timeout" => {
                let seconds = value.parse::<u32>().ok().filter(|&seconds| seconds > 0);
                self.timeout =
                    Duration::from_secs(seconds.ok_or("`timeout` is a number of seconds")?.into());
            }
            "user" => self.user = Some(value),
            "password" => self.password = Some(value),
            "password_file" => self.password_file = Some(value.into()),
            _ => {
                return Err(
                    "its URL has an option other than cluster, replicated, secure, ca, timeout, user, password and password_file",
                );
            }
        }
        Ok(())
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_secure { "clickhouses" } else { "clickhouse" };
        write!(f, "{scheme}://{}/{}", self.hosts.join(","), self.database)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub(super) fn is_word(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

fn with_port(host: &str, usual_port: u16) -> Result<String, &'static str> {
    let url = url::Url::parse(&format!("clickhouse://{host}"));
    match url.as_ref().map(|url| (url.host_str(), url.port())) {
        Ok((Some(name), port)) if is_word(host, "_-.:[]") => {
            Ok(format!("{name}:{}", port.unwrap_or(usual_port)))
        }
        Err(ParseError::InvalidPort) => Err("the port in its URL is no number"),
        _ => Err("its URL names no host"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_and_the_database_have_defaults() {
        for (given, shown) in [
            ("clickhouse://a", "clickhouse://a:8123/slowlens"),
            ("clickhouses://a,b:1/logs/", "clickhouses://a:8443,b:1/logs"),
            ("clickhouse://[::1]?secure=true", "clickhouses://[::1]:8443/slowlens"),
        ] {
            assert_eq!(Url::parse(given).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_password_is_read_however_it_is_written_and_never_shown() {
        for given in [
            "clickhouse://me:p%40%2F%3F%2B%23@h/d",
            "clickhouse://me:p@/?+#@h/d",
            "clickhouse://me:p@/?+#@h/d?cluster=c",
            "clickhouse://h/d?user=me&password=p@/?+#",
        ] {
            let url = Url::parse(given).unwrap();
            assert_eq!(
                (url.user.as_deref(), url.password.as_deref()),
                (Some("me"), Some("p@/?+#"))
            );
            assert_eq!(url.to_string(), "clickhouse://h:8123/d");
        }
    }

    #[test]
    fn names_that_would_be_sql_are_refused() {
        for given in
            ["clickhouse://h/a`b", "clickhouse://h/d?cluster=a%27b", "clickhouse:///d", "http://h"]
        {
            assert!(Url::parse(given).is_err(), "{given}");
        }
    }
}
