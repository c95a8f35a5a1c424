//! A running server over a few made-up events, and a client for it.

#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use slowlens_core::{ClassId, Client, Event, Metric, Origin, Selection, Sink, UnixMicros};
use slowlens_server::{Pool, Site, WebServer};
use slowlens_store::Store;
use tokio::runtime::Runtime;

pub const ANY_PORT: &str = "127.0.0.1:0";
/// 2026-01-15 09:00 UTC.
const START_SECONDS: i64 = 1_768_467_600;

/// A class whose calls are all alike, and ten seconds apart.
#[derive(Clone, Copy)]
pub struct Calls {
    pub id: u64,
    pub sql: &'static str,
    pub database: &'static str,
    pub user: &'static str,
    pub count: i64,
    /// `None` for a log without timings.
    pub millis: Option<u64>,
}

impl Calls {
    pub fn path(&self) -> String {
        format!("/classes/{}", ClassId(self.id))
    }
}

pub fn stores(classes: &[Calls]) -> Vec<Store> {
    let mut stores = Store::temporary(2).unwrap();
    let mut ingest = stores[0].ingest("test").unwrap();
    for calls in classes {
        let metrics = calls.millis.map_or_else(Vec::new, |millis| {
            vec![
                (Metric::QUERY_TIME, millis * 1_000_000),
                (Metric::LOCK_TIME, 0),
                (Metric::ROWS_EXAMINED, millis * 10),
            ]
        });
        for call in 0..calls.count {
            ingest.event(&Event {
                class: ClassId(calls.id),
                fingerprint: calls.sql.to_lowercase().as_bytes(),
                sql: calls.sql.as_bytes(),
                truncated: false,
                start: Some(UnixMicros::from_seconds(START_SECONDS + call * 10)),
                client: Client {
                    database: Some(calls.database.as_bytes()),
                    user: Some(calls.user.as_bytes()),
                    host: Some(b"10.0.0.7"),
                    connection: None,
                },
                metrics: &metrics,
                origin: Origin::default(),
            });
        }
    }
    ingest.finish(&[]).unwrap();
    stores
}

pub fn site(classes: &[Calls]) -> Site {
    Site {
        title: "slow.log".into(),
        pool: Pool::new(stores(classes)),
        selection: Selection::default(),
        advising: None,
        watching: None,
        lacks_log: false,
        token: None,
        redacts: false,
        is_following: false,
        is_temporary: true,
    }
}

/// Serves until it is dropped.
pub struct Running {
    pub address: SocketAddr,
    _runtime: Runtime,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Running {
    pub fn new(site: Site) -> Self {
        let runtime = Runtime::new().unwrap();
        let server = runtime.block_on(WebServer::bind(ANY_PORT.parse().unwrap(), site)).unwrap();
        let address = server.url().replace("http://", "").trim_end_matches('/').parse().unwrap();
        runtime.spawn(server.run(std::future::pending()));
        Self { address, _runtime: runtime }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.get_as(&self.address.to_string(), path)
    }

    pub fn get_as(&self, host: &str, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[&format!("Host: {host}")], "")
    }

    /// `request` is the method and the path. The host is ours unless a header names another.
    pub fn send(&self, request: &str, headers: &[&str], body: &str) -> Reply {
        let mut stream = TcpStream::connect(self.address).unwrap();
        let host = if headers.iter().any(|header| header.starts_with("Host:")) {
            ""
        } else {
            "Host: localhost\r\n"
        };
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let length = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{request} HTTP/1.1\r\n{host}{headers}{length}\r\nConnection: close\r\n\r\n{body}").as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Reply { status, head: head.to_owned(), body: body.to_owned() }
    }
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// What stands between two marks.
    #[track_caller]
    pub fn part(&self, start: &str, end: &str) -> Self {
        let part = self.body.split_once(start).and_then(|(_, rest)| rest.split_once(end));
        let (body, _) = part.unwrap_or_else(|| panic!("no `{start}` in:\n{}", self.body));
        Self { status: self.status, head: self.head.clone(), body: body.to_owned() }
    }

    /// The body without its tags.
    pub fn text(&self) -> Self {
        let body = self
            .body
            .split('<')
            .map(|part| part.split_once('>').map_or(part, |(_, text)| text))
            .collect();
        Self { status: self.status, head: self.head.clone(), body }
    }

    /// Checks the status, and that the body has `parts` in this order.
    #[track_caller]
    pub fn shows(&self, status: u16, parts: &[&str]) -> &Self {
        assert_eq!(self.status, status, "{}", self.body);
        parts.iter().fold(self.body.as_str(), |rest, part| match rest.split_once(part) {
            Some((_, rest)) => rest,
            None => panic!("`{part}` is missing or out of order in:\n{}", self.body),
        });
        self
    }

    #[track_caller]
    pub fn lacks(&self, parts: &[&str]) {
        for part in parts {
            assert!(!self.body.contains(part), "`{part}` is in:\n{}", self.body);
        }
    }
}

pub const SLOW: Calls = Calls {
    id: 1,
    sql: "SELECT * FROM clients WHERE status = 7",
    database: "shop",
    user: "web",
    count: 3,
    millis: Some(1000),
};
pub const BUSY: Calls = Calls {
    id: 2,
    sql: "SELECT * FROM orders WHERE id = 7",
    user: "worker",
    count: 10,
    millis: Some(100),
    ..SLOW
};

pub fn shop() -> Running {
    Running::new(site(&[SLOW, BUSY]))
}
