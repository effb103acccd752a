//! News from the starters: to every node, or to each other.

use crate::Findings;
use crate::judge::Scene;

pub(crate) fn informs_all(scene: Scene<'_>, findings: &mut Findings) {
    scene.all_have(|standing| standing.informed.is_some(), "heard the broadcast", findings);
    let source = scene.standings.iter().find(|standing| standing.started);
    let Some(sent) = source.and_then(|source| source.informed) else { return };
    findings.violations.extend(scene.survivors().find_map(|(_, id, standing)| {
        let heard = standing.informed.filter(|&heard| heard != sent)?;
        Some(format!("node {id} heard {heard}, but the source sent {sent}"))
    }));
}

pub(crate) fn starters_meet(scene: Scene<'_>, findings: &mut Findings) {
    let done = |standing: &crate::Standing| !standing.started || standing.met.is_some();
    scene.all_have(done, "met the other starter", findings);
    let is_starter = |id| {
        let mut nodes = scene.network.ids().iter().zip(scene.standings);
        nodes.any(|(&other, standing)| other == id && standing.started)
    };
    findings.violations.extend(scene.survivors().find_map(|(_, id, standing)| {
        let met = standing.met.filter(|&met| met == id || !is_starter(met))?;
        Some(format!("node {id} took {met} for the other starter"))
    }));
}
