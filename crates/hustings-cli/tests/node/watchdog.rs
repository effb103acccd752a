//! Nothing of a job outlives its lease, and a job that must end is told first.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use testbed::{Process, Signal, Site, find, until};

use crate::{BRISK, STEADY, VOTE_ONLY, WRITER, events, hustings, led_by_a, run};

/// Starts workers without pause, each in a process group of its own, and one daemon.
const FORKER: &str = "setsid sh -c 'sleep 600 &'; echo forking; \
                      while :; do timeout 600 sleep 600 & sleep 0.005; done";

/// Starts a child, a grandchild in a process group of its own, and an orphan. It goes on once all run.
pub(crate) const WORKERS: &str = "rm -f apart; sleep 600 & (sleep 600 &); \
                                  timeout 600 sh -c 'touch apart; exec sleep 600' & \
                                  until [ -e apart ]; do sleep 0.05; done; sleep 0.3";

fn alone(site: &Site, flags: &str, script: &str) -> Process {
    let mut node = hustings(&format!("node --id a --voters a --data-dir a {flags} -- sh -c"));
    Process::start(node.arg(script).current_dir(site.folder()))
}

/// Signals the watchdog of a job that has printed `parent $PPID`.
fn signal_watchdog(node: &Process, signal: &str) {
    let kill = format!("kill -{signal} {}", node.says("parent "));
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// They are frozen first, so that none can act on the death of another.
pub(crate) fn kill_together(processes: &[&str]) {
    let kill = format!("kill -STOP {0}; kill -KILL {0}", processes.join(" "));
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// The children of `parent` whose command line holds `text`.
fn children(parent: &str, text: &str) -> Vec<String> {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let all = read(format!("/proc/{parent}/task/{parent}/children"));
    let is_wanted = |child: &&str| read(format!("/proc/{child}/cmdline")).contains(text);
    all.split_whitespace().filter(is_wanted).map(String::from).collect()
}

/// `wait` returns only when every process that shares the node's stderr has ended.
#[test]
fn no_worker_or_daemon_survives_the_node() {
    for signal in [Signal::KILL; 8].into_iter().chain([Signal::TERM]) {
        let site = Site::new("");
        let mut node = alone(&site, "--lease 400ms --grace 100ms", FORKER);
        node.says("forking");
        std::thread::sleep(std::time::Duration::from_millis(50));
        node.signal(signal);
        node.wait();
    }
}

#[test]
fn no_worker_or_daemon_survives_the_watchdog() {
    let site = Site::new("");
    let mut node = alone(&site, STEADY, &format!("echo parent $PPID; {FORKER}"));
    node.says("forking");
    signal_watchdog(&node, "KILL");
    assert_eq!(node.wait().code(), Some(2));
    node.says("watchdog was killed");
}

#[test]
fn no_worker_or_daemon_survives_when_node_and_watchdog_are_killed_together() {
    // A change of user or group clears the parent-death signal. Only root can make one.
    let change = match crate::unkillable::is_root() {
        true => "setpriv --regid=65534 --clear-groups",
        false => "setpriv --pdeathsig clear",
    };
    for wrapper in ["env", change] {
        let site = Site::new("");
        let job = format!("setsid sh -c 'sleep 600 &'; {WORKERS}; echo parent $PPID; wait");
        fs::write(site.folder().join("job.sh"), job).unwrap();
        let mut node = alone(&site, STEADY, &format!("exec {wrapper} sh job.sh"));
        kill_together(&[&node.id().to_string(), &node.says("parent ")]);
        node.wait();
    }
}

#[test]
fn a_sentinel_that_is_killed_is_replaced() {
    let site = Site::new("");
    let script =
        "trap 'echo signalled' USR1; sleep 600 & echo parent $PPID; while :; do wait; done";
    let mut node = alone(&site, STEADY, script);
    let watchdog = node.says("parent ");
    let first = find("a sentinel runs", || children(&watchdog, "sentinel").pop());
    kill_together(&[&first]);
    until("another runs", || children(&watchdog, "sentinel").iter().any(|id| *id != first));
    // The watchdog passes a signal on only after it has told the new one what to kill.
    node.signal(Signal::USR1);
    node.says("signalled");
    kill_together(&[&node.id().to_string(), &watchdog]);
    node.wait();
}

#[test]
fn a_follower_whose_launcher_is_killed_still_takes_over() {
    let (mut site, token) = led_by_a(STEADY, WRITER, STEADY);
    let node = site['b'].id().to_string();
    let launcher = || children(&children(&node, "watchdog").pop()?, "launch").pop();
    let first = find("a launcher waits", launcher);
    kill_together(&[&first]);
    until("another waits", || launcher().is_some_and(|id| id != first));
    site.stop('a', Signal::TERM);
    assert_eq!(site.witness().leader_after(token).0, 'b');
}

#[test]
fn a_command_ends_in_time_while_its_watchdog_is_frozen() {
    let (site, token) = led_by_a(STEADY, &format!("echo parent $PPID; {WRITER}"), BRISK);
    signal_watchdog(&site['a'], "STOP");
    site.cut(|from, to| from == 'a' || to == 'a');
    site.witness().leader_after(token);
    assert_eq!(site.witness().more_writes(10).refused, 0);
}

#[test]
fn a_command_can_tidy_up_when_renewals_fail() {
    let script = format!("trap 'rm claim; exit' TERM; touch claim; {WRITER}");
    let (site, _) = led_by_a(STEADY, &script, VOTE_ONLY);
    assert!(site.folder().join("claim").exists());
    site.cut(|_, _| true);
    site['a'].says("the lease could not be renewed");
    assert!(!site.folder().join("claim").exists());
}

#[test]
fn hup_usr1_and_usr2_go_to_the_command_alone_and_quit_stops_the_node() {
    // Under `nohup` the nodes would inherit an ignored HUP. A handler is not inherited.
    let _handler = signal_hook::iterator::Signals::new([signal_hook::consts::SIGHUP]).unwrap();
    let script = "for s in HUP USR1 USR2; do trap \"echo got $s\" $s; done; \
                  trap 'echo got TERM; exit' TERM; \
                  (while write; do sleep 0.05; done) & while :; do wait; done";
    let (mut site, token) = led_by_a(STEADY, script, STEADY);
    for (signal, name) in [(Signal::HUP, "HUP"), (Signal::USR1, "USR1"), (Signal::USR2, "USR2")] {
        site.signal('b', signal);
        site.signal('a', signal);
        site['a'].says(&format!("got {name}"));
        assert_eq!(site.witness().more_writes(2).leader, Some(('a', token)));
    }
    let mut a = site.remove('a');
    a.signal(Signal::QUIT);
    assert!(a.wait().success());
    a.says("got TERM");
    assert_eq!(site.witness().leader_after(token).0, 'b');
}

#[test]
fn a_node_whose_command_fails_its_health_checks_hands_over_and_stays() {
    // The second hangs.
    for (index, check) in ["test ! -e sick", "test ! -e sick || sleep 600"].iter().enumerate() {
        let mut site = crate::founded_site();
        let file = format!("health-check = 'echo >>checks; {check}'\nhealth-interval = '300ms'");
        fs::write(site.folder().join("a.toml"), file).unwrap();
        crate::start(&mut site, 'c', VOTE_ONLY);
        crate::start(&mut site, 'a', &format!("{STEADY} --config a.toml"));
        let (_, token) = site.witness().leader_after(0);
        crate::start(&mut site, 'b', STEADY);
        let checks = || fs::read(site.folder().join("checks")).unwrap_or_default().len();
        until("more checks have passed than may fail", || checks() > 4);
        assert_eq!(site.witness().verdict().leader, Some(('a', token)), "check {index}");

        fs::write(site.folder().join("sick"), "").unwrap();
        assert_eq!(site.witness().leader_after(token).0, 'b');
        site['a'].says(r#""following","leader":"b""#);
        let reason = "the command failed its health checks";
        assert!(events(&site['a']).iter().any(|event| event["reason"] == reason));
    }
}

#[test]
fn a_health_check_that_could_never_work_is_refused() {
    for (flags, cause) in [("", "there is none"), ("--health-interval 0s -- true", "at least 10ms")]
    {
        let site = Site::new("");
        let words = format!("node --id a --voters a --data-dir a --health-check true {flags}");
        let (code, _, error) = run(hustings(&words).current_dir(site.folder()));
        assert!(code == 2 && error.contains(cause), "{error}");
    }
}
