//! Exactly one leader, known to all, and the right one.

use hustings_core::{NodeId, Winner};

use crate::scene::{Scene, listed};
use crate::standing::Decision;
use crate::{Cause, Findings, Standing};

/// The surviving nodes that take themselves to lead: index and id.
pub(crate) fn leaders(scene: Scene<'_>) -> impl Iterator<Item = (usize, NodeId)> + Clone {
    scene.survivors().filter_map(|(node, id, standing)| {
        let leads = [Some(Decision::Lead), Some(Decision::Leader(id))].contains(&standing.decision);
        leads.then_some((node, id))
    })
}

pub(crate) fn no_retraction(scene: Scene<'_>, findings: &mut Findings) {
    let fickle = scene.named(|standing| standing.retracted);
    findings
        .violate(Cause::Retraction, fickle.map(|nodes| format!("{nodes} went back on a decision")));
}

pub(crate) fn eventual(scene: Scene<'_>, winner: Winner, findings: &mut Findings) {
    if scene.ended {
        agreement(scene, winner, "ended without a leader", findings);
    }
}

pub(crate) fn one_leader(scene: Scene<'_>, winner: Winner, findings: &mut Findings) {
    let fickle = scene.standings.iter().any(|node| node.retracted && node.decision.is_none());
    let failed = if fickle { "ended without a leader" } else { "never decided" };
    agreement(scene, winner, failed, findings);
}

pub(crate) fn initiator_decides(scene: Scene<'_>, findings: &mut Findings) {
    let is_done = |standing: &Standing| !standing.started || standing.decision.is_some();
    let has_decided = scene.all_have(is_done, Cause::Undecided, "never decided", findings);
    consistency(scene, Winner::AnyInitiator, has_decided, findings);
}

/// Whether every survivor follows the rightful leader, so that the run could end here.
pub(crate) fn is_settled(scene: Scene<'_>, winner: Winner) -> bool {
    let Some((_, leader)) = leaders(scene).next() else { return false };
    let follows = |(_, id, standing): (usize, NodeId, &Standing)| {
        standing.decision == Some(Decision::Follow) || standing.leader(id) == Some(leader)
    };
    scene.survivors().all(follows)
        && wrong_winner(Scene { ended: true, ..scene }, leader, winner).is_none()
}

fn agreement(scene: Scene<'_>, winner: Winner, failed: &str, findings: &mut Findings) {
    let has_decided = |standing: &Standing| standing.decision.is_some();
    let all_decided = scene.all_have(has_decided, Cause::Undecided, failed, findings);
    consistency(scene, winner, all_decided, findings);
}

/// Judges the decisions that there are. If they are `complete`, one of them must be a leader's.
fn consistency(scene: Scene<'_>, winner: Winner, complete: bool, findings: &mut Findings) {
    let leaders = leaders(scene);
    if leaders.clone().nth(1).is_some() {
        let leaders = listed("node", leaders.map(|(node, _)| scene.network.name(node)));
        findings.violate(Cause::SeveralLeaders, format!("several leaders: {leaders}"));
    } else if let Some((_, leader)) = leaders.clone().next() {
        match dissent(scene, leader) {
            Some(dissent) => findings.violate(Cause::Disagreement, dissent),
            None => findings.violate(Cause::WrongLeader, wrong_winner(scene, leader, winner)),
        }
    } else if complete && scene.ended && scene.survivors().next().is_some() {
        findings.violate(Cause::NoLeader, no_leader(scene));
    } else if let Some((_, named)) = named_leaders(scene).next() {
        findings.violate(Cause::Disagreement, dissent(scene, named));
    }
}

/// Each survivor that has named a leader, with that leader.
fn named_leaders(scene: Scene<'_>) -> impl Iterator<Item = (NodeId, NodeId)> {
    scene.survivors().filter_map(|(_, id, standing)| match standing.decision {
        Some(Decision::Leader(named)) => Some((id, named)),
        _ => None,
    })
}

fn dissent(scene: Scene<'_>, leader: NodeId) -> Option<String> {
    let (id, named) = named_leaders(scene).find(|&(_, named)| named != leader)?;
    Some(format!(
        "disagreement: node {id} decided for {named}, and another for {leader}",
        id = scene.network.name_of(id),
        named = scene.network.name_of(named),
        leader = scene.network.name_of(leader)
    ))
}

fn no_leader(scene: Scene<'_>) -> String {
    let Some((id, named)) = named_leaders(scene).next() else {
        return "no leader: no surviving node leads".to_owned();
    };
    let why = match scene.network.ids().iter().position(|&id| id == named) {
        None => "which is no node's id",
        Some(node) if scene.standings[node].crashed => "which has crashed",
        Some(_) => "which does not lead",
    };
    format!(
        "no leader: node {id} decided for {named}, {why}",
        id = scene.network.name_of(id),
        named = scene.network.name_of(named)
    )
}

/// Who should win is settled only at the end, since nodes may yet start or crash.
fn wrong_winner(scene: Scene<'_>, leader: NodeId, winner: Winner) -> Option<String> {
    if !scene.ended {
        return None;
    }
    let everyone = scene.survivors().map(|(_, id, _)| id);
    let initiators = scene.survivors().filter(|node| node.2.started).map(|(_, id, _)| id);
    let is_initiator = initiators.clone().any(|id| id == leader);
    let no_initiator = || {
        format!(
            "the wrong leader: node {leader} leads, but is no initiator",
            leader = scene.network.name_of(leader)
        )
    };
    let (rightful, title) = match (winner, scene.network.is_mirrored()) {
        (Winner::Any, _) => return None,
        (Winner::AnyInitiator, _) => return (!is_initiator).then(no_initiator),
        (Winner::HighestCandidate, false) | (Winner::LowestCandidate, true) => {
            (initiators.chain([leader]).max(), "the highest initiator")
        }
        (Winner::HighestCandidate, true) | (Winner::LowestCandidate, false) => {
            (initiators.chain([leader]).min(), "the lowest initiator")
        }
        (Winner::Highest, false) | (Winner::Lowest, true) => (everyone.max(), "the highest id"),
        (Winner::Highest, true) | (Winner::Lowest, false) => (everyone.min(), "the lowest id"),
        (Winner::HighestInitiator, false) | (Winner::LowestInitiator, true) => {
            (initiators.max(), "the highest initiator")
        }
        (Winner::HighestInitiator, true) | (Winner::LowestInitiator, false) => {
            (initiators.min(), "the lowest initiator")
        }
    };
    let Some(rightful) = rightful else { return Some(no_initiator()) };
    (leader != rightful).then(|| {
        format!(
            "the wrong leader: node {leader} leads, but {title} is {rightful}",
            leader = scene.network.name_of(leader),
            rightful = scene.network.name_of(rightful)
        )
    })
}
