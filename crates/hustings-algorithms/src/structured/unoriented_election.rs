//! The algorithm `unoriented-election`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Quantity, Shape, Spec, Winner,
};

use super::contest::{self, Contest, capture_cost};
use super::unoriented_broadcast::cost;
use super::waves::{Filter, Node};

/// Election on a hypercube whose ports say nothing of dimensions.
///
/// **Assumes** a hypercube with distinct ids. Ports may be in any order.
///
/// **Idea.** A candidate first captures all its neighbours in the [contest](crate::structured#the-contest), which at most
/// n/(d+1) can do. Then it launches a *wave*: an [unoriented broadcast](crate::UnorientedBroadcast)
/// under its id. Higher waves extinguish lower ones. Every message is acknowledged, in the manner
/// of Dijkstra and Scholten, so the launcher of the highest wave learns that it has reached everyone.
///
/// **Cost.** A wave costs at most 3.4n. That is **linear only for a bounded number of starters**:
/// with many, the proven bound is worse than that of GHS, though the runs are cheaper. This is not
/// the O(n log log n) election of Dobrev and Růžička. For many starters, take
/// [sifting](crate::SiftingElection).
///
/// ```
/// use hustings::{Initiators, Ports, Run, algorithms::UnorientedElection};
///
/// let run = Run::new(UnorientedElection).topology("hypercube:8".parse()?).ports(Ports::Shuffled);
/// let report = run.initiators(Initiators::Ids(vec![7])).inline()?;
/// assert_eq!(report.leader, Some(7));
/// assert!(report.messages.total < 5 * 256);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct UnorientedElection;

/// A node's part in the contest for neighbours.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Captor {
    id: NodeId,
    contest: Contest,
}

impl Filter for Captor {
    type Message = contest::Message;

    fn start(&mut self, cx: &mut Context<'_, Self::Message>) -> Option<NodeId> {
        self.contest.capture(self.id, cx.degree(), cx).then_some(self.id)
    }

    fn receive(
        &mut self,
        port: Port,
        message: Self::Message,
        cx: &mut Context<'_, Self::Message>,
    ) -> Option<NodeId> {
        let has_all = self.contest.receive(port, message, cx)
            && self.contest.capture(self.id, cx.degree(), cx);
        has_all.then_some(self.id)
    }
}

impl Algorithm for UnorientedElection {
    type Knows = NodeId;
    type Node = Node<Captor>;

    fn spec(&self) -> Spec {
        Spec::new("unoriented-election")
            .family(Family::Structured)
            .summary("Candidates that capture their neighbours broadcast, and the highest prevails")
            .example("hypercube:4")
            .shape(Shape::Hypercube)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .messages("k(3.4n + 4 lg n) + n - 1")
            .time("9 lg n + 6")
    }

    fn node(&self, id: NodeId) -> Self::Node {
        Node::new(Captor { id, contest: Contest::default() })
    }

    fn bounds(&self, &Facts { n, k, .. }: &Facts) -> Vec<Bound> {
        let d = u64::from(n.ilog2());
        let (wave, waves) = (2 * cost(d), k.min(n / (d + 1)));
        let (least, most) = (2 * d + wave, capture_cost(n, k, d) + waves * wave);
        vec![
            Quantity::Messages.between(least + n - 1, most + n - 1),
            Quantity::Kind("announce").exactly(n - 1),
            Quantity::TimeFromLastStart.at_most(9 * d + 6),
        ]
    }
}
