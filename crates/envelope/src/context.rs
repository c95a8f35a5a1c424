//! What the layers of one input share: remarks, the count against bombs, and the depth.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use slowlens_core::{Notice, Remark, Remarks};

const MAX_LAYERS: usize = 8;
/// Text may expand without regard to its ratio up to this size.
const FREE_TEXT_BYTES: u64 = 256 << 20;
/// Above what the dullest log reaches, and below the 1,030 at which gzip tops out.
const MAX_RATIO: u64 = 800;
/// A hole compresses as well as any bomb, so only its size can tell the two apart.
const FREE_NUL_BYTES: u64 = 4 << 30;

/// What was met while an input was unwrapped.
#[derive(Clone, Default)]
pub struct Unwrapping {
    shared: Arc<UnwrapTotals>,
    depth: usize,
    /// Only the outermost compression earns an allowance, or nested layers would multiply theirs.
    inside_compression: bool,
}

#[derive(Default)]
struct UnwrapTotals {
    remarks: Mutex<Remarks>,
    compressed_bytes: AtomicU64,
    text_bytes: AtomicU64,
    nul_bytes: AtomicU64,
}

pub(crate) fn refusal(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

impl Unwrapping {
    /// The context of what is inside one more layer.
    pub(crate) fn inside(&self, is_compression: bool) -> io::Result<Self> {
        if self.depth == MAX_LAYERS {
            return Err(refusal(format!(
                "more than {MAX_LAYERS} layers of compression and wrapping are nested; \
                 unpack the outer ones first"
            )));
        }
        Ok(Self {
            shared: Arc::clone(&self.shared),
            depth: self.depth + 1,
            inside_compression: self.inside_compression || is_compression,
        })
    }

    pub(crate) fn remark(&self, remark: &'static Remark, offset_bytes: u64) {
        self.remark_with_detail(remark, offset_bytes, 0);
    }

    pub(crate) fn remark_with_detail(
        &self,
        remark: &'static Remark,
        offset_bytes: u64,
        detail: u64,
    ) {
        let mut remarks = self.shared.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        remarks.add_with_detail(remark, offset_bytes, detail);
    }

    /// One of each kind. They are complete once everything has been read.
    pub fn notices(&self) -> Vec<Notice> {
        let remarks = self.shared.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        let mut kinds: Vec<Notice> = Vec::new();
        for notice in remarks.notices() {
            match kinds.iter_mut().find(|first| first.kind == notice.kind) {
                Some(first) => {
                    first.skipped += notice.skipped;
                    first.message = format!("{}; {}", first.message, notice.message);
                }
                None => kinds.push(notice),
            }
        }
        kinds
    }

    /// Counts one decompressed block, and refuses the input once it has grown like a bomb.
    pub(crate) fn expand(&self, compressed_bytes: u64, block: &[u8]) -> io::Result<()> {
        let add = |total: &AtomicU64, bytes: u64| total.fetch_add(bytes, Relaxed) + bytes;
        let earned = if self.inside_compression { 0 } else { compressed_bytes };
        let allowed = add(&self.shared.compressed_bytes, earned).saturating_mul(MAX_RATIO);
        let (total, free) = match leading_nuls(block) == block.len() {
            true => (&self.shared.nul_bytes, FREE_NUL_BYTES),
            false => (&self.shared.text_bytes, FREE_TEXT_BYTES),
        };
        if add(total, block.len() as u64) > allowed.max(free) {
            return Err(refusal(format!(
                "this looks like a decompression bomb: it expands more than {MAX_RATIO} times, to \
                 over {} MiB; if it is a real log, decompress it yourself and pipe it in",
                free >> 20
            )));
        }
        Ok(())
    }
}

pub(crate) fn leading_nuls(bytes: &[u8]) -> usize {
    // Comparing slices is `memcmp`, which crosses gigabytes of hole quickly.
    const NULS: [u8; 4096] = [0; 4096];
    let whole = bytes.chunks_exact(NULS.len()).take_while(|chunk| **chunk == NULS).count();
    let start = whole * NULS.len();
    start + bytes[start..].iter().take_while(|&&byte| byte == 0).count()
}
