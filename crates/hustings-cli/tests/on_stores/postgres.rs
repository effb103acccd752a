//! The commands on PostgreSQL, as its operators run it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use testbed::postgres::{PASSWORD, Server};
use testbed::{Flow, Process, Signal, Witness, until};

use super::hustings;

#[test]
fn what_psql_takes_works() {
    let server = Server::start();
    let (at, port) = (server.address(), server.address().port().to_string());
    let (folder, socket) = server.socket();
    let (folder, socket) = (folder.to_str().unwrap(), &socket.to_string());
    // This needs escapes everywhere.
    let odd = r"a:b@c?d/e f'g\h&i";
    server.sql(&format!("CREATE USER odd PASSWORD $${odd}$$ IN ROLE billing"));
    server.sql("CREATE USER asker PASSWORD 'why?' IN ROLE billing");
    let secret = |name, text: String| {
        std::fs::write(server.file(name), text).unwrap();
        std::fs::set_permissions(server.file(name), Permissions::from_mode(0o600)).unwrap();
    };
    let on_file = odd.replace('\\', r"\\").replace(':', r"\:");
    secret(".pgpass", format!("# all\r\n*:1:*:odd:wrong\r\n127.0.0.1:{port}:*:odd:{on_file}\r\n"));
    let service = format!("host=127.0.0.1\nport={port}\n# the job's\nuser=odd\ndbname=billing");
    secret(".pg_service.conf", format!("[other]\nport=1\n\n[jobs]\n{service}\n[last]\nport=1\n"));

    let (url, escaped) = (server.url(), "a%3Ab%40c%3Fd%2Fe%20f%27g%5Ch%26i");
    let bare = format!("postgres://{at}/billing");
    let cases: &[(String, &[(&str, &str)])] = &[
        (url.clone(), &[("PGPORT", "1"), ("PGPASSWORD", "wrong"), ("PGDATABASE", "absent")]),
        (format!("postgresql://odd:{escaped}@{at}/billing"), &[]),
        (format!("postgres://asker:why?@{at}/billing"), &[]),
        (format!("{bare}?user=odd&password={}", escaped.replace("%40", "@")), &[]),
        (bare.clone(), &[("PGUSER", "billing"), ("PGPASSWORD", PASSWORD)]),
        (format!("{bare}?user=odd"), &[]),
        (format!("postgres://odd@127.0.0.1/billing?port={port}"), &[]),
        (format!("postgres://odd@:{port}/billing?hostaddr=127.0.0.1"), &[]),
        (format!("postgres://billing@:{socket}?host={folder}&sslmode=require"), &[]),
        (format!("postgres://billing@{}:{socket}", folder.replace('/', "%2F")), &[]),
        ("postgres://".into(), &[("PGHOST", folder), ("PGPORT", socket), ("PGUSER", "billing")]),
        ("service=jobs".into(), &[]),
        ("postgres://".into(), &[("PGSERVICE", "jobs"), ("PGPORT", "1")]),
        (
            format!(
                r"host=127.0.0.1 port = {port} dbname=billing user=odd password='a:b@c?d/e f\'g\\h&i'"
            ),
            &[],
        ),
        (
            format!("{url}?target_session_attrs=primary&gssencmode=disable&client_encoding=UTF8"),
            &[],
        ),
        (format!("{url}?keepalives_count=3&connect_timeout=0&options=-c%20work_mem%3D8MB"), &[]),
        (url.clone(), &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", "ca.pem")]),
    ];
    for (url, variables) in cases {
        let (mut psql, mut lock) = (server.bare_psql(), hustings());
        psql.args(["-Xw", url, "-c", "SELECT"]);
        lock.args(["lock", "job", "--timeout", "30s", "--postgres", url, "--", "true"]);
        for command in [&mut psql, &mut lock] {
            command.current_dir(folder).env("HOME", folder).envs(variables.iter().copied());
            let output = command.output().unwrap();
            assert!(output.status.success(), "{command:?}: {output:?}");
        }
    }
}

/// The server wakes each listener for each change, so their number must not grow with the queue.
#[test]
fn in_a_queue_of_locks_each_has_one_connection_and_only_the_first_few_listen() {
    let server = Server::start();
    server.set("log_statement", "all");
    let lock = |script| {
        let mut lock = hustings();
        Process::start(lock.args([
            "lock",
            "job",
            "--postgres",
            &server.url(),
            "--",
            "sh",
            "-c",
            script,
        ]))
    };
    let mut holder = lock("echo held; read _");
    holder.says("held");
    let waiters = Vec::from_iter((0..20).map(|_| lock("true")));
    until("all wait", || server.sql("SELECT count(*) FROM hustings_claims") == "21");
    until("the first four listen", || server.log().matches("LISTEN hustings").count() >= 4);
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!((server.backends(), server.log().matches("LISTEN hustings").count()), (21, 4));
    holder.tell("");
    waiters.into_iter().for_each(|mut waiter| assert!(waiter.wait().success()));
    until("all have left", || server.backends() == 0);
}

#[test]
fn a_lock_that_gives_up_on_a_commit_leaves_no_backend() {
    let server = Server::start();
    let lock = || {
        let mut lock = hustings();
        lock.args(["lock", "job", "--lease", "4s", "--timeout", "3s", "--postgres", &server.url()]);
        Process::start(lock.args(["--", "true"])).wait().code()
    };
    server.set("synchronous_standby_names", "gone");
    assert_eq!(lock(), Some(75));
    until("it has left", || server.backends() == 0);
}

#[test]
fn only_a_call_that_works_is_logged_as_the_end_of_an_outage() {
    let mut server = Server::start();
    let mut node = hustings();
    let mut node =
        Process::start(node.args(["node", "-v", "--id", "a", "--postgres", &server.url()]));
    node.says("leading");
    let count =
        |node: &Process, text| node.stderr().iter().filter(|line| line.contains(text)).count();
    server.kill();
    node.says("cannot use PostgreSQL");
    server.restart();
    node.says("PostgreSQL can be used again");
    // This fault is a new one, so it is logged at once.
    server.sql("ALTER USER billing NOLOGIN");
    server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'billing'");
    node.says("not permitted to log in");
    let before = count(&node, "can be used again");
    node.signal(Signal::TERM);
    assert!(node.wait().success());
    assert_eq!(count(&node, "can be used again"), before);
}

/// `ROUNDS=20` makes it longer.
#[test]
fn a_key_has_one_holder_through_the_promotion_of_a_standby_that_was_cut_off() {
    let rounds = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().unwrap());
    // A round mostly waits.
    for some in Vec::from_iter(0..rounds).chunks(5) {
        std::thread::scope(|scope| {
            for &round in some {
                scope.spawn(move || fail_over(round));
            }
        });
    }
}

fn fail_over(round: usize) {
    let mut primary = Server::start();
    let (standby, replication) = primary.standby();
    let file = standby.file("witness");
    let witness = Witness::open(&file);
    let lock = |name, server: &Server, script: &str| {
        let mut lock = hustings();
        lock.args(["lock", "job", "--lease", "20s", "--postgres", &server.url(), "--", "sh", "-c"]);
        Process::start(lock.args([script, name]).arg(&file))
    };
    let work = r#"while echo write $0 $$ $HUSTINGS_TOKEN >> "$1"; do sleep 0.1; done"#;
    let cut_off = || {
        let written = primary.sql("SELECT pg_current_wal_lsn()");
        let has_all = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
        until("the standby has all", || standby.sql(&has_all) == "t");
        replication.set(Flow::Silent);
    };
    // The standby lacks the tables, the grant, or the renewals.
    let lacks = round % 3;
    if lacks == 1 {
        assert!(lock("c", &primary, "true").wait().success());
    }
    if lacks < 2 {
        cut_off();
    }
    let mut old = lock("a", &primary, work);
    let (_, token) = witness.leader_after(0);
    if lacks == 2 {
        cut_off();
        until("the standby sees no live session", || {
            standby.sql("SELECT count(*) FROM hustings_sessions WHERE expires > now()") == "0"
        });
    }
    primary.kill();
    standby.promote();
    let _new = lock("b", &standby, work);
    assert_eq!(witness.leader_after(token).0, 'b');
    assert_eq!(old.wait().code(), Some(75));
    let verdict = witness.more_writes(5);
    assert_eq!(verdict.refused, 0);
    eprintln!("round {round}: {} writes in {} terms", verdict.accepted, verdict.terms);
}
