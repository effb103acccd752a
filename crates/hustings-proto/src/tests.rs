//! A neighbour that sends nonsense may spoil an election, but must not bring the host program down.

use std::collections::VecDeque;

use rand::prelude::*;

use super::*;
use crate::config::{Settings, checked_resources};
use crate::locks::Resource;

const NAMES: [&str; 3] = ["a", "b", "c"];

/// Each link has the number of the node at its far end.
fn start(me: usize) -> Machine {
    let sharers = NAMES.map(String::from).to_vec();
    let mut config = Config::new(NAMES[me], Voters::new(NAMES).unwrap(), &Settings::default());
    config.as_mut().unwrap().resources = checked_resources(&[("r".into(), sharers)]).unwrap();
    let mut machine = Machine::start(Time::ZERO, config.unwrap(), 1, None).unwrap();
    for (link, name) in (0..).map(LinkId).zip(NAMES).filter(|(_, name)| *name != NAMES[me]) {
        machine.handle(Time::ZERO, Input::LinkUp(link, Peer::new(name, 1)));
    }
    machine.handle(Time::ZERO, Input::Campaign);
    machine.handle(Time::ZERO, Input::Lock { resources: vec![Resource(0)], trying: false });
    machine
}

/// `message` with one of its numbers made small or huge, if it still decodes.
fn spoil(message: &Message, rng: &mut StdRng) -> Option<Message> {
    let mut bytes = postcard::to_stdvec(message).unwrap();
    let number = *[0, 1, 2, 3, u64::from(u32::MAX), u64::MAX].choose(rng).unwrap();
    let at = rng.random_range(0..bytes.len());
    bytes.splice(at..=at, postcard::to_stdvec(&number).unwrap());
    postcard::from_bytes(&bytes).ok()
}

#[test]
fn messages_that_are_repeated_or_spoilt_cause_no_panic_and_no_spin() {
    for seed in 0..300 {
        println!("seed {seed}");
        let rng = &mut StdRng::seed_from_u64(seed);
        let (mut machines, mut now) = ([0, 1, 2].map(start), Time::ZERO);
        let mut pending: VecDeque<_> = (0..3).map(|node| (node, Input::Stored(0))).collect();
        for _ in 0..300 {
            let Some((node, input)) = pending.pop_front() else { break };
            now = now + Duration::from_millis(rng.random_range(0..5));
            let (machine, mut effects) = (&mut machines[node], Vec::new());
            machine.handle(now, input);
            machine.advance(now);
            machine.take_effects(&mut effects);
            for effect in effects {
                match effect {
                    Effect::Send(LinkId(to), message) => {
                        let spoilt = rng.random_bool(0.1).then(|| spoil(&message, rng)).flatten();
                        let repeated = rng.random_bool(0.05).then(|| message.clone());
                        for message in [spoilt.unwrap_or(message)].into_iter().chain(repeated) {
                            let input = Input::Message(LinkId(node as u64), message);
                            pending.push_back((to as usize, input));
                        }
                    }
                    Effect::Store { version, .. } => {
                        pending.push_back((node, Input::Stored(version)));
                    }
                    _ => {}
                }
            }
            let settles = (0..10).any(|_| {
                machine.advance(now);
                machine.wake_at() > now
            });
            assert!(settles, "the machine asks to be woken at once, over and over");
        }
    }
}
