//! For each promise about outputs, and for mutual exclusion, a protocol that breaks it.

use std::time::Duration;

use hustings::protocol::{
    Algorithm, Context, Input, NodeId, Outcome, Port, Promise, Protocol, Spec, Value,
};
use hustings::{Ids, Run};
use tests::verified;

use crate::checking::{on, states, violated};
use crate::scripted::{Cue, Ping, Scripted};

const MS: Duration = Duration::from_millis(1);

/// What a node puts out when it has this input and has heard that of its neighbour, if it has.
type Rule = fn(u64, Option<u64>) -> Option<u64>;

/// Two nodes tell each other their inputs.
#[derive(Clone)]
struct Exchange(&'static [Promise], Rule);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons, reason = "both nodes share one rule")]
struct Node(u64, Rule);

impl Protocol for Node {
    type Message = Ping;

    fn start(&mut self, cx: &mut Context<'_, Ping>) {
        cx.send_all(Ping(self.0));
        self.1(self.0, None).inspect(|output| cx.output(output));
    }

    fn receive(&mut self, _: Port, Ping(other): Ping, cx: &mut Context<'_, Ping>) {
        self.1(self.0, Some(other)).inspect(|output| cx.output(output));
    }
}

impl Algorithm for Exchange {
    type Knows = (NodeId, Input);
    type Node = Node;

    fn spec(&self) -> Spec {
        let spec = Spec::new("exchange").starters(hustings::protocol::Starters::All);
        self.0.iter().copied().fold(spec, Spec::promise)
    }

    fn node(&self, (_, Input(input)): Self::Knows) -> Node {
        Node(input.read().unwrap(), self.1)
    }
}

const SAFE: &[Promise] = &[Promise::Agreement, Promise::Validity];
const LIVE: &[Promise] = &[Promise::Agreement, Promise::Validity, Promise::Termination];
const LEAST: Rule = |own, other| Some(own.min(other?));

fn pair(algorithm: &Exchange) -> Run {
    on(algorithm.clone(), "path:2").ids(Ids::Ascending).inputs([7, 8])
}

#[track_caller]
fn assert_caught(algorithm: Exchange, adjust: fn(Run) -> Run, violation: &str) {
    let report = adjust(pair(&algorithm)).inline().unwrap();
    assert!(report.violations[0].contains(violation), "{:?}", report.violations);
    violated(algorithm.clone(), adjust(pair(&algorithm)).check(), violation);
}

#[test]
fn the_least_input_keeps_all_three_promises() {
    let run = pair(&Exchange(LIVE, LEAST));
    assert_eq!(verified(&run).outputs.unwrap(), [Some(Value::new(&7)), Some(Value::new(&7))]);
    states(run.check());
}

#[test]
fn outputs_that_differ_change_or_are_made_up() {
    assert_caught(
        Exchange(SAFE, |own, _| Some(own)),
        |run| run,
        "node 1 put out 7, and node 2 put out 8",
    );
    let hasty: Rule = |own, other| (own == 8).then(|| other.unwrap_or(own));
    assert_caught(Exchange(SAFE, hasty), |run| run, "node 2 put out both 7 and 8");
    assert_caught(Exchange(SAFE, |_, _| Some(2)), |run| run, "put out 2, which is no node's input");
    let corrected: Rule = |_, other| other.or(Some(0));
    assert_caught(Exchange(&[Promise::Validity], corrected), |run| run, "put out 0, which is no");
}

#[test]
fn an_output_survives_a_crash() {
    // Node 2 puts out its own input and crashes, and node 1 then puts out another.
    let split: Rule = |own, other| (own == 8 || other.is_some()).then_some(own);
    let report = pair(&Exchange(SAFE, split)).crash(2, MS / 2).inline().unwrap();
    assert_eq!(report.violations, ["no agreement: node 1 put out 7, and node 2 put out 8"]);
}

#[test]
fn only_termination_asks_every_live_node_for_an_output() {
    let one: Rule = |own, _| (own == 7).then_some(own);
    _ = verified(&pair(&Exchange(SAFE, one)));
    _ = verified(&pair(&Exchange(LIVE, one)).crash(2, MS));
    assert_caught(Exchange(LIVE, one), |run| run, "node 2 never gave an output");
}

#[test]
fn a_protocol_that_never_gives_an_output_fails_its_sweep_and_its_check() {
    let run = pair(&Exchange(SAFE, |_, _| None));
    assert_eq!(
        verified(&run).not_verified,
        ["agreement: no node gave an output", "validity: no node gave an output"]
    );
    let (summary, findings) =
        (run.clone().sweep(5).execute().unwrap(), run.check().execute().unwrap());
    assert!(!summary.is_ok() && !findings.is_ok());
    assert!(findings.violations[0].starts_with("no run gave an output"));
    assert_eq!(summary.failures[0].violations, findings.violations);
}

#[test]
fn inputs_are_drawn_apart_from_the_ids_and_must_fit() {
    let run = on(Exchange(&[Promise::Termination], |_, _| None), "ring:300");
    let inputs = |seed| {
        Vec::from_iter(
            verified(&run.clone().seed(seed)).inputs.iter().map(|it| it.read::<u64>().unwrap()),
        )
    };
    let mut first = inputs(1);
    assert_ne!(first, inputs(2));
    first.sort_unstable();
    assert!(first[0] > 300 && first.len() == 300 && first.windows(2).all(|pair| pair[0] < pair[1]));
    for count in [299, 301] {
        assert!(
            run.clone()
                .inputs(0..count)
                .inline()
                .unwrap_err()
                .to_string()
                .contains("for 300 nodes")
        );
    }
}

#[test]
fn mutex_counts_nodes_that_are_no_neighbours() {
    // The ends of a path eat, and the node between them does not.
    let ends = |promise| {
        Scripted::new(Spec::new("toy").promise(promise), |node, cue, cx| match cue {
            Cue::Start if node.id != 2 => {
                cx.report(Outcome::Eating);
                cx.set_timer(MS);
            }
            _ => cx.report(Outcome::Thinking),
        })
    };
    let run = |promise| on(ends(promise), "path:3").ids(Ids::Ascending);
    _ = verified(&run(Promise::Exclusion));
    assert_eq!(
        run(Promise::Mutex).inline().unwrap().violations,
        ["nodes 1 and 3 eat at the same time"]
    );
    violated(ends(Promise::Mutex), run(Promise::Mutex).check(), "eat at the same time");
    _ = verified(&run(Promise::Mutex).start(1, Duration::ZERO).start(3, 2 * MS));
}
