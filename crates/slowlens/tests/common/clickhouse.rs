//! ClickHouse servers: those that `scripts/with-servers` started, and ones that a test may stop.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use super::{Folder, Running, eventually, root, run};

pub const PASSWORD: &str = "s3cr@t/ü";

/// The URL of a database that does not exist yet.
pub fn new_database(server: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    format!("clickhouse://{}/cli_{}_{number}", address(server), std::process::id())
}

pub fn address(server: &str) -> String {
    let url = std::env::var(format!("SLOWLENS_TEST_{server}")).expect("run scripts/test");
    url.trim_start_matches("clickhouse://").to_owned()
}

pub fn sql(address: &str, statement: &str) -> Option<String> {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", "--data-binary", "@-", address]);
    let ran = run(curl.stdin(Stdio::piped()).stdout(Stdio::piped()), statement);
    (ran.code == 0).then_some(ran.stdout)
}

pub struct Node {
    pub folder: Folder,
    /// HTTP, HTTPS, native and exchange, and then the native ports of the cluster.
    ports: Vec<u16>,
    process: Option<Running>,
}

impl Node {
    /// The shards of the cluster `shards`, with no ZooKeeper.
    pub fn cluster<const N: usize>() -> [Self; N] {
        let free = [(); N].map(|()| [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = free.map(|free| free.map(|listener| listener.local_addr().unwrap().port()));
        ports.map(|own| {
            let ports = own.into_iter().chain(ports.map(|ports| ports[2])).collect();
            let mut node = Self { folder: Folder::new(), ports, process: None };
            node.start();
            node
        })
    }

    pub fn start(&mut self) {
        let mut command = Command::new(root().join("scripts/lib/clickhouse-node"));
        command.arg(self.folder.path("")).args(self.ports.iter().map(u16::to_string));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        self.process = Some(Running(command.spawn().unwrap()));
        eventually(true, || sql(&self.address(), "SELECT 1").is_some());
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.ports[0])
    }

    pub fn secure_address(&self) -> String {
        format!("127.0.0.1:{}", self.ports[1])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    LostRequest,
    LostReply,
    /// The client times out, and the server gets the request only at [`Proxy::deliver_late`].
    Late,
    /// An error that comes with status 200.
    ErrorInHeader,
    /// The client is told of success, and the server gets the request after the client's next two.
    ShownLate,
    /// The client is told of success, and the server never gets the request.
    NeverShown,
}

const SUCCESS: &[u8] = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
const ERROR_IN_HEADER: &[u8] =
    b"HTTP/1.1 200 OK\r\nConnection: close\r\nX-ClickHouse-Exception-Code: 252\r\n\r\n\
    Code: 252. DB::Exception: Too many parts";

/// Stands before a server, and spoils one request.
pub struct Proxy {
    pub address: String,
    state: Arc<Mutex<ProxyState>>,
}

#[derive(Default)]
struct ProxyState {
    server: String,
    /// With the number of inserts to let through first.
    fault: Option<(Fault, usize)>,
    late: Option<(Vec<u8>, TcpStream)>,
    /// With the number of requests to let through first.
    unshown: Option<(Vec<u8>, usize)>,
}

impl Proxy {
    pub fn before(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = ProxyState { server: server.to_owned(), ..ProxyState::default() };
        let proxy = Self {
            address: listener.local_addr().unwrap().to_string(),
            state: Arc::new(Mutex::new(state)),
        };
        let state = proxy.state.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| state.lock().unwrap().relay(client));
        });
        proxy
    }

    pub fn spoil_insert(&self, number: usize, fault: Fault) {
        self.state.lock().unwrap().fault = Some((fault, number));
    }

    pub fn has_spoiled(&self) -> bool {
        self.state.lock().unwrap().fault.is_none()
    }

    pub fn deliver_late(&self) {
        let mut state = self.state.lock().unwrap();
        if let Some((request, _)) = state.late.take() {
            state.forward(&request);
        }
        if let Some((request, _)) = state.unshown.take() {
            state.forward(&request);
        }
    }
}

impl ProxyState {
    fn relay(&mut self, mut client: TcpStream) {
        let Some(request) = read_request(&client) else { return };
        match self.unshown.take() {
            Some((held, 0)) => drop(self.forward(&held)),
            held => self.unshown = held.map(|(held, before)| (held, before - 1)),
        }
        let is_insert = request.windows(6).any(|word| word == b"INSERT");
        let fault = self.fault.take_if(|(_, before)| {
            let is_due = is_insert && *before == 0;
            *before = before.saturating_sub(is_insert.into());
            is_due
        });
        match fault.map(|(fault, _)| fault) {
            None => drop(client.write_all(&self.forward(&request))),
            Some(Fault::LostRequest) => {}
            Some(Fault::LostReply) => drop(self.forward(&request)),
            Some(Fault::Late) => self.late = Some((request, client)),
            Some(Fault::ErrorInHeader) => drop(client.write_all(ERROR_IN_HEADER)),
            Some(Fault::ShownLate) => {
                self.unshown = Some((request, 2));
                drop(client.write_all(SUCCESS));
            }
            Some(Fault::NeverShown) => drop(client.write_all(SUCCESS)),
        }
    }

    fn forward(&self, request: &[u8]) -> Vec<u8> {
        let (mut server, mut reply) = (TcpStream::connect(&self.server).unwrap(), Vec::new());
        server.write_all(request).unwrap();
        server.read_to_end(&mut reply).unwrap();
        reply
    }
}

/// As one that asks the server to close the connection.
fn read_request(client: &TcpStream) -> Option<Vec<u8>> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while !head.ends_with("\r\n\r\n") {
        client.read_line(&mut head).ok().filter(|&bytes| bytes > 0)?;
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let mut body = vec![0; length.parse().ok()?];
    client.read_exact(&mut body).ok()?;
    Some([head.trim_end().as_bytes(), b"\r\nconnection: close\r\n\r\n", &body].concat())
}
