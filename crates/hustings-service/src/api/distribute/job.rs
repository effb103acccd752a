//! One key's task: it takes the key, and keeps its work running.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures::FutureExt;
use hustings_proto::Limit;
use metrics::Counter;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};
use tracing::Instrument;

use crate::api::keys::users_key;
use crate::api::lease::Lease;
use crate::api::node::Node;
use crate::error::Error;

/// The pause after a panic. It doubles with each, until the work has run for the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// What all the jobs of a node in one group have in common.
pub(super) struct Group<W> {
    pub(super) node: Node,
    pub(super) name: String,
    pub(super) work: W,
    pub(super) panics: Counter,
}

/// A task ends with its key if that could not be taken.
pub(super) type Tasks = JoinSet<Result<(), (String, Error)>>;

/// Dropping it takes the task out of the key's queue, or has its work wind down and free the key.
pub(super) struct Job {
    stop: oneshot::Sender<()>,
    is_granted: Arc<AtomicBool>,
    pub(super) waits: bool,
}

impl Job {
    pub(super) fn is_granted(&self) -> bool {
        self.is_granted.load(Relaxed)
    }

    pub(super) fn is_over(&self) -> bool {
        self.stop.is_closed()
    }
}

impl<W, F> Group<W>
where
    W: Fn(String, Lease) -> F + Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    /// Begins the job for `key`. Unless it `waits`, it ends at once if the key is held.
    pub(super) fn start(self: Arc<Self>, key: String, waits: bool, tasks: &mut Tasks) -> Job {
        let ((stop, mut stopped), is_granted) = (oneshot::channel(), Arc::<AtomicBool>::default());
        let job = Job { stop, is_granted: is_granted.clone(), waits };
        let task = async move {
            let take = async {
                let whole_name = users_key(&format!("{}/{key}", self.name))?;
                let value = &self.node.shared.config.settings.advertised;
                self.node.take_key(&whole_name, value, Limit::ONE, waits).await
            };
            let guard = tokio::select! {
                biased;
                _ = &mut stopped => return Ok(()),
                guard = take => guard.map_err(|error| (key.clone(), error))?,
            };
            is_granted.store(true, Relaxed);
            let recall = async {
                let _ = stopped.await;
                guard.recall();
                pending().await
            };
            tokio::select! {
                _ = guard.run(|lease| self.keep_running(&key, lease)) => Ok(()),
                never = recall => never,
            }
        };
        tasks.spawn(task.in_current_span());
        job
    }

    /// Runs the work, and again after each panic. Work that has finished keeps its key.
    ///
    /// So does work that panics, since on another node it would most likely panic too.
    async fn keep_running(&self, key: &str, lease: Lease) {
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let work = async { (self.work)(key.to_owned(), lease.clone()).await };
            let Err(panic) = AssertUnwindSafe(work).catch_unwind().await else { break };
            if began.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or_else(|| panic.downcast_ref().copied());
            self.panics.increment(1);
            tracing::error!(
                group = self.name,
                key,
                panic = message,
                "the work for a key has panicked, and starts again in {pause:?}"
            );
            if timeout(pause, lease.stopped()).await.is_ok() {
                break;
            }
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
        lease.stopped().await;
    }
}
