//! What the server remembers of a connection, and what each command does to that.
//!
//! Commands are applied in order once their replies have ended, so one that was sent early still
//! meets the database and the prepared statements that the server gave it.

use std::net::SocketAddr;

use slowlens_core::{ClassId, Client};
use slowlens_fingerprint::Lexer;

use super::command::{ClientCommand, code};
use super::dialogue::StatementSink;
use super::login::{self, Capabilities, Login};
use super::prepared::{OpenCursor, PreparedStatements};
use super::reply::Handle;
use crate::notices;
use crate::output::{CaptureOutput, ExecutionFigures};

/// Servers allow 128 characters in a user's name, and 64 in a database's.
const MAX_NAME_BYTES: usize = 512;

pub(super) struct SessionState {
    names: SessionNames,
    offered: Capabilities,
    agreed: Option<Capabilities>,
    statements: PreparedStatements,
}

/// A name that is not known is empty.
#[derive(Clone, Default)]
pub(super) struct SessionNames {
    host: String,
    /// Made of the client's address and port, since a capture may have missed the server's greeting.
    connection: u64,
    user: Vec<u8>,
    database: Vec<u8>,
}

impl SessionNames {
    pub fn client(&self) -> Client<'_> {
        let [database, user, host] = [&self.database[..], &self.user, self.host.as_bytes()]
            .map(|name| Some(name).filter(|name| !name.is_empty()));
        Client { database, user, host, connection: Some(self.connection) }
    }

    fn log_in(&mut self, login: &Login<'_>) {
        set(&mut self.user, login.user);
        set(&mut self.database, login.database);
    }
}

fn set(name: &mut Vec<u8>, value: &[u8]) {
    name.clear();
    if value.len() <= MAX_NAME_BYTES {
        name.extend_from_slice(value);
    }
}

impl SessionState {
    pub fn new(client: SocketAddr) -> Self {
        let host = client.ip().to_string();
        let connection = ClassId::of(client.to_string().as_bytes()).0;
        Self {
            names: SessionNames { host, connection, ..SessionNames::default() },
            offered: Capabilities::ALL,
            agreed: None,
            statements: PreparedStatements::default(),
        }
    }

    pub fn greeting(&mut self, packet: &[u8]) {
        self.offered = login::offer(packet).unwrap_or(Capabilities::ALL);
    }

    /// True if the connection is compressed from now on.
    pub fn login(
        &mut self,
        payload: &[u8],
        figures: &ExecutionFigures,
        output: &mut CaptureOutput<'_, '_>,
    ) -> bool {
        if let Some(errno) = figures.errno() {
            output.remark_with_detail(&notices::LOGIN_FAILED, figures.sent.offset_bytes, errno);
            return false;
        }
        let Some((login, agreed)) = login::login(payload, self.offered) else { return false };
        self.names.log_in(&login);
        self.agreed = Some(agreed);
        self.close_statements(output);
        agreed.compress()
    }

    /// A command whose reply is missing is taken to have succeeded.
    pub fn command(
        &mut self,
        command: &ClientCommand,
        handle: Option<Handle>,
        figures: &ExecutionFigures,
        context: &mut StatementSink<'_, '_, '_>,
    ) {
        let (body, output) = (command.body(), &mut *context.output);
        let offset_bytes = figures.sent.offset_bytes;
        match (command.code().unwrap_or_default(), figures.errno()) {
            (code::QUERY, errno) => {
                let Some(sql) = command.sql() else {
                    return output.remark(&notices::LOST, offset_bytes);
                };
                if let (None, Some(database)) = (errno, used_database(sql)) {
                    set(&mut self.names.database, database.as_bytes());
                }
                output.statement(sql, self.names.client(), figures);
            }
            (code::PREPARE, _) => {
                let sql = command.sql().unwrap_or_default();
                self.statements.prepare(sql, handle, figures, output);
            }
            (code::EXECUTE | code::BULK_EXECUTE, _) => self.execute(command, figures, context),
            (code::LONG_DATA, _) => self.statements.long_data(command),
            (code::FETCH, _) => self.statements.fetch(body, figures, output),
            (code::RESET, _) => self.statements.reset(body, output),
            (code::CLOSE, _) => self.statements.close(body, output),
            (code::INIT_DB, None) => set(&mut self.names.database, body),
            (code::RESET_CONNECTION, None) => self.close_statements(output),
            (code::CHANGE_USER, None) => {
                self.close_statements(output);
                let unknown = Login { user: b"", database: b"" };
                self.names.log_in(&login::change_user(body, self.agreed).unwrap_or(unknown));
            }
            (code::CHANGE_USER, Some(errno)) => {
                output.remark_with_detail(&notices::LOGIN_FAILED, offset_bytes, errno);
            }
            _ => {}
        }
    }

    pub fn miss_commands(&mut self) {
        self.statements.miss_commands();
    }

    pub fn close_statements(&mut self, output: &mut CaptureOutput<'_, '_>) {
        self.statements.close_all(output);
    }

    pub fn memory_bytes(&self) -> usize {
        self.statements.memory_bytes()
    }

    fn execute(
        &mut self,
        command: &ClientCommand,
        figures: &ExecutionFigures,
        context: &mut StatementSink<'_, '_, '_>,
    ) {
        let StatementSink { sql, output } = context;
        let attributes = self.agreed.map(Capabilities::query_attributes);
        let known = self.statements.with(command.body(), |statement| {
            statement.close_cursor(output);
            if !statement.fill(command, attributes, sql) {
                output.remark(&notices::UNFILLED, figures.sent.offset_bytes);
            }
            if figures.outcome.is_some_and(|outcome| outcome.cursor_open) {
                let (sql, names) = (sql.as_bytes().to_vec(), self.names.clone());
                statement.cursor = Some(Box::new(OpenCursor { sql, names, figures: *figures }));
            } else {
                output.statement(sql.as_bytes(), self.names.client(), figures);
            }
        });
        if !known {
            output.remark(&notices::UNPREPARED, figures.sent.offset_bytes);
        }
    }
}

/// The name in a `USE` statement.
fn used_database(sql: &[u8]) -> Option<String> {
    // Nearly every statement is ruled out without the lexer.
    if !matches!(sql.trim_ascii_start(), [b'u' | b'U', b's' | b'S', ..] | [b'/' | b'-' | b'#', ..])
    {
        return None;
    }
    let mut tokens = Lexer::new(sql).filter(|token| !token.is_comment());
    tokens.next().filter(|first| first.is("use"))?;
    tokens.next()?.name()
}
