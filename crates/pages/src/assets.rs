//! The files of `web/` that are served as they are, embedded in the binary.

macro_rules! web {
    ($($path:expr),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/", $path))),+)
    };
}

macro_rules! scripts {
    ($($name:literal),+) => {
        [$(Asset {
            path: concat!("/assets/", $name),
            content_type: "text/javascript; charset=utf-8",
            body: web!(concat!("scripts/", $name)),
        }),+]
    };
}

#[derive(Clone, Copy)]
pub struct Asset {
    pub path: &'static str,
    pub content_type: &'static str,
    pub body: &'static str,
}

pub(crate) const STYLES: Asset = Asset {
    path: "/assets/report.css",
    content_type: "text/css; charset=utf-8",
    body: web!(
        "styles/base.css",
        "styles/controls.css",
        "styles/charts.css",
        "styles/tables.css",
        "styles/details.css"
    ),
};
pub(crate) const ICON: Asset = Asset {
    path: "/assets/icon.svg",
    content_type: "image/svg+xml",
    body: web!("images/icon.svg"),
};

/// In each list, a module comes after those that it imports.
const SHARED: [Asset; 3] = scripts!("units.js", "copy.js", "chart.js");
const SERVED: [Asset; 4] = scripts!("patch.js", "live.js", "forms.js", "served.js");
const OFFLINE: [Asset; 4] = scripts!("report.js", "exports.js", "ranking.js", "offline.js");

pub fn served() -> impl Iterator<Item = Asset> {
    [STYLES, ICON].into_iter().chain(SHARED).chain(SERVED)
}

/// A module in a page cannot import another, so they are joined. Each `import` must have a line to itself.
pub(crate) fn offline_script() -> String {
    let lines = SHARED.iter().chain(&OFFLINE).flat_map(|script| script.body.split_inclusive('\n'));
    lines
        .filter(|line| !line.starts_with("import "))
        .map(|line| line.strip_prefix("export ").unwrap_or(line))
        .collect()
}
