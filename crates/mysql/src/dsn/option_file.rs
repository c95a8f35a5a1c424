//! The option files of the `mysql` client, such as `~/.my.cnf`.

use super::{Dsn, DsnError};

/// Later groups override earlier ones only by their order in the file, as in the client.
const GROUPS: [&str; 4] = ["client", "client-server", "mysql", "slowlens"];

impl Dsn {
    /// Reads the connection's options from the text of an option file. Others are passed over.
    pub fn from_option_file(text: &str) -> Result<Self, DsnError> {
        let mut dsn = Self::on_localhost();
        let mut is_ours = false;
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if let Some(group) = line.strip_prefix('[') {
                is_ours = group
                    .split_once(']')
                    .is_some_and(|(name, _)| GROUPS.contains(&&*name.trim().to_lowercase()));
            } else if is_ours && let Some((name, text)) = line.split_once('=') {
                match dsn.set_option(&name.trim().replace('_', "-"), value(text.trim())) {
                    Ok(()) | Err(DsnError::Parameter) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(dsn.as_the_client_connects(None))
    }

    /// By the client's name for it.
    pub fn set_option(&mut self, name: &str, value: String) -> Result<(), DsnError> {
        match name {
            "user" => self.user = value,
            "password" => self.password = Some(value).filter(|password| !password.is_empty()),
            "host" => self.host = value,
            "port" => self.port = value.parse().map_err(|_| DsnError::Port)?,
            "database" => self.database = Some(value),
            other => self.set_parameter(other, value)?,
        }
        Ok(())
    }

    /// The client uses a socket only for the host `localhost`. The usual one is that of the usual port.
    pub fn as_the_client_connects(mut self, usual_socket: Option<&str>) -> Self {
        if self.host != "localhost" {
            self.socket = None;
        } else if self.port == 3306 {
            self.socket = self.socket.or(usual_socket.map(str::to_owned));
        }
        self
    }

    /// Takes the password and the certificates of an option file, where the URL gives none.
    pub fn or(mut self, file: Self) -> Self {
        if file.user.is_empty() || file.user == self.user {
            self.password = self.password.or(file.password);
        }
        self.ssl_mode = self.ssl_mode.or(file.ssl_mode);
        self.ssl_ca = self.ssl_ca.or(file.ssl_ca);
        self.ssl_cert = self.ssl_cert.or(file.ssl_cert);
        self.ssl_key = self.ssl_key.or(file.ssl_key);
        self
    }

    pub fn or_password(mut self, password: Option<String>) -> Self {
        self.password = self.password.or(password.filter(|password| !password.is_empty()));
        self
    }

    pub fn has_user(&self) -> bool {
        !self.user.is_empty()
    }
}

/// A value ends at its closing quote, or without quotes at a `#`.
fn value(text: &str) -> String {
    let mut letters = text.chars().peekable();
    let quote = letters.next_if(|&first| matches!(first, '"' | '\''));
    let mut value = String::new();
    while let Some(letter) = letters.next().filter(|&letter| letter != quote.unwrap_or('#')) {
        let escaped = letters.next_if(|next| letter == '\\' && "\\\"'snt".contains(*next));
        value.push(match escaped {
            Some('s') => ' ',
            Some('n') => '\n',
            Some('t') => '\t',
            other => other.unwrap_or(letter),
        });
    }
    if quote.is_some() { value } else { value.trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "[mysqld]\nuser = mysql\n[client] # all clients\nuser=ro\npassword = \"p#a\\\\s\\\"s\" # quoted\n\
        socket=/run/s\nhost = db # a comment\n; port=1\n[mysql]\nport=3307\nssl_mode=REQUIRED\nprompt=x\n[mysqldump]\nuser=x\n";

    #[test]
    fn the_clients_groups_give_the_connection() {
        let dsn = Dsn::from_option_file(FILE).unwrap();
        assert_eq!(
            (dsn.to_string(), dsn.password.as_deref()),
            ("mysql://ro@db:3307".into(), Some("p#a\\s\"s"))
        );
        assert!(dsn.ssl_mode.is_some());
    }

    #[test]
    fn a_password_goes_only_to_its_own_user() {
        let with_file = |url: &str| {
            url.parse::<Dsn>().unwrap().or(Dsn::from_option_file(FILE).unwrap()).password
        };
        assert!(
            with_file("mysql://ro@replica").is_some() && with_file("mysql://admin@db").is_none()
        );
    }
}
