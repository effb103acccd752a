//! For each thing that the collector checks, a broken algorithm that it catches.

use std::time::Duration;

use hustings::protocol::{Name, NodeId, Outcome, Promise, Quantity, Spec, Winner};
use hustings::{Delay, Elect, Ids, Initiators, ReadOptions, Run, Topology, Verdict};
use tests::{refusal, topology, verified};

use crate::scripted::{Cue, Ping, Scripted};

/// A run on the ring 1-2-3-4.
fn on_a_ring(algorithm: Scripted) -> Run {
    Run::new(algorithm).topology(topology("ring:4")).ids(Ids::Ascending).seed(1)
}

fn promising(promise: Promise) -> Spec {
    Spec::new("scripted").promise(promise)
}

fn election() -> Spec {
    promising(Promise::Leader(Winner::Highest))
}

#[track_caller]
fn assert_caught(run: Run, verdict: Verdict, reason: &str) {
    let report = run.inline().unwrap();
    assert_eq!((report.verdict, report.violations.as_slice()), (verdict, &[reason.to_owned()][..]));
}

#[test]
fn two_leaders() {
    let run = on_a_ring(Scripted::new(election(), |node, _, cx| cx.decide(NodeId(node.id.max(3)))));
    assert_caught(run, Verdict::Violated, "several leaders: nodes 3 and 4");
}

#[test]
fn no_leader() {
    let run = on_a_ring(Scripted::new(election(), |_, _, cx| cx.decide(NodeId(9))));
    assert_caught(run, Verdict::Violated, "no leader: node 1 decided for 9, which is no node's id");
    let run = on_a_ring(Scripted::new(election(), |_, _, cx| cx.report(Outcome::Follow)));
    assert_caught(run, Verdict::Violated, "no leader: no surviving node leads");
    let run = on_a_ring(Scripted::new(election(), |_, _, _| {}));
    assert_caught(run, Verdict::Stalled, "nodes 1, 2, 3 and 4 never decided");
}

#[test]
fn a_leader_that_has_crashed() {
    let run = on_a_ring(Scripted::new(election(), |_, _, cx| cx.decide(NodeId(4))));
    _ = verified(&run.clone().crash(2, Duration::ZERO));
    let reason = "no leader: node 1 decided for 4, which has crashed";
    assert_caught(run.crash(4, Duration::ZERO), Verdict::Violated, reason);
}

#[test]
fn the_wrong_leader() {
    let run = on_a_ring(Scripted::new(election(), |_, _, cx| cx.decide(NodeId(3))));
    let reason = "the wrong leader: node 3 leads, but the highest id is 4";
    assert_caught(run.clone(), Verdict::Violated, reason);
    let reason = "the wrong leader: node 2 leads, but the lowest id is 1";
    assert_caught(run.elect(Elect::Lowest), Verdict::Violated, reason);

    for (winner, reason) in [
        (Winner::HighestInitiator, "the highest initiator is 3"),
        (Winner::LowestInitiator, "the lowest initiator is 1"),
        (Winner::AnyInitiator, "is no initiator"),
    ] {
        let algorithm = Scripted::new(promising(Promise::Leader(winner)), |_, cue, cx| {
            cx.decide(NodeId(4));
            if cue == Cue::Start {
                cx.send_all(Ping(0));
            }
        });
        let run = on_a_ring(algorithm).initiators(Initiators::Ids(vec![1, 3]));
        assert_caught(
            run,
            Verdict::Violated,
            &format!("the wrong leader: node 4 leads, but {reason}"),
        );
    }
}

#[test]
fn a_node_never_told() {
    let run = on_a_ring(Scripted::new(election(), |node, _, cx| {
        if node.id != 2 {
            cx.decide(NodeId(4));
        }
    }));
    assert_caught(run, Verdict::Stalled, "node 2 never decided");
}

#[test]
fn a_node_told_wrongly() {
    let run = on_a_ring(Scripted::new(election(), |node, _, cx| {
        cx.decide(NodeId(if node.id == 2 { 3 } else { 4 }));
    }));
    assert_caught(run, Verdict::Violated, "disagreement: node 2 decided for 3, and another for 4");
}

#[test]
fn a_change_of_mind_unless_only_the_last_word_counts() {
    let fickle = |spec| {
        on_a_ring(Scripted::new(spec, |node, _, cx| {
            cx.decide(NodeId(node.id.max(3)));
            cx.decide(NodeId(4));
        }))
    };
    assert_caught(
        fickle(election()),
        Verdict::Violated,
        "nodes 1, 2 and 3 went back on a decision",
    );
    _ = verified(&fickle(promising(Promise::EventualLeader(Winner::Highest))));
}

#[test]
fn a_cycle_and_a_forest() {
    let run = on_a_ring(Scripted::new(promising(Promise::SpanningTree), |node, _, cx| {
        cx.report(Outcome::Parent(node.port_to(node.id % 4 + 1)));
    }));
    assert_caught(run, Verdict::Violated, "the tree has a cycle, through nodes 1 and 4");
    let run = on_a_ring(Scripted::new(promising(Promise::SpanningTree), |node, _, cx| {
        cx.report(Outcome::Parent(node.port_to(4)));
    }));
    assert_caught(run, Verdict::Violated, "the tree is a forest of 2");
}

#[test]
fn a_tree_that_is_not_minimal() {
    let file = tempfile::Builder::new().suffix(".txt").tempfile().unwrap();
    std::fs::write(&file, "a b 1\nb c 2\nc d 30\nd a 4\n").unwrap();
    let weighted = Topology::read(&file, &ReadOptions::default()).unwrap();
    let run = on_a_ring(Scripted::new(promising(Promise::MinimumSpanningTree), |node, _, cx| {
        cx.report(Outcome::Parent(node.port_to(node.id + 1)));
    }));
    let reason = "the tree is not minimal: it weighs 33, not 7";
    assert_caught(run.clone().topology(weighted), Verdict::Violated, reason);

    // The crash of a leaf does not excuse the others.
    std::fs::write(&file, "a b 1\nb c 2\nc d 30\nd b 4\n").unwrap();
    let run = run.topology(Topology::read(&file, &ReadOptions::default()).unwrap());
    let reason = "the tree is not minimal: it weighs 32, not 6";
    assert_caught(run.crash(1, Duration::from_secs(1)), Verdict::Violated, reason);
}

#[test]
fn a_link_never_used() {
    let run = on_a_ring(Scripted::new(promising(Promise::EveryLinkUsed), |node, cue, cx| {
        cx.send_each(node.port_to(node.id + 1).filter(|_| cue == Cue::Start), Ping(0));
    }));
    assert_caught(run, Verdict::Violated, "no message crossed link 1-4");
}

#[test]
fn names_that_clash_or_leave_gaps() {
    let run = on_a_ring(Scripted::new(promising(Promise::DistinctNames), |node, _, cx| {
        cx.report(Outcome::Named(Name::Number(node.id % 3)));
    }));
    assert_caught(run, Verdict::Violated, "nodes 1 and 4 have the same name, 1");
    let run = on_a_ring(Scripted::new(promising(Promise::CompactNames), |node, _, cx| {
        cx.report(Outcome::Named(Name::Number(node.id)));
    }));
    assert_caught(run, Verdict::Violated, "node 4 is named 4, not 0 to 3");
}

#[test]
fn a_cost_outside_its_bound() {
    // Each node sends a ping round the whole ring: 16 messages, in 4 delays.
    let tour = Scripted::new(Spec::new("tour"), |node, cue, cx| {
        let hops = if let Cue::Ping(_, hops) = cue { hops } else { 0 };
        match hops {
            4 => cx.decide(NodeId(4)),
            _ => cx.send_each(node.port_to(node.id % 4 + 1), Ping(hops + 1)),
        }
        cx.report(Outcome::Measure("hops", hops));
    });
    let held_to = |bound| on_a_ring(tour.clone().bound(bound)).delay("fixed:1ms".parse().unwrap());
    for (quantity, value) in [
        (Quantity::Messages, 16_u64),
        (Quantity::Kind("ping"), 16),
        (Quantity::TimeFromFirstStart, 4),
        (Quantity::TimeFromLastStart, 4),
        (Quantity::Peak("hops"), 4),
    ] {
        _ = verified(&held_to(quantity.exactly(value)));
        let over = format!("{quantity}: {value}, where the bound is at most {}", value - 1);
        assert_caught(held_to(quantity.at_most(value - 1)), Verdict::Violated, &over);
        let under = format!("{quantity}: {value}, where the bound is exactly {}", value + 1);
        assert_caught(held_to(quantity.exactly(value + 1)), Verdict::Violated, &under);
    }
}

#[test]
fn a_bound_on_what_never_occurs() {
    let pings = |spec, quantity: Quantity| {
        let algorithm = Scripted::new(spec, |_, cue, cx| {
            if cue == Cue::Start {
                cx.send_all(Ping(0));
            }
        });
        on_a_ring(algorithm.bound(quantity.at_most(99_u8)))
    };
    let spec = || Spec::new("pings");
    let misspelt = "a bound names the kind `pnig`, but the run sent only kind ping; \
                    correct it, or list it in `Spec::optional_kinds`";
    for quantity in [Quantity::Kind("pnig"), Quantity::Kinds(&["ping", "pnig"])] {
        assert_caught(pings(spec(), quantity), Verdict::Violated, misspelt);
        _ = verified(&pings(spec().optional_kinds(&["pnig"]), quantity));
    }
    for quantity in [Quantity::Peak("hops"), Quantity::TimeFromLastStart] {
        let reason =
            format!("the bound on {quantity}: no node reported anything to check against it");
        assert_caught(pings(spec(), quantity), Verdict::Violated, &reason);
    }
    let untimed = pings(spec(), Quantity::TimeFromLastStart).delay(Delay::None);
    assert!(verified(&untimed).not_verified[0].contains("no message delays"));
}

#[test]
fn a_spec_that_promises_nothing() {
    let idle = on_a_ring(Scripted::new(Spec::new("idle"), |_, _, _| {}));
    assert!(refusal(&idle).contains("idle promises nothing"));
}

#[test]
fn a_promise_that_nobody_is_left_to_break() {
    let (soon, only_the_first) = (Duration::from_millis(1), || Initiators::Ids(vec![1]));
    let idle = |promise| on_a_ring(Scripted::new(promising(promise), |_, _, _| {}));
    let all_down = (1..=4).fold(idle(Promise::Exclusion), |run, id| run.crash(id, soon));
    assert_caught(all_down, Verdict::Violated, "every node has crashed");
    let unstarted = idle(Promise::Exclusion).initiators(only_the_first()).crash(1, Duration::ZERO);
    assert_caught(unstarted, Verdict::Stalled, "no node started");

    let starters = idle(Promise::Rendezvous).initiators(Initiators::Ids(vec![1, 2]));
    let reason = "nodes 1 and 2 never met the other starter";
    assert_caught(starters.crash(1, soon).crash(2, soon), Verdict::Stalled, reason);

    let asks = promising(Promise::EveryRequestServed);
    let asks = on_a_ring(Scripted::new(asks, |_, _, cx| cx.report(Outcome::Hungry)));
    let reason = "node 1 crashed while hungry, and no survivor asked";
    assert_caught(asks.initiators(only_the_first()).crash(1, soon), Verdict::Stalled, reason);
}
