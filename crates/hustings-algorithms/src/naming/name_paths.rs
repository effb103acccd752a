//! The algorithm `name-paths`.

use std::sync::Arc;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Instance, Name, Outcome, Port, Promise, Protocol,
    Refusal, Spec, Starters, Winner,
};

use crate::graph::wave::Wave;

const MOST_PORTS: usize = 50_000_000;

/// Naming anonymous nodes from one root, by the paths that reach them.
///
/// **Assumes** a connected graph and exactly one initiator. Links may reorder.
///
/// **Idea.** In an [echo](crate::Echo), each explorer carries the list of ports by which it
/// has come from the root. A node takes the first such list for its name. A list leads to just one
/// node, so names are distinct. The echoes tell the root that all have one.
///
/// **Cost.** Exactly 2e messages, but a name may be n - 1 ports long. A network is refused if n
/// times its depth from the root exceeds 50 million.
///
/// ```
/// use hustings::algorithms::NamePaths;
/// use hustings::report::NodeName;
/// use hustings::{Initiators, Run};
///
/// let run = Run::new(NamePaths).topology("path:3".parse()?);
/// let names = run.initiators(Initiators::Ids(vec![0])).inline()?.names.unwrap();
/// assert_eq!(names[2], Some(NodeName::Path(vec![0, 1])));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct NamePaths;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The sender's name, which all its explorers share, and the port by which this one left.
    Explore(Arc<[Port]>, Port),
    /// The sender is a child, and its whole subtree has names.
    Echo,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore(..) => "explore",
            Self::Echo => "echo",
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    wave: Option<Wave>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.join(Vec::new(), None, cx);
        self.finish_if_complete(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        match (message, &mut self.wave) {
            (Message::Explore(path, last), None) => {
                self.join([&path[..], &[last]].concat(), Some(port), cx);
            }
            (Message::Explore(..), Some(wave)) => wave.crossed(cx),
            (Message::Echo, wave) => {
                wave.as_mut().expect("an echo answers an explorer").echoed(port, cx);
            }
        }
        self.finish_if_complete(cx);
    }
}

impl Node {
    fn join(&mut self, name: Vec<Port>, parent: Option<Port>, cx: Cx) {
        let shared = Arc::from(&name[..]);
        cx.say(|_| {
            let ports: Vec<usize> = name.iter().map(|port| port.index()).collect();
            format!("takes the name {ports:?}, the ports that lead here from the root")
        });
        cx.report(Outcome::Named(Name::Path(name.into())));
        let explore = |port| Message::Explore(Arc::clone(&shared), port);
        self.wave = Some(Wave::spread(parent, explore, cx));
    }

    fn finish_if_complete(&self, cx: Cx) {
        if let Some(wave) = self.wave.as_ref().filter(|wave| wave.is_complete()) {
            cx.send_each(wave.parent(), Message::Echo);
            cx.report(wave.role());
        }
    }
}

impl Algorithm for NamePaths {
    type Knows = ();
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("name-paths")
            .family(Family::Naming)
            .summary("Each node is named by the ports along which the root's echo reaches it")
            .starters(Starters::Exactly(1))
            .promise(Promise::DistinctNames)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .promise(Promise::EveryLinkUsed)
            .messages("2e")
            .time("2n")
    }

    fn node(&self, (): ()) -> Node {
        Node::default()
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        crate::Echo.bounds(facts)
    }

    fn admit(&self, &Instance { nodes, depth, .. }: &Instance<'_>) -> Result<(), Refusal> {
        if nodes.saturating_mul(depth) <= MOST_PORTS {
            return Ok(());
        }
        Err(Refusal::new(
            format!(
                "name-paths would give {nodes} nodes names as long as {depth} ports, and its limit \
                 is {MOST_PORTS} ports in all"
            ),
            "take a smaller or shallower network, or run name-intervals",
        ))
    }
}
