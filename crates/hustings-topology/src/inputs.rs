//! Which node gets which input.

use std::collections::HashSet;

use hustings_core::{NodeId, Purpose, Random, Refusal, Value};

/// Where the nodes' inputs come from.
#[derive(Clone, Copy, Debug)]
pub enum Inputs<'a> {
    /// They have none.
    None,
    /// Distinct numbers from the seed. None is a node's id, so neither can pass for the other.
    Drawn,
    /// Just these, in node order.
    List(&'a [Value]),
}

impl Inputs<'_> {
    pub(crate) fn assign(self, ids: &[NodeId], seed: u64) -> Result<Vec<Value>, Refusal> {
        match self {
            Self::None => Ok(Vec::new()),
            Self::Drawn => {
                let taken: HashSet<u64> = ids.iter().map(|id| id.0).collect();
                let free = (100..).filter(|number| !taken.contains(number));
                let mut numbers: Vec<u64> = free.take(900 + ids.len()).collect();
                Random::new(seed, Purpose::Inputs, 0).shuffle(&mut numbers);
                Ok(numbers[..ids.len()].iter().copied().map(Value::from).collect())
            }
            Self::List(inputs) if inputs.len() == ids.len() => Ok(inputs.to_vec()),
            Self::List(inputs) => {
                let cause = format!("`--inputs` lists {} for {} nodes", inputs.len(), ids.len());
                Err(Refusal::new(cause, "list one for each node, or change `--topology`"))
            }
        }
    }
}
