//! A timeline in a few characters.

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Draws `values` at most `columns` wide, scaled to the highest. The lowest bar means none at all.
pub(super) fn sparkline(values: &[f64], columns: usize) -> String {
    let columns = columns.min(values.len());
    // Means, since the columns do not all hold the same number of steps.
    let means: Vec<f64> = (0..columns)
        .map(|column| {
            &values[column * values.len() / columns..(column + 1) * values.len() / columns]
        })
        .map(|steps| steps.iter().sum::<f64>() / steps.len() as f64)
        .collect();
    let highest = means.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    means.iter().map(|mean| BARS[((mean / highest * 7.0).ceil() as usize).min(7)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_load_is_flat_and_a_small_one_still_shows() {
        assert_eq!(sparkline(&[2.0; 7], 3), "███");
        assert_eq!(sparkline(&[0.0, 0.001, 5.0, 10.0], 12), "▁▂▅█");
        assert_eq!(sparkline(&[], 12), "");
    }
}
