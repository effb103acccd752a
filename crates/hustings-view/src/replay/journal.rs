//! Events, gathered into steps, with each message followed from its sender to its fate.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use hustings_core::{Event, Happening, Outcome, Packet, Port, Ticks};
use hustings_metrics::NodeName;
use hustings_topology::{End, Network};
use serde::Serialize;

#[derive(Debug)]
pub(super) struct Journal {
    network: Arc<Network>,
    pub(super) steps: Vec<Step>,
    pub(super) messages: Vec<Message>,
    pub(super) text_bytes: usize,
    /// Each node's latest step. On the real clock the steps of different nodes overlap.
    latest: Vec<Option<usize>>,
    /// The messages on their way, oldest first, by where they left and what they say. Those that
    /// agree in both cannot be told apart, so it does not matter which of them arrives.
    travelling: HashMap<(End, String), VecDeque<usize>>,
}

/// One turn of one node.
#[derive(Debug, Serialize)]
pub(super) struct Step {
    #[serde(skip)]
    pub(super) time: Ticks,
    node: usize,
    cause: Cause,
    /// The message that it received.
    pub(super) message: Option<usize>,
    /// What it reported, each as a phrase.
    outcomes: Vec<String>,
    state: Option<String>,
    #[serde(flatten)]
    standing: Standing,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Cause {
    Start,
    Message,
    Timeout,
    Crash,
    Restart,
}

/// What a node's outcomes so far make of it.
#[derive(Clone, Debug, Default, Serialize)]
struct Standing {
    role: Role,
    leader: Option<String>,
    name: Option<String>,
    /// The port to its parent.
    parent: Option<usize>,
    /// The ports whose resources it drinks from.
    drinks: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[default]
    Awake,
    Decided,
    Leader,
    Hungry,
    Eating,
    Drinking,
    Thinking,
    Crashed,
}

#[derive(Debug, Serialize)]
pub(super) struct Message {
    /// The step that sent it.
    pub(super) sent: usize,
    port: usize,
    kind: &'static str,
    text: String,
    lost: bool,
}

impl Journal {
    pub(super) fn new(network: Arc<Network>) -> Self {
        let latest = vec![None; network.nodes()];
        let (steps, messages, travelling) = Default::default();
        Self { network, steps, messages, text_bytes: 0, latest, travelling }
    }

    pub(super) fn add(&mut self, event: &Event) {
        let node = event.node;
        match (&event.what, self.latest[node]) {
            (Happening::Start, _) => self.begin(event, Cause::Start, None),
            (Happening::Restart, _) => self.begin(event, Cause::Restart, None),
            (Happening::Timeout | Happening::NamedTimeout(_), _) => {
                self.begin(event, Cause::Timeout, None);
            }
            (Happening::Crash, _) => self.begin(event, Cause::Crash, None),
            (Happening::Deliver(packet), _) => {
                let from = self.network.far_end(node, packet.port);
                let message = self.travelling(from, packet).pop_front();
                self.begin(event, Cause::Message, message);
            }
            (Happening::Send(packet), Some(step)) => self.send(step, packet),
            (Happening::Duplicate(packet), Some(step)) => self.send(step, packet),
            (Happening::Drop(packet), _) => {
                let from = self.network.far_end(node, packet.port);
                if let Some(missed) = self.travelling(from, packet).pop_front() {
                    self.messages[missed].lost = true;
                }
            }
            (Happening::Lose(packet), _) => {
                if let Some(lost) = self.travelling(End::new(node, packet.port), packet).pop_back()
                {
                    self.messages[lost].lost = true;
                }
            }
            (Happening::Report(outcome), Some(step)) => {
                let phrase = self.steps[step].standing.take(outcome, node, &self.network);
                // Even the shortest phrase takes room.
                self.text_bytes += phrase.len() + size_of::<String>();
                self.steps[step].outcomes.push(phrase);
            }
            (Happening::Say(words), Some(step)) => {
                self.text_bytes += words.len() + size_of::<String>();
                self.steps[step].outcomes.push(words.clone());
            }
            (Happening::State(state), Some(step)) => {
                self.text_bytes += state.len();
                self.steps[step].state = Some(state.clone());
            }
            _ => {}
        }
    }

    fn begin(&mut self, &Event { time, node, .. }: &Event, cause: Cause, message: Option<usize>) {
        let previous = self.latest[node].replace(self.steps.len());
        let mut standing =
            previous.map(|step| self.steps[step].standing.clone()).unwrap_or_default();
        match cause {
            Cause::Crash => standing.role = Role::Crashed,
            Cause::Restart => standing = Standing::default(),
            _ => {}
        }
        let (outcomes, state) = Default::default();
        self.steps.push(Step { time, node, cause, message, outcomes, state, standing });
    }

    fn send(&mut self, sent: usize, packet: &Packet) {
        let (from, index) = (End::new(self.steps[sent].node, packet.port), self.messages.len());
        self.travelling(from, packet).push_back(index);
        self.text_bytes += packet.text.len();
        let (port, kind, text) = (packet.port.index(), packet.kind, packet.text.clone());
        self.messages.push(Message { sent, port, kind, text, lost: false });
    }

    fn travelling(&mut self, from: End, packet: &Packet) -> &mut VecDeque<usize> {
        self.travelling.entry((from, format!("{} {}", packet.kind, packet.text))).or_default()
    }
}

impl Standing {
    /// Takes in an outcome of `node`, and puts it in words.
    fn take(&mut self, outcome: &Outcome, node: usize, network: &Network) -> String {
        let ids = network.ids();
        let peer = |port: &Port| match network.far_ends(node).get(port.index()) {
            Some(end) => ids[end.node()].to_string(),
            None => format!("{port:?}"),
        };
        // A name or a payload settles a node, but does not unseat a leader.
        let settled = if self.role == Role::Leader { Role::Leader } else { Role::Decided };
        let (role, phrase) = match outcome {
            Outcome::Leader(id) if *id != ids[node] => {
                self.leader = Some(id.to_string());
                (Role::Decided, format!("follows {id}"))
            }
            Outcome::Leader(_) | Outcome::Lead => {
                self.leader = Some(ids[node].to_string());
                (Role::Leader, "leads".to_owned())
            }
            &Outcome::LeaderOf { term, leader } => {
                let phrase = self.take(&Outcome::Leader(leader), node, network);
                (self.role, format!("{phrase} in term {term}"))
            }
            Outcome::Term(term) => {
                self.leader = None;
                (Role::Awake, format!("enters term {term}"))
            }
            Outcome::Undecided => {
                self.leader = None;
                (Role::Awake, "no longer knows a leader".to_owned())
            }
            Outcome::Lease(lease) => {
                let until = lease.until.duration();
                (self.role, format!("holds lease {} until {until:?}", lease.token))
            }
            Outcome::Follow => (Role::Decided, "follows".to_owned()),
            Outcome::Parent(port) => {
                self.parent = port.map(Port::index);
                let phrase = port.map(|port| format!("takes {} as its parent", peer(&port)));
                (self.role, phrase.unwrap_or_else(|| "is the root".to_owned()))
            }
            Outcome::Named(name) => {
                let name = self.name.insert(NodeName::from(name).to_string());
                (settled, format!("takes the name {name}"))
            }
            Outcome::Informed(payload) => (settled, format!("hears {payload}")),
            Outcome::Met(id) => (settled, format!("finds {id}")),
            Outcome::Hungry => (Role::Hungry, "grows hungry".to_owned()),
            Outcome::Eating => (Role::Eating, "eats".to_owned()),
            Outcome::Drinking(ports) => {
                self.drinks = ports.iter().map(|port| port.index()).collect();
                let peers: Vec<_> = ports.iter().map(peer).collect();
                (Role::Drinking, format!("drinks what it shares with [{}]", peers.join(", ")))
            }
            Outcome::Thinking => {
                self.drinks.clear();
                (Role::Thinking, "thinks".to_owned())
            }
            Outcome::Round(round) => (self.role, format!("begins round {round}")),
            Outcome::Measure(name, value) => (self.role, format!("reports {name} {value}")),
        };
        self.role = role;
        phrase
    }
}
