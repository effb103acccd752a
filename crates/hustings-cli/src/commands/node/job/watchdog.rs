//! `hustings watchdog`: the parent process of one run of the job. It makes sure that no process of
//! the job outlives the lease.
//!
//! The watchdog is a subreaper: a process of the job whose parent dies becomes the watchdog's
//! child, even if it has moved to another session. So when `wait` reports that no child is left,
//! the job is gone for certain. The watchdog keeps the deadlines itself, so they are met even while
//! the node is frozen. It learns that the node has died when the socket between them closes.
//!
//! It prints nothing while any process of the job is alive, since a write to stderr can block.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::Context;
use hustings::service::Release;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::sleep;

use super::channel::{self, Channel, Deadlines, Report, WatchdogRequest, now};
use super::launcher::{Launch, Launcher};
use super::processes::{Process, Target, listed_children};
use super::processes::{shell_status, signal_group, targets_below};
use super::release;
use super::sentinel::Sentinel;
use super::signals::Signals;
use crate::tls::TlsFiles;

/// How soon to kill again, for a process that was born during the last pass. It doubles up to
/// `LONGEST_SLEEP`, since one that runs as another user may never go.
const FIRST_RETRY: Duration = Duration::from_millis(1);
/// Timers stand still in a suspend, so the clock is read at least this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

pub(super) fn run(launch: &Launch, tls: &TlsFiles) -> anyhow::Result<ExitCode> {
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let socket = channel::accept()?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        // A service manager may signal every process, and the watch must last through the grace.
        let _ignored = Signals::listen()?;
        let mut deaths = unix::signal(SignalKind::child())?;
        // The launcher is born in the node's session, since no process can join one later. This
        // process then leaves, so that Ctrl-Z at the node's terminal does not freeze it too.
        let node_group = Process::read(process::getpid()).group;
        let launcher = launch.prepare(io::stdin().as_fd(), Stdio::inherit());
        let launcher = launcher.context("cannot start the command's launcher")?;
        process::setsid()?;
        let sentinel = Sentinel::start().inspect_err(|error| {
            // A system without a shell is a container, whose processes die together.
            if error.kind() != io::ErrorKind::NotFound {
                tracing::warn!(
                    "cannot start /bin/sh, which kills the command if its watchdog dies: {error}"
                );
            }
        });

        let mut node = Channel::new(socket)?;
        let mut release = Release::default();
        let (variables, deadlines) = loop {
            let request = tokio::select! {
                biased;
                request = node.receive() => request,
                _ = deaths.recv() => match process::wait(WaitOptions::NOHANG) {
                    // Launcher or sentinel was killed. The node starts all three anew.
                    Ok(Some(_)) => return Ok(ExitCode::FAILURE),
                    _only_stopped => continue,
                },
            };
            match request {
                Some(WatchdogRequest::Start(variables, deadlines)) => break (variables, deadlines),
                Some(WatchdogRequest::OnDeath { leases, addresses }) => {
                    release = Release { leases, addresses }
                }
                _ => return release::send(release, tls).await.map(|()| ExitCode::SUCCESS),
            }
        };
        let mut watchdog = Watchdog {
            node,
            node_group,
            variables,
            deadlines,
            release,
            stage: Stage::Running,
            job: None,
            group: None,
            check: None,
            sentinel: sentinel.ok(),
        };
        watchdog.start(launcher, launch.at_terminal);
        watchdog.watch(deaths).await;
        release::send(watchdog.release, tls).await.map(|()| ExitCode::SUCCESS)
    });
    // A look-up of a neighbour's name cannot be cancelled.
    runtime.shutdown_background();
    outcome
}

struct Watchdog {
    node: Channel,
    /// It holds strangers, and at a terminal the job too.
    node_group: Option<Pid>,
    variables: Vec<(String, String)>,
    deadlines: Deadlines,
    release: Release,
    stage: Stage,
    /// The job's own process, until it is reaped.
    job: Option<Pid>,
    /// The group that it founded, if any, until that is seen to be empty and its id may go to a stranger.
    group: Option<Pid>,
    /// The health check under way.
    check: Option<Pid>,
    /// Until it is the only child left.
    sentinel: Option<Sentinel>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    /// It has been asked to end.
    Stopping,
    Killing {
        retry: Duration,
    },
}

impl Watchdog {
    fn start(&mut self, launcher: Launcher, at_terminal: bool) {
        // The request may be old, if either process was frozen.
        if now() >= self.deadlines.terminate {
            return self.report(&Report::Expiring);
        }
        self.job = Some(launcher.id);
        self.group = self.job.filter(|_| !at_terminal);
        self.launch(launcher);
    }

    fn start_check(&mut self, script: String) -> io::Result<()> {
        let command = vec!["sh".into(), "-c".into(), script.into()];
        let launch = Launch { at_terminal: false, command };
        let launcher = launch.prepare(File::open("/dev/null")?.as_fd(), Stdio::null())?;
        self.check = Some(launcher.id);
        self.launch(launcher);
        Ok(())
    }

    fn launch(&mut self, launcher: Launcher) {
        self.update_sentinel();
        launcher.go(self.variables.clone(), self.sentinel.is_some());
    }

    /// Returns when nothing is left of the job and the node has died. A node that lives kills its
    /// watchdog instead.
    async fn watch(&mut self, mut deaths: unix::Signal) {
        let mut node_lives = true;
        while self.reap() {
            let pause = self.enforce();
            tokio::select! {
                // A renewal that has arrived counts before the deadline that it puts off.
                biased;
                request = self.node.receive(), if node_lives => {
                    node_lives = request.is_some();
                    self.obey(request.unwrap_or(WatchdogRequest::Kill));
                }
                _ = deaths.recv() => {}
                () = sleep(pause.min(LONGEST_SLEEP)) => {}
            }
        }
        self.report(&Report::Gone);
        while node_lives && self.node.receive::<WatchdogRequest>().await.is_some() {}
    }

    fn obey(&mut self, request: WatchdogRequest) {
        match request {
            WatchdogRequest::Start(..) => {}
            WatchdogRequest::Extend(deadlines) => self.deadlines = deadlines,
            WatchdogRequest::OnDeath { leases, addresses } => {
                self.release = Release { leases, addresses }
            }
            WatchdogRequest::Forward(signal) => {
                if let Some((job, signal)) = self.job.zip(Signal::from_named_raw(signal)) {
                    let _ = process::kill_process(job, signal);
                }
            }
            WatchdogRequest::Stop(signal) => {
                self.stop(Signal::from_named_raw(signal).unwrap_or(Signal::TERM), |_| true);
            }
            // Many programs take a second Ctrl-C as the order to skip their tidying up.
            WatchdogRequest::Interrupt => {
                self.stop(Signal::INT, |it| matches!(it, Target::Group(_)));
            }
            WatchdogRequest::Kill => self.stage = Stage::Killing { retry: FIRST_RETRY },
            WatchdogRequest::Check(script) if self.stage == Stage::Running => {
                self.end_check();
                // One that cannot start has failed, as has one that never reports.
                let _ = self.start_check(script);
            }
            WatchdogRequest::Check(_) => {}
        }
    }

    /// Sends the signals that are due, and says how soon more may be.
    fn enforce(&mut self) -> Duration {
        let (now, Deadlines { terminate, kill }) = (now(), self.deadlines);
        if self.stage == Stage::Running && now >= terminate {
            self.report(&Report::Expiring);
            if now < kill {
                self.stop(Signal::TERM, |_| true);
            }
        }
        let retry = match self.stage {
            Stage::Killing { retry } => retry,
            _ if now >= kill => FIRST_RETRY,
            Stage::Running => return terminate.saturating_sub(channel::now()),
            Stage::Stopping => return kill.saturating_sub(channel::now()),
        };
        // Most jobs are one group, which need not wait for the search.
        self.signal_own_group(Signal::KILL);
        self.signal_all(&[Signal::KILL], |_| true);
        self.stage = Stage::Killing { retry: (retry * 2).min(LONGEST_SLEEP) };
        retry
    }

    fn stop(&mut self, signal: Signal, is_due: fn(&Target) -> bool) {
        if self.stage == Stage::Running {
            self.stage = Stage::Stopping;
        }
        self.end_check();
        // A stopped process would act on no other.
        self.signal_all(&[signal, Signal::CONT], is_due);
    }

    fn end_check(&mut self) {
        if let Some(check) = self.check.take() {
            signal_group(check, Signal::KILL);
        }
    }

    fn signal_all(&self, signals: &[Signal], is_due: fn(&Target) -> bool) {
        let is_job = |child: &Process| !self.is_sentinel(child.id);
        let search = || targets_below(process::getpid(), self.node_group, is_job);
        // A search after the signal can miss the children of a process that is dying, and one before
        // it a process that is just leaving the job's group.
        let mut others = search();
        signals.iter().for_each(|&signal| self.signal_own_group(signal));
        others.extend(search());
        others.retain(|&other| Some(other) != self.group.map(Target::Group) && is_due(&other));
        for other in others {
            signals.iter().for_each(|&signal| other.signal(signal));
        }
    }

    fn signal_own_group(&self, signal: Signal) {
        match (self.group, self.job) {
            (Some(_), Some(job)) => signal_group(job, signal),
            (Some(group), None) => Target::Group(group).signal(signal),
            (None, _) => {}
        }
    }

    /// Returns whether any of the job is left.
    fn reap(&mut self) -> bool {
        self.reap_children();
        // Without a subreaper orphans go to init, and only their group tells of them.
        self.group.take_if(|group| {
            self.job.is_none() && process::test_kill_process_group(*group) == Err(Errno::SRCH)
        });
        self.update_sentinel();
        self.sentinel.is_some() || self.group.is_some() || self.reap_children()
    }

    /// Returns whether any child is left.
    fn reap_children(&mut self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((id, status))) if self.job == Some(id) => {
                    self.job = None;
                    self.report(&Report::Ended(shell_status(status)));
                }
                Ok(Some((id, status))) if self.check == Some(id) => {
                    self.check = None;
                    if shell_status(status) == 0 {
                        self.report(&Report::Healthy);
                    }
                }
                Ok(Some((id, status))) if self.is_sentinel(id) => {
                    self.sentinel = None;
                    // One that ended in any other way would do so again.
                    let was_killed = status.terminating_signal() == Some(Signal::KILL.as_raw());
                    if was_killed && !matches!(self.stage, Stage::Killing { .. }) {
                        self.sentinel = Sentinel::start().ok();
                    }
                }
                Ok(Some(_)) => {}
                Err(Errno::CHILD) => return false,
                Ok(None) | Err(_) => return true,
            }
        }
    }

    /// Tells the sentinel where the job is to be found, or dismisses it if that is nowhere.
    fn update_sentinel(&mut self) {
        let Some(mut sentinel) = self.sentinel.take() else { return };
        let mut roots = listed_children(process::getpid());
        roots.extend([self.job, self.group, self.check].into_iter().flatten());
        roots.retain(|&root| root != sentinel.id);
        roots.sort_unstable_by_key(|root| root.as_raw_nonzero());
        roots.dedup();
        if roots.is_empty() {
            return sentinel.dismiss();
        }
        sentinel.guard(roots);
        self.sentinel = Some(sentinel);
    }

    fn is_sentinel(&self, id: Pid) -> bool {
        self.sentinel.as_ref().is_some_and(|sentinel| sentinel.id == id)
    }

    fn report(&self, report: &Report) {
        // A node that is dead needs none.
        let _ = self.node.send(report);
    }
}
