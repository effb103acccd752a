//! What the collector remembers of one node.

use hustings_core::{Happening, Name, NodeId, Outcome, Port};

/// What one node has been seen to do. It holds no times, so the checker can make it part of a state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standing {
    pub(crate) started: bool,
    pub(crate) crashed: bool,
    pub(crate) decision: Option<Decision>,
    /// Whether it has gone back on a decision.
    pub(crate) retracted: bool,
    /// `Some(None)` at a root.
    pub(crate) parent: Option<Option<Port>>,
    pub(crate) appetite: Appetite,
    /// Whether it has ever been hungry.
    pub(crate) asked: bool,
    learned: Option<Box<Learned>>,
}

/// What few algorithms report, kept apart so that a million standings stay small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Learned {
    pub(crate) name: Option<Name>,
    pub(crate) informed: Option<u64>,
    pub(crate) met: Option<NodeId>,
    /// Whether it has reported two different payloads, or two different starters.
    pub(crate) wavered: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Appetite {
    #[default]
    Thinking,
    Hungry,
    Eating,
    /// From the links on these ports, in order.
    Drinking(Box<[Port]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Decision {
    Leader(NodeId),
    Lead,
    Follow,
}

impl Standing {
    /// Takes note of something that happened at this node.
    #[inline]
    pub fn note(&mut self, what: &Happening) {
        match what {
            Happening::Start => self.started = true,
            Happening::Crash => self.crashed = true,
            Happening::Report(outcome) => self.note_outcome(outcome),
            _ => {}
        }
    }

    /// Whether the node is waiting for resources. One that waits all the way round a fair cycle of
    /// states is starving.
    pub fn is_hungry(&self) -> bool {
        self.appetite == Appetite::Hungry
    }

    fn note_outcome(&mut self, outcome: &Outcome) {
        match *outcome {
            Outcome::Leader(id) => self.decide(Decision::Leader(id)),
            Outcome::Lead => self.decide(Decision::Lead),
            Outcome::Follow => self.decide(Decision::Follow),
            Outcome::Parent(port) => self.parent = Some(port),
            Outcome::Named(ref name) => self.learn().name = Some(name.clone()),
            Outcome::Informed(payload) => {
                self.learn().wavered |= changes(&mut self.learn().informed, payload);
            }
            Outcome::Met(id) => self.learn().wavered |= changes(&mut self.learn().met, id),
            Outcome::Hungry => (self.appetite, self.asked) = (Appetite::Hungry, true),
            Outcome::Eating => self.appetite = Appetite::Eating,
            Outcome::Drinking(ref ports) => {
                let mut ports = ports.clone();
                ports.sort();
                self.appetite = Appetite::Drinking(ports);
            }
            Outcome::Thinking => self.appetite = Appetite::Thinking,
            // These are costs, which no promise is about.
            Outcome::Round(_) | Outcome::Measure(..) => {}
        }
    }

    fn decide(&mut self, decision: Decision) {
        self.retracted |= changes(&mut self.decision, decision);
    }

    fn learn(&mut self) -> &mut Learned {
        self.learned.get_or_insert_default()
    }

    pub(crate) fn learned(&self) -> &Learned {
        const NOTHING: &Learned =
            &Learned { name: None, informed: None, met: None, wavered: false };
        self.learned.as_deref().unwrap_or(NOTHING)
    }
}

/// Stores `value`, and says whether it took the place of a different one.
fn changes<T: Copy + PartialEq>(slot: &mut Option<T>, value: T) -> bool {
    slot.replace(value).is_some_and(|earlier| earlier != value)
}
