//! One algorithm after another.

use hustings::protocol::{Algorithm, NodeId, Outcome};
use hustings::report::NodeName;
use hustings::{Initiators, Run};
use tests::{refusal, verified};

use super::by_hand::Puppet;
use super::{on, verify_varied};
use crate::graph::kkm::Traversal;
use crate::graph::{echo_extinction, tree};
use crate::then::node::Message::{First, Second};
use crate::{
    ChangRoberts, Echo, EchoAdoption, EchoAll, EchoExtinction, ElectionToTree, Ghs, ItaiRodehEcho,
    NameIntervals, NamePaths, Then, TimeSlice, Tree, TreeToElection,
};

#[test]
fn a_tree_costs_2e_more_than_an_election() {
    let messages = verified(&on(ElectionToTree::default(), "random:30,70")).messages;
    assert_eq!(messages.of_kind("explore") + messages.of_kind("echo"), 2 * 70);
    verify_varied(ElectionToTree::default().traversal(Traversal::Ring));
}

#[test]
fn an_election_costs_4n_minus_4_more_than_a_tree() {
    let initiator = Initiators::Ids(vec![3]);
    let tree = verified(&on(EchoExtinction, "random:30,70").initiators(initiator.clone()));
    let both = verified(&on(TreeToElection, "random:30,70").initiators(initiator));
    assert_eq!(both.messages.total - tree.messages.total, 4 * 30 - 4);
    assert_eq!([tree.leader, both.leader], [Some(3), Some(30)]);
}

#[test]
fn an_early_message_of_the_second_stage_is_held_until_the_first_ends() {
    use echo_extinction::Message::{Announce, Explore};
    let (own, root) = (NodeId(5), NodeId(9));
    let mut leaf = Puppet(TreeToElection.node((own, own)), 2);
    leaf.receive(1, First(Explore(root)));
    leaf.receive(0, First(Explore(root)));
    assert_eq!(leaf.receive(1, Second(tree::Message::Contract(root))).reported, []);

    let entered = leaf.receive(1, First(Announce(root)));
    let started = [tree::Message::Explode, tree::Message::Contract(own)];
    assert_eq!(entered.sent, started.map(|message| (1, Second(message))));
    assert_eq!(entered.reported.last(), Some(&Outcome::Leader(root)));
}

#[test]
fn echo_and_then_a_tree_election_has_a_leader_for_each_initiator() {
    let run = on(Then::on_tree(Echo, Tree::default()), "grid:4x4");
    assert_eq!(verified(&run).leader, Some(16));
    let run = run.initiators(Initiators::Count(2));
    assert!(refusal(&run).contains("--initiators 1"));
    assert_eq!(run.unchecked().inline().unwrap().leaders, 2);
}

#[test]
fn anonymous_nodes_run_an_election_by_ids_on_the_names_that_they_have_taken() {
    let naming = Then::from_leader(ItaiRodehEcho::default(), NameIntervals);
    let election = Then::with_names(naming, EchoAdoption);
    let report = verified(&on(election.clone(), "grid:5x5"));
    let leader = report.leader.unwrap() as usize;
    assert_eq!(report.names.unwrap()[leader], Some(NodeName::Number(24)));
    verify_varied(election);
}

#[test]
fn other_pairs_are_verified() {
    verify_varied(Then::on_tree(Ghs, Tree::default()));
    verify_varied(Then::on_tree(EchoAdoption, EchoExtinction));
    verify_varied(Then::from_leader(ChangRoberts, NamePaths));
    verify_varied(Then::from_leader(Tree::default(), Ghs));
}

#[test]
fn a_pair_that_does_not_fit_is_refused() {
    let cases = [
        (Run::new(Then::with_names(NamePaths, EchoAll)), "does not promise numbers"),
        (Run::new(Then::with_names(NameIntervals, Echo)), "wrong number of initiators"),
        (Run::new(Then::on_tree(Echo, ChangRoberts)), "oriented ring"),
        (Run::new(Then::from_leader(Echo, TimeSlice::default())), "cannot follow echo"),
    ];
    for (run, cause) in cases {
        assert!(refusal(&run).contains(cause), "{}", refusal(&run));
    }
}
