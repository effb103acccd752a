//! The task behind a [`Node`](crate::Node): it feeds the machine and carries out its effects.
//! It decides nothing, and waits for nobody.

mod desk;
mod disk;
mod source;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::stream::{BoxStream, StreamExt};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::coop;
use tokio::time::Sleep;
use tracing::Instrument;

use desk::Desk;
pub(crate) use desk::{Command, Errand, LockCall};
use disk::Disk;
use source::Source;

use crate::Error;
use crate::machine::{Effect, Input, Machine};
use crate::node::Shared;
use crate::peer::{LinkId, Peer};
use crate::seams::{Authority, Clock, Link, LinkErrors, Parts};
use crate::time::Time;

/// So much is taken from each source in one turn, so that none can keep the others waiting.
const BATCH: usize = 64;

/// Makes a node: what its handles share, and the future that runs it, for the caller to spawn.
/// Dropping that future is a crash.
pub(crate) fn assemble(
    parts: Parts,
) -> Result<(Arc<Shared>, impl Future<Output = ()> + Send + use<>), Error> {
    let Parts {
        config,
        incarnation,
        record,
        storage,
        clock,
        links,
        link_errors,
        authority,
        mut tasks,
    } = parts;
    let span = tracing::info_span!("node", name = %config.name);
    let lease = config.terms.lease;
    let machine = Machine::start(clock.now(), config.clone(), incarnation, record)?;
    let desk = Desk::new(config, clock.clone(), machine.snapshot());
    let shared = desk.shared();
    let mut driver = Driver {
        machine,
        desk,
        clock,
        disk: Disk::new(storage, lease / 4),
        authority,
        opening: Source::new(links),
        links: BTreeMap::new(),
        links_opened: 0,
        link_errors: Source::new(link_errors),
        inputs: Vec::new(),
        effects: Vec::new(),
    };
    let run = async move {
        driver.run().await;
        // The desk outlives the rest, so that `shutdown` returns only when all is sent.
        let _desk = driver.into_desk();
        let finished = async { while tasks.join_next().await.is_some() {} };
        if tokio::time::timeout(lease, finished).await.is_err() {
            tasks.shutdown().await;
        }
    };
    Ok((shared, run.instrument(span)))
}

struct Driver {
    machine: Machine,
    desk: Desk,
    clock: Arc<dyn Clock>,
    disk: Disk,
    authority: Option<Authority>,
    opening: Source<UnboundedReceiver<(Peer, Box<dyn Link>)>>,
    links: BTreeMap<LinkId, Source<Box<dyn Link>>>,
    links_opened: u64,
    link_errors: Source<BoxStream<'static, LinkErrors>>,
    inputs: Vec<Input>,
    effects: Vec<Effect>,
}

impl Driver {
    async fn run(&mut self) {
        let mut alarm = Alarm::new();
        loop {
            // A turn is bounded and counts once against tokio's budget. Were each source to count,
            // the last links of a busy node would never be read.
            let woken = poll_fn(|cx| {
                self.poll_inputs(cx);
                if self.inputs.is_empty() { alarm.poll(cx) } else { Poll::Ready(()) }
            });
            coop::unconstrained(woken).await;
            if self.turn() == Life::Over {
                return;
            }
            alarm.set(self.machine.wake_at(), &*self.clock);
            coop::consume_budget().await;
        }
    }

    fn into_desk(self) -> Desk {
        self.desk
    }

    fn poll_inputs(&mut self, cx: &mut Context<'_>) {
        self.desk.poll_inputs(cx, self.machine.tree().is_some(), &mut self.inputs);
        while let Poll::Ready(Some((peer, link))) =
            self.opening.poll(cx, UnboundedReceiver::poll_recv)
        {
            self.links_opened += 1;
            self.links.insert(LinkId(self.links_opened), Source::new(link));
            self.inputs.push(Input::LinkUp(LinkId(self.links_opened), peer));
        }
        self.links.retain(|&id, link| {
            for _ in 0..BATCH {
                match link.poll(cx, |link, cx| link.poll_receive(cx)) {
                    Poll::Pending => break,
                    Poll::Ready(Some(message)) => self.inputs.push(Input::Message(id, message)),
                    Poll::Ready(None) => {
                        self.inputs.push(Input::LinkDown(id));
                        return false;
                    }
                }
            }
            true
        });
        while let Poll::Ready(Some(errors)) = self.link_errors.poll(cx, StreamExt::poll_next_unpin)
        {
            self.desk.handle_link_errors(errors);
        }
        while let Poll::Ready(result) = self.disk.poll(cx) {
            self.desk.handle_storage(result.as_ref().err());
            self.inputs.extend(result.map(Input::Stored));
        }
        while let Some(authority) = &mut self.authority
            && let Poll::Ready(Some(ruling)) = authority.rulings.poll_recv(cx)
        {
            self.inputs.extend(self.desk.handle_ruling(ruling));
        }
    }

    fn turn(&mut self) -> Life {
        let now = self.clock.now();
        for input in self.inputs.drain(..) {
            self.machine.handle(now, input);
        }
        self.machine.advance(now);
        self.machine.take_effects(&mut self.effects);

        let (mut life, mut changed) = (Life::Running, false);
        for effect in self.effects.drain(..) {
            match effect {
                Effect::Send(id, message) => {
                    let Some(link) = self.links.get_mut(&id) else { continue };
                    self.desk.count(message.purpose());
                    if link.inner.send(message).is_err() {
                        tracing::warn!("closing a link whose far end does not keep up");
                        self.links.remove(&id);
                        self.inputs.push(Input::LinkDown(id));
                    }
                }
                Effect::Close(id) => drop(self.links.remove(&id)),
                Effect::Store { version, record } => self.disk.store(version, record),
                Effect::Consult(request) => {
                    if let Some(authority) = &self.authority {
                        // As if it were lost on the way, which the holder allows for.
                        let _ = authority.requests.try_send(request);
                    }
                }
                Effect::Changed => changed = true,
                Effect::Tell(notice) => self.desk.handle_notice(notice),
                Effect::Stopped => life = Life::Over,
            }
        }
        self.desk.report_blockers(&self.machine);
        if changed {
            self.desk.publish(self.machine.snapshot());
        }
        life
    }
}

#[derive(PartialEq, Eq)]
enum Life {
    Running,
    Over,
}

/// A timer that is only ever brought forward. Waking early is harmless, and rarer than the changes
/// that would put it back.
struct Alarm {
    sleep: Pin<Box<Sleep>>,
    /// `NEVER` once it has rung.
    at: Time,
}

impl Alarm {
    fn new() -> Self {
        Self { sleep: Box::pin(tokio::time::sleep(Duration::ZERO)), at: Time::ZERO }
    }

    fn set(&mut self, at: Time, clock: &dyn Clock) {
        if at < self.at {
            self.at = at;
            self.sleep.as_mut().reset(clock.instant(at));
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.at == Time::NEVER {
            return Poll::Pending;
        }
        self.sleep.as_mut().poll(cx).map(|()| self.at = Time::NEVER)
    }
}
