//! Which nodes start.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use hustings_core::{NodeId, Purpose, Random, Refusal, Starters, Ticks};
use hustings_topology::Network;

/// Which nodes are told to start. Parse one from `all`, a count such as `3`, or `ids:5,9`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Initiators {
    /// Every node; or, where the algorithm takes just one or two, so many at random.
    #[default]
    All,
    /// So many, at random.
    Count(usize),
    /// The nodes with these ids. Anonymous nodes go by their index from 0.
    Ids(Vec<u64>),
}

impl Initiators {
    pub(crate) fn schedule(
        &self,
        network: &Network,
        starters: Starters,
        stagger: Duration,
        seed: u64,
    ) -> Result<Vec<(Ticks, usize)>, Refusal> {
        let mut random = Random::new(seed, Purpose::Starts, 0);
        let mut nodes = match (self, starters) {
            (Self::All, Starters::Exactly(count)) | (&Self::Count(count), _) => {
                sample(network.nodes(), count, &mut random)?
            }
            (Self::All, _) => (0..network.nodes()).collect(),
            (Self::Ids(ids), _) => locate(network, ids)?,
        };
        if nodes.is_empty() {
            return Err(Refusal::new("there is no initiator", "ask for at least one"));
        }
        nodes.sort_unstable();
        let span = u64::try_from(stagger.as_nanos()).unwrap_or(u64::MAX);
        Ok(nodes.into_iter().map(|node| (Ticks(random.below(span).into()), node)).collect())
    }
}

fn sample(nodes: usize, count: usize, random: &mut Random) -> Result<Vec<usize>, Refusal> {
    if count > nodes {
        let cause = format!("{count} initiators are more than the network's {nodes} nodes");
        return Err(Refusal::new(cause, "ask for fewer, or take a larger topology"));
    }
    let mut chosen: Vec<usize> = (0..nodes).collect();
    random.shuffle(&mut chosen);
    chosen.truncate(count);
    Ok(chosen)
}

/// The index of each of the nodes that are to start.
fn locate(network: &Network, ids: &[u64]) -> Result<Vec<usize>, Refusal> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let index: HashMap<NodeId, usize> = network.ids().iter().copied().zip(0..).collect();
    let mut seen = HashSet::new();
    let find = |&id: &u64| match index.get(&NodeId(id)) {
        Some(_) if !seen.insert(id) => {
            Err(Refusal::new(format!("node {id} is to start twice"), "name each node once"))
        }
        Some(&node) => Ok(node),
        None => {
            let ids = index.keys().map(|id| id.0);
            let (least, most) = (ids.clone().min().unwrap_or(0), ids.max().unwrap_or(0));
            let fix = format!("name one of the nodes, which run from {least} to {most}");
            Err(Refusal::new(format!("there is no node {id} to start"), fix))
        }
    };
    ids.iter().map(find).collect()
}

impl FromStr for Initiators {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        const EXPECTED: &str = "`all`, a count such as `3`, or a list such as `ids:5,9`";
        let text = text.trim().to_lowercase();
        match text.strip_prefix("ids:") {
            Some(list) => {
                let ids = list.split(',').map(|id| Refusal::parse("an initiator", id, EXPECTED));
                ids.collect::<Result<_, _>>().map(Self::Ids)
            }
            None if text == "all" => Ok(Self::All),
            None => Refusal::parse("the initiators", &text, EXPECTED).map(Self::Count),
        }
    }
}

impl fmt::Display for Initiators {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Count(count) => count.fmt(f),
            Self::Ids(ids) => {
                write!(f, "ids:{}", ids.iter().map(u64::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }
}
