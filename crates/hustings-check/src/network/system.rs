//! The states of a whole network, and the steps between them.

use std::mem;
use std::ops::Range;

use hustings_core::{Cue, Message, Move, Promise, Protocol, Quantity, Script, Timing};

use super::judging::{Bench, adds_to};
use super::overtaking::{Overtaking, REQUEST};
use super::steps::{Input, Letter, Mark, Step, Steps};
use super::{Scenario, WATCHED_FOR_HUNGER};
use crate::{Model, Successors};

/// The values of a state's last word but the letters.
const GOING: u32 = 0;
const BEYOND_LAST_ROUND: u32 = 1;
/// The step that led here broke a promise, or panicked.
const BROKEN: u32 = 2;

/// The task of all starts. Those of timers follow, two for each node, and then those of links.
const STARTING: u32 = 0;

const PROGRESS_EVERY: u64 = 1 << 16;

/// A state is a row of words: the number of each node's [`Local`](super::steps::Local), the
/// counts of [`Overtaking`] or of messages if they are wanted, a word for its fate, and the number
/// of each [`Letter`] on its way. Letters are sorted by link, and on a link by age or, if it
/// reorders, by number.
pub(super) struct System<'a, P: Protocol> {
    scenario: &'a Scenario<'a>,
    pub(super) steps: Steps<'a, P>,
    pub(super) bench: Bench<'a>,
    /// In the second search, the quantities of messages that are counted.
    counted: Option<&'a [Quantity]>,
    first: Vec<u32>,
    /// The crashes that come before the first state.
    prelude: Vec<u32>,
    nodes: usize,
    /// The index of the word for a state's fate.
    fate: usize,
    scratch: Vec<u32>,
    /// How many steps were known when the memory was last reckoned.
    reckoned: usize,
    searched: u64,
}

impl<'a, P: Protocol> System<'a, P> {
    pub(super) fn new(
        scenario: &'a Scenario<'a>,
        machines: &[P],
        counted: Option<&'a [Quantity]>,
    ) -> Self {
        let mut steps = Steps::new(scenario);
        let mut may_start = vec![false; machines.len()];
        scenario.starts.candidates.iter().for_each(|&node| may_start[node] = true);
        let begin = |(node, machine): (usize, &P)| {
            steps.begin(node, machine.clone(), may_start[node], counted.is_some())
        };
        let mut first: Vec<u32> = machines.iter().enumerate().map(begin).collect();
        let crash = |&node: &usize| {
            let step = steps.first(first[node], Input::Crash);
            first[node] = steps.steps[step as usize].to;
            step
        };
        let prelude = scenario.down.iter().map(crash).collect();

        let counts = match counted {
            Some(counted) => counted.len(),
            None if scenario.promises(Promise::OvertakenOnce) => 2 * scenario.network.edges(),
            None => 0,
        };
        let fate = machines.len() + counts;
        first.resize(fate + 1, GOING);
        Self {
            scenario,
            steps,
            bench: Bench::new(scenario),
            counted,
            first,
            prelude,
            nodes: machines.len(),
            fate,
            scratch: Vec::new(),
            reckoned: 0,
            searched: 0,
        }
    }

    /// The run that takes these steps from the first state.
    pub(super) fn script(&self, steps: &[u32], cycle: &[u32]) -> Script {
        let network = self.scenario.network;
        let spell_out = |&step: &u32| {
            let Step { from, input, ref effects, .. } = self.steps.steps[step as usize];
            let cue = match input {
                Input::Start => Cue::Start,
                Input::Timeout => Cue::Timeout,
                Input::Crash => Cue::Crash,
                Input::Letter(letter) => {
                    let Letter { node, port, ref message, .. } = self.steps.letters[letter];
                    let peer = network.ids()[network.far_end(node, port).node()];
                    let (kind, text) = (message.kind().to_owned(), format!("{message:?}"));
                    Cue::Deliver { peer, port, kind, text }
                }
            };
            let node = network.ids()[self.steps.locals[from].node];
            Move { node, cue, draws: effects.draws.clone(), lost: effects.lost.clone() }
        };
        Script {
            moves: self.prelude.iter().chain(steps).chain(cycle).map(spell_out).collect(),
            cycle_from: (!cycle.is_empty()).then_some(self.prelude.len() + steps.len()),
            is_counterexample: true,
        }
    }

    fn letters(&self, state: &[u32]) -> Range<usize> {
        self.fate + 1..state.len()
    }

    /// Offers each step that `input` can cause at `node`.
    #[inline]
    fn offer(
        &mut self,
        state: &[u32],
        (node, input): (usize, Input),
        task: Option<u32>,
        next: &mut Successors<'_, Self>,
    ) {
        let mut choice = next.wanted().then(|| self.steps.first(state[node], input));
        while let Some(step) = choice {
            if mem::replace(&mut self.reckoned, self.steps.steps.len()) != self.reckoned {
                next.holds(self.steps.memory().saturating_add(self.bench.memory()));
            }
            self.apply(state, node, step);
            // Fairness does not let a timer be answered with a lost message every time.
            match task.filter(|_| self.steps.steps[step as usize].effects.lost.is_empty()) {
                Some(task) => next.must(task, step, &self.scratch),
                None => next.may(step, &self.scratch),
            }
            choice = if next.wanted() { self.steps.after(step) } else { None };
        }
    }

    /// Leaves in `scratch` the state that `step` leads to.
    #[inline]
    fn apply(&mut self, state: &[u32], node: usize, step: u32) {
        let Self { steps, scratch: after, fate, .. } = self;
        let (fate, reorder) = (*fate, self.scenario.reorder);
        let Step { input, to, ref effects, .. } = steps.steps[step as usize];
        after.clear();
        after.extend_from_slice(&state[..=fate]);
        after[node] = to;
        let letters = &state[fate + 1..];
        match input {
            Input::Letter(taken) => {
                let place = letters.iter().take_while(|&&letter| letter != taken).count();
                after.extend_from_slice(&letters[..place]);
                after.extend_from_slice(&letters[place + 1..]);
            }
            Input::Crash => {
                after.extend(letters.iter().filter(|&&letter| steps.letters[letter].node != node));
            }
            Input::Start | Input::Timeout => after.extend_from_slice(letters),
        }
        let rank = |letter: u32| (steps.letters[letter].slot, if reorder { letter } else { 0 });
        for &letter in &effects.letters {
            if !steps.locals[after[steps.letters[letter].node]].crashed {
                let own = rank(letter);
                let place = after[fate + 1..].partition_point(|&other| rank(other) <= own);
                after.insert(fate + 1 + place, letter);
            }
        }
        if effects.beyond_last_round {
            after[fate] = BEYOND_LAST_ROUND;
        }
        if let Some(counted) = self.counted {
            for (&quantity, value) in counted.iter().zip(&mut after[self.nodes..]) {
                *value +=
                    effects.kinds.iter().filter(|kind| adds_to(quantity, kind)).count() as u32;
            }
            return;
        }
        let about_meals = fate > self.nodes || !effects.marks.is_empty();
        if effects.panicked || about_meals && !self.meals_in_order(node, step) {
            self.scratch[fate] = BROKEN;
        }
    }

    /// Judges what the standings in `scratch` do not show: a meal that began and ended within
    /// `step`, and one meal too many ahead of a neighbour.
    fn meals_in_order(&mut self, node: usize, step: u32) -> bool {
        let Self { steps, scratch, bench, .. } = self;
        let network = self.scenario.network;
        let Step { input, ref effects, .. } = steps.steps[step as usize];
        let (locals, counts) = scratch[..self.fate].split_at_mut(self.nodes);
        let standing = |node: usize| steps.locals[locals[node]].standing;
        let exclusive = effects.marks.iter().all(|&mark| match mark {
            Mark::Meal(passing) if passing != standing(node) => {
                let then = |other| if other == node { passing } else { standing(other) };
                bench.clears(steps, (0..locals.len()).map(then))
            }
            _ => true,
        });
        if counts.is_empty() {
            return exclusive;
        }
        let mut overtaking = Overtaking { network, counts };
        match input {
            Input::Letter(letter) if steps.letters[letter].message.kind() == REQUEST => {
                let sender = network.far_end(node, steps.letters[letter].port);
                if steps.standings[standing(sender.node())].is_hungry() {
                    overtaking.heard(network.slots(sender.node()).start + sender.port().index());
                }
            }
            Input::Crash => overtaking.stop_waiting(node),
            _ => {}
        }
        overtaking.follow(node, &effects.marks) && exclusive
    }

    /// Offers the starts, and says whether all else must wait for them.
    fn starts(&mut self, state: &[u32], next: &mut Successors<'_, Self>) -> bool {
        let starts = &self.scenario.starts;
        let has_started = |&&node: &&usize| self.steps.locals[state[node]].started;
        let started = starts.candidates.iter().filter(has_started).count();
        let task = (started < starts.least).then_some(STARTING);
        let mut due = false;
        for &node in starts.candidates.iter().filter(|_| started < starts.most) {
            if self.steps.locals[state[node]].may_start {
                due = task.is_some();
                self.offer(state, (node, Input::Start), task, next);
            }
        }
        due && starts.together
    }

    fn deliveries(&mut self, state: &[u32], next: &mut Successors<'_, Self>) {
        let mut previous = None;
        for &letter in &state[self.letters(state)] {
            let Letter { node, slot, .. } = self.steps.letters[letter];
            let lane = if self.scenario.reorder { letter } else { slot as u32 };
            if previous.replace(lane) != Some(lane) {
                let task = 1 + 2 * self.nodes as u32 + lane;
                self.offer(state, (node, Input::Letter(letter)), Some(task), next);
            }
        }
    }

    fn timeouts(&mut self, state: &[u32], next: &mut Successors<'_, Self>) {
        let outlasts = self.scenario.spec.timing == Timing::Timeouts;
        for node in 0..self.nodes {
            let Some(flipped) = self.steps.locals[state[node]].timer else { continue };
            let task = 1 + 2 * node as u32 + u32::from(flipped);
            if outlasts && !self.letters(state).is_empty() {
                next.later(task);
            } else {
                self.offer(state, (node, Input::Timeout), Some(task), next);
            }
        }
    }
}

/// A flaw comes without its reason, which the collector gives when the run is replayed.
fn require(holds: bool) -> Result<(), String> {
    if holds { Ok(()) } else { Err(String::new()) }
}

impl<P: Protocol> Model for System<'_, P> {
    type State = Vec<u32>;
    /// The number of a [`Step`].
    type Action = u32;

    fn initial(&mut self) -> Vec<Vec<u32>> {
        vec![self.first.clone()]
    }

    fn successors(&mut self, state: &Vec<u32>, next: &mut Successors<'_, Self>) {
        self.searched += 1;
        if self.searched.is_multiple_of(PROGRESS_EVERY) {
            (self.scenario.progress)(self.searched);
            self.reckoned = 0;
        }
        if !self.starts(state, next) {
            self.deliveries(state, next);
            if self.steps.timers {
                self.timeouts(state, next);
            }
        }
        for &node in &self.scenario.mortal {
            if !self.steps.locals[state[node]].crashed {
                self.offer(state, (node, Input::Crash), None, next);
            }
        }
    }

    fn invariant(&mut self, state: &Vec<u32>) -> Result<(), String> {
        let standings = state[..self.nodes].iter().map(|&local| self.steps.locals[local].standing);
        require(
            self.counted.is_some()
                || state[self.fate] != BROKEN && self.bench.clears(&self.steps, standings),
        )
    }

    fn at_rest(&mut self, state: &Vec<u32>) -> Result<(), String> {
        let (locals, values) = state.split_at(self.nodes);
        require(match self.counted {
            Some(counted) => self.bench.affords(&self.steps, locals, (counted, values)),
            None => self.bench.may_end(&self.steps, locals),
        })
    }

    fn waiting(&mut self, state: &Vec<u32>) -> u64 {
        if self.counted.is_some() {
            0
        } else if self.scenario.promises(Promise::EveryRequestServed) {
            let locals = state[..self.nodes.min(WATCHED_FOR_HUNGER)].iter();
            let locals = locals.map(|&local| &self.steps.locals[local]);
            locals
                .filter(|local| !local.crashed && self.steps.standings[local.standing].is_hungry())
                .fold(0, |hungry, local| hungry | 1 << local.node)
        } else {
            // Meals may go on for ever. Any other run is waiting for its end.
            u64::from(!self.scenario.promises(Promise::Exclusion))
        }
    }

    fn in_scope(&mut self, state: &Vec<u32>) -> bool {
        state[self.fate] != BEYOND_LAST_ROUND
    }
}
