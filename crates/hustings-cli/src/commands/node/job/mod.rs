//! The *job*: the command that a node runs, with all of its descendants.
//!
//! ```text
//! node ── requests, reports ─── watchdog ─┬─ launcher, which becomes the command ── its children
//!                                         └─ sentinel
//! ```
//!
//! Each run of the command has three helper processes of its own, which are started in advance: a
//! watchdog, a launcher and a sentinel. If the node dies or freezes, the watchdog kills the job. If
//! the watchdog dies or freezes, the node kills the job. If both die, the sentinel does.
//!
//! The command starts a new Unix session, except under a `hustings lock` that has a terminal. There
//! the command stays in the caller's process group, as it would under `flock`, so that the terminal
//! and the shell treat it as a part of the caller's job. Its processes are then signalled one by
//! one.

mod channel;
mod children;
mod helpers;
mod launcher;
mod open_files;
mod processes;
mod release;
mod secrets;
mod sentinel;
mod signals;
mod watchdog;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Context, ensure};
use hustings::service::Release;
pub(crate) use rustix::process::Signal;
use rustix::process::{self, Pid, WaitOptions};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::{sleep, timeout};

use channel::{Channel, WatchdogRequest};
pub(crate) use channel::{Deadlines, Report, now};
use children::Children;
pub(crate) use helpers::Helper;
use launcher::Launch;
pub(crate) use open_files::raise_limit;
pub(crate) use signals::{Request, Signals};

use super::streams::Streams;
use crate::tls::TlsFiles;

/// How long the watchdog has to kill the job before the node joins in. The wait between the node's
/// attempts doubles from this up to `LONGEST_RETRY`.
const FIRST_RETRY: Duration = Duration::from_millis(10);
const LONGEST_RETRY: Duration = Duration::from_millis(100);
/// A watchdog that dies as it starts must not keep a core busy.
const RESTART_DELAY: Duration = Duration::from_secs(1);

const NO_WATCHDOG: &str = "the command's watchdog was killed or is stuck; start the node again";

/// A command to run once under each lease. It must stay on the main thread, whose children it reaps.
pub(crate) struct Job {
    /// Those of `hustings watchdog`.
    arguments: Vec<OsString>,
    streams: Streams,
    is_at_terminal: bool,
    children: Children,
    /// To the watchdog of the present run or the next.
    channel: Option<Channel>,
    deaths: unix::Signal,
    /// Whether any process of a run may be alive.
    is_alive: bool,
}

impl Job {
    /// The watchdog needs `tls` to release the lease if this process dies.
    pub(crate) fn new(
        command: &[OsString],
        streams: Streams,
        tls: &TlsFiles,
    ) -> anyhow::Result<Self> {
        // Otherwise a follower would find its typing error only when it is needed.
        let program = &command[0];
        ensure!(
            which::which(program).is_ok(),
            "cannot start `{}`: there is no such program, or it is not executable",
            program.display()
        );
        // Elsewhere the job's processes cannot be told from the others in the caller's group.
        let at_terminal =
            cfg!(target_os = "linux") && streams == Streams::All && File::open("/dev/tty").is_ok();
        let launch = Launch { at_terminal, command: command.into() };
        let mut job = Self {
            arguments: [&tls.flags()[..], &launch.arguments()].concat(),
            streams,
            is_at_terminal: at_terminal,
            children: Children::adopt(at_terminal)?,
            channel: None,
            deaths: unix::signal(SignalKind::child())?,
            is_alive: false,
        };
        job.prepare()?;
        Ok(job)
    }

    pub(crate) fn is_at_terminal(&self) -> bool {
        self.is_at_terminal
    }

    /// Between runs, keeps a watchdog ready for the next. It returns only if that fails.
    pub(crate) async fn stand_by(&mut self) -> anyhow::Error {
        loop {
            if let Err(error) = self.prepare() {
                return error;
            }
            self.deaths.recv().await;
            sleep(RESTART_DELAY).await;
        }
    }

    pub(crate) fn start(
        &mut self,
        variables: Vec<(String, String)>,
        deadlines: Deadlines,
        release: Release,
    ) -> anyhow::Result<()> {
        self.prepare()?;
        self.on_death(release)?;
        self.is_alive = true;
        self.request(&WatchdogRequest::Start(variables, deadlines))
    }

    pub(crate) fn extend(&self, deadlines: Deadlines) -> anyhow::Result<()> {
        self.request(&WatchdogRequest::Extend(deadlines))
    }

    /// Says what to release, and where, if this process dies.
    pub(crate) fn on_death(&self, Release { leases, addresses }: Release) -> anyhow::Result<()> {
        self.request(&WatchdogRequest::OnDeath { leases, addresses })
    }

    /// Signals the command's own process.
    pub(crate) fn forward(&self, signal: Signal) -> anyhow::Result<()> {
        self.request(&WatchdogRequest::Forward(signal.as_raw()))
    }

    /// Signals all of its processes.
    pub(crate) fn stop(&self, signal: Signal) -> anyhow::Result<()> {
        self.request(&WatchdogRequest::Stop(signal.as_raw()))
    }

    /// Sends SIGINT to those of its processes that the terminal's Ctrl-C has not reached.
    pub(crate) fn interrupt(&self) -> anyhow::Result<()> {
        self.request(&WatchdogRequest::Interrupt)
    }

    /// Runs `script` as a part of the job. If it succeeds before the next, that is reported.
    pub(crate) fn check(&self, script: &str) -> anyhow::Result<()> {
        self.request(&WatchdogRequest::Check(script.into()))
    }

    /// The next news of the run. Cancelling this loses none.
    pub(crate) async fn report(&mut self) -> anyhow::Result<Report> {
        loop {
            let channel = self.channel.as_mut().context(NO_WATCHDOG)?;
            tokio::select! {
                biased;
                report = channel.receive() => {
                    self.is_alive &= !matches!(report, Some(Report::Gone));
                    return report.context(NO_WATCHDOG);
                }
                _ = self.deaths.recv() => self.children.reap(),
            }
        }
    }

    /// Ends the run, and returns when all of it is gone. With a process that this user may not kill,
    /// that is when it ends by itself. If this is cancelled, call it again or drop the job.
    pub(crate) async fn kill(&mut self) {
        if self.is_alive {
            let _ = self.request(&WatchdogRequest::Kill);
        }
        let mut retry = FIRST_RETRY;
        while self.is_alive {
            match timeout(retry, self.report()).await {
                Ok(Ok(_)) => continue,
                Err(_frozen_or_slow) => _ = self.kill_unaided(),
                Ok(Err(_dead)) => {
                    self.is_alive = self.kill_unaided();
                    sleep(retry).await;
                }
            }
            retry = (retry * 2).min(LONGEST_RETRY);
        }
        self.end_watchdog();
    }

    /// Names what is left of the run.
    pub(crate) fn survivors(&self) -> Vec<String> {
        self.children.of_job().iter().map(ToString::to_string).collect()
    }

    /// Returns whether any process may be left.
    fn kill_unaided(&mut self) -> bool {
        self.children.reap();
        let targets = self.children.of_job();
        targets.iter().for_each(|target| target.signal(Signal::KILL));
        let Some(watchdog) = self.children.watchdog else { return !targets.is_empty() };
        // Only it can tell when they are gone.
        let _ = process::kill_process(watchdog, Signal::CONT);
        true
    }

    fn request(&self, request: &WatchdogRequest) -> anyhow::Result<()> {
        self.channel.as_ref().context(NO_WATCHDOG)?.send(request).ok().context(NO_WATCHDOG)
    }

    fn prepare(&mut self) -> anyhow::Result<()> {
        self.children.reap();
        if self.children.watchdog.is_none() {
            self.start_watchdog().context("cannot start the command's watchdog")?;
        }
        Ok(())
    }

    fn start_watchdog(&mut self) -> io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        match self.streams {
            Streams::All => channel::send_file(&ours, io::stdin().as_fd())?,
            _ => channel::send_file(&ours, File::open("/dev/null")?.as_fd())?,
        }
        let mut watchdog = launcher::this_program("watchdog")?;
        watchdog.args(open_files::flag()).args(&self.arguments).stdin(OwnedFd::from(theirs));
        for name in secrets::variables() {
            watchdog.env_remove(name);
        }
        if self.streams == Streams::Stderr {
            watchdog.stdout(io::stderr());
        }
        self.channel = Some(Channel::new(ours)?);
        self.children.watchdog = Some(Pid::from_child(&watchdog.spawn()?));
        Ok(())
    }

    /// It dies before its socket closes, so that it takes that for the node's death only if it is.
    fn end_watchdog(&mut self) {
        if let Some(watchdog) = self.children.watchdog.take() {
            let _ = process::kill_process(watchdog, Signal::KILL);
            // On Linux it is reaped later, among the orphans.
            if !cfg!(target_os = "linux") {
                let _ = process::waitpid(Some(watchdog), WaitOptions::empty());
            }
        }
        self.channel = None;
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.is_alive {
            self.kill_unaided();
        }
        self.end_watchdog();
    }
}
