//! The algorithm `echo-all`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, NodeId, Port, Promise,
    Protocol, Quantity, Refusal, Spec, Winner,
};

use super::wave::Wave;
use crate::words;

const MOST_MESSAGES: usize = 20_000_000;

/// Election by a whole echo from every initiator.
///
/// **Assumes** a connected graph with distinct ids. Links may reorder.
///
/// **Idea.** Each initiator runs an [echo](crate::Echo) of its own to the end. A node that a wave
/// has reached can no longer start, so every wave finds the same initiators, and its echoes bring
/// home their number and the highest id among them. The initiator with that id announces both.
/// A node decides once it has the announcement and has served every wave.
///
/// **Cost.** Exactly 2ek messages, and n - 1 to announce. All the waves are under way at once, so
/// a run of more than 20 million messages is refused.
///
/// ```
/// use hustings::algorithms::EchoAll;
/// use hustings::{Initiators, Run};
///
/// let run = Run::new(EchoAll).topology("random:20,50".parse()?);
/// let report = run.initiators(Initiators::Ids(vec![3, 8, 5])).inline()?;
/// assert_eq!((report.leader, report.messages.total), (Some(8), 2 * 50 * 3 + 19));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct EchoAll;

/// The initiators in some part of the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Census {
    highest: Option<NodeId>,
    count: u64,
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The wave of this initiator spreads.
    Explore(NodeId),
    /// In that wave the sender is a child, and its subtree holds these initiators.
    Echo(NodeId, Census),
    /// The leader, and the number of waves.
    Announce(NodeId, u64),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore(_) => "explore",
            Self::Echo(..) => "echo",
            Self::Announce(..) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        let (Self::Explore(id) | Self::Echo(id, _) | Self::Announce(id, _)) = *self;
        Some(Gist::Id(id))
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    /// What the node itself adds to each wave's census.
    own: Census,
    /// The waves that are under way here.
    waves: BTreeMap<NodeId, (Wave, Census)>,
    finished: u64,
    /// The highest finished wave. No other's tree can carry the announcement.
    highest: Option<(NodeId, Wave)>,
    announced: Option<(NodeId, u64)>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.own = Census { highest: Some(self.id), count: 1 };
        words::stands(self.id, cx);
        self.explore(self.id, None, cx);
        self.show_highest(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        match message {
            Message::Explore(tag) => self.explore(tag, Some(port), cx),
            Message::Echo(tag, below) => {
                cx.say(|w| format!("serves the wave of {}", w.id(tag)));
                let (wave, census) = self.waves.get_mut(&tag).expect("an echo answers an explorer");
                wave.echoed(port, cx);
                census.highest = census.highest.max(below.highest);
                census.count += below.count;
                self.finish_if_complete(tag, cx);
            }
            Message::Announce(leader, waves) => self.announce(leader, waves, cx),
        }
        self.show_highest(cx);
    }
}

impl Node {
    fn explore(&mut self, tag: NodeId, from: Option<Port>, cx: Cx) {
        cx.say(|w| format!("serves the wave of {}", w.id(tag)));
        self.waves
            .entry(tag)
            .and_modify(|(wave, _)| wave.crossed(cx))
            .or_insert_with(|| (Wave::spread(from, |_| Message::Explore(tag), cx), self.own));
        self.finish_if_complete(tag, cx);
    }

    fn finish_if_complete(&mut self, tag: NodeId, cx: Cx) {
        let (wave, census) = match self.waves.entry(tag) {
            Entry::Occupied(entry) if entry.get().0.is_complete() => entry.remove(),
            _ => return,
        };
        self.finished += 1;
        cx.send_each(wave.parent(), Message::Echo(tag, census));
        if self.highest.as_ref().is_none_or(|&(highest, _)| highest < tag) {
            self.highest = Some((tag, wave));
        }
        if tag == self.id && census.highest == Some(tag) {
            self.announce(tag, census.count, cx);
        } else {
            self.decide_if_done(cx);
        }
    }

    fn announce(&mut self, leader: NodeId, waves: u64, cx: Cx) {
        let (_, wave) = self.highest.as_ref().expect("the leader's wave has passed");
        words::learns(leader, cx);
        wave.announce(Message::Announce(leader, waves), cx);
        self.announced = Some((leader, waves));
        self.decide_if_done(cx);
    }

    /// Of all the waves here, the picture follows the one that may yet win.
    fn show_highest(&self, cx: Cx) {
        if !cx.is_watched() {
            return;
        }
        let open = self.waves.last_key_value().map(|(tag, (wave, _))| (*tag, wave));
        let finished = self.highest.as_ref().map(|(tag, wave)| (*tag, wave));
        let Some((tag, wave)) = open.into_iter().chain(finished).max_by_key(|it| it.0) else {
            return;
        };
        wave.show(cx);
        cx.mark(Mark::Group(Some(tag.0)));
        cx.mark(Mark::Fact("open waves", Some(Gist::Number(self.waves.len() as u64))));
        if tag > self.id || self.own.highest.is_none() {
            words::beaten_by(tag, cx);
        }
    }

    fn decide_if_done(&self, cx: Cx) {
        if let Some((leader, _)) = self.announced.filter(|&(_, waves)| waves == self.finished) {
            cx.decide(leader);
        }
    }
}

impl Algorithm for EchoAll {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("echo-all")
            .family(Family::Graph)
            .summary("Every initiator runs a whole echo, and so learns of all the others")
            .promise(Promise::Leader(Winner::HighestInitiator))
            .promise(Promise::SpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("2ek + n - 1")
            .time("3n")
    }

    fn node(&self, id: NodeId) -> Node {
        let (own, waves) = Default::default();
        Node { id, own, waves, finished: 0, highest: None, announced: None }
    }

    fn bounds(&self, &Facts { n, e, k, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.exactly(2 * e * k + n - 1),
            Quantity::Kind("echo").exactly(k * (n - 1)),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::TimeFromLastStart.at_most(3 * n),
        ]
    }

    fn admit(&self, &Instance { edges, initiators, .. }: &Instance<'_>) -> Result<(), Refusal> {
        // One wave is never too many: it takes no more room than the network does.
        let (waves, most) = (initiators.len(), (MOST_MESSAGES / (2 * edges).max(1)).max(1));
        if waves <= most {
            return Ok(());
        }
        Err(Refusal::new(
            format!(
                "echo-all would hold {waves} waves over {edges} links in memory at once, and its \
                 limit is {MOST_MESSAGES} messages"
            ),
            format!("use `--initiators {most}` or fewer, or run echo-adoption"),
        ))
    }
}
