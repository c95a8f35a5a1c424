//! `--progress`.

use std::str::FromStr;
use std::time::Instant;

use crate::messages;

#[derive(Clone)]
pub(super) struct PtProgress {
    measure: Measure,
    interval: u64,
    input: String,
    size_bytes: Option<u64>,
    started: Instant,
    events: u64,
    /// How many intervals have been told of.
    told: u64,
}

#[derive(Clone, Copy)]
enum Measure {
    Seconds,
    Percent,
    Events,
}

impl FromStr for PtProgress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (measure, interval) = text.split_once(',')?;
            let measure = match measure {
                "time" => Measure::Seconds,
                "percentage" => Measure::Percent,
                "iterations" => Measure::Events,
                _ => return None,
            };
            let interval = interval.parse().ok().filter(|&interval| interval > 0)?;
            let (input, size_bytes, events, told) = Default::default();
            Some(Self {
                measure,
                interval,
                input,
                size_bytes,
                started: Instant::now(),
                events,
                told,
            })
        };
        parse().ok_or("expected time, percentage or iterations and a number, like time,30")
    }
}

impl PtProgress {
    pub(super) fn start(&mut self, input: &str) {
        let size_bytes =
            std::fs::metadata(input).ok().map(|file| file.len()).filter(|&size| size > 0);
        *self = Self {
            input: input.to_owned(),
            size_bytes,
            started: Instant::now(),
            events: 0,
            told: 0,
            ..*self
        };
    }

    pub(super) fn step(&mut self, offset_bytes: u64) {
        self.events += 1;
        // A compressed file holds more than its size.
        let percent =
            self.size_bytes.map(|size| offset_bytes * 100 / size).filter(|&percent| percent <= 100);
        let measured = match self.measure {
            Measure::Seconds if self.events.is_multiple_of(256) => self.started.elapsed().as_secs(),
            Measure::Seconds => return,
            Measure::Percent => percent.unwrap_or(0),
            Measure::Events => self.events,
        };
        if measured / self.interval > self.told {
            self.told = measured / self.interval;
            let done = percent.map_or_else(
                || format!("{} events", self.events),
                |percent| format!("{percent:3}%"),
            );
            messages::say(&self.input, &done);
        }
    }
}
