//! `hustings node --etcd`. With the feature `etcd` these start a real one: see `just test-all`.
#![cfg(unix)]

use std::process::Command;

use testbed::Process;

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

#[cfg(feature = "etcd")]
mod with_the_feature {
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
        assert_eq!(server.field("billing", "CreateRevision"), token.to_string());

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
