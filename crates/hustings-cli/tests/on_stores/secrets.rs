//! A password in every place that takes one, and in none of what the program shows.

use std::fs::Permissions;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use testbed::{Process, Relay, Signal, etcd, find, postgres};

use super::hustings;

const SECRET: &str = "hunter2";

/// Runs a node until it has refused its settings or cannot use its store, and checks its log at the
/// finest level, and its pages.
#[track_caller]
fn shows_no_secret(settings: impl FnOnce(&mut Command) -> &mut Command) {
    let mut command = hustings();
    command.args(["node", "--id", "a", "--json", "--http", "127.0.0.1:0"]).env("RUST_LOG", "trace");
    let mut node = Process::start(settings(&mut command));
    let is_refused = find("the node fails", || {
        let log = node.stderr();
        let is_refused = log.iter().any(|line| line.starts_with("error: "));
        (is_refused || log.iter().any(|line| line.contains("cannot use "))).then_some(is_refused)
    });
    let mut shown = String::new();
    if !is_refused {
        let address = node.says("serving HTTP at ");
        for page in ["status", "readyz", "metrics"] {
            let mut http = TcpStream::connect(&address).unwrap();
            write!(http, "GET /{page} HTTP/1.0\r\n\r\n").unwrap();
            http.read_to_string(&mut shown).unwrap();
        }
        assert!(shown.contains("store_error"), "{shown}");
        node.signal(Signal::TERM);
    }
    node.wait();
    shown += &[node.stdout(), node.stderr()].concat().join("\n");
    assert!(!shown.contains(SECRET), "{command:?}: {shown}");
}

#[test]
fn no_password_is_shown_or_passed_on() {
    let (database, etcd, dead_end) =
        (postgres::Server::start(), etcd::Server::secured(), Relay::unaimed());
    let (at, nowhere) = (database.address(), dead_end.address());
    let write = |name: &str, text: &str| {
        std::fs::write(database.file(name), text).unwrap();
        std::fs::set_permissions(database.file(name), Permissions::from_mode(0o700)).unwrap();
        database.file(name)
    };

    let (bare, list) =
        (format!("postgres://billing@{at}/billing"), format!("host=127.0.0.1 port={}", at.port()));
    for url in [
        format!("postgres://billing:{SECRET}@{at}/billing"),
        format!("postgres://billing:a@{SECRET}@{at}/billing"),
        format!("postgres://billing:{SECRET}/{SECRET}?{SECRET}@{at}/billing"),
        format!("mysql://billing:{SECRET}@{at}/billing?a=b"),
        format!("{bare}?password=a@{SECRET}"),
        format!("{bare}?password=a&{SECRET}=b"),
        format!("{bare}?sslpassword={SECRET}"),
        format!("{list} user=billing password={SECRET}"),
        format!("{list} password='{SECRET}"),
    ] {
        shows_no_secret(|node| node.env("HUSTINGS_POSTGRES", &url));
        let file = write("node.toml", &format!("postgres = {url:?}"));
        shows_no_secret(|node| node.arg("--config").arg(file));
    }
    let file = write("node.toml", &format!("postgres = postgres://billing:{SECRET}@{at}"));
    shows_no_secret(|node| node.arg("--config").arg(file));
    shows_no_secret(|node| node.args(["--postgres", &bare]).env("PGPASSWORD", SECRET));
    let file = write("pgpass", &format!("*:*:*:*:{SECRET}"));
    shows_no_secret(|node| node.args(["--postgres", &bare]).env("PGPASSFILE", file));
    for line in ["password=", "password "] {
        let file = write("services", &format!("[s]\n{line}{SECRET}"));
        shows_no_secret(|node| {
            node.args(["--postgres", &format!("{bare}?service=s")]).env("PGSERVICEFILE", file)
        });
    }

    shows_no_secret(|node| node.env("HUSTINGS_ETCD", format!("http://me:{SECRET}@{nowhere}")));
    shows_no_secret(|node| node.env("HUSTINGS_ETCD", format!("http://me:{SECRET},a@{nowhere}")));
    let file = write("password", SECRET);
    shows_no_secret(|node| {
        node.current_dir(etcd.file("")).args([
            "--etcd",
            &etcd.urls()[0],
            "--etcd-user",
            etcd::USER,
        ]);
        node.args(["--etcd-ca=ca.pem", "--etcd-cert=client.pem", "--etcd-key=client.key"]);
        node.arg("--etcd-password-file").arg(file)
    });

    let failing = write("failing", "#!/bin/sh\necho \"$@ $KEY\"; echo \"$@\" >&2; exit 1");
    let plain = format!("server: 'http://{nowhere}'");
    let exec = |command: &str| {
        format!(
            "exec: {{command: {command}, args: [{SECRET}], env: [{{name: KEY, value: {SECRET}}}]}}"
        )
    };
    for (cluster, user) in [
        (plain.clone(), format!("token: {SECRET}")),
        (plain.clone(), format!(r#"token: "{SECRET}\n{SECRET}""#)),
        (plain.clone(), format!("token: [{SECRET}")),
        (plain.clone(), format!("username: me, password: {SECRET}")),
        (plain.clone(), format!("client-certificate-data: {SECRET}, client-key-data: {SECRET}")),
        (plain.clone(), exec(failing.to_str().unwrap())),
        (plain.clone(), exec("echo")),
        (
            plain.clone(),
            format!(
                "auth-provider: {{name: gcp, config: {{cmd-path: 'false', cmd-args: {SECRET}}}}}"
            ),
        ),
        (format!("server: 'http://me:{SECRET}@{nowhere}'"), String::new()),
        (format!("{plain}, proxy-url: 'http://me:{SECRET}@{nowhere}'"), String::new()),
        (format!("{plain}, proxy-url: 'socks5://me:{SECRET}@{nowhere}'"), String::new()),
        (format!("{plain}, proxy-url: 'https://me:{SECRET}@{nowhere}'"), String::new()),
    ] {
        let file = write("kubeconfig", &kubeconfig(&cluster, &user));
        shows_no_secret(|node| node.args(["--kubernetes", "default"]).env("KUBECONFIG", file));
    }
    // This is the relay too, but only the resolver could tell. So the variable applies.
    let file = write(
        "kubeconfig",
        &kubeconfig(&format!("server: 'https://127.1:{}'", nowhere.port()), ""),
    );
    for scheme in ["http", "https", "ftp"] {
        let proxy = format!("{scheme}://me:{SECRET}@{nowhere}");
        shows_no_secret(|node| {
            node.args(["--kubernetes", "default"])
                .env("KUBECONFIG", &file)
                .env("HTTPS_PROXY", proxy)
        });
    }

    database.sql(&format!("ALTER USER billing PASSWORD '{SECRET}'"));
    for command in [&["lock", "job"][..], &["node", "--id", "a"]] {
        let mut job = hustings();
        job.env("HUSTINGS_POSTGRES", format!("postgres://billing:{SECRET}@{at}/billing"));
        let mut job =
            Process::start(job.env("RUST_LOG", "trace").args(command).args(["--", "env"]));
        assert!(job.wait().success());
        let shown = [job.stdout(), job.stderr()].concat().join("\n");
        assert!(shown.contains("HUSTINGS_TOKEN=") && !shown.contains(SECRET), "{shown}");
    }
}

fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "{{current-context: c, contexts: [{{name: c, context: {{cluster: c, user: u}}}}], \
          clusters: [{{name: c, cluster: {{{cluster}}}}}], users: [{{name: u, user: {{{user}}}}}]}}"
    )
}
