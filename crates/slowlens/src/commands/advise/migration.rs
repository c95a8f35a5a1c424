//! What the place of a framework's migration tells of its contents.

use std::path::{self, Path};

use slowlens_report::MigrationFile;

/// Django keeps an app's migrations in `APP/migrations/`, numbered in their order.
pub fn migration_file(output: Option<&Path>) -> MigrationFile {
    let Some(path) =
        output.filter(|path| *path != Path::new("-")).and_then(|it| path::absolute(it).ok())
    else {
        return MigrationFile::default();
    };
    let stem = |path: &Path| Some(path.file_stem()?.to_str()?.to_owned());
    let previous = || {
        let folder = path.parent().filter(|folder| folder.ends_with("migrations"))?;
        let others = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
        let others =
            others.filter(|other| *other != path && other.extension().is_some_and(|it| it == "py"));
        let numbered = others
            .filter_map(|other| stem(&other))
            .filter(|name| name.starts_with(|it: char| it.is_ascii_digit()));
        Some((stem(folder.parent()?)?, numbered.max()?))
    };
    MigrationFile { stem: stem(&path), previous: previous() }
}
