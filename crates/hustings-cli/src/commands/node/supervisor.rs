//! Running a job only while a lease is valid. The lease is that of the leadership or of a key.
//!
//! ```text
//! start ─┬─ signal, recall, failing renewals or checks ─ ask to end ─ grace ─┬─ kill ─ release
//!        └─ the command ends, or the deadline is near ───────────────────────┘
//! ```

use std::fmt;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use hustings::service::{Lease, Loss, Node, Release};
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::health::{Health, HealthCheck};
use super::job::{self, Deadlines, Job, Report, Request, Signal, Signals};

/// The job is killed when this part of the lease is left, to be dead by the deadline.
const KILL_PART: u32 = 20;
/// It is asked to end when this part is left. A renewal is then overdue by half a lease.
const TERMINATE_PART: u32 = 5;
/// The watchdog hears of a renewal within this part of the lease, and of a new neighbour within that time.
const LOOK_PART: u32 = 50;
const LONGEST_STEP: Duration = Duration::from_millis(100);
/// A job that is not dead this long after it was killed is worth a warning.
const DYING: Duration = Duration::from_secs(1);
/// The service would give up the lease as the grace period ends, though the command may never be
/// dead. It is told to wait this much longer, a century, so that the supervisor decides.
pub(crate) const TIME_TO_KILL: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

/// It must have the main thread, which must never block, on a runtime that the node does not share.
pub(crate) struct Supervisor {
    signals: Signals,
    /// Without one it only holds leases.
    job: Option<Job>,
    grace: Duration,
    health: Option<HealthCheck>,
    serving: watch::Sender<Option<Lease>>,
}

/// Why a run ended.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    /// This process was asked to stop, and the command then ended with this status, if by itself.
    Signalled(Option<u8>),
    /// The command has ended unasked, with this status.
    Done(u8),
    Lost(Loss),
    Unhealthy,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signalled(_) => Loss::Stopped.fmt(f),
            Self::Done(status) => write!(f, "the command ended with status {status}"),
            Self::Lost(loss) => loss.fmt(f),
            Self::Unhealthy => f.write_str("the command failed its health checks"),
        }
    }
}

impl Supervisor {
    /// From now on signals no longer end the process, but come to [`stopped`](Self::stopped) or
    /// [`supervise`](Self::supervise). A job that is asked to end has `grace` to do so.
    pub(crate) fn new(job: Option<Job>, grace: Duration) -> anyhow::Result<Self> {
        Ok(Self {
            signals: Signals::listen()?,
            job,
            grace,
            health: None,
            serving: Default::default(),
        })
    }

    pub(crate) fn health_check(self, health: Option<HealthCheck>) -> Self {
        Self { health, ..self }
    }

    /// Follows the lease under which the job runs, for as long as it has not been asked to end.
    pub(crate) fn serving(&self) -> watch::Receiver<Option<Lease>> {
        self.serving.subscribe()
    }

    pub(crate) fn has_job(&self) -> bool {
        self.job.is_some()
    }

    /// To be awaited while no job runs. Waits for a signal to stop; cancelling it loses none.
    pub(crate) async fn stopped(&mut self) -> anyhow::Result<()> {
        let is_at_terminal = self.job.as_ref().is_some_and(Job::is_at_terminal);
        // Those that are meant for the job find none, but it must not start at a terminal that has closed.
        let signalled = async {
            while let Request::Forward(signal) = self.signals.next().await {
                if is_at_terminal && signal == Signal::HUP {
                    break;
                }
            }
        };
        match &mut self.job {
            Some(job) => tokio::select! {
                () = signalled => {}
                error = job.stand_by() => return Err(error),
            },
            None => signalled.await,
        }
        Ok(())
    }

    /// See [`Signals::die_if_interrupted`].
    pub(crate) fn die_if_interrupted(self, was_fatal: bool) {
        drop(self.job);
        self.signals.die_if_interrupted(was_fatal);
    }

    /// Runs the job under `lease`, with `HUSTINGS_TOKEN` and `variables` set. When this returns,
    /// even with an error, the job is dead or the lease has run out, so the lease may be released.
    /// Do not cancel it.
    pub(crate) async fn supervise(
        &mut self,
        node: &Node,
        lease: &Lease,
        mut variables: Vec<(&str, String)>,
    ) -> anyhow::Result<Ending> {
        let Self { signals, job, grace, health, serving } = self;
        serving.send_replace(Some(lease.clone()));
        let Some(job) = job else { return Ok(hold(signals, lease).await) };
        variables.push(("HUSTINGS_TOKEN", lease.token().to_string()));
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let mut run =
            Run { job, lease, serving, grace: *grace, span: Duration::ZERO, stopping: None };
        let mut ending = run.watch(node, variables, signals, Health::new(health.as_ref())).await;
        serving.send_replace(None);
        if timeout(DYING, job.kill()).await.is_err() {
            outlast(job, lease, signals, &mut ending).await;
        }
        ending
    }
}

/// Keeps the lease until a job that could not be killed has ended. If the lease runs out meanwhile,
/// this still waits, so that no second copy starts here, unless the process is asked to stop.
async fn outlast(
    job: &mut Job,
    lease: &Lease,
    signals: &mut Signals,
    ending: &mut anyhow::Result<Ending>,
) {
    warn(format!(
        "cannot kill what is left of the command ({}), which may belong to another user; \
         keeping the lease until it has ended",
        job.survivors().join(", ")
    ));
    let mut is_asked = matches!(ending, Ok(Ending::Signalled(_)));
    let mut gone = pin!(job.kill());
    while !(is_asked && lease.remaining().is_zero()) {
        tokio::select! {
            () = &mut gone => return,
            request = signals.next() => if !matches!(request, Request::Forward(_)) {
                is_asked = true;
                match ending {
                    Ok(Ending::Done(status)) => *ending = Ok(Ending::Signalled(Some(*status))),
                    Ok(Ending::Lost(_) | Ending::Unhealthy) => *ending = Ok(Ending::Signalled(None)),
                    Ok(Ending::Signalled(_)) | Err(_) => {}
                }
            },
            () = sleep(LONGEST_STEP) => {}
        }
    }
    warn("the lease has run out, and a part of the command still runs".into());
}

async fn hold(signals: &mut Signals, lease: &Lease) -> Ending {
    loop {
        tokio::select! {
            biased;
            request = signals.next() => if !matches!(request, Request::Forward(_)) {
                return Ending::Signalled(None);
            },
            loss = lease.lost() => return Ending::Lost(loss),
        }
    }
}

/// Stderr can block, which must hold up neither the kill nor the hand-over.
fn warn(text: String) {
    spawn_blocking(move || tracing::warn!("{text}"));
}

/// One run of the job.
struct Run<'a> {
    job: &'a mut Job,
    lease: &'a Lease,
    serving: &'a watch::Sender<Option<Lease>>,
    grace: Duration,
    /// The most that was ever left of the lease, which is about its length.
    span: Duration,
    /// Why the job was asked to end, and when.
    stopping: Option<(Ending, Instant)>,
}

impl Run<'_> {
    /// Returns when whatever is left of the job has to be killed.
    async fn watch(
        &mut self,
        node: &Node,
        variables: Vec<(String, String)>,
        signals: &mut Signals,
        mut health: Health<'_>,
    ) -> anyhow::Result<Ending> {
        let (mut told, mut status) = (self.deadlines(), None);
        let mut release = Release::of(node);
        self.job.start(variables, told, release.clone())?;
        loop {
            let deadlines = self.deadlines();
            let Some(spare) = deadlines.kill.checked_sub(job::now()) else { break };
            let step = (self.span / LOOK_PART).min(LONGEST_STEP);
            let latest = Release::of(node);
            if latest != release {
                release = latest.clone();
                self.job.on_death(latest)?;
            }
            if deadlines.kill > told.kill + step {
                told = deadlines;
                self.job.extend(told)?;
            }
            let is_running = self.stopping.is_none();
            let grace_ends = self.stopping.and_then(|(_, since)| since.checked_add(self.grace));
            tokio::select! {
                biased;
                request = signals.next() => match request {
                    Request::Stop(signal) => self.stop(Ending::Signalled(None), signal)?,
                    Request::Interrupt => {
                        self.begin_stopping(Ending::Signalled(None));
                        self.job.interrupt()?;
                    }
                    Request::Forward(signal) => self.job.forward(signal)?,
                },
                report = self.job.report() => match report? {
                    Report::Ended(status) if is_running => return Ok(Ending::Done(status)),
                    Report::Ended(code) => status = Some(code),
                    Report::Expiring => {
                        self.serving.send_replace(None);
                        self.stopping.get_or_insert((Ending::Lost(Loss::Expired), Instant::now()));
                    }
                    Report::Healthy => health.pass(),
                    Report::Gone => break,
                },
                loss = self.lease.lost(), if is_running => self.stop(Ending::Lost(loss), Signal::TERM)?,
                script = health.next(), if is_running => match script {
                    Some(script) => self.job.check(script)?,
                    None => self.stop(Ending::Unhealthy, Signal::TERM)?,
                },
                () = at(grace_ends) => {
                    warn(format!("killing the command after {:?} of grace", self.grace));
                    break;
                }
                // In short steps, because a lease can end early and timers stand still in a suspend.
                () = sleep(spare.min(step)) => {}
            }
        }
        Ok(match self.stopping {
            Some((Ending::Signalled(_), _)) => Ending::Signalled(status),
            Some((ending, _)) => ending,
            None => Ending::Lost(Loss::Expired),
        })
    }

    fn stop(&mut self, why: Ending, signal: Signal) -> anyhow::Result<()> {
        self.begin_stopping(why);
        self.job.stop(signal)
    }

    fn begin_stopping(&mut self, why: Ending) {
        self.stopping = Some((why, self.stopping.map_or_else(Instant::now, |(_, since)| since)));
        self.serving.send_replace(None);
    }

    fn deadlines(&mut self) -> Deadlines {
        // In this order, a pause between the two readings makes the deadline earlier.
        let (now, left) = (job::now(), self.lease.remaining());
        self.span = self.span.max(left);
        let kill = (now + left).saturating_sub(self.span / KILL_PART);
        let notice = (self.span / TERMINATE_PART - self.span / KILL_PART).min(self.grace);
        Deadlines { terminate: kill.saturating_sub(notice), kill }
    }
}

async fn at(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => pending().await,
    }
}
