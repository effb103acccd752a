//! What the algorithms of Franklin and of Peterson share: [numbered steps](super#steps).

use hustings_core::{Bound, Context, Facts, Gist, Mark, NodeId, Outcome, Port, Quantity};

use super::announcement::Announcement;

/// The name under which nodes report each step that they begin.
const STEP: &str = "step";

/// What the nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A value for the next active node.
    Token {
        /// The step in which it was sent.
        step: u8,
        /// Some candidate's id.
        value: NodeId,
    },
    /// The result.
    Elected(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Token { .. } => "token",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        Some(match *self {
            Self::Token { step, value } => Gist::AtStage(value, STEP, step.into()),
            Self::Elected(id) => Gist::Id(id),
        })
    }
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

/// One node's way through the steps. While it is active, it remembers an `S`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Steps<S = ()> {
    active: Option<Active<S>>,
    announcement: Announcement,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Active<S> {
    step: u8,
    state: S,
    /// Step, port of arrival and value. Sorted, so that the order of arrival leaves no trace.
    held: Vec<(u8, Port, NodeId)>,
}

impl<S: Copy> Steps<S> {
    pub(super) fn new() -> Self {
        Self { active: None, announcement: Announcement::default() }
    }

    /// The present step, from 1, or 0 at a relay.
    pub(super) fn step(&self) -> u8 {
        self.active.as_ref().map_or(0, |active| active.step)
    }

    /// Begins the next step in this `state`, by sending `value` out of `ports`.
    pub(super) fn send(&mut self, value: NodeId, ports: &[Port], state: S, cx: Cx) {
        let active = self.active.get_or_insert_with(|| Active { step: 0, state, held: Vec::new() });
        (active.step, active.state) = (active.step + 1, state);
        let step = active.step;
        cx.say(|w| format!("sends {} in step {step}", w.id(value)));
        cx.mark(Mark::Role("candidate"));
        cx.mark(Mark::Stage(STEP, step.into()));
        cx.mark(Mark::Fact("last sent", Some(Gist::Id(value))));
        cx.report(Outcome::Measure(STEP, step.into()));
        cx.send_each(ports.iter().copied(), Message::Token { step, value });
    }

    /// An active node holds a token until it can [`take`](Self::take) it. All else is passed on.
    #[inline]
    pub(super) fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        match (message, &mut self.active) {
            (Message::Elected(leader), _) => {
                self.announcement.hear(port, leader, Message::Elected, cx);
            }
            (token @ Message::Token { value, .. }, None) => {
                cx.say(|w| format!("is a relay, and passes {} on", w.id(value)));
                cx.send(port.opposite(), token);
            }
            (Message::Token { step, value }, Some(active)) => {
                cx.say(|w| match step == active.step {
                    true => format!("hears {}", w.id(value)),
                    false => format!("holds {} until its own step {step}", w.id(value)),
                });
                active.held.push((step, port, value));
                active.held.sort_unstable();
            }
        }
    }

    /// Once this step has brought a value on each of `ports`, takes those, with the node's state.
    #[inline]
    pub(super) fn take<const N: usize>(&mut self, ports: [Port; N]) -> Option<(S, [NodeId; N])> {
        let Active { step, state, held } = self.active.as_mut()?;
        let is_awaited = |token: &(u8, Port, NodeId)| token.0 == *step && ports.contains(&token.1);
        let mut values = [NodeId(0); N];
        for (value, port) in values.iter_mut().zip(ports) {
            *value = held.iter().rfind(|token| is_awaited(token) && token.1 == port)?.2;
        }
        held.retain(|token| !is_awaited(token));
        Some((*state, values))
    }

    /// Becomes a relay, since the value `own` has lost to a `rival`, and passes on what it holds.
    pub(super) fn lose(&mut self, own: NodeId, rival: NodeId, cx: Cx) {
        cx.say(|w| format!("becomes a relay, as {} is {} {}", w.id(own), w.below(), w.id(rival)));
        cx.mark(Mark::Role("relay"));
        for (step, port, value) in self.active.take().into_iter().flat_map(|active| active.held) {
            cx.send(port.opposite(), Message::Token { step, value });
        }
    }

    /// The value `own` has come round, so no other node is active.
    pub(super) fn announce(&mut self, own: NodeId, cx: Cx) {
        self.active = None;
        cx.say(|_| "is the last active node, as that is its own value");
        cx.mark(Mark::Role("relay"));
        self.announcement.begin(own, Message::Elected, cx);
    }
}

/// The bounds of at most `steps` steps, in each of which tokens go in this many `directions`.
pub(super) fn bounds(facts: &Facts, directions: u64, steps: u64) -> Vec<Bound> {
    let &Facts { n, .. } = facts;
    let each_step = n * directions;
    let mut bounds = vec![
        Quantity::Messages.between(each_step + n, each_step * steps + n),
        Quantity::Kind("announce").exactly(n),
        Quantity::Peak(STEP).at_most(steps),
        Quantity::TimeFromLastStart.at_most(n * steps + n),
    ];
    if let taken @ 1.. = facts.measure(STEP).peak {
        bounds.push(Quantity::Kind("token").exactly(each_step * taken));
    }
    bounds
}

/// How many of the Fibonacci numbers 1, 2, 3, 5, 8, … are at most `k`.
pub(super) fn fibonacci_count(k: u64) -> u64 {
    let pairs = std::iter::successors(Some((1_u128, 2)), |&(a, b)| Some((b, a + b)));
    pairs.take_while(|&(number, _)| number <= k.into()).count() as u64
}
