//! Broadcast and rendezvous: every node hears from the source, or two starters find each other.

use crate::scene::Scene;
use crate::{Cause, Findings, Standing};

pub(crate) fn informs_all(scene: Scene<'_>, findings: &mut Findings) {
    let payload = |standing: &Standing| standing.learned().informed;
    scene.all_have(
        |standing| payload(standing).is_some(),
        Cause::Uninformed,
        "never heard the broadcast",
        findings,
    );
    no_wavering(scene, "heard different payloads", findings);
    let Some((_, source, standing)) = scene.nodes().find(|node| node.2.started) else { return };
    findings.violate(
        Cause::WrongPayload,
        scene.nodes().find_map(|(_, id, other)| {
            let heard = payload(other)?;
            match payload(standing) {
                Some(sent) if sent == heard => None,
                Some(sent) => Some(format!(
                    "node {id} heard {heard}, but the source sent {sent}",
                    id = scene.network.name_of(id)
                )),
                None => (scene.ended && standing.crashed).then(|| {
                    format!(
                        "node {id} heard {heard}, which node {source} never reported",
                        id = scene.network.name_of(id),
                        source = scene.network.name_of(source)
                    )
                }),
            }
        }),
    );
}

/// A starter that has crashed is not excused: without it there is no meeting.
pub(crate) fn starters_meet(scene: Scene<'_>, findings: &mut Findings) {
    if scene.ended {
        let alone = scene.named(|standing| standing.started && standing.learned().met.is_none());
        findings
            .stall(Cause::Unmet, alone.map(|nodes| format!("{nodes} never met the other starter")));
    }
    no_wavering(scene, "met more than one node", findings);
    let is_starter = |id| scene.nodes().any(|(_, other, standing)| other == id && standing.started);
    findings.violate(
        Cause::WrongMeeting,
        scene.nodes().find_map(|(_, id, standing)| {
            let met = standing.learned().met?;
            if !standing.started {
                return Some(format!(
                    "node {id} met {met}, but is no starter",
                    id = scene.network.name_of(id),
                    met = scene.network.name_of(met)
                ));
            }
            (met == id || !is_starter(met)).then(|| {
                format!(
                    "node {id} took {met} for the other starter",
                    id = scene.network.name_of(id),
                    met = scene.network.name_of(met)
                )
            })
        }),
    );
}

/// Without this, a right report would hide a wrong one before it.
fn no_wavering(scene: Scene<'_>, did: &str, findings: &mut Findings) {
    let fickle = scene.named(|standing| standing.learned().wavered);
    findings.violate(Cause::Wavering, fickle.map(|nodes| format!("{nodes} {did}")));
}
