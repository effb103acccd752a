//! The algorithm `variable-speeds`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, NodeId, Port, Promise,
    Protocol, Quantity, Refusal, Shape, Spec, Ticks, Timing, Winner,
};

use super::announcement::Announcement;
use super::token::Message;

/// Variable speeds, of Frederickson and Lynch and of Vitányi: low ids travel fast.
///
/// **Assumes** a synchronous oriented ring with distinct ids, on which all candidates start in
/// tick 0. Nobody knows n. The **lowest** candidate wins.
///
/// **Idea.** The token of id v takes 2^v ticks a hop, and dies where a lower id has been. While the
/// lowest goes round, the next gets at most half way, the third a quarter, and so on.
///
/// **Cost.** From n to 2n - 1 messages, and n to announce. With m the lowest candidate's id, the
/// last arrives in tick n·2^m + n. The clock jumps over idle ticks, and counts up to 2^127.
///
/// ```
/// use hustings::algorithms::VariableSpeeds;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(VariableSpeeds).topology("ring:3".parse()?);
/// let report = run.ids(Ids::List(vec![900, 60, 61])).inline()?;
/// assert_eq!(report.leader, Some(60));
/// assert_eq!(report.time.ticks, Some((3 << 60) + 3));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct VariableSpeeds;

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    /// The lowest id seen. While the timer runs, its token is waiting here.
    lowest: Option<NodeId>,
    announcement: Announcement,
}

impl Node {
    /// Takes in a token, in place of any that was waiting. The link adds the last tick of its hop.
    fn accept(&mut self, id: NodeId, cx: &mut Context<'_, Message>) {
        self.lowest = Some(id);
        cx.say(|_| format!("holds {id}, which takes 2^{id} ticks a hop"));
        cx.mark(Mark::Role(if id == self.id { "candidate" } else { "relay" }));
        cx.set_timer(Ticks(ticks_per_hop(id.0) - 1));
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.accept(self.id, cx);
    }

    fn timeout(&mut self, cx: &mut Context<'_, Message>) {
        if let Some(id) = self.lowest {
            cx.say(|_| format!("has held {id} long enough, and sends it on"));
            cx.send(Port::NEXT, Message::Token(id));
        }
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Token(id) if id == self.id => {
                cx.say(|_| "has its own id back, so no candidate is lower");
                self.announcement.begin(id, Message::Elected, cx);
            }
            Message::Token(id) if self.lowest.is_some_and(|lowest| lowest < id) => {
                cx.say(|_| format!("drops {id}, since a lower id has been here"));
            }
            Message::Token(id) => self.accept(id, cx),
            Message::Elected(leader) => self.announcement.hear(port, leader, Message::Elected, cx),
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        mark(Mark::Fact("lowest seen", self.lowest.map(Gist::Id)));
    }
}

/// 2^id. It saturates beyond the clock's horizon, so such a token never leaves: a cap that could be
/// reached would let tokens keep pace with each other, at a quadratic cost.
fn ticks_per_hop(id: u64) -> u128 {
    2_u128.saturating_pow(id.try_into().unwrap_or(u32::MAX))
}

fn last_tick(n: u64, lowest: u64) -> Ticks {
    Ticks(ticks_per_hop(lowest).saturating_add(1).saturating_mul(n.into()))
}

impl Algorithm for VariableSpeeds {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("variable-speeds")
            .family(Family::Ring)
            .summary("Id v takes 2^v ticks a hop, so the lowest overtakes the rest")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .timing(Timing::Synchronous)
            .promise(Promise::Leader(Winner::LowestInitiator))
            .messages("3n - 1")
            .time("n · 2^(lowest id) + n")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, lowest: None, announcement: Announcement::default() }
    }

    fn bounds(&self, &Facts { n, lowest_initiator, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.between(2 * n, 3 * n - 1),
            Quantity::Kind("announce").exactly(n),
            Quantity::LastTick.exactly(last_tick(n, lowest_initiator).0),
        ]
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        let n = instance.nodes as u64;
        let fits = |id| last_tick(n, id) <= Ticks::HORIZON;
        let lowest = instance.initiators.iter().min().map_or(0, |id| id.0);
        if fits(lowest) {
            return Ok(());
        }
        let cause = format!(
            "the lowest initiator has id {lowest}, and {n} waits of 2^{lowest} ticks overflow the clock"
        );
        let most = (0..).take_while(|&id| fits(id)).last().unwrap_or(0);
        Err(Refusal::new(cause, format!("let a node start whose id is at most {most}")))
    }
}
