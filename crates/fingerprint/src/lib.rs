//! The MySQL lexer, and what can be read from tokens alone: fingerprints, class ids, table names
//! and the places of passwords. It never builds a syntax tree.

mod class_id;
mod fingerprinter;
mod lexer;
mod passwords;
mod tables;
mod writer;

pub use class_id::ClassId;
pub use fingerprinter::{ADMIN_COMMAND, Fingerprint, Fingerprinter, NameDigits};
pub use lexer::{Escapes, Lexer, Token, TokenKind, comment_end, is_word_byte, quoted_end};
pub use passwords::mask_passwords;
pub use tables::{TableName, tables};
