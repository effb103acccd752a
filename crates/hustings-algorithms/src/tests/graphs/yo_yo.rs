use hustings::protocol::Quantity;
use hustings::{Ids, Report};
use tests::verified;

use super::on;
use crate::YoYo;

fn rounds(report: &Report) -> u128 {
    report.bounds.iter().find(|check| check.quantity == Quantity::Peak("round")).unwrap().value
}

#[test]
fn one_source_prunes_the_whole_graph_in_one_round() {
    let report = verified(&on(YoYo, "complete:9"));
    assert_eq!((rounds(&report), report.messages.total), (1, 4 * 36 + 8));
    assert_eq!(report.messages.of_kind("prune"), 36 - 8);
}

/// Every other source of a ruler's marks survives a round.
#[test]
fn a_path_can_take_all_the_rounds_that_the_bound_allows() {
    let ids = Ids::List(vec![7, 1, 4, 2, 6, 3, 5]);
    assert_eq!(rounds(&verified(&on(YoYo, "path:7").ids(ids))), 3);
}
