//! Resources that neighbours share: never used by both, and granted in the end.

use hustings_core::Port;
use hustings_topology::Network;

use crate::scene::Scene;
use crate::standing::Appetite;
use crate::{Cause, Findings, Standing};

pub(crate) fn exclusion(scene: Scene<'_>, findings: &mut Findings) {
    let clash = |node| clash(scene.network, scene.standings, node);
    findings.violate(Cause::Clash, (0..scene.standings.len()).find_map(clash));
}

pub(crate) fn mutex(scene: Scene<'_>, findings: &mut Findings) {
    let mut eaters = scene.nodes().filter(|node| node.2.is_eating()).map(|node| node.0);
    let both = eaters.next().zip(eaters.next());
    findings.violate(Cause::Clash, both.map(|(a, b)| both_eat(scene.network, [a, b])));
}

pub(crate) fn both_eat(network: &Network, mut nodes: [usize; 2]) -> String {
    nodes.sort_by_key(|&node| network.ids()[node]);
    let [a, b] = nodes.map(|node| network.name(node));
    format!("nodes {a} and {b} eat at the same time")
}

pub(crate) fn serves_all(scene: Scene<'_>, findings: &mut Findings) {
    if !scene.ended {
        return;
    }
    let hungry = scene.survivors().filter(|node| node.2.is_hungry()).count();
    let failed = if hungry == 1 { "was left hungry" } else { "were left hungry" };
    scene.all_have(|standing| !standing.is_hungry(), Cause::Hungry, failed, findings);
    // A request dies with its node, but then there must be another's to judge by.
    if !scene.survivors().any(|node| node.2.asked)
        && let Some(nodes) = scene.named(Standing::is_hungry)
    {
        findings
            .stall(Cause::NoMeal, format!("{nodes} crashed while hungry, and no survivor asked"));
    }
}

/// Exclusion and service alone are kept by nodes that never ask, or that stop asking.
pub(crate) fn every_starter_eats(scene: Scene<'_>, serves_all: bool, findings: &mut Findings) {
    let quitters = scene.named(|standing| standing.gave_up);
    findings.violate(
        Cause::GaveUp,
        quitters.map(|it| format!("{it} stopped being hungry without a meal")),
    );
    // A node that is still hungry is told of as that, if the algorithm `serves_all`.
    let is_excused = |standing: &Standing| !standing.started || serves_all && standing.is_hungry();
    scene.all_have(
        |it| it.ate || is_excused(it),
        Cause::NoMeal,
        "started, but never ate",
        findings,
    );
}

/// Tells of a neighbour that is using a link's resource together with `node`, if there is one.
pub(crate) fn clash(network: &Network, standings: &[Standing], node: usize) -> Option<String> {
    let uses = |node: usize, port| match &standings[node] {
        Standing { crashed: true, .. } => false,
        Standing { appetite: Appetite::Drinking(ports), .. } => ports.binary_search(&port).is_ok(),
        Standing { appetite, .. } => *appetite == Appetite::Eating,
    };
    let mut links = Port::all(network.degree(node)).zip(network.far_ends(node));
    let (_, far) = links.find(|&(port, far)| uses(node, port) && uses(far.node(), far.port()))?;
    let (a, b) = (network.ids()[node], network.ids()[far.node()]);
    Some(format!(
        "nodes {} and {} use what they share at the same time",
        network.name_of(a.min(b)),
        network.name_of(a.max(b))
    ))
}
