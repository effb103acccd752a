//! The algorithm `hypercube-broadcast`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Outcome, Port, Promise, Protocol, Quantity, Shape,
    Spec, Starters,
};

/// What the source of a broadcast has to say. Its value plays no part.
pub(super) const PAYLOAD: u64 = 42;

/// Broadcast down a binomial tree of the hypercube.
///
/// **Assumes** that port j crosses dimension j at every node, and one source. Nodes need no ids.
///
/// **Idea.** A node passes the news only across dimensions below the one that brought it. Each node
/// is then reached by just one route: the one that takes the dimensions in falling order.
///
/// **Cost.** n - 1 messages and d delays, and neither could be less.
///
/// ```
/// use hustings::{Run, algorithms::HypercubeBroadcast};
///
/// let report = Run::new(HypercubeBroadcast).topology("hypercube:6".parse()?).inline()?;
/// assert_eq!(report.messages.total, 63);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct HypercubeBroadcast;

/// What its nodes send: the payload.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message(pub u64);

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        "news"
    }
}

/// One of its nodes, which has nothing to remember.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Node;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        cx.say(|_| "sends the news across every dimension");
        cx.report(Outcome::Informed(PAYLOAD));
        cx.send_all(Message(PAYLOAD));
    }

    fn receive(&mut self, port: Port, news: Message, cx: &mut Context<'_, Message>) {
        cx.say(|_| {
            format!(
                "hears the news across dimension {}, and passes it across any lower one",
                port.index()
            )
        });
        cx.report(Outcome::Informed(news.0));
        cx.send_each(children(port), news);
    }
}

/// Where a node passes on what came from its `parent` in the binomial tree.
pub(super) fn children(parent: Port) -> impl Iterator<Item = Port> {
    Port::all(parent.index())
}

impl Algorithm for HypercubeBroadcast {
    type Knows = ();
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("hypercube-broadcast")
            .family(Family::Structured)
            .summary("Each node passes the news across the dimensions below the one it came by")
            .example("hypercube:4")
            .shape(Shape::OrientedHypercube)
            .starters(Starters::Exactly(1))
            .promise(Promise::Broadcast)
            .messages("n - 1")
            .time("lg n")
    }

    fn node(&self, (): ()) -> Node {
        Node
    }

    fn bounds(&self, &Facts { n, .. }: &Facts) -> Vec<Bound> {
        vec![Quantity::Messages.exactly(n - 1), Quantity::TimeFromFirstStart.at_most(n.ilog2())]
    }
}
