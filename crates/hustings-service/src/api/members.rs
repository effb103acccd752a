//! Listing the members that are alive. Each holds a key with its name, so this needs nothing but
//! keys.

use hustings_proto::{Key, Limit};
use tokio::runtime::Handle;

use super::key_watch::KeyWatch;
use super::node::Node;
use crate::error::Error;
use crate::key_space::MEMBERS;

impl Node {
    /// Follows who is here. Each key of the watch is a member's name, and its value is what that
    /// member [advertises](crate::NodeBuilder::advertise).
    ///
    /// A node is a member from its start if it advertises something, and otherwise from its first
    /// call of this method. So a node that only votes is none. A member that shuts down is gone at
    /// once, and one that dies or is cut off after about a lease.
    ///
    /// This returns once the watch shows this node. If it is cancelled, the node is a member all
    /// the same.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::builder(&"complete:3".parse()?).advertise("n1", "10.0.0.7:80").start()?;
    /// let mut members = cluster.node("n0")?.members().await?;
    /// let here = members.wait_for(|here| here.len() == 2).await?;
    /// assert_eq!(here.get("n1").unwrap().value(), "10.0.0.7:80");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::KeyLimit`], [`Error::StoreLimit`] or [`Error::Stopped`].
    pub async fn members(&self) -> Result<KeyWatch, Error> {
        let mut refusal = self.shared.enrolment.1.subscribe();
        self.shared.enrolment.1.send_replace(None);
        self.enrol(&Handle::try_current().map_err(|_| Error::NoRuntime)?);
        let members = self.watch_prefix(MEMBERS.into(), MEMBERS.into()).await?;
        if !self.shared.config.settings.is_client {
            let mut members = members.clone();
            tokio::select! {
                biased;
                shown = members.wait_for(|members| members.get(self.name()).is_some()) => drop(shown?),
                Ok(error) = refusal.wait_for(Option::is_some) => error.clone().map_or(Ok(()), Err)?,
            }
        }
        Ok(members)
    }

    /// To be called as the node starts.
    pub(crate) fn enrol_if_advertising(&self, runtime: &Handle) {
        if !self.shared.config.settings.advertised.is_empty() {
            self.enrol(runtime);
        }
    }

    /// Starts the task that keeps this node a member until it stops, unless that is running.
    fn enrol(&self, runtime: &Handle) {
        if !self.shared.config.settings.is_client {
            let node = Self::unowned(self.shared.clone());
            self.shared.enrolment.0.call_once(|| drop(runtime.spawn(node.stay_a_member())));
        }
    }

    async fn stay_a_member(self) {
        let key = Key::from([MEMBERS, self.name()].concat());
        loop {
            match self
                .take_key(&key, &self.shared.config.settings.advertised, Limit::ONE, true)
                .await
            {
                Ok(guard) => drop(guard.lease().stopped().await),
                // It tries again after a lease, or as soon as somebody asks for the members.
                Err(error @ (Error::KeyLimit(_) | Error::StoreLimit { .. })) => {
                    let refusal = &self.shared.enrolment.1;
                    refusal.send_replace(Some(error));
                    let asked =
                        async { refusal.subscribe().wait_for(Option::is_none).await.is_ok() };
                    let _ = tokio::time::timeout(self.shared.config.lease(), asked).await;
                }
                Err(_) => return,
            }
        }
    }
}
