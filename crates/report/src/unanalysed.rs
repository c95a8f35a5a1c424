//! What the advice could not look at. Every output says so.

use crate::{Class, Report, units};

/// The classes that were not analysed for one reason.
struct Gap<'a> {
    classes: Vec<&'a Class>,
    load: f64,
    /// A whole sentence.
    note: &'a str,
}

impl Report {
    /// The most load first.
    fn gaps(&self) -> Vec<Gap<'_>> {
        let mut gaps: Vec<Gap> = Vec::new();
        for class in self.advised() {
            let Some(query) = self.advice_on(class).filter(|query| !query.analysed) else {
                continue;
            };
            let note = query.note.as_deref().unwrap_or("Skipped.");
            match gaps.iter_mut().find(|gap| gap.note == note) {
                Some(gap) => {
                    gap.classes.push(class);
                    gap.load += class.load;
                }
                None => gaps.push(Gap { classes: vec![class], load: class.load, note }),
            }
        }
        gaps.sort_by(|a, b| b.load.total_cmp(&a.load));
        gaps
    }

    /// A sentence on all the gaps, then one on each. Empty if every class was analysed.
    pub fn not_analysed(&self) -> Vec<String> {
        let gaps = self.gaps();
        let count: usize = gaps.iter().map(|gap| gap.classes.len()).sum();
        let all = format!(
            "The advice leaves out {}, with {} of the load.",
            units::counted(count as u64, "class", "classes"),
            units::percent(gaps.iter().map(|gap| gap.load).sum()),
        );
        let each = gaps.iter().map(|gap| {
            format!("{} ({}): {}", ranks(&gap.classes), units::percent(gap.load), gap.note)
        });
        (count > 0).then_some(all).into_iter().chain(each).collect()
    }
}

/// Like `#1, #4`.
pub(crate) fn ranks(classes: &[&Class]) -> String {
    classes.iter().map(|class| format!("#{}", class.rank)).collect::<Vec<_>>().join(", ")
}
