//! How a node is shown: what its outcomes and marks so far make of it.

use std::collections::{BTreeMap, BTreeSet};

use hustings_core::{Gist, Mark, NodeId, Outcome, Port, Value};
use hustings_metrics::NodeName;
use hustings_topology::Network;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Look {
    role: Role,
    paused: bool,
    /// The part that it plays, in the algorithm's own word.
    part: Option<&'static str>,
    group: Option<usize>,
    term: Option<String>,
    /// Its phase, round or level: that word, and the number.
    stage: Option<(&'static str, String)>,
    facts: BTreeMap<&'static str, String>,
    leader: Option<String>,
    name: Option<String>,
    input: Option<String>,
    output: Option<String>,
    /// The port to its parent.
    parent: Option<usize>,
    /// The port to its parent for now.
    branch: Option<usize>,
    /// The ports whose resources it drinks from.
    drinks: Vec<usize>,
    /// What it holds, by port.
    things: BTreeSet<(usize, &'static str)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    #[default]
    Asleep,
    Awake,
    Decided,
    Leader,
    Hungry,
    Eating,
    Drinking,
    Thinking,
    Crashed,
}

impl Look {
    /// The look of `node` before its first step.
    pub(super) fn first(node: usize, network: &Network) -> Self {
        Self { input: network.inputs().get(node).map(Value::to_string), ..Self::default() }
    }

    /// About how much room it takes on the page.
    pub(super) fn bytes(&self) -> usize {
        180 + 16 * (self.things.len() + self.drinks.len() + 2 * self.facts.len())
            + [&self.name, &self.input, &self.output]
                .into_iter()
                .flatten()
                .map(String::len)
                .sum::<usize>()
    }

    pub(super) fn begin(&mut self, cause: Cause) {
        match cause {
            Cause::Crash | Cause::Restart => {
                let Self { input, output, things, .. } = std::mem::take(self);
                *self = Self { role: Role::Awake, input, output, ..Self::default() };
                if cause == Cause::Crash {
                    // What it holds stays in sight, since that is what its neighbours now wait for.
                    (self.role, self.things) = (Role::Crashed, things);
                }
            }
            Cause::Pause | Cause::Resume => self.paused = cause == Cause::Pause,
            Cause::Start | Cause::Message | Cause::Timeout if self.role == Role::Asleep => {
                self.role = Role::Awake;
            }
            _ => {}
        }
    }

    pub(super) fn join(&mut self, group: Option<usize>) {
        self.group = group;
    }

    /// Takes in a mark of `node`.
    pub(super) fn mark(&mut self, mark: Mark, node: usize, network: &Network) {
        match mark {
            Mark::Stage("term", term) => self.term = Some(term.to_string()),
            Mark::Stage(name, number) => self.stage = Some((name, number.to_string())),
            Mark::Fact(name, gist) => match gist.and_then(|gist| in_words(gist, node, network)) {
                Some(value) => _ = self.facts.insert(name, value),
                None => _ = self.facts.remove(name),
            },
            Mark::Role(part) => self.part = Some(part),
            Mark::Group(None) => self.group = None,
            Mark::Parent(port) => self.branch = port.map(Port::index),
            Mark::Holds(port, thing) if port.index() < network.degree(node) => {
                self.things.insert((port.index(), thing));
            }
            Mark::Lacks(port, thing) => _ = self.things.remove(&(port.index(), thing)),
            _ => {}
        }
    }

    /// Takes in an outcome of `node`, and puts it in words.
    pub(super) fn take(&mut self, outcome: &Outcome, node: usize, network: &Network) -> String {
        let peer = |port: &Port| match network.far_ends(node).get(port.index()) {
            Some(end) => network.name(end.node()),
            None => format!("{port:?}"),
        };
        // A name or a payload settles a node, but does not unseat a leader.
        let settled = if self.role == Role::Leader { Role::Leader } else { Role::Decided };
        let (role, phrase) = match outcome {
            Outcome::Leader(id) => self.follow(*id, node, network),
            Outcome::LeaderOf { term, leader } => {
                self.term = Some(term.to_string());
                let (role, phrase) = self.follow(*leader, node, network);
                (role, format!("{phrase} in term {term}"))
            }
            Outcome::Term(term) => {
                (self.term, self.leader) = (Some(term.to_string()), None);
                (Role::Awake, format!("enters term {term}"))
            }
            Outcome::Undecided => {
                self.leader = None;
                (Role::Awake, "knows no leader now".to_owned())
            }
            Outcome::Lease(lease) => (self.role, format!("holds the lease {}", lease.token)),
            Outcome::Lead => self.follow(network.ids()[node], node, network),
            Outcome::Follow => (Role::Decided, "follows".to_owned()),
            Outcome::Parent(port) => {
                (self.parent, self.branch) = (port.map(Port::index), None);
                let phrase = port.map(|port| format!("takes {} as its parent", peer(&port)));
                (self.role, phrase.unwrap_or_else(|| "is the root".to_owned()))
            }
            Outcome::Named(name) => {
                let name = self.name.insert(NodeName::from(name).to_string());
                (settled, format!("takes the name {name}"))
            }
            Outcome::Output(output) => {
                let phrase = format!("puts out {}", self.output.insert(output.to_string()));
                (if self.role == Role::Awake { Role::Decided } else { self.role }, phrase)
            }
            Outcome::Informed(payload) => (settled, format!("hears {payload}")),
            Outcome::Met(id) => (settled, format!("finds {}", network.name_of(*id))),
            Outcome::Hungry => (Role::Hungry, "grows hungry".to_owned()),
            Outcome::Eating => (Role::Eating, "eats".to_owned()),
            Outcome::Drinking(ports) => {
                let own = ports.iter().map(|port| port.index());
                self.drinks = own.filter(|&port| port < network.degree(node)).collect();
                let peers: Vec<_> = ports.iter().map(peer).collect();
                (Role::Drinking, format!("drinks what it shares with [{}]", peers.join(", ")))
            }
            Outcome::Thinking => {
                self.drinks.clear();
                (Role::Thinking, "thinks".to_owned())
            }
            Outcome::Round(round) => {
                self.stage = Some(("round", round.to_string()));
                (self.role, format!("begins round {round}"))
            }
            Outcome::Measure(name, value) => (self.role, format!("reports {name} {value}")),
        };
        self.role = role;
        phrase
    }

    fn follow(&mut self, leader: NodeId, node: usize, network: &Network) -> (Role, String) {
        let name = self.leader.insert(network.name_of(leader));
        if leader == network.ids()[node] {
            (Role::Leader, "leads".to_owned())
        } else {
            (Role::Decided, format!("follows {name}"))
        }
    }
}

/// The `gist` of a message or a fact of `node`.
pub(super) fn in_words(gist: Gist, node: usize, network: &Network) -> Option<String> {
    let known = |id| network.wording().id(id);
    Some(match gist {
        Gist::Id(id) => known(id).to_string(),
        Gist::Number(number) => number.to_string(),
        Gist::Hops(id, 1) => format!("{} (1 hop)", known(id)),
        Gist::Hops(id, hops) => format!("{} ({hops} hops)", known(id)),
        Gist::AtStage(id, name, number) => format!("{} ({name} {number})", known(id)),
        Gist::Weight(key) => format!("weight {}", key.weight()),
        Gist::Neighbour(port) => network.name(network.far_ends(node).get(port.index())?.node()),
        Gist::Words(words) => words.to_owned(),
        _ => return None,
    })
}

/// Why a node takes a step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cause {
    Start,
    Message,
    Timeout,
    Crash,
    Restart,
    Pause,
    Resume,
    Drop,
}
