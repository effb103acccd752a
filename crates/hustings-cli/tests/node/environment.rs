//! What the command's variables tell it, and what they do not.

use testbed::{Process, Site};

use crate::{STEADY, hustings, run};
use crate::{lock, voters};

/// A line that runs `command` under `key`, at the cluster of `site`.
fn inner(site: &Site, key: &str, command: &str) -> String {
    let program = env!("CARGO_BIN_EXE_hustings");
    format!("{program} lock {key} {STEADY} --join {} -- {command}", site.address('b'))
}

#[test]
fn a_lock_on_a_key_that_the_caller_holds_is_refused_however_deep_it_is() {
    let site = voters("");
    let same = inner(&site, "job", "echo ran");
    let mut node =
        hustings(&format!("node --id d --key job {STEADY} --join {}", site.address('a')));
    node.args(["--", "sh", "-c", &same]);
    let by_way_of_another = inner(&site, "other", &same);
    for mut outer in [lock(&site, "job", &same), lock(&site, "job", &by_way_of_another), node] {
        let (code, shown, errors) = run(&mut outer);
        assert!(code == 75 && errors.contains("would wait for ever"), "{errors}");
        assert!(!shown.lines().any(|line| line == "ran"));
    }
}

#[test]
fn the_same_key_of_another_cluster_or_a_later_grant_is_waited_for() {
    let (site, other) = (voters(""), voters(""));
    let variable = "HUSTINGS_ENCLOSING_KEYS";
    let (_, stale, _) = run(&mut lock(&other, "job", &format!("printenv {variable}")));
    let mut late = lock(&other, "job", "echo ran");
    late.env(variable, stale);
    for mut waiter in [lock(&site, "job", &inner(&other, "job", "echo ran")), late] {
        let mut holder = Process::start(&mut lock(&other, "job", "echo holds; read -r _"));
        holder.says("holds");
        let mut waiter = Process::start(&mut waiter);
        let keys = format!("keys --json {}", other.address('a'));
        testbed::until("it waits", || run(&mut hustings(&keys)).1.contains(r#""waiters":1"#));
        holder.tell("");
        assert!(waiter.wait().success());
        assert_eq!(waiter.stdout(), ["ran"]);
    }
}

#[test]
fn no_secret_reaches_the_command_or_its_health_check() {
    let site = Site::new("");
    let mut node = hustings(&format!("node --id a --voters a --data-dir a {STEADY}"));
    node.args(["--", "sh", "-c", "until [ -e seen ]; do sleep 0.05; done; cat seen; env"]);
    node.env("HUSTINGS_HEALTH_CHECK", ": s3cret; env >part; mv part seen");
    node.env("HUSTINGS_HEALTH_INTERVAL", "1s").env("HUSTINGS_ETCD_PASSWORD", "s3cret");
    let (code, shown, errors) = run(node.env("PGPASSWORD", "wanted").current_dir(site.folder()));
    assert!(code == 0 && !shown.contains("s3cret"), "{errors}");
    for kept in ["PGPASSWORD=wanted", "HUSTINGS_HEALTH_INTERVAL=1s", "HUSTINGS_NODE=a"] {
        assert_eq!(shown.lines().filter(|line| *line == kept).count(), 2, "{kept}");
    }
}

#[cfg(feature = "postgres")]
#[test]
fn the_command_gets_the_address_of_postgres_only_if_it_holds_no_password() {
    use testbed::postgres::{PASSWORD, Server};

    let server = Server::start();
    server.sql(&format!("SET ROLE billing; {}", run(&mut hustings("tables")).1));
    let (at, encoded) = (server.address(), PASSWORD.bytes().map(|byte| format!("%{byte:02x}")));
    let with_password = format!("postgres://billing:{}@{at}/billing", String::from_iter(encoded));
    let mut lock = hustings("lock job -- env");
    let (code, shown, errors) = run(lock.env("HUSTINGS_POSTGRES", with_password));
    assert!(code == 0 && !shown.contains("HUSTINGS_POSTGRES"), "{errors}");

    let program = env!("CARGO_BIN_EXE_hustings");
    for (key, status) in [("other", 0), ("job", 75)] {
        let mut lock = hustings(&format!("lock job -- {program} lock {key} -- true"));
        lock.env("HUSTINGS_POSTGRES", format!("postgres://billing@{at}/billing"));
        let (code, _, errors) = run(lock.env("PGPASSWORD", PASSWORD));
        assert_eq!(code, status, "{errors}");
    }
}
