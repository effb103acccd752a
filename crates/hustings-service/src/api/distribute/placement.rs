//! Which node should hold which key: rendezvous hashing, with a cap on each node's share.
//!
//! Each key goes to the node that scores highest for it, of those that have room. A score depends
//! on that key and that node alone, so when a node comes or goes, few keys move other than its own
//! share. Nodes of different releases must compute the same placement, or else keys stay where they
//! were first taken.

use twox_hash::XxHash3_128;

/// For each of `keys`, the index of its node. There must be a node, and all nodes must give both
/// lists in one order.
pub(super) fn place<'a>(
    keys: impl ExactSizeIterator<Item = &'a str>,
    nodes: &[&str],
) -> impl Iterator<Item = usize> {
    // A quarter over the mean, rounded down, unless that leaves no room for all.
    let cap = (keys.len() * 5 / (4 * nodes.len())).max(keys.len().div_ceil(nodes.len()));
    let nodes: Vec<_> = nodes.iter().map(|node| hash(node.as_bytes())).collect();
    let mut loads = vec![0; nodes.len()];
    keys.map(move |key| {
        let key = hash(key.as_bytes());
        let score = |node: &usize| hash([key, nodes[*node]].map(u128::to_le_bytes).as_flattened());
        let best = (0..nodes.len()).filter(|&node| loads[node] < cap).max_by_key(score);
        let best = best.expect("the caps add up to at least the number of keys");
        loads[best] += 1;
        best
    })
}

fn hash(bytes: &[u8]) -> u128 {
    XxHash3_128::oneshot(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(keys: usize, fleet: usize, nodes: usize) -> Vec<usize> {
        let keys: Vec<_> = (0..keys).map(|key| format!("tenant-{key}")).collect();
        let nodes: Vec<_> = (0..nodes).map(|node| format!("api{fleet}-{node}")).collect();
        let nodes: Vec<_> = nodes.iter().map(String::as_str).collect();
        place(keys.iter().map(String::as_str), &nodes).collect()
    }

    fn load(placed: &[usize], node: usize) -> usize {
        placed.iter().filter(|&&at| at == node).count()
    }

    #[test]
    fn whatever_the_names_no_node_is_overloaded_and_a_newcomer_moves_little() {
        for (fleet, nodes) in (0..200).flat_map(|fleet| (3..=10).map(move |nodes| (fleet, nodes))) {
            let (before, after) = (placed(200, fleet, nodes - 1), placed(200, fleet, nodes));
            let most = (0..nodes).map(|node| load(&after, node)).max().unwrap();
            assert!(most <= 250usize.div_ceil(nodes), "fleet {fleet} of {nodes}: {most} on one");
            let moved = before.iter().zip(&after).filter(|(from, to)| from != to).count();
            assert!(moved * nodes <= 2 * 200, "fleet {fleet} of {nodes}: {moved} moved");
        }
    }

    #[test]
    fn eight_keys_leave_none_of_three_nodes_idle() {
        for fleet in 0..200 {
            let placed = placed(8, fleet, 3);
            assert!((0..3).all(|node| load(&placed, node) >= 2), "fleet {fleet}: {placed:?}");
        }
    }
}
