//! Following a [`Script`] step by step, in place of delays and chance.

use std::collections::{HashMap, VecDeque};
use std::mem;

use hustings_core::{
    Cue, Detail, Driver, Ending, Happening, Mark, Message, Move, NodeId, Outcome, Port, Protocol,
    Purpose, Random, Script, Tally, Ticks, Wording, mix,
};

use crate::step::{Input, Stage, Status, route, step};
use crate::witness::Witness;
use crate::{Links, Plan, Record};

/// A script has no times, so each step is given a millisecond.
const STEP: u128 = 1_000_000;

/// Where and why a script cannot be followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The step, counted from 1.
    pub step: usize,
    /// What is wrong with it.
    pub why: String,
}

/// Runs `machines` as `script` says. The plan's starts, delays and faults play no part.
pub fn follow<P: Protocol>(
    plan: &Plan,
    mut machines: Vec<P>,
    script: &Script,
) -> Result<Record, Misfit> {
    let index: HashMap<NodeId, usize> = plan.network.ids().iter().copied().zip(0..).collect();
    let mut world = World::new(plan);
    let mut cycle_began = None;
    for (number, next) in script.moves.iter().enumerate() {
        if script.cycle_from == Some(number) {
            cycle_began = Some((machines.clone(), world.begin_cycle(), world.now));
        }
        let misfit = |why| Misfit { step: number + 1, why };
        let no_such_node = || misfit(format!("there is no node {}", next.node));
        world.node = *index.get(&next.node).ok_or_else(no_such_node)?;
        let input = world.cue(next).map_err(misfit)?;
        if let Err(ending) = step(&mut machines[world.node], input, &mut world) {
            return Ok(world.finish(ending));
        }
        world.end_step().map_err(misfit)?;
    }
    let ending = match cycle_began {
        Some((earlier, pending, since)) => {
            let misfit = |why| Misfit { step: script.moves.len(), why };
            world.end_cycle(earlier == machines, &pending).map_err(misfit)?;
            Ending::Repeats { since }
        }
        None if world.pending.is_idle() => Ending::Quiescent,
        None => Ending::Interrupted,
    };
    Ok(world.finish(ending))
}

/// What has yet to happen.
#[derive(Clone)]
struct Pending<M> {
    /// The messages on their way to each slot, oldest first.
    letters: Vec<VecDeque<M>>,
    /// Whether each node's timer is running.
    timers: Vec<bool>,
}

impl<M> Pending<M> {
    fn is_idle(&self) -> bool {
        self.letters.iter().all(VecDeque::is_empty) && !self.timers.contains(&true)
    }
}

struct World<'a, M> {
    plan: &'a Plan,
    witness: Witness,
    now: Ticks,
    node: usize,
    statuses: Vec<Status>,
    started: Vec<bool>,
    crashed: Vec<bool>,
    streams: HashMap<usize, Random>,
    pending: Pending<M>,
    /// What was pending when the cycle began, and has been passed over since.
    neglected: Option<Pending<M>>,
    /// What is left of the present step's draws and losses, and how much it has sent.
    draws: &'a [u64],
    lost: &'a [usize],
    sent: usize,
    bad_draw: Option<(u64, u64)>,
    tally: Tally,
    digest: u64,
}

impl<'a, M: Message> World<'a, M> {
    fn new(plan: &'a Plan) -> Self {
        let (nodes, slots) = (plan.network.nodes(), 2 * plan.network.edges());
        Self {
            plan,
            witness: Witness::new(plan),
            now: Ticks(0),
            node: 0,
            statuses: vec![Status::default(); nodes],
            started: vec![false; nodes],
            crashed: vec![false; nodes],
            streams: HashMap::new(),
            pending: Pending { letters: vec![VecDeque::new(); slots], timers: vec![false; nodes] },
            neglected: None,
            draws: &[],
            lost: &[],
            sent: 0,
            bad_draw: None,
            tally: Tally { used_ports: vec![false; slots], ..Tally::default() },
            digest: 0,
        }
    }

    /// The input that `next` calls for, if it can happen now.
    fn cue(&mut self, next: &'a Move) -> Result<Input<M>, String> {
        let (node, id) = (self.node, next.node);
        (self.draws, self.lost, self.sent) = (&next.draws, &next.lost, 0);
        self.now.0 += STEP;
        self.digest = mix(self.digest ^ node as u64);
        let input = match &next.cue {
            _ if self.crashed[node] => return Err(format!("node {id} has crashed")),
            Cue::Start if mem::replace(&mut self.started[node], true) => {
                return Err(format!("node {id} has started already"));
            }
            Cue::Start => Input::Start,
            Cue::Deliver { peer, port, kind, text } => {
                Input::Message(*port, self.take(*peer, *port, kind, text)?)
            }
            Cue::Timeout if !self.pending.timers[node] => {
                return Err(format!("the timer of node {id} is not running"));
            }
            Cue::Timeout => {
                self.set_timer(None);
                Input::Timeout(self.statuses[node].next_timer())
            }
            Cue::Crash => {
                self.crashed[node] = true;
                self.set_timer(None);
                self.pending.letters[self.plan.network.slots(node)].fill(VecDeque::new());
                Input::Crash
            }
        };
        let admitted = self.statuses[node].admit(&input, self.plan.starts_when_reached);
        let too_late = || format!("node {id} cannot start, since a message has reached it");
        admitted.then_some(input).ok_or_else(too_late)
    }

    /// Takes a message off its link.
    fn take(&mut self, peer: NodeId, port: Port, kind: &str, text: &str) -> Result<M, String> {
        let network = &self.plan.network;
        let id = network.ids()[self.node];
        let far_end = network.far_ends(self.node).get(port.index());
        if far_end.is_none_or(|end| network.ids()[end.node()] != peer) {
            return Err(format!("port {} of node {id} does not lead to node {peer}", port.index()));
        }
        let slot = network.slots(self.node).start + port.index();
        let link = &mut self.pending.letters[slot];
        let fifo = self.plan.links == Links::Fifo;
        let place = link.iter().position(|each| each.kind() == kind && format!("{each:?}") == text);
        if fifo && place > Some(0) {
            return Err(format!("{text} cannot overtake {:?} on a link that keeps order", link[0]));
        }
        let Some(message) = place.and_then(|place| link.remove(place)) else {
            return Err(format!("no {kind} message {text} is on its way from node {peer} to {id}"));
        };
        if let Some(neglected) = &mut self.neglected {
            neglected.letters[slot].retain(|each| !fifo && *each != message);
        }
        self.tally.last_delivery = self.now;
        Ok(message)
    }

    fn end_step(&mut self) -> Result<(), String> {
        let id = self.plan.network.ids()[self.node];
        match (self.bad_draw, self.draws, self.lost) {
            (Some((value, values)), ..) => {
                Err(format!("node {id} draws from 0 to {}, so cannot get {value}", values - 1))
            }
            (_, [_, ..], _) => Err(format!("node {id} makes fewer draws")),
            (_, _, [_, ..]) => Err(format!("node {id} does not send the message that is lost")),
            _ => Ok(()),
        }
    }

    fn begin_cycle(&mut self) -> Pending<M> {
        self.neglected.insert(self.pending.clone()).clone()
    }

    /// Insists that the cycle is one, and is fair.
    fn end_cycle(&self, same_machines: bool, earlier: &Pending<M>) -> Result<(), String> {
        let same_link = |(a, b): (&VecDeque<M>, &VecDeque<M>)| {
            let count = |link: &VecDeque<M>, of: &M| link.iter().filter(|&each| each == of).count();
            a == b
                || self.plan.links != Links::Fifo
                    && a.iter().chain(b).all(|message| count(a, message) == count(b, message))
        };
        let same_links = earlier.letters.iter().zip(&self.pending.letters).all(same_link);
        if !(same_machines && same_links && earlier.timers == self.pending.timers) {
            return Err("the cycle does not end in the state in which it began".to_owned());
        }
        if !self.neglected.as_ref().is_some_and(Pending::is_idle) {
            return Err("the cycle is unfair: it holds up a message or a timer for ever".to_owned());
        }
        Ok(())
    }

    fn finish(mut self, ending: Ending) -> Record {
        self.tally.by_node = self.statuses.iter().map(|status| status.traffic).collect();
        let (virtual_time, trace_hash) = (Some(self.now), Some(self.digest));
        Record { ending, tally: self.tally, virtual_time, trace_hash }
    }
}

impl<M: Message> Driver<M> for World<'_, M> {
    fn degree(&self) -> usize {
        self.plan.network.degree(self.node)
    }

    fn send(&mut self, port: Port, message: M) {
        let network = &self.plan.network;
        let (slot, far_end) = route(network, self.node, port);
        let kind = self.tally.by_kind.add(message.kind(), 1);
        self.tally.used_ports[slot] = true;
        self.statuses[self.node].traffic.sent += 1;
        self.digest = mix(self.digest ^ slot as u64).wrapping_add(kind as u64);
        self.tell_of(Happening::Send, port, &message);
        if self.lost.first() == Some(&self.sent) {
            self.lost = &self.lost[1..];
            self.tell_of(Happening::Lose, port, &message);
        } else if !self.crashed[far_end.node()] {
            let far_slot = network.slots(far_end.node()).start + far_end.port().index();
            self.pending.letters[far_slot].push_back(message);
        }
        self.sent += 1;
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        self.pending.timers[self.node] = span.is_some_and(|(least, _)| least <= Ticks::HORIZON);
        if let Some(neglected) = &mut self.neglected {
            neglected.timers[self.node] = false;
        }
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

    fn report(&mut self, outcome: Outcome) {
        self.tell(Happening::Report(self.plan.network.unmirror(outcome)));
    }

    #[inline]
    fn wording(&self) -> Option<Wording> {
        (self.witness.detail() >= Detail::Contents).then(|| self.plan.network.wording())
    }

    fn say(&mut self, words: String) {
        self.tell(Happening::Say(words));
    }

    fn mark(&mut self, mark: Mark) {
        self.tell(Happening::Mark(mark));
    }
}

impl<M: Message> Stage<M> for World<'_, M> {
    fn node(&self) -> usize {
        self.node
    }

    fn now(&self) -> Ticks {
        self.now
    }

    fn witness(&self) -> &Witness {
        &self.witness
    }
}
