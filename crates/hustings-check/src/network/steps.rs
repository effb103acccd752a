//! The states of single nodes and the steps between them, each worked out once.
//!
//! A network has far more states than any of its nodes. So node states and messages are numbered,
//! a state of the network is a few such numbers, and a handler runs once for each of its inputs.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use hashbrown::{DefaultHashBuilder, HashMap};
use hustings_core::{Context, Driver, Happening, Message, Outcome, Port, Promise, Protocol, Ticks};
use hustings_metrics::Standing;
use indexmap::IndexSet;

use super::Scenario;
use crate::explore::Bytes;

/// A handler that draws more often than this is taken to be drawing until it likes the result.
const MOST_CHOICES: usize = 4096;

/// Numbers values as they first appear.
pub(super) struct Numbered<T> {
    values: IndexSet<T, DefaultHashBuilder>,
    owned: usize,
}

impl<T: Hash + Eq> Numbered<T> {
    fn new() -> Self {
        Self { values: IndexSet::default(), owned: 0 }
    }

    fn number(&mut self, value: T) -> u32 {
        let (number, new) = self.values.insert_full(value);
        if new {
            // Boxes and small collections take several times the room of what they hold.
            self.owned += 32 + 3 * Bytes::default().of(&self.values[number]).len();
        }
        number as u32
    }

    fn memory(&self) -> usize {
        self.values.capacity() * (size_of::<T>() + 24) + self.owned
    }
}

impl<T> std::ops::Index<u32> for Numbered<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}

/// All that there is to one node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Local<P> {
    pub(super) node: usize,
    machine: P,
    /// The number of its [`Standing`].
    pub(super) standing: u32,
    pub(super) may_start: bool,
    pub(super) started: bool,
    pub(super) crashed: bool,
    /// While the timer runs, a bit that flips when it is set anew. Fairness must not force a timer
    /// to run out that is for ever being put back.
    pub(super) timer: Option<bool>,
    pub(super) ledger: Option<Box<Ledger>>,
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
    pub(super) node: usize,
    pub(super) port: Port,
    /// The slot of that port.
    pub(super) slot: usize,
    pub(super) message: M,
}

/// What can happen to a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Input {
    Start,
    Letter(u32),
    Timeout,
    Crash,
}

/// One way in which a node can take an input.
pub(super) struct Step {
    pub(super) from: u32,
    pub(super) input: Input,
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
    pub(super) marks: Vec<Mark>,
    pub(super) panicked: bool,
    pub(super) beyond_last_round: bool,
    /// Each choice that it met, as the option taken and how many there were.
    choices: Vec<(u64, u64)>,
}

/// What matters to the promises about meals, in the order in which it happened.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Hungry,
    Request(Port),
    /// A meal began, and left the node with this standing.
    Meal(u32),
}

pub(super) struct Steps<'a, P: Protocol> {
    scenario: &'a Scenario<'a>,
    pub(super) locals: Numbered<Local<P>>,
    pub(super) standings: Numbered<Standing>,
    pub(super) letters: Numbered<Letter<P::Message>>,
    pub(super) steps: Vec<Step>,
    first: HashMap<(u32, Input), u32>,
    owned: usize,
    pub(super) widest_draw: u64,
    pub(super) timers: bool,
    /// Every kind of message that a step has sent.
    pub(super) kinds: Vec<&'static str>,
}

impl<'a, P: Protocol> Steps<'a, P> {
    pub(super) fn new(scenario: &'a Scenario<'a>) -> Self {
        Self {
            scenario,
            locals: Numbered::new(),
            standings: Numbered::new(),
            letters: Numbered::new(),
            steps: Vec::new(),
            first: HashMap::new(),
            owned: 0,
            widest_draw: 0,
            timers: false,
            kinds: Vec::new(),
        }
    }

    /// The number of a node's first state.
    pub(super) fn begin(&mut self, node: usize, machine: P, may_start: bool, tallied: bool) -> u32 {
        let standing = self.standings.number(Standing::default());
        let (started, crashed, timer, ledger) = (false, false, None, tallied.then(Box::default));
        let local = Local { node, machine, standing, may_start, started, crashed, timer, ledger };
        self.locals.number(local)
    }

    pub(super) fn memory(&self) -> usize {
        let numbered = self.locals.memory() + self.standings.memory() + self.letters.memory();
        let steps = self.steps.capacity() * size_of::<Step>() + self.first.allocation_size();
        (numbered + steps).saturating_add(self.owned)
    }

    /// The first step that `input` can cause at `local`.
    #[inline]
    pub(super) fn first(&mut self, local: u32, input: Input) -> u32 {
        self.first.get(&(local, input)).copied().unwrap_or_else(|| {
            let step = self.work_out(local, input, Vec::new());
            self.first.insert((local, input), step);
            step
        })
    }

    /// The next step that the same input can cause. The choices count up like an odometer.
    #[inline]
    pub(super) fn after(&mut self, step: u32) -> Option<u32> {
        let Step { from, input, ref effects, sibling, .. } = self.steps[step as usize];
        let last_open =
            effects.choices.iter().rposition(|&(taken, options)| taken + 1 < options)?;
        if sibling.is_none() {
            let mut choices = effects.choices[..=last_open].to_vec();
            choices[last_open].0 += 1;
            self.steps[step as usize].sibling = Some(self.work_out(from, input, choices));
        }
        self.steps[step as usize].sibling
    }

    /// Runs the handler, which meets these `choices` first and takes option 0 of any others.
    #[cold]
    fn work_out(&mut self, from: u32, input: Input, choices: Vec<(u64, u64)>) -> u32 {
        let mut local = self.locals[from].clone();
        let mut machine = local.machine.clone();
        let mut standing = self.standings[local.standing].clone();
        match input {
            Input::Start => {
                (local.started, local.may_start) = (true, false);
                standing.note(&Happening::Start);
            }
            Input::Letter(_) => local.may_start &= self.scenario.spec.starts_when_reached,
            Input::Timeout => local.timer = None,
            Input::Crash => {
                (local.crashed, local.may_start, local.timer) = (true, false, None);
                standing.note(&Happening::Crash);
            }
        }
        let effects = Effects { choices, ..Effects::default() };
        let timer = local.timer;
        let mut stage = Stage { steps: self, local, standing, effects, timer, chosen: 0 };
        let handle = || match input {
            Input::Start => machine.start(&mut Context::new(&mut stage)),
            Input::Letter(letter) => {
                let Letter { port, ref message, .. } = stage.steps.letters[letter];
                machine.receive(port, message.clone(), &mut Context::new(&mut stage));
            }
            Input::Timeout => machine.timeout(&mut Context::new(&mut stage)),
            Input::Crash => {}
        };
        let panicked = catch_unwind(AssertUnwindSafe(handle)).is_err();
        let Stage { local, standing, effects, chosen, .. } = stage;

        let standing = self.standings.number(standing);
        let to = self.locals.number(Local { machine, standing, ..local });
        let owned = 64 + 40 * effects.kinds.len() + 16 * effects.marks.len() + 64 * chosen;
        // There is no end to such a handler's steps, and so no memory that could hold them.
        let owned = if chosen > MOST_CHOICES { usize::MAX } else { owned };
        self.owned = self.owned.saturating_add(owned);
        let effects = Effects { panicked, ..effects };
        self.steps.push(Step { from, input, to, effects, sibling: None });
        self.steps.len() as u32 - 1
    }
}

/// The [`Driver`] that records a step.
struct Stage<'s, 'a, P: Protocol> {
    steps: &'s mut Steps<'a, P>,
    local: Local<P>,
    standing: Standing,
    effects: Effects,
    /// The timer as the handler found it.
    timer: Option<bool>,
    chosen: usize,
}

impl<P: Protocol> Stage<'_, '_, P> {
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
}

impl<P: Protocol> Driver<P::Message> for Stage<'_, '_, P> {
    fn degree(&self) -> usize {
        self.steps.scenario.network.degree(self.local.node)
    }

    fn send(&mut self, port: Port, message: P::Message) {
        let Scenario { network, lossy, .. } = *self.steps.scenario;
        let Some(far_end) = network.far_ends(self.local.node).get(port.index()) else {
            // The replay will say what is wrong.
            resume_unwind(Box::new(()));
        };
        if let Some(ledger) = &mut self.local.ledger {
            ledger.sent = true;
            ledger
                .used
                .extend(self.steps.scenario.promises(Promise::EveryLinkUsed).then_some(port));
        }
        if !self.steps.kinds.contains(&message.kind()) {
            self.steps.kinds.push(message.kind());
        }
        self.effects.kinds.push(message.kind());
        if message.kind() == super::overtaking::REQUEST {
            self.effects.marks.push(Mark::Request(port));
        }
        if lossy && self.choose(2) == 1 {
            self.effects.lost.push(self.effects.kinds.len() - 1);
        } else {
            let (node, port) = (far_end.node(), far_end.port());
            let slot = network.slots(node).start + port.index();
            let letter = self.steps.letters.number(Letter { node, port, slot, message });
            self.effects.letters.push(letter);
        }
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        let runs = span.is_some_and(|(least, _)| least <= Ticks::HORIZON);
        self.local.timer = runs.then_some(self.timer == Some(false));
        self.steps.timers |= runs;
    }

    fn draw(&mut self, values: u64) -> u64 {
        self.steps.widest_draw = self.steps.widest_draw.max(values);
        let options = values.min(self.steps.scenario.draws.max(1));
        let option = self.choose(options);
        let value = if option + 1 == options { values - 1 } else { option };
        self.effects.draws.push(value);
        value
    }

    fn report(&mut self, outcome: Outcome) {
        let outcome = self.steps.scenario.network.unmirror(outcome);
        self.standing.note(&Happening::Report(outcome.clone()));
        match outcome {
            Outcome::Hungry => self.effects.marks.push(Mark::Hungry),
            Outcome::Eating | Outcome::Drinking(_) => {
                let standing = self.steps.standings.number(self.standing.clone());
                self.effects.marks.push(Mark::Meal(standing));
            }
            Outcome::Round(round) if round > self.steps.scenario.rounds => {
                self.effects.beyond_last_round = true;
            }
            Outcome::Round(_) | Outcome::Measure(..) => {
                if let Some(ledger) = &mut self.local.ledger {
                    ledger.figures.push(outcome);
                }
            }
            _ => {}
        }
    }
}
