//! The MySQL lexer, and what can be read from tokens alone: fingerprints, class ids, table names
//! and the places of passwords. It never builds a syntax tree.

mod blocks;
mod class_id;
mod digits;
mod fingerprinter;
mod lexer;
mod long;
mod passwords;
mod statements;
mod tables;
mod writer;

pub use blocks::is_word_byte;
pub use class_id::ClassId;
pub use digits::{NameDigits, fold_digits};
pub use fingerprinter::{ADMIN_COMMAND, Fingerprint, Fingerprinter};
pub use lexer::{Escapes, Lexer, Token, TokenKind, comment_end, quoted_end, unclosed_in};
pub use long::{LONG_SQL_BYTES, SqlBuffer, shorten};
pub use passwords::mask_passwords;
pub use statements::{is_unfinished, split_statements, used_database};
pub use tables::{TableName, tables};
