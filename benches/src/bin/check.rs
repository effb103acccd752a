//! Every run of Chang-Roberts on a ring: the checker beside stateright, each on one thread.
//!
//! Both drive the shipped machine, and must count the same states. The checker also looks for
//! livelocks, which stateright cannot.
//!
//! Usage: `check [NODES]`

use benches::{best_of, hand_in};
use hustings::algorithms::ChangRoberts;
use hustings::protocol::{Algorithm, Context, Driver, NodeId, Outcome, Port, Protocol, Ticks};
use hustings::{Ids, Run};
use stateright::{Checker, Model, Property};

const ROUNDS: usize = 3;

/// Takes the number of nodes, and gives the number of states.
type Contender = fn(usize) -> u64;

const CONTENDERS: [(&str, Contender); 2] = [("stateright", stateright), ("hustings", hustings)];

fn main() {
    let mut args = std::env::args().skip(1).map(|arg| arg.parse().expect("arguments are numbers"));
    let nodes: usize = args.next().unwrap_or(8);
    if let Some(contender) = args.next() {
        return hand_in(CONTENDERS[contender].1(nodes));
    }
    let samples = best_of(ROUNDS, &[0, 1].map(|each| vec![nodes.to_string(), each.to_string()]));
    let peer = samples[0];
    println!("{nodes} nodes, {} states, best of {ROUNDS}\n", peer.work);
    println!("| | Thousand states/s | Against stateright | Peak MB | Against stateright |");
    println!("|---|--:|--:|--:|--:|");
    for ((name, _), sample) in CONTENDERS.iter().zip(samples) {
        assert_eq!(sample.work, peer.work, "the model is the same");
        let (rate, peak) = (sample.rate(), sample.peak_bytes as f64);
        let (speed, room) = (rate / peer.rate(), peak / peer.peak_bytes as f64);
        println!("| {name} | {:.0} | {speed:.2} | {:.0} | {room:.2} |", rate / 1e3, peak / 1e6);
    }
}

fn hustings(nodes: usize) -> u64 {
    let ring = format!("ring:{nodes}").parse().expect("the size is within the limit");
    let check = Run::new(ChangRoberts).topology(ring).ids(Ids::Descending).check();
    let findings = check.without_bounds().states(u64::MAX).memory(usize::MAX).execute();
    let findings = findings.expect("nothing is refused");
    assert!(findings.is_ok());
    findings.states
}

fn stateright(nodes: usize) -> u64 {
    let checker = Ring(nodes).checker().threads(1).spawn_bfs().join();
    checker.assert_properties();
    checker.unique_state_count() as u64
}

type Machine = <ChangRoberts as Algorithm>::Node;
type Message = <Machine as Protocol>::Message;

/// So many nodes, with descending ids.
struct Ring(usize);

#[derive(Clone, Debug, PartialEq, Hash)]
struct State {
    seats: Vec<Seat>,
    /// Each message with its receiver, by receiver and then by age.
    in_flight: Vec<(usize, Message)>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
struct Seat {
    machine: Machine,
    asleep: bool,
    started: bool,
    leader: Option<NodeId>,
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Start(usize),
    /// The message with this index.
    Deliver(usize),
}

impl Ring {
    fn id(&self, node: usize) -> NodeId {
        NodeId((self.0 - node) as u64)
    }
}

impl Model for Ring {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let machines = (0..self.0).map(|node| ChangRoberts.node(self.id(node)));
        let seat = |machine| Seat { machine, asleep: true, started: false, leader: None };
        vec![State { seats: machines.map(seat).collect(), in_flight: Vec::new() }]
    }

    fn actions(&self, State { seats, in_flight }: &State, actions: &mut Vec<Action>) {
        actions.extend((0..self.0).filter(|&node| seats[node].asleep).map(Action::Start));
        let is_oldest = |&at: &usize| at == 0 || in_flight[at - 1].0 != in_flight[at].0;
        actions.extend((0..in_flight.len()).filter(is_oldest).map(Action::Deliver));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let State { mut seats, mut in_flight } = state.clone();
        let (node, message) = match action {
            Action::Start(node) => (node, None),
            Action::Deliver(at) => (in_flight[at].0, Some(in_flight.remove(at).1)),
        };
        let Seat { machine, asleep, started, leader } = &mut seats[node];
        (*asleep, *started) = (false, *started || message.is_none());
        let mut wire = Wire { next: (node + 1) % self.0, in_flight: &mut in_flight, leader };
        match message {
            Some(message) => machine.receive(Port::PREV, message, &mut Context::new(&mut wire)),
            None => machine.start(&mut Context::new(&mut wire)),
        }
        Some(State { seats, in_flight })
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("all elect the highest initiator", |ring: &Self, state: &State| {
            let highest = state.seats.iter().position(|seat| seat.started).map(|at| ring.id(at));
            let busy = !state.in_flight.is_empty();
            state.seats.iter().all(|seat| seat.leader == highest || busy && seat.leader.is_none())
        })]
    }
}

struct Wire<'a> {
    next: usize,
    in_flight: &'a mut Vec<(usize, Message)>,
    leader: &'a mut Option<NodeId>,
}

impl Driver<Message> for Wire<'_> {
    fn degree(&self) -> usize {
        2
    }

    fn send(&mut self, _: Port, message: Message) {
        let place = self.in_flight.partition_point(|&(to, _)| to <= self.next);
        self.in_flight.insert(place, (self.next, message));
    }

    fn set_timer(&mut self, _: Option<(Ticks, Ticks)>) {
        unreachable!("Chang-Roberts sets no timer")
    }

    fn draw(&mut self, _: u64) -> u64 {
        unreachable!("Chang-Roberts draws nothing")
    }

    fn report(&mut self, outcome: Outcome) {
        if let Outcome::Leader(id) = outcome {
            *self.leader = Some(id);
        }
    }
}
