//! The explorer against answers that are known without it.

use hustings_check::{Flaw, Limit, Limits, Model, Successors, Verdict, explore};
use hustings_core::{Purpose, Random};

/// Counters that each go up to `top` by themselves.
struct Counters {
    counters: usize,
    top: u8,
}

impl Model for Counters {
    type State = Vec<u8>;
    type Action = usize;

    fn initial(&mut self) -> Vec<Vec<u8>> {
        vec![vec![0; self.counters]]
    }

    fn successors(&mut self, state: &Vec<u8>, next: &mut Successors<'_, Self>) {
        for counter in (0..self.counters).filter(|&counter| state[counter] < self.top) {
            let mut state = state.clone();
            state[counter] += 1;
            next.must(counter as u32, counter, &state);
        }
    }

    fn waiting(&mut self, _: &Vec<u8>) -> u64 {
        1
    }
}

#[test]
fn a_grid_has_the_states_and_steps_of_its_formula() {
    let found = explore(&mut Counters { counters: 5, top: 6 }, Limits::default());
    assert!(matches!(found.verdict, Verdict::Ok));
    assert_eq!((found.states, found.steps), (7_u64.pow(5), 5 * 6 * 7_u64.pow(4)));
    assert_eq!((found.depth, found.at_rest), (30, 1));
}

#[test]
fn one_state_too_many_is_incomplete() {
    let within = |states| {
        explore(&mut Counters { counters: 2, top: 9 }, Limits { states, ..Limits::default() })
    };
    assert!(matches!(within(100).verdict, Verdict::Ok));
    assert!(matches!(within(99).verdict, Verdict::Incomplete(Limit::States)));
    assert!(matches!(within(0).verdict, Verdict::Incomplete(Limit::States)));
}

#[test]
fn large_states_end_at_the_memory_limit() {
    let limits = Limits { memory: 1 << 20, ..Limits::default() };
    let found = explore(&mut Counters { counters: 4096, top: 1 }, limits);
    assert!(matches!(found.verdict, Verdict::Incomplete(Limit::Memory)));
    assert!(found.states <= 257, "{} states of 4 KiB", found.states);
}

const STATES: usize = 6;

/// A step of a [`Table`]: from, task, to.
type Step = (usize, Option<u32>, usize);

/// A small random system, which can also be searched by brute force.
#[derive(Debug)]
struct Table {
    steps: Vec<Step>,
    waits: Vec<bool>,
    bad: Option<usize>,
}

impl Table {
    fn new(seed: u64) -> Self {
        let mut random = Random::new(seed, Purpose::Graph, 0);
        let mut below = |values: usize| random.below(values as u64) as usize;
        let step = |_| (below(STATES), [None, Some(0), Some(1), Some(2)][below(4)], below(STATES));
        let steps = (0..11).map(step).collect();
        let waits = (0..STATES).map(|_| below(4) > 0).collect();
        Self { steps, waits, bad: Some(below(4 * STATES)).filter(|&bad| bad < STATES) }
    }

    fn distance(&self, to: usize) -> Option<usize> {
        let mut reached = vec![0];
        (0..STATES).find(|_| {
            let found = reached.contains(&to);
            let out = self.steps.iter().filter(|step| reached.contains(&step.0));
            reached = out.map(|step| step.2).collect();
            found
        })
    }

    /// Whether repeating just these steps for ever starves the waiter, and is fair.
    fn starves(&self, steps: &[Step]) -> bool {
        let due = |state, task| self.steps.iter().any(|step| (step.0, step.1) == (state, task));
        let fair = |task| steps.iter().any(|step| step.1 == task || !due(step.0, task));
        steps.iter().all(|step| self.waits[step.0]) && (0..3).map(Some).all(fair)
    }

    /// Tries every set of steps for one that is a closed walk and starves.
    fn nearest_starvation(&self) -> Option<usize> {
        let subset = |bits: u32| -> Vec<Step> {
            let chosen = (0..self.steps.len()).filter(|index| bits >> index & 1 == 1);
            chosen.map(|index| self.steps[index]).collect()
        };
        let closed = |steps: &Vec<Step>| {
            let mut leads = [0_u8; STATES];
            for (from, _, to) in steps.repeat(STATES) {
                leads[from] |= 1 << to | leads[to];
            }
            steps.iter().all(|a| steps.iter().all(|b| leads[a.2] >> b.0 & 1 == 1))
        };
        let sets = (1..1 << self.steps.len()).map(subset);
        let cycles = sets.filter(|steps| self.starves(steps)).filter(closed);
        cycles.flatten().filter_map(|step| self.distance(step.0)).min()
    }
}

impl Model for Table {
    type State = usize;
    type Action = Step;

    fn initial(&mut self) -> Vec<usize> {
        vec![0]
    }

    fn successors(&mut self, &state: &usize, next: &mut Successors<'_, Self>) {
        for &step in self.steps.iter().filter(|step| step.0 == state) {
            match step.1 {
                Some(task) => next.must(task, step, &step.2),
                None => next.may(step, &step.2),
            }
        }
    }

    fn invariant(&mut self, &state: &usize) -> Result<(), String> {
        if self.bad == Some(state) { Err("bad".into()) } else { Ok(()) }
    }

    fn waiting(&mut self, &state: &usize) -> u64 {
        u64::from(self.waits[state]) << 5
    }
}

#[test]
fn random_systems_get_the_verdict_of_brute_force() {
    let mut verdicts = [0; 3];
    for seed in 0..1500 {
        let mut table = Table::new(seed);
        let unsafe_at = table.bad.and_then(|bad| table.distance(bad));
        let expected = unsafe_at.or_else(|| table.nearest_starvation());
        let Verdict::Violated(found) = explore(&mut table, Limits::default()).verdict else {
            assert_eq!(expected, None, "seed {seed}: {table:?}");
            verdicts[0] += 1;
            continue;
        };
        assert_eq!(Some(found.steps.len()), expected, "seed {seed}: {found}");
        let end = found
            .steps
            .iter()
            .chain(&found.cycle)
            .try_fold(0, |at, step| Some(step.2).filter(|_| step.0 == at));
        assert_eq!(end, Some(found.last), "seed {seed}: {found}");
        if unsafe_at.is_none() {
            assert_eq!(found.flaw, Flaw::Starvation(5), "seed {seed}");
            assert!(table.starves(&found.cycle), "seed {seed}: {found}");
        }
        verdicts[if unsafe_at.is_some() { 1 } else { 2 }] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}
