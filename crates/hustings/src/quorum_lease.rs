//! The algorithm `quorum-lease`. It is in this crate, and not with the other algorithms, because it
//! uses the service's protocol, which itself depends on their crate.

use std::collections::VecDeque;
use std::time::Duration;

use hustings_core::{
    Algorithm, Context, Family, Gist, Lease, Mark, Neighbours, NodeId, Outcome, Port, Promise,
    Protocol, Shape, Spec, Ticks, Timing, Winner,
};
use hustings_proto::lease::{
    self, Holder, HolderEvent, Kind, Quorum, QuorumId, Request, Slot, Verdict, Voter, VoterId,
    VoterState,
};
use hustings_proto::{DiskId, Name, Peer, Time};

const TIMING: lease::Timing =
    lease::Timing { lease: Duration::from_millis(500), margin: Duration::from_millis(50) };
/// How much longer each node waits before it asks than the one above it.
const STAGGER: Duration = Duration::from_millis(30);

/// The lease that the service grants its leader: its very holder and voter, as they run in production.
///
/// **Assumes** a complete graph, a disk at each node, and clocks that keep the same pace. It is safe
/// whatever is lost, repeated, delayed or restarted. It elects while a majority can talk.
///
/// **Idea.** A node leads while a majority are bound to it. A voter binds itself to one node at a
/// time, for 550 ms from when it hears, and the holder relies on that for 450 ms from when it asked.
/// So the holder stops before any of its voters is free. A voter that restarts waits out its stored
/// grant in full, and grants a new lease only under a token above all that it has granted.
///
/// The service chooses who asks by an election. Here a node asks when it has heard no renewal for a
/// whole lease, and a higher one a little sooner.
///
/// **Cost.** 2(n - 1) messages for each attempt and each renewal, of which a lease has four.
///
/// ```
/// use std::time::Duration;
///
/// use hustings::Run;
/// use hustings::algorithms::QuorumLease;
///
/// let report = Run::new(QuorumLease).crash(5, Duration::from_secs(1)).inline()?;
/// assert!(report.is_ok() && report.terms == Some(2));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct QuorumLease;

/// Tells one request from another. Who asked is known by the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Asked {
    token: u64,
    /// How often the asker had restarted.
    restarts: u64,
    nanos: u64,
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    Ask(Kind, Asked),
    Answer(Verdict, Asked),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Ask(Kind::Acquire, _) => "acquire",
            Self::Ask(Kind::Renew { .. }, _) => "renew",
            Self::Ask(Kind::Release, _) => "release",
            Self::Answer(Verdict::Granted, _) => "grant",
            Self::Answer(_, _) => "refuse",
        }
    }

    fn gist(&self) -> Option<Gist> {
        let (Self::Ask(_, asked) | Self::Answer(_, asked)) = self;
        Some(Gist::Number(asked.token))
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    neighbours: Vec<NodeId>,
    restarts: u64,
    holder: Holder,
    voter: Voter,
    held: Option<Lease>,
    /// The highest token under which it has known a leader.
    term: u64,
    knows_leader: bool,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

fn name(id: NodeId) -> Name {
    id.to_string().into()
}

fn now(cx: Cx) -> Time {
    Time(cx.now().0 as u64)
}

fn request(asker: NodeId, kind: Kind, Asked { token, restarts, nanos }: Asked) -> Request {
    let (holder, lasts, quorum) =
        (Peer::new(name(asker), restarts), TIMING.binding(), QuorumId::default());
    Request {
        slot: Slot::Leader,
        kind,
        holder,
        token,
        lasts,
        asked: Time(nanos),
        quorum,
        keys: Default::default(),
    }
}

impl Node {
    fn new(id: NodeId, neighbours: Vec<NodeId>, restarts: u64, voter: Voter) -> Self {
        let quorum = Quorum::of(neighbours.iter().copied().chain([id]).map(name));
        let holder = Holder::new(Peer::new(name(id), restarts), Slot::Leader, TIMING, quorum);
        Self { id, neighbours, restarts, holder, voter, held: None, term: 0, knows_leader: false }
    }

    fn ask_after(&self, span: Duration, cx: Cx) {
        let above = self.neighbours.iter().filter(|&&other| other > self.id).count();
        cx.timer("ask").set(span + STAGGER * above as u32);
    }

    /// Lets `act` on the holder, and carries out what comes of it. A paused node may have missed a
    /// timeout, so that comes first.
    fn drive(&mut self, cx: Cx, act: impl FnOnce(&mut Holder, Time, &mut Vec<HolderEvent>)) {
        let (now, mut events) = (now(cx), Vec::new());
        self.holder.handle_timeout(now, &mut events);
        act(&mut self.holder, now, &mut events);
        let mut queue = VecDeque::from(events);
        while let Some(event) = queue.pop_front() {
            queue.extend(self.carry_out(event, cx));
        }
        match self.holder.wake_at() {
            Time::NEVER => cx.timer("holder").cancel(),
            time => cx.timer("holder").set(time - now),
        }
    }

    /// Gives the events that follow from this node's own vote.
    fn carry_out(&mut self, event: HolderEvent, cx: Cx) -> Vec<HolderEvent> {
        let ticks = |time: Time| Ticks(time.0.into());
        let mut following = Vec::new();
        match event {
            HolderEvent::Ask(request) => {
                let asked =
                    Asked { token: request.token, restarts: self.restarts, nanos: request.asked.0 };
                cx.send_all(Message::Ask(request.kind, asked));
                if let Some(verdict) = self.vote(&request, cx) {
                    self.holder.handle_answer(
                        now(cx),
                        &request.answer(voter(self.id), verdict),
                        &mut following,
                    );
                }
            }
            HolderEvent::Won { token, until } => {
                cx.say(|_| "has a majority");
                cx.mark(Mark::Role("leader"));
                cx.timer("ask").cancel();
                self.held = Some(Lease { token, from: cx.now(), until: ticks(until) });
                self.hold_until(ticks(until), cx);
                self.take_for_leader(self.id, token, cx);
            }
            HolderEvent::Extended { until, .. } => self.hold_until(ticks(until), cx),
            HolderEvent::Lapsed => {
                cx.say(|_| "has lost its lease");
                cx.mark(Mark::Role("follower"));
                let end = self.held.map_or(cx.now(), |held| held.until).min(cx.now());
                self.hold_until(end, cx);
                self.held = None;
                self.forget_leader(cx);
                self.ask_after(TIMING.lease / 2, cx);
            }
            HolderEvent::Unanswered(_) => cx.say(|_| "has heard from too few voters"),
        }
        following
    }

    fn hold_until(&mut self, until: Ticks, cx: Cx) {
        if let Some(held) = &mut self.held {
            held.until = until;
            cx.report(Outcome::Lease(Box::new(*held)));
        }
    }

    fn vote(&mut self, request: &Request, cx: Cx) -> Option<Verdict> {
        let vote = self.voter.handle_request(now(cx), request, 0);
        if vote.store {
            cx.store((self.restarts, self.voter.state().clone()));
        }
        vote.verdict
    }

    fn take_for_leader(&mut self, leader: NodeId, token: u64, cx: Cx) {
        if token > self.term || !self.knows_leader {
            (self.term, self.knows_leader) = (token, true);
            cx.decide_in(token, leader);
        }
    }

    fn forget_leader(&mut self, cx: Cx) {
        if std::mem::take(&mut self.knows_leader) {
            cx.report(Outcome::Undecided);
        }
    }

    /// Only a holder renews, so a renewal is how the others learn who leads.
    fn hear_renewal(&mut self, leader: NodeId, token: u64, cx: Cx) {
        self.drive(cx, |_, _, _| {});
        if token >= self.term && self.held.is_none() {
            cx.mark(Mark::Role("follower"));
            self.take_for_leader(leader, token, cx);
            self.ask_after(TIMING.binding(), cx);
            self.drive(cx, |holder, now, events| {
                holder.learn(token);
                holder.release(now, events);
            });
        }
    }
}

fn voter(id: NodeId) -> VoterId {
    VoterId { name: name(id), disk: DiskId::default() }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        cx.say(|_| "listens for a leader");
        if !self.knows_leader {
            self.ask_after(STAGGER, cx);
        }
    }

    fn recover(&mut self, cx: Cx) {
        cx.say(|_| "takes any grant that it has stored to bind in full");
        let (restarts, state): (u64, VoterState) = cx.stored().unwrap_or_default();
        cx.store((restarts + 1, state.clone()));
        let neighbours = std::mem::take(&mut self.neighbours);
        *self = Self::new(self.id, neighbours, restarts + 1, Voter::start(now(cx), state));
        self.ask_after(TIMING.binding(), cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        let sender = self.neighbours[port.index()];
        match message {
            Message::Ask(kind, asked) => {
                let verdict = self.vote(&request(sender, kind, asked), cx);
                cx.say(|w| match verdict {
                    Some(Verdict::Granted) => format!("binds itself to {}", w.id(sender)),
                    Some(_) => format!("refuses {}", w.id(sender)),
                    None => format!("is no longer bound to {}", w.id(sender)),
                });
                verdict
                    .into_iter()
                    .for_each(|verdict| cx.send(port, Message::Answer(verdict, asked)));
                if let Kind::Renew { .. } = kind {
                    self.hear_renewal(sender, asked.token, cx);
                }
            }
            Message::Answer(verdict, asked) => {
                cx.say(|w| format!("counts the answer of {}", w.id(sender)));
                // An answer does not name the kind of its request.
                let answer = request(self.id, Kind::Acquire, asked).answer(voter(sender), verdict);
                self.drive(cx, |holder, now, events| holder.handle_answer(now, &answer, events));
            }
        }
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx) {
        if name == "holder" {
            cx.say(|_| "sees to its lease, or its attempt on one");
            return self.drive(cx, |_, _, _| {});
        }
        cx.say(|_| "has heard no renewal, and asks for the lease");
        cx.mark(Mark::Role("candidate"));
        self.forget_leader(cx);
        self.ask_after(TIMING.lease / 4, cx);
        self.drive(cx, Holder::acquire);
    }
}

impl Algorithm for QuorumLease {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("quorum-lease")
            .family(Family::FaultTolerant)
            .summary("The service's own lease: a node leads while a majority are bound to it")
            .example("complete:5")
            .shape(Shape::Complete)
            .timing(Timing::Clocks)
            .endless(Duration::from_secs(10))
            .promise(Promise::EventualLeader(Winner::Any))
            .promise(Promise::OneLeaseAtATime)
            .messages("2(n - 1) an attempt or a renewal")
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        Node::new(id, neighbours, 0, Voter::start(Time::ZERO, VoterState::default()))
    }
}
