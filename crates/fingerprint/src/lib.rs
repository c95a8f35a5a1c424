//! The MySQL lexer, and what can be read from tokens alone: fingerprints, class ids, table names
//! and the places of passwords. It never builds a syntax tree.

mod lexer;

pub use lexer::{Escapes, Lexer, Token, TokenKind, comment_end, is_word_byte, quoted_end};
