//! News from the starters: to every node, or to each other.

use crate::Findings;
use crate::judge::{Scene, listed};

pub(crate) fn informs_all(scene: Scene<'_>, findings: &mut Findings) {
    scene.all_have(
        |standing| standing.learned().informed.is_some(),
        "heard the broadcast",
        findings,
    );
    no_wavering(scene, "heard different payloads", findings);
    let source = scene.standings.iter().find(|standing| standing.started);
    let Some(sent) = source.and_then(|source| source.learned().informed) else { return };
    findings.violations.extend(scene.survivors().find_map(|(_, id, standing)| {
        let heard = standing.learned().informed.filter(|&heard| heard != sent)?;
        Some(format!("node {id} heard {heard}, but the source sent {sent}"))
    }));
}

pub(crate) fn starters_meet(scene: Scene<'_>, findings: &mut Findings) {
    let done = |standing: &crate::Standing| !standing.started || standing.learned().met.is_some();
    scene.all_have(done, "met the other starter", findings);
    no_wavering(scene, "met more than one node", findings);
    let is_starter = |id| {
        let mut nodes = scene.network.ids().iter().zip(scene.standings);
        nodes.any(|(&other, standing)| other == id && standing.started)
    };
    findings.violations.extend(scene.survivors().find_map(|(_, id, standing)| {
        let met = standing.learned().met?;
        if !standing.started {
            return Some(format!("node {id} met {met}, but is no starter"));
        }
        (met == id || !is_starter(met))
            .then(|| format!("node {id} took {met} for the other starter"))
    }));
}

/// Without this, a right report would hide a wrong one before it.
fn no_wavering(scene: Scene<'_>, did: &str, findings: &mut Findings) {
    let fickle = scene.survivors().filter(|node| node.2.learned().wavered).map(|node| node.1);
    if fickle.clone().next().is_some() {
        findings.violations.push(format!("{} {did}", listed("node", fickle)));
    }
}
