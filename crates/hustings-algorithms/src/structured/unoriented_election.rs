//! Election on a hypercube whose ports say nothing of dimensions.
//!
//! **Assumes** a hypercube with distinct ids. Ports may be in any order.
//!
//! **Idea.** A candidate first captures all its neighbours in the [`contest`], which at most
//! n/(d+1) can do. Then it launches a *wave*: an [unoriented broadcast](super::unoriented_broadcast)
//! under its id. Higher waves extinguish lower ones. Every message is acknowledged, in the manner
//! of Dijkstra and Scholten, so the launcher of the highest wave learns that it has reached everyone.
//!
//! **Cost.** A wave costs at most 3.4n. That is **linear only for a bounded number of starters**:
//! with many, the proven bound is worse than that of GHS, though the runs are cheaper. This is not
//! the O(n log log n) election of Dobrev and Růžička.
//!
//! ```
//! use hustings::{Initiators, Ports, Run, algorithms::UnorientedElection};
//!
//! let run = Run::new(UnorientedElection).topology("hypercube:8".parse()?).ports(Ports::Shuffled);
//! let report = run.initiators(Initiators::Ids(vec![7])).inline()?;
//! assert_eq!(report.leader, Some(7));
//! assert!(report.messages.total < 5 * 256);
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Quantity, Shape,
    Spec, Winner,
};

use super::PortSet;
use super::contest::{self, Contest, capture_cost};
use super::unoriented_broadcast::{Flood, Step, cost};

/// [Election](self) on a hypercube without orientation.
#[derive(Clone, Copy, Debug, Default)]
pub struct UnorientedElection;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Message {
    /// A move in the contest for neighbours.
    Contest(contest::Message),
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

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Contest(message) => message.kind(),
            Self::Wave(_, step) => step.kind(),
            Self::Ack { .. } => "ack",
            Self::Elected(_) => "announce",
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Node {
    id: NodeId,
    phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Contest(Contest),
    /// The highest wave so far. Any wave ends the contest here.
    Wave(Wave),
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Wave {
    launcher: NodeId,
    flood: Flood,
    /// How many of this node's steps have yet to be acknowledged.
    unacknowledged: usize,
    /// The acknowledgement that is held back until they all are.
    owed: Option<(Port, Message)>,
    children: PortSet,
}

impl Wave {
    fn new(launcher: NodeId) -> Self {
        let (flood, children) = Default::default();
        Self { launcher, flood, unacknowledged: 0, owed: None, children }
    }

    /// Runs a part of the broadcast, and counts what it sends.
    fn spread(
        &mut self,
        cx: &mut Context<'_, Message>,
        part: impl FnOnce(&mut Flood, &mut Context<'_, Step>),
    ) {
        let tag = |step| {
            self.unacknowledged += 1;
            Message::Wave(self.launcher, step)
        };
        cx.nest(tag, |cx| part(&mut self.flood, cx));
    }

    fn receive(&mut self, port: Port, step: Step, child: bool, cx: &mut Context<'_, Message>) {
        let was_idle = self.unacknowledged == 0;
        self.spread(cx, |flood, cx| flood.receive(port, step, cx));
        let ack = Message::Ack { launcher: self.launcher, child };
        if was_idle && self.unacknowledged > 0 {
            self.owed = Some((port, ack));
        } else {
            cx.send(port, ack);
        }
    }
}

impl Node {
    fn capture(&mut self, cx: &mut Context<'_, Message>) {
        let Phase::Contest(contest) = &mut self.phase else { return };
        if cx.nest(Message::Contest, |cx| contest.capture(self.id, cx.degree(), cx)) {
            let mut wave = Wave::new(self.id);
            wave.spread(cx, |_, cx| Flood::open(cx));
            self.phase = Phase::Wave(wave);
            self.settle(cx);
        }
    }

    fn follow(&mut self, port: Port, launcher: NodeId, step: Step, cx: &mut Context<'_, Message>) {
        match &mut self.phase {
            Phase::Done => {}
            Phase::Wave(wave) if launcher < wave.launcher => {}
            Phase::Wave(wave) if launcher == wave.launcher => wave.receive(port, step, false, cx),
            Phase::Wave(_) | Phase::Contest(_) => {
                let mut wave = Wave::new(launcher);
                wave.receive(port, step, true, cx);
                self.phase = Phase::Wave(wave);
            }
        }
    }

    /// Once all its steps are acknowledged, a node pays what it owes. The launcher owes nothing.
    fn settle(&mut self, cx: &mut Context<'_, Message>) {
        let Phase::Wave(wave @ Wave { unacknowledged: 0, .. }) = &mut self.phase else { return };
        match wave.owed.take() {
            Some((port, ack)) => cx.send(port, ack),
            None => self.announce(self.id, cx),
        }
    }

    fn announce(&mut self, leader: NodeId, cx: &mut Context<'_, Message>) {
        cx.decide(leader);
        if let Phase::Wave(wave) = std::mem::replace(&mut self.phase, Phase::Done) {
            cx.send_each(wave.children.iter(), Message::Elected(leader));
        }
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.capture(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match (message, &mut self.phase) {
            (Message::Contest(message), Phase::Contest(contest)) => {
                let granted = cx.nest(Message::Contest, |cx| contest.receive(port, message, cx));
                if granted {
                    self.capture(cx);
                }
            }
            (Message::Wave(launcher, step), _) => self.follow(port, launcher, step, cx),
            (Message::Ack { launcher, child }, Phase::Wave(wave)) if launcher == wave.launcher => {
                if child {
                    wave.children.insert(port);
                }
                wave.unacknowledged -= 1;
                self.settle(cx);
            }
            (Message::Elected(leader), Phase::Wave(_)) => self.announce(leader, cx),
            _ => {}
        }
    }
}

impl Algorithm for UnorientedElection {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("unoriented-election")
            .family(Family::Structured)
            .summary("Candidates that capture their neighbours broadcast, and the highest prevails")
            .example("hypercube:4")
            .shape(Shape::Hypercube)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .messages("k(3.4n + 4 lg n) + n - 1")
            .time("9 lg n + 6")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, phase: Phase::Contest(Contest::default()) }
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        let d = u64::from(n.ilog2());
        let (wave, waves) = (2 * cost(d), k.min(n / (d + 1)));
        let (least, most) = (2 * d + wave, capture_cost(n, k, d) + waves * wave);
        vec![
            Quantity::Messages.between(least + n - 1, most + n - 1),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::TimeFromLastStart.at_most(9 * d + 6),
        ]
    }
}
