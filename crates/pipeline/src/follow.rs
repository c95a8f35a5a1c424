//! Follows the file at one path through rotations.
//!
//! A file is known by the last bytes that were read from it. If they are no longer there, it was
//! truncated, and the copy that has them holds what was written in between.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use slowlens_core::{Bookmark, Notice, Sink, UnixMicros};
use xxhash_rust::xxh3::xxh3_64;

use crate::{ReadError, ReadOptions, Tail};

const CHECK_BYTES: u64 = 1024;
const READ_BYTES: u64 = 1 << 20;

pub struct Follower {
    path: PathBuf,
    /// The file that is being read, which may have another name by now.
    file: File,
    read_bytes: u64,
    /// Of the last bytes before `read_bytes`.
    check: u32,
    /// Whatever was rotated away and changed after this may hold entries that were not read.
    current_at: UnixMicros,
    /// The latest change of a rotated file that was dealt with, and that of the file when last looked at.
    rotated_at: UnixMicros,
    changed_at: Option<UnixMicros>,
    /// Closing any descriptor of a file drops all locks that the process has on it, so the store's are never opened.
    store_name: Option<OsString>,
    tail: Tail,
    buffer: Vec<u8>,
}

pub enum Progress {
    /// There may be more at once.
    Read,
    /// There was nothing more.
    Idle,
    /// The file has ended, with these notices, and the next step reads the new one.
    Rotated {
        notices: Vec<Notice>,
        /// Rotated files that may have entries which were not read, the oldest first.
        missed: Vec<PathBuf>,
    },
}

impl Follower {
    /// Also says whether it goes on from the bookmark. If not, it starts at the start.
    pub fn open(
        path: &Path,
        options: ReadOptions,
        bookmark: Option<&Bookmark>,
        store: &Path,
    ) -> io::Result<(Self, bool)> {
        let mut follower = Self {
            path: path.to_owned(),
            file: File::open(path)?,
            read_bytes: 0,
            check: check_of(&[]),
            current_at: UnixMicros::now(),
            rotated_at: UnixMicros::now(),
            changed_at: None,
            store_name: store.file_name().map(OsStr::to_owned),
            tail: Tail::new(options),
            buffer: Vec::new(),
        };
        let Some(bookmark) = bookmark else { return Ok((follower, false)) };
        (follower.read_bytes, follower.check) = (bookmark.read_bytes, bookmark.check);
        (follower.current_at, follower.rotated_at) = (bookmark.made, with_lag(bookmark.made));
        if !follower.is_read_file(&follower.file) && !follower.turn_to_copy() {
            // The first step then finds the file rotated.
            if bookmark.done_bytes.is_some() {
                follower.tail.resume(0, &bookmark.database);
            }
            return Ok((follower, false));
        }
        follower.read_bytes = bookmark.done_bytes.unwrap_or(0);
        follower.check = check_at(&follower.file, follower.read_bytes)?;
        if let Some(done_bytes) = bookmark.done_bytes {
            follower.tail.resume(done_bytes, &bookmark.database);
        }
        Ok((follower, bookmark.done_bytes.is_some()))
    }

    pub fn step(&mut self, sink: &mut dyn Sink) -> Result<Progress, ReadError> {
        // The server writes to a renamed file until it is told to reopen its log. This is asked
        // before the read, so that the read sees all that the server wrote there.
        let (now, own) = (UnixMicros::now(), self.file.metadata()?);
        let has_successor =
            fs::metadata(&self.path).is_ok_and(|new| new.len() > 0 && !is_same_file(&new, &own));
        // So few bytes may be the banner, which a new file has too.
        if std::mem::replace(&mut self.changed_at, changed(&own)) != changed(&own)
            && self.read_bytes < CHECK_BYTES
            && self.siblings().iter().any(|(changed, path, file)| {
                *changed > self.rotated_at
                    && self.is_rotated_name(path)
                    && !is_same_file(file, &own)
            })
        {
            return self.rotate(None, sink);
        }
        let known = read_around(&self.file, self.read_bytes, READ_BYTES, &mut self.buffer)?;
        let Some((_, new)) =
            self.buffer.split_at_checked(known).filter(|(old, _)| check_of(old) == self.check)
        else {
            return if self.turn_to_copy() { Ok(Progress::Read) } else { self.rotate(None, sink) };
        };
        if new.is_empty() && has_successor {
            return self.rotate(Some(&own), sink);
        }
        if new.is_empty() {
            self.current_at = now;
            return self.tail.settle(sink).map(|()| Progress::Idle);
        }
        self.tail.push(new, sink)?;
        self.read_bytes += new.len() as u64;
        self.check =
            check_of(&self.buffer[self.buffer.len().saturating_sub(CHECK_BYTES as usize)..]);
        Ok(Progress::Read)
    }

    /// The notices of the present file so far.
    pub fn notices(&mut self) -> Vec<Notice> {
        self.tail.notices()
    }

    pub fn bookmark(&mut self) -> Bookmark {
        let (done_bytes, database) = self.tail.place().unzip();
        let made = self.current_at;
        Bookmark {
            done_bytes,
            read_bytes: self.read_bytes,
            check: self.check,
            database: database.unwrap_or_default(),
            made,
        }
    }

    /// `finished` is the file that was read to its end, if it was.
    fn rotate(
        &mut self,
        finished: Option<&Metadata>,
        sink: &mut dyn Sink,
    ) -> Result<Progress, ReadError> {
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Progress::Idle),
            file => file?,
        };
        let since = finished.and_then(changed).unwrap_or(with_lag(self.current_at));
        let mut missed = self.siblings();
        self.rotated_at =
            missed.last().map_or(self.rotated_at, |&(changed, ..)| changed.max(self.rotated_at));
        missed.retain(|(changed, path, sibling)| {
            *changed >= since
                && self.is_rotated_name(path)
                && finished.is_none_or(|finished| !is_same_file(finished, sibling))
        });
        (self.file, self.read_bytes, self.check) = (file, 0, check_of(&[]));
        let notices = self.tail.end(sink);
        if !missed.is_empty() {
            self.tail.forget();
        }
        Ok(Progress::Rotated {
            notices,
            missed: missed.into_iter().map(|(_, path, _)| path).collect(),
        })
    }

    /// Looks beside the path for a file that has the bytes that were read, and goes on in that.
    fn turn_to_copy(&mut self) -> bool {
        let files =
            self.siblings().into_iter().rev().filter_map(|(_, path, _)| File::open(path).ok());
        let copy = files.into_iter().find(|file| self.is_read_file(file));
        copy.map(|copy| self.file = copy).is_some()
    }

    fn is_read_file(&self, file: &File) -> bool {
        check_at(file, self.read_bytes).is_ok_and(|check| check == self.check)
    }

    /// The other files of the folder whose names start like this one's, the oldest first.
    fn siblings(&self) -> Vec<(UnixMicros, PathBuf, Metadata)> {
        let folder = self
            .path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let stem = self.path.file_stem().unwrap_or_default().as_encoded_bytes();
        let sibling = |entry: fs::DirEntry| {
            let (name, file) = (entry.file_name(), entry.metadata().ok()?);
            let is_sibling =
                name.as_encoded_bytes().starts_with(stem) && Some(&*name) != self.path.file_name();
            let store_suffix = self
                .store_name
                .as_ref()
                .and_then(|store| name.as_encoded_bytes().strip_prefix(store.as_encoded_bytes()));
            let is_store = matches!(store_suffix, Some(b"" | b"-wal" | b"-shm" | b"-journal"));
            (is_sibling && !is_store && file.is_file()).then_some((
                changed(&file)?,
                entry.path(),
                file,
            ))
        };
        let mut siblings: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().filter_map(sibling).collect();
        siblings.sort_by_key(|&(changed, ..)| changed);
        siblings
    }

    /// Like `slow.log.1`, `slow.log-20260115.gz` or `slow.log.old`, and unlike another server's `slow2.log`.
    fn is_rotated_name(&self, path: &Path) -> bool {
        let [own, name] =
            [&self.path, path].map(|path| path.file_name().unwrap_or_default().as_encoded_bytes());
        matches!(
            name.strip_prefix(own),
            Some([b'.' | b'-' | b'_', b'0'..=b'9', ..] | [_, b'o', b'l', b'd', ..])
        )
    }
}

/// Reads the bytes that are checked before `offset_bytes`, and up to `more` after it. Returns how
/// many the first should be.
fn read_around(
    mut file: &File,
    offset_bytes: u64,
    more: u64,
    buffer: &mut Vec<u8>,
) -> io::Result<usize> {
    let known = offset_bytes.min(CHECK_BYTES);
    buffer.clear();
    file.seek(SeekFrom::Start(offset_bytes - known))?;
    file.take(known + more).read_to_end(buffer)?;
    Ok(known as usize)
}

/// A file system's clock lags by some milliseconds.
fn with_lag(time: UnixMicros) -> UnixMicros {
    UnixMicros(time.0.saturating_sub(1_000_000))
}

fn changed(file: &Metadata) -> Option<UnixMicros> {
    jiff::Timestamp::try_from(file.modified().ok()?).ok().map(UnixMicros::from)
}

fn check_at(file: &File, offset_bytes: u64) -> io::Result<u32> {
    let mut bytes = Vec::new();
    read_around(file, offset_bytes, 0, &mut bytes).map(|_| check_of(&bytes))
}

fn check_of(bytes: &[u8]) -> u32 {
    xxh3_64(bytes) as u32
}

#[cfg(unix)]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(not(unix))]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    a.created().ok() == b.created().ok()
}
