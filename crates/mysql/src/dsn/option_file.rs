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
            } else if let Some((name, text)) = line.split_once('=').filter(|_| is_ours) {
                let value = value(text.trim());
                match &*name.trim().replace('_', "-") {
                    "user" => dsn.user = value,
                    "password" => {
                        dsn.password = Some(value).filter(|password| !password.is_empty())
                    }
                    "host" => dsn.host = value,
                    "port" => dsn.port = value.parse().map_err(|_| DsnError::Port)?,
                    "database" => dsn.database = Some(value),
                    other => match dsn.set_parameter(other, value) {
                        Ok(()) | Err(DsnError::Parameter) => {}
                        Err(error) => return Err(error),
                    },
                }
            }
        }
        // The client uses the socket only for this host name.
        dsn.socket = dsn.socket.filter(|_| dsn.host == "localhost");
        Ok(dsn)
    }

    /// Takes the password and the certificates of an option file, where the URL gives none.
    pub fn or(mut self, file: Self) -> Self {
        self.password = self
            .password
            .or(file.password.filter(|_| file.user.is_empty() || file.user == self.user));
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
