//! Connection URLs. The password goes to the server and nowhere else.

mod option_file;

use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::mysql::{MySqlConnectOptions, MySqlSslMode};
use url::{Host, ParseError, Url};

pub use self::option_file::OptionFileError;
use self::option_file::Protocol;

/// `mysql://USER[:PASSWORD]@HOST[:PORT][/DATABASE][?socket=PATH&ssl-mode=MODE&ssl-ca=FILE]`
#[derive(Clone)]
pub struct Dsn {
    pub user: String,
    password: Option<String>,
    host: String,
    port: u16,
    pub(crate) database: Option<String>,
    socket: Option<String>,
    /// If an option file names one.
    protocol: Option<Protocol>,
    ssl_mode: Option<MySqlSslMode>,
    ssl_ca: Option<String>,
    ssl_cert: Option<String>,
    ssl_key: Option<String>,
}

/// No variant quotes the URL: when it is malformed, any part of it may be the password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DsnError {
    #[error("the URL must start with mysql:// or mariadb://")]
    Scheme,
    #[error("the URL names no user; write mysql://USER[:PASSWORD]@HOST[:PORT]/DATABASE")]
    User,
    #[error("the URL's host is no name or address; put an IPv6 address in [brackets]")]
    Host,
    #[error("the port must be a number from 1 to 65535")]
    Port,
    #[error("the URL's percent-encoded text is not UTF-8")]
    Encoding,
    #[error("the URL takes only the parameters socket, ssl-mode, ssl-ca, ssl-cert and ssl-key")]
    Parameter,
    #[error("ssl-mode must be disabled, preferred, required, verify_ca or verify_identity")]
    SslMode,
}

impl FromStr for Dsn {
    type Err = DsnError;

    fn from_str(url: &str) -> Result<Self, DsnError> {
        let rest = ["mysql://", "mariadb://"]
            .iter()
            .find_map(|scheme| url.strip_prefix(scheme))
            .ok_or(DsnError::Scheme)?;
        // People paste passwords with a bare `@`, `/`, `?` or `#`, which `Url` would take for the
        // parts that get displayed. So the account is cut off first, at the last `@`.
        let (account, rest) = rest.rsplit_once('@').ok_or(DsnError::User)?;
        let (user, password) = match account.split_once(':') {
            Some((user, password)) => (user, Some(decode(password)?)),
            None => (account, None),
        };
        if user.is_empty() || user.contains(['/', '?']) {
            return Err(DsnError::User);
        }
        // A path has its `+` and `#` as they are. The host may be left out.
        let rest = rest.replace('+', "%2B").replace('#', "%23");
        let usual_host = if rest.starts_with(':') { "localhost" } else { "" };
        let url =
            Url::parse(&format!("mysql://{usual_host}{rest}")).map_err(|error| match error {
                ParseError::InvalidPort => DsnError::Port,
                _ => DsnError::Host,
            })?;
        let mut dsn = Self { user: decode(user)?, ..Self::on_localhost() };
        dsn.password = password.filter(|password| !password.is_empty());
        dsn.database =
            Some(decode(url.path().trim_start_matches('/'))?).filter(|name| !name.is_empty());
        dsn.port = url.port().unwrap_or(dsn.port);
        match url.host() {
            Some(Host::Ipv6(address)) => dsn.host = address.to_string(),
            Some(host) => dsn.host = host.to_string(),
            None => {}
        }
        if !dsn.host.chars().all(|c| c.is_alphanumeric() || ".-_:".contains(c)) {
            return Err(DsnError::Host);
        }
        if dsn.port == 0 {
            return Err(DsnError::Port);
        }
        for (name, value) in url.query_pairs() {
            dsn.set_parameter(&name, value.into())?;
        }
        Ok(dsn)
    }
}

impl Dsn {
    pub fn on_localhost() -> Self {
        Self {
            user: String::new(),
            password: None,
            host: "localhost".into(),
            port: 3306,
            database: None,
            socket: None,
            protocol: None,
            ssl_mode: None,
            ssl_ca: None,
            ssl_cert: None,
            ssl_key: None,
        }
    }

    fn set_parameter(&mut self, name: &str, value: String) -> Result<(), DsnError> {
        match name {
            "socket" => self.socket = Some(value),
            "ssl-ca" => self.ssl_ca = Some(value),
            "ssl-cert" => self.ssl_cert = Some(value),
            "ssl-key" => self.ssl_key = Some(value),
            "ssl-mode" => {
                self.ssl_mode =
                    Some(value.replace('-', "_").parse().map_err(|_| DsnError::SslMode)?)
            }
            _ => return Err(DsnError::Parameter),
        }
        Ok(())
    }

    /// The socket's path, or `host:port`.
    pub fn address(&self) -> String {
        self.socket.clone().unwrap_or_else(|| self.host_and_port())
    }

    pub(crate) fn is_socket(&self) -> bool {
        self.socket.is_some()
    }

    pub(crate) fn tls_files(&self) -> impl Iterator<Item = &String> {
        [&self.ssl_ca, &self.ssl_cert, &self.ssl_key].into_iter().flatten()
    }

    pub(crate) fn sends_password_over_socket(&self) -> bool {
        self.socket.is_some() && self.password.is_some()
    }

    fn host_and_port(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }

    pub fn options(&self) -> MySqlConnectOptions {
        // As in the `mysql` client, naming an authority asks for it to be checked.
        let usual_mode =
            if self.ssl_ca.is_some() { MySqlSslMode::VerifyCa } else { MySqlSslMode::Preferred };
        // sqlx would change the SQL mode and the time zone, and with them what a sample means.
        let mut options = MySqlConnectOptions::new()
            .pipes_as_concat(false)
            .no_engine_substitution(false)
            .timezone(None)
            .disable_statement_logging()
            .host(&self.host)
            .port(self.port)
            .username(&self.user)
            .ssl_mode(self.ssl_mode.unwrap_or(usual_mode));
        if let Some(password) = &self.password {
            options = options.password(password);
        }
        if let Some(database) = &self.database {
            options = options.database(database);
        }
        if let Some(socket) = &self.socket {
            options = options.socket(socket);
        }
        if let Some(file) = &self.ssl_ca {
            options = options.ssl_ca(file);
        }
        if let Some(certificate) = &self.ssl_cert {
            // One file may hold both.
            let key = self.ssl_key.as_ref().unwrap_or(certificate);
            options = options.ssl_client_cert(certificate).ssl_client_key(key);
        }
        options
    }
}

impl fmt::Display for Dsn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mysql://{}@{}", self.user, self.host_and_port())?;
        if let Some(database) = &self.database {
            write!(f, "/{database}")?;
        }
        self.socket.iter().try_for_each(|socket| write!(f, "?socket={socket}"))
    }
}

impl fmt::Debug for Dsn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dsn({self})")
    }
}

fn decode(text: &str) -> Result<String, DsnError> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| DsnError::Encoding)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(url: &str, shown: &str, password: Option<&str>) {
        let dsn: Dsn = url.parse().unwrap();
        assert_eq!(dsn.to_string(), shown);
        assert_eq!(format!("{dsn:?}"), format!("Dsn({shown})"));
        assert_eq!(dsn.password.as_deref(), password);
    }

    #[test]
    fn the_password_is_read_and_never_shown() {
        check("mysql://ro@db/shop", "mysql://ro@db:3306/shop", None);
        check("mariadb://r%6f:p%40ss@db:3307", "mysql://ro@db:3307", Some("p@ss"));
        check("mysql://ro:a@b/c?d#e@[::1]:1/x", "mysql://ro@[::1]:1/x", Some("a@b/c?d#e"));
        check(
            "mysql://ro:a+b %@:1/x#y?socket=/a+b",
            "mysql://ro@localhost:1/x#y?socket=/a+b",
            Some("a+b %"),
        );
        check(
            "mysql://ro:@/shop?socket=%2Frun/s&ssl-mode=VERIFY-CA",
            "mysql://ro@localhost:3306/shop?socket=/run/s",
            None,
        );
    }

    #[test]
    fn a_malformed_url_is_refused() {
        for (url, error) in [
            ("postgres://ro@db", DsnError::Scheme),
            ("mysql://ro:secret", DsnError::User),
            ("mysql://db/shop?password=a@b", DsnError::User),
            ("mysql://ro@db:secret", DsnError::Port),
            ("mysql://ro@[::1", DsnError::Host),
            ("mysql://ro:%ff@db", DsnError::Encoding),
            ("mysql://ro@db?password=secret", DsnError::Parameter),
            ("mysql://ro@db?ssl-mode=yes", DsnError::SslMode),
        ] {
            assert_eq!(url.parse::<Dsn>().unwrap_err(), error, "{url}");
        }
    }
}
