//! At a terminal, `hustings lock` does as `flock` does.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use testbed::{Process, Site, until};

use crate::watchdog::{WORKERS, kill_together};
use crate::{STEADY, hustings, run};
use crate::{lock, voters};

const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";
/// With job control, as a person has it.
const INTERACTIVE: &str = "bash --norc --noediting -i";

/// Runs `line` at a new terminal, where `$LOCK` is `hustings lock` with its flags, and `job.sh`
/// holds `job`. What the process is told is typed, and its stdout is the screen.
fn terminal(site: &Site, line: &str, job: &str) -> Process {
    fs::write(site.folder().join("job.sh"), job).unwrap();
    let program = env!("CARGO_BIN_EXE_hustings");
    let lock = format!("{program} lock job --join {} {STEADY} --grace 10m --", site.address('a'));
    let mut script = Command::new("env");
    // A test that runs in the background has SIGINT ignored.
    script.args(["--default-signal", "script", "--quiet", "--return", "--command", line]);
    script.arg("/dev/null").env("SHELL", "/bin/bash").env("HISTFILE", "").env("LOCK", lock);
    Process::start(script.current_dir(site.folder()))
}

fn count(screen: &Process, text: &str) -> usize {
    screen.stdout().iter().filter(|line| line.contains(text)).count()
}

/// The state of a process as `ps` shows it, unless it is dead.
fn state(process: &str) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next().filter(|&state| state != 'Z')
}

fn signal(process: &str, signal: &str) {
    assert_eq!(run(Command::new("sh").args(["-c", &format!("kill -{signal} {process}")])).0, 0);
}

fn await_waiter(site: &Site) {
    let keys = format!("keys --json {}", site.address('a'));
    until("one waits", || run(&mut hustings(&keys)).1.contains(r#""waiters":1"#));
}

#[test]
fn the_command_can_prompt_and_so_can_the_rest_of_its_pipeline_and_script() {
    let site = voters("");
    let job = "stty -echo </dev/tty; echo first? >&2; read -r a </dev/tty; read -r b; \
               echo $a $b; until [ -e heard ]; do sleep 0.05; done";
    let line = "$LOCK sh job.sh | { read -r ab; read -r c </dev/tty; echo heard $ab $c; touch heard; }; \
                read -r d; echo then $d";
    let mut screen = terminal(&site, line, job);
    screen.says("first?");
    screen.tell("plum\npear\nfig\nlime");
    assert!(screen.wait().success());
    assert_eq!(screen.stdout(), ["first?", "heard plum pear fig", "then lime"]);
}

#[test]
fn ctrl_c_ends_the_calling_script_and_frees_the_key() {
    let site = voters("");
    for shell in ["bash", "sh"] {
        for trap in ["", "trap 'exit 0' INT;"] {
            let line = format!("{shell} -c 'for n in 1 2; do $LOCK sh job.sh; done'");
            let job = format!("{trap} echo begun; while :; do sleep 0.05; done");
            let mut screen = terminal(&site, &line, &job);
            screen.says("begun");
            screen.tell(CTRL_C);
            assert_eq!(screen.wait().code(), Some(130), "{shell} {trap}");
            assert_eq!(count(&screen, "begun"), 1, "{shell} {trap}");
            assert_eq!(run(&mut lock(&site, "job --timeout 30s", "true")).0, 0);
        }
    }
}

#[test]
fn ctrl_c_or_a_closed_terminal_ends_the_wait_for_a_key() {
    let site = voters("");
    let holder = Process::start(&mut lock(&site, "job", "echo holds; read -r _"));
    holder.says("holds");
    let mut screen = terminal(&site, "$LOCK true; echo went on", "");
    await_waiter(&site);
    screen.tell(CTRL_C);
    assert_eq!((screen.wait().code(), count(&screen, "went on")), (Some(130), 0));

    let screen = terminal(&site, "echo lock $$; exec $LOCK true", "");
    let waiter = screen.says("lock ");
    await_waiter(&site);
    drop(screen);
    until("the waiter has ended", || state(&waiter).is_none());
}

#[test]
fn each_process_gets_one_sigint_whether_it_was_typed_or_sent() {
    let site = voters("");
    // The process that stands apart gets its signal from the watchdog, after any that the other does.
    let job = r#"
import os, signal, time
place = "apart" if os.fork() == 0 and not os.setsid() else "within"
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
os.write(1, f"{place} is ready\n".encode())
while not os.path.exists("done"):
    if signal.sigtimedwait([signal.SIGINT], 0.05):
        os.write(1, f"{place} was interrupted\n".encode())
time.sleep(0.2)
os._exit(3)"#;
    for (is_typed, status) in [(true, 130), (false, 3)] {
        let mut screen = terminal(&site, "echo lock $$; exec $LOCK python3 job.sh", job);
        until("both are ready", || count(&screen, "is ready") == 2);
        if is_typed {
            screen.tell(CTRL_C);
        } else {
            signal(&screen.says("lock "), "INT");
        }
        screen.says("apart was interrupted");
        screen.says("within was interrupted");
        assert_eq!(run(&mut lock(&site, "job --no-wait", "true")).0, 75);
        fs::write(site.folder().join("done"), "").unwrap();
        assert_eq!((screen.wait().code(), count(&screen, "interrupted")), (Some(status), 2));
        fs::remove_file(site.folder().join("done")).unwrap();
    }
}

#[test]
fn a_script_that_is_told_to_end_does_not_begin_its_next_step() {
    let site = voters("");
    let job =
        "for n in $(seq 20); do (sh -c 'echo begun; exec sleep 600'; touch next) & done; wait";
    let mut screen = terminal(&site, "echo lock $$; exec $LOCK sh job.sh", job);
    until("all have begun", || count(&screen, "begun") == 20);
    signal(&screen.says("lock "), "TERM");
    assert_eq!(screen.wait().code(), Some(128 + 15));
    assert!(!site.folder().join("next").exists());
}

#[test]
fn ctrl_z_stops_the_command_and_fg_goes_on_only_within_the_lease() {
    let site = voters("");
    let job = "trap '' TERM; echo command $$; while read -r word; do echo heard $word; done";
    let mut screen = terminal(&site, INTERACTIVE, job);
    screen.tell("$LOCK sh job.sh");
    let command = screen.says("command ");
    screen.tell(CTRL_Z);
    screen.says("Stopped");
    until("the command is stopped", || state(&command) == Some('T'));
    screen.tell("fg\nplum");
    screen.says("heard plum");

    screen.tell(CTRL_Z);
    let (code, seen, _) = run(&mut lock(&site, "job", &format!("ls /proc/{command} || echo gone")));
    assert_eq!((code, &*seen), (0, "gone"));
    screen.tell("fg; echo status=$?.");
    screen.says(r#"lost "job""#);
    screen.says("status=75.");
}

#[test]
fn the_commands_processes_are_killed_and_the_callers_are_not() {
    let site = voters("");
    // The pipe closes when the last of the command's processes has died.
    let line = "sleep 600 & $LOCK sh job.sh | cat; kill $! && echo the caller lives";
    for victims in ["none", "lock", "watchdog", "both"] {
        let job = format!("trap '' HUP; {WORKERS}; echo parent $PPID; read -r _");
        let mut screen = terminal(&site, line, &job);
        let watchdog = screen.says("parent ");
        let status = fs::read_to_string(format!("/proc/{watchdog}/status")).unwrap();
        let lock = status.split_once("PPid:").unwrap().1.split_whitespace().next().unwrap();
        match victims {
            "none" => screen.tell(""),
            "lock" => kill_together(&[lock]),
            "watchdog" => kill_together(&[&watchdog]),
            _ => kill_together(&[lock, &watchdog]),
        }
        assert!(screen.wait().success(), "{victims}");
        assert_eq!(count(&screen, "the caller lives"), 1, "{victims}");
    }
}

#[test]
fn a_child_from_before_the_lock_began_is_not_taken_for_the_commands() {
    let site = voters("");
    let line = "(sh -c 'cat; echo the reader lives' <pipe & exec $LOCK sh job.sh >pipe) | cat";
    let line = format!("mkfifo pipe; {line}");
    let mut screen = terminal(&site, &line, "echo parent $PPID; sleep 600");
    kill_together(&[&screen.says("parent ")]);
    screen.wait();
    screen.says("the reader lives");
}
