//! One lock on every resource of the largest table, over links with flow control.

use std::collections::BTreeSet;

use super::super::{Departures, LockEffect, Locks, Resource, Table};
use crate::flow::{Flow, Frame};
use crate::message::{LinkMessage, Message};
use crate::peer::{LinkId, Name, Peer};

const LINK: LinkId = LinkId(1);

struct End {
    locks: Locks,
    flow: Flow,
    effects: Vec<LockEffect>,
    is_granted: bool,
}

/// Carries messages until there are none, and says how many there were.
fn settle(ends: &mut [End; 2]) -> usize {
    let mut count = 0;
    loop {
        for end in &mut *ends {
            for effect in end.effects.drain(..) {
                match effect {
                    LockEffect::Send(_, lock) => {
                        end.flow.push(Message(LinkMessage::Lock(lock))).expect("the link holds it");
                    }
                    LockEffect::Granted => end.is_granted = true,
                    other => panic!("{other:?}"),
                }
            }
        }
        let before = count;
        for (from, to) in [(0, 1), (1, 0)] {
            while let Some(frame) = ends[from].flow.poll_transmit() {
                let Frame::Message(Message(LinkMessage::Lock(lock))) = frame else { panic!() };
                ends[to].locks.handle_message(LINK, lock, &mut ends[to].effects);
                count += 1;
            }
        }
        if count == before {
            return count;
        }
    }
}

/// Work that grew with the square of the resources would take minutes here.
#[test]
fn a_lock_on_every_resource_passes_between_two_sharers() {
    let sharers: BTreeSet<Name> = ["a".into(), "b".into()].into();
    let names = (0..Table::MAX_RESOURCES).map(|n| (n.to_string().into(), sharers.clone()));
    let table = Table::new(names.collect());
    let all: Vec<_> = (0..Table::MAX_RESOURCES as u32).map(Resource).collect();
    let mut ends = [("a", "b"), ("b", "a")].map(|(me, other)| {
        let (mut locks, mut effects) =
            (Locks::start(me.into(), &table, Departures::default()), vec![]);
        locks.handle_link_up(LINK, &Peer::new(other, 1), &mut effects);
        End { locks, flow: Flow::default(), effects, is_granted: false }
    });
    settle(&mut ends);

    let [a, b] = &mut ends;
    b.locks.try_lock(&all, &mut b.effects);
    assert!(!a.is_granted && !b.is_granted);
    let mut messages = settle(&mut ends);
    let [a, b] = &mut ends;
    assert!(b.is_granted);
    a.locks.lock(&all, &mut a.effects);
    messages += settle(&mut ends);
    let [a, b] = &mut ends;
    assert!(!a.is_granted);
    b.locks.release(&mut b.effects);
    messages += settle(&mut ends);
    assert!(ends[0].is_granted);
    // Chandy and Misra's bound for two sessions, and one flush.
    assert!(messages <= 2 * (3 * all.len() + 3) + 2, "{messages}");
}
