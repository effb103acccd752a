//! Events, gathered into steps, with each message followed from its sender to its fate.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use hustings_core::{Event, Happening, LinkState, Mark, Outcome, Packet, Ticks};
use hustings_topology::{End, Network};
use serde::Serialize;

use super::look::{Cause, Look, in_words};

#[derive(Debug)]
pub(super) struct Journal {
    network: Arc<Network>,
    pub(super) first: Vec<Look>,
    pub(super) steps: Vec<Step>,
    pub(super) link_changes: Vec<LinkChange>,
    pub(super) messages: Vec<Message>,
    pub(super) timers: Vec<Timer>,
    pub(super) leases: Vec<Lease>,
    pub(super) text_bytes: usize,
    /// Each node's latest step. On the real clock the steps of different nodes overlap.
    latest: Vec<Option<usize>>,
    looks: Vec<Look>,
    /// Each node's latest step that has a look.
    shown: Vec<Option<usize>>,
    /// For each slot, what its link is to its node, and what the page has been told of that.
    links: Vec<(LinkState, LinkState)>,
    /// The messages on their way, oldest first, by where they left and what they say. Those that
    /// agree in both cannot be told apart, so it does not matter which of them arrives.
    travelling: HashMap<(End, String), VecDeque<usize>>,
    /// For each node, its running timers.
    running: Vec<Vec<usize>>,
    /// The number of each group, in the order in which they arose.
    groups: HashMap<u64, usize>,
}

/// One turn of one node.
#[derive(Debug, Serialize)]
pub(super) struct Step {
    #[serde(skip)]
    pub(super) time: Ticks,
    pub(super) node: usize,
    pub(super) cause: Cause,
    /// The message that reached it.
    pub(super) message: Option<usize>,
    /// Its own account.
    words: Vec<String>,
    /// What it reported, each as a phrase.
    outcomes: Vec<String>,
    state: Option<String>,
    /// What it stored, if anything.
    stored: Option<String>,
    /// How it leaves the node, if that has changed.
    standing: Option<Look>,
    /// What the collector learnt from it.
    #[serde(skip)]
    pub(super) evidence: Vec<Happening>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Message {
    /// The step that sent it.
    pub(super) sent: usize,
    pub(super) port: usize,
    pub(super) kind: &'static str,
    value: Option<String>,
    text: String,
    pub(super) lost: bool,
    /// Whether the link made it, from the one before.
    pub(super) copy: bool,
}

/// A node's new view of one of its links. These are kept apart from its looks, since it may have hundreds.
#[derive(Debug, Serialize)]
pub(super) struct LinkChange {
    step: usize,
    port: usize,
    state: String,
}

#[derive(Debug, Serialize)]
pub(super) struct Timer {
    node: usize,
    name: &'static str,
    /// The steps in which it was set, and in which it stopped running.
    set: usize,
    ended: Option<usize>,
    fired: bool,
}

/// Large numbers are in digits, as JavaScript would round them.
#[derive(Debug, Serialize)]
pub(super) struct Lease {
    node: usize,
    token: String,
    /// The step that won it.
    won: usize,
    /// The step in which its holder crashed.
    lost: Option<usize>,
    until: String,
}

impl Journal {
    pub(super) fn new(network: Arc<Network>) -> Self {
        let nodes = network.nodes();
        let looks: Vec<_> = (0..nodes).map(|node| Look::first(node, &network)).collect();
        Self {
            links: vec![Default::default(); 2 * network.edges()],
            network,
            first: looks.clone(),
            steps: Vec::new(),
            link_changes: Vec::new(),
            messages: Vec::new(),
            timers: Vec::new(),
            leases: Vec::new(),
            text_bytes: 0,
            latest: vec![None; nodes],
            looks,
            shown: vec![None; nodes],
            travelling: HashMap::new(),
            running: vec![Vec::new(); nodes],
            groups: HashMap::new(),
        }
    }

    pub(super) fn add(&mut self, event: &Event) {
        let Event { node, ref what, .. } = *event;
        if let Some(cause) = Cause::of(what) {
            self.begin(event, cause);
        }
        let Some(step) = self.latest[node] else { return };
        match what {
            Happening::Timeout => self.end_timers(step, Some(""), true),
            Happening::NamedTimeout(name) => self.end_timers(step, Some(name), true),
            Happening::Crash => self.crash(step),
            Happening::Send(packet) => self.send(step, packet, false),
            Happening::Duplicate(packet) => self.send(step, packet, true),
            Happening::Lose(packet) => {
                if let Some(lost) = self.travelling(End::new(node, packet.port), packet).pop_back()
                {
                    self.messages[lost].lost = true;
                }
            }
            Happening::Report(outcome) => self.report(step, outcome),
            Happening::Mark(mark) => self.mark(step, *mark),
            Happening::Say(words) => {
                // Even the shortest phrase takes room.
                self.text_bytes += words.len() + size_of::<String>();
                self.steps[step].words.push(words.clone());
            }
            Happening::State(state) => {
                self.text_bytes += state.len();
                self.steps[step].state = Some(state.clone());
            }
            Happening::Store(stored) => {
                self.text_bytes += stored.len();
                self.steps[step].stored = Some(stored.clone());
            }
            _ => {}
        }
        if matches!(
            what,
            Happening::Start | Happening::Report(_) | Happening::Crash | Happening::Restart
        ) {
            self.steps[step].evidence.push(what.clone());
        }
    }

    /// Gives each step the look with which it left its node, once the run is over.
    pub(super) fn close(&mut self) {
        (0..self.latest.len()).for_each(|node| self.settle(node));
    }

    pub(super) fn mark_at_first(&mut self, node: usize, mark: Mark) {
        self.mark_look(node, mark);
        self.first[node].clone_from(&self.looks[node]);
    }

    fn settle(&mut self, node: usize) {
        let Some(step) = self.latest[node] else { return };
        let look = &self.looks[node];
        if self.shown[node].is_none_or(|shown| self.steps[shown].standing.as_ref() != Some(look)) {
            self.text_bytes += look.bytes();
            self.steps[step].standing = Some(look.clone());
            self.shown[node] = Some(step);
        }
        for (port, (state, told)) in self.links[self.network.slots(node)].iter_mut().enumerate() {
            if std::mem::replace(told, *state) != *state {
                self.link_changes.push(LinkChange {
                    step,
                    port,
                    state: format!("{state:?}").to_lowercase(),
                });
                self.text_bytes += size_of::<LinkChange>();
            }
        }
    }

    /// The node loses its timers, its leases and what it knew of its links.
    fn crash(&mut self, step: usize) {
        let node = self.steps[step].node;
        self.end_timers(step, None, false);
        for lease in self.leases.iter_mut().filter(|lease| lease.node == node) {
            lease.lost.get_or_insert(step);
        }
        self.links[self.network.slots(node)].iter_mut().for_each(|link| link.0 = LinkState::Plain);
    }

    fn begin(&mut self, &Event { time, node, ref what, .. }: &Event, cause: Cause) {
        self.settle(node);
        let message = match what {
            Happening::Deliver(packet) | Happening::Drop(packet) => {
                self.travelling(self.network.far_end(node, packet.port), packet).pop_front()
            }
            _ => None,
        };
        self.latest[node] = Some(self.steps.len());
        self.looks[node].begin(cause);
        let (words, outcomes, state, stored, standing, evidence) = Default::default();
        self.steps.push(Step {
            time,
            node,
            cause,
            message,
            words,
            outcomes,
            state,
            stored,
            standing,
            evidence,
        });
    }

    fn report(&mut self, step: usize, outcome: &Outcome) {
        let node = self.steps[step].node;
        let phrase = self.looks[node].take(outcome, node, &self.network);
        self.text_bytes += phrase.len() + size_of::<String>();
        self.steps[step].outcomes.push(phrase);
        if let Outcome::Lease(lease) = outcome {
            let (token, until) = (lease.token.to_string(), lease.until.0.to_string());
            match self
                .leases
                .iter_mut()
                .rfind(|known| known.node == node)
                .filter(|known| known.token == token && known.lost.is_none())
            {
                Some(renewed) => renewed.until = until,
                None => self.leases.push(Lease { node, token, won: step, lost: None, until }),
            }
        }
    }

    fn mark(&mut self, step: usize, mark: Mark) {
        let node = self.steps[step].node;
        match mark {
            Mark::Timer(name, runs) => {
                self.end_timers(step, Some(name), false);
                if runs {
                    self.running[node].push(self.timers.len());
                    self.timers.push(Timer { node, name, set: step, ended: None, fired: false });
                    self.text_bytes += size_of::<Timer>();
                }
            }
            other => self.mark_look(node, other),
        }
    }

    fn mark_look(&mut self, node: usize, mark: Mark) {
        match mark {
            Mark::Group(Some(group)) => {
                let next = self.groups.len();
                self.looks[node].join(Some(*self.groups.entry(group).or_insert(next)));
            }
            Mark::Link(port, state) => {
                if let Some(link) = self.links[self.network.slots(node)].get_mut(port.index()) {
                    link.0 = state;
                }
            }
            other => self.looks[node].mark(other, node, &self.network),
        }
    }

    /// Ends the timer of this `name` at the node that takes `step`, or all of them.
    fn end_timers(&mut self, step: usize, name: Option<&str>, fired: bool) {
        self.running[self.steps[step].node].retain(|&index| {
            let timer = &mut self.timers[index];
            let ends = name.is_none_or(|name| name == timer.name);
            if ends {
                (timer.ended, timer.fired) = (Some(step), fired);
            }
            !ends
        });
    }

    fn send(&mut self, sent: usize, packet: &Packet, copy: bool) {
        let (from, index) = (End::new(self.steps[sent].node, packet.port), self.messages.len());
        self.travelling(from, packet).push_back(index);
        self.text_bytes += packet.text.len();
        let value = packet.gist.and_then(|gist| in_words(gist, from.node(), &self.network));
        let (port, kind, text) = (packet.port.index(), packet.kind, packet.text.clone());
        self.messages.push(Message { sent, port, kind, value, text, lost: false, copy });
    }

    fn travelling(&mut self, from: End, packet: &Packet) -> &mut VecDeque<usize> {
        self.travelling.entry((from, format!("{} {}", packet.kind, packet.text))).or_default()
    }
}

impl Cause {
    /// The cause of the step that this event begins, if it begins one.
    fn of(what: &Happening) -> Option<Self> {
        Some(match what {
            Happening::Start => Self::Start,
            Happening::Deliver(_) => Self::Message,
            Happening::Timeout | Happening::NamedTimeout(_) => Self::Timeout,
            Happening::Crash => Self::Crash,
            Happening::Restart => Self::Restart,
            Happening::Pause => Self::Pause,
            Happening::Resume => Self::Resume,
            Happening::Drop(_) => Self::Drop,
            _ => return None,
        })
    }
}
