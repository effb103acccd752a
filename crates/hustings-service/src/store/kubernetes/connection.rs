//! The calls to the API server.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, StreamExt, TryStreamExt};
use hustings_proto::WatchUpdate;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{DeleteParams, ListParams, PostParams, Preconditions, WatchParams};
use kube::{Api, Client, Error, ResourceExt};

use super::lease::{self, apparent_age, duration, holder, holder_name, identity};
use super::observer::{Leases, Observed, Observer};
use super::settings::Target;
use crate::store::seam::{
    Claim, Failure, LEADER, SessionId, Standing, Store, root_cause, tell_all,
};

/// A key's Lease is deleted once it has been out of use for this long.
const IDLE: Duration = Duration::from_secs(600);

pub(in crate::store) struct Connection {
    target: Target,
    api: Api<Lease>,
    observer: Observer,
    /// For the leader's Lease, and for the keys'.
    watches: [(WatchParams, String); 2],
}

/// The version of a Lease that the observer has, and whether that is held.
type State = Option<(Option<String>, bool)>;

fn state(seen: Option<&Observed>) -> State {
    seen.map(|seen| (seen.lease.resource_version(), seen.is_held()))
}

impl Connection {
    async fn to(target: &Target) -> Result<Self, Failure> {
        let api = Api::namespaced(Client::try_from(target.config.clone())?, &target.namespace);
        let (observer, (leader, keys)) = (Observer::default(), target.names.selectors());
        let leader = observer.list(&api, ListParams::default().fields(&leader)).await?;
        let keys = observer.list(&api, ListParams::default().labels(&keys)).await?;
        Ok(Self { target: target.clone(), api, observer, watches: [leader, keys] })
    }

    /// Returns false if the Lease has changed or gone since it was read. It carries its `uid`,
    /// without which an update would make a deleted Lease again.
    async fn update(&self, lease: &Lease) -> Result<bool, Failure> {
        match self.api.replace(&lease.name_any(), &PostParams::default(), lease).await {
            Err(Error::Api(status)) if [404, 409].contains(&status.code) => Ok(false),
            updated => Ok(updated.map(|_| true)?),
        }
    }

    /// Changes the claim's Lease. Returns false if that is not the claim's to change.
    async fn edit(
        &self,
        claim: &Claim,
        is_mine: impl Fn(&Lease) -> bool + Copy,
        edit: impl Fn(&mut Lease),
    ) -> Result<bool, Failure> {
        let name = self.target.names.of(&claim.key);
        let mut known = self.observer.get(&name).map(|seen| (*seen.lease).clone()).filter(is_mine);
        loop {
            if known.is_none() {
                known = self.api.get_opt(&name).await?.filter(is_mine);
            }
            let Some(mut lease) = known.take() else { return Ok(false) };
            edit(&mut lease);
            if self.update(&lease).await? {
                return Ok(true);
            }
        }
    }

    /// Deletes the Leases of keys that are out of use. Whatever fails is left for the next time.
    async fn sweep(&self) -> Infallible {
        let leader = self.target.names.of(LEADER);
        loop {
            for (name, seen) in self.observer.all() {
                if name == leader || seen.is_held() || apparent_age(&seen.lease) < IDLE {
                    continue;
                }
                let (resource_version, uid) = (seen.lease.resource_version(), seen.lease.uid());
                let unchanged = Preconditions { resource_version, uid };
                let deleted =
                    self.api.delete(&name, &DeleteParams::default().preconditions(unchanged)).await;
                if matches!(deleted, Err(Error::Api(status)) if status.code == 404) {
                    self.observer.forget(&seen.lease);
                }
            }
            tokio::time::sleep(IDLE / 10).await;
        }
    }
}

/// The Lease of the holder that stands in the way, given the one `found` just now.
fn rival<'a>(found: Option<&'a Lease>, seen: Option<&'a Observed>) -> Option<&'a Lease> {
    match seen {
        // It was deleted under its holder.
        Some(seen)
            if seen.is_held() && found.is_none_or(|found| found.uid() != seen.lease.uid()) =>
        {
            Some(&seen.lease)
        }
        Some(seen)
            if !seen.is_held()
                && found.is_some_and(|found| lease::is_unchanged(&seen.lease, found)) =>
        {
            None
        }
        _ => found.filter(|found| holder(found).is_some()),
    }
}

impl Store for Connection {
    type Target = Target;
    /// What the observer had before the claim was made.
    type Place = State;

    const NAME: &str = "Kubernetes";
    const MAX_CLAIMS: usize = 256;
    const MAX_IN_FLIGHT: usize = 8;

    async fn connect(target: &Target) -> Result<Self, Failure> {
        Self::to(target).await.map_err(|failure| failure.at(target))
    }

    fn address(&self) -> &str {
        &self.target.address
    }

    async fn maintain(&self) -> Result<Infallible, Failure> {
        let [leader, keys] = self.watches.clone();
        tokio::select! {
            failed = self.observer.follow(&self.api, leader) => failed,
            failed = self.observer.follow(&self.api, keys) => failed,
            never = self.sweep() => Ok(never),
        }
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.api.get_opt(&self.target.names.of(LEADER)).await?;
        Ok(())
    }

    async fn open(&self, _: SessionId, lease: Duration) -> Result<Duration, Failure> {
        Ok(lease)
    }

    async fn renew(
        &self,
        session: SessionId,
        length: Duration,
        held: &[Arc<Claim>],
    ) -> Result<Option<Vec<u64>>, Failure> {
        let mut renewals = Vec::new();
        for claim in held {
            renewals.push(async move {
                let me = identity(session, claim);
                let is_mine = |lease: &Lease| holder(lease) == Some(&me);
                let is_kept =
                    self.edit(claim, is_mine, |lease| lease::renew(lease, length)).await?;
                Ok::<_, Failure>((!is_kept).then_some(claim.number))
            });
        }
        let gone: Vec<_> = stream::iter(renewals).buffer_unordered(16).try_collect().await?;
        Ok(Some(gone.into_iter().flatten().collect()))
    }

    async fn close(&self, _: SessionId) -> Result<(), Failure> {
        Ok(())
    }

    async fn claim(
        &self,
        session: SessionId,
        length: Duration,
        claim: &Claim,
        floor: u64,
    ) -> Result<Standing<State>, Failure> {
        let (names, me) = (&self.target.names, identity(session, claim));
        let name = names.of(&claim.key);
        loop {
            let seen = self.observer.get(&name);
            let before = state(seen.as_ref());
            let found = self.api.get_opt(&name).await?;
            if let Some(rival) = rival(found.as_ref(), seen.as_ref())
                && let Some(other) = holder(rival).filter(|&other| other != me)
            {
                if found.as_ref() == Some(rival) && lease::lacks_waiter(rival, claim) {
                    let mut wanted = rival.clone();
                    lease::want(&mut wanted, &me);
                    if !self.update(&wanted).await? {
                        continue;
                    }
                }
                // Even a caller who would not wait must watch a holder that seems dead. Otherwise
                // a job that only ever tries would never run again after a crash.
                let is_alive = apparent_age(rival) < duration(rival)
                    || seen.as_ref().is_some_and(|seen| seen.has_changed);
                let is_busy = is_alive && !claim.wait;
                return Ok(if is_busy {
                    Standing::Busy(holder_name(other))
                } else {
                    Standing::Waits(before)
                });
            }
            // It is made vacant first, since the token comes from what the server adds to it.
            let mut lease = match found {
                Some(lease) => lease,
                None => {
                    match self.api.create(&PostParams::default(), &names.vacant(&claim.key)).await {
                        Err(Error::Api(status)) if status.code == 409 => continue,
                        created => created?,
                    }
                }
            };
            if holder(&lease) != Some(&me) {
                lease::take(&mut lease, &me, claim, floor);
            }
            lease::renew(&mut lease, length);
            if self.update(&lease).await? {
                return Ok(Standing::Holds(lease::token(&lease)));
            }
        }
    }

    async fn wait(
        &self,
        _: SessionId,
        claim: &Claim,
        before: State,
    ) -> Result<Option<u64>, Failure> {
        let name = self.target.names.of(&claim.key);
        let is_news = |leases: &Leases| {
            let seen = leases.get(&name);
            let must_wait = |seen: &Observed| {
                claim.wait && seen.is_held() && !lease::lacks_waiter(&seen.lease, claim)
            };
            (state(seen) != before && !seen.is_some_and(must_wait)).then_some(None)
        };
        Ok(self.observer.until(is_news).await)
    }

    async fn release(&self, session: SessionId, claim: &Claim) -> Result<(), Failure> {
        let me = identity(session, claim);
        let is_mine = |lease: &Lease| [holder(lease), lease::waiter(lease)].contains(&Some(&me));
        self.edit(claim, is_mine, |lease| lease::give_up(lease, &me)).await.map(drop)
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        let mut told = None;
        let held = |seen: &Observed| {
            let key = self.target.names.key(&seen.lease).filter(|key| key.starts_with(prefix))?;
            Some((key, lease::info(&seen.lease).filter(|_| seen.is_held())?))
        };
        let look = |leases: &Leases| {
            tell_all(leases.values().filter_map(held).collect(), &mut told, tell);
            None
        };
        self.observer.until(look).await
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let is_login =
            |error: &(dyn std::error::Error + 'static)| error.is::<kube::client::AuthError>();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        match &error {
            Error::Api(status) if status.code == 401 => Self::broken("it refuses the credentials"),
            Error::Api(status) if status.code < 500 => Self::refusal(&status.message),
            Error::Api(status) => Self::broken(&status.message),
            // Its text may hold what a credential plugin was given, or has printed.
            _ if causes.into_iter().any(is_login) => {
                Self::broken("cannot get the credentials; see whether `kubectl get leases` can")
            }
            error => Self::broken(root_cause(error)),
        }
    }
}
