//! What a capture can fail to tell, and what to do about it.

use slowlens_core::Remark;

pub(crate) const ENCRYPTED: Remark = Remark {
    kind: "encrypted",
    skips: false,
    nouns: ["connection", "connections"],
    message: "skipped {count} that used TLS, which a capture cannot see into; use the slow log or --from performance-schema, or capture behind the proxy that ends TLS",
};

pub(crate) const SNAP_LENGTH: Remark = Remark {
    kind: "snap_length",
    skips: true,
    nouns: ["packet", "packets"],
    message: "the capture keeps only the start of {count}, so statements and row counts are missing; capture again with tcpdump -s 0",
};

pub(crate) const UNPREPARED: Remark = Remark {
    kind: "unprepared",
    skips: true,
    nouns: ["execution of a statement", "executions of statements"],
    message: "skipped {count} whose prepare is not in the capture; start the capture before the clients connect, or have them reconnect while it runs",
};

pub(crate) const UNFILLED: Remark = Remark {
    kind: "unfilled",
    skips: false,
    nouns: ["execution", "executions"],
    message: "the values of {count} were incomplete or too long to keep, so a sample may show ? in their place",
};

pub(crate) const LOST: Remark = Remark {
    kind: "lost_packets",
    skips: true,
    nouns: ["stretch", "stretches"],
    message: "skipped {count} of client traffic with missing or damaged packets {places}; if tcpdump reported drops, give it a larger buffer with -B 65536",
};

pub(crate) const PARTIAL_REPLY: Remark = Remark {
    kind: "partial_reply",
    skips: false,
    nouns: ["statement", "statements"],
    message: "the capture lacks some or all of the reply to {count}; each is counted, without the figures that are unknown",
};

pub(crate) const FRAGMENTS: Remark = Remark {
    kind: "fragments",
    skips: false,
    nouns: ["packet", "packets"],
    message: "read only the first IP fragment of {count}; capture on the server or the client, before packets are split",
};

pub(crate) const LOGIN_FAILED: Remark = Remark {
    kind: "login_failed",
    skips: false,
    nouns: ["login", "logins"],
    message: "the server refused {count}, the first with error {detail}",
};

pub(crate) const LINK_TYPE: Remark = Remark {
    kind: "link_type",
    skips: true,
    nouns: ["packet", "packets"],
    message: "skipped {count} of link type {detail}, which is not supported",
};

pub(crate) const DAMAGED_FILE: Remark = Remark {
    kind: "damaged",
    skips: true,
    nouns: ["record", "records"],
    message: "skipped {count} of the capture file with an impossible header {places}",
};

pub(crate) const NO_TRAFFIC: Remark = Remark {
    kind: "no_traffic",
    skips: false,
    nouns: ["capture", "captures"],
    message: "found no MySQL traffic; check tcpdump's interface and filter, and name the server's port with --port. Clients of localhost use a Unix socket, which tcpdump cannot see",
};

pub(crate) const NO_TRAFFIC_ON_PORT: Remark = Remark {
    message: "found no MySQL traffic on port {detail}; check tcpdump's interface and filter, or leave out --port to have the port found",
    ..NO_TRAFFIC
};

pub(crate) const CONNECTION_LIMIT: Remark = Remark {
    kind: "connection_limit",
    skips: false,
    nouns: ["connection", "connections"],
    message: "forgot {count} to bound memory, so later statements there lack their user and database; capture fewer clients at a time",
};

pub(crate) const PREPARED_LIMIT: Remark = Remark {
    kind: "prepared_limit",
    skips: false,
    nouns: ["prepared statement", "prepared statements"],
    message: "forgot {count} to bound memory; a client prepares statements and does not close them",
};

pub(crate) const PIPELINE_LIMIT: Remark = Remark {
    kind: "pipeline_limit",
    skips: false,
    nouns: ["time", "times"],
    message: "stopped waiting for replies {count} to bound memory; check that the capture holds both directions",
};
