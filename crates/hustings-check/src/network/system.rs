//! The states of a whole network, and how a step leads from one state to the next.

use std::mem;

use hustings_core::{Cue, Message, Move, Promise, Protocol, Quantity, Script, Ticks, Timing};

use super::Scenario;
use super::faults::{Conditions, Fault, Phase};
use super::judging::{Referee, adds_to};
use super::overtaking::{Overtaking, REQUEST};
use super::steps::{Cause, Letter, Occasion, Step, Steps};
use crate::Successors;

/// The values of a state's word for its fate.
const GOING: u32 = 0;
pub(super) const OUT_OF_SCOPE: u32 = 1;
/// The step that led here broke a promise, or panicked.
pub(super) const BROKEN: u32 = 2;

/// What a fair run may not put off for ever.
#[derive(Clone, Copy)]
pub(super) enum Task {
    Start,
    Deliver,
    Timeout,
    Heal,
}

impl Task {
    /// The number of the task of this kind for one link, timer or fault.
    pub(super) fn of(self, index: usize) -> u32 {
        (index as u32) << 2 | self as u32
    }
}

/// A state is a row of words: the number of each node's [`Local`](super::steps::Local), the
/// counts of [`Overtaking`] or of messages if they are wanted, the number of its [`Conditions`], a
/// word for its fate, and the number of each [`Letter`] on its way. Letters are sorted by link, and
/// on a link by age or, if it reorders, by number.
pub(super) struct System<'a, P: Protocol> {
    pub(super) scenario: &'a Scenario<'a>,
    pub(super) steps: Steps<'a, P>,
    pub(super) referee: Referee<'a>,
    /// In the second search, the quantities of messages that are counted.
    pub(super) counted: Option<&'a [Quantity]>,
    pub(super) first: Vec<u32>,
    /// The crashes that come before the first state.
    prelude: Vec<u32>,
    pub(super) nodes: usize,
    /// The index of the word for a state's fate.
    pub(super) fate: usize,
    scratch: Vec<u32>,
    /// How many steps were known when the memory was last reckoned.
    pub(super) reckoned: usize,
    pub(super) searched: u64,
}

impl<'a, P: Protocol> System<'a, P> {
    pub(super) fn new(
        scenario: &'a Scenario<'a>,
        machines: &'a [P],
        counted: Option<&'a [Quantity]>,
    ) -> Self {
        let mut steps = Steps::new(scenario, machines);
        let mut may_start = vec![false; machines.len()];
        scenario.starts.candidates.iter().for_each(|&node| may_start[node] = true);
        let begin = |node| steps.begin(node, may_start[node], counted.is_some());
        let mut first: Vec<u32> = (0..machines.len()).map(begin).collect();

        let down = |fault: &Fault| match *fault {
            Fault::Crash { node, at_once: true, .. } => Some(node),
            _ => None,
        };
        let phase = |fault| if down(fault).is_some() { Phase::Active } else { Phase::Possible };
        let phases = scenario.all_faults().map(phase).collect();
        let conditions = steps.conditions.number(Conditions { now: Ticks(0), phases });
        let crash = |node: usize| {
            let step =
                steps.first(Occasion { local: first[node], cause: Cause::Crash, conditions });
            first[node] = steps.steps[step as usize].to;
            step
        };
        let prelude = scenario.faults.iter().filter_map(down).map(crash).collect();

        let counts = match counted {
            Some(counted) => counted.len(),
            None if scenario.promises(Promise::OvertakenOnce) => 2 * scenario.network.edges(),
            None => 0,
        };
        first.resize(machines.len() + counts, 0);
        first.extend([conditions, GOING]);
        Self {
            scenario,
            steps,
            referee: Referee::new(scenario),
            counted,
            fate: first.len() - 1,
            first,
            prelude,
            nodes: machines.len(),
            scratch: Vec::new(),
            reckoned: 0,
            searched: 0,
        }
    }

    /// The run that takes these steps from the first state.
    pub(super) fn script(&self, steps: &[Option<u32>], cycle: &[Option<u32>]) -> Script {
        let lead_in = self.prelude.iter().chain(steps.iter().flatten());
        let moves = lead_in.clone().chain(cycle.iter().flatten());
        Script {
            moves: moves.map(|&step| self.spell_out(&self.steps.steps[step as usize])).collect(),
            cycle_from: (!cycle.is_empty()).then(|| lead_in.count()),
            until: self.scenario.until,
            is_counterexample: true,
            ..Script::default()
        }
    }

    fn spell_out(&self, Step { occasion, effects, .. }: &Step) -> Move {
        let (network, local) = (self.scenario.network, &self.steps.locals[occasion.local]);
        let cue = match occasion.cause {
            Cause::Start => Cue::Start,
            Cause::Timeout(name) => Cue::Timeout(self.steps.timer_names[name].to_owned()),
            Cause::Crash => Cue::Crash,
            Cause::Restart => Cue::Restart,
            Cause::Letter(letter) => {
                let Letter { sender, port, ref message, .. } = self.steps.letters[letter];
                let (kind, text) = (message.kind().to_owned(), format!("{message:?}"));
                let letter =
                    hustings_core::Letter { peer: network.ids()[sender], port, kind, text };
                if local.life.is_down() { Cue::Drop(letter) } else { Cue::Deliver(letter) }
            }
        };
        let has_clocks = self.scenario.spec.timing == Timing::Clocks;
        let Conditions { now, phases } = &self.steps.conditions[occasion.conditions];
        let active = self.scenario.all_faults().zip(phases).filter(|it| *it.1 == Phase::Active);
        Move {
            index: Some(local.node),
            draws: effects.draws.clone(),
            lost: effects.lost.clone(),
            duplicated: effects.duplicated.clone(),
            time: has_clocks.then_some(*now),
            outages: active.filter_map(|(fault, _)| fault.outage()).collect(),
            ..Move::new(network.ids()[local.node], cue)
        }
    }

    pub(super) fn letters<'s>(&self, state: &'s [u32]) -> &'s [u32] {
        &state[self.fate + 1..]
    }

    /// The number of the conditions of `state`.
    pub(super) fn conditions(&self, state: &[u32]) -> u32 {
        state[self.fate - 1]
    }

    pub(super) fn timeout_task(&self, node: usize, name: u32) -> u32 {
        Task::Timeout.of(name as usize * self.nodes + node)
    }

    /// Offers each step that `cause` can bring about at `node`, once the `conditions` are these.
    #[inline]
    pub(super) fn offer(
        &mut self,
        state: &[u32],
        (node, cause, conditions): (usize, Cause, u32),
        task: Option<u32>,
        next: &mut Successors<'_, Self>,
    ) {
        let occasion = Occasion { local: state[node], cause, conditions };
        let mut choice = next.wanted().then(|| self.steps.first(occasion));
        while let Some(step) = choice {
            if mem::replace(&mut self.reckoned, self.steps.steps.len()) != self.reckoned {
                next.holds(self.steps.memory().saturating_add(self.referee.memory()));
            }
            self.apply(state, node, step);
            let effects = &self.steps.steps[step as usize].effects;
            // Fairness does not let a timer be answered with a lost message every time.
            match task.filter(|_| !effects.unlucky) {
                Some(task) => {
                    next.must(task, Some(step), &self.scratch);
                    // Nor does it force a timer to run out that is for ever being put back.
                    for other in effects.put_back.iter().map(|&name| self.timeout_task(node, name))
                    {
                        if other != task {
                            next.must(other, Some(step), &self.scratch);
                        }
                    }
                }
                None => next.may(Some(step), &self.scratch),
            }
            choice = if next.wanted() { self.steps.after(step) } else { None };
        }
    }

    /// Offers a change of the conditions in which no node takes a step.
    pub(super) fn offer_conditions(
        &mut self,
        state: &[u32],
        conditions: u32,
        task: Option<u32>,
        next: &mut Successors<'_, Self>,
    ) {
        state.clone_into(&mut self.scratch);
        self.scratch[self.fate - 1] = conditions;
        match task {
            Some(task) => next.must(task, None, &self.scratch),
            None => next.may(None, &self.scratch),
        }
    }

    /// Leaves in `scratch` the state that `step` leads to.
    #[inline]
    fn apply(&mut self, state: &[u32], node: usize, step: u32) {
        let Self { steps, scratch: after, scenario, .. } = self;
        let (fate, reorder) = (self.fate, scenario.reorder);
        let Step { occasion, to, ref effects, .. } = steps.steps[step as usize];
        after.clear();
        after.extend_from_slice(&state[..=fate]);
        (after[node], after[fate - 1]) = (to, occasion.conditions);
        // A letter to a node that is down stays on its way only if it could find the node up again.
        let is_gone = |other: usize| {
            let returns = |fault: &Fault| matches!(*fault, Fault::Crash { node, restarts: true, .. } if node == other);
            steps.locals[if other == node { to } else { state[other] }].life.is_down()
                && !steps.conditions[occasion.conditions].any(scenario.all_faults(), returns)
        };
        let letters = &state[fate + 1..];
        match occasion.cause {
            Cause::Letter(taken) => {
                let place = letters.iter().take_while(|&&letter| letter != taken).count();
                after.extend_from_slice(&letters[..place]);
                after.extend_from_slice(&letters[place + 1..]);
            }
            Cause::Crash if is_gone(node) => {
                after.extend(letters.iter().filter(|&&letter| steps.letters[letter].node != node));
            }
            _ => after.extend_from_slice(letters),
        }
        let rank = |letter: u32| (steps.letters[letter].slot, if reorder { letter } else { 0 });
        for &letter in &effects.letters {
            if !is_gone(steps.letters[letter].node) {
                let own = rank(letter);
                let place = after[fate + 1..].partition_point(|&other| rank(other) <= own);
                after.insert(fate + 1 + place, letter);
            }
        }
        if effects.out_of_scope {
            after[fate] = OUT_OF_SCOPE;
        }
        if let Some(counted) = self.counted {
            for (&quantity, value) in counted.iter().zip(&mut after[self.nodes..]) {
                *value +=
                    effects.kinds.iter().filter(|kind| adds_to(quantity, kind)).count() as u32;
            }
            return;
        }
        let looks_within = fate - 1 > self.nodes || !effects.passing.is_empty();
        if effects.panicked || looks_within && !self.is_in_order_within(node, step) {
            self.scratch[fate] = BROKEN;
        }
    }

    /// Judges what the standings in `scratch` do not show: those that the node passed through in
    /// `step`, and one meal too many ahead of a neighbour.
    fn is_in_order_within(&mut self, node: usize, step: u32) -> bool {
        let Self { steps, scratch, referee, .. } = self;
        let network = self.scenario.network;
        let Step { occasion, ref effects, .. } = steps.steps[step as usize];
        let (locals, counts) = scratch[..self.fate - 1].split_at_mut(self.nodes);
        let standing = |node: usize| steps.locals[locals[node]].standing;
        let in_order = effects.passing.iter().all(|&passing| {
            let then = |other| if other == node { passing } else { standing(other) };
            referee.clears(steps, (0..locals.len()).map(then))
        });
        if counts.is_empty() {
            return in_order;
        }
        let mut overtaking = Overtaking { network, counts };
        match occasion.cause {
            Cause::Letter(_) if steps.locals[occasion.local].life.is_down() => {}
            Cause::Letter(letter) if steps.letters[letter].message.kind() == REQUEST => {
                let sender = network.far_end(node, steps.letters[letter].port);
                if steps.standings[standing(sender.node())].is_hungry() {
                    overtaking.heard(network.slots(sender.node()).start + sender.port().index());
                }
            }
            Cause::Crash => overtaking.stop_waiting(node),
            _ => {}
        }
        overtaking.follow(node, &effects.meals) && in_order
    }
}
