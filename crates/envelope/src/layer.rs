//! Tells from the first bytes which layer is outermost, and takes it off.

use std::io::{self, Read};

use slowlens_core::Remark;

use crate::blocks::{self, Input};
use crate::cloud_general::CloudGeneral;
use crate::codec::Codec;
use crate::context::{Context, refusal};
use crate::csv::{self, Csv};
use crate::encoding::{Base64, ByteOrder, UTF8_MARK, Utf16};
use crate::json::{self, Json};
use crate::landmark::is_other_source;
use crate::lines::{Lines, Tabbed};
use crate::prefix::Layout;
use crate::records::Records;
use crate::worker::Worker;

pub(crate) enum Layer {
    Compression,
    Mark,
    Utf16(ByteOrder),
    Base64,
    Json { title_bytes: usize },
    Csv { title_bytes: usize, delimiter: u8 },
    Prefixes(Layout),
    Tabbed,
    CloudGeneral,
}

impl Layer {
    pub fn detect(head: &[u8]) -> io::Result<Option<Self>> {
        if is_capture(head) {
            return Ok(None);
        }
        if let Some((format, command)) = unread_format(head) {
            return Err(refusal(format!(
                "this is {format}, which slowlens does not read; unpack it with `{command}` and \
                 give the files or their folder"
            )));
        }
        Ok(if Codec::detect(head).is_some() {
            Some(Self::Compression)
        } else if head.starts_with(UTF8_MARK) {
            Some(Self::Mark)
        } else if let Some(order) = ByteOrder::detect(head) {
            Some(Self::Utf16(order))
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
            let prefixes = Layout::detect(head).map(Self::Prefixes);
            prefixes.or_else(|| CloudGeneral::detect(head).then_some(Self::CloudGeneral))
        })
    }

    /// Returns what is inside, and moves `context` in with it.
    pub fn peel<'a>(self, mut input: Input<'a>, context: &mut Context) -> io::Result<Input<'a>> {
        let inside = context.inside(matches!(self, Self::Compression))?;
        let outside = std::mem::replace(context, inside.clone());
        if let Self::Json { title_bytes } | Self::Csv { title_bytes, .. } = self {
            let mut title = vec![0; title_bytes];
            input.read_exact(&mut title)?;
            if !title.trim_ascii().is_empty() {
                context.remark(&Remark::FOREIGN_TEXT, 0);
            }
        }
        Ok(match self {
            Self::Compression => blocks::reader(Worker::start(input, outside)?),
            Self::Mark => {
                input.read_exact(&mut [0; UTF8_MARK.len()])?;
                input
            }
            Self::Utf16(order) => blocks::reader(Utf16::new(input, order)),
            Self::Base64 => blocks::reader(Base64::new(input)),
            Self::Json { .. } => blocks::reader(Records::new(Json::new(input), inside)),
            Self::Csv { delimiter, .. } => {
                blocks::reader(Records::new(Csv::new(input, delimiter), inside))
            }
            Self::Prefixes(layout) => blocks::reader(Lines::new(input, layout, inside)),
            Self::CloudGeneral => blocks::reader(CloudGeneral::new(input)),
            Self::Tabbed => blocks::reader(Tabbed::new(input)),
        })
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
