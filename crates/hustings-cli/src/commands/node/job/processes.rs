//! Finding and signalling the processes of a job.

use std::collections::HashMap;
use std::fs;

use rustix::process::{Pid, Signal, WaitStatus, getsid, kill_process, kill_process_group};

/// Signals the process group that `leader` has founded, or else `leader`, which has yet to.
pub(super) fn signal_group(leader: Pid, signal: Signal) {
    if kill_process_group(leader, signal).is_err() {
        let _ = kill_process(leader, signal);
    }
}

/// The process groups of the descendants of `root`, but for any in the session of `root` itself.
/// Only Linux tells of them.
///
/// Processes come and go while this reads, so it can miss one. Whoever must reach them all asks
/// again until `wait` says that there is no child left.
pub(super) fn groups_below(root: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| parse_id(entry.file_name().to_str()?));
    let mut children = HashMap::<_, Vec<_>>::new();
    for process in ids.filter_map(Process::read) {
        children.entry(process.parent).or_default().push(process);
    }
    let spared = getsid(Some(root)).ok();
    let (mut parents, mut groups) = (vec![root], Vec::new());
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).into_iter().flatten() {
            parents.push(child.id);
            // To `kill`, group 1 means every process.
            if Some(child.session) != spared && !child.group.is_init() {
                groups.push(child.group);
            }
        }
    }
    groups.sort_unstable_by_key(|group| group.as_raw_nonzero());
    groups.dedup();
    groups
}

/// The status as a shell would give it.
pub(super) fn shell_status(status: WaitStatus) -> u8 {
    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
    status.exit_status().or(by_signal).unwrap_or(1) as u8
}

struct Process {
    id: Pid,
    parent: Pid,
    group: Pid,
    session: Pid,
}

impl Process {
    fn read(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_nonzero())).ok()?;
        // The program's name, in brackets, may hold anything. Its state follows.
        let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut ids = after_name.split_whitespace().skip(1).map(parse_id);
        Some(Self { id, parent: ids.next()??, group: ids.next()??, session: ids.next()?? })
    }
}

fn parse_id(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|&id| id > 0).and_then(Pid::from_raw)
}
