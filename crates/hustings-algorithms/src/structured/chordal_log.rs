//! The algorithm `chordal-log`.

use hustings_core::{
    Algorithm, Bound, Facts, Instance, NodeId, Quantity, Refusal, Size, Spec, mix,
};

use super::chordal::{Node, Plan, Stride};

/// After Singh: a linear election in a time of about log n, given a sense of direction.
///
/// **Assumes** a complete graph whose nodes lie on a ring, where each knows which port leads how far
/// along it. Ids are distinct, and n is known. Any n will do, and links may reorder.
///
/// **Idea.** Take a stride w of ⌈log₂ n⌉. A candidate's *block* is the w - 1 nodes after it, and its
/// *comb* is every w-th node from it on. Whoever holds both in the [contest](crate::structured#the-contest) leads.
/// Few may try: a candidate must first grow an [arc](crate::structured#arcs-blocks-and-combs) of w nodes.
/// It then claims the block, and then the comb in rounds that double, each of which thins out the
/// field. Block and comb have changed roles from Singh's, so as to serve any n.
///
/// **Cost.** 2n messages to wake, 4n to annex, 8n to claim, and n - 1 to announce.
/// It ends within 8w + 5 delays of the last start. With another `stride` the claims cost up to 4(n/w)(w + n/w).
///
/// ```
/// use hustings::{Run, algorithms::ChordalLog};
///
/// let report = Run::new(ChordalLog).topology("chordal:101".parse()?).inline()?;
/// assert!(report.is_ok());
/// assert!(report.messages.total < 15 * 101);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ChordalLog {
    stride: Stride,
}

/// The algorithm with its usual stride.
#[allow(
    non_upper_case_globals,
    reason = "it is written like the algorithms that have no parameter"
)]
pub const ChordalLog: ChordalLog = ChordalLog { stride: Stride::USUAL };

impl Plan for ChordalLog {
    fn stride(self, n: usize) -> usize {
        self.stride.on(n).unwrap_or(n.next_power_of_two().ilog2().max(1) as usize)
    }

    fn round(self, n: usize, round: usize) -> Option<Vec<usize>> {
        let stride = self.stride(n);
        if round == 0 {
            return Some((1..stride).collect());
        }
        let from = stride << (round - 1);
        (from < n).then(|| (from..n.min(2 * from)).step_by(stride).collect())
    }

    /// The hash stands in for a random link, and leaves the machine deterministic.
    fn wake_distance(self, n: usize, id: NodeId) -> usize {
        1 + mix(id.0).checked_rem(n as u64 - 1).unwrap_or(0) as usize
    }
}

impl Algorithm for ChordalLog {
    type Knows = (NodeId, Size);
    type Node = Node<Self>;

    fn spec(&self) -> Spec {
        self.stride
            .spec("chordal-log")
            .summary("Candidates grow arcs of log n nodes, then claim a comb in doubling rounds")
            .time("8 lg n + 13")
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
        let stride = self.stride(n as usize) as u64;
        self.stride.bounds(n, Quantity::TimeFromLastStart.at_most(8 * stride + 5))
    }
}
