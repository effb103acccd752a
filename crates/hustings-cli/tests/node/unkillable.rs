//! A lease is kept while a process of the command lives, even one that the node may not kill.
//!
//! `sudo` makes such a process. Here the node is root without the right to signal other users, and
//! the command starts a process as `nobody`.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{self, Write};
use std::process::Command;

use testbed::{Process, Signal, Site};

use crate::watchdog::kill_together;
use crate::{STEADY, run};
use crate::{lock, voters};

/// Its other user's process lives until the test closes the `gate`.
const JOB: &str = "setpriv --reuid=65534 sh -c 'echo changed; exec cat' <gate & \
                   echo parent $PPID; until [ -e done ]; do sleep 0.05; done; exit 7";

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Starts `hustings` with `words` and that job, and gives its gate too.
fn holder(site: &Site, words: &str) -> (Process, fs::File) {
    let _ = fs::remove_file(site.folder().join("done"));
    Command::new("mkfifo").arg("gate").current_dir(site.folder()).output().unwrap();
    let gate = fs::File::options().read(true).write(true).open(site.folder().join("gate")).unwrap();
    let mut command = Command::new("setpriv");
    command.args(["--bounding-set=-kill", "--inh-caps=-kill", env!("CARGO_BIN_EXE_hustings")]);
    let words = format!("{words} {STEADY} --grace 100ms --join {} -- sh -c", site.address('a'));
    let holder = Process::start(command.args(words.split(' ')).arg(JOB).current_dir(site.folder()));
    holder.says("changed");
    (holder, gate)
}

/// Past the harness's capture, so that it is seen.
fn can_run() -> bool {
    if !is_root() {
        let _ = writeln!(io::stderr(), "Not run: a test that needs root, to change its user.");
    }
    is_root()
}

#[test]
fn the_key_is_kept_until_it_has_ended_however_the_run_ends() {
    if !can_run() {
        return;
    }
    let site = voters("");
    for (words, ending, status) in [
        ("lock job", "the command ends", 7),
        ("lock job", "the watchdog dies", 2),
        ("node --id d --key job", "SIGTERM", 0),
    ] {
        let (mut holder, gate) = holder(&site, words);
        match ending {
            "the command ends" => fs::write(site.folder().join("done"), "").unwrap(),
            "the watchdog dies" => kill_together(&[&holder.says("parent ")]),
            _ => holder.signal(Signal::TERM),
        }
        holder.says("keeping the lease");
        // This is longer than the lease.
        assert_eq!(run(&mut lock(&site, "job --timeout 4s", "true")).0, 75, "{ending}");
        drop(gate);
        assert_eq!(holder.wait().code(), Some(status), "{ending}");
        assert_eq!(run(&mut lock(&site, "job --timeout 30s", "true")).0, 0, "{ending}");
    }
}

#[test]
fn once_the_lease_has_run_out_a_signal_ends_the_wait() {
    if !can_run() {
        return;
    }
    let mut site = voters("");
    let (mut holder, gate) = holder(&site, "node --id d --key job");
    "bc".chars().for_each(|node| _ = site.stop(node, Signal::KILL));
    holder.says("keeping the lease");
    holder.signal(Signal::TERM);
    holder.says("a part of the command still runs");
    drop(gate);
    assert!(holder.wait().success());
}
