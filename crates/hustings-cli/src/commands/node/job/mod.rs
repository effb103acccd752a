//! The command and its children, which are one process group.

mod helpers;

use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
pub(super) use rustix::process::Signal;
use rustix::process::{self, Pid, WaitOptions};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::timeout;

pub(crate) use helpers::Helper;

/// How often to look for the end of processes that are not this one's children.
const GLANCE: Duration = Duration::from_millis(10);
/// How long to wait for killed processes. One that is stuck in the kernel runs no more of its code.
const DYING: Duration = Duration::from_secs(1);

/// The signals that ask the node to stop.
pub(super) struct Signals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
}

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let terminate = unix::signal(SignalKind::terminate())?;
        Ok(Self { terminate, interrupt: unix::signal(SignalKind::interrupt())? })
    }

    pub(super) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.terminate.recv() => Signal::TERM,
            _ = self.interrupt.recv() => Signal::INT,
        }
    }
}

/// A command to run once in each term. This reaps every child of the process.
pub(super) struct Job {
    command: Vec<OsString>,
    keeps_off_stdout: bool,
    watchdog: Child,
    /// The watchdog acts when this closes.
    leash: PipeWriter,
    deaths: unix::Signal,
    /// While any of it may be alive. Its id is that of the command's own process.
    group: Option<Pid>,
    status: Option<u8>,
    is_watched: bool,
}

impl Job {
    pub(super) fn new(command: &[OsString], keeps_off_stdout: bool) -> anyhow::Result<Self> {
        // Otherwise a follower would find its typing error only when it is needed.
        let program = &command[0];
        ensure!(
            which::which(program).is_ok(),
            "cannot start `{}`: there is no such program, or it is not executable",
            program.display()
        );
        // Orphans of the command come here, so its group empties even where init reaps nothing.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let deaths = unix::signal(SignalKind::child())?;
        let (collar, leash) = io::pipe()?;
        let watchdog = helpers::command("watchdog")?.stdin(collar).stdout(Stdio::null()).spawn();
        Ok(Self {
            command: command.to_vec(),
            keeps_off_stdout,
            watchdog: watchdog.context("cannot start the command's watchdog")?,
            leash,
            deaths,
            group: None,
            status: None,
            is_watched: true,
        })
    }

    pub(super) fn start(&mut self, node: &str, token: u64) -> anyhow::Result<()> {
        let mut launcher = helpers::command("launch")?;
        launcher.arg("--").args(&self.command).stdin(self.leash.try_clone()?);
        launcher.env("HUSTINGS_NODE", node).env("HUSTINGS_TOKEN", token.to_string());
        if self.keeps_off_stdout {
            launcher.stdout(io::stderr());
        }
        let child = launcher.spawn().context("cannot start the command")?;
        (self.group, self.status) = (Some(Pid::from_child(&child)), None);
        Ok(())
    }

    /// Waits until the command's own process ends, and gives its status as a shell would.
    pub(super) async fn ended(&mut self) -> anyhow::Result<u8> {
        loop {
            self.reap();
            ensure!(self.is_watched, "the command's watchdog was killed; start the node again");
            if let Some(status) = self.status {
                return Ok(status);
            }
            self.deaths.recv().await;
        }
    }

    pub(super) fn signal(&self, signal: Signal) {
        if let Some(group) = self.group {
            // It fails only if nothing is left that this user may signal.
            let _ = process::kill_process_group(group, signal);
        }
    }

    /// Waits until all of the group has ended.
    pub(super) async fn gone(&mut self) {
        while let Some(group) = self.group {
            self.reap();
            if process::test_kill_process_group(group).is_err() {
                return self.forget();
            }
            let _ = timeout(GLANCE, self.deaths.recv()).await;
        }
    }

    pub(super) async fn kill(&mut self) {
        self.signal(Signal::KILL);
        if timeout(DYING, self.gone()).await.is_err() {
            self.forget();
        }
    }

    /// The group's id may now go to a stranger, whom the watchdog must not kill.
    fn forget(&mut self) {
        self.group = None;
        let _ = self.leash.write_all(b"\n");
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if Some(pid) == self.group {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                self.status = status.exit_status().or(by_signal).map(|status| status as u8);
            }
            self.is_watched &= pid != Pid::from_child(&self.watchdog);
        }
    }
}
