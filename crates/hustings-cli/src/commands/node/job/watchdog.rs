//! `hustings watchdog`: the parent of one run of the job, which sees that none of it outlives the
//! lease.
//!
//! It is a subreaper, so a process of the job whose parent dies becomes its child, whatever session
//! that has moved to. When `wait` says that it has no child, the job is therefore gone for certain.
//! It holds the deadlines itself, so they are kept while the node is frozen, and it learns of the
//! node's death as the end of their socket.
//!
//! It writes nothing while any of the job is alive, since stderr can block.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::Context;
use hustings::service::Release;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use super::channel::{self, Channel, Deadlines, Order, Report, now};
use super::processes::{groups_below, shell_status, signal_group};
use super::signals::Signals;
use super::{launcher, release};
use crate::tls::TlsFiles;

/// How soon to kill again, for a process that was born during the last pass. It doubles up to
/// `LONGEST_SLEEP`, since one that runs as another user may never go.
const FIRST_RETRY: Duration = Duration::from_millis(1);
/// Timers stand still in a suspend, so the clock is read at least this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

pub(super) fn run(command: Vec<OsString>, tls: &TlsFiles) -> anyhow::Result<ExitCode> {
    // Ctrl-Z at the node's terminal must not freeze this process too.
    process::setsid()?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdin = channel::receive_file(&socket).context("only a node can start a watchdog")?;
    rustix::stdio::dup2_stdin(stdin)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        // A service manager may signal every process, and the watch must last through the grace.
        let _ignored = Signals::listen()?;
        let mut node = Channel::new(socket)?;
        let mut release = Release::default();
        let (variables, deadlines) = loop {
            match node.receive().await {
                Some(Order::Start(variables, deadlines)) => break (variables, deadlines),
                Some(Order::OnDeath { leases, addresses }) => {
                    release = Release { leases, addresses }
                }
                _ => return release::send(release, tls).await.map(|()| ExitCode::SUCCESS),
            }
        };
        let mut watchdog = Watchdog {
            node,
            variables,
            deadlines,
            release,
            stage: Stage::Running,
            job: None,
            group: None,
            check: None,
        };
        watchdog.watch(command).await?;
        release::send(watchdog.release, tls).await.map(|()| ExitCode::SUCCESS)
    });
    // A look-up of a neighbour's name cannot be cancelled.
    runtime.shutdown_background();
    outcome
}

struct Watchdog {
    node: Channel,
    variables: Vec<(String, String)>,
    deadlines: Deadlines,
    release: Release,
    stage: Stage,
    /// The job's own process, until it is reaped.
    job: Option<Pid>,
    /// The group that it founded, until that is seen to be empty and its id may go to a stranger.
    group: Option<Pid>,
    /// The health check under way.
    check: Option<Pid>,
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
    /// Runs `command`, and returns when nothing is left of it and the node has died. A node that
    /// lives kills its watchdog instead.
    async fn watch(&mut self, command: Vec<OsString>) -> anyhow::Result<()> {
        let mut deaths = signal(SignalKind::child())?;
        // The order may be old, if either process was frozen.
        if now() < self.deadlines.terminate {
            let job = launcher::spawn(command, |job| job.envs(self.variables.clone()));
            self.job = Some(job.context("cannot start the command")?);
            self.group = self.job;
        } else {
            self.report(&Report::Expiring);
        }
        let mut node_lives = true;
        while self.reap() {
            let pause = self.enforce();
            tokio::select! {
                // A renewal that has arrived counts before the deadline that it puts off.
                biased;
                order = self.node.receive(), if node_lives => {
                    node_lives = order.is_some();
                    self.obey(order.unwrap_or(Order::Kill));
                }
                _ = deaths.recv() => {}
                () = sleep(pause.min(LONGEST_SLEEP)) => {}
            }
        }
        self.report(&Report::Gone);
        while node_lives && self.node.receive::<Order>().await.is_some() {}
        Ok(())
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Start(..) => {}
            Order::Extend(deadlines) => self.deadlines = deadlines,
            Order::OnDeath { leases, addresses } => self.release = Release { leases, addresses },
            Order::Forward(signal) => {
                if let Some((job, signal)) = self.job.zip(Signal::from_named_raw(signal)) {
                    let _ = process::kill_process(job, signal);
                }
            }
            Order::Stop(signal) => {
                self.stop(Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
            }
            Order::Kill => self.stage = Stage::Killing { retry: FIRST_RETRY },
            Order::Check(script) if self.stage == Stage::Running => {
                self.end_check();
                // One that cannot start has failed, as has one that never reports.
                self.check = launcher::spawn(["sh", "-c", &script], |check| {
                    check.envs(self.variables.clone()).stdin(Stdio::null()).stdout(Stdio::null())
                })
                .ok();
            }
            Order::Check(_) => {}
        }
    }

    /// Sends the signals that are due, and says how soon more may be.
    fn enforce(&mut self) -> Duration {
        let (now, Deadlines { terminate, kill }) = (now(), self.deadlines);
        if self.stage == Stage::Running && now >= terminate {
            self.report(&Report::Expiring);
            if now < kill {
                self.stop(Signal::TERM);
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
        self.signal_all(&[Signal::KILL]);
        self.stage = Stage::Killing { retry: (retry * 2).min(LONGEST_SLEEP) };
        retry
    }

    fn stop(&mut self, signal: Signal) {
        if self.stage == Stage::Running {
            self.stage = Stage::Stopping;
        }
        self.end_check();
        // A stopped process would act on no other.
        self.signal_all(&[signal, Signal::CONT]);
    }

    fn end_check(&mut self) {
        if let Some(check) = self.check.take() {
            signal_group(check, Signal::KILL);
        }
    }

    fn signal_all(&self, signals: &[Signal]) {
        // A search after the signal can miss the children of a process that is dying, and one before
        // it a process that is just leaving the job's group.
        let mut others = HashSet::<Pid>::from_iter(groups_below(process::getpid()));
        signals.iter().for_each(|&signal| self.signal_own_group(signal));
        others.extend(groups_below(process::getpid()));
        for group in others.into_iter().filter(|&group| Some(group) != self.group) {
            signals.iter().for_each(|&signal| _ = process::kill_process_group(group, signal));
        }
    }

    fn signal_own_group(&self, signal: Signal) {
        match (self.job, self.group) {
            (Some(job), _) => signal_group(job, signal),
            (None, Some(group)) => _ = process::kill_process_group(group, signal),
            (None, None) => {}
        }
    }

    /// Returns whether any of the job is left.
    fn reap(&mut self) -> bool {
        let has_child = loop {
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
                Ok(Some(_)) => {}
                Err(Errno::CHILD) => break false,
                Ok(None) | Err(_) => break true,
            }
        };
        // Without a subreaper orphans go to init, and only their group tells of them.
        self.group.take_if(|group| {
            self.job.is_none() && process::test_kill_process_group(*group).is_err()
        });
        has_child || self.group.is_some()
    }

    fn report(&self, report: &Report) {
        // A node that is dead needs none.
        let _ = self.node.send(report);
    }
}
