//! Angluin's theorem, by running it: identical deterministic nodes cannot elect.
//!
//! If they start together and are served in lockstep, each sees what every other sees. Their states
//! stay equal for ever, so either none leads or all do. The machines here are the catalogue's own,
//! on a driver that is small enough to read.

use hustings::algorithms::{ChangRoberts, ItaiRodeh};
use hustings::protocol::{
    Algorithm, Context, Driver, NodeId, Outcome, Port, Protocol, Size, Ticks,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

const NODES: usize = 8;
const TICKS: usize = 100 * NODES;
const SAME_ID: NodeId = NodeId(7);

/// One node's surroundings on a one-way ring.
struct Surroundings<M> {
    coins: Pcg64,
    outbox: Vec<M>,
    leads: bool,
}

impl<M> Driver<M> for Surroundings<M> {
    fn degree(&self) -> usize {
        2
    }

    fn send(&mut self, _: Port, message: M) {
        self.outbox.push(message);
    }

    fn set_timer(&mut self, _: Option<(Ticks, Ticks)>) {}

    fn draw(&mut self, values: u64) -> u64 {
        self.coins.random_range(0..values)
    }

    fn report(&mut self, outcome: Outcome) {
        self.leads |= matches!(outcome, Outcome::Lead | Outcome::Leader(SAME_ID));
    }
}

/// Runs copies of `node` in lockstep, each with the coins that `seed` gives for its index. Returns
/// how many lead.
fn lockstep<P: Protocol>(title: &str, node: P, seed: fn(u64) -> u64) -> usize {
    let mut ring = Vec::new();
    for index in 0..NODES as u64 {
        let coins = Pcg64::seed_from_u64(seed(index));
        let mut around = Surroundings { coins, outbox: Vec::new(), leads: false };
        let mut node = node.clone();
        node.start(&mut Context::new(&mut around));
        ring.push((node, around));
    }

    let (mut ticks, mut symmetric) = (0, true);
    while ticks < TICKS && ring.iter().any(|(_, around)| !around.outbox.is_empty()) {
        let mut links: Vec<_> = ring.iter_mut().map(|(_, each)| each.outbox.split_off(0)).collect();
        symmetric &= links.iter().all(|link| *link == links[0]);
        links.rotate_right(1);
        for ((node, around), link) in ring.iter_mut().zip(links) {
            for message in link {
                node.receive(Port::PREV, message, &mut Context::new(around));
            }
        }
        symmetric &= ring.iter().all(|(node, _)| *node == ring[0].0);
        ticks += 1;
    }

    let leaders = ring.iter().filter(|(_, around)| around.leads).count();
    let end = if ticks < TICKS { "silent" } else { "still busy" };
    let states = if symmetric { "always equal" } else { "told apart" };
    println!("{title}\n  {end} after {ticks} ticks; nodes {states}; {leaders} of {NODES} lead\n");
    assert_eq!(symmetric, leaders != 1);
    leaders
}

fn main() {
    let twin = ChangRoberts.node(SAME_ID);
    assert_eq!(lockstep("Chang-Roberts, all with the same id", twin, |_| 0), NODES);

    let nameless = ItaiRodeh::default().node(Size(NODES));
    assert_eq!(lockstep("Itai-Rodeh, all with the same coins", nameless.clone(), |_| 0), 0);
    assert_eq!(lockstep("Itai-Rodeh, each with coins of its own", nameless, |index| index), 1);
}
