//! The calls to one member of etcd. All reads are linearizable, as is etcd's default.

use std::convert::Infallible;
use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use etcd_client::{
    Client, Compare, CompareOp, ConnectOptions, DeleteOptions, Error, Event, EventType, GetOptions,
    GetResponse, KeyValue, KvClient, LeaseGrantOptions, LeaseTimeToLiveOptions, PutOptions,
    SortOrder, SortTarget, Txn, TxnOp, TxnOpResponse, TxnResponse, WatchFilterType, WatchOptions,
    WatchResponse, WatchStream,
};
use futures::future::{select_ok, try_join_all};
use hustings_proto::{
    Batch, Claim, LEADER, Limit, Renewal, SessionId, Standing, StoreKind, WatchUpdate,
};
use tokio::sync::Mutex;
use tonic::Code;

use super::layout::{Layout, decode, encode, number_and_offset, token};
use super::queues::{Queues, blockers, limits};
use super::tokens::Offset;
use crate::store::seam::{CONNECT_LIMIT, Failure, Store, root_cause, step_by_step, within};

/// etcd's default for `--max-txn-ops`.
const MAX_TXN_OPS: usize = 128;

pub(in crate::store) struct Target {
    /// At least one.
    pub(super) urls: Vec<String>,
    pub(super) options: ConnectOptions,
    /// The name and the password.
    pub(super) user: Option<(String, String)>,
    pub(super) layout: Layout,
}

pub(in crate::store) struct Connection {
    url: String,
    layout: Layout,
    client: Client,
    /// The highest Raft term of etcd that a read has shown.
    term: AtomicU64,
    /// What claims are made under. `None` until it is known to have caught up with the clock.
    offset: Mutex<Option<Offset>>,
}

impl Connection {
    async fn to(url: &str, target: &Target) -> Result<Self, Failure> {
        let options = target.options.clone().with_auto_token_refresh(true);
        let mut client = Client::connect([url], Some(options)).await?;
        match client.update_user(target.user.clone()).await {
            // Authentication is off, as it is while users are first set up. `etcdctl` carries on too.
            Err(Error::GRpcStatus(status)) if status.code() == Code::FailedPrecondition => {}
            logged_in => logged_in?,
        }
        let (url, layout) = (url.into(), target.layout.clone());
        let (term, offset) = Default::default();
        let connection = Self { url, layout, client, term, offset };
        connection.ping().await?;
        Ok(connection)
    }

    fn kv(&self) -> KvClient {
        self.client.kv_client().max_decoding_message_size(usize::MAX)
    }

    /// Returns etcd's Raft term.
    async fn read_term(&self) -> Result<u64, Failure> {
        let found = self.kv().get(self.layout.record(), None).await?;
        Offset::decode(&found)?;
        let term = present(found.header())?.raft_term();
        self.term.fetch_max(term, SeqCst);
        Ok(term)
    }

    /// The numbers of those `claims` that etcd does not have.
    async fn missing(
        &self,
        session: SessionId,
        claims: &[Arc<Claim>],
    ) -> Result<Vec<u64>, Failure> {
        let count = |claim: &Arc<Claim>| {
            TxnOp::get(self.layout.stem(session, claim), Some(all().with_count_only()))
        };
        let reads = Txn::new().and_then(Vec::from_iter(claims.iter().map(count)));
        let found = gets(&self.kv().txn(reads).await?);
        let missing = claims.iter().zip(found).filter(|(_, found)| found.count() == 0);
        Ok(missing.map(|(claim, _)| claim.number).collect())
    }

    /// The offset for a new claim, whose token must be above `floor`.
    async fn offset(&self, floor: u64) -> Result<Offset, Failure> {
        let mut known = self.offset.lock().await;
        loop {
            if let Some(offset) = *known {
                return Ok(offset);
            }
            let found = self.kv().get(self.layout.record(), None).await?;
            let (stored, revision) = (Offset::decode(&found)?, present(found.header())?.revision());
            // Nodes of version 1 add no offset, so their tokens would fall below ours.
            let follows_clock = stored > Some(Offset(0)) || !self.has_claims_of_version_1().await?;
            *known = match Offset::raised(stored, revision.unsigned_abs(), floor, follows_clock) {
                Some(raised) => {
                    let raise = Txn::new().when([Offset::is_stored(stored, &self.layout)]);
                    let outcome =
                        self.kv().txn(raise.and_then([raised.store(&self.layout)])).await?;
                    outcome.succeeded().then_some(raised)
                }
                None => stored,
            };
        }
    }

    async fn has_claims_of_version_1(&self) -> Result<bool, Failure> {
        let read = |prefix| TxnOp::get(self.layout.prefix(prefix), Some(all().with_keys_only()));
        let found = gets(&self.kv().txn(Txn::new().and_then([LEADER, ""].map(read))).await?);
        let paths = found.iter().flat_map(GetResponse::kvs).map(KeyValue::key);
        let mut ours = paths.filter(|path| self.layout.key(path).is_some());
        Ok(ours.any(|path| matches!(number_and_offset(path), Some((_, None)))))
    }

    async fn claim(&self, batch: &Batch, claim: &Claim) -> Result<Standing, Failure> {
        let Batch { session, floor, .. } = *batch;
        let (queue, stem) = (self.layout.queue(&claim.key), self.layout.stem(session, claim));
        // A transaction cannot count a queue. So a claim that would not wait joins only if none has
        // joined since it last found room there. At first it expects the queue to be empty.
        let mut found_room_at = 0;
        loop {
            let offset = self.offset(floor).await?;
            let may_join = match claim.wait {
                true => Compare::create_revision(&*stem, CompareOp::Equal, 0),
                false => Compare::create_revision(&*queue, CompareOp::Less, found_room_at + 1),
            };
            let leased = Some(PutOptions::new().with_lease(session));
            let put = TxnOp::put(self.layout.path(session, claim, offset.0), encode(claim), leased);
            let front = some_of_queue(claim, SortOrder::Ascend, claim.limit.get().into());
            // Only a caller who would not wait is told the holder's name.
            let front =
                TxnOp::get(&*queue, Some(if claim.wait { front.with_keys_only() } else { front }));
            let own = TxnOp::get(&*stem, Some(all().with_keys_only()));
            let join = Txn::new()
                .when([may_join.with_prefix(), Offset::is_stored(Some(offset), &self.layout)])
                .and_then([put, front.clone(), own.clone()])
                .or_else([front, own]);
            let outcome = match self.kv().txn(join).await {
                Err(error) if is_no_lease(&error) => return Ok(Standing::NoSession),
                outcome => outcome?,
            };
            let found = gets(&outcome);
            found_room_at = present(outcome.header())?.revision();
            let front = Vec::from_iter(self.claims(present(found.first())?));
            let holders = &front[..Limit::granted(limits(&front))];
            let own = present(found.get(1))?.kvs().first();
            let standing = match (holders.first(), own) {
                (_, Some(own)) if holders.iter().any(|holder| holder.key() == own.key()) => {
                    Some(Standing::Holds(token(own)))
                }
                (_, Some(own)) => Some(Standing::Waits(own.create_revision().unsigned_abs())),
                (Some(first), None)
                    if !claim.wait && !claim.limit.is_granted_behind(limits(&front)) =>
                {
                    Some(Standing::Busy(decode(first.value()).0))
                }
                // There is room, or the offset has changed.
                _ => None,
            };
            if standing.is_none() || own.is_some_and(|own| token(own) <= floor) {
                self.offset.lock().await.take_if(|known| *known == offset);
            }
            if let Some(standing) = standing {
                return Ok(standing);
            }
        }
    }

    async fn release(&self, session: SessionId, claim: &Claim) -> Result<(), Failure> {
        let any_offset = Some(DeleteOptions::new().with_prefix());
        self.kv().delete(self.layout.stem(session, claim), any_offset).await?;
        Ok(())
    }

    /// The claims of this cluster among those that were found.
    fn claims<'a>(&self, found: &'a GetResponse) -> impl Iterator<Item = &'a KeyValue> {
        found.kvs().iter().filter(|claim| self.layout.key(claim.key()).is_some())
    }

    /// Returns once etcd is watching, so that a read after this misses nothing. A watch from a past
    /// revision could: some releases of etcd skip a deletion at the revision of a compaction.
    async fn changes(&self, path: &[u8], options: WatchOptions) -> Result<WatchStream, Failure> {
        let mut client = self.client.watch_client().max_decoding_message_size(usize::MAX);
        let mut changes = client.watch(path, Some(options)).await?;
        match present(changes.message().await?)? {
            refused if refused.canceled() => Err(Failure::broken(refused.cancel_reason())),
            _ => Ok(changes),
        }
    }
}

impl Store for Connection {
    type Target = Target;

    const KIND: StoreKind = StoreKind {
        name: "etcd",
        max_claims: 10_000,
        max_holders: 10_000,
        max_steps: 64,
        may_have_namesakes: true,
    };

    /// Tries all members at once, and keeps the first that can read with a quorum behind it. Given
    /// them all, the client would go on sending a share of the calls to one that hangs.
    async fn connect(target: &Target) -> Result<Self, Failure> {
        let mut attempts = Vec::new();
        for url in &target.urls {
            let attempt = within(CONNECT_LIMIT, Self::to(url, target));
            attempts.push(Box::pin(async move { attempt.await.map_err(|fault| fault.at(url)) }));
        }
        Ok(select_ok(attempts).await?.0)
    }

    fn address(&self) -> &str {
        &self.url
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.read_term().await.map(drop)
    }

    async fn open(&self, session: SessionId, lease: Duration) -> Result<Duration, Failure> {
        let options = Some(LeaseGrantOptions::new().with_id(session));
        let grant = self.client.lease_client().grant(lease.as_secs() as i64, options).await?;
        *self.offset.lock().await = None;
        Ok(Duration::from_secs(grant.ttl().unsigned_abs()))
    }

    /// A keep-alive does not pass through Raft, so a deposed leader of etcd may accept one that its
    /// successor never hears of. It counts only between two reads in one term.
    async fn renew(&self, renewal: &Renewal) -> Result<Option<Vec<u64>>, Failure> {
        let Renewal { session, ref held, .. } = *renewal;
        loop {
            let term = self.term.load(SeqCst);
            // The client sends one keep-alive as it opens the stream, and waits for the answer.
            match self.client.lease_client().keep_alive(session).await {
                Err(Error::LeaseKeepAliveError(_)) => return Ok(None),
                stream => drop(stream?),
            }
            if self.read_term().await? == term {
                break;
            }
        }
        let reads =
            Vec::from_iter(held.chunks(MAX_TXN_OPS).map(|some| self.missing(session, some)));
        Ok(Some(try_join_all(reads).await?.concat()))
    }

    async fn prune(&self, renewal: &Renewal) -> Result<(), Failure> {
        let with_keys = Some(LeaseTimeToLiveOptions::new().with_keys());
        // An answer that is too large for the client must not cost every connection.
        let lease = self.client.lease_client().time_to_live(renewal.session, with_keys).await;
        for path in lease.map_err(Failure::refusal)?.keys() {
            if number_and_offset(path).is_some_and(|(number, _)| !renewal.wants(number)) {
                self.kv().delete(&**path, None).await?;
            }
        }
        Ok(())
    }

    async fn close(&self, session: SessionId, _: &[Arc<Claim>]) -> Result<(), Failure> {
        match self.client.lease_client().revoke(session).await {
            Err(error) if !is_no_lease(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn update(&self, batch: &Batch) -> Result<Vec<Standing>, Failure> {
        step_by_step(batch, |it| self.release(batch.session, it), |it| self.claim(batch, it)).await
    }

    /// A place is the revision that created the claim. A plain waiter watches only the claim before
    /// its own, and any other only the few that [block](blockers) it.
    async fn wait(
        &self,
        session: SessionId,
        claim: &Claim,
        created: u64,
    ) -> Result<Option<u64>, Failure> {
        let stem = self.layout.stem(session, claim);
        let (queue, count) = (self.layout.queue(&claim.key), claim.limit.get() as usize + 1);
        let mut deletions_in_queue = None;
        loop {
            let up_to_own = some_of_queue(claim, SortOrder::Descend, count as i64).with_keys_only();
            let found = self
                .kv()
                .get(&*queue, Some(up_to_own.with_max_create_revision(created as i64)))
                .await?;
            let blockers = match &Vec::from_iter(self.claims(&found).take(count))[..] {
                [own, before @ ..] if own.key().starts_with(stem.as_bytes()) => {
                    if claim.limit.is_granted_behind(limits(before)) {
                        return Ok(Some(token(own)));
                    }
                    blockers(claim, before)
                }
                _ => return Ok(None),
            };
            drop(found);
            if let (1, Some(only)) = (blockers.len(), blockers.iter().next()) {
                let mut deletions = self.changes(only, deletions()).await?;
                if self.kv().get(&**only, Some(GetOptions::new().with_count_only())).await?.count()
                    > 0
                {
                    next_events(&mut deletions).await?;
                }
            } else if let Some(deletions) = &mut deletions_in_queue {
                let is_blocker =
                    |event: &Event| event.kv().is_some_and(|it| blockers.contains(it.key()));
                loop {
                    match next_events(deletions).await? {
                        Some(news) if news.events().iter().any(is_blocker) => break,
                        Some(_) => {}
                        None => return Ok(None),
                    }
                }
            } else {
                // It reads the queue again, so as to miss no deletion.
                deletions_in_queue =
                    Some(self.changes(queue.as_bytes(), deletions().with_prefix()).await?);
            }
        }
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        let (layout, prefix) = (&self.layout, self.layout.prefix(prefix));
        loop {
            let mut changes =
                self.changes(prefix.as_bytes(), WatchOptions::new().with_prefix()).await?;
            let found = self.kv().get(&*prefix, Some(all())).await?;
            let (read_at, mut queues) = (present(found.header())?.revision(), Queues::default());
            found.kvs().iter().for_each(|claim| queues.put(layout, claim));
            tell(WatchUpdate::Reset);
            queues.flush(tell);
            while let Some(news) = next_events(&mut changes).await? {
                for event in news.events() {
                    match (event.event_type(), present(event.kv())?) {
                        (_, claim) if claim.mod_revision() <= read_at => {}
                        (EventType::Put, claim) => queues.put(layout, claim),
                        (EventType::Delete, claim) => queues.delete(layout, claim.key()),
                    }
                }
                queues.flush(tell);
            }
        }
    }
}

/// Reads all keys with a prefix.
fn all() -> GetOptions {
    GetOptions::new().with_prefix()
}

fn deletions() -> WatchOptions {
    WatchOptions::new().with_filters([WatchFilterType::NoPut])
}

/// Reads at least the `count` oldest or newest of the queue that `claim` is for, or all for 0. An
/// election is read whole, since other clusters' keys may lie among its own.
fn some_of_queue(claim: &Claim, order: SortOrder, count: i64) -> GetOptions {
    let limit = if &*claim.key == LEADER { 0 } else { count };
    all().with_sort(SortTarget::Create, order).with_limit(limit)
}

/// `None` if the watch has fallen behind a compaction.
async fn next_events(changes: &mut WatchStream) -> Result<Option<WatchResponse>, Failure> {
    loop {
        match changes.message().await? {
            None => return Err(Failure::broken("it closed a watch")),
            Some(news) if news.compact_revision() != 0 => return Ok(None),
            Some(news) if news.canceled() => return Err(Failure::broken(news.cancel_reason())),
            Some(news) if news.events().is_empty() => {}
            Some(news) => return Ok(Some(news)),
        }
    }
}

fn gets(outcome: &TxnResponse) -> Vec<GetResponse> {
    let get = |answer| if let TxnOpResponse::Get(found) = answer { Some(found) } else { None };
    outcome.op_responses().into_iter().filter_map(get).collect()
}

fn present<T>(part: Option<T>) -> Result<T, Failure> {
    part.ok_or_else(|| Failure::broken("part of an answer is missing"))
}

fn is_no_lease(error: &Error) -> bool {
    matches!(error, Error::GRpcStatus(status) if status.code() == Code::NotFound)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            Error::GRpcStatus(status) => match (status.code(), status.source()) {
                (_, Some(source)) => Self::broken(root_cause(source)),
                (Code::PermissionDenied, _) => Self::refusal(format_args!(
                    "{}; the user must be able to read and write the prefixes `CLUSTER/` and \
                     `CLUSTER:keys/`",
                    status.message()
                )),
                (Code::ResourceExhausted, _) => Self::refusal(status.message()),
                _ => Self::broken(status.message()),
            },
            Error::TransportError(error) => Self::broken(root_cause(error)),
            error => Self::broken(error),
        }
    }
}
