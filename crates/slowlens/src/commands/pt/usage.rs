//! What a report says about the run itself. Where the system does not tell, the line is left out.

use std::fs;
use std::path::PathBuf;

use slowlens_pt::text::Section;

/// Names and sizes.
pub(super) fn files(paths: &[PathBuf]) -> Vec<(String, u64)> {
    let file = |path: &PathBuf| {
        (path.display().to_string(), fs::metadata(path).map_or(0, |file| file.len()))
    };
    if paths.is_empty() { vec![("STDIN".to_owned(), 0)] } else { paths.iter().map(file).collect() }
}

pub(super) fn about_run(files: &[(String, u64)]) -> Vec<(Section, String)> {
    let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
    let hostname = fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let now = jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now());
    let lines = [
        (Section::Usage, resources()),
        (Section::Date, Some(format!("Current date: {}", now.strftime("%a %b %e %H:%M:%S %Y")))),
        (Section::Hostname, hostname.map(|name| format!("Hostname: {}", name.trim()))),
        (Section::Files, Some(format!("Files: {}", names.join(", ")))),
    ];
    lines.into_iter().filter_map(|(section, line)| Some((section, line?))).collect()
}

fn resources() -> Option<String> {
    /// Linux counts processor time in hundredths of a second.
    const MILLIS_PER_TICK: u64 = 10;
    let (stat, status) = (
        fs::read_to_string("/proc/self/stat").ok()?,
        fs::read_to_string("/proc/self/status").ok()?,
    );
    let time = |field| {
        let ticks: u64 = stat.rsplit(')').next()?.split_whitespace().nth(field)?.parse().ok()?;
        Some(match ticks * MILLIS_PER_TICK {
            millis @ ..1000 => format!("{millis}ms"),
            millis => format!("{:.1}s", millis as f64 / 1000.0),
        })
    };
    let size = |name| {
        let kilobytes: f64 = status.split_once(name)?.1.split_whitespace().next()?.parse().ok()?;
        Some(format!("{:.2}M", kilobytes / 1024.0))
    };
    Some(format!(
        "{} user time, {} system time, {} rss, {} vsz",
        time(11)?,
        time(12)?,
        size("VmRSS:")?,
        size("VmSize:")?
    ))
}
