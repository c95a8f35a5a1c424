//! Tells from the first bytes which layer is outermost, and takes it off.

use std::io::{self, Read};

use slowlens_core::Remark;

use crate::Unwrapped;
use crate::base64::Base64;
use crate::blocks::{self, ByteStream};
use crate::cloud_general::CloudGeneral;
use crate::codec::Codec;
use crate::context::{Unwrapping, refusal};
use crate::csv::{self, Csv};
use crate::json::{self, Json};
use crate::landmark::is_other_source;
use crate::lines::{PrefixedLines, Tabbed};
use crate::prefix::PrefixStack;
use crate::records::Records;

pub(crate) enum Envelope {
    Base64,
    Json { title_bytes: usize },
    Csv { title_bytes: usize, delimiter: u8 },
    Prefixes(PrefixStack),
    Tabbed,
    CloudGeneral,
}

impl Envelope {
    pub fn detect(head: &[u8]) -> Option<Self> {
        if is_capture(head) {
            None
        } else if Base64::detect(head) {
            Some(Self::Base64)
        } else if let Some(title_bytes) = json::detect(head) {
            Some(Self::Json { title_bytes })
        } else if is_other_source(head) {
            None
        } else if let Some((title_bytes, delimiter)) = csv::detect(head) {
            Some(Self::Csv { title_bytes, delimiter })
        } else if Tabbed::detect(head) {
            Some(Self::Tabbed)
        } else {
            let prefixes = PrefixStack::detect(head).map(Self::Prefixes);
            prefixes.or_else(|| CloudGeneral::detect(head).then_some(Self::CloudGeneral))
        }
    }

    pub fn peel(self, mut input: ByteStream<'_>, context: Unwrapping) -> io::Result<Unwrapped<'_>> {
        if let Self::Json { title_bytes } | Self::Csv { title_bytes, .. } = self {
            let mut title = vec![0; title_bytes];
            input.read_exact(&mut title)?;
            if !title.trim_ascii().is_empty() {
                context.remark(&Remark::FOREIGN_TEXT, 0);
            }
        }
        Ok(Unwrapped::Bytes(match self {
            Self::Json { .. } => return Records::open(Json::new(input), context),
            Self::Csv { delimiter, .. } => {
                return Records::open(Csv::new(input, delimiter), context);
            }
            Self::CloudGeneral => {
                let mut log = CloudGeneral::new(input);
                return Ok(Unwrapped::rows(move || log.next_row()));
            }
            Self::Base64 => blocks::reader(Base64::new(input)),
            Self::Prefixes(layout) => blocks::reader(PrefixedLines::new(input, layout, context)),
            Self::Tabbed => blocks::reader(Tabbed::new(input)),
        }))
    }
}

/// Archives, and compression that is not read, are refused.
pub(crate) fn is_compressed(head: &[u8]) -> io::Result<bool> {
    match unread_format(head) {
        Some((format, command)) if !is_capture(head) => Err(refusal(format!(
            "this is {format}, which slowlens does not read; unpack it with `{command}` and give \
             the files or their folder"
        ))),
        _ => Ok(Codec::detect(head).is_some()),
    }
}

/// The packets of a capture can hold any of the text that the other tests look for.
fn is_capture(head: &[u8]) -> bool {
    matches!(
        head,
        [0xa1, 0xb2, ..]
            | [_, _, 0xb2, 0xa1, ..]
            | [0x0a, 0x0d, 0x0d, 0x0a, _, _, _, _, 0x4d | 0x1a, ..]
    )
}

/// The name of an archive or compression format, and the command that unpacks it.
fn unread_format(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let is_tar = matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[99] == 0;
    Some(match head {
        _ if is_tar => ("a tar archive", "tar -xf"),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => ("a zip archive", "unzip"),
        [b'7', b'z', 0xbc, 0xaf, ..] => ("a 7z archive", "7z x"),
        [b'R', b'a', b'r', b'!', 0x1a, ..] => ("a rar archive", "unrar x"),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("lz4 data", "lz4 -d"),
        [0x1f, 0x9d, ..] => ("the output of compress", "gzip -d"),
        _ => return None,
    })
}
