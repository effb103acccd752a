use hustings::protocol::{Algorithm, NodeId, Outcome};
use hustings::report::Happening;
use hustings::{AnyAlgorithm, Initiators, Links, Verdict};
use tests::{refusal, verified};

use super::by_hand::Puppet;
use super::{on, verify_varied, watched};
use crate::Tree;
use crate::graph::tree::Message;

#[test]
fn each_phase_costs_what_the_theorem_says() {
    for (n, k) in [(2, 1), (2, 2), (40, 1), (40, 7), (40, 40)] {
        let run = on(Tree::default(), &format!("tree:{n}")).initiators(Initiators::Count(k));
        let messages = verified(&run.links(Links::Reorder)).messages;
        let counts =
            ["explode", "contract", "announce"].map(|kind| messages.of_kind(kind) as usize);
        assert_eq!(counts, [n + k - 2, n, n - 2]);
        assert_eq!(messages.total as usize, 3 * n + k - 4);
    }
    assert_eq!(verified(&on(Tree::default(), "tree:1")).messages.total, 0);
}

#[test]
fn a_contract_that_overtakes_the_explode_wakes_the_sleeper() {
    let mut node = Puppet(Tree::default().node(NodeId(5)), 3);
    let woken = node.receive(1, Message::Contract(NodeId(9)));
    assert_eq!(woken.sent, [(0, Message::Explode), (2, Message::Explode)]);
    assert_eq!(node.receive(1, Message::Explode).sent, []);
    let saturated = node.receive(0, Message::Contract(NodeId(7)));
    assert_eq!(saturated.sent, [(2, Message::Contract(NodeId(9)))]);
}

#[test]
fn a_leaf_contracts_before_it_looks_at_what_woke_it() {
    let step = Puppet(Tree::default().node(NodeId(5)), 1).receive(0, Message::Contract(NodeId(9)));
    assert_eq!(step.sent, [(0, Message::Contract(NodeId(5)))]);
    assert_eq!(step.reported, [Outcome::Leader(NodeId(9))]);
}

#[test]
fn merging_saves_a_message_for_each_initiating_leaf() {
    let merged = verified(&on(Tree::default().merge(true), "star:20"));
    assert_eq!(merged.messages.total, 4 * 20 - 4 - 19);
}

#[test]
fn two_nodes_learn_that_all_know_and_only_once_all_do() {
    for seed in 0..200 {
        let run = on(Tree::default().acknowledge(true), &format!("tree:{}", 2 + seed % 9));
        let run = run.links(Links::Reorder).delay("exp:5ms".parse().unwrap()).seed(seed);
        let (report, events) = watched(&run);
        let acknowledged: Vec<bool> = events
            .iter()
            .filter_map(|event| match &event.what {
                Happening::Report(outcome) => Some(*outcome == Outcome::Measure("acknowledged", 1)),
                _ => None,
            })
            .collect();
        let expected = [vec![false; report.nodes], vec![true; 2]].concat();
        assert_eq!(acknowledged, expected, "{}", run.command_line());
    }
}

#[test]
fn every_choice_of_options_is_verified() {
    for (merge, acknowledge) in [(true, false), (false, true), (true, true)] {
        verify_varied(Tree::default().merge(merge).acknowledge(acknowledge));
    }
}

#[test]
fn options_are_set_by_name_too() {
    let tree = AnyAlgorithm::from(Tree::default());
    let both = tree.set("merge", "true").unwrap().set("acknowledge", "true").unwrap();
    assert_eq!(both.spec(), Tree::default().merge(true).acknowledge(true).spec());
    assert!(tree.set("merge", "perhaps").unwrap_err().fix().contains("`true` or `false`"));
}

#[test]
fn a_cycle_is_refused_since_it_never_contracts() {
    let run = on(Tree::default(), "ring:5");
    assert!(refusal(&run).contains("tree:5"), "{}", refusal(&run));
    assert_eq!(run.unchecked().inline().unwrap().verdict, Verdict::Stalled);
}
