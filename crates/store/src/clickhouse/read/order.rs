//! The order of a digest, as SQL. It must rank exactly as the aggregator would.

use slowlens_core::{Metric, Order, Statistic};

use crate::clickhouse::metrics::{BUCKET_BITS, Detail, ServerLayouts};
use crate::clickhouse::sql::{among, lookup};

/// A group's query time, with no bound that a fleet could reach.
pub(super) const NANOS: &str = "sum(toDecimal128(query_nanos, 0))";

/// The aggregates of a metric over the rows of a group.
pub(super) struct Aggregates {
    /// Its place in a row's arrays, or zero, at which every array has a zero.
    place: String,
    layouts: Vec<(u64, Detail)>,
}

impl Aggregates {
    pub(super) fn of(name: &str, layouts: &ServerLayouts) -> Self {
        let places: Vec<_> = layouts.places(name).collect();
        // The sum keeps it from being a constant, which a server refuses to be zero.
        let place = format!(
            "({} + 0 * span)",
            lookup("layout", places.iter().map(|&(layout, place, _)| (layout, place)))
        );
        Self {
            place,
            layouts: places.into_iter().map(|(layout, _, detail)| (layout, detail)).collect(),
        }
    }

    pub(super) fn is_present(&self) -> String {
        format!("max({} > 0)", self.place)
    }

    pub(super) fn count(&self) -> String {
        format!("sum(counts[{}])", self.place)
    }

    pub(super) fn sum(&self) -> String {
        format!("toFloat64(sum(sums[{}]))", self.place)
    }

    pub(super) fn max(&self) -> String {
        format!("max(maxs[{}])", self.place)
    }

    fn min(&self) -> String {
        format!("minIf(mins[{0}], {0} > 0)", self.place)
    }

    fn is_known_in(&self, detail: Detail) -> String {
        let lesser =
            self.layouts.iter().filter(|&&(_, known)| known < detail).map(|(layout, _)| layout);
        format!("({} AND NOT max({}))", self.is_present(), among("layout", lesser.chain([&0])))
    }

    /// Follows `Summary::percentile`: the middle of the bucket at the nearest rank, in four digits,
    /// within the extremes. Returns the aggregates, and the expression over their names.
    fn percentile(&self, percent: u8) -> (String, String) {
        let is_own = format!("bitShiftRight(key, {BUCKET_BITS}) + 1 = {}", self.place);
        let map = format!(
            "sumMap(arrayMap(key -> toUInt64(key) % {}, arrayFilter(key -> {is_own}, buckets)), \
                    arrayFilter((calls, key) -> {is_own}, bucket_events, buckets))",
            1 << BUCKET_BITS
        );
        let aggregates = format!(
            "{map} AS histogram, {} AS values_count, {} AS least_value, {} AS most_value",
            self.count(),
            self.min(),
            self.max()
        );
        let rank = format!("intDiv(values_count * {percent} + 99, 100)");
        let bucket = format!(
            "toUInt64(tupleElement(histogram, 1)[arrayCount(passed -> passed < {rank}, arrayCumSum(tupleElement(histogram, 2))) + 1])"
        );
        let shift = format!("toUInt64(greatest(toInt64(intDiv({bucket}, 64)) - 1, 0))");
        let middle = format!(
            "(bitShiftLeft(toUInt64({bucket} - {shift} * 64), {shift}) + intDiv(bitShiftLeft(toUInt64(1), {shift}), 2))"
        );
        let unit =
            format!("intExp10(toUInt8(greatest(toInt64(length(toString({middle}))) - 4, 0)))");
        let rounded = format!("toUInt64(intDiv({middle} + intDiv({unit}, 2), {unit}) * {unit})");
        let within = format!("least(greatest({rounded}, least_value), most_value)");
        (
            aggregates,
            format!(
                "toFloat64(multiIf({rank} <= 1, least_value, {rank} >= values_count, most_value, {within}))"
            ),
        )
    }
}

/// Lists each group's key, query time and events, in order.
pub(super) fn ranked(order: &Order, key: &str, rows: &str, layouts: &ServerLayouts) -> String {
    let plain =
        |value: String| (format!("{value} AS order_value"), "toFloat64(order_value)".to_owned());
    let is_timed = format!(
        "max({})",
        among(
            "layout",
            layouts.places(Metric::QUERY_TIME.name()).map(|(layout, ..)| layout).chain([0])
        )
    );
    let (is_known, (aggregates, value)) = match order {
        // The weights that break ties are this order already.
        Order::Load => ("count() > 0".to_owned(), plain("min(0 * span)".to_owned())),
        Order::Count => ("count() > 0".to_owned(), plain("toFloat64(sum(events))".to_owned())),
        Order::Metric(name, statistic) => {
            let metric = Aggregates::of(name, layouts);
            let (detail, value) = match *statistic {
                Statistic::Sum => (Detail::Total, plain(metric.sum())),
                Statistic::Mean => (
                    Detail::Total,
                    plain(format!("{} / greatest({}, 1)", metric.sum(), metric.count())),
                ),
                Statistic::Min => (Detail::Range, plain(metric.min())),
                Statistic::Max => (Detail::Range, plain(metric.max())),
                Statistic::Percentile(percent) => (Detail::Buckets, metric.percentile(percent)),
            };
            (metric.is_known_in(detail), value)
        }
    };
    format!(
        "SELECT group_key, nanos, calls FROM (
             SELECT {key} AS group_key, {NANOS} AS nanos, sum(events) AS calls, {is_timed} AS is_timed, {is_known} AS is_known, {aggregates}
             {rows} GROUP BY group_key
         ) ORDER BY if(is_known, {value}, -1) DESC, is_timed DESC, nanos DESC, calls DESC, group_key"
    )
}
