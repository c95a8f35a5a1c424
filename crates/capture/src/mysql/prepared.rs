//! The prepared statements of one connection.

use std::collections::BTreeMap;

use nom::Parser;
use nom::bytes::complete::take;
use nom::number::complete::{le_u8, le_u16, le_u32};
use slowlens_core::SqlBuffer;
use slowlens_fingerprint::{Escapes, Lexer, TokenKind};

use super::command::{ClientCommand, code};
use super::reply::Handle;
use super::state::SessionNames;
use super::values::{self, BoundValue, ParameterType};
use super::wire::{self, MALFORMED, Parsed};
use crate::notices;
use crate::output::{CaptureOutput, ExecutionFigures};

/// Just above the default of `max_prepared_stmt_count`, which is for a whole server.
const MAX_STATEMENTS: usize = 16_384;
const MAX_MEMORY_BYTES: usize = 64 << 20;
const MAX_LONG_DATA_BYTES: usize = 16 << 20;
/// MariaDB's id for the statement prepared last. One that got no id of its own is kept under it.
const LAST: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct PreparedStatements {
    by_id: BTreeMap<u32, PreparedStatement>,
    last_id: Option<u32>,
    /// Every prepare of the connection is here, so an unknown id is that of the one that lacks its id.
    is_complete: bool,
    memory_bytes: usize,
}

#[derive(Default)]
pub(super) struct PreparedStatement {
    sql: Vec<u8>,
    /// The server refused to prepare it, which a client that pipelines learns after it has executed it.
    failed: bool,
    /// Where each `?` stands.
    placeholders: Vec<usize>,
    parameters: usize,
    /// A client sends them again only when they change.
    types: Vec<ParameterType>,
    /// Values that were sent ahead of the next execution, by parameter.
    long_data: BTreeMap<usize, Vec<u8>>,
    long_data_bytes: usize,
    pub cursor: Option<Box<OpenCursor>>,
}

/// An execution whose rows are still being fetched. It is one event, fetches included.
pub(super) struct OpenCursor {
    pub sql: Vec<u8>,
    pub names: SessionNames,
    pub figures: ExecutionFigures,
}

impl PreparedStatements {
    pub fn prepare(
        &mut self,
        sql: &[u8],
        handle: Option<Handle>,
        figures: &ExecutionFigures,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        let id = handle.map_or(LAST, |handle| handle.id);
        let failed = figures.errno().is_some();
        if id == LAST && self.by_id.get(&LAST).is_some_and(|earlier| !earlier.failed) {
            self.is_complete = false;
        }
        self.remove(id, output);
        // Ids count up, so the first is the oldest.
        while (self.by_id.len() >= MAX_STATEMENTS || self.memory_bytes > MAX_MEMORY_BYTES)
            && let Some(&oldest) = self.by_id.keys().next()
        {
            output.remark(&notices::PREPARED_LIMIT, figures.sent.offset_bytes);
            self.is_complete = false;
            self.remove(oldest, output);
        }
        let parameters = handle.map(|handle| handle.parameters.into());
        let statement = PreparedStatement { failed, ..PreparedStatement::new(sql, parameters) };
        self.memory_bytes += statement.memory_bytes();
        self.by_id.insert(id, statement);
        self.last_id = Some(id);
    }

    /// Changes the statement whose id opens `body`. False if there is none.
    pub fn with(&mut self, body: &[u8], change: impl FnOnce(&mut PreparedStatement)) -> bool {
        let Some(id) = self.id(body) else { return false };
        self.adopt(id);
        let Some(statement) = self.by_id.get_mut(&id) else { return false };
        self.memory_bytes -= statement.memory_bytes();
        change(statement);
        self.memory_bytes += statement.memory_bytes();
        true
    }

    pub fn long_data(&mut self, command: &ClientCommand) {
        let [_, _, _, _, low, high, data @ ..] = command.body() else { return };
        let parameter = usize::from(u16::from_le_bytes([*low, *high]));
        self.with(command.body(), |statement| {
            statement.long_data_bytes = statement.long_data_bytes.saturating_add(data.len());
            if statement.long_data_bytes > MAX_LONG_DATA_BYTES {
                statement.long_data.clear();
            } else if parameter < statement.parameters {
                statement.long_data.entry(parameter).or_default().extend_from_slice(data);
            }
        });
    }

    pub fn fetch(
        &mut self,
        body: &[u8],
        figures: &ExecutionFigures,
        output: &mut CaptureOutput<'_, '_>,
    ) {
        self.with(body, |statement| {
            if let Some(cursor) = &mut statement.cursor {
                cursor.figures.add_fetch(figures);
            }
            if figures.outcome.is_some_and(|outcome| !outcome.cursor_open) {
                statement.close_cursor(output);
            }
        });
    }

    pub fn reset(&mut self, body: &[u8], output: &mut CaptureOutput<'_, '_>) {
        self.with(body, |statement| {
            statement.close_cursor(output);
            statement.drop_long_data();
        });
    }

    pub fn close(&mut self, body: &[u8], output: &mut CaptureOutput<'_, '_>) {
        if let Some(id) = self.id(body) {
            self.remove(id, output);
        }
    }

    /// For the start or the end of a session, when the server holds no statement.
    pub fn close_all(&mut self, output: &mut CaptureOutput<'_, '_>) {
        std::mem::take(self).by_id.values_mut().for_each(|each| each.close_cursor(output));
        self.is_complete = true;
    }

    /// After a loss, another statement may have been prepared since.
    pub fn miss_commands(&mut self) {
        (self.last_id, self.is_complete) = (None, false);
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    fn id(&self, body: &[u8]) -> Option<u32> {
        match u32::from_le_bytes(*body.first_chunk()?) {
            LAST => self.last_id,
            id => Some(id),
        }
    }

    /// Gives an unknown id to the statement whose reply was lost.
    fn adopt(&mut self, id: u32) {
        if self.is_complete
            && self.by_id.last_key_value().is_some_and(|(&key, last)| key == LAST && !last.failed)
            && !self.by_id.contains_key(&id)
            && let Some(statement) = self.by_id.remove(&LAST)
        {
            self.by_id.insert(id, statement);
            self.last_id = self.last_id.map(|last| if last == LAST { id } else { last });
        }
    }

    fn remove(&mut self, id: u32, output: &mut CaptureOutput<'_, '_>) {
        if let Some(mut statement) = self.by_id.remove(&id) {
            self.memory_bytes -= statement.memory_bytes();
            statement.close_cursor(output);
        }
    }
}

impl PreparedStatement {
    /// `parameters` is the server's count, which tells whether backslashes escape.
    fn new(sql: &[u8], parameters: Option<usize>) -> Self {
        let find = |lexer: Lexer<'_>| -> Vec<usize> {
            let marks = lexer.filter(|token| token.kind == TokenKind::Symbol && token.text == b"?");
            marks.map(|token| token.start).take(1 << 16).collect()
        };
        let mut placeholders = find(Lexer::new(sql));
        let parameters = parameters.unwrap_or(placeholders.len());
        if placeholders.len() != parameters {
            placeholders = find(Lexer::with_escapes(sql, Escapes::None));
        }
        Self { sql: sql.to_vec(), placeholders, parameters, ..Self::default() }
    }

    pub fn close_cursor(&mut self, output: &mut CaptureOutput<'_, '_>) {
        if let Some(cursor) = self.cursor.take() {
            output.statement(&cursor.sql, cursor.names.client(), &cursor.figures);
        }
    }

    /// Writes the statement with the values of an execution. If those cannot be read, it writes the
    /// statement as it was prepared, which is of the same class, and returns false.
    ///
    /// `attributes` is whether the connection has query attributes, if that is known.
    pub fn fill(
        &mut self,
        command: &ClientCommand,
        attributes: Option<bool>,
        sql: &mut SqlBuffer,
    ) -> bool {
        const COUNT_IS_SENT: u8 = 0x08;
        let body = command.body();
        let readable = self.parameters > 0
            && self.placeholders.len() == self.parameters
            && self.long_data_bytes <= MAX_LONG_DATA_BYTES;
        let filled = readable
            && if command.code() == Some(code::BULK_EXECUTE) {
                self.fill_from_bulk(body, sql).is_ok()
            } else {
                // The right layout is the one that uses up the packet.
                let flagged = body.get(4).is_some_and(|flags| flags & COUNT_IS_SENT != 0);
                let likely = attributes.unwrap_or(flagged);
                let layouts = &[likely, !likely][..if attributes.is_some() { 1 } else { 2 }];
                !command.overflowed
                    && layouts.iter().any(|&named| self.fill_from_execute(body, named, sql).is_ok())
            };
        if !filled {
            sql.clear();
            sql.extend(&self.sql);
        }
        self.drop_long_data();
        filled || self.parameters == 0
    }

    /// With `named`, the parameters are counted and have names, and attributes follow them.
    fn fill_from_execute<'a>(
        &mut self,
        body: &'a [u8],
        named: bool,
        sql: &mut SqlBuffer,
    ) -> Parsed<'a, ()> {
        let (rest, _) = take(9_u8)(body)?;
        let (rest, count) =
            if named { wire::integer(rest)? } else { (rest, self.parameters as u64) };
        let count = usize::try_from(count).map_err(|_| MALFORMED)?;
        let (mut rest, (nulls, has_types)) = (take(count.div_ceil(8)), le_u8).parse(rest)?;
        match has_types {
            0 => {}
            1 => (rest, ()) = values::types(rest, count, named, &mut self.types)?,
            _ => return Err(MALFORMED),
        }
        if count < self.parameters || self.types.len() < count {
            return Err(MALFORMED);
        }
        sql.clear();
        for (index, &kind) in self.types[..count].iter().enumerate() {
            let value;
            (rest, value) = match self.long_data.get(&index) {
                Some(data) => (rest, BoundValue::Bytes(data)),
                None if values::is_null(nulls, index) => (rest, BoundValue::NULL),
                None => values::value(rest, kind)?,
            };
            self.write(index, &value, sql);
        }
        if rest.is_empty() { Ok((rest, ())) } else { Err(MALFORMED) }
    }

    /// MariaDB runs many rows of values as one statement. The first row stands for all.
    fn fill_from_bulk<'a>(&mut self, body: &'a [u8], sql: &mut SqlBuffer) -> Parsed<'a, ()> {
        const TYPES_ARE_SENT: u16 = 128;
        let (mut rest, (_, flags)) = (le_u32, le_u16).parse(body)?;
        if flags & TYPES_ARE_SENT != 0 {
            (rest, ()) = values::types(rest, self.parameters, false, &mut self.types)?;
        }
        sql.clear();
        for (index, &kind) in self.types.get(..self.parameters).ok_or(MALFORMED)?.iter().enumerate()
        {
            let value;
            (rest, value) = match le_u8(rest)? {
                (rest, 0) => values::value(rest, kind)?,
                (rest, 1) => (rest, BoundValue::NULL),
                (rest, 2) => (rest, BoundValue::Bare(b"DEFAULT")),
                (rest, 3) => (rest, BoundValue::Bare(b"IGNORE")),
                _ => return Err(MALFORMED),
            };
            self.write(index, &value, sql);
        }
        Ok((rest, ()))
    }

    /// Writes a value and the text up to the next placeholder, and for the first the text before it.
    fn write(&self, index: usize, value: &BoundValue<'_>, sql: &mut SqlBuffer) {
        let Some(&at) = self.placeholders.get(index) else { return };
        let end = self.placeholders.get(index + 1).copied().unwrap_or(self.sql.len());
        let (before, after) = (&self.sql[..at], &self.sql[at + 1..end]);
        if index == 0 {
            sql.extend(before);
        }
        // `LIMIT?` is valid, and `LIMIT5` is not.
        let joins =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\'' | 0x80..);
        if before.last().is_some_and(joins) {
            sql.extend(b" ");
        }
        value.write(sql);
        if after.first().is_some_and(joins) {
            sql.extend(b" ");
        }
        sql.extend(after);
    }

    fn drop_long_data(&mut self) {
        self.long_data.clear();
        self.long_data_bytes = 0;
    }

    fn memory_bytes(&self) -> usize {
        const ENTRY_BYTES: usize = 64;
        size_of::<Self>()
            + self.sql.len()
            + size_of_val(&self.placeholders[..])
            + size_of_val(&self.types[..])
            + self.long_data.len() * ENTRY_BYTES
            + self.long_data_bytes.min(MAX_LONG_DATA_BYTES)
            + self.cursor.as_ref().map_or(0, |cursor| size_of::<OpenCursor>() + cursor.sql.len())
    }
}
