//! The command and its children, which are one session.

mod helpers;
mod session;

use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
pub(super) use rustix::process::Signal;
use rustix::process::{self, Pid, WaitOptions};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::timeout;

pub(crate) use helpers::Helper;
use session::Session;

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

struct Watchdog {
    process: Pid,
    /// It acts when this closes.
    leash: PipeWriter,
}

impl Watchdog {
    fn start() -> anyhow::Result<Self> {
        let (collar, leash) = io::pipe()?;
        let mut command = helpers::command("watchdog")?;
        let child = command.process_group(0).stdin(collar).stdout(Stdio::null()).spawn();
        let child = child.context("cannot start the command's watchdog")?;
        Ok(Self { process: Pid::from_child(&child), leash })
    }
}

/// A command to run once in each term. This reaps every child of the process.
pub(super) struct Job {
    command: Vec<OsString>,
    keeps_off_stdout: bool,
    /// Unless it has been killed.
    watchdog: Option<Watchdog>,
    deaths: unix::Signal,
    /// While any of it may be alive. Its leader is the command's own process.
    session: Option<Session>,
    status: Option<u8>,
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
        // Orphans of the command come here, so its session empties even where init reaps nothing.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let deaths = unix::signal(SignalKind::child())?;
        Ok(Self {
            command: command.to_vec(),
            keeps_off_stdout,
            watchdog: Some(Watchdog::start()?),
            deaths,
            session: None,
            status: None,
        })
    }

    pub(super) fn start(&mut self, node: &str, token: u64) -> anyhow::Result<()> {
        self.reap();
        let watchdog = self.watchdog.take().map_or_else(Watchdog::start, Ok)?;
        let leash = self.watchdog.insert(watchdog).leash.try_clone()?;
        let mut launcher = helpers::command("launch")?;
        launcher.arg("--").args(&self.command).stdin(leash);
        launcher.env("HUSTINGS_NODE", node).env("HUSTINGS_TOKEN", token.to_string());
        if self.keeps_off_stdout {
            launcher.stdout(io::stderr());
        }
        let child = launcher.spawn().context("cannot start the command")?;
        (self.session, self.status) = (Some(Session(Pid::from_child(&child))), None);
        Ok(())
    }

    /// Waits until the command's own process ends, and gives its status as a shell would.
    pub(super) async fn ended(&mut self) -> anyhow::Result<u8> {
        loop {
            self.reap();
            ensure!(
                self.watchdog.is_some(),
                "the command's watchdog was killed; start the node again"
            );
            if let Some(status) = self.status {
                return Ok(status);
            }
            self.deaths.recv().await;
        }
    }

    pub(super) fn signal(&self, signal: Signal) {
        let Some(session) = self.session else { return };
        if !session.signal(signal) && self.status.is_none() {
            session.signal_leader(signal);
        }
        if signal != Signal::KILL {
            // A stopped process would act on no other.
            session.signal(Signal::CONT);
        }
    }

    /// Waits until all of the session has ended.
    pub(super) async fn gone(&mut self) {
        while let Some(session) = self.session {
            self.reap();
            if self.status.is_some() && session.is_empty() {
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

    /// The session's id may now go to a stranger, whom the watchdog must not kill.
    fn forget(&mut self) {
        self.session = None;
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.leash.write_all(b"\n");
        }
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if Some(Session(pid)) == self.session {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                self.status = status.exit_status().or(by_signal).map(|status| status as u8);
            }
            self.watchdog.take_if(|watchdog| watchdog.process == pid);
        }
    }
}
