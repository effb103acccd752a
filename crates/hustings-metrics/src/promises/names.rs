//! A name of its own for every node.

use std::collections::HashMap;

use hustings_core::Name;

use crate::scene::Scene;
use crate::{Cause, Findings, NodeName};

pub(crate) fn distinct(scene: Scene<'_>, findings: &mut Findings) {
    scene.all_have(
        |standing| standing.learned().name.is_some(),
        Cause::Unnamed,
        "never took a name",
        findings,
    );
    let mut owners = HashMap::new();
    findings.violate(
        Cause::SameName,
        scene.survivors().find_map(|(_, id, standing)| {
            let name = standing.learned().name.as_ref()?;
            let other = owners.insert(name, id)?;
            Some(format!(
                "nodes {other} and {id} have the same name, {}",
                NodeName::from(name),
                other = scene.network.name_of(other),
                id = scene.network.name_of(id)
            ))
        }),
    );
}

pub(crate) fn compact(scene: Scene<'_>, findings: &mut Findings) {
    distinct(scene, findings);
    let nodes = scene.network.nodes() as u64;
    findings.violate(
        Cause::NameOutOfRange,
        scene.survivors().find_map(|(_, id, standing)| match standing.learned().name.as_ref()? {
            Name::Number(number) if *number < nodes => None,
            name => Some(format!(
                "node {id} is named {}, not 0 to {}",
                NodeName::from(name),
                nodes - 1,
                id = scene.network.name_of(id)
            )),
        }),
    );
}
