//! The command that a node runs, with all of its descendants.
//!
//! ```text
//! node ── orders and reports ── watchdog ── launcher, which becomes the command ── its children
//! ```
//!
//! Each run has a watchdog of its own, which is started ahead of need. Node and watchdog each kill
//! the job if the other dies or freezes.

mod channel;
mod helpers;
mod launcher;
mod processes;
mod release;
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
use tokio::time::{Instant, sleep, timeout};

use channel::{Channel, Order};
pub(crate) use channel::{Deadlines, Report, now};
pub(crate) use helpers::Helper;
use processes::groups_below;
pub(crate) use signals::{Request, Signals};

use super::streams::Streams;
use crate::tls::TlsFiles;

/// How long the watchdog has to kill the job before the node joins in.
const PATIENCE: Duration = Duration::from_millis(10);
/// How long to wait for killed processes. One that is stuck in the kernel runs no more of its code.
const DYING: Duration = Duration::from_secs(1);

const NO_WATCHDOG: &str = "the command's watchdog was killed or is stuck; start the node again";

/// A command to run once under each lease. This reaps every child of the process.
pub(crate) struct Job {
    /// Those of `hustings watchdog`.
    arguments: Vec<OsString>,
    streams: Streams,
    /// For the present run or the next.
    watchdog: Option<Watchdog>,
    deaths: unix::Signal,
    /// Whether any process of a run may be alive.
    is_alive: bool,
}

struct Watchdog {
    /// Until it is reaped.
    process: Option<Pid>,
    channel: Channel,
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
        // The job comes here if its watchdog is killed.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let arguments = [&tls.flags()[..], &["--".into()], command].concat();
        let deaths = unix::signal(SignalKind::child())?;
        let mut job = Self { arguments, streams, watchdog: None, deaths, is_alive: false };
        job.prepare()?;
        Ok(job)
    }

    /// Between runs, keeps a watchdog ready for the next. It returns only if that fails.
    pub(crate) async fn stand_by(&mut self) -> anyhow::Error {
        loop {
            if let Err(error) = self.prepare() {
                return error;
            }
            self.deaths.recv().await;
            // One that dies as it starts must not keep a core busy.
            sleep(DYING).await;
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
        self.order(&Order::Start(variables, deadlines))
    }

    pub(crate) fn extend(&self, deadlines: Deadlines) -> anyhow::Result<()> {
        self.order(&Order::Extend(deadlines))
    }

    /// Says what to release, and where, if this process dies.
    pub(crate) fn on_death(&self, Release { leases, addresses }: Release) -> anyhow::Result<()> {
        self.order(&Order::OnDeath { leases, addresses })
    }

    /// Signals the command's own process.
    pub(crate) fn forward(&self, signal: Signal) -> anyhow::Result<()> {
        self.order(&Order::Forward(signal.as_raw()))
    }

    /// Signals all of its processes.
    pub(crate) fn stop(&self, signal: Signal) -> anyhow::Result<()> {
        self.order(&Order::Stop(signal.as_raw()))
    }

    /// Runs `script` as a part of the job. If it succeeds before the next, that is reported.
    pub(crate) fn check(&self, script: &str) -> anyhow::Result<()> {
        self.order(&Order::Check(script.into()))
    }

    /// The next news of the run. Cancelling this loses none.
    pub(crate) async fn report(&mut self) -> anyhow::Result<Report> {
        loop {
            let watchdog = self.watchdog.as_mut().context(NO_WATCHDOG)?;
            tokio::select! {
                biased;
                report = watchdog.channel.receive() => {
                    self.is_alive &= !matches!(report, Some(Report::Gone));
                    return report.context(NO_WATCHDOG);
                }
                // As the first process of a container, the node inherits strangers too.
                _ = self.deaths.recv() => self.reap(),
            }
        }
    }

    /// Ends the run. Returns whether all of it is known to be gone.
    pub(crate) async fn kill(&mut self) -> bool {
        let give_up = Instant::now() + DYING;
        if self.is_alive {
            let _ = self.order(&Order::Kill);
        }
        while self.is_alive && Instant::now() < give_up {
            match timeout(PATIENCE, self.report()).await {
                Ok(Ok(_)) => {}
                Err(_frozen_or_slow) => _ = self.kill_unaided(),
                Ok(Err(_dead)) => {
                    self.is_alive = self.kill_unaided();
                    sleep(PATIENCE).await;
                }
            }
        }
        self.watchdog = None;
        !std::mem::take(&mut self.is_alive)
    }

    /// Returns whether any process may be left.
    fn kill_unaided(&mut self) -> bool {
        self.reap();
        let watchdog = self.watchdog.as_ref().and_then(|watchdog| watchdog.process);
        let groups = groups_below(watchdog.unwrap_or_else(process::getpid));
        for &group in &groups {
            let _ = process::kill_process_group(group, Signal::KILL);
        }
        watchdog.is_some() || !groups.is_empty()
    }

    fn order(&self, order: &Order) -> anyhow::Result<()> {
        self.watchdog.as_ref().context(NO_WATCHDOG)?.channel.send(order).ok().context(NO_WATCHDOG)
    }

    fn prepare(&mut self) -> anyhow::Result<()> {
        self.reap();
        if self.watchdog.as_ref().is_none_or(|watchdog| watchdog.process.is_none()) {
            let watchdog = Watchdog::start(&self.arguments, self.streams);
            self.watchdog = Some(watchdog.context("cannot start the command's watchdog")?);
        }
        Ok(())
    }

    fn reap(&mut self) {
        while let Ok(Some((id, _))) = process::wait(WaitOptions::NOHANG) {
            if let Some(watchdog) = &mut self.watchdog {
                watchdog.process.take_if(|process| *process == id);
            }
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Only a panic leaves a run alive.
        if self.is_alive {
            self.kill_unaided();
        }
    }
}

impl Watchdog {
    fn start(arguments: &[OsString], streams: Streams) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        match streams {
            Streams::All => channel::send_file(&ours, io::stdin().as_fd())?,
            _ => channel::send_file(&ours, File::open("/dev/null")?.as_fd())?,
        }
        let mut watchdog = launcher::this_program("watchdog")?;
        watchdog.args(arguments).stdin(OwnedFd::from(theirs));
        if streams == Streams::Stderr {
            watchdog.stdout(io::stderr());
        }
        let channel = Channel::new(ours)?;
        Ok(Self { process: Some(Pid::from_child(&watchdog.spawn()?)), channel })
    }
}

impl Drop for Watchdog {
    /// It dies before its socket closes, so that it takes that for the node's death only if it is.
    fn drop(&mut self) {
        if let Some(process) = self.process {
            let _ = process::kill_process(process, Signal::KILL);
        }
    }
}
