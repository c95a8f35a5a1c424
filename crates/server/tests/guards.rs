//! Who is let in, and what a request may cost.

mod support;

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use slowlens_server::{Site, WebServer};
use support::{ANY_PORT, Running, SLOW, shop, site};

#[test]
fn only_loopback_names_are_answered() {
    let shop = shop();
    for host in ["localhost", "LOCALHOST:9", "127.0.0.1:9", "[::1]:9"] {
        shop.get_as(host, "/").shows(200, &["clients"]);
    }
    for host in ["", "example.com", "localhost.example.com", "127.0.0.1.example.com:9"] {
        shop.get_as(host, "/api/v1/digest").shows(403, &["loopback"]).lacks(&["clients"]);
    }
}

#[test]
fn every_response_has_the_content_security_policy() {
    let shop = shop();
    for path in ["/", "/missing", "/api/v1/digest", "/assets/copy.js"] {
        let head = shop.get(path).head;
        assert!(head.contains("content-security-policy: default-src 'none';"), "{path}: {head}");
        assert!(!head.contains("unsafe"), "{path}: {head}");
    }
}

#[tokio::test]
async fn any_other_address_gets_a_token_and_a_busy_port_is_explained() {
    let url = async |address: &str, token: Option<&str>| {
        let site = Site { token: token.map(|token| token.parse().unwrap()), ..site(&[]) };
        WebServer::bind(address.parse().unwrap(), site).await.unwrap().url()
    };
    assert_eq!(url("0.0.0.0:0", None).await.split_once("/?token=").unwrap().1.len(), 32);
    assert!(
        url("0.0.0.0:0", Some("our-own-token")).await.ends_with('/')
            && url(ANY_PORT, None).await.ends_with('/')
    );

    let taken = TcpListener::bind(ANY_PORT).unwrap();
    let address = taken.local_addr().unwrap();
    let error = WebServer::bind(address, site(&[])).await.err().unwrap();
    assert_eq!(error.to_string(), format!("cannot listen on {address}: the port is in use"));
    assert!(error.hint().unwrap().contains("--listen 127.0.0.1:0"));
}

#[test]
fn a_token_is_asked_of_every_request_and_leaves_the_address() {
    let server =
        Running::new(Site { token: Some("our-own-token".parse().unwrap()), ..site(&[SLOW]) });
    for path in [
        "/",
        "/api/v1/digest",
        "/api/v1/digest?token=our-own-toke",
        "/api/v1/status",
        "/advice?token=",
    ] {
        server.get(path).shows(401, &["needs its token"]).lacks(&["clients"]);
    }
    let login = server.get("//example.com?user=web&token=our-own-token");
    let cookie = format!("slowlens-{}=our-own-token", server.address.port());
    assert!(
        login.head.contains(&format!("{cookie}; Path=/; HttpOnly"))
            && login.head.contains("location: /example.com?user=web\r"),
        "{}",
        login.head
    );
    for header in [&format!("Cookie: a=b; {cookie}"), "Authorization: Bearer our-own-token"] {
        server
            .send("GET /", &[header, "Host: db7.example.com"], "")
            .shows(200, &["clients"])
            .lacks(&["our-own-token"]);
    }
    server.get("/api/v1/digest?token=our-own-token").shows(200, &["clients"]);
}

#[test]
fn a_write_from_another_origin_is_refused() {
    let shop = shop();
    let write =
        |header| shop.send("POST /api/v1/annotations", &[header], r#"{"text": "release"}"#).status;
    let others = [
        "Origin: http://example.com",
        "Origin: http://localhost:9",
        "Origin: null",
        "Sec-Fetch-Site: same-site",
    ];
    assert_eq!(others.map(write), [403; 4]);
    assert_eq!(shop.get("/api/v1/annotations").json()["annotations"], serde_json::json!([]));
    assert_eq!(["Origin: http://localhost", "Sec-Fetch-Site: same-origin"].map(write), [201; 2]);
}

#[test]
fn requests_have_a_size_and_those_that_stall_hold_up_no_other() {
    let shop = shop();
    let stall = |start: &str| {
        let mut stream = TcpStream::connect(shop.address).unwrap();
        stream.write_all(start.as_bytes()).map(|()| stream).unwrap()
    };
    let body = "POST /api/v1/annotations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{";
    let _stalled: Vec<_> = ["GET / HT", body].repeat(20).into_iter().map(stall).collect();
    shop.get(&format!("/api/v1/digest?match={}", "a".repeat(9000))).shows(414, &["cause"]);
    shop.send("POST /api/v1/annotations", &[], &" ".repeat(17_000)).shows(413, &["cause"]);
    shop.get("/").shows(200, &["clients"]);
}

#[test]
fn redaction_covers_every_address() {
    let server = Running::new(Site {
        redacts: true,
        ..site(&[support::Calls { sql: "SELECT a FROM t WHERE b = 'zq'", user: "zq", ..SLOW }])
    });
    let class = format!("/api/v1{}", SLOW.path());
    for path in [
        "/",
        &SLOW.path(),
        &class,
        "/compare",
        "/api/v1/diff",
        "/api/v1/overview",
        "/api/v1/digest",
        "/api/v1/digest?format=csv",
    ] {
        server.get(path).shows(200, &[]).lacks(&["zq", "10.0.0.7"]);
    }
    for path in ["/?group-by=host", "/api/v1/digest?user=a", "/api/v1/diff?group-by=user"] {
        server.get(path).shows(400, &["--redact"]);
    }
}
