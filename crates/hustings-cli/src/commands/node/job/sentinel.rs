//! The sentinel: a shell that kills the job if its watchdog dies, even together with the node.
//!
//! The kernel's parent-death signal is not enough. It reaches one process and not its children, and
//! a process that changes its user or group no longer gets it. The sentinel is a shell, and not
//! this program, so that it survives when somebody kills every `hustings` process by name or by
//! executable.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitOptions};

/// Reads lines of process ids until the watchdog's end of the socket closes. Then it kills the
/// processes of the last line, their descendants, and the groups that any of them has founded.
/// It stops each before it looks for its children, so that none is born or orphaned meanwhile.
/// All of this is built into the shell, so it works on a machine that can start no more processes.
const SCRIPT: &str = r#": sentinel; trap '' HUP INT QUIT TERM USR1 USR2
stop() {
  kill -STOP $1 -$1; all="$all $1 -$1"
  for list in /proc/$1/task/*/children; do
    children=; read -r children <$list
    for child in $children; do stop $child; done
  done
}
while read -r line; do roots=$line; done
for root in $roots; do stop $root; done
kill -KILL $all"#;

pub(super) struct Sentinel {
    pub(super) id: Pid,
    socket: UnixStream,
    /// What it was last told to kill.
    roots: Vec<Pid>,
}

impl Sentinel {
    pub(super) fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().process_group(0);
        shell.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { id: Pid::from_child(&shell.spawn()?), socket, roots: Vec::new() })
    }

    /// Says what to kill from now on. Each must be a child of the caller, or a group that is not
    /// empty, since any other id may pass to a stranger.
    pub(super) fn guard(&mut self, roots: Vec<Pid>) {
        if roots == self.roots {
            return;
        }
        let ids: Vec<_> = roots.iter().map(|root| root.as_raw_nonzero().to_string()).collect();
        if self.socket.write_all((ids.join(" ") + "\n").as_bytes()).is_err() {
            // It must not act on an old line, or on half of one. The watchdog starts another.
            let _ = process::kill_process(self.id, Signal::KILL);
        }
        self.roots = roots;
    }

    /// Ends and reaps it, before it can kill anything.
    pub(super) fn dismiss(self) {
        let _ = process::kill_process(self.id, Signal::KILL);
        let _ = retry_on_intr(|| process::waitpid(Some(self.id), WaitOptions::empty()));
    }
}
