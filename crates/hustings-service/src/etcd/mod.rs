//! etcd as the [`Authority`]: one task that puts the holder's requests to it, one at a time.
//!
//! | The holder asks to | The task |
//! |---|---|
//! | acquire | takes an etcd lease and puts a key under it, if the election has no key |
//! | renew | keeps that lease alive, then reads the key back |
//! | release | revokes the lease, which deletes the key |
//!
//! It keeps no deadline. The holder does, from before it asked, so nothing that etcd or the network
//! delays can lengthen a term.

mod session;
mod settings;

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;
use tracing::{Instrument, info_span};

use session::{Failure, Key, Session, Target};
pub use settings::Etcd;

use crate::Error;
use crate::config::Config;
use crate::lease::{Kind, Request, Verdict};
use crate::net::Throttle;
use crate::seams::{Authority, Ruling};

/// The queues are emptied at each step, so this is far more than ever waits.
const QUEUE: usize = 256;
/// Has the holder ask again at once, or stop leading.
const REFUSED: Verdict = Verdict::Refused { highest: 0, wait: Duration::ZERO };

impl Etcd {
    /// The authority of the node that has `config`, and the task behind it. The `election` is named
    /// as for `etcdctl elect`.
    pub(crate) fn authority(
        &self,
        election: &str,
        config: &Config,
        insecure: bool,
    ) -> Result<(Authority, impl Future<Output = ()> + Send + use<>), Error> {
        let (urls, options) = self.checked(insecure)?;
        let (requests, rulings) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let agent = Agent {
            target: Target { urls, options, prefix: format!("{election}/") },
            name: config.name.to_string(),
            asked: config.terms.lease,
            granted: config.terms.lease,
            session: None,
            lease: None,
            key: None,
            trouble: None,
            log: Throttle::default(),
            rulings: rulings.0,
        };
        let task = agent.run(requests.1).instrument(info_span!("node", name = %config.name));
        Ok((Authority { requests: requests.0, rulings: rulings.1 }, task))
    }
}

struct Agent {
    target: Target,
    name: String,
    /// The length of lease to ask for, in whole seconds, and the length that etcd last granted.
    asked: Duration,
    granted: Duration,
    session: Option<Session>,
    /// The id of a lease that etcd may have granted, and is not known to have revoked.
    lease: Option<i64>,
    /// The key under that lease, while the holder wants it.
    key: Option<Key>,
    trouble: Option<String>,
    log: Throttle,
    rulings: mpsc::Sender<Ruling>,
}

impl Agent {
    async fn run(mut self, mut requests: mpsc::Receiver<Request>) {
        loop {
            let request = tokio::select! {
                biased;
                request = requests.recv() => request,
                () = self.reconnect(), if self.session.is_none() => continue,
            };
            let Some(mut request) = request else { return };
            // There is one holder, so its latest request makes the earlier ones moot.
            while let Ok(later) = requests.try_recv() {
                request = later;
            }
            let was_connected = self.session.is_some();
            let mut outcome = self.serve(&request).await;
            if outcome.is_err() && was_connected {
                // That member may be gone while the others are well.
                outcome = self.serve(&request).await;
            }
            if let Ok(Some(verdict)) = outcome {
                self.tell(Ruling::Answer(request.answer(verdict)));
            }
            // A release with nothing to revoke says nothing of etcd's health.
            if outcome.is_err() || self.session.is_some() {
                self.report(outcome.err());
            }
        }
    }

    /// Connects while nothing is asked, so that a follower finds a wrong setting before its turn.
    async fn reconnect(&mut self) {
        if self.trouble.is_some() {
            tokio::time::sleep(self.asked).await;
        }
        match self.target.connect().await {
            Ok(session) => {
                self.session = Some(session);
                self.report(None);
            }
            Err(failure) => self.report(Some(failure)),
        }
    }

    /// Carries out `request`. A failure costs the connection.
    async fn serve(&mut self, request: &Request) -> Result<Option<Verdict>, Failure> {
        let is_renewal = matches!(request.kind, Kind::Renew { .. });
        self.key.take_if(|_| !is_renewal);
        if request.kind == Kind::Release && self.lease.is_none() {
            return Ok(None);
        }
        let mut session = match self.session.take() {
            Some(session) => session,
            None => self.target.connect().await?,
        };
        // A renewal leaves itself time to try another member before the deadline.
        let patience = if is_renewal { self.granted / 3 } else { self.granted };
        let work = async {
            match request.kind {
                Kind::Acquire => self.acquire(&mut session).await.map(Some),
                Kind::Renew { .. } => self.renew(&mut session, request.token).await.map(Some),
                Kind::Release | Kind::Survey => self.revoke(&mut session).await.map(|()| None),
            }
        };
        let verdict = match timeout(patience, work).await {
            Ok(verdict) => verdict.map_err(|error| Failure::of(&session.url, &error))?,
            Err(_) => return Err(Failure::silence(&session.url, patience)),
        };
        self.session = Some(session);
        Ok(verdict)
    }

    async fn acquire(&mut self, session: &mut Session) -> Result<Verdict, etcd_client::Error> {
        self.revoke(session).await?;
        if let Some(revision) = session.occupied_at().await? {
            // The holder waits nearly half a lease for an answer, and a watch beats polling.
            let vacancy = timeout(self.asked / 4, session.wait_for_deletion(revision));
            vacancy.await.unwrap_or(Ok(()))?;
            return Ok(REFUSED);
        }
        // With an id of our own, a lease whose grant is never heard of can still be revoked.
        let lease = *self.lease.insert(rand::random_range(1..=i64::MAX));
        let granted = session.grant(lease, self.asked).await?;
        if granted != self.granted {
            tracing::warn!(asked = ?self.asked, ?granted, "using the lease length that etcd grants");
            self.granted = granted;
            self.tell(Ruling::Length(granted));
        }
        self.key = session.claim(lease, &self.name).await?;
        Ok(self.key.map_or(REFUSED, |key| Verdict::Granted { token: key.token(), lasts: granted }))
    }

    async fn renew(
        &mut self,
        session: &mut Session,
        token: u64,
    ) -> Result<Verdict, etcd_client::Error> {
        let Some(key) = self.key.filter(|key| key.token() == token) else { return Ok(REFUSED) };
        if session.keep_alive(key).await? {
            return Ok(Verdict::Granted { token, lasts: self.granted });
        }
        tracing::warn!(token, "etcd no longer has this node's key");
        Ok(REFUSED)
    }

    async fn revoke(&mut self, session: &mut Session) -> Result<(), etcd_client::Error> {
        if let Some(lease) = self.lease {
            session.revoke(lease).await?;
            self.lease = None;
        }
        Ok(())
    }

    fn report(&mut self, failure: Option<Failure>) {
        let trouble = failure.map(|failure| failure.0);
        if trouble != self.trouble {
            self.log.pass(|| match &trouble {
                Some(error) => tracing::warn!(error, "cannot use etcd"),
                None => tracing::info!("etcd answers again"),
            });
            self.trouble.clone_from(&trouble);
            self.tell(Ruling::Trouble(trouble));
        }
    }

    fn tell(&self, ruling: Ruling) {
        // This fails only once the node has stopped.
        let _ = self.rulings.try_send(ruling);
    }
}
