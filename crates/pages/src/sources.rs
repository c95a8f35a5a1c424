//! The table of the servers that carry a class.

use slowlens_core::Outlier;
use slowlens_report::{Class, SourceView, units};

use crate::{Frame, Share};

/// Beside all outliers.
const MAX_ORDINARY: usize = 10;

pub(crate) struct Sources<'a> {
    /// Like `On 12 of 200 sources; 1 stands out.`
    pub(crate) sentence: String,
    pub(crate) rows: Vec<SourceRow<'a>>,
    /// The address of the whole list, if this is not it.
    pub(crate) all_href: Option<String>,
}

pub(crate) struct SourceRow<'a> {
    pub(crate) name: &'a str,
    pub(crate) href: String,
    pub(crate) badge: Option<String>,
    pub(crate) load: Share,
    /// The calls, the mean, the p95, and the rows examined per call.
    pub(crate) cells: [String; 4],
}

impl<'a> Sources<'a> {
    pub(crate) fn new(frame: &Frame, class: &Class, sources: &'a [SourceView]) -> Option<Self> {
        if sources.is_empty() {
            return None;
        }
        let (served, filters) = (frame.served.as_ref()?, frame.filters()?);
        let (outliers, ordinary): (Vec<_>, Vec<_>) =
            sources.iter().partition(|source| source.outlier.is_some());
        let verdict = match outliers.len() {
            _ if sources.len() == 1 => String::new(),
            0 => " None stands out.".to_owned(),
            1 => " One stands out.".to_owned(),
            several => format!(" {several} stand out."),
        };
        let row = |source: &'a SourceView| SourceRow {
            name: &source.name,
            href: filters.with("source", &source.name).href(&format!("/classes/{}", class.id)),
            badge: source.outlier.map(|outlier| match outlier {
                Outlier::Slower { ratio } => format!("{ratio:.1}× slower"),
                Outlier::Busier { ratio } => format!("{ratio:.1}× the calls"),
            }),
            load: Share::new(source.load),
            cells: [
                Some(units::count(source.count as f64)),
                source.mean_seconds.map(units::seconds),
                source.p95_seconds.map(units::seconds),
                source.mean_rows_examined.map(units::count),
            ]
            .map(Option::unwrap_or_default),
        };
        Some(Self {
            sentence: format!(
                "On {} of {} sources.{verdict}",
                sources.len(),
                served.choices.sources.len().max(sources.len())
            ),
            all_href: (ordinary.len() > MAX_ORDINARY)
                .then(|| filters.with("class", &class.id).with("group-by", "source").href("/")),
            rows: outliers
                .into_iter()
                .chain(ordinary.into_iter().take(MAX_ORDINARY))
                .map(row)
                .collect(),
        })
    }
}
