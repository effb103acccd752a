//! Shrinking what a command line can say.

use std::iter;
use std::time::Duration;

use hustings_core::Starters;

use super::Search;
use crate::faults::Fault;
use crate::{Ids, Initiators, Links, Ports, Run, Target, Topology};

/// A seed means other choices on another network, so this many are tried there.
const SEEDS: u64 = 300;
const MOST_STARTERS_TRIED: usize = 4;

impl Search {
    pub(super) fn fewer_nodes(&mut self) {
        let spec = self.report.topology.clone();
        let Some((family, _)) = spec.split_once(':').filter(|it| Topology::is_family(it.0)) else {
            return;
        };
        // Where the symptom does not need the end of an endless run, its beginning is cheaper to try.
        let brief =
            self.run.algorithm.spec().endless.filter(|_| self.shows_midway()).map(|it| it / 10);
        let sizes = iter::successors(Some(2), |&n| Some(if n < 6 { n + 1 } else { 2 * n }));
        let mut tried = 0;
        for size in sizes.take_while(|&size| size < self.report.nodes).collect::<Vec<_>>() {
            let is_new = |it: &Topology| tried < it.nodes() && it.nodes() < self.report.nodes;
            let Some(topology) = Topology::near(family, size).ok().filter(is_new) else { continue };
            tried = topology.nodes();
            let run = moved_to(self.run.clone(), topology);
            let calm = without_faults(run.clone());
            let calm = Run { until: brief.or(calm.until), ..calm };
            let calm = Some(calm).filter(|calm| calm.command_line() != run.command_line());
            if calm
                .into_iter()
                .chain([run])
                .any(|run| self.adopt(run, SEEDS, &mut { self.effort.runs }))
            {
                return;
            }
        }
    }

    /// Whatever is left of these is what the failure needs.
    pub(super) fn plainer_network(&mut self) {
        let plain: [fn(Run) -> Run; 3] = [
            |run| run.links(Links::Fifo),
            |run| run.ports(Ports::Oriented),
            |run| if run.ids == Ids::Sparse { run.ids(Ids::Random) } else { run },
        ];
        for simplify in plain {
            let run = simplify(self.run.clone());
            if run.command_line() != self.run.command_line() {
                self.adopt(run, SEEDS, &mut (self.effort.runs / 2));
            }
        }
    }

    pub(super) fn fewer_starters(&mut self) {
        if self.run.algorithm.spec().starters != Starters::Any {
            return;
        }
        for count in 1..self.report.initiators.min(MOST_STARTERS_TRIED + 1) {
            let run = Run { starts: Vec::new(), ..self.run.clone() };
            if self.adopt(
                run.initiators(Initiators::Count(count)),
                SEEDS,
                &mut (self.effort.runs / 4),
            ) {
                return;
            }
        }
    }

    pub(super) fn fewer_faults(&mut self) {
        let effort = &mut { self.effort.runs };
        if self.adopt(without_faults(self.run.clone()), 1, effort) {
            return;
        }
        // What chaos picked, and whom `leader` meant, is spelt out so that it can be taken apart.
        if let Ok(trial) = self.run.prepare() {
            let until = trial.plan.until.map(|until| until.duration());
            self.adopt(
                Run { faults: trial.faults, chaos: false, until, ..self.run.clone() },
                1,
                effort,
            );
        }
        let plain: [fn(Run) -> Run; 3] =
            [|run| run.loss(0.0), |run| run.duplicate(0.0), |run| run.stagger(Duration::ZERO)];
        for simplify in plain {
            self.adopt(simplify(self.run.clone()), 1, effort);
        }
        let mut episodes = episodes(&self.run.faults);
        let mut chunk = episodes.len().div_ceil(2);
        while chunk > 0 {
            let mut from = 0;
            while from < episodes.len() {
                let mut fewer = episodes.clone();
                fewer.drain(from..episodes.len().min(from + chunk));
                if self.adopt(Run { faults: fewer.concat(), ..self.run.clone() }, 1, effort) {
                    episodes = fewer;
                } else {
                    from += chunk;
                }
            }
            chunk /= 2;
        }
    }
}

fn without_faults(run: Run) -> Run {
    Run { faults: Vec::new(), chaos: false, loss: 0.0, duplicate: 0.0, ..run }
}

/// The `faults`, each restart with its crash. A node left down would be a worse fault, not one less.
fn episodes(faults: &[Fault]) -> Vec<Vec<Fault>> {
    let mut episodes: Vec<Vec<Fault>> = Vec::new();
    for fault in faults {
        let is_its_crash = |episode: &&mut Vec<Fault>| matches!((&episode[..], fault), ([Fault::Crash(a, _)], Fault::Restart(b, _)) if a == b);
        match episodes.iter_mut().rfind(is_its_crash) {
            Some(episode) => episode.push(fault.clone()),
            None => episodes.push(vec![fault.clone()]),
        }
    }
    episodes
}

/// `run` on a smaller network, on which each node that it names stands for one that is there.
fn moved_to(mut run: Run, topology: Topology) -> Run {
    let (nodes, first) = (topology.nodes() as u64, u64::from(!run.algorithm.is_anonymous()));
    for target in run.faults.iter_mut().flat_map(Fault::targets_mut) {
        if let Target::Id(id) = target {
            *id = id.saturating_sub(first) % nodes + first;
        }
    }
    if matches!(run.ids, Ids::List(_)) {
        run.ids = Ids::Random;
    }
    run.initiators = match run.initiators {
        Some(Initiators::Count(count)) => Some(Initiators::Count(count.min(topology.nodes()))),
        Some(Initiators::Ids(ids)) => Some(Initiators::Count(ids.len().min(topology.nodes()))),
        all => all,
    };
    run.inputs.iter_mut().for_each(|inputs| inputs.truncate(topology.nodes()));
    run.starts.clear();
    run.topology(topology)
}
