//! Watching one run, and writing its report.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use hustings_core::{
    Bound, Detail, Ending, Event, Facts, Happening, Observer, Outcome, Promise, Quantity, Spec,
    Tally, Ticks, Timing,
};
use hustings_topology::Network;

use crate::costs::{Costs, Unmeasured, misspelt_kind, unused_links};
use crate::leadership::{Leadership, most_followed};
use crate::meals::Meals;
use crate::promises::{invariants, leader, outputs, tree};
use crate::scene::Scene;
use crate::{
    BoundCheck, Cause, Findings, Flaw, Judge, Messages, NodeName, NodeTraffic, Report, Standing,
    Time, Tree, Verdict, kept,
};

const CUT_SHORT: &str = "a node crashed, or the run was cut short";
const NO_OUTPUT: &str = "no node gave an output";
const UNTIMED: &str = "the run has no message delays to count time in";
const UNREPORTED: &str = "no node reported anything to check against it";

/// The [`Observer`] that verifies a run.
#[derive(Debug)]
pub struct Collector {
    spec: Spec,
    network: Arc<Network>,
    standings: Vec<Standing>,
    costs: Costs,
    meals: Option<Meals>,
    leadership: Leadership,
    /// The invariants that have been broken at any time.
    breaches: Vec<Flaw>,
    /// The first objections of a judge.
    objections: Vec<Flaw>,
}

/// What the driver knows when the run is over.
#[derive(Debug)]
pub struct Conclusion {
    /// The seed of the run.
    pub seed: u64,
    /// Why it stopped.
    pub ending: Ending,
    /// What was counted.
    pub tally: Tally,
    /// On the virtual clock, the time of the last step.
    pub virtual_time: Option<Ticks>,
    /// The time that was set for its end.
    pub until: Option<Ticks>,
    /// If it was stopped in mid-election, when the nodes would have agreed.
    pub settles: Option<Ticks>,
    /// How long it really took.
    pub wall_time: Duration,
    /// On the virtual clock, a digest of the trace.
    pub trace_hash: Option<u64>,
}

/// The parts of a [`Report`] that say whether the run was as promised.
struct Judgement {
    verdict: Verdict,
    flaws: Vec<Flaw>,
    checks: Vec<BoundCheck>,
    not_verified: Vec<String>,
}

impl Observer for Collector {
    fn detail(&self) -> Detail {
        if self.meals.as_ref().is_some_and(Meals::needs_traffic) {
            Detail::Traffic
        } else {
            Detail::Outcomes
        }
    }

    #[inline]
    fn observe(&mut self, event: &Event) {
        let &Event { time, node, ref what, .. } = event;
        let scene = Scene { network: &self.network, standings: &self.standings, ended: false };
        self.leadership.observe(event, scene, self.spec.endless.is_some());
        let is_for_judge = self.spec.judge.is_some() && self.is_news(event);
        self.standings[node].note(what, &self.spec);
        if is_for_judge {
            self.ask_judge();
        }
        if !self.spec.invariants.is_empty()
            && matches!(what, Happening::Report(_) | Happening::Crash | Happening::Restart)
        {
            self.test_invariants();
        }
        if let Some(meals) = &mut self.meals {
            meals.observe(event, &self.network, &self.standings);
        }
        let costs = &mut self.costs;
        match *what {
            Happening::Start => {
                costs.first_start.get_or_insert(time);
                costs.last_start = time;
            }
            Happening::Report(Outcome::Round(round)) => costs.rounds.add(round.into()),
            Happening::Report(Outcome::Measure(name, value)) => {
                costs.measures.entry(name).or_default().add(value);
            }
            Happening::Report(_) => costs.last_result = Some(time),
            _ => {}
        }
    }
}

impl Collector {
    /// A collector for one run of the algorithm that `spec` describes.
    pub fn new(spec: Spec, network: Arc<Network>) -> Self {
        let standings = vec![Standing::default(); network.nodes()];
        let meals = Meals::new(&spec.promises, &network);
        let winner = spec.promises.iter().find_map(|promise| match *promise {
            Promise::EventualLeader(winner) => Some(winner),
            _ => None,
        });
        let (leadership, (costs, breaches, objections)) =
            (Leadership::new(spec.endless.and(winner)), Default::default());
        let mut collector =
            Self { spec, network, standings, costs, meals, leadership, breaches, objections };
        collector.test_invariants();
        collector
    }

    /// The index of the node that leads now. Of several, it is the one that most nodes follow.
    pub fn leading(&self) -> Option<usize> {
        most_followed(self.scene()).map(|(node, _)| node)
    }

    /// In an endless run, the index of the last node that took itself to lead.
    pub fn last_claimant(&self) -> Option<usize> {
        self.leadership.last_claimant
    }

    /// If an endless run is to have a leader in the end, the spells in which all have agreed on the
    /// rightful one. A spell that still lasts ends at [`Ticks::HORIZON`].
    pub fn agreements(&self) -> Option<Vec<Range<Ticks>>> {
        self.leadership.agreements(self.scene())
    }

    /// Whether `event`, which has not been noted yet, changes what a judge is told.
    fn is_news(&self, event: &Event) -> bool {
        match &event.what {
            Happening::Report(Outcome::Output(new)) => {
                self.standings[event.node].output() != Some(new)
            }
            what => matches!(what, Happening::Crash | Happening::Restart),
        }
    }

    #[cold]
    fn ask_judge(&mut self) {
        if let Some(judge) = self.spec.judge.as_deref().filter(|_| self.objections.is_empty()) {
            self.objections = outputs::judged(Scene { ended: false, ..self.scene() }, judge);
        }
    }

    fn test_invariants(&mut self) {
        for breach in invariants::broken(self.scene(), &self.spec.invariants) {
            if !self.breaches.contains(&breach) {
                self.breaches.push(breach);
            }
        }
    }

    /// Judges the run, and holds it to the `bounds` that its facts give.
    pub fn report(&self, end: Conclusion, bounds: impl FnOnce(&Facts) -> Vec<Bound>) -> Report {
        let scene = self.scene();
        let nodes = self.network.ids().iter().zip(&self.standings);
        let initiators = nodes.filter(|(_, standing)| standing.started).map(|(id, _)| id.0);
        let facts = self.costs.facts(&self.network, initiators.clone());
        let bounds = bounds(&facts);
        let Judgement { verdict, flaws, checks, not_verified } = self.verify(&end, &bounds);
        let (causes, violations) = flaws.into_iter().map(|flaw| (flaw.cause, flaw.words)).unzip();

        let leaders = leader::leaders(scene).count();
        let leader = leader::leaders(scene).next().filter(|_| leaders == 1);
        let label = leader.and_then(|(node, _)| self.network.topology().label(node));
        let mut report = Report {
            algorithm: self.spec.name,
            topology: self.network.topology().to_string(),
            seed: end.seed,
            nodes: self.network.nodes(),
            edges: self.network.edges(),
            initiators: initiators.count(),
            verdict,
            violations,
            causes,
            verified: Vec::new(),
            not_verified,
            leader: leader.map(|(_, id)| id.0),
            leader_label: label.map(str::to_owned),
            leaders,
            settles: end.settles,
            terms: Some(self.leadership.terms.len() as u64).filter(|&terms| terms > 0),
            leaderless_ms: self.leaderless_ms(&end),
            failover_ms: self.leadership.failover(scene).map(|time| time.0 as f64 / 1e6),
            faults: Vec::new(),
            rounds: (facts.rounds.count > 0).then_some(facts.rounds.peak),
            messages: self.messages(&end.tally, &bounds),
            bounds: checks,
            time: self.time(&end),
            tree: self.tree(),
            names: self.names(),
            inputs: self.network.inputs().to_vec(),
            outputs: self
                .has_outputs()
                .then(|| self.standings.iter().map(|it| it.output().cloned()).collect()),
            meals: self.meals.as_ref().map(Meals::served),
            waits: self.meals.as_ref().map(|meals| meals.waits(&self.network)),
            trace_hash: end.trace_hash.map(|hash| format!("{hash:016x}")),
        };
        if report.is_ok() {
            report.verified = kept::sentences(&self.spec, &report, self.any_crashed(), end.settles);
        }
        report
    }

    fn has_outputs(&self) -> bool {
        self.standings.iter().any(|node| node.output().is_some())
    }

    fn any_crashed(&self) -> bool {
        self.standings.iter().any(|node| node.crashed)
    }

    fn verify(&self, end: &Conclusion, bounds: &[Bound]) -> Judgement {
        let mut spec = Cow::Borrowed(&self.spec);
        if end.settles.is_some() {
            spec.to_mut().promises.retain(|promise| !matches!(promise, Promise::EventualLeader(_)));
        }
        let judge = Judge::new(&self.network, &spec);
        let at_rest = self.has_run_its_course(&end.ending);
        let Findings { mut violations, mut stalls } =
            if at_rest { judge.at_rest(&self.standings) } else { judge.midway(&self.standings) };
        if end.settles.is_some() && self.agreements().is_some_and(|spells| spells.is_empty()) {
            stalls.push(
                Cause::Undecided.told("the run was stopped before its first election was over"),
            );
        }
        // What came first says the most.
        violations.retain(|flaw| !self.objections.contains(flaw));
        violations.splice(0..0, self.objections.iter().cloned());
        let at_meals = self.meals.iter().flat_map(|meals| meals.violations(&self.network));
        for violation in at_meals.chain(self.breaches.iter().cloned()) {
            // The judge has seen it too, if it lasted until the end.
            if !violations.contains(&violation) {
                violations.push(violation);
            }
        }

        let undisturbed = !self.standings.iter().any(Standing::has_crashed);
        let whole = at_rest && stalls.is_empty() && undisturbed;
        let mut not_verified = Vec::new();
        for promise in &self.spec.promises {
            not_verified.push(match promise {
                Promise::Agreement if !self.has_outputs() => format!("agreement: {NO_OUTPUT}"),
                Promise::Validity if !self.has_outputs() => format!("validity: {NO_OUTPUT}"),
                Promise::Mutex if self.meals.as_ref().is_some_and(|it| it.served() == 0) => {
                    "mutex: no node ate".to_owned()
                }
                _ => continue,
            });
        }
        match (self.spec.promises.contains(&Promise::EveryLinkUsed), whole) {
            (true, true) => {
                let unused = unused_links(&self.network, &end.tally);
                violations.extend(unused.map(|words| Cause::UnusedLink.told(words)));
            }
            (true, false) => not_verified.push(format!("the use of every link: {CUT_SHORT}")),
            (false, _) => {}
        }
        // A run that has gone wrong already may well lack a kind or a measure.
        let sound = whole && violations.is_empty();
        let sent: Vec<&str> = end.tally.by_kind.iter().map(|(kind, _)| kind).collect();
        let mut checks = Vec::new();
        for bound in bounds {
            let misspelt = misspelt_kind(bound, &self.spec, &sent).filter(|_| sound);
            violations.extend(misspelt.map(|words| Cause::MisspeltKind.told(words)));
            let unmeasured = |why| format!("the bound on {}: {why}", bound.quantity);
            match self.costs.check(*bound, &end.tally, whole) {
                Ok(check) => checks.push(check),
                Err(Unmeasured::Untimed) => not_verified.push(unmeasured(UNTIMED)),
                Err(Unmeasured::Unreported) if sound => {
                    violations.push(Cause::Unreported.told(unmeasured(UNREPORTED)));
                }
                Err(Unmeasured::Unreported) => not_verified.push(unmeasured(UNREPORTED)),
            }
        }
        let broken = checks.iter().filter(|check| !check.held);
        let broken = broken.map(|check| Cause::Bound(check.quantity).told(check.to_string()));

        let mut busy = None;
        match &end.ending {
            Ending::Quiescent => violations.extend(broken.clone()),
            Ending::TimeUp if at_rest => violations.extend(broken.clone()),
            Ending::TimeUp => {
                let until = end.until.unwrap_or_default().duration();
                busy = Some(format!("still busy at {until:?}, the time that was set for the end"));
            }
            Ending::Repeats { .. } if at_rest => {
                violations.append(&mut stalls);
                if !violations.is_empty() {
                    violations
                        .push(Cause::Cycle.told("the run can go round this fair cycle for ever"));
                }
            }
            Ending::Panicked { node, message } => {
                let id = self.network.name(*node);
                violations.insert(0, Cause::Panic.told(format!("node {id} panicked: {message}")));
            }
            Ending::Breached(breach) => {
                violations.insert(0, Cause::Breach(breach.kind).told(&breach.words));
            }
            Ending::Interrupted if violations.is_empty() => {
                busy = Some("still busy at the end of the schedule".to_owned());
            }
            Ending::Interrupted => {}
            Ending::Repeats { since } => violations.push(Cause::Cycle.told(self.repeats(*since))),
            Ending::OutOfBudget(budget) => {
                busy =
                    Some(format!("still busy after the budget of {budget} messages and timeouts"));
            }
            Ending::Flooded(capacity) => {
                busy = Some(format!(
                    "more than {capacity} messages were on their way at once, which is the limit; \
                     take fewer nodes or initiators"
                ));
            }
        }
        let unfinished = if busy.is_some() { Verdict::OutOfBudget } else { Verdict::Stalled };
        stalls.extend(busy.map(|words| Cause::StillBusy.told(words)));
        if matches!(end.ending, Ending::OutOfBudget(_)) {
            stalls.extend(broken.clone());
        }
        let verdict = match (violations.is_empty(), stalls.is_empty()) {
            (false, _) => Verdict::Violated,
            (true, false) => unfinished,
            (true, true) => Verdict::Ok,
        };
        violations.append(&mut stalls);
        Judgement { verdict, flaws: violations, checks, not_verified }
    }

    /// Whether the promises about the end are due. An endless run has no end but the one it is given.
    fn has_run_its_course(&self, ending: &Ending) -> bool {
        match ending {
            Ending::Quiescent => true,
            Ending::TimeUp | Ending::Repeats { .. } => self.spec.endless.is_some(),
            _ => false,
        }
    }

    fn leaderless_ms(&self, end: &Conclusion) -> Option<f64> {
        self.spec.endless?;
        let last = match end.ending {
            Ending::Quiescent | Ending::TimeUp => end.until,
            _ => end.virtual_time,
        };
        let last = last.unwrap_or(end.wall_time.into());
        Some(self.leadership.leaderless(self.scene(), last).0 as f64 / 1e6)
    }

    /// What is wrong with a run that repeats for ever what it has done `since` then.
    fn repeats(&self, since: Ticks) -> String {
        let waited = |node| self.meals.as_ref().is_some_and(|meals| meals.waits_since(node, since));
        match self.scene().survivors().find(|node| waited(node.0)) {
            Some((_, id, _)) => {
                format!(
                    "node {id} starves: it stays hungry all round a fair cycle",
                    id = self.network.name_of(id)
                )
            }
            None => "the run never ends: it goes round a fair cycle".to_owned(),
        }
    }

    fn scene(&self) -> Scene<'_> {
        Scene { network: &self.network, standings: &self.standings, ended: true }
    }

    fn messages(&self, tally: &Tally, bounds: &[Bound]) -> Messages {
        let on_total = bounds.iter().filter(|bound| bound.quantity == Quantity::Messages);
        let by_node = self.network.ids().iter().zip(&tally.by_node);
        let sent = tally.by_node.iter().map(|each| each.sent).enumerate();
        let busiest = sent.filter(|&(_, sent)| sent > 0).max_by_key(|&(_, sent)| sent);
        Messages {
            busiest: busiest.map(|(node, sent)| (self.network.name(node), sent)),
            total: tally.by_kind.iter().map(|(_, count)| count).sum(),
            bound: on_total.map(|bound| bound.most).min(),
            bytes: tally.bytes,
            by_kind: tally.by_kind.iter().collect(),
            by_node: by_node
                .map(|(id, each)| NodeTraffic {
                    node: id.0,
                    sent: each.sent,
                    received: each.received,
                })
                .collect(),
        }
    }

    fn time(&self, end: &Conclusion) -> Time {
        let ticks = end.virtual_time.map(|time| time.0);
        let synchronous = self.spec.timing == Timing::Synchronous;
        Time {
            virtual_ms: ticks.filter(|_| !synchronous).map(|nanos| nanos as f64 / 1e6),
            ticks: ticks.filter(|_| synchronous),
            stopped: end.ending == Ending::TimeUp,
            wall_ms: end.wall_time.as_micros() as f64 / 1e3,
        }
    }

    fn tree(&self) -> Option<Tree> {
        let is_tree =
            |promise| matches!(promise, &Promise::SpanningTree | &Promise::MinimumSpanningTree);
        self.spec.promises.iter().find(|&promise| is_tree(promise))?;
        let links = tree::links(self.scene()).ok()?;
        let ids = self.network.ids();
        Some(Tree {
            edges: links.iter().map(|link| link.ends.map(|end| ids[end.node()].0)).collect(),
            weight: links.iter().fold(0.0, |sum, link| sum + link.weight),
        })
    }

    fn names(&self) -> Option<Vec<Option<NodeName>>> {
        self.standings.iter().find(|standing| standing.learned().name.is_some())?;
        Some(
            self.standings
                .iter()
                .map(|node| node.learned().name.as_ref().map(NodeName::from))
                .collect(),
        )
    }
}
