//! A seed picks the table, the workload and the faults. After them, everyone must be served.

use hustings_core::{Purpose, Random};

use super::world::{Action, Flaw, Set, User, World, crash};

struct Simulation {
    world: World,
    shares: Vec<Set>,
    random: Random,
}

impl Simulation {
    fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let mut random = Random::new(seed, Purpose::Faults, 0);
        let (nodes, sets) = (2 + random.below(4), (1 << (1 + random.below(4))) - 1);
        let shares: Vec<Set> = (0..nodes).map(|_| 1 + random.below(sets) as Set).collect();
        Self { world: World::new(&shares, flaw), shares, random }
    }

    fn apply(&mut self, action: Action) -> Result<(), String> {
        self.world.apply(action);
        self.world.violation().map_or(Ok(()), Err)
    }

    /// Does one of `actions`, and says whether there was any.
    fn pick(&mut self, actions: Vec<Action>) -> Result<bool, String> {
        let at = self.random.below(actions.len() as u64) as usize;
        actions.get(at).map_or(Ok(false), |&action| self.apply(action).map(|()| true))
    }

    fn storm(&mut self) -> Result<(), String> {
        let (fault_odds, wish_odds) = (5 + self.random.below(80), 2 + self.random.below(8));
        for _ in 0..600 {
            let actions = if self.random.below(fault_odds) == 0 {
                self.world.faults()
            } else if self.random.below(wish_odds) == 0 {
                self.world.wishes()
            } else {
                self.world.chores()
            };
            self.pick(actions)?;
        }
        Ok(())
    }

    /// Lets holders release and the stopped start, but for the one that is `away`, until all is
    /// quiet. Nobody may then be waiting.
    fn calm(&mut self, away: Option<usize>) -> Result<(), String> {
        for _ in 0..100_000 {
            let mut actions = self.world.wishes();
            actions.retain(|action| match *action {
                Action::Release(node) => matches!(self.world.user(node), User::Holding(_)),
                Action::Start(node) => Some(node) != away,
                _ => false,
            });
            actions.extend(self.world.chores());
            if !self.pick(actions)? {
                let stuck = (0..self.shares.len()).find(|&node| self.world.is_busy(node));
                return stuck.map_or(Ok(()), |node| Err(format!("node {node} is never served")));
            }
        }
        Err("the nodes never fall quiet".to_owned())
    }

    fn serve_all(&mut self, away: Option<usize>) -> Result<(), String> {
        for node in (0..self.shares.len()).filter(|&node| Some(node) != away) {
            self.apply(Action::Lock(node, self.shares[node]))?;
        }
        self.calm(away)
    }

    fn run(mut self) -> Result<(), String> {
        self.storm()?;
        self.calm(None)?;
        self.serve_all(None)?;

        // Where nobody else wants anything, trying is enough.
        self.apply(Action::TryLock(0, self.shares[0]))?;
        while self.pick(self.world.chores())? {}
        if self.world.user(0) != User::Holding(self.shares[0]) {
            return Err("a free resource was refused".to_owned());
        }

        // One node leaves for good, and is not missed, even by a neighbour that restarts.
        self.apply(Action::Leave(0))?;
        self.calm(Some(0))?;
        self.apply(crash(1))?;
        self.calm(Some(0))?;
        self.serve_all(Some(0))
    }
}

fn first_failure(seeds: u64, flaw: Option<Flaw>) -> Option<(u64, String)> {
    (0..seeds).find_map(|seed| Some((seed, Simulation::new(seed, flaw).run().err()?)))
}

#[test]
fn locks_exclude_through_any_faults_and_are_served_after_them() {
    let seeds = std::env::var("HUSTINGS_SEEDS").map_or(2_000, |seeds| seeds.parse().unwrap());
    if let Some((seed, failure)) = first_failure(seeds, None) {
        panic!("{failure}; replay with Simulation::new({seed}, None).run()");
    }
}

#[test]
fn each_rule_of_recovery_is_needed() {
    for (flaw, harm) in [
        (Flaw::NoSync, "hold one resource"),
        (Flaw::RestartedYields, "cycle"),
        (Flaw::BelievesGhosts, "hold one resource"),
    ] {
        let fails = |seed| Simulation::new(seed, Some(flaw)).run().is_err_and(|e| e.contains(harm));
        assert!((0..20_000).any(fails), "{flaw:?} went unnoticed");
    }
}
