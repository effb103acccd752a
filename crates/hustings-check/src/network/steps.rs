//! The states of single nodes and the steps between them, each worked out once.
//!
//! A network has far more states than any of its nodes. So node states and messages are numbered,
//! a state of the network is a few such numbers, and a handler runs once for each of its inputs.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hashbrown::HashMap;
use hustings_core::{
    Breach, Driver, Happening, Input, Life, Message, Outcome, Port, Promise, Protocol, Stored,
    Ticks, Timing, UNNAMED, dispatch,
};
use hustings_metrics::Standing;

use super::Scenario;
use super::faults::Conditions;
use super::numbered::Numbered;
use super::overtaking::{Dining, REQUEST};

/// A handler that draws more often than this is taken to be drawing until it likes the result.
const MOST_CHOICES: usize = 4096;

/// All that there is to one node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Local<P> {
    pub(super) node: usize,
    machine: P,
    pub(super) life: Life<Timer>,
    /// The number of its [`Standing`].
    pub(super) standing: u32,
    /// Whether a message of its has arrived twice. Without that limit there would be no last state.
    duplicated: bool,
    pub(super) ledger: Option<Box<Ledger>>,
}

/// A running timer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Timer {
    /// The number of its name.
    pub(super) name: u32,
    /// Zero, unless nodes read their clocks.
    pub(super) due: Ticks,
}

/// What the second search remembers of a node, beside the counts of messages.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Ledger {
    /// Whether it has sent anything.
    pub(super) sent: bool,
    /// The ports that it has sent on, where that matters.
    pub(super) used: BTreeSet<Port>,
    /// The rounds and measures that it has reported.
    pub(super) figures: Vec<Outcome>,
}

/// A message on its way.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Letter<M> {
    pub(super) sender: usize,
    pub(super) node: usize,
    pub(super) port: Port,
    /// The slot of that port.
    pub(super) slot: usize,
    pub(super) message: M,
}

/// An [`Input`] that names its letter or its timer by number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    Start,
    Letter(u32),
    Timeout(u32),
    Crash,
    Restart,
}

/// A node in some state, what happens to it, and under which conditions: each by its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Occasion {
    pub(super) local: u32,
    pub(super) cause: Cause,
    pub(super) conditions: u32,
}

/// One way in which a node can take an input.
pub(super) struct Step {
    pub(super) occasion: Occasion,
    pub(super) to: u32,
    pub(super) effects: Effects,
    /// The step that makes the next choices, once it is known.
    sibling: Option<u32>,
}

/// What a handler did.
#[derive(Default)]
pub(super) struct Effects {
    /// The letters that it sent, but for those lost.
    pub(super) letters: Vec<u32>,
    /// The kind of each message, lost or not.
    pub(super) kinds: Vec<&'static str>,
    pub(super) draws: Vec<u64>,
    pub(super) lost: Vec<usize>,
    pub(super) duplicated: Vec<usize>,
    /// Whether it lost a message that could have got through.
    pub(super) unlucky: bool,
    /// The numbers of the names of the timers that were running, and that it set anew.
    pub(super) put_back: Vec<u32>,
    pub(super) meals: Vec<Dining>,
    /// The standings that the node passed through, and that must be judged as well as its last.
    pub(super) passing: Vec<u32>,
    pub(super) panicked: bool,
    /// Whether it began a round or a term that the search does not follow.
    pub(super) out_of_scope: bool,
    /// Each choice that it met, as the option taken and how many there were.
    choices: Vec<(u64, u64)>,
}

/// What any handler did in any step of a search.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// The most values that a draw was from.
    pub widest_draw: u64,
    /// Whether one set a timer.
    pub timers: bool,
    /// Whether one gave an output.
    pub outputs: bool,
    /// Whether one read its clock.
    pub read_clock: bool,
    /// Whether one began a round beyond the last.
    pub later_round: bool,
    /// Whether one entered a term beyond the last.
    pub later_term: bool,
    /// The kinds of message that were sent.
    pub kinds: Vec<&'static str>,
}

pub(super) struct Steps<'a, P: Protocol> {
    scenario: &'a Scenario<'a>,
    first_states: &'a [P],
    pub(super) locals: Numbered<Local<P>>,
    pub(super) standings: Numbered<Standing>,
    pub(super) letters: Numbered<Letter<P::Message>>,
    pub(super) conditions: Numbered<Conditions>,
    pub(super) timer_names: Numbered<&'static str>,
    pub(super) steps: Vec<Step>,
    first: HashMap<Occasion, u32>,
    owned: usize,
    pub(super) observed: Observed,
}

impl<'a, P: Protocol> Steps<'a, P> {
    pub(super) fn new(scenario: &'a Scenario<'a>, first_states: &'a [P]) -> Self {
        Self {
            scenario,
            first_states,
            locals: Numbered::new(),
            standings: Numbered::new(),
            letters: Numbered::new(),
            conditions: Numbered::new(),
            timer_names: Numbered::new(),
            steps: Vec::new(),
            first: HashMap::new(),
            owned: 0,
            observed: Observed::default(),
        }
    }

    /// The number of a node's first state.
    pub(super) fn begin(&mut self, node: usize, may_start: bool, tallied: bool) -> u32 {
        self.locals.number(Local {
            node,
            machine: self.first_states[node].clone(),
            life: Life::new(may_start),
            standing: self.standings.number(Standing::default()),
            duplicated: false,
            ledger: tallied.then(Box::default),
        })
    }

    pub(super) fn memory(&self) -> usize {
        let numbered = self.locals.memory() + self.standings.memory() + self.letters.memory();
        let steps = self.steps.capacity() * size_of::<Step>() + self.first.allocation_size();
        (numbered + self.conditions.memory() + steps).saturating_add(self.owned)
    }

    /// The first step that can be taken on this `occasion`.
    #[inline]
    pub(super) fn first(&mut self, occasion: Occasion) -> u32 {
        self.first.get(&occasion).copied().unwrap_or_else(|| {
            let step = self.work_out(occasion, Vec::new());
            self.first.insert(occasion, step);
            step
        })
    }

    /// The next step that can be taken on the same occasion. The choices count up like an odometer.
    #[inline]
    pub(super) fn after(&mut self, step: u32) -> Option<u32> {
        let Step { occasion, ref effects, sibling, .. } = self.steps[step as usize];
        let last_open =
            effects.choices.iter().rposition(|&(taken, options)| taken + 1 < options)?;
        if sibling.is_none() {
            let mut choices = effects.choices[..=last_open].to_vec();
            choices[last_open].0 += 1;
            self.steps[step as usize].sibling = Some(self.work_out(occasion, choices));
        }
        self.steps[step as usize].sibling
    }

    /// Runs the handler, which meets these `choices` first and takes option 0 of any others.
    #[cold]
    fn work_out(&mut self, occasion: Occasion, choices: Vec<(u64, u64)>) -> u32 {
        let (input, happening) = match occasion.cause {
            Cause::Start => (Input::Start, Some(Happening::Start)),
            Cause::Crash => (Input::Crash, Some(Happening::Crash)),
            Cause::Restart => (Input::Restart, Some(Happening::Restart)),
            Cause::Timeout(name) => (Input::Timeout(self.timer_names[name]), None),
            Cause::Letter(letter) => {
                let Letter { port, ref message, .. } = self.letters[letter];
                (Input::Message(port, message.clone()), None)
            }
        };
        let mut local = self.locals[occasion.local].clone();
        let first_state = &self.first_states[local.node];
        // What a crash wipes must not tell two states apart.
        let wiped = occasion.cause == Cause::Crash;
        let mut machine = if wiped { first_state } else { &local.machine }.clone();
        // The one input that is offered and not admitted is a letter to a node that is down.
        let admitted = local.life.admit(&input, self.scenario.spec.starts_when_reached).is_ok();

        let mut recorder = Recorder {
            standing: self.standings[local.standing].clone(),
            conditions: self.conditions[occasion.conditions].clone(),
            effects: Effects { choices, ..Effects::default() },
            chosen: 0,
            before: occasion.local,
            local,
            steps: self,
        };
        happening.inspect(|what| recorder.note(what, false));
        let handle = || dispatch(&mut machine, Some(first_state), input, &mut recorder);
        let panicked = admitted && catch_unwind(AssertUnwindSafe(handle)).is_err();
        let Recorder { local, standing, effects, chosen, .. } = recorder;

        let standing = self.standings.number(standing);
        let to = self.locals.number(Local { machine, standing, ..local });
        let owned = 64 + 40 * effects.kinds.len() + 16 * effects.meals.len() + 64 * chosen;
        // There is no end to such a handler's steps, and so no memory that could hold them.
        let owned = if chosen > MOST_CHOICES { usize::MAX } else { owned };
        self.owned = self.owned.saturating_add(owned);
        let mut effects = Effects { panicked: panicked || effects.panicked, ..effects };
        effects.passing.retain(|&passing| passing != standing);
        self.steps.push(Step { occasion, to, effects, sibling: None });
        self.steps.len() as u32 - 1
    }
}

/// The [`Driver`] that records a step.
struct Recorder<'s, 'a, P: Protocol> {
    steps: &'s mut Steps<'a, P>,
    /// The number of the node as it was before the step.
    before: u32,
    local: Local<P>,
    standing: Standing,
    conditions: Conditions,
    effects: Effects,
    chosen: usize,
}

impl<P: Protocol> Recorder<'_, '_, P> {
    fn choose(&mut self, options: u64) -> u64 {
        if self.chosen == self.effects.choices.len() {
            self.effects.choices.push((0, options));
        }
        self.chosen += 1;
        if self.chosen > MOST_CHOICES {
            resume_unwind(Box::new(()));
        }
        self.effects.choices[self.chosen - 1].0
    }

    /// A meal, and whatever an invariant or a judge may read, counts even if it is over by the end of the step.
    fn note(&mut self, what: &Happening, is_meal: bool) {
        let spec = self.steps.scenario.spec;
        self.standing.note(what, spec);
        if is_meal || !spec.invariants.is_empty() || spec.judge.is_some() {
            self.effects.passing.push(self.steps.standings.number(self.standing.clone()));
        }
    }

    /// How many copies arrive of a message to the node with this index.
    fn copies(&mut self, to: usize) -> usize {
        let (scenario, from) = (self.steps.scenario, self.local.node);
        if self.conditions.any(scenario.all_faults(), |fault| fault.parts(from, to)) {
            return 0;
        }
        let is_early = scenario.is_early(self.conditions.now);
        if scenario.lossy && is_early && self.choose(2) == 1 {
            self.effects.unlucky = true;
            return 0;
        }
        let twice = scenario.duplicating && !self.local.duplicated && self.choose(2) == 1;
        self.local.duplicated |= twice;
        1 + usize::from(twice)
    }
}

impl<P: Protocol> Driver<P::Message> for Recorder<'_, '_, P> {
    fn degree(&self) -> usize {
        self.steps.scenario.network.degree(self.local.node)
    }

    fn send(&mut self, port: Port, message: P::Message) {
        let (scenario, sender, kind) = (self.steps.scenario, self.local.node, message.kind());
        let Some(far_end) = scenario.network.far_ends(sender).get(port.index()) else {
            // The replay will say what is wrong.
            self.effects.panicked = true;
            return;
        };
        if let Some(ledger) = &mut self.local.ledger {
            ledger.sent = true;
            ledger.used.extend(scenario.promises(Promise::EveryLinkUsed).then_some(port));
        }
        if !self.steps.observed.kinds.contains(&kind) {
            self.steps.observed.kinds.push(kind);
        }
        if kind == REQUEST {
            self.effects.meals.push(Dining::Request(port));
        }
        let (node, port, place) = (far_end.node(), far_end.port(), self.effects.kinds.len());
        self.effects.kinds.push(kind);
        let copies = self.copies(node);
        if copies == 0 {
            return self.effects.lost.push(place);
        }
        self.effects.duplicated.extend((copies == 2).then_some(place));
        let slot = scenario.network.slots(node).start + port.index();
        let letter = self.steps.letters.number(Letter { sender, node, port, slot, message });
        self.effects.letters.extend(std::iter::repeat_n(letter, copies));
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        self.set_named_timer(UNNAMED, span);
    }

    fn set_named_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        let (scenario, now) = (self.steps.scenario, self.conditions.now);
        let until = scenario.until.unwrap_or(Ticks::HORIZON);
        let after = |span: Ticks| Ticks(now.0.saturating_add(span.0));
        let was_running = self.steps.locals[self.before].life.timer(name).is_some();
        let running = span.filter(|&(least, _)| after(least) <= until).map(|(least, most)| {
            self.steps.observed.timers = true;
            let name = self.steps.timer_names.number(name);
            if scenario.spec.timing != Timing::Clocks {
                self.effects.put_back.extend(was_running.then_some(name));
                return Timer { name, due: Ticks(0) };
            }
            let span = if least < most && self.choose(2) == 1 { most } else { least };
            Timer { name, due: after(span).min(until) }
        });
        self.local.life.set_timer(name, running);
    }

    fn draw(&mut self, values: u64) -> u64 {
        self.steps.observed.widest_draw = self.steps.observed.widest_draw.max(values);
        let options = values.min(self.steps.scenario.draws.max(1));
        let option = self.choose(options);
        let value = if option + 1 == options { values - 1 } else { option };
        self.effects.draws.push(value);
        value
    }

    fn report(&mut self, outcome: Outcome) {
        let scenario = self.steps.scenario;
        let outcome = scenario.network.unmirror(outcome);
        let is_meal = matches!(outcome, Outcome::Eating | Outcome::Drinking(_));
        self.note(&Happening::Report(outcome.clone()), is_meal);
        match outcome {
            Outcome::Hungry => self.effects.meals.push(Dining::Hungry),
            Outcome::Eating | Outcome::Drinking(_) => self.effects.meals.push(Dining::Meal),
            Outcome::Term(term) | Outcome::LeaderOf { term, .. }
                if term > scenario.terms && scenario.spec.timing != Timing::Clocks =>
            {
                (self.effects.out_of_scope, self.steps.observed.later_term) = (true, true);
            }
            Outcome::Round(round) if round > scenario.rounds => {
                (self.effects.out_of_scope, self.steps.observed.later_round) = (true, true);
            }
            Outcome::Round(_) | Outcome::Measure(..) => {
                if let Some(ledger) = &mut self.local.ledger {
                    ledger.figures.push(outcome);
                }
            }
            Outcome::Output(_) => self.steps.observed.outputs = true,
            // The standing has these.
            _ => {}
        }
    }

    fn now(&mut self) -> Ticks {
        self.steps.observed.read_clock = true;
        self.conditions.now
    }

    fn store(&mut self, value: Stored) {
        self.local.life.store(value);
    }

    fn stored(&self) -> Option<Stored> {
        self.local.life.stored().cloned()
    }

    fn breach(&mut self, _: Breach) {
        // The replay will say what is wrong.
        self.effects.panicked = true;
    }
}
