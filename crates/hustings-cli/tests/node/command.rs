//! How the command starts and ends.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use testbed::{Signal, Site};

use crate::{ENDLESS, STEADY, WRITER, events, hustings, led_by_a, run, start, start_with};

/// A child that, once signalled, writes on until there is a file `done`. Its parent ends at once.
const LINGERER: &str = "(trap 'echo winding down; while write; [ ! -e done ]; do sleep 0.05; done; \
                        echo wound down; exit' TERM; while write; do sleep 0.05; done) & wait";

const FLOOR: u64 = 8_000_000_000_000_000;

/// Runs a cluster of one in `site`, with a lease that only a release can end in time.
fn alone(site: &Site, flags: &str, command: &[&str]) -> (i32, String, String) {
    if !site.folder().join("a").exists() {
        // A founding waits for a lease. This run takes the token just above the floor.
        let founder =
            format!("node --id a --voters a --data-dir a {STEADY} --token-floor {FLOOR} -- true");
        assert_eq!(run(hustings(&founder).current_dir(site.folder())).0, 0);
    }
    let mut node = hustings(&format!("node --id a --voters a --data-dir a {ENDLESS} {flags} --"));
    run(node.args(command).current_dir(site.folder()))
}

#[test]
fn on_sigterm_the_lease_is_renewed_until_the_whole_group_has_ended() {
    let (mut site, token) = led_by_a(&format!("{STEADY} --grace 10m"), LINGERER, STEADY);
    site.signal('a', Signal::TERM);
    site['a'].says("winding down");
    // These writes take longer than the lease.
    assert_eq!(site.witness().more_writes(65).leader, Some(('a', token)));

    let mut a = site.remove('a');
    fs::write(site.folder().join("done"), "").unwrap();
    assert!(a.wait().success());
    a.says("wound down");
    let last = json!({"event": "stepped-down", "token": token, "reason": "the node is stopping"});
    assert_eq!(events(&a).last(), Some(&last));
    assert_eq!(site.witness().leader_after(token).0, 'b');
}

#[test]
fn a_command_that_ignores_sigterm_is_killed_after_the_grace_period_and_the_node_hands_over() {
    let stubborn = format!("trap '' TERM; {WRITER}");
    let (mut site, token) = led_by_a(&format!("{ENDLESS} --grace 200ms"), &stubborn, ENDLESS);
    assert!(site.stop('a', Signal::TERM).success());
    assert_eq!(site.witness().leader_after(token).0, 'b');
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_in_a_process_group_of_its_own_ends_with_the_command() {
    let script =
        "timeout 600 sh -c 'echo apart; exec sleep 600' & while write; do sleep 0.05; done";
    for signal in [Signal::TERM, Signal::KILL] {
        let (mut site, _) = led_by_a(&format!("{ENDLESS} --grace 10m"), script, ENDLESS);
        site['a'].says("apart");
        // This waits for every process that shares the node's stderr.
        assert_eq!(site.stop('a', signal).success(), signal == Signal::TERM);
    }
}

#[test]
fn a_stopped_command_is_woken_to_hear_sigterm() {
    let script = "trap 'exit' TERM; (sleep 0.1; write) & kill -STOP $$";
    let (mut site, _) = led_by_a(&format!("{ENDLESS} --grace 10m"), script, ENDLESS);
    assert!(site.stop('a', Signal::TERM).success());
}

#[test]
fn sigint_is_passed_on_as_itself() {
    let script = "trap 'echo interrupted; exit 1' INT; while write; do sleep 0.05; done";
    let (mut site, token) = led_by_a(ENDLESS, script, ENDLESS);
    let mut a = site.remove('a');
    a.signal(Signal::INT);
    assert!(a.wait().success());
    a.says("interrupted");
    assert_eq!(site.witness().leader_after(token).0, 'b');
}

#[test]
fn a_node_killed_in_the_grace_period_still_takes_its_command_along() {
    let (mut site, _) = led_by_a(&format!("{ENDLESS} --grace 10m"), LINGERER, ENDLESS);
    site.signal('a', Signal::TERM);
    site['a'].says("winding down");
    assert_eq!(site.stop('a', Signal::KILL).code(), None);
}

#[test]
fn a_preempted_command_winds_down_before_the_higher_priority_starts() {
    let mut site = crate::founded_site();
    start(&mut site, 'c', &format!("{ENDLESS} --vote-only"));
    start_with(&mut site, 'a', &format!("{ENDLESS} --preempt --grace 10m"), LINGERER);
    let (_, token) = site.witness().leader_after(0);
    start(&mut site, 'b', &format!("{ENDLESS} --priority 1"));
    site['a'].says("winding down");
    assert_eq!(site.witness().more_writes(5).leader, Some(('a', token)));
    fs::write(site.folder().join("done"), "").unwrap();
    assert_eq!(site.witness().leader_after(token).0, 'b');
    site['a'].says("a node of higher priority takes over");
    site['a'].says(r#""following","leader":"b""#);
}

#[test]
fn a_command_that_ends_gives_the_node_its_status_and_leaves_no_child_and_no_lease() {
    let site = Site::new("");
    let script = "sleep 600 & echo $HUSTINGS_NODE has $HUSTINGS_TOKEN; exit 7";
    let (code, stdout, _) = alone(&site, "", &["sh", "-c", script]);
    assert_eq!(code, 7);
    for line in [
        "a: leading with token 8000000000000002",
        "a has 8000000000000002",
        "the command ended with status 7",
    ] {
        assert!(stdout.contains(line), "{stdout}");
    }
    assert_eq!(alone(&site, "", &["sh", "-c", "kill -9 $$"]).0, 128 + 9);
}

#[test]
fn with_json_the_command_writes_to_stderr() {
    let (code, stdout, stderr) = alone(&Site::new(""), "--json", &["printf", "half a line"]);
    assert_eq!((code, stderr.as_str()), (0, "half a line"));
    let expected = [
        r#"{"event":"leading","token":8000000000000002}"#,
        r#"{"event":"stepped-down","token":8000000000000002,"reason":"the command ended with status 0"}"#,
    ];
    assert!(stdout.lines().filter(|line| !line.contains("leaderless")).eq(expected), "{stdout}");
}

#[test]
fn a_command_that_cannot_start_is_an_error_that_leaves_nothing_held() {
    let site = Site::new("");
    // This one looks runnable until it is tried.
    let script = site.folder().join("script");
    fs::write(&script, "#!/no/such/interpreter\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    for program in ["no-such-program", "./witness", "./script"] {
        let (code, _, error) = alone(&site, "", &[program]);
        assert!(code == 2 && error.contains(&format!("cannot start `{program}`")), "{error}");
    }
    assert_eq!(alone(&site, "", &["true"]).0, 0);
}

#[test]
fn a_lock_dies_of_a_sigint_that_its_command_has_died_of() {
    use std::os::unix::process::ExitStatusExt;

    let site = crate::voters("");
    let start = |script| testbed::Process::start(&mut crate::lock(&site, "job", script));
    let mut lock = start("echo begun; exec sleep 600");
    lock.says("begun");
    lock.signal(Signal::INT);
    assert_eq!(lock.wait().signal(), Some(Signal::INT.as_raw()));
    assert_eq!(start("kill -INT $$").wait().code(), Some(130));
}

#[cfg(feature = "kubernetes")]
#[test]
fn the_status_of_a_credential_plugin_is_left_for_the_client_that_ran_it() {
    use testbed::kubernetes::{Server, TOKEN};

    let (site, server) = (Site::new(""), Server::start());
    // Its token has expired, so it runs for each request. The client reads its output to the end
    // before it waits, and the child that holds that open gives the node the time to come first.
    let status = json!({"token": TOKEN, "expirationTimestamp": "2020-01-01T00:00:00Z"});
    let version = "client.authentication.k8s.io/v1beta1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
    let script = format!("echo >>runs; sleep 0.1 & echo '{credential}'");
    let plugin = json!({"apiVersion": version, "command": "sh", "args": ["-c", script]});
    let file = server.kubeconfig(server.address(), TOKEN);
    let text = fs::read_to_string(&file).unwrap();
    fs::write(&file, text.replace(&format!("token: {TOKEN}"), &format!("exec: {plugin}"))).unwrap();

    let mut lock = hustings("lock job --kubernetes default --lease 6s -- sh -c");
    lock.arg("rm runs; until [ $(cat runs 2>/dev/null | wc -l) -ge 3 ]; do sleep 0.05; done");
    let (code, _, errors) = run(lock.env("KUBECONFIG", file).current_dir(site.folder()));
    assert!(code == 0 && !errors.contains("credentials"), "{errors}");
}
