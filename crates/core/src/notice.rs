//! What a reader of the figures should know about them.

/// One notice stands for all the cases of its kind in one input.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Notice {
    /// A stable word for programs, such as `damaged`.
    pub kind: String,
    pub message: String,
    /// How many records were left out of the figures for this reason.
    pub skipped: u64,
    /// Where in the input the first case is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset_bytes: Option<u64>,
}

impl Notice {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.to_owned(), message: message.into(), skipped: 0, offset_bytes: None }
    }

    /// Whether part of the input was lost or could not be read.
    pub fn is_damage(&self) -> bool {
        self.skipped > 0
            || matches!(
                self.kind.as_str(),
                "damaged" | "cut" | "cut_statement" | "unfinished" | "rds_truncated"
            )
    }

    /// Keeps the first notice of each kind, so that a month of logs does not bury the report.
    pub fn grouped(notices: Vec<Self>) -> Vec<Self> {
        let mut kinds: Vec<(Self, usize)> = Vec::new();
        for notice in notices {
            match kinds.iter_mut().find(|(first, _)| first.kind == notice.kind) {
                Some((first, more)) => {
                    first.skipped = first.skipped.saturating_add(notice.skipped);
                    *more += usize::from(first.message != notice.message);
                }
                None => kinds.push((notice, 0)),
            }
        }
        for (first, more) in kinds.iter_mut().filter(|(_, more)| *more > 0) {
            first.message += &format!(" (likewise in {more} more of the inputs)");
        }
        kinds.into_iter().map(|(first, _)| first).collect()
    }

    pub fn undated(events: u64) -> Self {
        Self::new(
            "undated",
            format!("{events} events have no time, so --since and --until leave them out"),
        )
    }
}
