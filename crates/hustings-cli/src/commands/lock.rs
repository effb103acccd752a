//! `hustings lock`

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use hustings::service::{Error, KeyGuard, Node, NodeBuilder};
use tokio::runtime::Builder;
use tokio::time::{Instant, sleep};

use super::node::job::Job;
use super::node::nesting;
use super::node::streams::Streams;
use super::node::supervisor::{Ending, Supervisor, TIME_TO_KILL};
use crate::client::ClientSettings;
use crate::{output, store};

/// `EX_TEMPFAIL` of sysexits.h.
const NO_KEY: u8 = 75;
/// The status of a command that has died of SIGINT.
const INTERRUPTED: u8 = 128 + 2;

const AFTER_HELP: &str = "\
This command joins the cluster as a client, so it needs no name, port or disk. \
COMMAND gets its stdin, stdout and terminal, and is killed if a key is lost. \
HUSTINGS_KEY and HUSTINGS_TOKEN are the first key and its fencing token.

Try, with a cluster running:
  hustings lock migration --join 127.0.0.1:7401 -- ./migrate
  hustings lock nightly --join 127.0.0.1:7401 --no-wait --hold 50s -- ./report
  hustings lock uploads --join 127.0.0.1:7401 --limit 4 -- ./upload
  hustings lock account/1 account/2 --join 127.0.0.1:7401 -- ./transfer

Exit status: COMMAND's own, 75 if the key was not granted or was lost, 2 if COMMAND cannot start.";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The key to hold, which may be any text. Several keys are taken together, in an order that cannot deadlock
    #[arg(id = "held-key", value_name = "KEY", required = true)]
    keys: Vec<String>,

    /// Let each key have up to N holders at once, as a semaphore does
    #[arg(long, value_name = "N", default_value_t = 1)]
    limit: usize,

    /// Share each key with any number of other --shared holders, as a read lock does
    #[arg(long, conflicts_with = "limit")]
    shared: bool,

    /// Where some nodes of the cluster listen. One is enough
    #[arg(long, env = "HUSTINGS_JOIN", value_name = "HOST:PORT,…")]
    #[arg(required_unless_present_any = store::FLAGS, value_delimiter = ',')]
    join: Vec<String>,

    /// Give up if the key is not granted in this time [default: wait for ever]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    /// Give up at once if somebody else holds the key
    #[arg(long, conflicts_with = "timeout")]
    no_wait: bool,

    /// Keep the key at least this long, so that a machine whose cron is late does not run COMMAND again
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    hold: Option<Duration>,

    /// How long the key stays held if this process dies. Voters grant at most their --longest-lease [default: 1s, or longer with a store]
    #[arg(long, env = "HUSTINGS_LEASE", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    lease: Option<Duration>,

    /// How long COMMAND has to end after it is asked to
    #[arg(long, env = "HUSTINGS_GRACE", value_name = "TIME", default_value = "10s")]
    #[arg(value_parser = humantime::parse_duration)]
    grace: Duration,

    #[command(flatten)]
    client: ClientSettings,

    /// What to run while the key is held
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let builder =
            self.client.builder(&self.join)?.grace(self.grace.saturating_add(TIME_TO_KILL));
        let builder =
            self.lease.into_iter().fold(builder, NodeBuilder::lease).only_keys(&self.keys);

        // As for `hustings node`, the supervisor has a thread and timers of its own.
        let serving = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let outcome = Builder::new_current_thread().enable_all().build()?.block_on(async {
            let job = Job::new(&self.command, Streams::All, &self.client.tls)?;
            let mut supervisor = Supervisor::new(Some(job), self.grace)?;
            let node = serving.spawn(builder.start()).await??;
            let outcome = self.run(&node, &mut supervisor).await;
            node.shutdown().await;
            supervisor.die_if_interrupted(matches!(outcome, Ok(INTERRUPTED | NO_KEY)));
            outcome
        });
        serving.shutdown_background();
        outcome.map(ExitCode::from)
    }

    async fn run(&self, node: &Node, supervisor: &mut Supervisor) -> anyhow::Result<u8> {
        let limit = (!self.shared).then_some(self.limit);
        let acquired = tokio::select! {
            biased;
            stopped = supervisor.stopped() => return stopped.map(|()| NO_KEY),
            acquired = self.acquire(node) => acquired,
            (key, holder) = nesting::held_by_caller(node, &self.keys, limit) => {
                return Ok(fail(&format!(
                    "{key:?} is held by `{holder}`, under which this command runs, so it would wait \
                     for ever; drop the inner `hustings lock`, or give it another key"
                )));
            }
        };
        let names = Vec::from_iter(self.keys.iter().map(|key| format!("{key:?}")));
        let guards = match acquired {
            Ok(guards) => guards,
            Err(Error::Busy { by }) => {
                return Ok(fail(&format!("`{by}` holds {}", names.join(" or "))));
            }
            Err(error @ (Error::KeyTimeout { .. } | Error::KeyLimit(_))) => {
                return Ok(fail(&error.to_string()));
            }
            Err(full @ Error::TooManyHolders { .. }) if self.shared => {
                return Ok(fail(&full.to_string()));
            }
            Err(error) => return Err(error.into()),
        };
        let granted = Instant::now();
        // A node's keys share one lease, so the first stands for all.
        let guard = &guards[0];
        let enclosing =
            nesting::variable(node, guards.iter().map(|it| (it.key(), it.token())), limit);
        match supervisor
            .supervise(node, guard, vec![("HUSTINGS_KEY", guard.key().into()), enclosing])
            .await?
        {
            Ending::Done(status) => {
                if let Some(hold) = self.hold {
                    tokio::select! {
                        () = sleep(hold.saturating_sub(granted.elapsed())) => {}
                        stopped = supervisor.stopped() => stopped?,
                        _ = guard.lost() => {}
                    }
                }
                Ok(status)
            }
            // Without a status, it outlasted its grace and was killed.
            Ending::Signalled(status) => Ok(status.unwrap_or(128 + 9)),
            ending => Ok(fail(&format!(
                "lost {}, so the command was stopped: {ending}",
                names.join(" and ")
            ))),
        }
    }

    async fn acquire(&self, node: &Node) -> Result<Vec<KeyGuard>, Error> {
        let keys = node.keys(&self.keys);
        let keys = if self.shared { keys.shared() } else { keys.limit(self.limit) };
        match self.timeout {
            Some(timeout) if !timeout.is_zero() => keys.acquire_timeout(timeout).await,
            None if !self.no_wait => keys.acquire().await,
            _ => keys.try_acquire().await,
        }
    }
}

fn fail(reason: &str) -> u8 {
    output::note(output::plain(reason));
    NO_KEY
}
