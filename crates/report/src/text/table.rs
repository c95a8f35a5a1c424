//! Columns that fit the page, with a last one that takes what room is left.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::page::{BOLD, Screen};

/// Columns are dropped until the last has this much room.
const LAST_COLUMNS: usize = 24;
const GAP: &str = "  ";

pub(super) struct TextColumn {
    pub(super) title: String,
    pub(super) cells: Vec<(Style, String)>,
    /// The column with the lowest goes first on a narrow terminal.
    pub(super) worth: u8,
    pub(super) flush_left: bool,
}

/// Columns without any text are left out.
pub(super) fn write(
    page: &mut Screen,
    mut columns: Vec<TextColumn>,
    last_title: &str,
    last_cells: Vec<(Style, String)>,
) {
    columns.retain(|column| column.cells.iter().any(|(_, text)| !text.is_empty()));
    while columns.len() > 2
        && columns.iter().map(TextColumn::width).sum::<usize>() + LAST_COLUMNS > page.columns
    {
        let least = columns.iter().map(|column| column.worth).min();
        columns.retain(|column| Some(column.worth) != least);
    }
    let widths: Vec<_> = columns.iter().map(TextColumn::width).collect();
    let titles = columns
        .iter()
        .zip(&widths)
        .map(|(column, &width)| (BOLD, column.pad(&column.title, width)));
    page.line(&titles.chain([(BOLD, last_title.to_owned())]).collect::<Vec<_>>());
    for (at, last) in last_cells.into_iter().enumerate() {
        let cells = columns
            .iter()
            .zip(&widths)
            .map(|(column, &width)| (column.cells[at].0, column.pad(&column.cells[at].1, width)));
        page.line(&cells.chain([last]).collect::<Vec<_>>());
    }
}

impl TextColumn {
    /// With the gap that follows.
    fn width(&self) -> usize {
        self.cells.iter().map(|(_, text)| text.width()).fold(self.title.width(), usize::max)
            + GAP.len()
    }

    fn pad(&self, text: &str, width: usize) -> String {
        let space = " ".repeat(width - GAP.len() - text.width());
        if self.flush_left { format!("{text}{space}{GAP}") } else { format!("{space}{text}{GAP}") }
    }
}
