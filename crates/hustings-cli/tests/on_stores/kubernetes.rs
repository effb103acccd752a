//! The commands on Kubernetes, with the kubeconfigs that `kubectl` takes.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use testbed::kubernetes::{Server, TOKEN};
use testbed::{Process, Relay, until};

use super::hustings;

fn lock(kubeconfig: impl AsRef<OsStr>, script: &str) -> Command {
    let mut lock = hustings();
    lock.args([
        "lock",
        "job",
        "--kubernetes",
        "default",
        "--timeout",
        "30s",
        "--",
        "sh",
        "-c",
        script,
    ]);
    lock.env("KUBECONFIG", kubeconfig);
    lock
}

#[track_caller]
fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
}

/// The server is slow to start, so these share one.
#[test]
fn what_kubectl_takes_works() {
    let server = Server::start();
    files_are_found_as_kubectl_finds_them(&server);
    a_proxy_gets_its_password(&server);
    a_slow_plugin_runs_once(&server);
    a_plugin_may_give_a_certificate(&server);
    a_slow_plugin_whose_tokens_expire_costs_no_key(&server);
    a_plugin_runs_again_if_its_token_is_refused(&server);
}

fn files_are_found_as_kubectl_finds_them(server: &Server) {
    std::fs::write(server.file("token"), format!("{TOKEN}\n")).unwrap();
    let file =
        server.kubeconfig_with(&format!("server: '{}'", server.address()), "tokenFile: token");
    let list = std::env::join_paths([server.file("absent"), file]).unwrap();
    succeeds(lock(list, "true").env("HTTPS_PROXY", "not for loopback"));
}

fn a_proxy_gets_its_password(server: &Server) {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address());
    let proxy = format!("http://me:p%40ss@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut caller in listener.incoming().flatten() {
            let head = BufReader::new(&caller).lines().map_while(Result::ok);
            let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
            // That is `me:p@ss`.
            if head.iter().any(|line| line.ends_with("Basic bWU6cEBzcw==")) {
                caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                let target = TcpStream::connect(target).unwrap();
                for (from, to) in [(&caller, &target), (&target, &caller)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    std::thread::spawn(move || std::io::copy(&mut from, &mut to));
                }
            }
        }
    });
    // Only the proxy knows the way.
    let dead_end = Relay::unaimed();
    let cluster = format!("server: 'https://{}', proxy-url: '{proxy}'", dead_end.address());
    succeeds(&mut lock(server.kubeconfig_with(&cluster, &format!("token: {TOKEN}")), "true"));
}

/// A kubeconfig whose plugin, which lies beside it, runs `script` and then prints `status`.
fn with_plugin(server: &Server, name: &str, script: &str, status: serde_json::Value) -> PathBuf {
    let api = "client.authentication.k8s.io/v1";
    let answer = json!({ "apiVersion": api, "kind": "ExecCredential", "status": status });
    let text = format!("#!/bin/sh\necho >> \"$0.runs\"\n{script}\ncat <<END\n{answer}\nEND\n");
    std::fs::write(server.file(name), text).unwrap();
    std::fs::set_permissions(server.file(name), Permissions::from_mode(0o700)).unwrap();
    let user =
        format!("exec: {{apiVersion: {api}, command: ./{name}, interactiveMode: IfAvailable}}");
    server.kubeconfig_with(&format!("server: 'https://{}'", server.address()), &user)
}

fn runs(server: &Server, plugin: &str) -> usize {
    std::fs::read(server.file(&format!("{plugin}.runs"))).unwrap_or_default().len()
}

fn a_slow_plugin_runs_once(server: &Server) {
    let status = json!({ "token": TOKEN, "expirationTimestamp": "2999-01-01T00:00:00Z" });
    // The plugin must not get the input that is meant for the command.
    let file = with_plugin(server, "slow", "cat; sleep 6", status);
    let mut lock = Process::start(&mut lock(file, "read word; test $word = mine"));
    lock.tell("mine");
    assert!(lock.wait().success());
    assert_eq!(runs(server, "slow"), 1);
}

fn a_plugin_may_give_a_certificate(server: &Server) {
    let [certificate, key] = ["client.pem", "client.key"]
        .map(|name| std::fs::read_to_string(server.file(name)).unwrap());
    let status = json!({ "clientCertificateData": certificate, "clientKeyData": key });
    succeeds(&mut lock(with_plugin(server, "certified", "", status), "true"));
}

fn a_slow_plugin_whose_tokens_expire_costs_no_key(server: &Server) {
    let status = json!({ "token": TOKEN, "expirationTimestamp": "2020-01-01T00:00:00Z" });
    let file = with_plugin(server, "expiring", "sleep 4", status);
    let mut lock = Process::start(&mut lock(file, "read _"));
    until("the plugin has run again and again", || runs(server, "expiring") > 3);
    lock.tell("");
    assert!(lock.wait().success());
    assert_eq!(lock.stderr(), [""; 0]);
}

fn a_plugin_runs_again_if_its_token_is_refused(server: &Server) {
    let script = format!("token=stale; [ $(wc -l < \"$0.runs\") = 1 ] || token={TOKEN}");
    let file = with_plugin(server, "revoked", &script, json!({ "token": "$token" }));
    assert!(Process::start(&mut lock(file, "true")).wait().success());
    assert_eq!(runs(server, "revoked"), 2);
}

/// A kubeconfig that leads only to `relay`.
fn leading_to(relay: &Relay) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = json!({
        "current-context": "c",
        "contexts": [{ "name": "c", "context": { "cluster": "c" } }],
        "clusters": [{ "name": "c", "cluster": { "server": format!("http://{}", relay.address()) } }],
    });
    std::fs::write(&file, text.to_string()).unwrap();
    file
}

#[test]
fn a_server_that_is_down_is_not_logged_at_every_try() {
    let relay = Relay::unaimed();
    let file = leading_to(&relay);
    let lock = Process::start(&mut lock(file.path(), "true"));
    until("it has tried many times", || relay.connections() >= 10);
    let log = lock.stderr();
    let causes =
        BTreeSet::from_iter(log.iter().map(|line| line.split_once("error=").map(|it| it.1)));
    assert_eq!(causes.len(), log.len(), "{log:#?}");
    assert!(
        !log.is_empty() && log.iter().all(|line| line.contains("cannot use Kubernetes")),
        "{log:#?}"
    );
}

#[test]
fn in_a_pod_a_kubeconfig_that_is_missing_is_an_error() {
    let relay = Relay::unaimed();
    let mut lock = lock("/no/such/kubeconfig", "true");
    lock.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    let mut lock =
        Process::start(lock.env("KUBERNETES_SERVICE_PORT", relay.address().port().to_string()));
    lock.says("no file that `KUBECONFIG` names exists");
    assert_eq!((lock.wait().code(), relay.connections()), (Some(2), 0));
}
