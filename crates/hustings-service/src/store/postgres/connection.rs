//! The calls to PostgreSQL.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use hustings_proto::{
    Batch, Claim, KeyInfo, LEADER, Limit, Renewal, SessionId, Standing, StoreKind, WatchUpdate,
};
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Error, Row};

use super::backend::Backend;
use super::hints::Hints;
use super::settings::{Postgres, Target};
use crate::store::seam::{Failure, Holders, Store, tell_all, within};

/// A waiter whose own row is deleted has no turn to hear of, so it claims again after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The server wakes every listener for every notification, so a crowd of clients that all listened
/// would cost the square of its size. One with this many waiters before it or more only polls, and
/// waits one step between polls for each of them.
const FAR_BACK: u32 = 5;
const STEP: Duration = Duration::from_millis(25);

/// The schema of the tables, and whether this connection has a backend to itself. Behind a
/// transaction pooler, `LISTEN` would stay with one that others use next. A pooler logs in by itself
/// and sets each client's name later, so the name came with the login only if there is none.
const SURROUNDINGS: &str = "
    SELECT quote_ident(nspname), (
        SELECT source = 'client' AND setting = $1 FROM pg_settings WHERE name = 'application_name')
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = 'hustings_claims' AND relkind = 'r' AND relpersistence <> 't'";

// In these statements `@` stands for that schema.

const OPEN: &str = "
    INSERT INTO @.hustings_sessions
    SELECT $1, clock_timestamp() + make_interval(secs => $2) FROM @.hustings_durably()";

/// This also notices a promotion, so that the wait after it begins before anybody needs a key.
const RENEW: &str = "
    UPDATE @.hustings_sessions SET expires = clock_timestamp() + make_interval(secs => $2)
    FROM @.hustings_durably(), @.hustings_holds_off(make_interval(secs => $2))
    WHERE id = $1 AND expires > clock_timestamp()
    RETURNING array(SELECT number FROM @.hustings_claims WHERE session = $1 AND token IS NOT NULL)";

const PRUNE: &str = "
    DELETE FROM @.hustings_claims WHERE session = $1 AND number <= $2 AND number NOT IN (SELECT unnest($3))
    RETURNING pg_notify('hustings', '0 0 ' || cluster)";

const CLOSE: &str = "
    DELETE FROM @.hustings_sessions WHERE id = $1 RETURNING pg_notify('hustings', '0 0 ' || $2)";

const SWEEP: &str = "
    DELETE FROM @.hustings_sessions WHERE id IN (
        SELECT id FROM @.hustings_sessions WHERE expires <= clock_timestamp() FOR UPDATE SKIP LOCKED)";

const UPDATE: &str = "SELECT * FROM @.hustings_update($1, $2, $3, make_interval(secs => $4), $5, $6, $7, $8, $9, $10, $11)";

/// The session's first waiter for each key, and how far it is from its turn: how many of the claims
/// before it whose sessions live must go, counted up to $3.
///
/// Its later waiters follow from that one's grant, after which the next poll does not wait.
const TURNS: &str = "
    SELECT place, (SELECT greatest(0, count(*) + 1 - least(mine.max_holders, min(max_holders))) FROM (
        SELECT max_holders FROM @.hustings_claims JOIN @.hustings_sessions ON id = session
        WHERE cluster = $2 AND key = mine.key AND place < mine.place AND expires > now()
        LIMIT mine.max_holders + $3 - 1
    ) ahead) FROM (
        SELECT DISTINCT ON (key) key, place, max_holders FROM @.hustings_claims
        WHERE session = $1 AND token IS NULL ORDER BY key, place
    ) mine";

/// No text has the byte 255.
const HOLDERS: &str = "
    SELECT key, holder, token, value, waiters FROM (
        SELECT *, count(*) FILTER (WHERE token IS NULL) OVER (PARTITION BY key) AS waiters
        FROM @.hustings_claims JOIN @.hustings_sessions ON id = session
        WHERE cluster = $1 AND key >= $2 AND key < $2 || decode('ff', 'hex') AND expires > now()
    ) live WHERE token IS NOT NULL ORDER BY token";

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(in crate::store) struct Connection {
    target: Target,
    backend: Backend,
    /// Quoted as SQL needs.
    schema: String,
    may_listen: bool,
    is_listening: AtomicBool,
    hints: Arc<Hints>,
    /// That of the latest claim.
    session: AtomicI64,
}

impl Connection {
    /// Makes or upgrades the tables if need be. Returns the row of [`SURROUNDINGS`].
    async fn prepare(backend: &Backend, target: &Target) -> Result<(String, bool), Failure> {
        backend.run(async |client| client.batch_execute(Postgres::TABLES).await).await?;
        let name = target.servers[0].config.get_application_name();
        let name: [Parameter<'_>; 1] = [(&name, Type::TEXT)];
        let row =
            backend.run(async |client| client.query_typed_one(SURROUNDINGS, &name).await).await?;
        Ok((row.try_get(0)?, row.try_get(1)?))
    }

    async fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>, Failure> {
        let sql = sql.replace('@', &self.schema);
        let rows =
            self.backend.run(async |client| client.query_typed(&sql, parameters).await).await;
        rows.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: Error) -> Failure {
        let (lacks_rights, schema) =
            (error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE), &self.schema);
        let mut failure = Failure::from(error);
        if lacks_rights {
            failure.reason += &format!(
                "; all roles share the tables in the schema {schema}, so grant this one USAGE on it, \
                 SELECT, INSERT, UPDATE and DELETE on hustings_sessions and hustings_claims, and \
                 SELECT and UPDATE on hustings_tokens"
            );
        }
        failure
    }

    fn cluster(&self) -> Parameter<'_> {
        (&self.target.cluster, Type::TEXT)
    }

    /// Listens from now on, if that is possible. Returns whether this began it.
    async fn listen(&self) -> Result<bool, Failure> {
        let begins = self.may_listen && !self.is_listening.load(Relaxed);
        if begins {
            self.query("LISTEN hustings", &[]).await?;
            self.is_listening.store(true, Relaxed);
        }
        Ok(begins)
    }

    /// How often to look at the tables. Even a listener must: nothing tells of an expiry.
    fn poll_interval(&self) -> Duration {
        Duration::from_millis(if self.may_listen { 500 } else { 100 })
    }

    /// Finds whose turn it is with one query, however many wait.
    async fn poll_turns(&self) -> Result<Infallible, Failure> {
        let mut pause = self.poll_interval();
        loop {
            let _ = timeout(pause, self.hints.poll_now.notified()).await;
            pause = self.poll_interval();
            let Some(ahead) = self.find_turns().await? else { continue };
            if ahead >= FAR_BACK && !self.is_listening.load(Relaxed) {
                pause = ahead * STEP;
            } else if self.listen().await? {
                pause = Duration::ZERO;
            }
        }
    }

    /// Wakes the waiters whose turn it is. Returns how near the nearest is to its turn, if any waits.
    async fn find_turns(&self) -> Result<Option<u32>, Failure> {
        if !self.hints.has_waiters() {
            return Ok(None);
        }
        let limit: i64 = if self.target.is_client { 200 } else { 1 };
        let (session, mut fewest) = (self.session.load(Relaxed), None);
        for row in self
            .query(TURNS, &[(&session, Type::INT8), self.cluster(), (&limit, Type::INT8)])
            .await?
        {
            let ahead = row.try_get::<_, i64>(1)? as u32;
            if ahead == 0 {
                self.hints.handle_turn(row.try_get(0)?);
            }
            fewest = Some(ahead.min(fewest.unwrap_or(ahead)));
        }
        Ok(fewest)
    }

    async fn holders(&self, prefix: &str) -> Result<Holders, Failure> {
        let rows =
            self.query(HOLDERS, &[self.cluster(), (&prefix.as_bytes(), Type::BYTEA)]).await?;
        let mut holders = Holders::new();
        for row in rows {
            let info = KeyInfo {
                holder: row.try_get::<_, &str>(1)?.into(),
                token: row.try_get::<_, i64>(2)?.unsigned_abs(),
                value: row.try_get::<_, Vec<u8>>(3)?.into(),
                waiters: row.try_get::<_, i64>(4)? as u32,
            };
            holders.entry(String::from_utf8_lossy(row.try_get(0)?).into()).or_default().push(info);
        }
        Ok(holders)
    }
}

/// Reads a row of `hustings_update`.
fn standing(row: &Row) -> Result<Standing, Failure> {
    let (place, token): (Option<i64>, Option<i64>) = (row.try_get(0)?, row.try_get(1)?);
    let (first, is_held_off): (Option<&str>, Option<bool>) = (row.try_get(2)?, row.try_get(3)?);
    Ok(match (place, token, first) {
        _ if is_held_off == Some(true) => Standing::Failed(
            "this server was promoted and may lack the last grants, so it makes no new one until \
             the longest lease has passed, which is at least 30 s"
                .into(),
        ),
        (_, Some(token), _) => Standing::Holds(token.unsigned_abs()),
        (Some(place), ..) => Standing::Waits(place.unsigned_abs()),
        (.., Some(first)) => Standing::Busy(first.into()),
        _ => Standing::NoSession,
    })
}

impl Store for Connection {
    type Target = Target;

    // Each step takes a lock, and by default the server has room for 64 of them for each connection.
    const KIND: StoreKind = StoreKind {
        name: "PostgreSQL",
        max_claims: 10_000,
        max_holders: 10_000,
        max_steps: 64,
        may_have_namesakes: true,
    };

    async fn connect(target: &Target) -> Result<Self, Failure> {
        let (hints, cluster) = (Arc::new(Hints::new()), target.cluster.clone());
        let heard = hints.clone();
        let backend =
            Backend::connect(target, move |news| _ = heard.handle_payload(news, &cluster)).await?;
        let prepared = within(target.connect_limit, Self::prepare(&backend, target)).await;
        let (schema, may_listen) = prepared.map_err(|failure| failure.at(&backend.address))?;
        let (is_listening, session) = Default::default();
        Ok(Self {
            target: target.clone(),
            backend,
            schema,
            may_listen,
            is_listening,
            hints,
            session,
        })
    }

    async fn disconnected(target: &Target) {
        target.connections.closed().await;
    }

    fn address(&self) -> &str {
        &self.backend.address
    }

    async fn maintain(&self) -> Result<Infallible, Failure> {
        tokio::select! {
            biased;
            failure = self.backend.until_ended() => Err(failure),
            failed = self.poll_turns() => failed,
        }
    }

    /// This also clears away the sessions of nodes that have crashed.
    async fn ping(&self) -> Result<(), Failure> {
        self.query(SWEEP, &[]).await.map(drop)
    }

    async fn open(&self, session: SessionId, lease: Duration) -> Result<Duration, Failure> {
        self.query(OPEN, &[(&session, Type::INT8), (&lease.as_secs_f64(), Type::FLOAT8)]).await?;
        Ok(lease)
    }

    async fn renew(&self, renewal: &Renewal) -> Result<Option<Vec<u64>>, Failure> {
        let Renewal { session, lease, ref held, .. } = *renewal;
        let seconds = lease.as_secs_f64();
        let rows = self.query(RENEW, &[(&session, Type::INT8), (&seconds, Type::FLOAT8)]).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        let kept: HashSet<i64> = HashSet::from_iter(row.try_get::<_, Vec<i64>>(0)?);
        let numbers = held.iter().map(|claim| claim.number);
        Ok(Some(numbers.filter(|&number| !kept.contains(&(number as i64))).collect()))
    }

    async fn prune(&self, renewal: &Renewal) -> Result<(), Failure> {
        let (last, open) =
            (renewal.last as i64, Vec::from_iter(renewal.open.iter().map(|&it| it as i64)));
        self.query(
            PRUNE,
            &[(&renewal.session, Type::INT8), (&last, Type::INT8), (&open, Type::INT8_ARRAY)],
        )
        .await
        .map(drop)
    }

    async fn close(&self, session: SessionId, _: &[Arc<Claim>]) -> Result<(), Failure> {
        self.query(CLOSE, &[(&session, Type::INT8), self.cluster()]).await.map(drop)
    }

    async fn update(&self, batch: &Batch) -> Result<Vec<Standing>, Failure> {
        self.session.store(batch.session, Relaxed);
        let steps = Vec::from_iter(batch.releases.iter().chain(&batch.claims));
        let parameters: [Parameter<'_>; 11] = [
            (&batch.session, Type::INT8),
            self.cluster(),
            (&(batch.floor as i64), Type::INT8),
            (&batch.lease.as_secs_f64(), Type::FLOAT8),
            (&(batch.releases.len() as i32), Type::INT4),
            (&Vec::from_iter(steps.iter().map(|it| it.number as i64)), Type::INT8_ARRAY),
            (&Vec::from_iter(steps.iter().map(|it| it.key.as_bytes())), Type::BYTEA_ARRAY),
            (&Vec::from_iter(steps.iter().map(|it| &*it.holder)), Type::TEXT_ARRAY),
            (&Vec::from_iter(steps.iter().map(|it| &*it.value)), Type::BYTEA_ARRAY),
            (&Vec::from_iter(steps.iter().map(|it| it.wait)), Type::BOOL_ARRAY),
            (&Vec::from_iter(steps.iter().map(|it| it.limit.get() as i32)), Type::INT4_ARRAY),
        ];
        let rows = self.query(UPDATE, &parameters).await?;
        if rows.len() != batch.claims.len() {
            return Err(Failure::broken("a claim got no row"));
        }
        if batch.claims.iter().any(|claim| claim.limit > Limit::ONE) {
            self.hints.poll_now.notify_one();
        }
        let released = batch.releases.iter().map(|_| Ok(Standing::Released));
        released.chain(rows.iter().map(standing)).collect()
    }

    async fn wait(&self, _: SessionId, _: &Claim, place: u64) -> Result<Option<u64>, Failure> {
        if self.target.is_client && !self.is_listening.load(Relaxed) {
            self.hints.poll_now.notify_one();
        }
        let _ = timeout(LONGEST_WAIT, self.hints.turn(place as i64)).await;
        Ok(None)
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        // Every node watches the leader, but a client seldom cares.
        if prefix != LEADER || !self.target.is_client {
            self.listen().await?;
        }
        let (mut told, first_byte) = (None, prefix.bytes().next());
        loop {
            let (mut changes, began) = (self.hints.changes.subscribe(), Instant::now());
            tell_all(self.holders(prefix).await?, &mut told, tell);
            // However much changes, a watch leaves most of the connection to others.
            sleep((4 * began.elapsed()).min(Duration::from_secs(1))).await;
            let is_other = |byte| byte != 0 && first_byte.is_some_and(|first| first != byte);
            let change = async { while changes.recv().await.is_ok_and(is_other) {} };
            let _ = timeout(2 * self.poll_interval(), change).await;
        }
    }
}
