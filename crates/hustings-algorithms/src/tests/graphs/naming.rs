use hustings::protocol::{Algorithm, Size};
use hustings::report::NodeName;
use hustings::{AnyAlgorithm, Initiators, Run, Verdict};
use tests::{refusal, verified};

use super::{Misled, linked, many, on, verify_varied};
use crate::{ItaiRodehEcho, NameIntervals, NamePaths};

#[test]
fn intervals_number_a_path_from_its_root() {
    let report = verified(&on(NameIntervals, "path:5").initiators(Initiators::Ids(vec![2])));
    let expected = [2, 1, 0, 3, 4].map(|name| Some(NodeName::Number(name)));
    assert_eq!((report.names.unwrap(), report.leader), (expected.to_vec(), Some(2)));
    assert_eq!(verified(&on(NameIntervals, "random:30,70")).messages.total, 2 * 70 + 2 * 29);
}

#[test]
fn paths_whose_digits_agree_are_different_names() {
    let twelve_children_each = linked((1..157).map(|node| ((node - 1) / 12, node)));
    let run = Run::new(NamePaths).topology(twelve_children_each).seed(1);
    let names = verified(&run.initiators(Initiators::Ids(vec![0]))).names.unwrap();
    for path in [[1, 11], [11, 1]] {
        assert!(names.contains(&Some(NodeName::Path(path.into()))), "{path:?}");
    }
}

#[test]
fn paths_are_refused_on_a_deep_network_but_not_on_a_wide_one() {
    assert!(refusal(&on(NamePaths, "path:20000")).contains("name-intervals"));
    assert!(on(NamePaths, "star:20000").prepare().is_ok());
}

#[test]
fn naming_needs_one_root() {
    for run in [on(NameIntervals, "ring:6"), on(NamePaths, "ring:6")] {
        let run = run.initiators(Initiators::Count(2));
        assert!(refusal(&run).contains("--initiators 1"));
        let violations = run.unchecked().inline().unwrap().violations;
        assert!(violations.iter().any(|why| why.contains("the same name")), "{violations:?}");
    }
}

#[test]
fn ties_cost_rounds_but_never_a_second_leader() {
    let coins = ItaiRodehEcho::default().range(2);
    verify_varied(coins);
    let rounds = |algorithm, topology| {
        on(algorithm, topology).sweep(500).execute().unwrap().rounds.unwrap().mean
    };
    // Two nodes tie with chance 1/2, so the rounds are geometric with mean 2.
    assert!((1.8..2.2).contains(&rounds(ItaiRodehEcho::default(), "path:2")));
    assert!(rounds(ItaiRodehEcho::default(), "grid:8x8") < 2.0);
    assert!(rounds(coins, "grid:8x8") > 3.0);
}

#[test]
fn an_understated_size_gives_two_leaders_or_no_end() {
    let algorithm = ItaiRodehEcho::default();
    let halved = Misled { algorithm, spec: |spec| spec, knows: |Size(n)| Size(n / 2) };
    let reports: Vec<_> = many(on(halved, "ring:4").budget(1000)).collect();
    assert!(reports.iter().any(|report| report.leaders == 2));
    assert!(reports.iter().any(|report| report.verdict == Verdict::OutOfBudget));
}

#[test]
fn a_range_that_cannot_break_a_tie_is_refused() {
    let algorithm = AnyAlgorithm::from(ItaiRodehEcho::default());
    let one = algorithm.set("range", "1").unwrap();
    assert!(refusal(&Run::new(one.clone())).contains("never break a tie"));
    assert_eq!(one.set("range", "n").unwrap().spec(), ItaiRodehEcho::default().spec());
    assert!(algorithm.set("range", "-3").is_err());
}
