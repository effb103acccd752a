//! Routes inputs, mail and timers to the parts, and decides nothing itself.

use std::time::Duration;

use crate::configuration::TokenClock;
use crate::io::{Effect, Input, Leases, Loss};
use crate::journal::Journal;
use crate::keys::{Chances, Keys};
use crate::leadership::{Leadership, Prospects};
use crate::lease::{Kind, Request, Slot};
use crate::locks::Locks;
use crate::membership::{Admission, Membership};
use crate::message::{Body, Delivery, Hello, KeyMessage, LinkMessage, Message};
use crate::outbox::{Outbox, To};
use crate::overlay::Overlay;
use crate::peer::{LinkId, Name, Peer};
use crate::record::Record;
use crate::settings::{Grantor, Settings};
use crate::sharing::Sharing;
use crate::status::{Obstacle, Status};
use crate::time::Time;
use crate::voting::Voting;

/// One run of one node.
///
/// A driver repeats three steps: it [`handle`](Self::handle)s the inputs that have arrived, calls
/// [`advance`](Self::advance), and carries out the [effects](Self::take_effects). It does so at the
/// start, whenever there is input, and at [`wake_at`](Self::wake_at). The time that it gives never
/// goes back, and is read *after* the inputs arrived: a voter that counted from earlier could free
/// itself too soon.
#[derive(Debug)]
pub struct Machine {
    settings: Settings,
    membership: Membership,
    overlay: Overlay,
    voting: Voting,
    leadership: Leadership,
    keys: Keys,
    sharing: Sharing,
    journal: Journal,
    /// Whether the latest tree has a majority of the present voters.
    has_quorum: bool,
    /// When the parts next have something to do, apart from the locks. Most turns of a node that only
    /// locks can then pass them over.
    due: Time,
    life: Life,
    out: Outbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Running,
    /// Waiting for the user's guards.
    Draining,
    /// Waiting for the disk and the neighbours, but no longer than this.
    Parting {
        by: Time,
    },
}

impl Machine {
    /// Starts a node with the record that it last stored, if any.
    pub fn start(now: Time, settings: Settings, record: Option<Record>) -> Self {
        let Record { membership, votes, departures } = record.unwrap_or_default();
        let mut journal = Journal::default();
        let membership = Membership::start(now, &settings, membership, &mut journal);
        let leadership = Leadership::new(now, &settings);
        let me = membership.member();
        let rank = (!settings.is_client).then(|| leadership.rank(false));
        let mut machine = Self {
            has_quorum: false,
            due: now,
            membership,
            overlay: Overlay::new(me, rank, settings.timing.lease),
            voting: Voting::start(now, votes, settings.timing),
            leadership,
            keys: Keys::new(&settings),
            sharing: Sharing::start(settings.me.name.clone(), &settings.resources, departures),
            journal,
            life: Life::Running,
            out: Outbox::default(),
            settings,
        };
        machine.spread_news(now);
        machine
    }

    /// Tells what the wall clock shows at `now`, since it may have been set after the start.
    pub fn set_wall_clock(&mut self, now: Time, since_2020: Duration) {
        self.membership.set_clock(TokenClock::new(now, since_2020));
    }

    /// Takes one input.
    pub fn handle(&mut self, now: Time, input: Input) {
        if !matches!(
            input,
            Input::Lock { .. } | Input::Unlock | Input::Message(_, Message(LinkMessage::Lock(_)))
        ) {
            self.due = now;
        }
        let Self { membership, overlay, leadership, keys, sharing, journal, out, .. } = self;
        match input {
            Input::LinkUp(link, peer, dialled) => {
                if let Some(old) = membership.link_to(&peer.name) {
                    self.link_down(old);
                    self.out.effects.push(Effect::Close(old));
                }
                self.overlay.expect_link(now, link);
                self.membership.handle_link_up(link, peer, dialled, &mut self.out);
            }
            Input::LinkDown(link) => self.link_down(link),
            Input::Message(link, Message(message)) => self.receive(now, link, message),
            Input::Stored => self.stored(),
            Input::FromStore(event) => leadership.handle_store(now, event, overlay, out),
            Input::Campaign(call) if self.life == Life::Running => leadership.campaign(call),
            Input::Campaign(_) => {}
            Input::Resign => leadership.step_down(now, Loss::Resigned, out),
            Input::Drain(successor) => leadership.drain(now, successor, overlay, out),
            Input::Undrain => leadership.undrain(),
            Input::Release(leases) => self.release(now, leases),
            Input::Lock { call, resources, wait } => {
                sharing.lock((call, &resources, wait), journal, out);
            }
            Input::Unlock => sharing.unlock(journal, out),
            Input::Keys(call) => keys.handle_call(now, call, out),
            Input::ChangeVoters(call, change) => membership.order(now, call, change, out),
            Input::Broadcast(payload) => overlay.broadcast(payload, out),
            Input::Gather { call, payload, ends } => overlay.gather(now, call, payload, ends, out),
            Input::Reply(id, reply) => overlay.reply(&id, reply, out),
            Input::Shutdown if self.life == Life::Running => {
                self.life = Life::Draining;
                sharing.drive(journal, out, Locks::leave);
                leadership.shut_down(now, out);
                keys.shut_down(now, out);
            }
            Input::Shutdown => {}
        }
        self.deliver_mail(now);
    }

    /// Acts on the time and on all input so far.
    ///
    /// Elections begin, segments leave and records are written only here, so a burst of input costs
    /// one of each.
    pub fn advance(&mut self, now: Time) {
        if now >= self.due {
            self.advance_parts(now);
        }
        if self.life != Life::Running {
            self.voting.flush(&mut self.journal);
        }
        while self.write() {}
        self.part(now);
    }

    fn advance_parts(&mut self, now: Time) {
        self.overlay.handle_timeout(now, &mut self.out);
        self.voting.handle_timeout(now, &mut self.journal);
        self.leadership.handle_timeout(now, &mut self.overlay, &mut self.out);
        // Mail to this very node may give its parts more to do.
        loop {
            self.membership.advance(now, self.overlay.members(), &mut self.journal, &mut self.out);
            self.spread_news(now);
            self.advance_leases(now);
            if !self.deliver_mail(now) && !self.write() {
                break;
            }
        }
        self.due = (self.membership.wake_at().min(self.overlay.wake_at()))
            .min(self.voting.wake_at().min(self.leadership.wake_at()))
            .min(self.keys.wake_at());
    }

    /// Moves the effects so far to the end of `effects`.
    pub fn take_effects(&mut self, effects: &mut Vec<Effect>) {
        effects.append(&mut self.out.effects);
    }

    /// When to [`advance`](Self::advance) again, if no input comes sooner.
    pub fn wake_at(&self) -> Time {
        let parting = if let Life::Parting { by } = self.life { by } else { Time::NEVER };
        self.due.min(parting)
    }

    /// This node's links in the spanning tree; `None` during an election.
    pub fn tree(&self) -> Option<&[LinkId]> {
        self.overlay.tree()
    }

    /// The sharers that the user's lock is waiting for, in order of name.
    pub fn lock_blockers(&self) -> impl Iterator<Item = Name> {
        self.sharing.locks().blockers().map(|blocker| blocker.name)
    }

    /// Whether a node of this name is in reach and, as far as this one can tell, would lead.
    pub fn could_succeed(&self, name: &Name) -> bool {
        *name != self.settings.me.name && self.overlay.may_campaign(name)
    }

    /// What somebody who outlives this run needs, to [release](Input::Release) what it holds.
    pub fn leases(&self, now: Time) -> Leases {
        let (leader, (arbiter, session)) = (self.leadership.token(now), self.keys.tokens(now));
        Leases { holder: self.settings.me.clone(), leader, arbiter, session }
    }

    /// The shortest lease that voters have granted it for its user's work, while it holds one.
    pub fn granted_lease(&self, now: Time) -> Option<Duration> {
        let timings = self.leadership.granted(now).into_iter().chain(self.keys.granted(now));
        timings.map(|timing| timing.lease).min()
    }

    /// How many clients have a link to this node.
    pub fn clients(&self) -> usize {
        self.overlay.clients()
    }

    /// What this node sees.
    pub fn status(&self, now: Time) -> Status {
        let links: std::collections::BTreeMap<Name, bool> =
            self.overlay.links().map(|(name, answers)| (name.clone(), answers)).collect();
        let absent = self.sharing.locks().sharers().filter(|name| links.get(*name) != Some(&true));
        let (leader, is_leader) = self.leadership.leader().unzip();
        let quorum = self.membership.configuration().map(|known| &known.quorum);
        Status {
            obstacles: if leader.is_none() { self.obstacles(now) } else { Vec::new() },
            leader,
            is_leader: is_leader.unwrap_or(false),
            reachable: self
                .overlay
                .members()
                .iter()
                .map(|member| member.peer.name.clone())
                .collect(),
            absent_sharers: absent.cloned().collect(),
            links,
            voters: self.membership.voters(),
            next_voters: quorum
                .and_then(|quorum| Some(quorum.next.as_ref()?.names().cloned().collect())),
            cluster: quorum.map(|quorum| quorum.id.cluster),
            has_quorum: self.has_quorum,
            hazards: self.membership.hazards(self.overlay.members()),
            is_rejoining: self.membership.is_rejoining(),
        }
    }

    fn obstacles(&self, now: Time) -> Vec<Obstacle> {
        if self.settings.is_client {
            let has_cluster = self.membership.configuration().is_some()
                || self.settings.grantor == Grantor::Store;
            return Vec::from_iter((!has_cluster).then_some(Obstacle::NoCluster));
        }
        let mut obstacles = self.membership.obstacles(now, self.overlay.members());
        let own_vote = self
            .voting
            .live(now, &Slot::Leader)
            .filter(|(grant, _)| grant.holder != self.settings.me);
        let bound =
            own_vote.map(|(grant, until)| Obstacle::Bound(grant.holder.name.clone(), until));
        let of_bid = self.leadership.obstacle().filter(|obstacle| obstacle.describe(now).is_some());
        obstacles.extend(of_bid.cloned().or(bound));
        if self.overlay.winner().is_some_and(|winner| !winner.is_campaigning()) {
            obstacles.push(Obstacle::NoCampaign);
        }
        obstacles
    }

    /// Sends the releases that the holder would have sent, had it lived. They are as safe as those:
    /// its work has stopped, and each names one run and one token, so it can end no later lease.
    fn release(&mut self, now: Time, Leases { holder, leader, arbiter, session }: Leases) {
        let known = self.membership.configuration().filter(|_| holder != self.settings.me);
        let Some(quorum) = known.map(|known| known.quorum.id) else { return };
        let own = Slot::Session(holder.name.clone());
        for (slot, token) in [(Slot::Leader, leader), (own, session), (Slot::Arbiter, arbiter)] {
            let Some(token) = token else { continue };
            let (kind, holder, (lasts, keys)) = (Kind::Release, holder.clone(), Default::default());
            let request = Request { slot, kind, holder, token, lasts, asked: now, quorum, keys };
            self.out.post(To::All { retry: false }, Body::Request(request, Default::default()));
        }
    }

    fn link_down(&mut self, link: LinkId) {
        self.membership.handle_link_down(link);
        self.overlay.handle_link_down(link, &mut self.out);
        self.sharing.drive(&mut self.journal, &mut self.out, |locks, out| {
            locks.handle_link_down(link, out);
        });
    }

    fn receive(&mut self, now: Time, link: LinkId, message: LinkMessage) {
        match message {
            LinkMessage::Hello(hello) => self.greet(now, link, &hello),
            // The locks know their own links.
            LinkMessage::Lock(message) => {
                let Self { sharing, journal, out, .. } = self;
                sharing.drive(journal, out, |locks, out| locks.handle_message(link, message, out));
            }
            message if self.membership.is_admitted(link) => {
                if let Some(envelope) =
                    self.overlay.handle_message(now, link, message, &mut self.out)
                {
                    self.open(now, &envelope.from, envelope.body);
                }
            }
            _ => {}
        }
    }

    fn greet(&mut self, now: Time, link: LinkId, hello: &Hello) {
        let is_foreign = hello.configuration.as_ref().zip(self.membership.configuration());
        let is_foreign =
            is_foreign.is_some_and(|(theirs, ours)| theirs.cluster() != ours.cluster());
        let adrift = is_foreign
            && !(self.has_quorum || self.leadership.holds_lease() || self.keys.holds_keys());
        let Self { membership, overlay, sharing, journal, out, .. } = self;
        match membership.handle_hello(now, (link, hello, adrift), journal, out) {
            Admission::Unchanged => {}
            Admission::Admitted(peer) => {
                if !hello.is_client {
                    sharing
                        .drive(journal, out, |locks, out| locks.handle_link_up(link, &peer, out));
                }
                overlay.handle_link_up(link, peer, hello.is_client, out);
            }
            Admission::Rejected(why) => {
                self.link_down(link);
                self.out.effects.push(Effect::Reject(link, why));
            }
        }
        self.spread_news(now);
    }

    /// Hands what `from` has sent to the part that it is for.
    fn open(&mut self, now: Time, from: &Peer, body: Body) {
        let Self { membership, overlay, voting, leadership, keys, journal, out, .. } = self;
        match body {
            Body::Request(request, value) => {
                voting.handle_request(now, (from, &request), membership.franchise(), journal, out);
                if request.slot != Slot::Leader {
                    return keys.handle_request(now, &request, out);
                } else if let Kind::Renew { .. } = request.kind {
                    membership.handle_renewal(now, &from.name, request.lasts);
                } else {
                    // Who this voter is bound to is among the obstacles.
                    out.changed();
                }
                leadership.handle_request(now, &request, value, out);
            }
            Body::Answer(answer) if answer.slot == Slot::Leader => {
                leadership.handle_answer(now, &answer, overlay, out);
            }
            Body::Answer(answer) => keys.handle_answer(now, &answer, out),
            Body::Leading { token, lasts, value } => {
                leadership.handle_renewal(now, (from, token), lasts, value, out);
            }
            Body::Resigned { token } => leadership.handle_release(from, token, out),
            Body::Nominate(successor) => leadership.handle_nomination(now, &successor),
            Body::Membership(message) => {
                membership.handle_message(now, (from, message), voting, journal, out);
                self.spread_news(now);
            }
            Body::Keys(KeyMessage::ListSessions { quorum, asked }) => {
                if let Some(franchise) = membership.franchise().filter(|own| own.quorum == quorum) {
                    let list = Body::Keys(voting.list(now, franchise, asked));
                    journal.answer(franchise.version, from.clone(), list, out);
                }
            }
            Body::Keys(message) => keys.handle_message(now, from, message, out),
        }
    }

    /// Sends the mail that the parts have posted. Returns whether any was for this node.
    fn deliver_mail(&mut self, now: Time) -> bool {
        let mut was_any_mine = false;
        while let Some((to, body)) = self.out.mail.pop_front() {
            let me = self.settings.me.clone();
            let (deliveries, is_mine) = self.address(to);
            for delivery in deliveries {
                self.overlay.send(now, delivery, body.clone(), &mut self.out);
            }
            if is_mine {
                was_any_mine = true;
                self.open(now, &me, body);
            }
        }
        was_any_mine
    }

    /// How mail gets `to` other nodes, and whether it is for this one too.
    fn address(&self, to: To) -> (Vec<Delivery>, bool) {
        let (me, route) =
            (&self.settings.me, |to: &Peer| Delivery::Route { to: to.clone(), hops: 0 });
        match to {
            To::Tree => (vec![Delivery::Tree], true),
            To::All { retry } => (vec![Delivery::Flood { only: None, retry }], true),
            To::Peer(peer) if peer == *me => (Vec::new(), true),
            To::Peer(peer) => (vec![route(&peer)], false),
            To::Name { name, .. } if name == me.name => (Vec::new(), true),
            To::Name { name, retry } => {
                let known = self.overlay.resolve(&name).filter(|_| !retry).map(route);
                (vec![known.unwrap_or(Delivery::Flood { only: Some(name), retry })], false)
            }
            To::Voters { retry } => {
                let is_routed =
                    |name: &Name| *name == me.name || self.overlay.resolve(name).is_some();
                match self.membership.configuration().map(|known| &known.quorum) {
                    Some(quorum) if !retry && quorum.may_be_met(is_routed) => {
                        let others = quorum.names().filter(|name| **name != me.name);
                        (
                            others
                                .filter_map(|name| self.overlay.resolve(name))
                                .map(route)
                                .collect(),
                            true,
                        )
                    }
                    _ => (vec![Delivery::Flood { only: None, retry }], true),
                }
            }
        }
    }

    /// Tells the holders of a new quorum, if there is one.
    fn spread_news(&mut self, now: Time) {
        if let Some(quorum) = self.membership.take_news() {
            self.has_quorum = self.membership.has_quorum(self.overlay.members());
            self.overlay.handle_quorum(&quorum);
            self.leadership.handle_quorum(now, &quorum, &self.overlay, &mut self.out);
            self.keys.handle_quorum(
                now,
                &quorum,
                self.membership.franchise().is_some(),
                &mut self.out,
            );
        }
    }

    fn advance_leases(&mut self, now: Time) {
        let Self {
            settings, membership, overlay, voting, leadership, keys, has_quorum, out, ..
        } = self;
        let (known, is_voter) = (membership.configuration(), membership.franchise().is_some());
        let had_quorum = *has_quorum;
        // A result can change this node's rank, and so call for another election.
        while overlay.elect(now, leadership.rank(is_voter), out) {
            *has_quorum = membership.has_quorum(overlay.members());
            leadership.handle_election(now, overlay, *has_quorum, out);
        }
        if *has_quorum && !had_quorum {
            keys.handle_majority(now, out);
        }
        let is_linked = |name: &Name| *name == settings.me.name || overlay.resolve(name).is_some();
        if settings.is_client {
            *has_quorum = known.is_some_and(|known| known.quorum.may_be_met(is_linked));
        }
        let floor = known.map(|known| known.floor);
        let highest =
            |slot: &Slot| voting.highest(slot).max(floor.map_or(0, |floor| floor.of(slot)));
        let prospects = Prospects { is_voter, has_quorum: *has_quorum, highest: &highest };
        leadership.advance(now, overlay, prospects, out);

        let place = |except: Option<&Name>| {
            let before = known?.quorum.names().take_while(|name| **name != settings.me.name);
            is_voter.then(|| before.filter(|&name| is_linked(name) && Some(name) != except).count())
        };
        keys.advance(
            now,
            Chances { voting, clock: membership.clock(), highest: &highest, place: &place },
            out,
        );
    }

    /// Has the record stored, if that is due. Returns whether that is done already.
    fn write(&mut self) -> bool {
        if !self.journal.begin_write() {
            return false;
        } else if !self.settings.has_disk {
            self.stored();
            return true;
        }
        let (membership, votes) = (self.membership.record(), self.voting.record());
        let record = Record { membership, votes, departures: self.sharing.record() };
        self.out.effects.push(Effect::Store(Box::new(record)));
        false
    }

    fn stored(&mut self) {
        self.journal.handle_stored(&mut self.out);
        self.sharing.handle_stored(&mut self.journal, &mut self.out);
    }

    fn part(&mut self, now: Time) {
        if self.life == Life::Draining
            && !(self.leadership.holds_lease() || self.keys.has_session() || self.sharing.is_held())
        {
            self.life = Life::Parting { by: now + self.settings.timing.lease };
        }
        if let Life::Parting { by } = self.life
            && (now >= by
                || self.journal.is_durable(self.journal.latest())
                    && self.sharing.locks().has_left())
        {
            self.out.effects.push(Effect::Stopped);
        }
    }
}
