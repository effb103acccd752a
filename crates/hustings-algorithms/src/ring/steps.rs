//! What the algorithms of Franklin and of Peterson share: a contest in numbered steps.
//!
//! In each step an *active* node sends a value to the next active node, hears one in turn, and
//! goes on or becomes a relay. Nodes keep no common pace, so each token bears its step. An active
//! node *holds* tokens of later steps until it gets there, and if it loses first, it forwards them.
//! Hence links may reorder, and each step puts exactly one token on each link in each direction
//! that it uses.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::hash::Hash;

use hustings_core::{Bound, Context, Facts, NodeId, Outcome, Port, Protocol, Quantity};

use super::announcement::Announcement;

/// The name under which nodes report each step that they begin.
const STEP: &str = "step";

/// What an active node does. Steps count from 1.
pub(crate) trait Rule: Clone + Debug + Eq + Hash + Send + 'static {
    /// The state of the candidate with this id before its first step.
    fn new(id: NodeId) -> Self;

    /// The ports to send out of. The step then awaits a token on the opposite of each.
    fn ports(step: u8) -> &'static [Port];

    /// The value to send.
    fn value(&self) -> NodeId;

    /// Ends the step, given the highest value that it `heard`.
    fn judge(&mut self, step: u8, heard: NodeId) -> Fate;
}

/// How a step ends for an active node.
pub(crate) enum Fate {
    GoOn,
    Relay,
    Announce(NodeId),
}

impl Fate {
    /// The higher value goes on. To hear one's `own` is to be the last active node.
    pub(super) fn duel(own: NodeId, heard: NodeId) -> Self {
        match heard.cmp(&own) {
            Ordering::Less => Self::GoOn,
            Ordering::Equal => Self::Announce(own),
            Ordering::Greater => Self::Relay,
        }
    }
}

/// What the nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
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
}

/// A node that, while it is active, follows the rule `R`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Node<R> {
    id: NodeId,
    active: Option<Active<R>>,
    announcement: Announcement,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Active<R> {
    step: u8,
    rule: R,
    /// Step, port of arrival and value. Sorted, so that the order of arrival leaves no trace.
    held: Vec<(u8, Port, NodeId)>,
}

impl<R> Node<R> {
    pub(super) fn new(id: NodeId) -> Self {
        Self { id, active: None, announcement: Announcement::default() }
    }
}

impl<R: Rule> Protocol for Node<R> {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.active.insert(Active { step: 0, rule: R::new(self.id), held: Vec::new() }).go_on(cx);
    }

    #[inline]
    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match (message, &mut self.active) {
            (Message::Elected(leader), _) => {
                self.announcement.hear(port, leader, Message::Elected, cx);
            }
            (token, None) => cx.send(port.opposite(), token),
            (Message::Token { step, value }, Some(active)) => {
                active.held.push((step, port, value));
                active.held.sort_unstable();
                while let Some(heard) = active.take_awaited() {
                    match active.rule.judge(active.step, heard) {
                        Fate::GoOn => {
                            active.go_on(cx);
                            continue;
                        }
                        Fate::Relay => active.forward_held(cx),
                        Fate::Announce(leader) => {
                            self.announcement.begin(leader, Message::Elected, cx);
                        }
                    }
                    self.active = None;
                    return;
                }
            }
        }
    }
}

impl<R: Rule> Active<R> {
    fn go_on(&mut self, cx: &mut Context<'_, Message>) {
        self.step += 1;
        cx.report(Outcome::Measure(STEP, self.step.into()));
        let token = Message::Token { step: self.step, value: self.rule.value() };
        cx.send_each(R::ports(self.step).iter().copied(), token);
    }

    /// Once all the tokens of this step are here, takes them and gives their highest value.
    fn take_awaited(&mut self) -> Option<NodeId> {
        let ports = R::ports(self.step);
        let awaited = |&(step, port, _): &(u8, Port, NodeId)| {
            step == self.step && ports.contains(&port.opposite())
        };
        if self.held.iter().filter(|token| awaited(token)).count() < ports.len() {
            return None;
        }
        self.held.extract_if(.., |token| awaited(token)).map(|(.., value)| value).max()
    }

    fn forward_held(&self, cx: &mut Context<'_, Message>) {
        for &(step, port, value) in &self.held {
            cx.send(port.opposite(), Message::Token { step, value });
        }
    }
}

/// The bounds of a contest under `R` that takes at most so many `steps`.
pub(super) fn bounds<R: Rule>(facts: &Facts, steps: u64) -> Vec<Bound> {
    let &Facts { n, .. } = facts;
    let each_step = n * R::ports(1).len() as u64;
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
