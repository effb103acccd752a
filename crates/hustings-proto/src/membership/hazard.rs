//! Whether some founders could found a second cluster beside this one.
//!
//! The *founders* are the nodes that `--voters` lists. To found a cluster, all of them must have
//! empty disks and the same list. They keep that list after the voters change, so they would found
//! a cluster again if they all lost their disks.
//!
//! That is harmless if the list includes a majority of the present voters. This cluster has then
//! lost its majority. Its leases are over too: one of those founders granted each of them, and a
//! founder waits out its longest lease before it founds a cluster. A list is also harmless if one
//! of the founders in it now runs with other settings. Any other list is a *hazard*.

use std::collections::{BTreeMap, BTreeSet};

use crate::peer::Name;
use crate::status::Hazard;

/// The hazards that these `voters` would have, given some running nodes and the lists that they have.
pub(super) fn find<'a>(
    voters: &BTreeSet<Name>,
    running: impl Iterator<Item = (&'a Name, &'a BTreeSet<Name>)> + Clone,
) -> Vec<Hazard> {
    let mut lists = BTreeMap::<_, BTreeSet<_>>::new();
    for (node, founders) in running.clone().filter(|(_, founders)| !founders.is_empty()) {
        lists.entry(founders).or_default().insert(node.clone());
    }
    let hazard = |(founders, holders): (&BTreeSet<Name>, BTreeSet<Name>)| {
        let voting = founders.intersection(voters).count();
        let has_dropped = |node| founders.contains(node) && !holders.contains(node);
        if voting > voters.len() / 2 || running.clone().any(|(node, _)| has_dropped(node)) {
            return None;
        }
        // Nothing is left of a list whose founders have all left and stopped.
        let (is_retired, up) = (voting == 0 && founders.len() > 1, founders & &holders);
        let nodes = if up.is_empty() && !is_retired { holders } else { up };
        let [founders, nodes, voters] =
            [founders, &nodes, voters].map(|names| Vec::from_iter(names.iter().cloned()));
        (!nodes.is_empty()).then_some(Hazard { founders, nodes, voters, is_retired })
    };
    lists.into_iter().filter_map(hazard).collect()
}

/// A hazard that a change of voters would create. Founders that all leave are the operator's to
/// stop, and only a change can make them leave, so that is allowed.
pub(super) fn created<'a>(
    from: &BTreeSet<Name>,
    to: &BTreeSet<Name>,
    running: impl Iterator<Item = (&'a Name, &'a BTreeSet<Name>)> + Clone,
) -> Option<Hazard> {
    let before = find(from, running.clone());
    let is_old =
        |new: &Hazard| before.iter().any(|it| it.founders == new.founders && !it.is_retired);
    find(to, running).into_iter().find(|hazard| !hazard.is_retired && !is_old(hazard))
}
