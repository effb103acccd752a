//! Which node gets which id.

use std::fmt;
use std::str::FromStr;

use hustings_core::{NodeId, Purpose, Random, Refusal};

/// How ids are laid out over the nodes, in node order. All but a list and the sparse layout use 1 to n.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ids {
    /// A permutation drawn from the seed.
    #[default]
    Random,
    /// Drawn from the seed, from 1 to 10n, or to 100 if that is more.
    Sparse,
    /// Rising: the best case of Chang-Roberts.
    Ascending,
    /// Falling: its worst case.
    Descending,
    /// Ranked by the reversed bits of the index: the worst case of Franklin and of Peterson.
    BitReversal,
    /// The worst case of Peterson's two algorithms that take 1.44 n log n messages.
    Fibonacci,
    /// Just these, one for each node.
    List(Vec<u64>),
}

const LAYOUTS: [(&str, Ids); 6] = [
    ("random", Ids::Random),
    ("sparse", Ids::Sparse),
    ("ascending", Ids::Ascending),
    ("descending", Ids::Descending),
    ("bit-reversal", Ids::BitReversal),
    ("fibonacci", Ids::Fibonacci),
];

impl Ids {
    /// A list may have an id twice only if it is not `checked`.
    pub(crate) fn assign(
        &self,
        nodes: usize,
        seed: u64,
        checked: bool,
    ) -> Result<Vec<NodeId>, Refusal> {
        let n = nodes as u64;
        let ids = match self {
            Self::Random => drawn(nodes, n, seed),
            Self::Sparse => drawn(nodes, (10 * n).max(100), seed),
            Self::Ascending => (1..=n).collect(),
            Self::Descending => (1..=n).rev().collect(),
            Self::BitReversal => bit_reversal(nodes),
            Self::Fibonacci => fibonacci(n),
            Self::List(ids) => one_each(ids, nodes, checked)?.to_vec(),
        };
        Ok(ids.into_iter().map(NodeId).collect())
    }
}

/// Distinct ids for so many `nodes`, from 1 to `highest`.
fn drawn(nodes: usize, highest: u64, seed: u64) -> Vec<u64> {
    let mut ids: Vec<u64> = (1..=highest).collect();
    Random::new(seed, Purpose::Ids, 0).shuffle(&mut ids);
    ids.truncate(nodes);
    ids
}

fn one_each(ids: &[u64], nodes: usize, checked: bool) -> Result<&[u64], Refusal> {
    let mut sorted = ids.to_vec();
    sorted.sort_unstable();
    if let Some([twice, _]) = sorted.windows(2).find(|pair| checked && pair[0] == pair[1]) {
        let cause = format!("the ids hold a duplicate: {twice} is listed twice");
        return Err(Refusal::new(
            cause,
            "give each node a distinct id, or watch it fail with `--unchecked`",
        ));
    }
    if ids.len() != nodes {
        let cause = format!("{} ids are listed for {nodes} nodes", ids.len());
        return Err(Refusal::new(cause, "list one for each node, or change `--topology`"));
    }
    Ok(ids)
}

fn bit_reversal(nodes: usize) -> Vec<u64> {
    let mut by_rank: Vec<usize> = (0..nodes).collect();
    by_rank.sort_unstable_by_key(|index| index.reverse_bits());
    let mut ids = vec![0; nodes];
    for (rank, index) in (1..).zip(by_rank) {
        ids[index] = rank;
    }
    ids
}

/// Runs `peterson-alternating` backwards from its winner, bringing back in each step the fewest
/// losers that the step must have had. Ids to spare lose in the first step.
fn fibonacci(n: u64) -> Vec<u64> {
    let sizes = std::iter::successors(Some((1, 2)), |&(a, b)| Some((b, a + b)));
    let steps = sizes.take_while(|&(size, _)| size <= n).count();
    let mut unused = (1..n).rev();
    let mut ring = vec![n];
    for step in (2..=steps).rev() {
        let before = std::mem::take(&mut ring);
        for (at, &id) in before.iter().enumerate() {
            if step % 2 == 1 && id >= before[(at + before.len() - 1) % before.len()] {
                ring.extend(unused.next());
            }
            ring.push(id);
            if step % 2 == 0 && id >= before[(at + 1) % before.len()] {
                ring.extend(unused.next());
            }
        }
    }
    let after_smallest = (0..ring.len()).min_by_key(|&at| ring[at]).map_or(0, |at| at + 1);
    ring.splice(after_smallest..after_smallest, unused);
    ring
}

impl FromStr for Ids {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        if text.trim().starts_with(char::is_alphabetic) {
            return Refusal::choose("id layout", text, &LAYOUTS);
        }
        let id =
            |id| Refusal::parse("an id", id, "whole numbers from 0 to 2^64 - 1, as in `5,2,9`");
        text.split(',').map(id).collect::<Result<_, _>>().map(Self::List)
    }
}

impl fmt::Display for Ids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(ids) => {
                f.write_str(&ids.iter().map(u64::to_string).collect::<Vec<_>>().join(","))
            }
            _ => {
                let named = LAYOUTS.iter().find(|(_, layout)| layout == self);
                named.map_or(Ok(()), |(name, _)| f.write_str(name))
            }
        }
    }
}
