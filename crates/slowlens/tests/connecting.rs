//! The ways to connect, and the cause that each refusal names.
//!
//! `localhost` stands for a socket, so every option file here names the test's own socket or port.

mod common;

use common::server::Server;
use common::{Folder, run, slowlens};

const PASSWORD: &str = "hunter#2";

/// A server, with an account that has `PASSWORD` and has never logged in.
struct Account {
    server: Server,
    user: &'static str,
    socket: String,
}

impl Account {
    fn new(kind: &str, user: &'static str) -> Self {
        let server = Server::from_env(&format!("SLOWLENS_TEST_{kind}"));
        for host in ["127.0.0.1", "localhost"] {
            let account = format!("{user}@'{host}'");
            server.sql(&format!(
                "DROP USER IF EXISTS {account}; CREATE USER {account} IDENTIFIED BY '{PASSWORD}'"
            ));
        }
        Self { socket: server.sql("SELECT @@socket").trim().to_owned(), server, user }
    }

    fn login(&self) -> String {
        format!("[client]\nuser={}\npassword='{PASSWORD}'\n", self.user)
    }

    fn over_tcp(&self, options: &str) -> Result<(), String> {
        let address = format!("host=127.0.0.1\nport={}", self.server.port);
        with_file(&format!("{}{address}\n{options}", self.login()), &[], &[])
    }

    fn over_socket(&self, options: &str) -> Result<(), String> {
        with_file(&format!("{}socket={}\n{options}", self.login(), self.socket), &[], &[])
    }
}

/// The error is the message.
fn connect(arguments: &[&str], variables: &[(&str, &str)]) -> Result<(), String> {
    let mut command = slowlens(&[&["doctor"], arguments].concat());
    let ran = run(command.envs(variables.iter().copied()), "");
    assert!(!ran.stdout.contains("nter#2") && !ran.stderr.contains("nter#2"));
    assert_eq!(ran.code == 0, ran.stdout.contains("slow log"), "{}", ran.stderr);
    if ran.code == 0 { Ok(()) } else { Err(ran.stderr) }
}

fn with_file(text: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Result<(), String> {
    let folder = Folder::new();
    connect(&[&["--defaults-file", &folder.write("my.cnf", text)], arguments].concat(), variables)
}

#[track_caller]
fn assert_refused(outcome: Result<(), String>, words: &str) {
    assert!(outcome.as_ref().is_err_and(|said| said.contains(words)), "{outcome:?}");
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_password_comes_from_an_option_file_or_the_environment() {
    for kind in ["MARIADB", "MYSQL57", "MYSQL"] {
        let account = Account::new(kind, "connecting_password");
        let url = account.server.dsn.replace("root", account.user);
        with_file(&account.login(), &["--dsn", &url], &[]).unwrap();
        connect(&[], &[("SLOWLENS_DSN", &url), ("MYSQL_PWD", PASSWORD)]).unwrap();
        assert_refused(connect(&["--dsn", &url], &[]), "denied access");
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn localhost_means_the_socket_unless_tcp_is_asked_for() {
    let (account, folder) = (Account::new("MARIADB", "connecting_socket"), Folder::new());
    let (socket, nowhere) = (&*account.socket, &*folder.path("no.sock"));
    let login = folder.write("login.cnf", account.login());
    let port = &account.server.port;
    let file = format!("!include {login}\n[client-mariadb]\nhost=localhost\nloose-port={port}\n");

    with_file(&format!("{file}socket={socket}"), &[], &[]).unwrap();
    with_file(&file, &[], &[("MYSQL_UNIX_PORT", socket)]).unwrap();
    assert_refused(with_file(&format!("{file}socket={nowhere}"), &[], &[]), nowhere);
    assert_refused(with_file(&file, &[], &[("MYSQL_UNIX_PORT", nowhere)]), "socket's path");
    with_file(&format!("{file}socket={nowhere}\nprotocol=tcp"), &[], &[]).unwrap();
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn tls_that_is_asked_for_is_never_done_without() {
    // MySQL makes itself a certificate that nobody trusts, and this MariaDB has none.
    let [mariadb, mysql] = ["MARIADB", "MYSQL"].map(|kind| Account::new(kind, "connecting_tls"));
    mariadb.over_tcp("").unwrap();
    for options in ["ssl", "ssl\nssl-verify-server-cert", "ssl-mode=required"] {
        assert_refused(mariadb.over_tcp(options), "does not support TLS");
    }
    connect(&["--dsn", &format!("{}?ssl-mode=required", mysql.server.dsn)], &[]).unwrap();
    assert_refused(mysql.over_tcp("ssl\nssl-verify-server-cert"), "certificate");
    assert_refused(mysql.over_tcp("ssl-ca=missing.pem"), "cannot read missing.pem");
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_clients_certificate_and_key_may_share_a_file() {
    let (account, folder) = (Account::new("MYSQL", "connecting_x509"), Folder::new());
    let Account { server, user, .. } = &account;
    server.sql(&format!("ALTER USER {user}@'127.0.0.1', {user}@localhost REQUIRE X509"));
    let data = server.sql("SELECT @@datadir");
    let [ca, certificate, key] =
        ["ca", "client-cert", "client-key"].map(|name| format!("{}{name}.pem", data.trim()));
    let both = [&certificate, &key].map(|file| std::fs::read(file).unwrap()).join(&b'\n');

    assert_refused(account.over_tcp(&format!("ssl-ca={ca}")), "denied access");
    account.over_tcp(&format!("ssl-ca={ca}\nssl-cert={certificate}\nssl-key={key}")).unwrap();
    assert_refused(account.over_tcp(&format!("ssl-cert={certificate}")), "cannot set up TLS");
    account.over_tcp(&format!("ssl-cert={}", folder.write("both.pem", both))).unwrap();
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_server_with_only_old_tls_is_named_and_the_hint_works() {
    let account = Account::new("MYSQL57", "connecting_old_tls");
    for outcome in [account.over_tcp(""), account.over_socket("")] {
        assert_refused(outcome, "needs TLS 1.2");
    }
    account.over_tcp("ssl-mode=disabled").unwrap();
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_first_login_over_a_socket_works_or_gets_a_hint_that_does() {
    const USER: &str = "connecting_first";
    Account::new("MYSQL", USER).over_socket("").unwrap();

    let account = Account::new("MYSQL", USER);
    assert_refused(account.over_socket("ssl-mode=disabled"), "caching_sha2_password");
    account.over_socket("").unwrap();
    account.over_socket("ssl-mode=disabled").unwrap();
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_unknown_way_to_log_in_is_named() {
    let account = Account::new("MARIADB", "connecting_plugin");
    account.server.sql(&format!(
        "INSTALL SONAME 'auth_ed25519';
         ALTER USER {0}@'127.0.0.1' IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}');
         ALTER USER {0}@localhost IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}')",
        account.user
    ));
    assert_refused(account.over_tcp(""), "client_ed25519, which slowlens does not support");
}
