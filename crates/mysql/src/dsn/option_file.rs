//! The option files of the `mysql` client, such as `~/.my.cnf`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use sqlx::mysql::MySqlSslMode;

use super::{Dsn, DsnError};

/// Later groups override earlier ones only by their order in the file, as in the client.
const GROUPS: [&str; 6] =
    ["client", "client-server", "client-mariadb", "mariadb-client", "mysql", "slowlens"];
/// Where distributions have the client look for `localhost`.
const SOCKETS: [&str; 3] =
    ["/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"];

#[derive(Clone, Copy)]
pub(super) enum Protocol {
    Tcp,
    Socket,
}

#[derive(Debug, thiserror::Error)]
pub enum OptionFileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(
        "it is encrypted, as mysql_config_editor writes it; `my_print_defaults --show client` prints the options for a plain file"
    )]
    Encrypted,
    #[error(transparent)]
    Option(#[from] DsnError),
}

impl Dsn {
    /// Reads the connection's options. Others are passed over.
    pub fn from_option_file(path: &Path) -> Result<Self, OptionFileError> {
        let mut options = Vec::new();
        read_options(path, &mut HashSet::new(), &mut options)?;
        let (mut dsn, mut ssl, mut verifies) = (Self::on_localhost(), None, false);
        for (name, value) in options {
            let name = name.strip_prefix("loose-").unwrap_or(&name);
            let off = ["skip-", "disable-"].iter().find_map(|prefix| name.strip_prefix(prefix));
            let is_on = off.is_none()
                && !value
                    .as_ref()
                    .is_some_and(|it| matches!(&*it.to_lowercase(), "0" | "off" | "false"));
            match (off.or(name.strip_prefix("enable-")).unwrap_or(name), value) {
                ("ssl", _) => ssl = Some(is_on),
                ("ssl-verify-server-cert", _) => verifies = is_on,
                (name, Some(value)) => match dsn.set_option(name, value) {
                    Ok(()) | Err(DsnError::Parameter) => {}
                    Err(error) => return Err(error.into()),
                },
                (_, None) => {}
            }
        }
        dsn.ssl_mode = dsn.ssl_mode.or(match ssl {
            Some(false) => Some(MySqlSslMode::Disabled),
            _ if verifies => Some(MySqlSslMode::VerifyIdentity),
            Some(true) if dsn.ssl_ca.is_none() => Some(MySqlSslMode::Required),
            _ => None,
        });
        Ok(dsn)
    }

    /// By the client's name for it.
    pub fn set_option(&mut self, name: &str, value: String) -> Result<(), DsnError> {
        match name {
            "user" => self.user = value,
            "password" => self.password = Some(value).filter(|password| !password.is_empty()),
            "host" => self.host = value,
            "port" => self.port = value.parse().map_err(|_| DsnError::Port)?,
            "database" => self.database = Some(value),
            "protocol" if value.eq_ignore_ascii_case("tcp") => self.protocol = Some(Protocol::Tcp),
            "protocol" => self.protocol = Some(Protocol::Socket),
            other => self.set_parameter(other, value)?,
        }
        Ok(())
    }

    /// The client uses a socket only for the host `localhost`. The usual one is that of the usual port.
    pub fn as_the_client_connects(mut self) -> Self {
        let named = self.socket.take().or_else(|| env::var("MYSQL_UNIX_PORT").ok());
        let usual = || SOCKETS.into_iter().find(|path| Path::new(path).exists());
        self.socket = match (&*self.host, self.protocol) {
            ("localhost", Some(Protocol::Socket)) => {
                named.or_else(|| Some(usual().unwrap_or(SOCKETS[0]).to_owned()))
            }
            ("localhost", None) if self.port == 3306 => named.or_else(|| usual().map(Into::into)),
            ("localhost", None) => named,
            _ => None,
        };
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

/// Adds the options of our groups, in order. A switch has no value.
fn read_options(
    path: &Path,
    seen: &mut HashSet<PathBuf>,
    options: &mut Vec<(String, Option<String>)>,
) -> Result<(), OptionFileError> {
    let bytes = fs::read(path)?;
    if bytes.starts_with(&[0; 4]) {
        return Err(OptionFileError::Encrypted);
    }
    // Files may include each other.
    if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
        return Ok(());
    }
    let mut is_ours = false;
    for line in
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::trim)
    {
        if let Some(group) = line.strip_prefix('[') {
            let name = group.split(']').next().unwrap_or_default();
            is_ours = GROUPS.contains(&&*name.trim().to_lowercase());
        } else if let Some(folder) = line.strip_prefix("!includedir") {
            let entries = fs::read_dir(folder.trim()).into_iter().flatten().flatten();
            let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
            files.retain(|file| file.extension().is_some_and(|extension| extension == "cnf"));
            files.sort();
            // Like the client, pass over what cannot be read: some of it is meant for the server alone.
            files.iter().for_each(|file| drop(read_options(file, seen, options)));
        } else if let Some(file) = line.strip_prefix("!include") {
            drop(read_options(Path::new(file.trim()), seen, options));
        } else if is_ours && !line.starts_with(['#', ';']) {
            let (name, rest) = line.split_at(line.find(['=', '#']).unwrap_or(line.len()));
            let value = rest.strip_prefix('=').map(|text| value(text.trim()));
            options.push((name.trim().replace('_', "-"), value));
        }
    }
    Ok(())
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

    fn read(text: &str) -> Dsn {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Dsn::from_option_file(file.path()).unwrap().as_the_client_connects()
    }

    #[test]
    fn switches_that_ask_for_tls_rule_out_plain_text() {
        for (options, mode) in [
            ("ssl\nssl-verify-server-cert # yes", "Some(VerifyIdentity)"),
            ("loose_ssl_verify_server_cert = ON", "Some(VerifyIdentity)"),
            ("ssl=1\ndisable-ssl-verify-server-cert", "Some(Required)"),
            ("ssl\nskip-ssl", "Some(Disabled)"),
            ("ssl\nssl-mode=verify_ca", "Some(VerifyCa)"),
            ("ssl-verify-server-cert=0", "None"),
        ] {
            assert_eq!(
                format!("{:?}", read(&format!("[client-mariadb]\n{options}")).ssl_mode),
                mode
            );
        }
    }

    #[test]
    fn localhost_means_the_socket_unless_tcp_is_asked_for() {
        let file = "[client]\nhost=localhost\nsocket=/run/s\n";
        assert_eq!(read(file).address(), "/run/s");
        assert_eq!(read(&format!("{file}protocol=TCP")).address(), "localhost:3306");
        assert!(read("[client]\nport=3307\nprotocol=socket").socket.is_some());
    }

    #[test]
    fn includes_are_followed_once_and_an_encrypted_file_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let all = format!("!includedir {}\n", folder.path().display());
        fs::write(
            path("a.cnf"),
            format!("{all}[client]\nuser=ro\n!include {}", path("c").display()),
        )
        .unwrap();
        fs::write(path("b.cnf"), "[client]\nhost=db").unwrap();
        fs::write(path("c"), "[client]\nport=1").unwrap();
        fs::write(path("login"), [0; 24]).unwrap();
        assert_eq!(read(&all).to_string(), "mysql://ro@db:1");
        assert!(matches!(Dsn::from_option_file(&path("login")), Err(OptionFileError::Encrypted)));
    }

    #[test]
    fn the_clients_groups_give_the_connection() {
        let dsn = read(FILE);
        assert_eq!(
            (dsn.to_string(), dsn.password.as_deref()),
            ("mysql://ro@db:3307".into(), Some("p#a\\s\"s"))
        );
        assert!(dsn.ssl_mode.is_some());
    }

    #[test]
    fn a_password_goes_only_to_its_own_user() {
        let with_file = |url: &str| url.parse::<Dsn>().unwrap().or(read(FILE)).password;
        assert!(
            with_file("mysql://ro@replica").is_some() && with_file("mysql://admin@db").is_none()
        );
    }
}
