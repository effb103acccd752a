//! Hosts, and the loop that drives their machines.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;

use super::agenda::{Action, Agenda, Clock, Event, RunId};
use super::dice::Dice;
use super::network::Network;
use super::observer::{Count, Observer, Violation};
use super::plan::{LEASE, Plan};
use super::store::Store;
use super::user::{Scene, User};
use crate::io::{Effect, Input, Rejection};
use crate::machine::Machine;
use crate::message::{Body, KeyMessage, LinkMessage, MembershipMessage, Message, Purpose};
use crate::peer::{Name, Peer};
use crate::record::Record;
use crate::settings::{GrantedBy, Settings};
use crate::status::Status;
use crate::time::Time;

/// No run needs nearly this many.
const MAX_EVENTS: u64 = 3_000_000;
/// The wall clock as a run begins.
pub(super) const SINCE_2020: Duration = Duration::from_secs(200_000_000);
/// A node in a crash loop lives this long.
const CRASH_LOOP: Duration = Duration::from_millis(300);

#[derive(Debug, Default)]
pub(super) struct Host {
    pub(super) run: Option<Run>,
    pub(super) disk: Option<Record>,
    /// No write ends before this.
    pub(super) disk_busy_until: Time,
    pub(super) slow_disk: Duration,
    pub(super) was_wiped: bool,
    pub(super) is_looping: bool,
    /// What its wall clock showed as the world began, if that was wrong.
    pub(super) wrong_date: Option<Duration>,
}

/// Each node's disk and settings at one moment, and whether it had been wiped by then.
#[derive(Clone, Debug)]
pub(super) struct Backup {
    pub(super) nodes: Vec<(Option<Record>, Settings, bool)>,
    /// How many changes of voters had been ordered.
    pub(super) orders: usize,
}

#[derive(Debug)]
pub(super) struct Run {
    peer: Peer,
    pub(super) machine: Machine,
    pub(super) clock: Clock,
    pub(super) user: User,
    pub(super) status: Status,
    /// While it is paused, what has happened to it since.
    pub(super) backlog: Option<Vec<Event>>,
    alarm: Time,
}

#[derive(Debug)]
pub(super) struct World {
    pub(super) plan: Plan,
    pub(super) agenda: Agenda,
    pub(super) hosts: Vec<Host>,
    pub(super) network: Network,
    pub(super) store: Store,
    pub(super) observer: Observer,
    /// Whether users have stopped resigning and making new calls.
    pub(super) is_calm: bool,
    /// The founders, and each set that an operator has asked for since.
    pub(super) voter_sets: Vec<BTreeSet<Name>>,
    /// The node of which the last of the hosts is a namesake, while there is one.
    pub(super) doubled: Option<usize>,
    pub(super) backup: Option<Backup>,
    /// The clusters that some disk has known.
    pub(super) clusters: BTreeSet<u64>,
    /// Whether a script has given two clusters the same names on purpose.
    pub(super) has_two_clusters: bool,
    /// When a link was last refused because its ends were in different clusters.
    pub(super) other_cluster_met: Time,
    /// The two ends of the latest message at which a fault would be most awkward.
    pub(super) delicate: Option<[usize; 2]>,
    /// Picks the envelopes that a script holds back, by their origin and where they arrive.
    pub(super) holds_back: fn(&str, usize, &Body) -> bool,
    pub(super) held: Vec<(usize, Input)>,
    /// How many messages have been sent for each purpose.
    pub(super) traffic: [u64; Purpose::COUNT],
    effects: Vec<Effect>,
}

fn is_delicate(Message(message): &Message) -> bool {
    let LinkMessage::Routed(envelope) = message else { return false };
    matches!(
        envelope.body,
        Body::Keys(KeyMessage::Attach { .. } | KeyMessage::ListSessions { .. })
            | Body::Membership(
                MembershipMessage::Accept { .. } | MembershipMessage::Accepted { .. }
            )
    )
}

impl World {
    /// A world in which no node runs yet.
    pub(super) fn dormant(mut plan: Plan, is_verbose: bool) -> Self {
        let (founders, mut agenda) = (plan.founders(0), Agenda::default());
        agenda.is_verbose = is_verbose;
        let Plan { topology, links, is_founding, kinds, .. } = &plan;
        agenda.tell(format_args!(
            "{topology} {links:?}, {founders:?}, founding: {is_founding}, {kinds:?}"
        ));
        let record = Some(Record::of_new_cluster(founders.clone()))
            .filter(|_| !is_founding && !plan.has_store());
        // A cluster that is there from the start is not founded by whoever first stores it.
        let known = record.iter().flat_map(|it| &it.membership.configuration);
        let clusters = known.map(|it| it.cluster()).collect();
        let disk = |has_disk| Host { disk: record.clone().filter(|_| has_disk), ..Host::default() };
        let hosts = plan.nodes.iter().map(|settings| disk(settings.has_disk)).collect();
        let mut network = Network::new(&plan.links, plan.latency, Dice::new(plan.dice.bits()));
        for edge in network.edges.iter_mut().filter(|edge| plan.nodes[edge.ends[1]].is_client) {
            edge.dialler = Some(1);
        }
        let mut store = Store::default();
        if let GrantedBy::Store(kind) = plan.nodes[0].granted_by {
            store.has_sessions = plan.dice.one_in(2);
            for edge in &mut network.edges {
                edge.is_removed = kind.may_have_namesakes || edge.dialler.is_some();
            }
        }
        let (observer, traffic, effects) = Default::default();
        Self {
            plan,
            agenda,
            hosts,
            network,
            store,
            observer,
            is_calm: false,
            voter_sets: vec![founders],
            doubled: None,
            backup: None,
            clusters,
            has_two_clusters: false,
            other_cluster_met: Time::ZERO,
            delicate: None,
            holds_back: |_, _, _| false,
            held: Vec::new(),
            traffic,
            effects,
        }
    }

    pub(super) fn new(plan: Plan, is_verbose: bool) -> Self {
        let mut world = Self::dormant(plan, is_verbose);
        (0..world.hosts.len()).for_each(|node| world.start(node));
        world
    }

    pub(super) fn now(&self) -> Time {
        self.agenda.now
    }

    pub(super) fn run(&self, node: usize) -> &Run {
        self.hosts[node].run.as_ref().expect("the node is running")
    }

    pub(super) fn run_mut(&mut self, node: usize) -> &mut Run {
        self.hosts[node].run.as_mut().expect("the node is running")
    }

    pub(super) fn run_id(&self, node: usize) -> RunId {
        (node, self.run(node).peer.incarnation)
    }

    fn wall_clock(&self, node: usize) -> Duration {
        self.hosts[node].wrong_date.unwrap_or(SINCE_2020) + (self.now() - Time::ZERO)
    }

    /// Starts a node that is not running, and connects it.
    pub(super) fn start(&mut self, node: usize) {
        let since_2020 = self.wall_clock(node);
        let mut settings = Settings { since_2020, ..self.plan.nodes[node].clone() };
        let dice = &mut self.plan.dice;
        // The default margin allows for 5% either way.
        let rate =
            if self.plan.drifts { dice.pick(&[950_001, 1_000_000, 1_049_999]) } else { 1_000_000 };
        let clock = Clock { origin: dice.bits() >> 20, rate };
        settings.me.incarnation = dice.bits() >> 32;
        if settings.is_client {
            settings.me.name = format!("{:?}", settings.me).into();
        }
        let peer = settings.me.clone();
        let machine =
            Machine::start(clock.read(self.now()), settings, self.hosts[node].disk.clone());
        let (user, status, alarm) = (User::default(), Status::default(), Time::NEVER);
        self.hosts[node].run =
            Some(Run { peer, machine, clock, user, status, backlog: None, alarm });
        self.agenda.tell(format_args!("n{node} starts"));
        self.soon(node, Event::Wake);
        self.show_connection(node);
        if self.hosts[node].is_looping {
            self.agenda.after(CRASH_LOOP, self.run_id(node), Event::CrashLoop);
        }
        self.with_user(node, |_, scene| scene.begin());
        self.network.edges_of(node).into_iter().for_each(|edge| self.connect(edge));
    }

    /// Ends a node's run, and closes its connections.
    pub(super) fn stop(&mut self, node: usize) {
        self.agenda.tell(format_args!("n{node} stops"));
        (self.hosts[node].run, self.hosts[node].disk_busy_until) = (None, Time::ZERO);
        self.observer.unlocked(node);
        for edge in self.network.edges_of(node) {
            self.network.close(edge, &mut self.agenda);
        }
    }

    /// Opens a connection, unless there is a sound one or an end is not running.
    pub(super) fn connect(&mut self, edge: usize) {
        if self.is_sound(edge) || self.network.edges[edge].is_removed {
            return;
        }
        // A link is never replaced by one to a namesake, until it has fallen silent.
        if let Some(twin) = self.twin_edge(edge) {
            if self.is_sound(twin) {
                return;
            }
            self.network.make_way(twin, edge, &mut self.agenda);
        }
        if let [Some(a), Some(b)] = self.peers(edge) {
            self.network.connect(edge, [a, b], &mut self.agenda);
        }
    }

    fn peers(&self, edge: usize) -> [Option<Peer>; 2] {
        let ends = self.network.edges[edge].ends;
        ends.map(|node| Some(self.hosts.get(node)?.run.as_ref()?.peer.clone()))
    }

    fn is_sound(&self, edge: usize) -> bool {
        self.network.is_sound(edge, self.peers(edge).map(|peer| Some(peer?.incarnation)))
    }

    /// Has `event` happen to the present run of `node`, after those that are due now.
    pub(super) fn soon(&mut self, node: usize, event: Event) {
        self.agenda.after(Duration::ZERO, self.run_id(node), event);
    }

    pub(super) fn act(&mut self, node: usize, action: Action) {
        self.soon(node, Event::Action(action));
    }

    pub(super) fn run_for(&mut self, span: Duration) -> Result<(), Violation> {
        self.run_until(span, |_| false).map(drop)
    }

    /// Runs until `done`, which is asked after each event, or for `span`. Returns whether it is done.
    pub(super) fn run_until(
        &mut self,
        span: Duration,
        done: impl Fn(&Self) -> bool,
    ) -> Result<bool, Violation> {
        let end = self.now() + span;
        while !done(self) {
            let Some(((node, incarnation), event)) = self.agenda.next(end) else {
                return Ok(false);
            };
            if self.observer.counts.note(Count::Events) > MAX_EVENTS {
                return Err(Violation::Livelock);
            }
            if let Event::AtStore(arrival) = event {
                self.turn_store(arrival);
                continue;
            }
            let run = self.hosts.get_mut(node).and_then(|host| host.run.as_mut());
            let Some(run) = run.filter(|run| run.peer.incarnation == incarnation) else {
                continue;
            };
            match (event, &mut run.backlog) {
                (Event::Frame(link, _), _) if self.network.is_lost(node, link) => {}
                (Event::Redial(edge), _) => self.connect(edge),
                (Event::CrashLoop, _) => {
                    if self.hosts[node].is_looping {
                        self.stop(node);
                        self.start(node);
                    }
                }
                (event, Some(backlog)) => backlog.push(event),
                (event, None) => self.turn(node, [event])?,
            }
        }
        Ok(true)
    }

    /// Like [`run_until`](Self::run_until), but to run out of time is a stall.
    pub(super) fn wait(
        &mut self,
        awaiting: &'static str,
        span: Duration,
        done: impl Fn(&Self) -> bool,
    ) -> Result<(), Violation> {
        self.run_until(span, done)?.then_some(()).ok_or(Violation::Stalled { awaiting })
    }

    /// Does for one node what its driver would.
    pub(super) fn turn(
        &mut self,
        node: usize,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<(), Violation> {
        let now = self.now();
        let local = self.run(node).clock.read(now);
        let since_2020 = self.wall_clock(node);
        self.run_mut(node).machine.set_wall_clock(local, since_2020);
        for event in events {
            let input = match event {
                Event::Input(input) => Some(input),
                Event::Frame(link, frame) => self
                    .network
                    .receive(node, link, frame, &mut self.agenda)
                    .map(|message| Input::Message(link, message)),
                Event::Flood(until) => self.flood(node, until),
                Event::Written(record) => {
                    self.write(node, *record)?;
                    Some(Input::Stored)
                }
                Event::Action(action) => {
                    self.with_user(node, |user, scene| user.act(action, scene))
                }
                Event::Wake | Event::Redial(_) | Event::CrashLoop | Event::AtStore(_) => None,
            };
            if let Some(Input::Message(_, Message(LinkMessage::Routed(envelope)))) = &input
                && (self.holds_back)(&envelope.from.name, node, &envelope.body)
            {
                self.held.extend(input.map(|input| (node, input)));
            } else if let Some(input) = input {
                self.agenda.tell(format_args!("n{node} {input:?}"));
                self.run_mut(node).machine.handle(local, input);
                // The user must know of a grant before its next action can give that up.
                self.carry_out(node, local)?;
            }
        }
        let run = self.run_id(node);
        self.run_mut(node).machine.advance(local);
        self.carry_out(node, local)?;

        let Some(own) = self.hosts[node].run.as_mut().filter(|own| own.peer.incarnation == run.1)
        else {
            return Ok(());
        };
        let wake_at = own.clock.when(own.machine.wake_at());
        if wake_at < own.alarm || own.alarm <= now {
            own.alarm = wake_at;
            self.agenda.at(wake_at, run, Event::Wake);
        }
        Ok(())
    }

    /// The next broadcast of a user who would send 130 Mbit/s.
    fn flood(&mut self, node: usize, until: Time) -> Option<Input> {
        static PAYLOAD: [u8; 64 * 1024] = [0; 64 * 1024];
        if self.now() < until {
            self.agenda.after(Duration::from_millis(4), self.run_id(node), Event::Flood(until));
        }
        let has_room =
            self.run(node).machine.tree()?.iter().all(|&link| self.network.has_room(node, link));
        has_room.then(|| Input::Broadcast(Bytes::from_static(&PAYLOAD)))
    }

    fn with_user<T>(&mut self, node: usize, act: impl FnOnce(&mut User, &mut Scene<'_>) -> T) -> T {
        let (run, Self { plan, agenda, observer, hosts, is_calm, .. }) = (self.run_id(node), self);
        let Run { user, clock, machine, .. } =
            hosts[node].run.as_mut().expect("the node is running");
        let has_tree = machine.tree().is_some();
        act(
            user,
            &mut Scene { run, clock: *clock, has_tree, is_calm: *is_calm, plan, agenda, observer },
        )
    }

    fn carry_out(&mut self, node: usize, local: Time) -> Result<(), Violation> {
        let mut effects = std::mem::take(&mut self.effects);
        self.run_mut(node).machine.take_effects(&mut effects);
        let (mut changed, mut stopped) = (false, false);
        for effect in effects.drain(..) {
            match effect {
                Effect::Send(link, message) => {
                    self.traffic[message.purpose() as usize] += 1;
                    let is_delicate = is_delicate(&message);
                    let to = self.network.send(node, link, message, &mut self.agenda);
                    self.delicate = Some([node, to]).filter(|_| is_delicate).or(self.delicate);
                }
                // Only a link that has been replaced is closed, and both ends replace it.
                Effect::Close(_) => {}
                Effect::Reject(link, why) => {
                    self.agenda.tell(format_args!("n{node} rejects {link:?}: {why:?}"));
                    self.observer.counts.note(Count::LinksRejected);
                    if why == Rejection::OtherCluster {
                        self.other_cluster_met = self.now();
                    }
                    let edge = self.network.edge_of(link);
                    if self.network.edges[edge].link == Some(link) {
                        self.network.close(edge, &mut self.agenda);
                        let pause = LEASE / 20 + self.plan.dice.up_to(LEASE / 4);
                        self.agenda.after(pause, self.run_id(node), Event::Redial(edge));
                    }
                }
                Effect::Store(record) => {
                    let takes = self.plan.dice.up_to(self.plan.latency.1.min(LEASE / 24))
                        + self.hosts[node].slow_disk;
                    self.hosts[node].disk_busy_until = self.now() + takes;
                    self.agenda.after(takes, self.run_id(node), Event::Written(record));
                }
                Effect::AskStore(id, call) => self.ask_store(node, id, call),
                Effect::CancelRequest(id) => self.store.cancel((self.run_id(node), id)),
                Effect::Changed => changed = true,
                Effect::Tell(notice) => {
                    self.agenda.tell(format_args!("n{node}     => {notice:?}"));
                    self.with_user(node, |user, scene| user.notify(notice, scene))?;
                }
                Effect::Stopped => stopped = true,
            }
        }
        self.effects = effects;
        if changed {
            let status = self.run(node).machine.status(local);
            self.observer.saw(node, &status)?;
            self.run_mut(node).status = status;
        }
        if stopped {
            self.observer.counts.note(Count::Shutdowns);
            if self.observer.holds_lock(node) || self.run(node).user.holds_any() {
                return Err(Violation::StoppedHolding { node });
            }
            self.stop(node);
            // A node that was stopped after the healing began must not stay away.
            if self.is_calm {
                self.start(node);
            }
        }
        Ok(())
    }
}
