//! Watching a cluster's Leases, to know for how long each of their entries has not changed.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::{Api, Error, ResourceExt};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::entries::{self, Entry};
use super::lease::token;
use crate::store::seam::Failure;

/// The server ends a watch after this long, so one that lasts much longer has gone silent.
const WATCH_SECONDS: u32 = 30;

pub(super) type Leases = BTreeMap<String, Observed>;

#[derive(Clone)]
pub(super) struct Observed {
    pub(super) lease: Arc<Lease>,
    entries: Vec<Sighting>,
}

/// One version of an entry.
#[derive(Clone)]
struct Sighting {
    entry: Entry,
    /// Its duration from when it was first seen, which is after it was written.
    expires: Instant,
    /// Whether this node saw it arrive, and did not just find it there.
    is_news: bool,
}

impl Observed {
    /// The entries that have not expired.
    pub(super) fn live(&self) -> impl Iterator<Item = &Entry> + Clone {
        let now = Instant::now();
        self.entries.iter().filter(move |it| now < it.expires).map(|it| &it.entry)
    }

    pub(super) fn is_held(&self) -> bool {
        self.live().next().is_some()
    }

    /// Whether this very version of an entry has been seen to last its duration.
    pub(super) fn has_expired(&self, entry: &Entry) -> bool {
        self.sighting(entry).is_some_and(|it| Instant::now() >= it.expires)
    }

    /// Whether its writer has been seen at work.
    pub(super) fn has_changed(&self, entry: &Entry) -> bool {
        self.entries.iter().any(|it| it.entry.identity == entry.identity && it.is_news)
    }

    fn sighting(&self, entry: &Entry) -> Option<&Sighting> {
        self.entries.iter().find(|it| it.entry == *entry)
    }
}

/// A Lease that is deleted while it is held stays here, since its holder does not know yet.
#[derive(Clone, Default)]
pub(super) struct Observer(watch::Sender<Leases>);

impl Observer {
    pub(super) fn get(&self, name: &str) -> Option<Observed> {
        self.0.borrow().get(name).cloned()
    }

    pub(super) fn all(&self) -> Leases {
        self.0.borrow().clone()
    }

    /// The highest token in any key's Lease, and that Lease's name.
    pub(super) fn highest_token(&self, leader: &str) -> Option<(u64, String)> {
        let leases = self.0.borrow();
        let keys = leases.iter().filter(|(name, _)| *name != leader);
        let (token, name) = keys.map(|(name, seen)| (token(&seen.lease), name)).max()?;
        Some((token, name.clone()))
    }

    /// Forgets this version of a Lease, which is known to be gone.
    pub(super) fn forget(&self, gone: &Lease) {
        self.0.send_modify(|leases| {
            let name = gone.name_any();
            if leases.get(&name).is_some_and(|seen| *seen.lease == *gone) {
                leases.remove(&name);
            }
        });
    }

    /// Waits until `look` finds something, and has it look whenever a Lease changes or expires.
    pub(super) async fn until<T>(&self, mut look: impl FnMut(&Leases) -> Option<T>) -> T {
        let mut changes = self.0.subscribe();
        loop {
            let next_expiry = {
                let (now, leases) = (Instant::now(), changes.borrow_and_update());
                if let Some(found) = look(&leases) {
                    return found;
                }
                let entries = leases.values().flat_map(|seen| &seen.entries);
                entries.map(|it| it.expires).filter(|&at| at > now).min()
            };
            match next_expiry {
                Some(at) => _ = timeout_at(at, changes.changed()).await,
                None => _ = changes.changed().await,
            }
        }
    }

    /// Reads the Leases that are selected. Returns how to follow them, and from which version.
    pub(super) async fn list(
        &self,
        api: &Api<Lease>,
        selection: ListParams,
    ) -> Result<(WatchParams, String), Error> {
        let list = api.list(&selection).await?;
        list.items.into_iter().for_each(|lease| self.put(lease, false));
        let ListParams { label_selector, field_selector, .. } = selection;
        let watch = WatchParams { label_selector, field_selector, ..WatchParams::default() };
        Ok((watch.timeout(WATCH_SECONDS), list.metadata.resource_version.unwrap_or_default()))
    }

    pub(super) async fn follow(
        &self,
        api: impl Fn() -> Api<Lease>,
        (selection, mut version): (WatchParams, String),
    ) -> Result<Infallible, Failure> {
        let limit = Duration::from_secs(u64::from(WATCH_SECONDS) + 10);
        loop {
            let watch = async {
                let mut events = std::pin::pin!(api().watch(&selection, &version).await?);
                // A balancer cuts a watch that is idle. If the server is gone, the next one fails.
                while let Some(event) = events.try_next().await.or_else(|error| match error {
                    Error::ReadEvents(_) => Ok(None),
                    error => Err(error),
                })? {
                    version = self.handle_event(event)?;
                }
                Ok::<_, Failure>(())
            };
            timeout(limit, watch).await.map_err(|_| Failure::silence(limit))??;
            // A server that is shutting down ends each watch at once.
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// Returns the version to go on from.
    fn handle_event(&self, event: WatchEvent<Lease>) -> Result<String, Failure> {
        let version = |lease: &Lease| lease.resource_version().unwrap_or_default();
        match event {
            WatchEvent::Added(lease) | WatchEvent::Modified(lease) => {
                let version = version(&lease);
                self.put(lease, true);
                Ok(version)
            }
            WatchEvent::Deleted(lease) => {
                if let Some(seen) = self.get(&lease.name_any()).filter(|seen| !seen.is_held()) {
                    self.forget(&seen.lease);
                }
                Ok(version(&lease))
            }
            WatchEvent::Bookmark(bookmark) => Ok(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => Err(Failure::broken(status.message)),
        }
    }

    fn put(&self, lease: Lease, is_news: bool) {
        let old = self.get(&lease.name_any()).filter(|old| old.lease.uid() == lease.uid());
        let sight = |entry: Entry| match old.as_ref().and_then(|old| old.sighting(&entry)) {
            Some(earlier) => earlier.clone(),
            None => Sighting { expires: Instant::now() + entry.duration(), entry, is_news },
        };
        let entries = entries::read(&lease).into_iter().map(sight).collect();
        let seen = Observed { lease: Arc::new(lease), entries };
        self.0.send_modify(|leases| drop(leases.insert(seen.lease.name_any(), seen)));
    }
}
