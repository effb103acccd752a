//! Connections between neighbours: in order while they last, and liable to end at any message.

use std::time::Duration;

use bytes::BytesMut;

use super::agenda::{Agenda, Event};
use super::dice::Dice;
use crate::flow::{Flow, Frame};
use crate::io::{Dialled, Input};
use crate::message::{LinkMessage, Message};
use crate::peer::{LinkId, Peer};
use crate::time::Time;
use crate::wire;

/// 60 Mbit/s. Only broadcasts are long enough to take any of it.
const BYTES_A_SECOND: u32 = 7_500_000;

/// A link of the topology. Each array has an entry for the way *to* each of the `ends`.
#[derive(Debug)]
pub(super) struct Edge {
    pub(super) ends: [usize; 2],
    pub(super) cut: [bool; 2],
    /// Nothing sent from now on arrives before this.
    pub(super) busy_until: [Time; 2],
    /// The end that always dials, if they do not take turns.
    pub(super) dialler: Option<usize>,
    /// The latest connection.
    pub(super) link: Option<LinkId>,
    /// One of its ends was a namesake, which has been stopped for good.
    pub(super) is_removed: bool,
}

impl Edge {
    pub(super) fn new(ends: [usize; 2], dialler: Option<usize>) -> Self {
        let (cut, busy_until, link, is_removed) = Default::default();
        Self { ends, cut, busy_until, dialler, link, is_removed }
    }
}

#[derive(Debug)]
struct Connection {
    edge: usize,
    /// The incarnation at each end.
    runs: [u64; 2],
    /// Whether the way to each end has lost a message, and so loses all the rest.
    dead: [bool; 2],
    /// What waits at each end. All that leaves it goes into a socket's buffer, which has no limit.
    flows: [Flow; 2],
}

#[derive(Debug)]
pub(super) struct Network {
    pub(super) edges: Vec<Edge>,
    connections: Vec<Connection>,
    latency: (Duration, Duration),
    /// Whether messages travel as bytes, which takes time.
    pub(super) encodes: bool,
    /// How many more messages, about one in ten, have one of their bytes changed.
    pub(super) garbles: usize,
    dice: Dice,
}

impl Network {
    pub(super) fn new(links: &[(usize, usize)], latency: (Duration, Duration), dice: Dice) -> Self {
        Self {
            edges: links.iter().map(|&(a, b)| Edge::new([a, b], None)).collect(),
            connections: Vec::new(),
            latency,
            encodes: false,
            garbles: 0,
            dice,
        }
    }

    pub(super) fn edges_of(&self, node: usize) -> Vec<usize> {
        let touches = |edge: &Edge| edge.ends.contains(&node) && !edge.is_removed;
        (0..self.edges.len()).filter(|&edge| touches(&self.edges[edge])).collect()
    }

    pub(super) fn edge_of(&self, link: LinkId) -> usize {
        self.connections[link.0 as usize].edge
    }

    /// Which of the ends of `edge` is `node`.
    pub(super) fn side(&self, edge: usize, node: usize) -> usize {
        usize::from(self.edges[edge].ends[1] == node)
    }

    /// Opens a connection between `peers` in place of any other, if something gets through.
    pub(super) fn connect(&mut self, edge: usize, peers: [Peer; 2], agenda: &mut Agenda) {
        let Edge { cut, dialler, .. } = self.edges[edge];
        if cut == [true; 2] {
            return;
        }
        // A client has another name in each run, so nothing else would replace its old link.
        self.close(edge, agenda);
        let (link, dialler) =
            (LinkId(self.connections.len() as u64), dialler.unwrap_or(self.dice.below(2)));
        self.connections.push(Connection {
            edge,
            runs: peers.each_ref().map(|peer| peer.incarnation),
            dead: cut,
            flows: Default::default(),
        });
        self.edges[edge].link = Some(link);
        for (side, far) in [1, 0].into_iter().zip(peers) {
            let dialled = Dialled { by_me: side == dialler, by_name: true };
            self.carry(link, side, Event::Input(Input::LinkUp(link, far, dialled)), agenda);
        }
    }

    /// Whether the edge's connection works both ways, between these runs.
    pub(super) fn is_sound(&self, edge: usize, running: [Option<u64>; 2]) -> bool {
        self.edges[edge].link.is_some_and(|link| {
            let Connection { runs, dead, .. } = self.connections[link.0 as usize];
            dead == [false; 2] && running == runs.map(Some)
        })
    }

    /// Loses all that is on its way to one end, or is sent there later.
    pub(super) fn silence(&mut self, edge: usize, side: usize) {
        if let Some(link) = self.edges[edge].link {
            self.connections[link.0 as usize].dead[side] = true;
        }
    }

    /// Tells both ends that the connection has closed, after whatever still reaches them.
    pub(super) fn close(&mut self, edge: usize, agenda: &mut Agenda) {
        if let Some(link) = self.edges[edge].link.take() {
            for side in 0..2 {
                self.carry(link, side, Event::Input(Input::LinkDown(link)), agenda);
            }
        }
    }

    /// Closes the connection of `old`. Nothing on the edge `new` overtakes that news.
    pub(super) fn make_way(&mut self, old: usize, new: usize, agenda: &mut Agenda) {
        self.close(old, agenda);
        (0..2).for_each(|side| self.clog(new, side, self.edges[old].busy_until[side]));
    }

    /// Returns the node at the far end.
    pub(super) fn send(
        &mut self,
        from: usize,
        link: LinkId,
        message: Message,
        agenda: &mut Agenda,
    ) -> usize {
        let edge = self.edge_of(link);
        let side = self.side(edge, from);
        if self.encodes {
            let mut bytes = BytesMut::new();
            wire::encode(&message, &mut bytes);
            assert_eq!(wire::decode(bytes.freeze()).ok().flatten().as_ref(), Some(&message));
        }
        let message =
            if self.garbles > 0 && self.dice.one_in(10) { self.garble(message) } else { message };
        self.connections[link.0 as usize].flows[side]
            .push(message)
            .expect("no link is that far behind");
        self.transmit(link, side, agenda);
        self.edges[edge].ends[1 - side]
    }

    /// Returns the message in a `frame` that the node `to` takes.
    pub(super) fn receive(
        &mut self,
        to: usize,
        link: LinkId,
        frame: Frame,
        agenda: &mut Agenda,
    ) -> Option<Message> {
        let side = self.side(self.edge_of(link), to);
        let message = self.connections[link.0 as usize].flows[side].handle_frame(frame);
        self.transmit(link, side, agenda);
        message
    }

    pub(super) fn has_room(&self, from: usize, link: LinkId) -> bool {
        self.connections[link.0 as usize].flows[self.side(self.edge_of(link), from)].has_room()
    }

    fn transmit(&mut self, link: LinkId, from: usize, agenda: &mut Agenda) {
        while let Some(frame) = self.connections[link.0 as usize].flows[from].poll_transmit() {
            if !self.connections[link.0 as usize].dead[1 - from] {
                self.carry(link, 1 - from, Event::Frame(link, frame), agenda);
            }
        }
    }

    /// `message` with one of its numbers made small or huge, if it still decodes.
    fn garble(&mut self, message: Message) -> Message {
        self.garbles -= 1;
        let mut bytes = BytesMut::new();
        wire::encode(&message, &mut bytes);
        let at = self.dice.below(bytes.len());
        bytes[at] = self.dice.pick(&[0, 1, 2, 3, 0x7f]);
        wire::decode(bytes.freeze()).ok().flatten().unwrap_or(message)
    }

    pub(super) fn is_lost(&self, to: usize, link: LinkId) -> bool {
        self.connections[link.0 as usize].dead[self.side(self.edge_of(link), to)]
    }

    /// Holds up the way to one end, without losing anything.
    pub(super) fn clog(&mut self, edge: usize, side: usize, until: Time) {
        let busy_until = &mut self.edges[edge].busy_until[side];
        *busy_until = until.max(*busy_until);
    }

    fn carry(&mut self, link: LinkId, side: usize, event: Event, agenda: &mut Agenda) {
        let Connection { edge, runs, .. } = self.connections[link.0 as usize];
        let (least, most) = self.latency;
        let latency = least + self.dice.up_to(most - least + Duration::from_nanos(1));
        self.clog(edge, side, agenda.now + latency);
        if let Event::Frame(_, Frame::Message(Message(LinkMessage::Broadcast { payload, .. }))) =
            &event
        {
            let takes = Duration::from_secs(payload.len() as u64) / BYTES_A_SECOND;
            self.clog(edge, side, self.edges[edge].busy_until[side] + takes);
        }
        let Edge { ends, busy_until, .. } = self.edges[edge];
        agenda.at(busy_until[side], (ends[side], runs[side]), event);
    }
}
