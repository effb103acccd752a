//! Scripts, each named for its promise. Delays still come from a seed, and each is run with several.

use std::collections::BTreeSet;
use std::time::Duration;

use super::agenda::{Action, Event};
use super::observer::{Leader, Violation};
use super::plan::{Aim, Fault, LEASE, Plan, name};
use super::world::World;
use crate::io::{Change, ChangeError, Input};
use crate::lease::Timing;
use crate::locks::Table;
use crate::message::{Body, KeyMessage, Purpose};
use crate::peer::{Name, Peer};
use crate::rule::Rule;
use crate::settings::{Grantor, Settings};

type Story = fn(u64) -> Result<(), Violation>;

#[track_caller]
fn holds(seeds: u64, story: Story) {
    for seed in 0..seeds {
        assert_eq!(story(seed), Ok(()), "with the seed {seed}");
    }
}

/// The story ends well with the `rule`, and in some way badly without.
#[track_caller]
fn rests_on(rule: Rule, story: Story) -> Violation {
    holds(10, story);
    let broken = rule.without(|| (0..10).find_map(|seed| story(seed).err()));
    broken.unwrap_or_else(|| panic!("the story does not need {rule:?}"))
}

fn names(nodes: impl IntoIterator<Item = usize>) -> BTreeSet<Name> {
    nodes.into_iter().map(name).collect()
}

/// `SEEDS`, set to anything, prints the steps.
fn start(plan: Plan) -> World {
    let mut world = World::new(plan, std::env::var("SEEDS").is_ok());
    world.is_calm = true;
    world
}

impl World {
    fn lead(&mut self, node: usize) -> Result<Leader, Violation> {
        self.act(node, Action::Campaign);
        self.wait("its term", 10 * LEASE, |world| {
            world.observer.leader(world.now()).is_some_and(|leader| leader.node == node)
        })?;
        Ok(self.observer.leader(self.now()).unwrap())
    }

    fn require_term(&self, leader: Leader) -> Result<(), Violation> {
        let stays =
            self.observer.leader(self.now()).is_some_and(|present| present.token == leader.token);
        stays.then_some(()).ok_or(Violation::Stalled { awaiting: "a renewal" })
    }

    fn change(
        &mut self,
        node: usize,
        change: Change,
    ) -> Result<Result<(), ChangeError>, Violation> {
        self.order(node, change);
        self.wait("an answer", 20 * LEASE, |world| world.run(node).user.orders == 0)?;
        Ok(self.run(node).user.ordered.clone().unwrap())
    }

    fn take_key(&mut self, node: usize) -> Result<(), Violation> {
        self.act(node, Action::Acquire(0));
        self.wait("its key", 10 * LEASE, |world| {
            world.run(node).user.keys.values().any(|&(_, is_granted)| is_granted)
        })
    }

    /// Frees the key of `node`, or stops waiting for it.
    fn end_call(&mut self, node: usize) -> Result<(), Violation> {
        let call = *self.run(node).user.keys.keys().next().unwrap();
        self.turn(node, [Event::Action(Action::EndCall(call))])
    }

    /// Delivers what was held back for `node`, and holds nothing back from now on.
    fn let_through(&mut self, node: usize) {
        self.holds_back = |_, _, _| false;
        for (_, input) in std::mem::take(&mut self.held).into_iter().filter(|(to, _)| *to == node) {
            self.soon(node, Event::Input(input));
        }
    }

    fn edge(&self, a: usize, b: usize) -> usize {
        self.network
            .edges
            .iter()
            .position(|edge| edge.ends.contains(&a) && edge.ends.contains(&b))
            .unwrap()
    }
}

#[test]
fn nodes_without_a_vote_cannot_keep_a_successor_out_by_restarting() {
    holds(20, |seed| {
        let mut plan = Plan::quiet(seed, "complete:5", 0..3);
        let timing = Timing { lease: 4 * LEASE, margin: LEASE / 5 };
        plan.nodes.iter_mut().for_each(|settings| settings.timing = timing);
        // A round trip takes 120 ms or 240 ms.
        let delay = Duration::from_millis(60 << (seed % 2));
        plan.latency = (delay, delay);
        let mut world = start(plan);
        let old = world.lead(0)?;
        (1..3).for_each(|voter| world.act(voter, Action::Campaign));
        // From now on each run campaigns, and those without a vote have the greatest names.
        world.plan.pace = Some(LEASE);
        world.plan.keys = 0;
        for node in [3, 4] {
            world.inflict(Fault::CrashLoop, node);
            let pause = world.plan.dice.up_to(LEASE / 3);
            world.run_for(pause)?;
        }
        world.run_for(2 * timing.lease)?;
        world.require_term(old)?;
        world.partition(|node| node == 0);
        world.wait("a successor", 2 * timing.lease, |world| {
            world.observer.leader(world.now()).is_some_and(|new| new.token > old.token)
        })
    });
}

#[test]
fn a_user_who_broadcasts_flat_out_is_slowed_and_costs_no_term() {
    holds(3, |seed| {
        let mut plan = Plan::quiet(seed, "path:3", 0..3);
        plan.latency.1 = LEASE / 1000;
        let mut world = start(plan);
        let leader = world.lead(0)?;
        world.run_for(LEASE)?;
        let elections = world.traffic[Purpose::Election as usize];
        world.soon(0, Event::Flood(world.now() + 10 * LEASE));
        world.run_for(11 * LEASE)?;
        assert_eq!(world.traffic[Purpose::Election as usize], elections);
        // Ten seconds at 60 Mbit/s are 75 MB, and none that was sent is lost.
        assert!((60_000_000..77_000_000).contains(&world.run(0).user.flooded));
        assert_eq!(world.run(2).user.flooded, world.run(0).user.flooded);
        world.require_term(leader)
    });
}

#[test]
fn one_lock_on_six_thousand_resources_is_served() {
    holds(1, |seed| {
        let mut plan = Plan::quiet(seed, "complete:3", 0..3);
        let table = Table::new(
            (0..6000).map(|number| (format!("r{number}").into(), names(0..3))).collect(),
        );
        plan.nodes.iter_mut().for_each(|settings| settings.resources = table.clone());
        let mut world = start(plan);
        let leader = world.lead(0)?;
        (0..3).for_each(|node| world.act(node, Action::LockAll));
        world.run_for(LEASE / 100)?;
        world.await_calls()?;
        world.require_term(leader)
    });
}

#[test]
fn a_failover_among_120_campaigners_takes_at_most_ten_messages_a_link() {
    holds(2, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:120", 0..120));
        world
            .require_cheap_failover()
            .map(|messages| println!("{messages} messages on 7,140 links"))
    });
}

#[test]
fn a_message_that_makes_no_sense_causes_no_panic_and_no_spin() {
    for seed in 0..200 {
        let mut world = World::new(
            Plan::new(seed, Aim::of(seed)),
            std::env::var("SEEDS") == Ok(seed.to_string()),
        );
        world.network.garbles = 200;
        let outcome = (0..8).try_for_each(|_| world.suffer_a_fault());
        assert_ne!(outcome, Err(Violation::Livelock), "with the seed {seed}");
    }
}

#[test]
fn all_voters_are_replaced_under_a_leader_that_keeps_its_term() {
    holds(10, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:7", 0..3));
        let leader = world.lead(6)?;
        world.take_key(6)?;
        assert_eq!(world.change(0, Change::Set(names(3..6)))?, Ok(()));
        (0..4).for_each(|node| world.stop(node));
        world.run_for(5 * LEASE)?;
        assert!(world.observer.key_holder(world.now(), 0).is_some());
        world.require_term(leader)
    });
}

#[test]
fn a_change_that_cannot_be_made_is_refused_and_harms_nothing() {
    holds(5, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:5", 0..3));
        let leader = world.lead(0)?;
        let recover = Change::Recover { voters: names([0]), token_floor: 0 };
        world.stop(2);
        for (change, error) in [
            (Change::Remove(names(0..3)), ChangeError::Empty),
            (Change::Remove(names([4])), ChangeError::NotAVoter(vec![name(4)])),
            (Change::Add(names([9])), ChangeError::NoAnswer(vec![name(9)])),
            (Change::Remove(names([1])), ChangeError::NoMajority(vec![name(2)])),
            (recover, ChangeError::MajorityAlive(vec![name(0), name(1)])),
        ] {
            assert_eq!(world.change(3, change)?, Err(error));
        }
        // Of two changes at once, one is made and the other told so.
        world.order(4, Change::Add(names([4])));
        let first = world.change(3, Change::Add(names([3])))?;
        world.wait("an answer", 20 * LEASE, |world| world.run(4).user.orders == 0)?;
        let outcomes = [first, world.run(4).user.ordered.clone().unwrap()];
        assert!(
            matches!(
                outcomes,
                [Ok(()), Err(ChangeError::Conflict(_))] | [Err(ChangeError::Conflict(_)), Ok(())]
            ),
            "{outcomes:?}"
        );
        world.require_term(leader)
    });
}

#[test]
fn a_change_whose_proposer_dies_at_any_step_is_finished_or_never_begun() {
    let mut finished = 0;
    for step in 0..120 {
        let mut world = start(Plan::quiet(step, "complete:5", 0..3));
        let leader = world.lead(1).unwrap();
        world.order(4, Change::Set(names(1..4)));
        world
            .run_for(if step < 100 {
                LEASE / 1000 * step as u32
            } else {
                LEASE / 15 * (step as u32 - 99)
            })
            .unwrap();
        world.stop(4);
        let is_begun = world.hosts.iter().flat_map(|host| &host.disk).any(|record| {
            record.membership.accepted.is_some()
                || record.membership.configuration.as_ref().unwrap().quorum.id.number > 0
        });
        world.run_for(8 * LEASE).unwrap();
        let status = &world.run(1).status;
        let is_finished = status.voters.iter().eq(&names(1..4));
        assert!(
            status.next_voters.is_none() && (is_finished || !is_begun),
            "at step {step}: {status:?}"
        );
        assert_eq!(world.require_term(leader), Ok(()), "at step {step}");
        finished += usize::from(is_finished);
    }
    assert!((30..120).contains(&finished), "{finished} were finished");
}

#[test]
fn a_founder_that_starts_after_another_has_died_makes_a_majority() {
    holds(10, |seed| {
        let mut world = World::dormant(
            Plan { is_founding: true, ..Plan::quiet(seed, "complete:3", 0..3) },
            false,
        );
        (0..2).for_each(|node| world.start(node));
        world.lead(0)?;
        assert!(world.now() - Default::default() < LEASE * 3 / 2, "a founding takes about a lease");
        world.stop(0);
        world.start(2);
        world.lead(2).map(drop)
    });
}

#[test]
fn voters_that_cannot_record_a_late_founder_are_told_how_to_recover() {
    holds(3, |seed| {
        let mut world = World::dormant(
            Plan { is_founding: true, ..Plan::quiet(seed, "complete:3", 0..3) },
            false,
        );
        (0..2).for_each(|node| world.start(node));
        world.lead(0)?;
        world.stop(1);
        world.start(2);
        world.run_for(2 * LEASE)?;
        let recover = Change::Recover { voters: names([0]), token_floor: 0 };
        assert_eq!(world.change(0, recover.clone())?, Err(ChangeError::Unrecorded(vec![name(2)])));
        world.stop(2);
        assert_eq!(world.change(0, recover)?, Ok(()));
        world.start(2);
        assert_eq!(world.change(0, Change::Add(names([2])))?, Ok(()));
        world.await_steady_leader(&[0, 2]).map(drop)
    });
}

#[test]
fn of_two_recoveries_at_once_the_later_is_refused() {
    holds(5, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:5", 0..3));
        (0..3).for_each(|voter| world.stop(voter));
        world.order(3, Change::Recover { voters: names([3]), token_floor: 0 });
        world.run_for(LEASE * 3 / 4)?;
        let later = world.change(4, Change::Recover { voters: names([4]), token_floor: 0 })?;
        assert_eq!(later, Err(ChangeError::Conflict(vec![name(3)])));
        world.lead(4).map(drop)
    });
}

#[test]
fn a_wiped_voter_beside_one_that_missed_the_last_terms_lets_no_token_fall() {
    let broken = rests_on(Rule::DiskMatch, |seed| {
        let mut world = start(Plan::quiet(seed, "complete:3", 0..3));
        world.stop(2);
        for _ in 0..3 {
            let token = world.lead(0)?.token;
            world.act(0, Action::Resign(token));
            world.run_for(LEASE / 4)?;
        }
        world.stop(0);
        world.wipe(1, true);
        world.start(2);
        world.act(2, Action::Campaign);
        world.run_for(5 * LEASE)?;
        world.start(0);
        world.lead(2).map(drop)
    });
    assert!(
        matches!(broken, Violation::TokenFell { .. } | Violation::LeasesOverlap { .. }),
        "{broken:?}"
    );
}

#[test]
fn a_wrong_port_does_not_merge_two_clusters_of_one_name() {
    rests_on(Rule::ClusterMatch, |seed| {
        // The nodes 3 to 5 are another cluster with the same names, and 5 has a link to 0.
        let mut plan = Plan { is_founding: true, ..Plan::quiet(seed, "complete:6", 0..3) };
        plan.links.retain(|&(a, b)| a / 3 == b / 3 || (a, b) == (0, 5));
        (3..6).for_each(|node| plan.nodes[node].me.name = name(node - 3));
        let mut world = World::dormant(plan, false);
        let stray = world.edge(0, 5);
        world.network.edges[stray].dialler = Some(1);
        (0..3).for_each(|node| world.start(node));
        let leader = world.lead(1)?;
        // The place of its namesake is vacant as the other cluster starts.
        world.stop(2);
        (3..6).for_each(|node| world.start(node));
        world.run_for(10 * LEASE)?;
        let [ours, theirs] = [0, 3].map(|node| world.run(node).status.cluster);
        let are_apart = ours != theirs && theirs.is_some() && world.run(5).status.cluster == theirs;
        are_apart.then_some(()).ok_or(Violation::Stalled { awaiting: "two clusters" })?;
        world.require_term(leader)
    });
}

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
fn clients_that_come_and_go_leave_nothing_behind() {
    holds(1, |seed| {
        let mut plan = Plan::quiet(seed, "complete:4", 0..3);
        let client = Settings::new(Peer::new(name(3), 0), Grantor::Voters(BTreeSet::new()));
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

/// A leader without a disk is cut off just as every voter loses its own.
fn all_disks_are_lost(seed: u64) -> Result<(), Violation> {
    let mut plan = Plan { is_founding: true, ..Plan::quiet(seed, "complete:4", 0..3) };
    plan.nodes[3].has_disk = false;
    let mut world = start(plan);
    world.lead(3)?;
    world.partition(|node| node == 3);
    world.inflict(Fault::WipeAll, 0);
    world.lead(0).map(drop)
}

#[test]
fn a_cluster_that_loses_every_disk_waits_out_the_old_lease_and_starts_above_the_old_tokens() {
    assert!(matches!(
        rests_on(Rule::FoundingWait, all_disks_are_lost),
        Violation::LeasesOverlap { .. }
    ));
    assert!(matches!(rests_on(Rule::ClockFloor, all_disks_are_lost), Violation::TokenFell { .. }));
}

/// The voters are 0 to 2, of which 0 is the arbiter. The node 3 holds the key, and 4 waits for it.
fn with_a_held_key(
    seed: u64,
    voters_lease: Duration,
    holders_lease: Duration,
) -> Result<World, Violation> {
    let mut plan = Plan::quiet(seed, "complete:6", 0..3);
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
    excludes_only_by(Rule::IgnoreLateReport, |seed| {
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
