//! Finding and signalling the processes of a job.

use std::collections::HashMap;
use std::fs::{self, DirEntry};

use rustix::process::{Pid, Signal, WaitStatus, kill_process, kill_process_group};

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
    let (spared, mut children) = (Process::read(root).map(|root| root.session), Children::new());
    // Twice, for those whose parent ends meanwhile and leaves them to `root`.
    let (mut parents, mut groups) = (vec![root, root], Vec::new());
    while let Some(parent) = parents.pop() {
        for child in children.of(parent) {
            parents.push(child.id);
            if Some(child.session) != spared {
                // To `kill`, group 1 means every process.
                groups.extend(child.group.filter(|group| !group.is_init()));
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

enum Children {
    /// The kernel lists them, so the cost does not grow with what else the machine runs.
    Listed,
    /// It was built without those lists, so every process has been read.
    ByParent(HashMap<Option<Pid>, Vec<Process>>),
}

impl Children {
    fn new() -> Self {
        if fs::exists("/proc/thread-self/children").unwrap_or(false) {
            return Self::Listed;
        }
        let mut all = HashMap::<_, Vec<_>>::new();
        let ids = entries("/proc").filter_map(|entry| parse_id(entry.file_name().to_str()?));
        for process in ids.filter_map(Process::read) {
            all.entry(process.parent).or_default().push(process);
        }
        Self::ByParent(all)
    }

    fn of(&mut self, parent: Pid) -> Vec<Process> {
        if let Self::ByParent(all) = self {
            return all.remove(&Some(parent)).unwrap_or_default();
        }
        let threads = entries(&format!("/proc/{}/task", parent.as_raw_nonzero()));
        let list = |thread: DirEntry| fs::read_to_string(thread.path().join("children")).ok();
        let ids = threads.filter_map(list).collect::<Vec<_>>().join(" ");
        ids.split_whitespace().filter_map(parse_id).filter_map(Process::read).collect()
    }
}

fn entries(directory: &str) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

struct Process {
    id: Pid,
    // Each is `None` if it lies outside our PID namespace, as after `docker exec`.
    parent: Option<Pid>,
    group: Option<Pid>,
    session: Option<Pid>,
}

impl Process {
    fn read(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_nonzero())).ok()?;
        // The program's name, in brackets, may hold anything. Its state follows.
        let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let mut ids = after_name.split_whitespace().skip(1).map(parse_id);
        Some(Self { id, parent: ids.next()?, group: ids.next()?, session: ids.next()? })
    }
}

fn parse_id(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|&id| id > 0).and_then(Pid::from_raw)
}
