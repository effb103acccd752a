//! What nodes put out: the same value, one of the inputs, or whatever a judge asks for.

use std::collections::HashSet;

use hustings_core::{BreachKind, JudgeProgram, Value};
use serde::Serialize;

use crate::scene::Scene;
use crate::{Cause, Findings, Flaw, Standing};

/// A sentence quotes so many characters of a value.
const CHARS_SHOWN: usize = 60;

/// The beginning of `value`.
pub(crate) fn shown(value: &Value) -> String {
    let short = format!("{value:.CHARS_SHOWN$}");
    if short == value.to_string() { short } else { short + "…" }
}

/// Every output that any node has ever given, with that node. No crash excuses one.
fn all<'a>(scene: Scene<'a>) -> impl Iterator<Item = (usize, &'a Value)> {
    scene.nodes().flat_map(|(node, _, standing)| {
        standing.learned().history.outputs.iter().map(move |output| (node, output))
    })
}

pub(crate) fn agreement(scene: Scene<'_>, findings: &mut Findings) {
    let Some((first, value)) = all(scene).next() else { return };
    let Some((second, other)) = all(scene).find(|&(_, other)| other != value) else { return };
    let ([a, b], [value, other]) =
        ([first, second].map(|it| scene.network.name(it)), [value, other].map(shown));
    let words = match first == second {
        true => format!("no agreement: node {a} put out both {value} and {other}"),
        false => format!("no agreement: node {a} put out {value}, and node {b} put out {other}"),
    };
    findings.violate(Cause::NoAgreement, words);
}

pub(crate) fn validity(scene: Scene<'_>, findings: &mut Findings) {
    let inputs: HashSet<&Value> = scene.network.inputs().iter().collect();
    let invalid = all(scene).find(|(_, output)| !inputs.contains(output)).map(|(node, output)| {
        format!(
            "node {} put out {}, which is no node's input",
            scene.network.name(node),
            shown(output)
        )
    });
    findings.violate(Cause::Invalid, invalid);
}

pub(crate) fn termination(scene: Scene<'_>, findings: &mut Findings) {
    scene.all_have(|it| it.output().is_some(), Cause::NoOutput, "never gave an output", findings);
}

#[derive(Serialize)]
struct Call<'a> {
    call: &'static str,
    r#final: bool,
    links: Vec<[u64; 2]>,
    nodes: Vec<Node<'a>>,
}

#[derive(Serialize)]
struct Node<'a> {
    id: u64,
    up: bool,
    input: Option<&'a Value>,
    output: Option<&'a Value>,
}

/// What the `judge` finds wrong now.
pub(crate) fn judged(scene: Scene<'_>, judge: &dyn JudgeProgram) -> Vec<Flaw> {
    // A run asks only once something has changed, so a check must not ask before.
    let has_changed = |standing: &Standing| standing.output().is_some() || standing.has_crashed();
    if !scene.ended && !scene.standings.iter().any(has_changed) {
        return Vec::new();
    }
    let (ids, inputs) = (scene.network.ids(), scene.network.inputs());
    let links = scene.network.links().map(|link| link.ends.map(|end| ids[end.node()].0));
    let nodes = scene.nodes().map(|(node, id, standing)| Node {
        id: id.0,
        up: !standing.crashed,
        input: inputs.get(node),
        output: standing.output(),
    });
    let call = Call {
        call: "judge",
        r#final: scene.ended,
        links: links.collect(),
        nodes: nodes.collect(),
    };
    match judge.ask(&(serde_json::to_string(&call).expect("a call is plain data") + "\n")) {
        Ok(violations) => violations.into_iter().map(|words| Cause::Judged.told(words)).collect(),
        Err(failure) => vec![Cause::Breach(BreachKind::Judge).told(failure)],
    }
}
