//! Saying which runs a check has covered, and which it has not.

use hustings_check::{Fault, Scenario, Starts, Survey, WATCHED_FOR_HUNGER};
use hustings_core::{Promise, Ticks, Timing, Value};
use serde::Serialize;

use crate::AnyAlgorithm;

const LAYOUT: &str = "the layout of ids";

/// What a check did and did not try, each as a phrase for people.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// What differs between the runs that were searched.
    pub varied: Vec<String>,
    /// What is the same in them all, or was cut off.
    pub not_varied: Vec<String>,
    /// What a single run is held to, and these were not.
    pub not_verified: Vec<String>,
}

impl Coverage {
    pub(super) fn new(scenario: &Scenario<'_>, survey: &Survey, algorithm: &AnyAlgorithm) -> Self {
        let mut coverage = Self::default();
        coverage.network(scenario, algorithm);
        coverage.starts(scenario);
        coverage.time_and_chance(scenario, survey);
        coverage.faults(scenario);
        coverage.promises(scenario, survey);
        coverage
    }

    pub(super) fn vary_layouts(&mut self, layouts: u64) {
        self.not_varied.retain(|phrase| !phrase.starts_with(LAYOUT));
        self.varied.insert(0, format!("{LAYOUT}: all {layouts}"));
    }

    fn vary(&mut self, what: impl Into<String>) {
        self.varied.push(what.into());
    }

    fn fix(&mut self, what: impl Into<String>) {
        self.not_varied.push(what.into());
    }

    fn network(&mut self, scenario: &Scenario<'_>, algorithm: &AnyAlgorithm) {
        let knows = algorithm.0.knows();
        let weights = if knows.weights { " and weights" } else { "" };
        self.fix(format!("the topology, with its ports{weights}"));
        if knows.ids {
            let ids = named(scenario, 0..scenario.network.nodes());
            self.fix(format!("{LAYOUT}: {ids}"));
        }
        if knows.input {
            self.fix(format!("the inputs: {:.200}", Value::new(&scenario.network.inputs())));
        }
        if scenario.reorder {
            self.vary("the order of deliveries, with overtaking on every link");
        } else {
            self.vary("the order of deliveries");
            self.fix("the order on each link");
        }
    }

    fn starts(&mut self, scenario: &Scenario<'_>) {
        let Starts { ref candidates, least, most, together } = scenario.starts;
        if least == candidates.len() {
            self.fix(format!("who is told to start: {}", named(scenario, candidates.clone())));
        } else if least == most {
            self.vary(format!("who starts: any {most} of the nodes"));
        } else {
            self.vary("who starts: any of the nodes, one or more");
        }
        match (together, most) {
            (_, 1) => {}
            (true, _) => self.vary("the order of the starts, which precede all deliveries"),
            (false, _) => self.vary("when each starts"),
        }
    }

    fn time_and_chance(&mut self, scenario: &Scenario<'_>, survey: &Survey) {
        match (survey.observed.timers, scenario.spec.timing) {
            (false, _) => {}
            (true, Timing::Timeouts) => {
                self.vary("the order in which timers run out");
                self.fix("that a timer runs out only when no message is on its way");
            }
            (true, Timing::Clocks) => {
                self.vary("each random span of a timer, at its shortest and its longest");
                self.fix("that timers run out when they are due, and messages take no time");
            }
            (true, _) => {
                self.vary("when each timer runs out");
                if scenario.spec.endless.is_some() {
                    self.fix(
                        "that timers wait while a link holds two messages, \
                         or one that their node has sent",
                    );
                }
            }
        }
        match (scenario.until.map(Ticks::duration), scenario.spec.timing) {
            (Some(until), Timing::Clocks) => {
                self.fix(format!("what follows {until:?}, and faults after {:?}", until / 2));
            }
            (Some(until), _) => self.fix(format!("that no timer longer than {until:?} runs out")),
            (None, _) => {}
        }
        let (widest, tried) = (survey.observed.widest_draw, scenario.draws);
        if widest > tried {
            self.vary(format!("each random draw, over {tried} of its values"));
            self.fix(format!("the other values of draws from up to {widest}"));
        } else if widest > 0 {
            self.vary("each random draw, over all its values");
        }
        if survey.observed.later_term {
            self.fix(format!("what follows term {}", scenario.terms));
        }
        if survey.observed.later_round {
            self.fix(format!("what follows round {}", scenario.rounds));
        }
    }

    fn faults(&mut self, scenario: &Scenario<'_>) {
        if scenario.lossy {
            self.vary("which messages are lost");
        } else {
            self.fix("that no message is lost");
        }
        if scenario.duplicating {
            self.vary("which messages arrive twice, up to one of each node");
        }
        for fault in &scenario.faults {
            match *fault {
                Fault::Crash { node, at_once, restarts } => {
                    let node = named(scenario, [node]);
                    if at_once {
                        self.fix(format!("that node {node} is down from the beginning"));
                    } else {
                        self.vary(format!("whether and when node {node} crashes"));
                    }
                    if restarts {
                        self.vary(format!("when node {node} restarts"));
                    }
                }
                Fault::Pause(node) => {
                    self.vary(format!(
                        "whether, when and how long node {} pauses",
                        named(scenario, [node])
                    ));
                }
                Fault::Cut(ends) => {
                    let [from, to] = ends.map(|node| named(scenario, [node]));
                    self.vary(format!(
                        "whether, when and how long the link from {from} to {to} is cut"
                    ));
                }
                Fault::Partition(ref side) => {
                    let side = named(scenario, side.iter().copied());
                    self.vary(format!("whether, when and how long these are cut off: {side}"));
                }
            }
        }
        if !scenario.chaos.is_empty() {
            self.vary(
                "one fault of chaos: any node crashes and restarts, or is cut off for a while",
            );
        }
        let crashes = |fault: &Fault| matches!(fault, Fault::Crash { .. });
        let any_crash = scenario.faults.iter().chain(&scenario.chaos).any(crashes);
        self.fix(if any_crash { "that there is no further crash" } else { "that no node crashes" });
    }

    fn promises(&mut self, scenario: &Scenario<'_>, survey: &Survey) {
        let mut skip = |what: &str| self.not_verified.push(what.to_owned());
        skip("bounds on time");
        if survey.tallied_states.is_none() {
            skip("bounds on messages");
        }
        let serves = scenario.spec.promises.contains(&Promise::EveryRequestServed);
        if serves && scenario.network.nodes() > WATCHED_FOR_HUNGER {
            skip(&format!("starvation beyond the first {WATCHED_FOR_HUNGER} nodes"));
        }
    }
}

/// The ids of the first few of `nodes`.
fn named(scenario: &Scenario<'_>, nodes: impl IntoIterator<Item = usize>) -> String {
    const SHOWN: usize = 16;
    let mut ids = nodes.into_iter().map(|node| scenario.network.name(node));
    let shown: Vec<String> = ids.by_ref().take(SHOWN).collect();
    shown.join(",") + if ids.next().is_some() { ",..." } else { "" }
}
