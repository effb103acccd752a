//! The algorithm `tree`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, LinkState, Mark, NodeId, Outcome, Port,
    Promise, Protocol, Quantity, Refusal, Shape, Spec, Winner,
};

use crate::words;

/// Election on a tree, by saturation.
///
/// **Assumes** a tree with distinct ids. Links may reorder.
///
/// **Idea.** The initiators wake the tree. It then contracts from the leaves: a node that has heard
/// from all its neighbours but one sends that one the highest id it knows. Two such messages cross
/// on one link, the *centre*, whose ends then know the highest id of all, and announce it.
///
/// **Cost.** Exactly 3n + k - 4 messages: n + k - 2 to wake, n to contract and n - 2 to announce.
/// [Merging](Tree::merge) saves some, and [acknowledging](Tree::acknowledge) adds n.
///
/// ```
/// use hustings::algorithms::Tree;
/// use hustings::{Initiators, Run};
///
/// let run = Run::new(Tree::default()).topology("tree:20".parse()?);
/// let report = run.initiators(Initiators::Count(3)).inline()?;
/// assert_eq!((report.leader, report.messages.total), (Some(20), 3 * 20 + 3 - 4));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tree {
    merge: bool,
    acknowledge: bool,
}

impl Tree {
    /// Whether to leave out an `Explode` when a `Contract` takes the same link in the same step,
    /// and so wakes the neighbour just as well. The default is not to.
    pub fn merge(self, merge: bool) -> Self {
        Self { merge, ..self }
    }

    /// Whether nodes acknowledge the result, so that both ends of the centre learn that every node
    /// knows it. They report that as the measure `acknowledged`. The default is not to.
    pub fn acknowledge(self, acknowledge: bool) -> Self {
        Self { acknowledge, ..self }
    }
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// Wake up.
    Explode,
    /// The highest id on the sender's side of the link.
    Contract(NodeId),
    /// The result.
    Announce(NodeId),
    /// Every node on the sender's side of the link knows the result.
    Ack,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explode => "explode",
            Self::Contract(_) => "contract",
            Self::Announce(_) => "announce",
            Self::Ack => "ack",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Contract(id) | Self::Announce(id) => Some(Gist::Id(id)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Asleep,
    /// So many ports have brought no `Contract`. When one is left, the `xor` of them is its number.
    Contracting {
        silent: usize,
        xor: usize,
    },
    /// The node's own `Contract` has left by this port.
    Contracted {
        up: Port,
    },
    /// It knows the leader, and awaits `Ack` on so many ports besides `up`.
    Decided {
        up: Port,
        awaited: usize,
    },
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    options: Tree,
    best: NodeId,
    phase: Phase,
    /// Whether the far end of the centre has acknowledged. That can overtake its `Contract`.
    acknowledged: bool,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        match cx.degree() {
            0 => {
                cx.say(|_| "is alone, and so leads");
                cx.decide(self.best);
            }
            degree => self.wake(None, degree, cx),
        }
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        // Any message wakes a sleeper, since a `Contract` may overtake the `Explode`.
        let was_awake = self.phase != Phase::Asleep;
        if !was_awake {
            let heard = usize::from(matches!(message, Message::Contract(_)));
            self.wake(Some(port), cx.degree() - heard, cx);
        }
        match (message, self.phase) {
            (Message::Contract(best), Phase::Contracting { silent, xor }) => {
                cx.say(|w| format!("hears that {} is the best beyond that link", w.id(best)));
                self.best = self.best.max(best);
                self.contract(silent - 1, xor ^ port.index(), cx);
            }
            (Message::Contract(best) | Message::Announce(best), Phase::Contracted { up }) => {
                self.best = self.best.max(best);
                words::learns(self.best, cx);
                cx.decide(self.best);
                cx.send_except(up, Message::Announce(self.best));
                self.await_acks(up, cx.degree() - 1, cx);
            }
            (Message::Ack, Phase::Decided { up, awaited }) if port != up => {
                cx.say(|_| "hears that all beyond that link know");
                self.await_acks(up, awaited - 1, cx);
            }
            (Message::Ack, _) => {
                cx.say(|_| "hears that all beyond the centre know");
                self.acknowledged = true;
                self.report_if_all_know(cx);
            }
            _ if was_awake => cx.say(|_| "is awake already"),
            _ => {}
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        mark(Mark::Fact("best so far", Some(Gist::Id(self.best))));
        if let Phase::Contracted { up } = self.phase {
            mark(Mark::Role("contracted"));
            mark(Mark::Link(up, LinkState::Directed));
        }
    }
}

impl Node {
    /// Wakes the neighbours. So many will still be `silent` at the end of this step.
    fn wake(&mut self, woken_by: Option<Port>, silent: usize, cx: Cx) {
        cx.say(|_| "wakes up");
        if !self.options.merge || silent > 1 {
            cx.send_except(woken_by, Message::Explode);
        }
        self.contract(cx.degree(), cx.ports().fold(0, |xor, port| xor ^ port.index()), cx);
    }

    fn contract(&mut self, silent: usize, xor: usize, cx: Cx) {
        if silent == 1 {
            let up = Port::new(xor);
            cx.say(|w| {
                format!(
                    "has one silent neighbour left, and sends it {}, the best so far",
                    w.id(self.best)
                )
            });
            cx.send(up, Message::Contract(self.best));
            self.phase = Phase::Contracted { up };
        } else {
            self.phase = Phase::Contracting { silent, xor };
        }
    }

    fn await_acks(&mut self, up: Port, awaited: usize, cx: Cx) {
        self.phase = Phase::Decided { up, awaited };
        if self.options.acknowledge && awaited == 0 {
            cx.send(up, Message::Ack);
            self.report_if_all_know(cx);
        }
    }

    fn report_if_all_know(&self, cx: Cx) {
        if self.acknowledged && matches!(self.phase, Phase::Decided { awaited: 0, .. }) {
            cx.report(Outcome::Measure("acknowledged", 1));
        }
    }
}

impl Algorithm for Tree {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("tree")
            .family(Family::Graph)
            .summary("The tree contracts from its leaves, and the centre learns the highest id")
            .example("tree:16")
            .shape(Shape::Tree)
            .optional_kinds(&["announce"])
            .promise(Promise::Leader(Winner::Highest))
            .promise(Promise::EveryLinkUsed)
            .messages(if self.acknowledge { "4n + k - 4" } else { "3n + k - 4" })
            .time("3n")
            .parameter("merge", self.merge, "let a contract stand in for an explode: true or false")
            .parameter(
                "acknowledge",
                self.acknowledge,
                "tell the centre that all know, for n more messages: true or false",
            )
    }

    fn node(&self, id: NodeId) -> Node {
        Node { options: *self, best: id, phase: Phase::Asleep, acknowledged: false }
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        let contracts = if n > 1 { n } else { 0 };
        let announcements = n.saturating_sub(2);
        let acks = if self.acknowledge { contracts } else { 0 };
        let most = 3 * n + k - 4 + acks;
        let least = if self.merge { contracts + announcements + acks } else { most };
        let mut bounds = vec![
            Quantity::Messages.between(least, most),
            Quantity::Kind("contract").exactly(contracts),
            Quantity::Kind("announce").exactly(announcements),
            Quantity::TimeFromFirstStart.at_most(3 * n),
        ];
        bounds.extend(self.acknowledge.then(|| Quantity::Kind("ack").exactly(acks)));
        bounds
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        let on = Refusal::parse(key, value, "`true` or `false`")?;
        *self = if key == "merge" { self.merge(on) } else { self.acknowledge(on) };
        Ok(())
    }
}
