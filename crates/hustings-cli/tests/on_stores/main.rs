//! `node`, `lock` and `keys` on a store. With its feature these start a real one: see `just test-all`.
#![cfg(unix)]

#[cfg(feature = "kubernetes")]
mod kubernetes;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(all(feature = "etcd", feature = "postgres", feature = "kubernetes"))]
mod secrets;

use std::process::Command;

use testbed::Process;

/// The program, with none of the caller's variables that could lead it to another server.
#[cfg(any(feature = "postgres", feature = "kubernetes"))]
fn hustings() -> Command {
    let mut hustings = Command::new(env!("CARGO_BIN_EXE_hustings"));
    hustings.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", "/nonexistent");
    hustings
}

fn node(name: &str, url: &str) -> Command {
    let mut node = Command::new(env!("CARGO_BIN_EXE_hustings"));
    node.args(["node", "--id", name, "--cluster", "billing", "--etcd", url]);
    node
}

/// Nothing is dialled, and the endpoint could not be.
#[track_caller]
fn refuses(flags: &[&str], reason: &str) {
    let mut node = Process::start(node("a", "not an endpoint").args(flags));
    node.says(reason);
    assert_eq!(node.wait().code(), Some(2));
}

#[cfg(not(feature = "etcd"))]
#[test]
fn a_build_without_etcd_says_how_to_get_one() {
    refuses(&[], "--features etcd");
}

#[cfg(not(any(feature = "postgres", feature = "kubernetes")))]
#[test]
fn a_build_without_the_other_stores_says_how_to_get_one() {
    for store in ["postgres", "kubernetes"] {
        let mut keys = Command::new(env!("CARGO_BIN_EXE_hustings"));
        Process::start(keys.args(["keys", &format!("--{store}=?")]))
            .says(&format!("--features {store}"));
    }
}

#[test]
fn two_stores_are_refused() {
    refuses(&["--postgres", "not a URL"], "give only one of");
}

/// Takes a key with `lock`, lists it with `keys`, and then leads with `node`.
#[cfg(any(feature = "etcd", feature = "postgres", feature = "kubernetes"))]
fn each_command_works(store: impl Fn(&mut Command) -> &mut Command) {
    let start = |command: &str, rest: &[&str]| {
        let mut hustings = Command::new(env!("CARGO_BIN_EXE_hustings"));
        Process::start(store(hustings.arg(command)).args(rest))
    };
    let mut first = start("lock", &["job", "--", "sh", "-c", "echo has $HUSTINGS_TOKEN; read _"]);
    let token: u64 = first.says("has ").parse().unwrap();
    let mut keys = start("keys", &["--json"]);
    assert!(keys.wait().success());
    let keys: serde_json::Value = serde_json::from_str(&keys.stdout().concat()).unwrap();
    assert_eq!((keys[0]["key"].as_str(), keys[0]["token"].as_u64()), (Some("job"), Some(token)));
    assert_eq!(start("lock", &["job", "--no-wait", "--", "true"]).wait().code(), Some(75));
    // A node that lacks something says so within 4 s, and this one lacks nothing.
    std::thread::sleep(std::time::Duration::from_secs(5));
    first.tell("");
    assert!(first.wait().success());
    assert_eq!(first.stderr(), [""; 0]);
    assert_eq!(
        start("lock", &["job", "--no-wait", "--", "sh", "-c", "exit 3"]).wait().code(),
        Some(3)
    );

    // The place of a holder that dies is its own for a lease, which outlasts this test.
    let take = || {
        start(
            "lock",
            &["pool", "--limit", "4", "--lease", "5m", "--", "sh", "-c", "echo has it; read _"],
        )
    };
    let mut holders = Vec::from([(); 4].map(|()| take()));
    holders.iter().for_each(|holder| _ = holder.says("has it"));
    holders[0].signal(testbed::Signal::KILL);
    for _ in 0..3 {
        holders.push(take());
        holders[1].tell("");
        assert!(holders.remove(1).wait().success());
        holders[3].says("has it");
    }
    assert_eq!(
        start("lock", &["pool", "--shared", "--no-wait", "--", "true"]).wait().code(),
        Some(75)
    );

    let node = start("node", &["--id", "a", "--", "sh", "-c", "echo has $HUSTINGS_TOKEN"]);
    assert!(node.says("has ").parse::<u64>().unwrap() > token);
}

#[cfg(feature = "etcd")]
#[test]
fn each_command_works_on_etcd() {
    let server = testbed::etcd::Server::start(1);
    each_command_works(|command| command.args(["--etcd", &server.urls()[0]]));
}

#[cfg(feature = "postgres")]
#[test]
fn each_command_works_on_postgres() {
    let server = testbed::postgres::Server::start();
    server.sql(&format!(
        "SET ROLE billing; {}",
        String::from_utf8(hustings().arg("tables").output().unwrap().stdout).unwrap()
    ));
    let url = format!("postgres://billing@{}/billing", server.address());
    let password = testbed::postgres::PASSWORD;
    each_command_works(|command| command.args(["--postgres", &url]).env("PGPASSWORD", password));

    std::fs::write(server.file("node.toml"), format!("id = 'a'\npostgres = '{url}'")).unwrap();
    let mut node = hustings();
    node.env("PGPASSWORD", "guess").args(["node", "--config"]).arg(server.file("node.toml"));
    Process::start(&mut node).says("password authentication failed");
    let mut keys = hustings();
    let mut keys =
        Process::start(keys.args(["keys", "--postgres", &url]).env("PGPASSWORD", "guess"));
    assert_eq!(keys.wait().code(), Some(2));
    assert!(!keys.stderr().concat().contains("guess"));
}

#[cfg(feature = "kubernetes")]
#[test]
fn each_command_works_on_kubernetes() {
    let server = testbed::kubernetes::Server::start();
    let file = server.kubeconfig(server.address(), testbed::kubernetes::TOKEN);
    each_command_works(|command| {
        command.args(["--kubernetes", "default"]).env("KUBECONFIG", &file)
    });
}

#[cfg(feature = "etcd")]
mod with_etcd {
    use std::time::{Duration, Instant};

    use testbed::{Signal, until};

    use super::*;
    use testbed::etcd::{PASSWORD, Server, USER};

    const JOB: [&str; 4] = ["--", "sh", "-c", "echo job $$ has $HUSTINGS_TOKEN; exec sleep 600"];

    /// The process id and the token of the latest job.
    fn job(node: &Process) -> Option<(i32, u64)> {
        node.stdout().iter().rev().find_map(|line| {
            let (id, token) = line.strip_prefix("job ")?.split_once(" has ")?;
            Some((id.parse().ok()?, token.parse().ok()?))
        })
    }

    fn is_running(id: i32) -> bool {
        rustix::process::test_kill_process(rustix::process::Pid::from_raw(id).unwrap()).is_ok()
    }

    #[test]
    fn etcdctl_names_the_leader_and_stopping_etcd_ends_its_term_by_the_deadline() {
        let lease = Duration::from_secs(10);
        let mut server = Server::start(1);
        let listener = server.ctl_in_background(&["elect", "--listen", "billing"]);
        let a = Process::start(node("a", &server.urls()[0]).args(["--lease", "10s"]).args(JOB));
        let (id, token) = testbed::find("the job runs", || job(&a));
        listener.prints("a's name", |lines| lines.ends_with(&["a"]).then_some(()));
        assert_eq!(server.token("billing"), token);

        server.kill(0);
        let stopped = Instant::now();
        until("the job has ended", || {
            let waited = stopped.elapsed();
            let runs = is_running(id);
            assert!(!runs || waited < lease, "the job outlived the lease");
            !runs
        });
        a.says("the lease could not be renewed");

        server.restart(0);
        until("the job runs again", || job(&a).is_some_and(|(_, later)| later > token));
    }

    #[test]
    fn a_node_logs_in_over_tls_and_revokes_its_lease_as_it_stops() {
        let server = Server::secured();
        std::fs::write(server.file("password"), format!("{PASSWORD}\n")).unwrap();
        let file = "[etcd]\nca = 'ca.pem'\ncert = 'client.pem'\nkey = 'client.key'";
        std::fs::write(server.file("node.toml"), file).unwrap();
        let mut a = node("a", &server.urls()[0]);
        a.args(["--lease", "1h", "--etcd-user", USER, "--config"]).arg(server.file("node.toml"));
        a.env("HUSTINGS_ETCD_PASSWORD_FILE", server.file("password"));
        let mut a = Process::start(a.args(JOB));
        until("the job runs", || job(&a).is_some());
        assert_eq!(server.field("billing", "Value"), "a");

        a.signal(Signal::TERM);
        assert!(a.wait().success());
        assert_eq!(server.field("billing", "Count"), "0");
    }

    #[test]
    fn settings_that_cannot_work_are_refused() {
        refuses(&[], "is not an endpoint");
        refuses(&["--voters", "a,b"], "give one or the other");
        refuses(&["--etcd-user", "me"], "--etcd-password-file");
        refuses(&["--etcd-key", "a.key"], "--etcd-cert");
        refuses(&["--etcd-ca", "absent.pem"], "cannot read absent.pem");
    }
}
