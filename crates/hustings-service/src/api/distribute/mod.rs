//! Spreading keys over the nodes that are alive. This needs nothing but keys and watches.
//!
//! Each node that takes part, a *worker*, holds a key that marks it as present, and watches the
//! other workers' such keys. From that list each works out the same [placement], with no
//! coordinator. The placement only says who should *ask* for a key. A key's work runs only while
//! the key itself is held. So nodes that disagree may spread the keys unevenly, but never run one
//! key's work twice.

mod job;
mod key_set;
mod placement;
mod share;
mod workers;

use std::convert::Infallible;

use self::job::Group;
pub use self::key_set::KeySet;
use self::share::Share;
use super::lease::Lease;
use super::node::Node;
use crate::error::Error;
use crate::metrics::GroupMetrics;

impl Node {
    /// Spreads `keys` evenly over the nodes that make this call with the same `group`, and runs
    /// `work` for each key that falls to this node, as a task of its own. It ends only with an error.
    ///
    /// The work for `KEY` runs under the ordinary key `GROUP/KEY`, whose value is what the node
    /// [advertises](crate::NodeBuilder::advertise). So no two nodes run it at once, and
    /// [`watch_keys`](Self::watch_keys) shows where it runs. When a key moves or leaves the set, or the
    /// node stops, its work can [wind down](Lease::lost) before the key is freed.
    ///
    /// Work that finishes keeps its key, and is begun again only under a new grant. Work that panics
    /// is begun again after a pause, which grows from 0.1 s to 30 s. A key that cannot be taken, since
    /// its name is too long or the store allows the node no more, is passed over and tried again later.
    /// Both are logged and counted in the metrics, and the other keys run on.
    ///
    /// The keys of a node that stops are taken over at once, and those of one that dies after about
    /// a lease. A newcomer gets its share once it has [settled](crate::NodeBuilder::settle_time), and no
    /// node then has over a quarter more than the mean, rounded up. Give all nodes the same keys: while
    /// their sets differ every key still runs, but less evenly.
    ///
    /// Cancelling this aborts the tasks, and the other nodes take their keys. To let the work wind down,
    /// call [`shutdown`](Self::shutdown) first.
    ///
    /// ```
    /// # use hustings_service::{Cluster, KeySet};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"complete:3".parse()?)?;
    /// let tenants = KeySet::from(["acme", "globex"]);
    /// for node in cluster.nodes() {
    ///     let tenants = tenants.clone();
    ///     tokio::spawn(async move {
    ///         let job = |tenant, lease: hustings_service::Lease| async move {
    ///             println!("serving {tenant} with token {}", lease.token());
    ///         };
    ///         node.distribute("tenants", tenants, job).await
    ///     });
    /// }
    /// tenants.insert("initech");
    /// let mut running = cluster.node("n0")?.watch_keys("tenants/").await?;
    /// running.wait_for(|keys| keys.len() == 3).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Stopped`], once all work has ended. [`Error::BadGroup`] or [`Error::KeyTooLong`] for the
    /// group's name, and [`Error::KeyLimit`] if the node can watch no more keys.
    pub async fn distribute<F: Future<Output = ()> + Send + 'static>(
        &self,
        group: impl AsRef<str>,
        keys: impl Into<KeySet>,
        work: impl Fn(String, Lease) -> F + Send + Sync + 'static,
    ) -> Result<Infallible, Error> {
        let (name, keys) = (group.as_ref().to_owned(), keys.into());
        if name.contains('/') {
            return Err(Error::BadGroup { group: name });
        }
        let GroupMetrics { panics, shortfall } =
            GroupMetrics::register(self.shared.config.name(), &name);
        Err(Share::new(Group { node: self.clone(), name, work, panics }, shortfall)
            .run(&keys)
            .await)
    }
}
