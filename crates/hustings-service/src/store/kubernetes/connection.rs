//! The calls to the API server.

use std::convert::Infallible;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::stream::{self, StreamExt, TryStreamExt};
use hustings_proto::{Batch, Claim, LEADER, Renewal, SessionId, Standing, StoreKind, WatchUpdate};
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{DeleteParams, ListParams, PostParams, Preconditions, WatchParams};
use kube::{Api, Error, ResourceExt};
use tokio::time::{Instant, sleep, sleep_until};

use super::credentials::{Credentials, PROVIDER_ADVICE};
use super::lease::{self, apparent_age, duration, holder, holder_name, identity};
use super::observer::{Leases, Observed};
use super::settings::Target;
use super::transport::{self, ServerClock};
use crate::store::seam::{
    CONNECT_LIMIT, Failure, Store, is_bad_certificate, root_cause, step_by_step, tell_all, within,
};
use crate::sync::lock;

/// A key's Lease is deleted once it has been out of use for this long.
const IDLE: Duration = Duration::from_secs(600);

pub(in crate::store) struct Connection {
    target: Target,
    /// Replaced whenever the credentials are.
    api: Mutex<Api<Lease>>,
    clock: ServerClock,
    /// For the leader's Lease, and for the keys'.
    watches: [(WatchParams, String); 2],
}

/// A digest of which version of a Lease the observer has, and of whether that is held. A waiter's
/// place is this, as it was before the claim was made.
fn state(seen: Option<&Observed>) -> u64 {
    let state = seen.map(|seen| (seen.lease.resource_version(), seen.is_held()));
    BuildHasherDefault::<DefaultHasher>::new().hash_one(state)
}

fn api(
    target: &Target,
    credentials: &Credentials,
    clock: &ServerClock,
) -> Result<Api<Lease>, Error> {
    let mut config = target.config.clone();
    config.auth_info = credentials.user.clone();
    let client = transport::client(&config, target.proxy.as_ref(), clock.clone())?;
    Ok(Api::namespaced(client, &target.namespace))
}

impl Connection {
    async fn to(target: &Target) -> Result<Self, Failure> {
        let kept = lock(&target.credentials).take();
        let credentials = match kept.filter(|it| it.stale_at.is_none_or(|at| Instant::now() < at)) {
            Some(kept) => kept,
            None => Credentials::get(&target.config.auth_info).await?,
        };
        let (clock, (leader, keys)) = (ServerClock::default(), target.names.selectors());
        let api = api(target, &credentials, &clock)?;
        let mut are_refused = false;
        let lists = within(CONNECT_LIMIT, async {
            let leader = target.observer.list(&api, ListParams::default().fields(&leader)).await;
            are_refused = matches!(&leader, Err(Error::Api(status)) if status.code == 401);
            Ok([leader?, target.observer.list(&api, ListParams::default().labels(&keys)).await?])
        });
        let watches = lists.await;
        *lock(&target.credentials) = (!are_refused).then_some(credentials);
        if are_refused && target.config.auth_info.auth_provider.is_some() {
            return Err(Failure::broken(format_args!(
                "it refuses the credentials; {PROVIDER_ADVICE}"
            )));
        }
        Ok(Self { target: target.clone(), api: Mutex::new(api), clock, watches: watches? })
    }

    fn api(&self) -> Api<Lease> {
        lock(&self.api).clone()
    }

    /// Gets the next credentials while calls go on with the last. If that fails until those are
    /// refused, the next connection tells why.
    async fn refresh_credentials(&self) -> Result<Infallible, Failure> {
        loop {
            let stale_at = lock(&self.target.credentials).as_ref().and_then(|it| it.stale_at);
            let Some(stale_at) = stale_at else { return std::future::pending().await };
            sleep_until(stale_at).await;
            match Credentials::get(&self.target.config.auth_info).await {
                Ok(fresh) => {
                    *lock(&self.api) = api(&self.target, &fresh, &self.clock)?;
                    *lock(&self.target.credentials) = Some(fresh);
                }
                Err(_) => sleep(CONNECT_LIMIT).await,
            }
        }
    }

    fn least_token(&self, lease: &Lease) -> u64 {
        lease::least_token(lease, self.clock.load(Relaxed))
    }

    /// Returns false if the Lease has changed or gone since it was read. It carries its `uid`,
    /// without which an update would make a deleted Lease again.
    async fn replace(&self, lease: &Lease) -> Result<bool, Failure> {
        match self.api().replace(&lease.name_any(), &PostParams::default(), lease).await {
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
        let mut known =
            self.target.observer.get(&name).map(|seen| (*seen.lease).clone()).filter(is_mine);
        loop {
            if known.is_none() {
                known = self.api().get_opt(&name).await?.filter(is_mine);
            }
            let Some(mut lease) = known.take() else { return Ok(false) };
            edit(&mut lease);
            if self.replace(&lease).await? {
                return Ok(true);
            }
        }
    }

    async fn claim(&self, batch: &Batch, claim: &Claim) -> Result<Standing, Failure> {
        let Batch { session, lease: length, floor, .. } = *batch;
        let (names, me) = (&self.target.names, identity(session, claim));
        let name = names.of(&claim.key);
        loop {
            let seen = self.target.observer.get(&name);
            let before = state(seen.as_ref());
            let found = self.api().get_opt(&name).await?;
            found.iter().try_for_each(lease::check_version)?;
            if let Some(rival) = rival(found.as_ref(), seen.as_ref())
                && let Some(other) = holder(rival).filter(|&other| other != me)
            {
                if found.as_ref() == Some(rival) && lease::lacks_waiter(rival, claim) {
                    let mut wanted = rival.clone();
                    lease::want(&mut wanted, &me);
                    if !self.replace(&wanted).await? {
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
                    match self.api().create(&PostParams::default(), &names.vacant(&claim.key)).await
                    {
                        Err(Error::Api(status)) if status.code == 409 => continue,
                        created => created?,
                    }
                }
            };
            if holder(&lease) != Some(&me) {
                let highest = self.target.observer.highest_token(&names.of(LEADER));
                let floor =
                    floor.max(highest.map_or(0, |(token, _)| token)).max(self.least_token(&lease));
                lease::take(&mut lease, &me, claim, floor);
            }
            lease::renew(&mut lease, length);
            if self.replace(&lease).await? {
                return Ok(Standing::Holds(lease::token(&lease)));
            }
        }
    }

    async fn release(&self, session: SessionId, claim: &Claim) -> Result<(), Failure> {
        let me = identity(session, claim);
        let is_mine = |lease: &Lease| [holder(lease), lease::waiter(lease)].contains(&Some(&me));
        self.edit(claim, is_mine, |lease| lease::give_up(lease, &me)).await.map(drop)
    }

    /// Deletes the Leases of keys that are out of use. Whatever fails is left for the next time.
    ///
    /// Where `token_floor` has put tokens ahead of the clock, the Lease with the highest one stays.
    /// Every grant is above that, so no key's tokens fall when its own Lease is gone.
    async fn sweep(&self) -> Infallible {
        let leader = self.target.names.of(LEADER);
        loop {
            let highest = self.target.observer.highest_token(&leader);
            for (name, seen) in self.target.observer.all() {
                let keeps_tokens_up = highest.as_ref().is_some_and(|(token, lease)| {
                    *lease == name && *token > self.least_token(&seen.lease)
                });
                let is_in_use = seen.is_held() || apparent_age(&seen.lease) < IDLE;
                if name == leader || is_in_use || keeps_tokens_up {
                    continue;
                }
                let (resource_version, uid) = (seen.lease.resource_version(), seen.lease.uid());
                let unchanged = Preconditions { resource_version, uid };
                let deleted = self
                    .api()
                    .delete(&name, &DeleteParams::default().preconditions(unchanged))
                    .await;
                if matches!(deleted, Err(Error::Api(status)) if status.code == 404) {
                    self.target.observer.forget(&seen.lease);
                }
            }
            sleep(IDLE / 10).await;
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

    const KIND: StoreKind =
        StoreKind { name: "Kubernetes", max_claims: 256, max_steps: 8, may_have_namesakes: true };

    async fn connect(target: &Target) -> Result<Self, Failure> {
        Self::to(target).await.map_err(|failure| failure.at(&target.address))
    }

    fn address(&self) -> &str {
        &self.target.address
    }

    async fn maintain(&self) -> Result<Infallible, Failure> {
        let [leader, keys] = self.watches.clone();
        tokio::select! {
            failed = self.target.observer.follow(|| self.api(), leader) => failed,
            failed = self.target.observer.follow(|| self.api(), keys) => failed,
            failed = self.refresh_credentials() => failed,
            never = self.sweep() => Ok(never),
        }
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.api().get_opt(&self.target.names.of(LEADER)).await?;
        Ok(())
    }

    async fn open(&self, _: SessionId, lease: Duration) -> Result<Duration, Failure> {
        Ok(lease)
    }

    async fn renew(&self, renewal: &Renewal) -> Result<Option<Vec<u64>>, Failure> {
        let Renewal { session, lease: length, ref held, .. } = *renewal;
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

    async fn close(&self, session: SessionId, claims: &[Arc<Claim>]) -> Result<(), Failure> {
        let releases = Vec::from_iter(claims.iter().map(|claim| self.release(session, claim)));
        stream::iter(releases).buffer_unordered(16).try_collect().await
    }

    async fn update(&self, batch: &Batch) -> Result<Vec<Standing>, Failure> {
        step_by_step(batch, |it| self.release(batch.session, it), |it| self.claim(batch, it)).await
    }

    async fn wait(&self, _: SessionId, claim: &Claim, before: u64) -> Result<Option<u64>, Failure> {
        let name = self.target.names.of(&claim.key);
        let is_news = |leases: &Leases| {
            let seen = leases.get(&name);
            let must_wait = |seen: &Observed| {
                claim.wait && seen.is_held() && !lease::lacks_waiter(&seen.lease, claim)
            };
            (state(seen) != before && !seen.is_some_and(must_wait)).then_some(None)
        };
        Ok(self.target.observer.until(is_news).await)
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
        self.target.observer.until(look).await
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            Error::Api(status) if status.code == 401 => Self::broken("it refuses the credentials"),
            Error::Api(status) if status.code < 500 => Self::refusal(&status.message),
            Error::Api(status) => Self::broken(&status.message),
            Error::RustlsTls(_) => Self::broken(format_args!(
                "cannot use the kubeconfig's `certificate-authority`, `client-certificate` or \
                 `client-key`: {}; each must be PEM, and a certificate of X.509 version 3",
                root_cause(&error)
            )),
            error if is_bad_certificate(error) => Self::broken(format_args!(
                "{}; the server needs a certificate that the kubeconfig's `certificate-authority` \
                 has issued for its host, or for `tls-server-name`",
                root_cause(error)
            )),
            error => Self::broken(root_cause(error)),
        }
    }
}
