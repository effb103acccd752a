//! The parameters that exercises turn.

use hustings::algorithms::{ChangRoberts, ChordalLog, ChordalSqrt};
use hustings::{AnyAlgorithm, Ids, Links};

use crate::checking::{on, states};

#[test]
fn any_stride_elects_within_its_bound() {
    for algorithm in [AnyAlgorithm::from(ChordalSqrt), ChordalLog.into()] {
        for (n, stride) in [1, 2, 5, 12, 31].into_iter().flat_map(|n| (1..=n).map(move |w| (n, w)))
        {
            let run = on(algorithm.clone(), &format!("chordal:{n}"))
                .set("stride", &stride.to_string())
                .unwrap();
            let summary = run.links(Links::Reorder).sweep(20).execute().unwrap();
            assert!(summary.is_ok(), "{:?}", summary.failures[0]);
        }
        for stride in ["1", "n"] {
            states(on(algorithm.clone(), "chordal:3").set("stride", stride).unwrap().check());
        }
        assert!(on(algorithm, "chordal:5").set("stride", "2n").unwrap().prepare().is_err());
    }
}

#[test]
fn the_shortest_stride_lets_every_node_claim_every_other() {
    let run = on(ChordalSqrt, "chordal:40").set("stride", "1").unwrap();
    assert!(run.inline().unwrap().messages.total >= 40 * 39);
}

#[test]
fn ids_repeat_only_in_an_unchecked_run() {
    let run = on(ChangRoberts, "ring:4").ids(Ids::List(vec![5, 1, 5, 2]));
    assert!(run.prepare().unwrap_err().fix().contains("--unchecked"));
    let run = run.unchecked();
    assert_eq!(run.inline().unwrap().violations[0], "several leaders: nodes 5 and 5");
    assert!(!run.clone().sweep(3).execute().unwrap().is_ok());
    assert!(run.check().execute().unwrap().counterexample.is_some());
}
