//! Breadth-first search of any [`Model`].

mod cycles;
mod findings;
mod model;
mod seen;

use std::collections::VecDeque;
use std::iter;

use cycles::{Edge, Graph, NOWHERE};
pub use findings::{Counterexample, Exploration, Flaw, Limit, Limits, Verdict};
pub use model::{Model, Successors};
use model::{OPTIONAL, Offer};
pub(crate) use seen::Bytes;
use seen::Seen;

/// States are numbered in 32 bits.
const MOST_STATES: u64 = 4_000_000_000;

/// Searches every state that `model` can reach, within `limits`.
///
/// States are remembered by 96-bit fingerprints. The chance that two of a hundred million share
/// one, so that the second goes unsearched, is below one in 10¹³.
///
/// # Panics
/// If the model gives different answers about one state.
pub fn explore<M: Model>(model: &mut M, limits: Limits) -> Exploration<M::Action, M::State> {
    let limits = Limits { states: limits.states.min(MOST_STATES), ..limits };
    let mut search = Search::<M> {
        limits,
        reached: None,
        seen: Seen::new(),
        parents: Vec::new(),
        queue: VecDeque::new(),
        queued_bytes: 0,
        model_bytes: 0,
        graph: Graph::default(),
        result: Exploration {
            verdict: Verdict::Ok,
            states: 0,
            steps: 0,
            depth: 0,
            at_rest: 0,
            cut: 0,
        },
    };
    let found = search.run(model).or_else(|| {
        let lasso = search.graph.starvation()?;
        Some(search.retrace(model, Flaw::Starvation(lasso.waiter), lasso.entry, &lasso.cycle))
    });
    let verdict = found.map(Verdict::Violated).or(search.reached.map(Verdict::Incomplete));
    let states = search.parents.len() as u64;
    Exploration { verdict: verdict.unwrap_or(Verdict::Ok), states, ..search.result }
}

struct Search<M: Model> {
    limits: Limits,
    reached: Option<Limit>,
    seen: Seen,
    /// For each state, the one that it was first reached from.
    parents: Vec<u32>,
    /// The states that are still to be searched, each with the bytes that it is thought to own.
    queue: VecDeque<(M::State, usize)>,
    queued_bytes: usize,
    model_bytes: usize,
    graph: Graph,
    result: Exploration<M::Action, M::State>,
}

type Found<M> = Counterexample<<M as Model>::Action, <M as Model>::State>;

impl<M: Model> Search<M> {
    fn run(&mut self, model: &mut M) -> Option<Found<M>> {
        for state in model.initial() {
            self.reach(&state, NOWHERE);
        }
        let mut level_end = self.parents.len() as u32;
        for number in 0.. {
            let Some((state, bytes)) = self.queue.pop_front() else { break };
            self.queued_bytes -= bytes;
            if number == level_end {
                self.result.depth += 1;
                level_end = self.parents.len() as u32;
            }
            if let Err(flaw) = self.visit(model, number, &state) {
                return Some(self.retrace(model, flaw, number, &[]));
            }
            if self.reached.is_some() {
                break;
            }
        }
        None
    }

    /// Judges a state and queues its successors.
    fn visit(&mut self, model: &mut M, number: u32, state: &M::State) -> Result<(), Flaw> {
        model.invariant(state).map_err(Flaw::Invariant)?;
        if !model.in_scope(state) {
            self.result.cut += 1;
            return Ok(());
        }
        let waiting = model.waiting(state);
        if waiting != 0 {
            self.graph.open(number, waiting);
        }
        let mut at_rest = true;
        let mut sink = |offer: Offer<'_, M::Action, M::State>| {
            let (task, to) = match offer {
                Offer::Step(task, _, next) => (task, self.reach(next, number)),
                Offer::Later(task) => (task, NOWHERE),
                Offer::Holds(bytes) => {
                    self.model_bytes = bytes;
                    return self.has_room();
                }
            };
            at_rest &= task == OPTIONAL;
            self.result.steps += u64::from(to != NOWHERE);
            if waiting != 0 {
                self.graph.push(Edge { task, to });
            }
            self.reached.is_none()
        };
        model.successors(state, &mut Successors::new(&mut sink));
        if !self.has_room() {
            self.graph.abandon(number);
        } else if at_rest {
            self.result.at_rest += 1;
            model.at_rest(state).map_err(Flaw::AtRest)?;
        }
        Ok(())
    }

    /// The number of `state`, which is queued if it is new.
    #[inline]
    fn reach(&mut self, state: &M::State, parent: u32) -> u32 {
        let (print, bytes) = self.seen.fingerprint(state);
        if let Some(known) = self.seen.find(print) {
            return known;
        }
        if self.parents.len() as u64 >= self.limits.states {
            self.reached = Some(Limit::States);
        } else if self.has_room() {
            let number = self.parents.len() as u32;
            // An allocator adds a header, and rounds up.
            let bytes = bytes + 16;
            self.seen.insert(print, number);
            self.parents.push(parent);
            self.queue.push_back((state.clone(), bytes));
            self.queued_bytes += bytes;
            return number;
        }
        NOWHERE
    }

    /// Whether no limit has been reached.
    fn has_room(&mut self) -> bool {
        let queue = self.queue.capacity() * size_of::<(M::State, usize)>() + self.queued_bytes;
        let tables = self.seen.memory() + size_of_val(&*self.parents) + self.graph.memory();
        if self.model_bytes.saturating_add(queue + tables) > self.limits.memory {
            self.reached.get_or_insert(Limit::Memory);
        }
        self.reached.is_none()
    }

    /// Takes the model again along the way to state `end` and round `cycle`, to learn the actions.
    fn retrace(&mut self, model: &mut M, flaw: Flaw, end: u32, cycle: &[Edge]) -> Found<M> {
        self.queue = VecDeque::new();
        let parent = |&state: &u32| Some(self.parents[state as usize]).filter(|&up| up != NOWHERE);
        let mut way: Vec<u32> = iter::successors(Some(end), parent).collect();
        let root = way.pop();
        let first = model.initial().into_iter().find(|state| self.seen.number(state) == root);
        let first = first.expect("the model's initial states have changed");

        let mut state = first.clone();
        let steps = way.iter().rev().map(|&to| self.take(model, &mut state, to, None)).collect();
        let take = |edge: &Edge| self.take(model, &mut state, edge.to, Some(edge.task));
        let cycle = cycle.iter().map(take).collect();
        Counterexample { flaw, first, steps, last: state, cycle }
    }

    /// Moves `state` on to the one numbered `to`, by a step of the task `by` if one is given.
    fn take(&mut self, model: &mut M, state: &mut M::State, to: u32, by: Option<u32>) -> M::Action {
        let mut found = None;
        let mut sink = |offer: Offer<'_, M::Action, M::State>| {
            if let Offer::Step(task, action, next) = offer
                && by.is_none_or(|by| by == task)
                && self.seen.number(next) == Some(to)
            {
                found = Some((action, next.clone()));
            }
            found.is_none()
        };
        model.successors(state, &mut Successors::new(&mut sink));
        let (action, next) = found.expect("the model's steps from one state have changed");
        *state = next;
        action
    }
}
