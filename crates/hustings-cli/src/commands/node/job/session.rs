//! The processes of one run of the command.

use std::fs;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

/// A Unix session, known by its leader's id. That is also the id of its first process group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Session(pub(super) Pid);

impl Session {
    /// Signals every process in it that this user may. Returns whether its first group has any.
    pub(super) fn signal(self, signal: Signal) -> bool {
        let reached = kill_process_group(self.0, signal).is_ok();
        for group in self.other_groups() {
            let _ = kill_process_group(group, signal);
        }
        reached
    }

    /// For a leader that has yet to found the session.
    pub(super) fn signal_leader(self, signal: Signal) {
        let _ = kill_process(self.0, signal);
    }

    pub(super) fn is_empty(self) -> bool {
        let is_empty = |group| test_kill_process_group(group).is_err();
        is_empty(self.0) && self.other_groups().into_iter().all(is_empty)
    }

    /// Those that programs such as `timeout` have founded. Only Linux tells of them.
    fn other_groups(self) -> Vec<Pid> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut groups = Vec::new();
        for (group, session) in processes.filter_map(group_and_session) {
            if session == self.0 && group != self.0 && !groups.contains(&group) {
                groups.push(group);
            }
        }
        groups
    }
}

fn group_and_session(process: u32) -> Option<(Pid, Pid)> {
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    // The program's name, in brackets, may hold anything. Its state and its parent follow.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut ids = after_name.split_whitespace().skip(2).map(parse_id);
    ids.next()?.zip(ids.next()?)
}

/// Never 1, since to `kill` that group means every process.
pub(super) fn parse_id(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|&id| id > 1).and_then(Pid::from_raw)
}
