//! Keys, and each rule that their safety rests on.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Story, holds, rests_on, start};
use crate::declaration::Declaration;
use crate::io::Input;
use crate::lease::Timing;
use crate::message::{Body, KeyMessage, LinkMessage, Message, ToArbiter};
use crate::peer::Peer;
use crate::rule::Rule;
use crate::settings::{GrantedBy, Settings};
use crate::simulation::agenda::{Action, Event};
use crate::simulation::observer::Violation;
use crate::simulation::plan::{Fault, LEASE, Plan, name};
use crate::simulation::world::World;

#[test]
fn a_dead_holders_key_passes_on_within_a_lease_and_a_half() {
    // The first voter is the arbiter, and its successor has two leases.
    holds(20, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:5", 0..3));
        let (holder, limit) = if seed % 2 == 0 { (3, LEASE * 3 / 2) } else { (0, 2 * LEASE) };
        world.take_key(holder)?;
        world.act(4, Action::Acquire(0));
        let pause = LEASE + world.plan.dice.up_to(LEASE);
        world.run_for(pause)?;
        world.stop(holder);
        world.wait("the key", limit, |world| {
            world.observer.key_holder(world.now(), 0).is_some_and(|run| run.0 == 4)
        })
    });
}

#[test]
fn a_session_and_the_arbiter_do_not_split_the_votes_for_ever() {
    // With one voter down, the arbiter bids to evict the other's last run, and the next run bids for
    // the same slot. Each has its own vote at once, and needs the other's.
    let story: Story = |seed| {
        let plan = Plan::quiet(seed, "complete:4", 0..3);
        let mut world = start(Plan { latency: (LEASE / 50, LEASE / 40), ..plan });
        world.take_key(1)?;
        world.act(3, Action::Acquire(0));
        world.run_for(LEASE)?;
        world.stop(2);
        world.restart(1);
        world.act(1, Action::Acquire(1));
        world.wait("both keys", 4 * LEASE, |world| {
            [(0, 3), (1, 1)].into_iter().all(|(key, node)| {
                world.observer.key_holder(world.now(), key).is_some_and(|run| run.0 == node)
            })
        })
    };
    holds(200, story);
    assert!(Rule::FreeVotes.without(|| (0..200).any(|seed| story(seed).is_err())));
}

#[test]
fn a_call_that_is_made_before_the_links_are_up_is_served_as_soon_as_they_are() {
    holds(50, |seed| {
        let mut plan = Plan::quiet(seed, "complete:4", 0..3);
        plan.nodes[3].timing = Timing { lease: 60 * LEASE, margin: LEASE };
        let mut world = start(plan);
        world.partition(|node| node == 3);
        world.restart(3);
        world.act(3, Action::Acquire(0));
        world.run_for(LEASE / 10)?;
        world.heal_all()?;
        world.wait("the key", LEASE, |world| world.observer.key_holder(world.now(), 0).is_some())
    });
}

#[test]
fn clients_that_come_and_go_leave_nothing_behind() {
    holds(1, |seed| {
        let mut plan = Plan::quiet(seed, "complete:4", 0..3);
        let client = Settings::new(Peer::new(name(3), 0), GrantedBy::Voters(BTreeSet::new()));
        plan.nodes[3] = Settings { is_client: true, has_disk: false, ..client };
        let mut world = start(plan);
        let mut sizes = Vec::new();
        for clients in [20, 200] {
            for client in 0..clients {
                world.take_key(3)?;
                if client % 10 > 0 {
                    world.end_call(3)?;
                    world.act(3, Action::Shutdown);
                    world.run_for(LEASE / 10)?;
                } else {
                    world.restart(3);
                }
            }
            world.run_for(200 * LEASE)?;
            // Counters and times have more digits by now, which is all that may differ.
            let size =
                |node| format!("{:?}", world.run(node).machine).replace(char::is_numeric, "").len();
            sizes.push((0..3).map(size).sum::<usize>());
            assert!(
                world.hosts[..3]
                    .iter()
                    .all(|host| host.disk.as_ref().unwrap().votes.slots.len() <= 1)
            );
        }
        assert!(sizes[1] < sizes[0] + 200, "{sizes:?}");
        Ok(())
    });
}

#[test]
fn a_fleet_that_waits_for_an_arbiter_does_not_bury_the_voters_in_floods() {
    holds(2, |seed| {
        const FLEET: std::ops::Range<usize> = 3..103;
        let mut plan = Plan::quiet(seed, "complete:103", 0..3);
        plan.links.retain(|&(voter, _)| voter < 3);
        let mut world = start(plan);
        let holds_all = |world: &World| {
            FLEET.flat_map(|node| world.run(node).user.keys.values()).all(|&(_, is_held)| is_held)
        };
        FLEET.for_each(|node| world.act(node, Action::Acquire(node)));
        world.run_for(LEASE)?;
        world.wait("the keys", 5 * LEASE, holds_all)?;
        world.run_for(2 * LEASE)?;

        let sent = |world: &World| world.traffic.iter().sum::<u64>();
        let before = sent(&world);
        world.run_for(2 * LEASE)?;
        let idle = sent(&world) - before;
        world.stop(0);
        FLEET.for_each(|node| world.act(node, Action::Acquire(FLEET.end + node)));
        world.run_for(2 * LEASE)?;
        let busy = sent(&world) - before - idle;
        assert!(busy < 5 * idle, "{busy} messages, against {idle} when idle");
        assert!(holds_all(&world));
        assert!(
            FLEET.into_iter().all(|node| world.observer.key_holder(world.now(), node).is_some())
        );
        Ok(())
    });
}

#[test]
fn a_silent_holder_that_has_declared_its_key_holds_up_no_other_after_a_rolling_restart() {
    excludes_only_by(Rule::AwaitDeclared, |seed| {
        let mut plan = Plan::quiet(seed, "complete:6", 0..3);
        plan.nodes.iter_mut().for_each(|settings| settings.longest_lease = 30 * LEASE);
        plan.nodes[3].timing = Timing { lease: 30 * LEASE, margin: LEASE };
        plan.nodes[3].keys = Declaration::of(["k0"]);
        let mut world = start(plan);
        world.take_key(3)?;
        world.inflict(Fault::Pause, 3);
        for voter in 0..3 {
            world.act(voter, Action::Shutdown);
            world.run_for(LEASE)?;
        }
        world.act(4, Action::Acquire(0));
        world.act(5, Action::Acquire(1));
        world.act(5, Action::Watch);
        let is_held = |world: &World, key| world.observer.key_holder(world.now(), key).is_some();
        world.wait("the other key", 2 * LEASE, |world| is_held(world, 1))?;
        world.wait("a watch", 2 * LEASE, |world| {
            world.run(5).user.watched.as_ref().is_some_and(|(_, is_up_to_date)| *is_up_to_date)
        })?;
        world.wait("its key", 40 * LEASE, |world| world.run(4).user.keys.values().all(|key| key.1))
    });
}

#[test]
fn an_arbiter_that_knows_no_limits_never_hears_of_a_claim_with_one() {
    holds(10, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:4", 0..3));
        world.act(3, Action::Share(0));
        world.wait("the key", 10 * LEASE, |world| world.run(3).user.holds_any())?;
        world.run_for(LEASE)?;
        world.stop(0);
        world.plan.has_old_arbiter = true;
        world.holds_back = |_, to, body| match body {
            Body::Keys(KeyMessage::Attach { knows_limits, .. }) => to == 3 && *knows_limits,
            Body::Keys(KeyMessage::ToArbiter { segment, .. }) => {
                let is_claim =
                    |it: &_| matches!(it, ToArbiter::Holds { .. } | ToArbiter::Acquire { .. });
                assert!(!segment.items.iter().any(is_claim), "{segment:?}");
                false
            }
            _ => false,
        };
        for round in 0..80 {
            world.run_for(LEASE / 10)?;
            for (_, mut input) in std::mem::take(&mut world.held) {
                if let Input::Message(_, Message(LinkMessage::Routed(envelope))) = &mut input
                    && let Body::Keys(KeyMessage::Attach { knows_limits, .. }) = &mut envelope.body
                {
                    *knows_limits = false;
                }
                world.soon(3, Event::Input(input));
            }
            if round == 70 {
                assert!(world.run(3).user.keys.is_empty(), "the grant was not recalled");
                world.act(3, Action::Share(0));
            }
        }
        assert!(world.run(3).user.keys.is_empty(), "the call was not refused");
        Ok(())
    });
}

/// The voters are 0 to 2, of which 0 is the arbiter. The node 3 holds the key, and 4 waits for it.
fn with_a_held_key(
    seed: u64,
    voters_lease: Duration,
    holders_lease: Duration,
) -> Result<World, Violation> {
    let mut plan = Plan::quiet(seed, "complete:6", 0..3);
    for settings in &mut plan.nodes {
        // The clock would cover up for some of the rules.
        (settings.longest_lease, settings.follows_clock) = (holders_lease.max(LEASE), false);
    }
    for (node, lease) in
        [voters_lease, voters_lease, voters_lease, holders_lease].into_iter().enumerate()
    {
        plan.nodes[node].timing = Timing { lease, margin: lease / 20 };
    }
    let mut world = start(plan);
    world.take_key(3)?;
    world.act(4, Action::Acquire(0));
    world.run_for(2 * LEASE)?;
    Ok(world)
}

/// Without the `rule`, the story has a key with two holders.
#[track_caller]
fn excludes_only_by(rule: Rule, story: Story) {
    let broken = rests_on(rule, story);
    assert!(matches!(broken, Violation::KeyHeldTwice { .. }), "{broken:?}");
}

fn is_to_arbiter(body: &Body) -> bool {
    matches!(body, Body::Keys(KeyMessage::ToArbiter { .. }))
}

#[test]
fn a_session_whose_renewals_miss_the_arbiter_keeps_its_key() {
    excludes_only_by(Rule::WinSlot, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        world.holds_back = |from, to, _| (from, to) == ("n3", 0);
        world.run_for(5 * LEASE)
    });
}

#[test]
fn a_new_arbiter_waits_for_a_report_that_is_slow() {
    excludes_only_by(Rule::Rebuild, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        world.holds_back = |from, _, body| from == "n3" && is_to_arbiter(body);
        world.stop(0);
        world.run_for(5 * LEASE)
    });
}

#[test]
fn voters_that_restart_still_list_a_session_that_has_not_renewed_since() {
    excludes_only_by(Rule::ListStored, |seed| {
        let mut world = with_a_held_key(seed, LEASE / 2, 8 * LEASE)?;
        world.holds_back = |from, _, _| from == "n3";
        (0..3).for_each(|voter| world.restart(voter));
        world.run_for(5 * LEASE)
    });
}

#[test]
fn a_session_is_listed_though_each_voter_answers_while_it_is_not_bound_to_it() {
    excludes_only_by(Rule::ListEnded, |seed| {
        fn is_survey(body: &Body) -> bool {
            matches!(body, Body::Keys(KeyMessage::ListSessions { .. }))
        }
        let mut world = with_a_held_key(seed, 4 * LEASE, LEASE / 2)?;
        // The arbiter comes back, and answers its own survey while only the others back the holder.
        world.holds_back = |from, to, body| (from, to) == ("n3", 0) || to > 0 && is_survey(body);
        world.restart(0);
        world.wait("a survey", 6 * LEASE, |world| world.held.iter().any(|&(to, _)| to == 1))?;
        world.holds_back = |from, to, _| (from, to) == ("n3", 1);
        world.run_for(LEASE)?;
        world.held.retain(|(_, input)| format!("{input:?}").contains("ListSessions"));
        world.let_through(1);
        world.run_for(5 * LEASE)
    });
}

#[test]
fn the_late_grant_of_an_earlier_arbiter_is_dropped() {
    excludes_only_by(Rule::DropOlderTerms, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        world.holds_back =
            |from, to, body| (from, to) == ("n0", 4) && matches!(body, Body::Keys(_));
        world.end_call(3)?;
        world.run_for(LEASE / 8)?;
        // Its link stays open. The next arbiter hears of another waiter first, in some runs.
        world.inflict(Fault::Pause, 0);
        world.act(5, Action::Acquire(0));
        world.run_for(3 * LEASE)?;
        world.heal_all()?;
        world.run_for(LEASE)?;
        world.let_through(4);
        world.run_for(LEASE)
    });
}

#[test]
fn a_report_that_arrives_after_its_session_is_over_frees_nobodys_key() {
    holds(10, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        world.holds_back = |from, _, body| from == "n3" && is_to_arbiter(body);
        world.stop(0);
        world.run_for(2 * LEASE)?;
        world.inflict(Fault::Pause, 3);
        world
            .wait("the key", 3 * LEASE, |world| world.run(4).user.keys.values().all(|key| key.1))?;
        // The report comes by a link that is in good order.
        let link = world.network.edges[world.edge(1, 5)].link.unwrap();
        for (_, input) in &mut world.held {
            if let Input::Message(by, _) = input {
                *by = link;
            }
        }
        world.let_through(1);
        world.act(5, Action::Acquire(0));
        world.run_for(5 * LEASE)
    });
}

#[test]
fn an_arbiter_that_wakes_after_its_lease_grants_nothing() {
    excludes_only_by(Rule::CheckOwnLease, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        [4, 3].into_iter().try_for_each(|node| world.end_call(node))?;
        world.run_for(LEASE / 4)?;
        world.inflict(Fault::Pause, 0);
        world.take_key(2)?;
        world.heal_all()?;
        // A new session hears from the old arbiter alone.
        world.holds_back =
            |from, to, body| from != "n0" && to == 5 && matches!(body, Body::Keys(_));
        world.act(5, Action::Acquire(0));
        world.run_for(3 * LEASE)
    });
}

#[test]
fn a_grant_that_nobody_awaits_is_handed_back() {
    let broken = rests_on(Rule::HandBack, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        world.act(4, Action::Watch);
        [3, 4].into_iter().try_for_each(|node| world.end_call(node))?;
        world.take_key(5)
    });
    assert!(matches!(broken, Violation::Stalled { .. }), "{broken:?}");
}

#[test]
fn the_tokens_of_a_key_rise_from_one_arbiter_to_the_next() {
    let broken = rests_on(Rule::TokenBlock, |seed| {
        let mut world = with_a_held_key(seed, LEASE, LEASE)?;
        world.end_call(4)?;
        for turn in 0..10 {
            if turn == 9 {
                world.stop(0);
            }
            world.end_call(3)?;
            world.take_key(3)?;
        }
        Ok(())
    });
    assert!(matches!(broken, Violation::KeyTokenFell { .. }), "{broken:?}");
}
