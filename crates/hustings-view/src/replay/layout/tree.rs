//! A tree in layers, hung from its centre.

use hustings_topology::Network;

use super::point::Point;

pub(super) fn places(network: &Network) -> Vec<Point> {
    let (mut places, mut leaves) = (vec![[0.0; 2]; network.nodes()], 0.0);
    hang(network, centre(network), None, &mut places, &mut leaves);
    // Stretch the layers to fill a landscape frame.
    let depth = places.iter().map(|place| place[1]).fold(1.0, f64::max);
    let layer = (0.6 * leaves / depth).max(0.6);
    places.into_iter().map(|[x, y]| [x, y * layer]).collect()
}

/// Gives each leaf the next column, and puts a parent midway above its children.
fn hang(network: &Network, node: usize, up: Option<usize>, places: &mut [Point], leaves: &mut f64) {
    places[node][1] = up.map_or(0.0, |parent| places[parent][1] + 1.0);
    let first = *leaves;
    for child in neighbours(network, node).filter(|&child| Some(child) != up) {
        hang(network, child, Some(node), places, leaves);
    }
    *leaves = leaves.max(first + 1.0);
    places[node][0] = (first + *leaves - 1.0) / 2.0;
}

/// The node that is left when leaves are plucked, layer by layer.
fn centre(network: &Network) -> usize {
    let mut degrees: Vec<_> = (0..network.nodes()).map(|node| network.degree(node)).collect();
    let mut plucked: Vec<_> = (0..network.nodes()).filter(|&node| degrees[node] <= 1).collect();
    for index in 0..network.nodes() {
        for next in neighbours(network, plucked[index]) {
            degrees[next] -= 1;
            if degrees[next] == 1 {
                plucked.push(next);
            }
        }
    }
    plucked[network.nodes() - 1]
}

fn neighbours(network: &Network, node: usize) -> impl Iterator<Item = usize> {
    network.far_ends(node).iter().map(|end| end.node())
}
