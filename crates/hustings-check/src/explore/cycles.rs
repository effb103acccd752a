//! Finding a weakly fair cycle on which somebody waits for ever.
//!
//! Take the states in which a given party waits. Such a cycle lies within one strongly connected
//! component of those states. A component has a fair cycle if and only if each task either takes a
//! step inside the component, or is not due in at least one of its states. That is enough, because
//! a single cycle can pass through all of those steps and states.

use std::collections::VecDeque;

use super::model::OPTIONAL;

/// No state: where a task that was put off leads.
pub(super) const NOWHERE: u32 = u32::MAX;

/// The most that the search for cycles needs for each state: two marks, and a place on two stacks.
const SEARCH_BYTES: usize = 28;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Edge {
    pub(super) task: u32,
    pub(super) to: u32,
}

/// The steps out of the states in which somebody waits.
#[derive(Default)]
pub(super) struct Graph {
    /// For each state, who waits and where its edges begin.
    states: Vec<(u64, usize)>,
    edges: Vec<Edge>,
}

/// A fair cycle from `entry` back to it.
pub(super) struct Lasso {
    pub(super) waiter: u32,
    pub(super) entry: u32,
    pub(super) cycle: Vec<Edge>,
}

impl Graph {
    /// Begins the edges of `state`, which is later than any before it.
    pub(super) fn open(&mut self, state: u32, waiting: u64) {
        self.states.resize(state as usize, (0, self.edges.len()));
        self.states.push((waiting, self.edges.len()));
    }

    pub(super) fn push(&mut self, edge: Edge) {
        self.edges.push(edge);
    }

    /// Forgets the edges of `state`, the latest, because some are missing.
    pub(super) fn abandon(&mut self, state: u32) {
        if let Some((waiting, _)) = self.states.get_mut(state as usize) {
            *waiting = 0;
        }
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&*self.edges) + size_of_val(&*self.states) + SEARCH_BYTES * self.states.len()
    }

    /// The starving cycle that the search reached first.
    pub(super) fn starvation(&self) -> Option<Lasso> {
        let anyone = self.states.iter().fold(0, |all, &(waiting, _)| all | waiting);
        let waiters = (0..u64::BITS).filter(|waiter| anyone >> waiter & 1 == 1);
        let found = waiters.filter_map(|waiter| Some((waiter, self.first_fair_component(waiter)?)));
        let (waiter, component) = found.min_by_key(|(_, component)| component[0])?;
        Some(Lasso { waiter, entry: component[0], cycle: self.fair_cycle(&component) })
    }

    fn edges(&self, state: u32) -> &[Edge] {
        let end = self.states.get(state as usize + 1).map_or(self.edges.len(), |next| next.1);
        &self.edges[self.states[state as usize].1..end]
    }

    fn due(&self, state: u32) -> impl Iterator<Item = u32> {
        self.edges(state).iter().map(|edge| edge.task).filter(|&task| task != OPTIONAL)
    }

    /// Whether taking `edge` gives `task` all that fairness asks.
    fn settles(&self, edge: Edge, task: u32) -> bool {
        edge.task == task || self.due(edge.to).all(|due| due != task)
    }

    /// The edges from `state` that stay within `component`, which is sorted.
    fn edges_within(&self, state: u32, component: &[u32]) -> impl Iterator<Item = Edge> {
        self.edges(state).iter().copied().filter(|edge| component.binary_search(&edge.to).is_ok())
    }

    fn is_fair(&self, component: &[u32]) -> bool {
        let inner = || component.iter().flat_map(|&state| self.edges_within(state, component));
        inner().next().is_some()
            && self.due(component[0]).all(|task| inner().any(|edge| self.settles(edge, task)))
    }

    /// Of the fair components in which `waiter` waits, the one with the earliest state, sorted.
    /// This is Tarjan's algorithm, with a stack of its own since paths can be millions long.
    fn first_fair_component(&self, waiter: u32) -> Option<Vec<u32>> {
        const NEW: u32 = 0;
        const DONE: u32 = u32::MAX;
        let mark =
            |&(waiting, _): &(u64, usize)| if waiting >> waiter & 1 == 1 { NEW } else { DONE };
        // For a state on the stack, the lowest height on it that the state is known to reach.
        let mut low: Vec<u32> = self.states.iter().map(mark).collect();
        let mut stack: Vec<u32> = Vec::new();
        // A state, its height on the stack and how many of its edges have been followed.
        let mut path: Vec<(u32, u32, u32)> = Vec::new();
        let mut best: Option<Vec<u32>> = None;

        for root in 0..low.len() as u32 {
            let mut entering = Some(root).filter(|&root| low[root as usize] == NEW);
            loop {
                if let Some(state) = entering.take() {
                    stack.push(state);
                    low[state as usize] = stack.len() as u32;
                    path.push((state, stack.len() as u32, 0));
                }
                let Some(&mut (state, height, ref mut followed)) = path.last_mut() else { break };
                if let Some(edge) = self.edges(state).get(*followed as usize) {
                    match low.get(edge.to as usize).copied().unwrap_or(DONE) {
                        // The edge is looked at again on the way back.
                        NEW => entering = Some(edge.to),
                        reached => {
                            low[state as usize] = low[state as usize].min(reached);
                            *followed += 1;
                        }
                    }
                    continue;
                }
                path.pop();
                if low[state as usize] == height {
                    let component = &mut stack[height as usize - 1..];
                    component.iter().for_each(|&member| low[member as usize] = DONE);
                    component.sort_unstable();
                    let earlier = best.as_ref().is_none_or(|best| component[0] < best[0]);
                    if earlier && self.is_fair(component) {
                        best = Some(component.to_vec());
                    }
                    stack.truncate(height as usize - 1);
                }
            }
        }
        best
    }

    /// A cycle from the first state of a fair `component` that settles each task that is due there.
    fn fair_cycle(&self, component: &[u32]) -> Vec<Edge> {
        let entry = component[0];
        let mut cycle: Vec<Edge> = Vec::new();
        let end = |cycle: &[Edge]| cycle.last().map_or(entry, |edge| edge.to);
        for task in self.due(entry) {
            if !cycle.iter().any(|&edge| self.settles(edge, task)) {
                cycle.extend(self.route(component, end(&cycle), |edge| self.settles(edge, task)));
            }
        }
        if cycle.is_empty() || end(&cycle) != entry {
            cycle.extend(self.route(component, end(&cycle), |edge| edge.to == entry));
        }
        cycle
    }

    /// The shortest way within `component` from `start` up to and over an edge that is `wanted`.
    fn route(&self, component: &[u32], start: u32, wanted: impl Fn(Edge) -> bool) -> Vec<Edge> {
        let place = |state: u32| component.partition_point(|&member| member < state);
        // For each member, the state that it was reached from, and by which task.
        let mut back = vec![Edge { task: OPTIONAL, to: NOWHERE }; component.len()];
        let mut queue = VecDeque::from([start]);
        while let Some(mut state) = queue.pop_front() {
            for edge in self.edges_within(state, component) {
                if wanted(edge) {
                    let mut route = vec![edge];
                    while state != start {
                        let Edge { task, to: before } = back[place(state)];
                        route.push(Edge { task, to: state });
                        state = before;
                    }
                    route.reverse();
                    return route;
                }
                if back[place(edge.to)].to == NOWHERE {
                    back[place(edge.to)] = Edge { task: edge.task, to: state };
                    queue.push_back(edge.to);
                }
            }
        }
        unreachable!("a fair component has such an edge, and every member reaches it")
    }
}
