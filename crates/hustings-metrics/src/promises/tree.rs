//! A spanning tree, and the minimum one.

use hustings_topology::Link;
use petgraph::unionfind::UnionFind;

use crate::scene::Scene;
use crate::{Cause, Findings};

pub(crate) fn spanning(scene: Scene<'_>, findings: &mut Findings) {
    verified(scene, findings);
}

pub(crate) fn minimum(scene: Scene<'_>, findings: &mut Findings) {
    let Some(tree) = verified(scene, findings) else { return };
    // All minimum spanning trees have the same weights, so no sum need be trusted to round well.
    let mut weights: Vec<f64> = tree.iter().map(|link| link.weight).collect();
    weights.sort_unstable_by(f64::total_cmp);
    let least = kruskal(scene);
    if weights != least {
        let [weight, least] = [weights, least].map(|weights| weights.iter().sum::<f64>());
        findings.violate(
            Cause::NotMinimal,
            format!("the tree is not minimal: it weighs {weight}, not {least}"),
        );
    }
}

/// The links from survivors to their parents, each once, or what is wrong with one.
pub(crate) fn links(scene: Scene<'_>) -> Result<Vec<Link>, String> {
    let Scene { network, standings, .. } = scene;
    let mut links = Vec::with_capacity(network.nodes());
    for (node, id, standing) in scene.survivors() {
        let Some(Some(port)) = standing.parent else { continue };
        let Some(&far_end) = network.far_ends(node).get(port.index()) else {
            return Err(format!(
                "node {id} has no port {}, its parent's",
                port.index(),
                id = scene.network.name_of(id)
            ));
        };
        let parent = &standings[far_end.node()];
        if parent.crashed {
            return Err(format!(
                "the tree is broken: the parent of node {id} has crashed",
                id = scene.network.name_of(id)
            ));
        }
        let named_already = far_end.node() < node && parent.parent == Some(Some(far_end.port()));
        if !named_already {
            links.push(network.link(node, port));
        }
    }
    Ok(links)
}

fn verified(scene: Scene<'_>, findings: &mut Findings) -> Option<Vec<Link>> {
    if !scene.ended {
        return None;
    }
    let complete = scene.all_have(
        |standing| standing.parent.is_some(),
        Cause::NoParent,
        "never joined the tree",
        findings,
    );
    let tree = links(scene).and_then(|links| {
        let mut parts = UnionFind::new(scene.network.nodes());
        if let Some(link) = links.iter().find(|link| !joins(&mut parts, link)) {
            let [a, b] = link.ends.map(|end| scene.network.ids()[end.node()]);
            return Err(format!(
                "the tree has a cycle, through nodes {a} and {b}",
                a = scene.network.name_of(a),
                b = scene.network.name_of(b)
            ));
        }
        match scene.survivors().count() - links.len() {
            trees if complete && trees > 1 => Err(format!("the tree is a forest of {trees}")),
            _ => Ok(links),
        }
    });
    tree.map_err(|flaw| findings.violate(Cause::BrokenTree, flaw)).ok().filter(|_| complete)
}

/// The weights in a minimum spanning tree of the survivors, in order.
fn kruskal(Scene { network, standings, .. }: Scene<'_>) -> Vec<f64> {
    let is_up = |link: &Link| link.ends.iter().all(|end| !standings[end.node()].crashed);
    let mut links: Vec<Link> = network.links().filter(is_up).collect();
    links.sort_unstable_by(|a, b| a.weight.total_cmp(&b.weight));
    let mut parts = UnionFind::new(network.nodes());
    links.iter().filter(|link| joins(&mut parts, link)).map(|link| link.weight).collect()
}

/// Joins the parts at the ends of `link`, and says whether they were two.
fn joins(parts: &mut UnionFind<usize>, link: &Link) -> bool {
    parts.union(link.ends[0].node(), link.ends[1].node())
}
