//! The histogram of a class's query times.

use slowlens_report::{Bin, units};

use crate::series::Tick;

const MAX_TICKS: usize = 6;
/// One stall among a million calls stays visible.
const MIN_HEIGHT_PERCENT: f64 = 2.0;

pub(crate) struct Histogram {
    pub bar_width: f64,
    pub bars: Vec<Bar>,
    pub ticks: Vec<Tick>,
}

pub(crate) struct Bar {
    pub left: f64,
    pub height: f64,
    pub tooltip: String,
}

impl Histogram {
    /// `None` if all calls fall in one bin.
    pub fn new(bins: &[Bin]) -> Option<Self> {
        let (most, all) = (
            bins.iter().map(|bin| bin.count).max()?,
            bins.iter().map(|bin| bin.count as f64).sum::<f64>(),
        );
        let bar_width = 100.0 / bins.len() as f64;
        let bars = bins.iter().enumerate().map(|(at, bin)| Bar {
            left: at as f64 * bar_width,
            height: if bin.count > 0 {
                (bin.count as f64 / most as f64 * 100.0).max(MIN_HEIGHT_PERCENT)
            } else {
                0.0
            },
            tooltip: format!(
                "{} to {}: {}, {}",
                units::seconds(bin.from),
                units::seconds(bin.to),
                units::counted(bin.count, "call", "calls"),
                units::percent(bin.count as f64 / all)
            ),
        });
        let ticks = bins.iter().enumerate().skip(1).step_by(bins.len().div_ceil(MAX_TICKS));
        let ticks = ticks
            .map(|(at, bin)| Tick { left: at as f64 * bar_width, label: units::seconds(bin.from) });
        (bins.len() > 1).then(|| Self { bar_width, bars: bars.collect(), ticks: ticks.collect() })
    }
}
