//! Following a [`Script`] step by step, in place of delays and chance.

pub(crate) mod steering;

use std::collections::{HashMap, VecDeque};

use hustings_core::{
    Cue, Ending, Happening, Input, Letter, Life, Message, Move, NodeId, Port, Protocol, Purpose,
    Random, Rejection, Script, Spec, Tally, Ticks, Timing, Traffic, UNNAMED, mix,
};
use hustings_topology::Network;

use crate::events::EventSink;
use crate::step::{Host, route, step};
use crate::{Links, Plan, Record};

/// Where the times of steps do not matter, each is given a millisecond.
const STEP: u128 = 1_000_000;

/// Where and why a script cannot be followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The step, counted from 1.
    pub step: usize,
    /// What is wrong with it.
    pub why: String,
}

/// Runs the `machines` of the algorithm with this `spec` as `script` says. The plan's starts,
/// delays and faults play no part.
pub fn follow<P: Protocol>(
    plan: &Plan,
    spec: &Spec,
    first_states: &[P],
    script: &Script,
) -> Result<Record, Misfit> {
    let index: HashMap<NodeId, usize> = plan.network.ids().iter().copied().zip(0..).collect();
    let mut machines = first_states.to_vec();
    let mut replay = Replay::new(plan, spec, script);
    let mut cycle_began = None;
    for (number, next) in script.moves.iter().enumerate() {
        if script.cycle_from == Some(number) {
            replay.neglected = Some(replay.pending.clone());
            cycle_began = Some((machines.clone(), replay.pending.clone(), replay.now));
        }
        let misfit = |why| Misfit { step: number + 1, why };
        let no_such_node = || misfit(format!("there is no node {}", next.node));
        let node =
            next.index.or_else(|| index.get(&next.node).copied()).ok_or_else(no_such_node)?;
        (replay.draws, replay.lost, replay.duplicated) =
            (&next.draws, &next.lost, &next.duplicated);
        if let Some(input) = replay.begin_step(node, next).map_err(misfit)?
            && let Err(ending) =
                step(&mut machines[node], first_states.get(node), input, &mut replay)
        {
            return Ok(replay.finish(ending));
        }
        replay.end_step().map_err(misfit)?;
    }
    let ending = match (cycle_began, script.until.filter(|_| script.time_up)) {
        (Some((earlier, pending, since)), _) => {
            let misfit = |why| Misfit { step: script.moves.len(), why };
            replay.end_cycle(earlier == machines, &pending).map_err(misfit)?;
            Ending::Repeats { since }
        }
        (None, Some(until)) => {
            replay.now = replay.now.max(until);
            Ending::TimeUp
        }
        (None, None) if replay.pending.is_idle(&plan.network) => Ending::Quiescent,
        (None, None) => Ending::Interrupted,
    };
    Ok(replay.finish(ending))
}

/// What has yet to happen.
#[derive(Clone)]
struct Pending<M> {
    /// The messages on their way to each slot, oldest first.
    letters: Vec<VecDeque<M>>,
    lives: Vec<Life<()>>,
}

impl<M> Pending<M> {
    /// The links into the nodes that are up. What goes to the others matters only if they restart.
    fn links(&self, network: &Network) -> impl Iterator<Item = &VecDeque<M>> {
        let up = (0..self.lives.len()).filter(|&node| !self.lives[node].is_down());
        up.flat_map(|node| &self.letters[network.slots(node)])
    }

    fn is_idle(&self, network: &Network) -> bool {
        self.links(network).all(VecDeque::is_empty)
            && self.lives.iter().all(|life| life.timers().is_empty())
    }
}

struct Replay<'a, M> {
    plan: &'a Plan,
    spec: &'a Spec,
    until: Ticks,
    events: EventSink,
    now: Ticks,
    node: usize,
    streams: HashMap<usize, Random>,
    pending: Pending<M>,
    /// What was pending when the cycle began, and has been passed over since.
    neglected: Option<Pending<M>>,
    /// What is left of the present step's draws and faults, and how much it has sent.
    draws: &'a [u64],
    lost: &'a [usize],
    duplicated: &'a [usize],
    sent: usize,
    bad_draw: Option<(u64, u64)>,
    tally: Tally,
    digest: u64,
}

impl<'a, M: Message> Replay<'a, M> {
    fn new(plan: &'a Plan, spec: &'a Spec, script: &Script) -> Self {
        let (nodes, slots) = (plan.network.nodes(), 2 * plan.network.edges());
        let (letters, lives) = (vec![VecDeque::new(); slots], vec![Life::new(true); nodes]);
        let (used_ports, by_node) = (vec![false; slots], vec![Traffic::default(); nodes]);
        Self {
            plan,
            spec,
            until: script.until.unwrap_or(Ticks::HORIZON),
            events: EventSink::new(plan),
            now: Ticks(0),
            node: 0,
            streams: HashMap::new(),
            pending: Pending { letters, lives },
            neglected: None,
            draws: &[],
            lost: &[],
            duplicated: &[],
            sent: 0,
            bad_draw: None,
            tally: Tally { used_ports, by_node, ..Tally::default() },
            digest: 0,
        }
    }

    /// The input that `next` calls for, if it calls for any and that can happen now.
    fn begin_step(&mut self, node: usize, next: &Move) -> Result<Option<Input<M>>, String> {
        (self.node, self.sent) = (node, 0);
        let keeps_time = self.spec.endless.is_some() || self.spec.timing == Timing::Clocks;
        self.now = next.time.filter(|_| keeps_time).unwrap_or(Ticks(self.now.0 + STEP));
        self.digest = mix(self.digest ^ node as u64);
        let rejected = |rejection| explain(rejection, next);
        let input = match (&next.cue, self.life().is_down()) {
            (Cue::Restart, _) => Input::Restart,
            (Cue::Drop(_), false) => return Err(rejected(Rejection::Up)),
            (Cue::Drop(letter), true) => {
                let message = self.take(letter)?;
                self.tell_of(Happening::Drop, letter.port, &message);
                return Ok(None);
            }
            (_, true) => return Err(rejected(Rejection::Down)),
            (Cue::Start, _) => Input::Start,
            (Cue::Crash, _) => Input::Crash,
            (Cue::Deliver(letter), _) => {
                self.tally.by_node[node].received += 1;
                self.tally.last_delivery = self.now;
                Input::Message(letter.port, self.take(letter)?)
            }
            (Cue::Timeout(name), _) => {
                let timer = self.life().timers().iter().find(|timer| timer.0 == name);
                let &(name, ()) = timer.ok_or_else(|| rejected(Rejection::NotRunning))?;
                self.attend_to_timer(name);
                Input::Timeout(name)
            }
        };
        self.pending.lives[node].admit(&input, self.plan.starts_when_reached).map_err(rejected)?;
        Ok(Some(input))
    }

    /// Takes a message off its link.
    fn take(&mut self, Letter { peer, port, kind, text }: &Letter) -> Result<M, String> {
        let network = &self.plan.network;
        let id = network.ids()[self.node];
        let far_end = network.far_ends(self.node).get(port.index());
        if far_end.is_none_or(|end| network.ids()[end.node()] != *peer) {
            return Err(format!("port {} of node {id} does not lead to node {peer}", port.index()));
        }
        let slot = network.slots(self.node).start + port.index();
        let link = &mut self.pending.letters[slot];
        let fifo = self.plan.links == Links::Fifo;
        let place =
            link.iter().position(|each| each.kind() == kind && format!("{each:?}") == *text);
        if fifo && place > Some(0) {
            return Err(format!("{text} cannot overtake {:?} on a link that keeps order", link[0]));
        }
        let Some(message) = place.and_then(|place| link.remove(place)) else {
            return Err(format!("no {kind} message {text} is on its way from node {peer} to {id}"));
        };
        if let Some(neglected) = &mut self.neglected {
            neglected.letters[slot].retain(|each| !fifo && *each != message);
        }
        Ok(message)
    }

    fn attend_to_timer(&mut self, name: &'static str) {
        if let Some(neglected) = &mut self.neglected {
            neglected.lives[self.node].set_timer(name, None);
        }
    }

    fn end_step(&mut self) -> Result<(), String> {
        let id = self.plan.network.ids()[self.node];
        match (self.bad_draw, self.draws, self.lost, self.duplicated) {
            (Some((value, values)), ..) => {
                Err(format!("node {id} draws from 0 to {}, so cannot get {value}", values - 1))
            }
            (_, [_, ..], ..) => Err(format!("node {id} makes fewer draws")),
            (_, _, [_, ..], _) => Err(format!("node {id} does not send the message that is lost")),
            (.., [_, ..]) => Err(format!("node {id} does not send the message that arrives twice")),
            _ => Ok(()),
        }
    }

    /// Insists that the cycle is one, and is fair.
    fn end_cycle(&self, same_machines: bool, earlier: &Pending<M>) -> Result<(), String> {
        let network = &self.plan.network;
        let same_link = |(a, b): (&VecDeque<M>, &VecDeque<M>)| {
            let count = |link: &VecDeque<M>, of: &M| link.iter().filter(|&each| each == of).count();
            a == b
                || self.plan.links != Links::Fifo
                    && a.iter().chain(b).all(|message| count(a, message) == count(b, message))
        };
        let same_links = earlier.links(network).zip(self.pending.links(network)).all(same_link);
        let same_life = |(a, b): (&Life<()>, &Life<()>)| {
            (a.is_down(), a.timers(), a.stored()) == (b.is_down(), b.timers(), b.stored())
        };
        let same_lives = earlier.lives.iter().zip(&self.pending.lives).all(same_life);
        if !(same_machines && same_links && same_lives) {
            return Err("the cycle does not end in the state in which it began".to_owned());
        }
        if !self.neglected.as_ref().is_some_and(|neglected| neglected.is_idle(network)) {
            return Err("the cycle is unfair: it holds up a message or a timer for ever".to_owned());
        }
        Ok(())
    }

    fn finish(self, ending: Ending) -> Record {
        let (virtual_time, trace_hash) = (Some(self.now), Some(self.digest));
        Record { ending, tally: self.tally, virtual_time, trace_hash }
    }
}

fn explain(rejection: Rejection, Move { node, cue, .. }: &Move) -> String {
    match (rejection, cue) {
        (Rejection::Down, _) => format!("node {node} has crashed"),
        (Rejection::Up, _) => format!("node {node} is up"),
        (Rejection::Started, _) => format!("node {node} has started already"),
        (Rejection::Reached, _) => {
            format!("node {node} cannot start, since a message has reached it")
        }
        (Rejection::NotRunning, Cue::Timeout(name)) if name != UNNAMED => {
            format!("the timer `{name}` of node {node} is not running")
        }
        (Rejection::NotRunning, _) => format!("the timer of node {node} is not running"),
    }
}

impl<M: Message> Host<M> for Replay<'_, M> {
    type Timer = ();

    fn node(&self) -> usize {
        self.node
    }

    fn now(&self) -> Ticks {
        self.now
    }

    fn network(&self) -> &Network {
        &self.plan.network
    }

    fn events(&self) -> &EventSink {
        &self.events
    }

    fn life(&self) -> &Life<()> {
        &self.pending.lives[self.node]
    }

    fn life_mut(&mut self) -> &mut Life<()> {
        &mut self.pending.lives[self.node]
    }

    fn send(&mut self, port: Port, message: M) {
        let network = &self.plan.network;
        let (slot, far_end) = route(network, self.node, port);
        let far_slot = network.slots(far_end.node()).start + far_end.port().index();
        let kind = self.tally.by_kind.add(message.kind(), 1);
        self.tally.used_ports[slot] = true;
        self.tally.by_node[self.node].sent += 1;
        self.digest = mix(self.digest ^ slot as u64).wrapping_add(kind as u64);
        self.tell_of(Happening::Send, port, &message);
        if self.lost.first() == Some(&self.sent) {
            self.lost = &self.lost[1..];
            self.tell_of(Happening::Lose, port, &message);
        } else {
            if self.duplicated.first() == Some(&self.sent) {
                self.duplicated = &self.duplicated[1..];
                self.tell_of(Happening::Duplicate, port, &message);
                self.pending.letters[far_slot].push_back(message.clone());
            }
            self.pending.letters[far_slot].push_back(message);
        }
        self.sent += 1;
    }

    fn set_timer(&mut self, name: &'static str, span: Option<(Ticks, Ticks)>) {
        // Without clocks, the times of steps are only for show.
        let from = if self.spec.timing == Timing::Clocks { self.now.0 } else { 0 };
        let runs = span.is_some_and(|(least, _)| from.saturating_add(least.0) <= self.until.0);
        self.life_mut().set_timer(name, runs.then_some(()));
        self.attend_to_timer(name);
    }

    fn draw(&mut self, values: u64) -> u64 {
        let stream = || Random::new(self.plan.seed, Purpose::Node, self.node as u64);
        let value = match self.draws.split_off_first() {
            Some(&value) if value < values => value,
            scripted => {
                self.bad_draw = self.bad_draw.or(scripted.map(|&value| (value, values)));
                self.streams.entry(self.node).or_insert_with(stream).below(values)
            }
        };
        self.digest = mix(self.digest ^ value);
        self.tell(Happening::Draw(value));
        value
    }
}
