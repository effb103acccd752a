//! Which steps are possible in a state of the network, and which of them fairness demands.

use hustings_core::{Promise, Protocol, Timing};

use super::WATCHED_FOR_HUNGER;
use super::faults::{Conditions, Fault, Phase};
use super::steps::{Cause, Letter, Timer};
use super::system::{BROKEN, OUT_OF_SCOPE, System, Task};
use crate::{Model, Successors};

const PROGRESS_EVERY: u64 = 1 << 16;

impl<P: Protocol> System<'_, P> {
    fn is_paused(&self, state: &[u32], node: usize) -> bool {
        let conditions = &self.steps.conditions[self.conditions(state)];
        conditions.any(self.scenario.all_faults(), |fault| *fault == Fault::Pause(node))
    }

    /// Offers the starts, and says whether all else must wait for them.
    fn starts(&mut self, state: &[u32], next: &mut Successors<'_, Self>) -> bool {
        let starts = &self.scenario.starts;
        let has_started = |&&node: &&usize| self.steps.locals[state[node]].life.has_started();
        let started = starts.candidates.iter().filter(has_started).count();
        let task = (started < starts.least).then_some(Task::Start.of(0));
        let mut due = false;
        for &node in starts.candidates.iter().filter(|_| started < starts.most) {
            if self.steps.locals[state[node]].life.may_start() && !self.is_paused(state, node) {
                due = task.is_some();
                self.offer(state, (node, Cause::Start, self.conditions(state)), task, next);
            }
        }
        due && starts.together
    }

    /// Offers the deliveries, and says whether there are any.
    fn deliveries(&mut self, state: &[u32], next: &mut Successors<'_, Self>) -> bool {
        let (mut previous, mut any) = (None, false);
        for &letter in self.letters(state) {
            let Letter { node, slot, .. } = self.steps.letters[letter];
            let lane = if self.scenario.reorder { letter as usize } else { slot };
            if previous.replace(lane) != Some(lane) && !self.is_paused(state, node) {
                let occasion = (node, Cause::Letter(letter), self.conditions(state));
                self.offer(state, occasion, Some(Task::Deliver.of(lane)), next);
                any = true;
            }
        }
        any
    }

    fn timeouts(&mut self, state: &[u32], any_delivery: bool, next: &mut Successors<'_, Self>) {
        for node in 0..self.nodes {
            for index in 0..self.steps.locals[state[node]].life.timers().len() {
                let (_, timer) = self.steps.locals[state[node]].life.timers()[index];
                let (Timer { name, due }, task) = (timer, self.timeout_task(node, timer.name));
                if !self.may_run_out(state, node, timer, any_delivery) {
                    next.later(task);
                    continue;
                }
                let mut conditions = self.conditions(state);
                if due > self.steps.conditions[conditions].now {
                    let later =
                        Conditions { now: due, ..self.steps.conditions[conditions].clone() };
                    conditions = self.steps.conditions.number(later);
                }
                self.offer(state, (node, Cause::Timeout(name), conditions), Some(task), next);
            }
        }
    }

    fn may_run_out(&self, state: &[u32], node: usize, timer: Timer, any_delivery: bool) -> bool {
        let spec = self.scenario.spec;
        // Heartbeats that nothing held back would fill the links, and so would the answers to them.
        let has_room = |own, others| {
            let most = |sender| if sender == node { own } else { others };
            spec.endless.is_none() || self.queues(state).all(|(sender, held)| held <= most(sender))
        };
        match spec.timing {
            _ if self.is_paused(state, node) => false,
            Timing::Clocks => !any_delivery && self.is_next(state, timer),
            // Only a paused node can have messages waiting for it now.
            Timing::Timeouts => !any_delivery && has_room(1, usize::MAX),
            _ => has_room(0, 1),
        }
    }

    /// For each link that holds messages, their sender and how many there are.
    fn queues(&self, state: &[u32]) -> impl Iterator<Item = (usize, usize)> {
        let letter = |&letter: &u32| &self.steps.letters[letter];
        let links = self.letters(state).chunk_by(move |a, b| letter(a).slot == letter(b).slot);
        links.map(move |link| (letter(&link[0]).sender, link.len()))
    }

    /// Whether the clock may move on to when `timer` is due: none is due before, and it is not too
    /// late for a fault that is under way.
    fn is_next(&self, state: &[u32], timer: Timer) -> bool {
        let conditions = &self.steps.conditions[self.conditions(state)];
        let running = (0..self.nodes).filter(|&node| !self.is_paused(state, node));
        let mut timers = running.flat_map(|node| self.steps.locals[state[node]].life.timers());
        timers.all(|(_, other)| other.due >= timer.due)
            && (self.scenario.is_early(timer.due)
                || !conditions.any(self.scenario.all_faults(), Fault::ends))
    }

    /// Offers the beginning of each fault that is still possible, and the end of each under way.
    fn faults(&mut self, state: &[u32], next: &mut Successors<'_, Self>) {
        let scenario = self.scenario;
        for (index, fault) in scenario.all_faults().enumerate() {
            let conditions = &self.steps.conditions[self.conditions(state)];
            let is_up = |node: usize| !self.steps.locals[state[node]].life.is_down();
            let begins = match (conditions.phases[index], fault) {
                (Phase::Active, _) if fault.ends() => false,
                (Phase::Possible, &Fault::Crash { node, .. }) if !is_up(node) => continue,
                (Phase::Possible, _) if scenario.is_early(conditions.now) => true,
                _ => continue,
            };
            let mut changed = conditions.clone();
            if index >= scenario.faults.len() {
                changed.phases[scenario.faults.len()..].fill(Phase::Over);
            }
            changed.phases[index] = if begins { Phase::Active } else { Phase::Over };
            let changed = self.steps.conditions.number(changed);
            let task = (!begins).then_some(Task::Heal.of(index));
            if let Fault::Crash { node, .. } = *fault {
                let cause = if begins { Cause::Crash } else { Cause::Restart };
                self.offer(state, (node, cause, changed), task, next);
            } else {
                self.offer_conditions(state, changed, task, next);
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
    /// The number of a [`Step`](super::steps::Step), unless only the conditions change.
    type Action = Option<u32>;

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
            let any_delivery = self.deliveries(state, next);
            if self.steps.observed.timers {
                self.timeouts(state, any_delivery, next);
            }
        }
        self.faults(state, next);
    }

    fn invariant(&mut self, state: &Vec<u32>) -> Result<(), String> {
        let standings = state[..self.nodes].iter().map(|&local| self.steps.locals[local].standing);
        require(
            self.counted.is_some()
                || state[self.fate] != BROKEN && self.referee.clears(&self.steps, standings),
        )
    }

    fn at_rest(&mut self, state: &Vec<u32>) -> Result<(), String> {
        let (locals, values) = state.split_at(self.nodes);
        require(match self.counted {
            Some(counted) => self.referee.affords(&self.steps, locals, (counted, values)),
            None => self.referee.may_end(&self.steps, locals),
        })
    }

    fn waiting(&mut self, state: &Vec<u32>) -> u64 {
        if self.counted.is_some() {
            0
        } else if self.scenario.promises(Promise::EveryRequestServed) {
            let locals = state[..self.nodes.min(WATCHED_FOR_HUNGER)].iter();
            let locals = locals.map(|&local| &self.steps.locals[local]);
            locals
                .filter(|it| !it.life.is_down() && self.steps.standings[it.standing].is_hungry())
                .fold(0, |hungry, local| hungry | 1 << local.node)
        } else if self.scenario.spec.endless.is_some() {
            u64::from(!self.referee.may_stop(&self.steps, &state[..self.nodes]))
        } else {
            // Meals may go on for ever. Any other run is waiting for its end.
            u64::from(
                ![Promise::Exclusion, Promise::Mutex]
                    .into_iter()
                    .any(|it| self.scenario.promises(it)),
            )
        }
    }

    fn in_scope(&mut self, state: &Vec<u32>) -> bool {
        state[self.fate] != OUT_OF_SCOPE
    }
}
