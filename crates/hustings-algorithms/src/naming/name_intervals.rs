//! The algorithm `name-intervals`.

use std::collections::BTreeMap;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Name, Outcome, Port, Promise, Protocol,
    Quantity, Spec, Starters, Winner,
};

use crate::graph::wave::Wave;
use crate::words;

/// Numbering anonymous nodes from one root, by intervals.
///
/// **Assumes** a connected graph and exactly one initiator. Links may reorder.
///
/// **Idea.** An [echo](crate::Echo) counts the nodes of every subtree. The root then holds
/// the interval from 0 to n - 1. Each node takes the first number of its interval, and cuts the
/// rest into one piece for each child. A last wave upwards tells the root that all have names.
///
/// **Cost.** Exactly 2e + 2(n - 1) messages. Every node learns n on the way.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::NameIntervals;
///
/// let report = Run::new(NameIntervals).topology("random:20,50".parse()?).inline()?;
/// assert!(report.is_ok(), "the collector has found each name from 0 to 19 once");
/// assert_eq!(report.messages.total, 2 * 50 + 2 * 19);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct NameIntervals;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The wave spreads.
    Explore,
    /// The sender is a child, with so many nodes in its subtree.
    Echo(u64),
    /// The receiver's interval.
    Assign {
        /// Where it begins.
        first: u64,
        /// How many nodes the network has.
        n: u64,
    },
    /// The sender's whole subtree has names.
    Done,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore => "explore",
            Self::Echo(_) => "echo",
            Self::Assign { .. } => "assign",
            Self::Done => "done",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Echo(value) | Self::Assign { first: value, .. } => Some(Gist::Number(value)),
            _ => None,
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    wave: Option<Wave>,
    /// The size of each child's subtree, until that child is done.
    subtrees: BTreeMap<Port, u64>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.wave = Some(Wave::spread(None, |_| Message::Explore, cx));
        self.echo_if_complete(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        match (message, &mut self.wave) {
            (_, None) => self.wave = Some(Wave::spread(Some(port), |_| Message::Explore, cx)),
            (Message::Explore, Some(wave)) => wave.crossed(cx),
            (Message::Echo(size), Some(wave)) => {
                wave.echoed(port, cx);
                self.subtrees.insert(port, size);
            }
            (Message::Assign { first, n }, _) => return self.assign(first, n, cx),
            (Message::Done, _) => {
                cx.say(|_| "hears that every node below that child has a name");
                self.subtrees.remove(&port);
                return self.finish_if_done(cx);
            }
        }
        self.echo_if_complete(cx);
    }
}

impl Node {
    fn echo_if_complete(&self, cx: Cx) {
        if let Some(wave) = self.wave.as_ref().filter(|wave| wave.is_complete()) {
            let size = 1 + self.subtrees.values().sum::<u64>();
            cx.say(|_| format!("counts {} in its subtree", words::counted(size, "node")));
            match wave.parent() {
                Some(parent) => cx.send(parent, Message::Echo(size)),
                None => self.assign(0, size, cx),
            }
        }
    }

    fn assign(&self, name: u64, n: u64, cx: Cx) {
        cx.say(|_| {
            format!("takes the name {name}, and deals any further ones out to its children")
        });
        cx.report(Outcome::Measure("size", n));
        cx.report(Outcome::Named(Name::Number(name)));
        let mut first = name + 1;
        for (&child, size) in &self.subtrees {
            cx.send(child, Message::Assign { first, n });
            first += size;
        }
        self.finish_if_done(cx);
    }

    fn finish_if_done(&self, cx: Cx) {
        if let Some(wave) = self.wave.as_ref().filter(|_| self.subtrees.is_empty()) {
            cx.send_each(wave.parent(), Message::Done);
            cx.report(wave.role());
        }
    }
}

impl Algorithm for NameIntervals {
    type Knows = ();
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("name-intervals")
            .family(Family::Naming)
            .summary("An echo counts each subtree, and the root deals out the numbers 0 to n - 1")
            .starters(Starters::Exactly(1))
            .promise(Promise::CompactNames)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .promise(Promise::EveryLinkUsed)
            .messages("2e + 2(n - 1)")
            .time("4n")
    }

    fn node(&self, (): ()) -> Node {
        Node::default()
    }

    fn bounds(&self, &Facts { n, e, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.exactly(2 * e + 2 * (n - 1)),
            Quantity::Kind("assign").exactly(n - 1),
            Quantity::Kind("done").exactly(n - 1),
            Quantity::Peak("size").exactly(n),
            Quantity::TimeFromFirstStart.at_most(4 * n),
        ]
    }
}
