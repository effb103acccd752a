//! The node's child processes, of which only some belong to the job.
//!
//! The watchdogs belong to the job, and so do the orphans that Linux reparents to the node. But a
//! store's client may start children too, and wait for their exit status itself: the Kubernetes
//! client does so for a credential plugin. The parent thread tells the two kinds apart. The main
//! thread starts the watchdogs and adopts the orphans, while the service runs on other threads. So
//! only the main thread may use this module.

use std::io;

use indexmap::IndexSet;
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::processes::{Process, ProcessTable, Target, targets_below};

/// Linux's `__WNOTHREAD`: wait only for children of the calling thread.
const OF_THIS_THREAD: WaitOptions = WaitOptions::from_bits_retain(0x2000_0000);

pub(super) struct Children {
    node: Process,
    /// Whether the job is in the node's session. If not, all that are in it are strangers.
    shares_session: bool,
    /// Those that this process had before it became a node, such as the `tee` of `> >(tee log)`.
    inherited: Vec<Pid>,
    /// Until it is reaped.
    pub(super) watchdog: Option<Pid>,
}

impl Children {
    /// From now on the job comes here if its watchdog is killed.
    pub(super) fn adopt(shares_session: bool) -> io::Result<Self> {
        let node = Process::read(process::getpid());
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(node.id))?;
        let inherited = ProcessTable::new().children(node.id).iter().map(|it| it.id).collect();
        Ok(Self { node, shares_session, inherited, watchdog: None })
    }

    /// As the first process of a container, the node reaps the orphans of strangers too.
    pub(super) fn reap(&mut self) {
        while let Ok(Some((id, _))) = match self.watchdog {
            _ if cfg!(target_os = "linux") => process::wait(WaitOptions::NOHANG | OF_THIS_THREAD),
            Some(watchdog) => process::waitpid(Some(watchdog), WaitOptions::NOHANG),
            None => Err(Errno::CHILD),
        } {
            self.watchdog.take_if(|watchdog| *watchdog == id);
            self.inherited.retain(|&child| child != id);
        }
    }

    /// What can be seen of the job. Once the watchdog is reaped this is empty only if the job is gone,
    /// since each of its processes descends from a child, and a child is listed until it is reaped.
    pub(super) fn of_job(&self) -> IndexSet<Target> {
        let Process { id, group, session, .. } = self.node;
        match self.watchdog {
            Some(watchdog) => targets_below(watchdog, group, |_| true),
            None => targets_below(id, group, |child| {
                (self.shares_session || child.session.is_none() || child.session != session)
                    && !self.inherited.contains(&child.id)
                    && is_of_this_thread(child.id)
            }),
        }
    }
}

#[cfg(target_os = "linux")]
fn is_of_this_thread(child: Pid) -> bool {
    use process::{WaitId, WaitIdOptions as Options};

    let only_look = Options::EXITED | Options::NOHANG | Options::NOWAIT;
    let options = only_look | Options::from_bits_retain(OF_THIS_THREAD.bits());
    !matches!(process::waitid(WaitId::Pid(child), options), Err(Errno::CHILD))
}

#[cfg(not(target_os = "linux"))]
fn is_of_this_thread(_: Pid) -> bool {
    false
}
