//! The MySQL lexer, and what can be read from tokens alone: fingerprints, class ids, table names,
//! tags, and the places of passwords and literals. It never builds a syntax tree.

mod batching;
mod blocks;
mod case_arms;
mod class_id;
mod digits;
mod fingerprinter;
mod known;
mod lexer;
mod long;
mod passwords;
pub mod pt;
mod redact;
mod skeleton;
mod statements;
mod tables;
mod tags;
mod writer;

pub use batching::batched;
pub use blocks::{is_word_byte, next_line_break, next_of};
pub use class_id::ClassId;
pub use digits::{NameDigits, fold_digits};
pub use fingerprinter::{ADMIN_COMMAND, Fingerprint, Fingerprinter};
pub use lexer::{Escapes, Lexer, Token, TokenKind, comment_end, quoted_end, unclosed_in};
pub use long::{LONG_SQL_BYTES, SqlBuffer, shorten};
pub use passwords::{mask_passwords, may_hold_password};
pub use redact::{redact, redact_fingerprint};
pub use statements::{is_unfinished, outer_tokens, split_statements, used_database};
pub use tables::{TableName, tables};
pub use tags::Tags;
