//! The files of `web/` that are served as they are, embedded in the binary.

macro_rules! web {
    ($($path:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/", $path))),+)
    };
}

pub(crate) struct Asset {
    pub path: &'static str,
    pub content_type: &'static str,
    pub body: &'static str,
}

pub(crate) const ASSETS: [Asset; 3] = [
    Asset {
        path: "/assets/report.css",
        content_type: "text/css; charset=utf-8",
        body: web!("styles/base.css", "styles/charts.css", "styles/tables.css"),
    },
    Asset {
        path: "/assets/copy.js",
        content_type: "text/javascript; charset=utf-8",
        body: web!("scripts/copy.js"),
    },
    Asset {
        path: "/assets/icon.svg",
        content_type: "image/svg+xml",
        body: web!("images/icon.svg"),
    },
];
