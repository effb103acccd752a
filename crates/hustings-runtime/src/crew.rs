//! Spawning a run's tasks, and knowing when the last has gone.

use std::convert::Infallible;
use std::sync::Arc;

use tokio::sync::oneshot;

/// Lighter than a `JoinSet`, which allocates for each task. The tasks must end by themselves.
pub(crate) struct Crew {
    badge: Badge,
    all_gone: oneshot::Receiver<Infallible>,
}

/// Held by each task for as long as it lives.
pub(crate) type Badge = Arc<oneshot::Sender<Infallible>>;

impl Crew {
    pub(crate) fn new() -> Self {
        let (badge, all_gone) = oneshot::channel();
        Self { badge: Arc::new(badge), all_gone }
    }

    pub(crate) fn spawn<F>(&self, task: impl FnOnce(Badge) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        tokio::spawn(task(Arc::clone(&self.badge)));
    }

    pub(crate) async fn gone(self) {
        drop(self.badge);
        let Err(_closed) = self.all_gone.await;
    }
}
