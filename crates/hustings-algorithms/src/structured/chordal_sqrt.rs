//! The algorithm `chordal-sqrt`.

use hustings_core::{Algorithm, Bound, Facts, Instance, NodeId, Quantity, Refusal, Size, Spec};

use super::chordal::{Node, Plan, Stride};

/// Singh: a linear election in a time of about √n, given a sense of direction.
///
/// **Assumes** a complete graph whose nodes lie on a ring, where each knows which port leads how far
/// along it. Ids are distinct, and n is known. Any n will do, and links may reorder.
///
/// **Idea.** Take a stride w of √n. A candidate's *block* is the w - 1 nodes after it, and its
/// *comb* is every w-th node from it on. Whoever holds both in the [contest](crate::structured#the-contest) leads.
/// Few may try: a candidate must first grow an [arc](crate::structured#arcs-blocks-and-combs) of w nodes.
/// It then claims block and comb at once.
///
/// **Cost.** 2n messages to wake, 4n to annex, 8n to claim, and n - 1 to announce.
/// It ends within 4√n + 7 delays of the first start. With another `stride` the claims cost up to 4(n/w)(w + n/w).
///
/// ```
/// use hustings::{Run, algorithms::ChordalSqrt};
///
/// let report = Run::new(ChordalSqrt).topology("chordal:101".parse()?).inline()?;
/// assert!(report.is_ok());
/// assert!(report.messages.total < 15 * 101);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ChordalSqrt {
    stride: Stride,
}

/// The algorithm with its usual stride.
#[allow(
    non_upper_case_globals,
    reason = "it is written like the algorithms that have no parameter"
)]
pub const ChordalSqrt: ChordalSqrt = ChordalSqrt { stride: Stride::USUAL };

impl Plan for ChordalSqrt {
    fn stride(self, n: usize) -> usize {
        self.stride.on(n).unwrap_or(ceil_sqrt(n))
    }

    fn round(self, n: usize, round: usize) -> Option<Vec<usize>> {
        let stride = self.stride(n);
        let (block, comb) = (1..stride, (stride..n).step_by(stride));
        (round == 0).then(|| block.chain(comb).collect())
    }

    fn wake_distance(self, n: usize, _: NodeId) -> usize {
        self.stride(n)
    }
}

fn ceil_sqrt(n: usize) -> usize {
    (n - 1).isqrt() + 1
}

impl Algorithm for ChordalSqrt {
    type Knows = (NodeId, Size);
    type Node = Node<Self>;

    fn spec(&self) -> Spec {
        self.stride
            .spec("chordal-sqrt")
            .summary("Candidates grow arcs of sqrt n nodes, then claim a block and a comb at once")
            .time("4 sqrt(n) + 7")
    }

    fn node(&self, knows: Self::Knows) -> Self::Node {
        Node::new(knows, *self)
    }

    fn set(&mut self, _: &str, value: &str) -> Result<(), Refusal> {
        self.stride = Stride::parse(value)?;
        Ok(())
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        self.stride.admit(instance)
    }

    fn bounds(&self, &Facts { n, .. }: &Facts) -> Vec<Bound> {
        let four_roots = ceil_sqrt(16 * n as usize) as u64;
        self.stride.bounds(n, Quantity::TimeFromFirstStart.at_most(four_roots + 7))
    }
}
