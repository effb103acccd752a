//! The elections by competing echo waves.

use std::time::Duration;

use hustings::protocol::{Algorithm, NodeId, Outcome, Spec};
use hustings::report::Happening;
use hustings::{Initiators, Report, Run, Verdict};
use tests::{refusal, verified};

use self::echo_adoption::Message::{Announce, Echo, Explore};
use super::by_hand::{Puppet, cost_by_rank};
use super::{Misled, many, on, watched};
use crate::graph::{echo_adoption, echo_extinction};
use crate::{EchoAdoption, EchoAll, EchoExtinction};

/// Runs in which a node may start although a wave has passed it.
fn with_late_starts(algorithm: impl Algorithm, topology: &str) -> Vec<Report> {
    let late = Misled { algorithm, spec: Spec::starts_when_reached, knows: |knows| knows };
    many(on(late, topology).stagger(Duration::from_millis(50))).collect()
}

/// The mean cost of a hundred runs, without their announcements.
fn mean_cost(run: Run) -> f64 {
    let summary = run.sweep(100).execute().unwrap();
    assert_eq!(summary.failures, []);
    summary.messages.mean - (summary.nodes - 1) as f64
}

#[test]
fn every_wave_of_echo_all_runs_to_its_end() {
    for k in [1, 2, 8, 30] {
        let run = on(EchoAll, "random:30,70").initiators(Initiators::Count(k));
        assert_eq!(verified(&run).messages.total as usize, 2 * 70 * k + 29);
    }
}

#[test]
fn echo_all_decides_only_when_slower_waves_need_the_node_no_more() {
    let mut served_after_announcement = 0;
    for seed in 0..100 {
        let run = on(EchoAll, "path:4").delay("exp:5ms".parse().unwrap()).seed(seed);
        let (mut announced, mut decided) = ([false; 4], [false; 4]);
        for event in watched(&run).1 {
            match event.what {
                Happening::Report(Outcome::Leader(_)) => decided[event.node] = true,
                Happening::Deliver(packet) => {
                    assert!(!decided[event.node], "{}", run.command_line());
                    served_after_announcement += u32::from(announced[event.node]);
                    announced[event.node] |= packet.kind == "announce";
                }
                _ => {}
            }
        }
    }
    assert!(served_after_announcement > 0, "no wave was ever slower than the announcement");
}

#[test]
fn a_start_behind_a_wave_gives_echo_all_two_leaders() {
    let reports = with_late_starts(EchoAll, "path:2");
    let second_leader = |why: &String| why.contains("several leaders") || why.contains("went back");
    assert!(reports.iter().flat_map(|report| &report.violations).any(second_leader));
}

#[test]
fn echo_all_refuses_more_waves_than_memory_would_hold() {
    let run = on(EchoAll, "complete:500");
    assert!(refusal(&run).contains("`--initiators 80`"), "{}", refusal(&run));
    assert!(run.initiators(Initiators::Count(80)).prepare().is_ok());
}

#[test]
fn a_start_behind_a_wave_breaks_extinction() {
    let reports = with_late_starts(EchoExtinction, "complete:3");
    for verdict in [Verdict::Violated, Verdict::Stalled] {
        assert!(reports.iter().any(|report| report.verdict == verdict), "never {verdict}");
    }
}

#[test]
fn extinction_costs_about_twice_e_times_the_harmonic_number() {
    let harmonic: f64 = (1..=64).map(|i| 1.0 / f64::from(i)).sum();
    let run = on(EchoExtinction, "random:64,600").delay("exp:5ms".parse().unwrap());
    let ratio = mean_cost(run) / (600.0 * harmonic);
    assert!((1.7..2.1).contains(&ratio), "{ratio}");
}

#[test]
fn adoption_saves_three_tenths_of_extinction_on_a_dense_graph() {
    let extinction = mean_cost(on(EchoExtinction, "random:64,600"));
    let adoption = mean_cost(on(EchoAdoption, "random:64,600"));
    assert!(adoption + 63.0 <= 0.7 * (extinction + 63.0), "{adoption} against {extinction}");
}

#[test]
fn lowest_tag_first_is_cubic_for_extinction_but_not_for_adoption() {
    let extinction = cost_by_rank(EchoExtinction, 64, |message| {
        use echo_extinction::Message::{Announce, Echo, Explore};
        let (Explore(tag) | Echo(tag) | Announce(tag)) = message;
        tag.0
    });
    let adoption = cost_by_rank(EchoAdoption, 64, |message| match message {
        Explore(tag) => tag.0,
        _ => 0,
    });
    assert_eq!([extinction - 63, adoption - 63], [129_087, 8_001]);
}

#[test]
fn the_order_of_echoes_leaves_no_trace_in_a_node() {
    let after = |ports: [usize; 2]| {
        let mut node = Puppet(EchoExtinction.node(NodeId(1)), 3);
        node.start();
        for port in ports {
            node.receive(port, echo_extinction::Message::Echo(NodeId(1)));
        }
        node.0
    };
    assert_eq!(after([0, 2]), after([2, 0]));
}

/// Node 1 of three ports, which has explored them all and then been conquered by 5 on port 0.
fn conquered() -> Puppet<echo_adoption::Node> {
    let mut node = Puppet(EchoAdoption.node(NodeId(1)), 3);
    node.start();
    assert_eq!(node.receive(0, Explore(NodeId(5))).sent, [], "it keeps its explorers");
    node
}

/// Without the reply, the far end of that link would wait for ever.
#[test]
fn adoption_answers_its_own_tag_on_a_link_that_has_not_carried_it() {
    assert_eq!(conquered().receive(1, Explore(NodeId(5))).sent, [(1, Explore(NodeId(5)))]);
}

/// The far end has settled that link too, and would not answer another explorer.
#[test]
fn equal_explorers_settle_a_link_although_the_tag_has_risen_since() {
    let mut node = Puppet(EchoAdoption.node(NodeId(1)), 3);
    node.receive(0, Explore(NodeId(5)));
    assert_eq!(node.receive(1, Explore(NodeId(9))).sent, [(0, Explore(NodeId(9)))]);
    assert_eq!(node.receive(2, Explore(NodeId(5))).sent, []);
    assert_eq!(node.receive(0, Echo).sent, [(1, Echo)]);
}

#[test]
fn a_loser_of_adoption_takes_the_leader_from_the_announcement_and_not_from_its_tag() {
    let mut node = conquered();
    node.receive(1, Echo);
    let finished = node.receive(2, Echo);
    assert_eq!((finished.sent, finished.reported), (vec![(0, Echo)], vec![]));
    assert!(node.receive(0, Announce(NodeId(9))).reported.contains(&Outcome::Leader(NodeId(9))));
}
