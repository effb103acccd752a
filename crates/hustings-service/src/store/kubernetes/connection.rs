//! The calls to the API server.

use std::collections::BTreeMap;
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
use super::entries::{self, Entry, MAX_HOLDERS, admit, is_strictest};
use super::lease::{self, WANTED, apparent_age, holder_name, identity};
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

/// A digest of which version of a Lease the observer has, and of how many of its entries live. A
/// waiter's place is this, as it was before the claim was made.
fn state(seen: Option<&Observed>) -> u64 {
    let state = seen.map(|seen| (seen.lease.resource_version(), seen.live().count()));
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

    /// Changes the Lease of `key`, and returns it as it then is, unless it is not the caller's to
    /// change.
    async fn edit(
        &self,
        key: &str,
        is_mine: impl Fn(&Lease) -> bool + Copy,
        edit: impl Fn(&mut Lease),
    ) -> Result<Option<Lease>, Failure> {
        let name = self.target.names.of(key);
        let mut known =
            self.target.observer.get(&name).map(|seen| (*seen.lease).clone()).filter(is_mine);
        loop {
            if known.is_none() {
                known = self.api().get_opt(&name).await?.filter(is_mine);
            }
            let Some(mut lease) = known.take() else { return Ok(None) };
            edit(&mut lease);
            if self.replace(&lease).await? {
                return Ok(Some(lease));
            }
        }
    }

    async fn claim(&self, batch: &Batch, claim: &Claim) -> Result<Standing, Failure> {
        let (names, me) = (&self.target.names, identity(batch.session, claim));
        let name = names.of(&claim.key);
        loop {
            let seen = self.target.observer.get(&name);
            let waits = Standing::Waits(state(seen.as_ref()));
            let found = self.api().get_opt(&name).await?;
            found.iter().try_for_each(lease::check_version)?;
            let is_gone =
                |seen: &&Observed| found.as_ref().is_none_or(|it| it.uid() != seen.lease.uid());
            // A Lease that was deleted under its holders keeps everybody out until they have expired.
            let unlisted =
                seen.iter().filter(is_gone).flat_map(Observed::live).find(|it| it.identity != me);
            let mut others = found.as_ref().map(entries::read).unwrap_or_default();
            let own = others.iter().position(|it| it.identity == me).map(|at| others.remove(at));
            others.retain(|entry| !seen.as_ref().is_some_and(|seen| seen.has_expired(entry)));
            let own = own.filter(|own| own.token.is_some());

            if unlisted.is_some() || own.is_none() && !admit(&others, claim) {
                // Even a caller who would not wait must watch a holder that seems dead. Otherwise
                // a job that only ever tries would never run again after a crash.
                let is_alive = |it: &&Entry| {
                    it.seems_alive() || seen.as_ref().is_some_and(|seen| seen.has_changed(it))
                };
                let alive = others.iter().filter(is_alive);
                let rival = unlisted
                    .filter(is_alive)
                    .or(alive.clone().next().filter(|_| !admit(alive, claim)));
                if let Some(rival) = rival.filter(|_| !claim.wait) {
                    return Ok(Standing::Busy(holder_name(&rival.identity)));
                }
                let is_shown = match found.clone().filter(|_| unlisted.is_none()) {
                    Some(lease) => self.show_waiter(lease, others, batch, claim).await?,
                    None => true,
                };
                if is_shown {
                    return Ok(waits);
                }
                continue;
            } else if own.is_none()
                && others.iter().filter(|it| it.token.is_some()).count() >= MAX_HOLDERS
            {
                return Ok(Standing::Full);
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
            let mut own = own.unwrap_or_else(|| {
                let highest = self.target.observer.highest_token(&names.of(LEADER));
                let floor = batch
                    .floor
                    .max(highest.map_or(0, |(token, _)| token))
                    .max(self.least_token(&lease));
                Entry::new(&me, claim, Some(entries::next_token(&mut lease, floor)))
            });
            own.renew(batch.lease);
            let token = own.token;
            others.insert(others.iter().take_while(|it| it.token < token).count(), own);
            entries::write(&mut lease, &others);
            if let (Some(token), true) = (token, self.replace(&lease).await?) {
                return Ok(Standing::Holds(token));
            }
        }
    }

    /// Shows in `lease` that `claim` waits behind `others`, if that is news. Returns false if the Lease
    /// has changed meanwhile.
    async fn show_waiter(
        &self,
        mut lease: Lease,
        mut others: Vec<Entry>,
        batch: &Batch,
        claim: &Claim,
    ) -> Result<bool, Failure> {
        let (me, unchanged) = (identity(batch.session, claim), lease.clone());
        if lease::lacks_waiter(&lease, claim) {
            lease.annotations_mut().insert(WANTED.into(), me.clone());
        }
        if is_strictest(&others, claim) {
            let mut own = Entry::new(&me, claim, None);
            own.renew(batch.lease);
            others.retain(|other| other.token.is_some());
            others.push(own);
            entries::write(&mut lease, &others);
        }
        Ok(lease == unchanged || self.replace(&lease).await?)
    }

    /// Takes the claims with these identities out of the Lease of `key`.
    async fn release(&self, key: &str, own: Identities) -> Result<(), Failure> {
        let is_listed =
            |lease: &Lease| entries::read(lease).iter().any(|it| own.contains_key(&it.identity));
        let give_up = |lease: &mut Lease| {
            lease
                .annotations_mut()
                .retain(|name, value| name != WANTED || !own.contains_key(value));
            if is_listed(lease) {
                let mut others = entries::read(lease);
                others.retain(|it| !own.contains_key(&it.identity));
                entries::write(lease, &others);
            }
        };
        let is_mine = |lease: &Lease| {
            is_listed(lease) || lease::waiter(lease).is_some_and(|it| own.contains_key(it))
        };
        self.edit(key, is_mine, give_up).await.map(drop)
    }

    /// Renews those claims, and returns the numbers of any that no longer hold the key.
    async fn renew_key(
        &self,
        key: &str,
        mut own: Identities,
        length: Duration,
    ) -> Result<Vec<u64>, Failure> {
        let is_own = |entry: &Entry| own.contains_key(&entry.identity) && entry.token.is_some();
        let renew = |lease: &mut Lease| {
            let mut all = entries::read(lease);
            all.iter_mut().filter(|it| is_own(it)).for_each(|own| own.renew(length));
            entries::write(lease, &all);
        };
        let renewed =
            self.edit(key, |lease| entries::read(lease).iter().any(is_own), renew).await?;
        for kept in renewed.iter().flat_map(entries::read).filter(|it| it.token.is_some()) {
            own.remove(&kept.identity);
        }
        Ok(own.into_values().collect())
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

/// The numbers of some claims to one key, by their identities.
type Identities = BTreeMap<String, u64>;

/// Claims to one key share an update, since each would make the others' fail.
fn by_key(session: SessionId, claims: &[Arc<Claim>]) -> BTreeMap<&str, Identities> {
    let mut keys = BTreeMap::<_, Identities>::new();
    for claim in claims {
        keys.entry(&*claim.key).or_default().insert(identity(session, claim), claim.number);
    }
    keys
}

impl Store for Connection {
    type Target = Target;

    const KIND: StoreKind = StoreKind {
        name: "Kubernetes",
        max_claims: 256,
        max_holders: MAX_HOLDERS,
        max_steps: 8,
        may_have_namesakes: true,
    };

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
        let keys = by_key(session, held).into_iter();
        let renewals = Vec::from_iter(keys.map(|(key, own)| self.renew_key(key, own, length)));
        let gone: Vec<_> = stream::iter(renewals).buffer_unordered(16).try_collect().await?;
        Ok(Some(gone.concat()))
    }

    async fn close(&self, session: SessionId, claims: &[Arc<Claim>]) -> Result<(), Failure> {
        let releases = Vec::from_iter(
            by_key(session, claims).into_iter().map(|(key, own)| self.release(key, own)),
        );
        stream::iter(releases).buffer_unordered(16).try_collect().await
    }

    async fn update(&self, batch: &Batch) -> Result<Vec<Standing>, Failure> {
        let own = |claim: &Claim| [(identity(batch.session, claim), claim.number)].into();
        step_by_step(batch, |it| self.release(&it.key, own(it)), |it| self.claim(batch, it)).await
    }

    async fn wait(
        &self,
        session: SessionId,
        claim: &Claim,
        before: u64,
    ) -> Result<Option<u64>, Failure> {
        let (name, me) = (self.target.names.of(&claim.key), identity(session, claim));
        let own = |seen: &Observed| seen.live().find(|it| it.identity == me).map(Entry::duration);
        let must_wait = |seen: &Observed| {
            let others = seen.live().filter(|it| it.identity != me);
            let is_shown = own(seen).is_some() || !is_strictest(others.clone(), claim);
            claim.wait
                && !admit(others, claim)
                && is_shown
                && !lease::lacks_waiter(&seen.lease, claim)
        };
        let is_news = |leases: &Leases| {
            let seen = leases.get(&name);
            (state(seen) != before && !seen.is_some_and(must_wait)).then_some(())
        };
        // A waiter that is listed would expire as a holder does, so it claims again in good time.
        let renewal =
            async { sleep(self.target.observer.until(|all| own(all.get(&name)?)).await / 3).await };
        tokio::select! {
            () = self.target.observer.until(is_news) => Ok(None),
            () = renewal => Ok(None),
        }
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        let mut told = None;
        let held = |seen: &Observed| {
            let key = self.target.names.key(&seen.lease).filter(|key| key.starts_with(prefix))?;
            let is_wanted =
                lease::waiter(&seen.lease).is_some() || seen.live().any(|it| it.token.is_none());
            let holders = Vec::from_iter(seen.live().filter_map(|it| it.info(is_wanted.into())));
            (!holders.is_empty()).then_some((key, holders))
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
