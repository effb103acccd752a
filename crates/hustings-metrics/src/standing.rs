//! What the collector remembers of one node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use hustings_core::{
    Happening, Lease, Name, NodeId, Outcome, Port, Promise, Reported, Spec, Value,
};

/// What one node has been seen to do. It holds no times, so the checker can make it part of a state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standing {
    pub(crate) started: bool,
    /// Whether it is down.
    pub(crate) crashed: bool,
    pub(crate) restarted: bool,
    pub(crate) decision: Option<Decision>,
    /// Whether it has gone back on a decision.
    pub(crate) retracted: bool,
    /// Whether it has decided without a term, where terms are promised.
    pub(crate) termless: bool,
    /// `Some(None)` at a root.
    pub(crate) parent: Option<Option<Port>>,
    pub(crate) appetite: Appetite,
    /// Whether it has ever been hungry.
    pub(crate) asked: bool,
    /// Whether it has had a meal, and whether it has withdrawn a request, where meals are promised.
    pub(crate) ate: bool,
    pub(crate) gave_up: bool,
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
    pub(crate) term: Option<u64>,
    /// The latest of each measure, where an invariant may read it.
    measures: BTreeMap<&'static str, u64>,
    pub(crate) history: History,
}

/// What a node has ever claimed. A restart does not wipe this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct History {
    /// Each term, with the leader that it named for it.
    pub(crate) leaders: BTreeSet<(u64, NodeId)>,
    pub(crate) leases: Vec<Lease>,
    /// Its latest output.
    output: Option<Value>,
    /// Its outputs, where a promise is about them all.
    pub(crate) outputs: BTreeSet<Value>,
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
    /// Takes note of something that happened at this node, in a run of the algorithm with this `spec`.
    #[inline]
    pub fn note(&mut self, what: &Happening, spec: &Spec) {
        match what {
            Happening::Start => self.started = true,
            Happening::Crash => self.crashed = true,
            Happening::Restart => self.restart(),
            &Happening::Report(Outcome::Measure(name, value)) if !spec.invariants.is_empty() => {
                self.learn().measures.insert(name, value);
            }
            Happening::Report(outcome) => self.note_outcome(outcome, spec),
            _ => {}
        }
    }

    /// The node has forgotten what it concluded, but what it did wrong stands.
    fn restart(&mut self) {
        let Self { retracted, termless, asked, ate, gave_up, learned, .. } = std::mem::take(self);
        let learned = learned.map(|learned| {
            let Learned { wavered, history, .. } = *learned;
            Box::new(Learned { wavered, history, ..Learned::default() })
        });
        let fresh = Self { started: true, restarted: true, ..Self::default() };
        *self = Self { retracted, termless, asked, ate, gave_up, learned, ..fresh };
    }

    /// Whom the node with this `id` takes to lead, if it can say.
    pub(crate) fn leader(&self, id: NodeId) -> Option<NodeId> {
        match self.decision? {
            Decision::Leader(leader) => Some(leader),
            Decision::Lead => Some(id),
            Decision::Follow => None,
        }
    }

    /// The node with this `id`, as an invariant sees it.
    pub(crate) fn reported(&self, id: NodeId) -> Reported<'_> {
        let mut node = Reported::new(id, &self.learned().measures);
        (node.is_up, node.leader) = (!self.crashed, self.leader(id));
        (node.term, node.parent) = (self.learned().term, self.parent.flatten());
        node.output = self.output();
        node
    }

    pub(crate) fn output(&self) -> Option<&Value> {
        self.learned().history.output.as_ref()
    }

    pub(crate) fn is_eating(&self) -> bool {
        !self.crashed && matches!(self.appetite, Appetite::Eating | Appetite::Drinking(_))
    }

    /// Whether the node has ever crashed.
    pub fn has_crashed(&self) -> bool {
        self.crashed || self.restarted
    }

    /// Whether the node is waiting for resources. One that waits all the way round a fair cycle of
    /// states is starving.
    pub fn is_hungry(&self) -> bool {
        self.appetite == Appetite::Hungry
    }

    fn note_outcome(&mut self, outcome: &Outcome, spec: &Spec) {
        match *outcome {
            Outcome::Leader(id) => self.decide_without_term(Decision::Leader(id), spec),
            Outcome::Lead => self.decide_without_term(Decision::Lead, spec),
            Outcome::Follow => self.decide(Some(Decision::Follow), spec),
            Outcome::Undecided => self.decide(None, spec),
            Outcome::Term(term) => {
                self.learn().term = Some(term);
                self.decide(None, spec);
            }
            Outcome::LeaderOf { term, leader } => {
                self.learn().term = Some(term);
                if spec.promises.contains(&Promise::OneLeaderATerm) {
                    self.learn().history.leaders.insert((term, leader));
                }
                self.decide(Some(Decision::Leader(leader)), spec);
            }
            Outcome::Lease(ref lease) => {
                let leases = &mut self.learn().history.leases;
                match leases.last_mut() {
                    Some(last) if last.token == lease.token => last.until = lease.until,
                    _ => leases.push(**lease),
                }
            }
            Outcome::Parent(port) => self.parent = Some(port),
            Outcome::Named(ref name) => self.learn().name = Some(name.clone()),
            Outcome::Informed(payload) => {
                self.learn().wavered |= changes(&mut self.learn().informed, payload);
            }
            Outcome::Met(id) => self.learn().wavered |= changes(&mut self.learn().met, id),
            Outcome::Output(ref output) => {
                let history = &mut self.learn().history;
                history.outputs.extend(spec.is_about_outputs().then(|| output.clone()));
                history.output = Some(output.clone());
            }
            Outcome::Hungry => (self.appetite, self.asked) = (Appetite::Hungry, true),
            Outcome::Eating => self.dine(Appetite::Eating, spec),
            Outcome::Drinking(ref ports) => {
                let mut ports = ports.clone();
                ports.sort();
                self.dine(Appetite::Drinking(ports), spec);
            }
            Outcome::Thinking => self.dine(Appetite::Thinking, spec),
            // These are costs, which no promise is about.
            Outcome::Round(_) | Outcome::Measure(..) => {}
        }
    }

    /// Begins a meal, or thinks.
    fn dine(&mut self, appetite: Appetite, spec: &Spec) {
        if spec.promises.contains(&Promise::EveryStarterEats) {
            let thinks = appetite == Appetite::Thinking;
            self.ate |= !thinks;
            self.gave_up |= thinks && self.is_hungry();
        }
        self.appetite = appetite;
    }

    fn decide_without_term(&mut self, decision: Decision, spec: &Spec) {
        self.termless |= spec.promises.contains(&Promise::OneLeaderATerm);
        self.decide(Some(decision), spec);
    }

    /// What no promise asks about is not noted, since it would multiply the states of a check.
    fn decide(&mut self, decision: Option<Decision>, spec: &Spec) {
        let earlier = std::mem::replace(&mut self.decision, decision);
        if earlier.is_some() && earlier != decision {
            let is_final =
                |it: &Promise| matches!(it, Promise::Leader(_) | Promise::InitiatorDecides);
            self.retracted |= spec.promises.iter().any(is_final);
        }
    }

    fn learn(&mut self) -> &mut Learned {
        self.learned.get_or_insert_default()
    }

    pub(crate) fn learned(&self) -> &Learned {
        static NOTHING: LazyLock<Learned> = LazyLock::new(Learned::default);
        self.learned.as_deref().unwrap_or(&NOTHING)
    }
}

/// Stores `value`, and says whether it took the place of a different one.
fn changes<T: Copy + PartialEq>(slot: &mut Option<T>, value: T) -> bool {
    slot.replace(value).is_some_and(|earlier| earlier != value)
}
