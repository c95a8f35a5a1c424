//! Finds the logs in folders, and puts all files in the order of their events.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use slowlens_core::Notice;
use slowlens_pipeline::{FirstEvent, Pipeline, ReadError};
use walkdir::WalkDir;

use super::{Input, unreadable};
use crate::failure::Failure;

/// A notice names this many of the files that are no logs.
const MAX_NAMED: usize = 3;

/// Names and modification times do not survive copying, so each file's first event decides.
/// Pipes cannot be looked into, and keep their order at the end.
pub(super) fn in_time_order(
    paths: &[PathBuf],
    pipeline: &Pipeline,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Input>, Failure> {
    let (mut dated, mut others, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for path in paths {
        let failed =
            |path: &Path, error: ReadError| unreadable(&path.display().to_string(), &error);
        let is_stdin = matches!(Input::at(path), Input::Stdin);
        let kind = (!is_stdin)
            .then(|| path.metadata())
            .transpose()
            .map_err(|error| failed(path, error.into()))?;
        let is_folder = kind.as_ref().is_some_and(fs::Metadata::is_dir);
        if !is_folder && (paths.len() == 1 || !kind.is_some_and(|kind| kind.is_file())) {
            dated.push((None, Input::at(path)));
            continue;
        }
        let files = files_in(path).map_err(|error| failed(path, error.into()))?;
        for file in files
            .into_iter()
            .filter(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())))
        {
            match File::open(&file)
                .map_err(ReadError::from)
                .and_then(|bytes| pipeline.first_event(bytes))
            {
                Ok(first) => dated.push((first, Input::File(file))),
                // A folder may hold anything, but a file that cannot be opened may well be a log.
                Err(ReadError::Io(error)) if error.kind() != io::ErrorKind::InvalidData => {
                    return Err(failed(&file, error.into()));
                }
                Err(_) if is_folder => others.push(file.display().to_string()),
                Err(error) => return Err(failed(&file, error)),
            }
        }
        if dated.is_empty() {
            return Err(Failure::new(format!(
                "cannot read {}: the folder has no log that slowlens knows",
                path.display()
            )));
        }
    }
    if !others.is_empty() {
        let more = if others.len() > MAX_NAMED {
            format!(" and {} more", others.len() - MAX_NAMED)
        } else {
            String::new()
        };
        others.truncate(MAX_NAMED);
        notices.push(Notice::new(
            "other_files",
            format!("skipped files that are not logs: {}{more}", others.join(", ")),
        ));
    }
    dated.sort_by_key(|&(first, _)| (first.is_none(), first.map(FirstEvent::start)));
    if let Some([(_, a), (_, b)]) =
        dated.windows(2).find(|pair| pair[0].0.is_some() && pair[0].0 == pair[1].0)
    {
        let message = format!(
            "{} and {} start with the same event; if one is a copy, leave it out, or a digest counts its events twice",
            a.name(),
            b.name()
        );
        notices.push(Notice::new("same_start", message));
    }
    Ok(dated.into_iter().map(|(_, input)| input).collect())
}

/// The file itself, or the files in and below a folder, by name. Hidden ones are left out, and
/// links to folders are not followed.
fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let paths = entries.map(|entry| Ok(entry?.into_path())).collect::<io::Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(|path| path.is_file()).collect())
}
