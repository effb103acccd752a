//! Finding and signalling the processes of a job.

use std::collections::HashMap;
use std::fmt;
use std::fs::{self, DirEntry};

use indexmap::IndexSet;
use rustix::process::{Pid, Signal, WaitStatus, kill_process, kill_process_group};

/// Some of a job's processes, and no others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    /// A group that the job has founded. A signal to it cannot miss a process that is being born.
    Group(Pid),
    /// One that shares its group with strangers, such as the script that called `hustings lock`.
    Process(Pid),
}

impl Target {
    pub(super) fn signal(self, signal: Signal) {
        // It may have ended, or be another user's. Whoever needs it gone waits until it is.
        let _ = match self {
            Self::Group(group) => kill_process_group(group, signal),
            Self::Process(process) => kill_process(process, signal),
        };
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(group) => write!(f, "process group {}", group.as_raw_nonzero()),
            Self::Process(process) => write!(f, "process {}", process.as_raw_nonzero()),
        }
    }
}

/// Signals the process group that `leader` has founded, or else `leader`, which has yet to.
pub(super) fn signal_group(leader: Pid, signal: Signal) {
    if kill_process_group(leader, signal).is_err() {
        let _ = kill_process(leader, signal);
    }
}

/// Those children of `root` that `is_job` picks, with all their descendants. Only Linux tells of
/// them. Neither `node_group` nor the group that `root` leads is ever a target. Parents come first, so
/// that a script is signalled before it can see one step end and begin the next.
///
/// Processes come and go while this reads, so it can miss one. Whoever must reach them all asks
/// again until there is no child left.
pub(super) fn targets_below(
    root: Pid,
    node_group: Option<Pid>,
    is_job: impl Fn(&Process) -> bool,
) -> IndexSet<Target> {
    // To `kill`, group 1 means every process.
    let shared = [node_group, Some(root), Some(Pid::INIT)];
    let (mut table, mut targets) = (ProcessTable::new(), IndexSet::new());
    // Twice, for those whose parent ends meanwhile and leaves them to `root`.
    let mut parents = vec![root, root];
    while let Some(parent) = parents.pop() {
        for child in table.children(parent) {
            if parent != root || is_job(&child) {
                parents.push(child.id);
                let own_group = child.group.filter(|_| !shared.contains(&child.group));
                targets.insert(own_group.map_or(Target::Process(child.id), Target::Group));
            }
        }
    }
    targets
}

/// The children of `parent`, if the kernel keeps lists of them. Otherwise none.
pub(super) fn listed_children(parent: Pid) -> Vec<Pid> {
    let threads = entries(&format!("/proc/{}/task", parent.as_raw_nonzero()));
    let list = |thread: DirEntry| fs::read_to_string(thread.path().join("children")).ok();
    let ids = threads.filter_map(list).collect::<Vec<_>>().join(" ");
    ids.split_whitespace().filter_map(parse_id).collect()
}

/// The status as a shell would give it.
pub(super) fn shell_status(status: WaitStatus) -> u8 {
    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
    status.exit_status().or(by_signal).unwrap_or(1) as u8
}

pub(super) enum ProcessTable {
    /// The kernel lists each process's children, so the cost does not grow with what else the machine runs.
    Listed,
    /// It was built without those lists, so every process has been read.
    ByParent(HashMap<Option<Pid>, Vec<Process>>),
}

impl ProcessTable {
    pub(super) fn new() -> Self {
        if fs::exists("/proc/thread-self/children").unwrap_or(false) {
            return Self::Listed;
        }
        let mut all = HashMap::<_, Vec<_>>::new();
        let ids = entries("/proc").filter_map(|entry| parse_id(entry.file_name().to_str()?));
        for process in ids.map(Process::read) {
            all.entry(process.parent).or_default().push(process);
        }
        Self::ByParent(all)
    }

    pub(super) fn children(&mut self, parent: Pid) -> Vec<Process> {
        match self {
            Self::Listed => listed_children(parent).into_iter().map(Process::read).collect(),
            Self::ByParent(all) => all.remove(&Some(parent)).unwrap_or_default(),
        }
    }
}

fn entries(directory: &str) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) id: Pid,
    // Each is `None` if it is hidden from this user, or lies outside our PID namespace, as after
    // `docker exec`.
    parent: Option<Pid>,
    pub(super) group: Option<Pid>,
    pub(super) session: Option<Pid>,
}

impl Process {
    pub(super) fn read(id: Pid) -> Self {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_nonzero())).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        // The program's name, in brackets, may hold anything. Its state follows.
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let mut ids = after_name.split_whitespace().skip(1);
        let mut next = || ids.next().and_then(parse_id);
        Self { id, parent: next(), group: next(), session: next() }
    }
}

fn parse_id(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|&id| id > 0).and_then(Pid::from_raw)
}
