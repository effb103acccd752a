//! The algorithm `bully`.

use std::time::Duration;

use hustings_core::{
    Algorithm, Context, Gist, Mark, Neighbours, NodeId, Outcome, Port, Promise, Protocol, Spec,
    Timing, Winner,
};

/// Longer than any round trip, so that silence means a crash.
const PATIENCE: Duration = Duration::from_millis(50);
/// How long a follower waits between two probes of the coordinator.
const PROBE_EVERY: Duration = Duration::from_millis(100);

/// Garcia-Molina's bully election: the highest node that is alive takes over.
///
/// **Assumes** a complete graph whose nodes know each other's ids, links that lose nothing, and
/// answers within 50 ms. Nodes may crash and restart.
///
/// **Idea.** A node calls on all higher ones. If none answers in time it leads, and tells everyone.
/// If one does, it waits to hear who leads, and calls again if it never does. A node calls an
/// election when it starts or restarts, when a lower one calls or claims to lead, and when its
/// coordinator leaves a probe unanswered.
///
/// It takes silence for a crash, so a partition breaks it. Each side gets a coordinator, and keeps
/// it after the network heals, since each answers its own followers' probes.
///
/// **Cost.** O(n²) messages for an election, and 2(n - 1) for each round of probes.
///
/// ```
/// use std::time::Duration;
///
/// use hustings::Run;
/// use hustings::algorithms::Bully;
///
/// let second = Duration::from_secs(1);
/// assert_eq!(Run::new(Bully).crash(5, second).inline()?.leader, Some(4));
/// assert_eq!(Run::new(Bully).partition([1, 2], second..3 * second).inline()?.leaders, 2);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Bully;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// Is anyone above me alive?
    Election,
    /// I am, so stand back.
    Answer,
    /// Nobody above me is, so I lead.
    Coordinator,
    /// Do you still lead?
    Probe,
    /// I do.
    Alive,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Election => "election",
            Self::Answer => "answer",
            Self::Coordinator => "announce",
            Self::Probe => "probe",
            Self::Alive => "alive",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Asleep,
    AwaitingAnswer,
    AwaitingCoordinator,
    Following { coordinator: Port, probing: bool },
    Leading,
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    neighbours: Vec<NodeId>,
    phase: Phase,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Node {
    fn call_election(&mut self, cx: Cx) {
        if matches!(self.phase, Phase::Following { .. } | Phase::Leading) {
            cx.report(Outcome::Undecided);
        }
        let higher = cx.ports().filter(|at| self.neighbours[at.index()] > self.id);
        if higher.clone().next().is_none() {
            cx.say(|w| format!("has nobody {} it", w.above()));
            return self.lead(cx);
        }
        cx.say(|w| format!("calls on all {} it", w.above()));
        cx.mark(Mark::Role("candidate"));
        cx.send_each(higher, Message::Election);
        cx.set_timer(PATIENCE);
        self.phase = Phase::AwaitingAnswer;
    }

    fn lead(&mut self, cx: Cx) {
        self.phase = Phase::Leading;
        cx.mark(Mark::Role("leader"));
        cx.cancel_timer();
        cx.decide(self.id);
        cx.send_all(Message::Coordinator);
    }

    fn follow(&mut self, coordinator: Port, cx: Cx) {
        self.phase = Phase::Following { coordinator, probing: false };
        cx.set_timer(PROBE_EVERY);
    }

    fn is_electing(&self) -> bool {
        matches!(self.phase, Phase::AwaitingAnswer | Phase::AwaitingCoordinator)
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.call_election(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        let sender = self.neighbours[port.index()];
        match (message, self.phase) {
            (Message::Election, Phase::Leading) => {
                cx.say(|w| format!("tells {} that it leads", w.id(sender)));
                cx.send(port, Message::Coordinator);
            }
            (Message::Election, _) => {
                cx.say(|w| format!("tells {} to stand back", w.id(sender)));
                cx.send(port, Message::Answer);
                if !self.is_electing() {
                    self.call_election(cx);
                }
            }
            (Message::Answer, Phase::AwaitingAnswer) => {
                cx.say(|w| format!("stands back for {}", w.id(sender)));
                self.phase = Phase::AwaitingCoordinator;
                cx.mark(Mark::Role("defeated"));
                cx.set_timer(3 * PATIENCE);
            }
            (Message::Coordinator, _) if sender > self.id => {
                cx.say(|w| format!("accepts {}, which is {} it", w.id(sender), w.above()));
                cx.mark(Mark::Role("follower"));
                cx.decide(sender);
                self.follow(port, cx);
            }
            (Message::Coordinator, _) if !self.is_electing() => {
                cx.say(|w| format!("will not follow {}, which is {} it", w.id(sender), w.below()));
                self.call_election(cx);
            }
            (Message::Probe, Phase::Leading) => {
                cx.say(|_| "still leads");
                cx.send(port, Message::Alive);
            }
            (Message::Alive, Phase::Following { coordinator, .. }) if coordinator == port => {
                cx.say(|_| "knows that its coordinator is alive");
                self.follow(port, cx);
            }
            _ => cx.say(|_| "ignores it, since things have moved on"),
        }
    }

    fn timeout(&mut self, cx: Cx) {
        match self.phase {
            Phase::AwaitingAnswer => {
                cx.say(|w| format!("takes all {} it for dead", w.above()));
                self.lead(cx);
            }
            Phase::Following { coordinator, probing: false } => {
                cx.say(|_| "probes its coordinator");
                self.phase = Phase::Following { coordinator, probing: true };
                cx.send(coordinator, Message::Probe);
                cx.set_timer(PATIENCE);
            }
            _ => {
                cx.say(|_| "has heard from no coordinator in time");
                self.call_election(cx);
            }
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        let awaits = match self.phase {
            Phase::AwaitingAnswer => Some("an answer"),
            Phase::AwaitingCoordinator => Some("a coordinator"),
            Phase::Following { probing: true, .. } => Some("the answer to its probe"),
            Phase::Asleep | Phase::Following { .. } | Phase::Leading => None,
        };
        mark(Mark::Fact("awaits", awaits.map(Gist::Words)));
    }
}

impl Algorithm for Bully {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        super::common::spec("bully")
            .summary("A node calls on all higher ones, and leads if none answers in time")
            .timing(Timing::Timeouts)
            .promise(Promise::EventualLeader(Winner::Highest))
            .messages("O(n²) an election")
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        Node { id, neighbours, phase: Phase::Asleep }
    }
}
