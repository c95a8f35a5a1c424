//! Follows the user and the database of each connection.

use foldhash::HashMap;
use memchr::{memmem, memrchr};
use slowlens_core::Client;

use super::LoggedCommand;
use crate::account::{named, unquote_into};

/// Connections that break off leave no `Quit`, so past this many the idler half is forgotten.
const MAX_CONNECTIONS: usize = 100_000;
/// No server allows a longer name, so more is no part of one.
const MAX_NAMES_BYTES: usize = 1024;

#[derive(Default)]
pub(crate) struct Logins {
    open: HashMap<u64, LoggedIn>,
    /// Counts statements and logins, to tell which connections were active last.
    clock: u64,
}

#[derive(Default)]
struct LoggedIn {
    user: Vec<u8>,
    host: Vec<u8>,
    database: Vec<u8>,
    last_active: u64,
}

impl Logins {
    /// Takes a record that is no statement.
    pub(crate) fn follow(&mut self, id: u64, command: LoggedCommand, argument: &[u8]) {
        let argument = argument[..argument.len().min(MAX_NAMES_BYTES)].trim_ascii();
        let is_refused = argument.starts_with(b"Access denied");
        match command {
            LoggedCommand::Login if !is_refused => self.connection(id).log_in(argument),
            LoggedCommand::InitDb if !is_refused => {
                argument.clone_into(&mut self.connection(id).database)
            }
            LoggedCommand::Login | LoggedCommand::Quit => drop(self.open.remove(&id)),
            LoggedCommand::InitDb | LoggedCommand::Statement | LoggedCommand::Other => {}
        }
    }

    /// Who sent a statement. A `USE` counts for the database that it names, as in a slow log.
    #[inline]
    pub(crate) fn client(&mut self, id: u64, sql: &[u8]) -> Client<'_> {
        let connection = self.connection(id);
        if let Some(name) = slowlens_fingerprint::used_database(sql) {
            unquote_into(name, &mut connection.database);
        }
        Client {
            database: named(&connection.database),
            user: named(&connection.user),
            host: named(&connection.host),
            connection: Some(id),
        }
    }

    #[inline]
    fn connection(&mut self, id: u64) -> &mut LoggedIn {
        if self.open.len() >= MAX_CONNECTIONS {
            let mut times: Vec<_> =
                self.open.values().map(|connection| connection.last_active).collect();
            let median = *times.select_nth_unstable(MAX_CONNECTIONS / 2).1;
            self.open.retain(|_, connection| connection.last_active > median);
        }
        self.clock += 1;
        let connection = self.open.entry(id).or_default();
        connection.last_active = self.clock;
        connection
    }
}

impl LoggedIn {
    /// `user@host on database using TCP/IP`. Old servers leave out the last part, and may put
    /// `as anonymous` before `on`.
    fn log_in(&mut self, argument: &[u8]) {
        let before = |text: &[u8], word: &[u8]| memmem::find(text, word).unwrap_or(text.len());
        let text = &argument[..memmem::rfind(argument, b" using ").unwrap_or(argument.len())];
        let (account, rest) = text.split_at(before(text, b" on "));
        let account = account.strip_suffix(b" on").unwrap_or(account);
        let account = &account[..before(account, b" as ")];
        let at = memrchr(b'@', account);
        account[..at.unwrap_or(0)].clone_into(&mut self.user);
        account[at.map_or(account.len(), |at| at + 1)..].clone_into(&mut self.host);
        rest.get(4..).unwrap_or_default().trim_ascii().clone_into(&mut self.database);
    }
}
