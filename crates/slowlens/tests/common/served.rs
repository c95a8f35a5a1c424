//! `slowlens serve` on a free port.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::Value;

use super::{Running, slowlens_under};

/// With its address.
pub struct Served(pub Running, String);

impl Served {
    pub fn new(arguments: &[&str]) -> Self {
        Self::under(&[], arguments)
    }

    pub fn under(program: &[&str], arguments: &[&str]) -> Self {
        let arguments = [&["serve", "--listen", "0"], arguments].concat();
        let mut running =
            Running(slowlens_under(program, &arguments).stdin(Stdio::null()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.split('/').rev().nth(1).expect("an address is printed").to_owned();
        Self(running, address)
    }

    pub fn send(&self, request: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.1).unwrap();
        let head = "Host: localhost\r\nContent-Type: application/json\r\nConnection: close";
        let length = body.len();
        write!(stream, "{request} HTTP/1.1\r\n{head}\r\nContent-Length: {length}\r\n\r\n{body}")
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn get(&self, path: &str) -> Value {
        let (status, body) = self.send(&format!("GET /api/v1/{path}"), "");
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }
}
