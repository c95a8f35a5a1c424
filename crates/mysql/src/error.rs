//! Why a server could not be used at all.

use std::fs;
use std::io::ErrorKind;

use sqlx::mysql::MySqlDatabaseError;

use crate::Dsn;
use crate::statement_error::StatementError;

const UNKNOWN_PLUGIN: &str = "unknown authentication plugin: ";

/// A failure to connect, or to read events. In advice, what goes wrong later costs one class only,
/// and becomes its note.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot connect to {address}: {cause}")]
    Unreachable { address: String, cause: String, is_socket: bool },
    #[error("no answer from {address} in {seconds} seconds")]
    Timeout { address: String, seconds: u64 },
    #[error("cannot set up TLS with {address}: {cause}")]
    Tls { address: String, cause: String },
    #[error("cannot agree on TLS with {address}: {cause}")]
    Handshake { address: String, cause: String },
    #[error("{address} denied access to the user {user}")]
    AccessDenied { address: String, user: String, is_over_socket: bool },
    #[error("the user {user} logs in with {plugin}, which slowlens does not support")]
    Plugin { user: String, plugin: String },
    #[error("the user {user} may not use the database {database}")]
    DatabaseDenied { user: String, database: String },
    #[error("{address} has no database {database}")]
    UnknownDatabase { address: String, database: String },
    #[error("cannot use the server at {address}: {cause}")]
    Server { address: String, cause: String },
    #[error("the user {user} may not read {table}")]
    TableDenied { user: String, table: &'static str },
    #[error("performance_schema is off on {address}")]
    NoPerformanceSchema { address: String },
}

impl Error {
    /// The next step to take, if one is known.
    pub fn hint(&self) -> Option<String> {
        Some(match self {
            Self::Unreachable { is_socket: true, .. } => {
                "check that the server is running, and the socket's path; in an option file, `protocol = tcp` uses the port".into()
            }
            Self::Unreachable { .. } => {
                "check that the server is running, and the host and port in the URL".into()
            }
            Self::Timeout { .. } => {
                "check that the URL names a MySQL or MariaDB server, and that no firewall is in the way"
                    .into()
            }
            Self::Tls { .. } => "check ssl-mode and ssl-ca in the URL, or the ssl options of the option file".into(),
            Self::Handshake { .. } => {
                "the server needs TLS 1.2 or later, which some builds of MySQL 5.7 lack; ssl-mode=disabled does without encryption".into()
            }
            Self::Plugin { .. } => {
                "use an account that is identified by mysql_native_password or caching_sha2_password".into()
            }
            // There the server expects the password as it is, and sqlx asks for a key to encrypt it.
            Self::AccessDenied { is_over_socket: true, .. } => {
                "check the user and the password. If they are right: over a socket with no TLS, caching_sha2_password \
                 works only once the account has logged in since the server started, as with the mysql client or over TCP".into()
            }
            Self::AccessDenied { .. } => {
                "check the user and the password, which MYSQL_PWD can give; in a URL, a % in either is written %25".into()
            }
            Self::DatabaseDenied { user, database } => {
                format!("check the name, or run: GRANT SELECT ON `{database}`.* TO '{user}'")
            }
            Self::UnknownDatabase { .. } => {
                "correct the name, or leave it out to use the databases that the log names".into()
            }
            Self::TableDenied { user, table } => format!("GRANT SELECT ON {table} TO '{user}'"),
            Self::NoPerformanceSchema { .. } => {
                "set performance_schema = ON in the server's configuration and restart it, or use its slow log".into()
            }
            Self::Server { .. } => return None,
        })
    }

    pub(crate) fn reading(dsn: &Dsn, table: &'static str, failure: &StatementError) -> Self {
        if failure.is_server_error(&[1044, 1142]) {
            return Self::TableDenied { user: dsn.user.clone(), table };
        }
        Self::Server {
            address: dsn.address(),
            cause: format!("{table} was not read, because {failure}"),
        }
    }

    pub fn connecting(dsn: &Dsn, error: &sqlx::Error) -> Self {
        let (address, user) = (dsn.address(), dsn.user.clone());
        let database = dsn.database.clone().unwrap_or_default();
        match (error, server_error(error)) {
            (_, Some((1045 | 1698, _))) => Self::AccessDenied {
                address,
                user,
                is_over_socket: dsn.sends_password_over_socket(),
            },
            (_, Some((1044, _))) => Self::DatabaseDenied { user, database },
            (_, Some((1049, _))) => Self::UnknownDatabase { address, database },
            (_, Some((_, message))) => Self::Server { address, cause: message.to_owned() },
            // The errors of a TLS handshake come as those of the socket.
            (sqlx::Error::Io(cause), _) if cause.kind() == ErrorKind::InvalidData => {
                match cause.to_string() {
                    cause if cause.contains("certificate") => Self::Tls { address, cause },
                    cause => Self::Handshake { address, cause },
                }
            }
            // So do those of a certificate's file, without its name.
            (sqlx::Error::Io(cause), _) => {
                let fails_alike =
                    |file: &&String| fs::read(file).is_err_and(|it| it.kind() == cause.kind());
                match dsn.tls_files().find(fails_alike) {
                    Some(file) => {
                        Self::Tls { address, cause: format!("cannot read {file}: {cause}") }
                    }
                    None => Self::Unreachable {
                        address,
                        cause: cause.to_string(),
                        is_socket: dsn.is_socket(),
                    },
                }
            }
            (sqlx::Error::Protocol(message), _) if message.starts_with(UNKNOWN_PLUGIN) => {
                let plugin = message[UNKNOWN_PLUGIN.len()..].split(' ').next().unwrap_or_default();
                Self::Plugin { user, plugin: plugin.to_owned() }
            }
            (sqlx::Error::Tls(cause) | sqlx::Error::Configuration(cause), _) => {
                Self::Tls { address, cause: cause.to_string() }
            }
            (other, _) => Self::Server { address, cause: other.to_string() },
        }
    }
}

/// The number and the message, if the error is the server's own.
pub(crate) fn server_error(error: &sqlx::Error) -> Option<(u16, &str)> {
    let error = error.as_database_error()?.try_downcast_ref::<MySqlDatabaseError>()?;
    Some((error.number(), error.message()))
}
