//! The second stage of both elections on a hypercube without orientation.
//!
//! A *wave* is an unoriented broadcast under a candidate's id, and higher waves extinguish lower
//! ones. Every message is acknowledged, in the manner of Dijkstra and Scholten, so the node that
//! launched the highest wave learns when that wave has reached everyone. A node that a wave has
//! reached launches none, so no wave can begin after one has completed.

use std::fmt::Debug;
use std::hash::Hash;

use hustings_core::{Context, Gist, Mark, NodeId, Port, Protocol};

use super::port_set::PortSet;
use super::unoriented_broadcast::{Flood, Step};
use crate::words;

/// The first stage, which lets few candidates launch a wave. Each method gives the candidate whose
/// wave this node is to launch, if one has got through.
pub trait Filter: Clone + Debug + Eq + Hash + Send + 'static {
    type Message: hustings_core::Message;

    fn start(&mut self, cx: &mut Context<'_, Self::Message>) -> Option<NodeId>;

    fn receive(
        &mut self,
        port: Port,
        message: Self::Message,
        cx: &mut Context<'_, Self::Message>,
    ) -> Option<NodeId>;
}

/// What the nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message<M> {
    /// A move in the first stage.
    Contest(M),
    /// A step in the wave of this launcher.
    Wave(NodeId, Step),
    /// A step has been dealt with.
    Ack {
        /// Whose wave it belonged to.
        launcher: NodeId,
        /// Whether it brought the sender into that wave.
        child: bool,
    },
    /// The result.
    Elected(NodeId),
}

impl<M: hustings_core::Message> hustings_core::Message for Message<M> {
    fn kind(&self) -> &'static str {
        match self {
            Self::Contest(message) => message.kind(),
            Self::Wave(_, step) => step.kind(),
            Self::Ack { .. } => "ack",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Wave(id, _) | Self::Ack { launcher: id, .. } | Self::Elected(id) => {
                Some(Gist::Id(id))
            }
            Self::Contest(ref message) => message.gist(),
        }
    }
}

/// One node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node<F>(Phase<F>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase<F> {
    Filter(F),
    /// The highest wave so far. Any wave ends the first stage here.
    Wave(Wave),
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Wave {
    launcher: NodeId,
    flood: Flood,
    /// How many of this node's steps have yet to be acknowledged.
    unacknowledged: usize,
    /// The acknowledgement that is held back until they all are, and whether it is a child's.
    owed: Option<(Port, bool)>,
    children: PortSet,
}

type Cx<'a, 'b, M> = &'a mut Context<'b, Message<M>>;

impl Wave {
    fn new(launcher: NodeId) -> Self {
        let (flood, children) = Default::default();
        Self { launcher, flood, unacknowledged: 0, owed: None, children }
    }

    /// Runs a part of the broadcast, and counts what it sends.
    fn spread<M>(&mut self, cx: Cx<M>, part: impl FnOnce(&mut Flood, &mut Context<'_, Step>)) {
        let tag = |step| {
            self.unacknowledged += 1;
            Message::Wave(self.launcher, step)
        };
        cx.nest(tag, |cx| part(&mut self.flood, cx));
    }

    fn receive<M>(&mut self, port: Port, step: Step, child: bool, cx: Cx<M>) {
        let was_idle = self.unacknowledged == 0;
        self.spread(cx, |flood, cx| flood.receive(port, step, cx));
        if was_idle && self.unacknowledged > 0 {
            self.owed = Some((port, child));
        } else {
            cx.send(port, Message::Ack { launcher: self.launcher, child });
        }
    }
}

impl<F: Filter> Node<F> {
    pub(super) fn new(filter: F) -> Self {
        Self(Phase::Filter(filter))
    }

    fn launch(&mut self, candidate: Option<NodeId>, cx: Cx<F::Message>) {
        let Some(launcher) = candidate else { return };
        cx.say(|w| format!("launches the wave of {}", w.id(launcher)));
        cx.mark(Mark::Role("candidate"));
        cx.mark(Mark::Group(Some(launcher.0)));
        let mut wave = Wave::new(launcher);
        wave.spread(cx, |_, cx| Flood::open(cx));
        self.0 = Phase::Wave(wave);
        self.settle(cx);
    }

    fn follow(&mut self, port: Port, launcher: NodeId, step: Step, cx: Cx<F::Message>) {
        match &mut self.0 {
            Phase::Done => words::too_late(cx),
            Phase::Wave(wave) if launcher < wave.launcher => {
                words::drops(launcher, wave.launcher, cx);
            }
            Phase::Wave(wave) if launcher == wave.launcher => wave.receive(port, step, false, cx),
            Phase::Wave(_) | Phase::Filter(_) => {
                cx.say(|w| format!("joins the wave of {}", w.id(launcher)));
                cx.mark(Mark::Group(Some(launcher.0)));
                cx.mark(Mark::Role("relay"));
                let mut wave = Wave::new(launcher);
                wave.receive(port, step, true, cx);
                self.0 = Phase::Wave(wave);
            }
        }
    }

    /// Once all its steps are acknowledged, a node pays what it owes. The launcher owes nothing.
    fn settle(&mut self, cx: Cx<F::Message>) {
        let Phase::Wave(wave @ Wave { unacknowledged: 0, .. }) = &mut self.0 else { return };
        let launcher = wave.launcher;
        match wave.owed.take() {
            Some((port, child)) => cx.send(port, Message::Ack { launcher, child }),
            None => self.announce(launcher, cx),
        }
    }

    fn announce(&mut self, leader: NodeId, cx: Cx<F::Message>) {
        words::learns(leader, cx);
        cx.decide(leader);
        if let Phase::Wave(wave) = std::mem::replace(&mut self.0, Phase::Done) {
            cx.send_each(wave.children.iter(), Message::Elected(leader));
        }
    }
}

impl<F: Filter> Protocol for Node<F> {
    type Message = Message<F::Message>;

    fn start(&mut self, cx: Cx<F::Message>) {
        if let Phase::Filter(filter) = &mut self.0 {
            let through = cx.nest(Message::Contest, |cx| filter.start(cx));
            self.launch(through, cx);
        }
    }

    fn receive(&mut self, port: Port, message: Self::Message, cx: Cx<F::Message>) {
        match (message, &mut self.0) {
            (Message::Contest(message), Phase::Filter(filter)) => {
                let through = cx.nest(Message::Contest, |cx| filter.receive(port, message, cx));
                self.launch(through, cx);
            }
            (Message::Wave(launcher, step), _) => self.follow(port, launcher, step, cx),
            (Message::Ack { launcher, child }, Phase::Wave(wave)) if launcher == wave.launcher => {
                if child {
                    wave.children.insert(port);
                }
                wave.unacknowledged = wave.unacknowledged.saturating_sub(1);
                cx.say(|_| match wave.unacknowledged {
                    0 => "has had all its messages acknowledged".to_owned(),
                    left => format!("awaits {}", words::counted(left, "more acknowledgement")),
                });
                self.settle(cx);
            }
            (Message::Elected(leader), Phase::Wave(_)) => self.announce(leader, cx),
            (_, Phase::Done) => words::too_late(cx),
            _ => cx.say(|_| "ignores this, since a wave has overtaken it"),
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        if let Phase::Wave(wave) = &self.0 {
            mark(Mark::Fact("wave", Some(Gist::Id(wave.launcher))));
        }
    }
}
