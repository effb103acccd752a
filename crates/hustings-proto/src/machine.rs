//! Routes inputs, mail and timers to the parts, in an order that each of them can rely on.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::configuration::TokenClock;
use crate::grantor::{Grantor, NodeView};
use crate::grants::Grants;
use crate::io::{Call, CallEvent, Effect, Input, Leases, Loss, Notice, Refusal};
use crate::journal::Journal;
use crate::leadership::Leadership;
use crate::lease::{Kind, Slot};
use crate::locks::Locks;
use crate::membership::{Admission, Membership};
use crate::message::{Body, Hello, KeyMessage, LinkMessage, Message};
use crate::outbox::{Command, Outbox};
use crate::overlay::Overlay;
use crate::peer::{LinkId, Name, Peer};
use crate::record::Record;
use crate::settings::Settings;
use crate::sharing::Sharing;
use crate::status::Status;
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
    grants: Grants,
    leadership: Leadership,
    grantor: Grantor,
    sharing: Sharing,
    journal: Journal,
    /// Whether the latest tree has a majority of the present voters.
    has_quorum: bool,
    /// When the parts next have something to do, apart from the locks. Most turns of a node that only
    /// locks can then pass them over.
    due: Time,
    /// When the status changes though nothing happens.
    status_due: Time,
    /// The latest time that it has been given.
    now: Time,
    life: Life,
    out: Outbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Running,
    /// Waiting for the user's guards.
    Stopping,
    /// Waiting for the disk, the store and the neighbours, but no longer than this.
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
            status_due: Time::NEVER,
            now,
            membership,
            overlay: Overlay::new(me, rank, settings.timing.lease),
            voting: Voting::start(now, votes, settings.timing),
            leadership,
            grants: Grants::new(&settings),
            grantor: Grantor::new(now, &settings),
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
        assert!(now >= std::mem::replace(&mut self.now, now), "the time has gone back");
        if !matches!(
            input,
            Input::Lock { .. } | Input::Unlock | Input::Message(_, Message(LinkMessage::Lock(_)))
        ) {
            self.due = now;
        }
        let Self {
            membership, overlay, grants, leadership, grantor, sharing, journal, out, ..
        } = self;
        match (input, grantor) {
            (Input::LinkUp(link, peer, dialled), _) => {
                if let Some(old) = membership.link_to(&peer.name) {
                    self.link_down(old);
                    self.out.effects.push(Effect::Close(old));
                }
                self.overlay.expect_link(now, link);
                self.membership.handle_link_up(link, peer, dialled, &mut self.out);
            }
            (Input::LinkDown(link), _) => self.link_down(link),
            (Input::Message(link, Message(message)), _) => self.receive(now, link, message),
            (Input::Stored, _) => self.stored(),
            (Input::FromStore(event), Grantor::Store(store)) => store.handle_event(now, event, out),
            (Input::Begin(id, call), _) => grants.begin(id, call, out),
            (Input::End { call, confirm }, _) => grants.end(call, confirm, out),
            (Input::Recall(id), _) => grants.recall(now, id, Loss::Moved, out),
            (Input::Drain(id, Some(name)), _) if !overlay.may_succeed(&name) => {
                out.tell(Notice::Call(id, CallEvent::Refused(Refusal::NoSuccessor(name))));
            }
            (Input::Drain(id, successor), _) => {
                leadership.handle_drain(successor, overlay);
                grants.drain(now, id, out);
            }
            (Input::Undrain(id), _) => grants.undrain(id, out),
            (Input::Release(leases), Grantor::Voters(voters)) => {
                voters.release_for(now, leases, out);
            }
            (Input::Lock { call, resources, wait }, _) => {
                sharing.lock(call, &resources, wait, journal, out);
            }
            (Input::Unlock, _) => sharing.unlock(journal, out),
            (Input::ChangeVoters(call, change), _) => membership.order(now, call, change, out),
            (Input::Broadcast(payload), _) => overlay.broadcast(payload, out),
            (Input::Gather { call, payload, ends }, _) => {
                overlay.gather(now, call, payload, ends, out);
            }
            (Input::Reply(id, reply), _) => overlay.reply(&id, reply, out),
            (Input::Shutdown, grantor) if self.life == Life::Running => {
                self.life = Life::Stopping;
                sharing.drive(journal, out, Locks::leave);
                grants.shut_down(now, out);
                if let Grantor::Voters(voters) = grantor {
                    voters.give_up_arbiter(now, out);
                }
            }
            (Input::FromStore(_) | Input::Release(_) | Input::Shutdown, _) => {}
        }
        self.deliver(now);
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
        while self.write(now) {}
        self.part(now);
    }

    fn advance_parts(&mut self, now: Time) {
        self.overlay.handle_timeout(now, &mut self.out);
        self.voting.handle_timeout(now, &mut self.journal);
        if let Grantor::Voters(voters) = &mut self.grantor {
            voters.handle_timeout(now, &mut self.out);
        }
        self.leadership.handle_timeout(now, &mut self.overlay, &mut self.out);
        // What one part has to say may give the others more to do.
        loop {
            self.membership.advance(now, self.overlay.members(), &mut self.journal, &mut self.out);
            self.spread_news(now);
            self.deliver(now);
            self.grants.advance(now, &mut self.out);
            self.deliver(now);
            self.advance_leases(now);
            if !self.deliver(now) && !self.write(now) {
                break;
            }
        }
        if now >= std::mem::replace(&mut self.status_due, self.membership.next_lapse(now)) {
            self.out.changed();
        }
        self.due = (self.membership.wake_at().min(self.overlay.wake_at()).min(self.status_due))
            .min(self.voting.wake_at().min(self.leadership.wake_at()))
            .min(self.grants.wake_at().min(self.grantor.wake_at()));
    }

    fn advance_leases(&mut self, now: Time) {
        let Self { membership, overlay, voting, leadership, grantor, has_quorum, out, .. } = self;
        let (is_voter, had_quorum) = (membership.terms().is_some(), *has_quorum);
        // A result can change this node's rank, and so call for another election.
        while overlay.elect(now, leadership.rank(is_voter), out) {
            *has_quorum = membership.has_quorum(overlay.members());
            leadership.handle_election(now, overlay, *has_quorum, grantor, out);
        }
        if let (Grantor::Voters(voters), true) = (&mut *grantor, *has_quorum && !had_quorum) {
            voters.handle_majority(now, out);
        }
        if self.settings.is_client {
            let known = membership.configuration();
            *has_quorum =
                known.is_some_and(|it| it.quorum.may_be_met(|name| overlay.reaches(name)));
        }
        leadership.advance(now, overlay, is_voter, *has_quorum, grantor, out);
        grantor.advance(now, NodeView { membership, overlay, voting }, out);
    }

    /// Moves the effects so far to the end of `effects`.
    pub fn take_effects(&mut self, effects: &mut Vec<Effect>) {
        effects.append(&mut self.out.effects);
    }

    /// When to [`advance`](Self::advance) again, if no input comes sooner.
    pub fn wake_at(&self) -> Time {
        let parting = if let Life::Parting { by } = self.life { by } else { Time::NEVER };
        self.due.min(parting).min(self.journal.wake_at())
    }

    /// This node's links in the spanning tree; `None` during an election.
    pub fn tree(&self) -> Option<&[LinkId]> {
        self.overlay.tree()
    }

    /// The sharers that the user's lock is waiting for, in order of name.
    pub fn lock_blockers(&self) -> impl Iterator<Item = Name> {
        self.sharing.locks().blockers().map(|blocker| blocker.name)
    }

    /// What somebody who outlives this run needs, to [release](Input::Release) what it holds.
    pub fn leases(&self, now: Time) -> Leases {
        let [leader, arbiter, session] = match &self.grantor {
            Grantor::Voters(voters) => voters.tokens(now),
            Grantor::Store(_) => [None; 3],
        };
        Leases { holder: self.settings.me.clone(), leader, arbiter, session }
    }

    /// The shortest lease that it has been granted for its user's work, while it holds one.
    pub fn granted_lease(&self, now: Time) -> Option<Duration> {
        self.grantor.granted_lease(now)
    }

    /// How many clients have a link to this node.
    pub fn clients(&self) -> usize {
        self.overlay.clients()
    }

    /// What this node sees.
    pub fn status(&self, now: Time) -> Status {
        let Self { membership, overlay, leadership, .. } = self;
        let links: BTreeMap<_, _> =
            overlay.links().map(|(name, answers)| (name.clone(), answers)).collect();
        let absent = self.sharing.locks().sharers().filter(|name| links.get(*name) != Some(&true));
        let (leader, is_leader) = leadership.leader().unzip();
        let (quorum, store) =
            (membership.configuration().map(|known| &known.quorum), self.grantor.store());
        let mut reachable = Vec::from_iter(overlay.members().iter().map(|it| it.peer.name.clone()));
        let namesakes = reachable.iter().filter(|name| **name == self.settings.me.name).count();
        if namesakes == 1 && store.is_some_and(|store| store.has_namesake()) {
            reachable.push(self.settings.me.name.clone());
            reachable.sort();
        }
        let mut obstacles = Vec::new();
        if leader.is_none() {
            obstacles = membership.obstacles(now, overlay.members());
            obstacles.extend(leadership.obstacles(now, overlay, &self.voting));
        }
        Status {
            obstacles,
            leader,
            is_leader: is_leader.unwrap_or(false),
            reachable,
            absent_sharers: absent.cloned().collect(),
            links,
            voters: membership.voters(),
            next_voters: quorum
                .and_then(|quorum| Some(quorum.next.as_ref()?.names().cloned().collect())),
            cluster: quorum.map(|quorum| quorum.id.cluster),
            has_quorum: self.has_quorum,
            hazards: membership.hazards(overlay.members()),
            is_rejoining: membership.is_rejoining(),
            is_drained: self.grants.is_drained(),
            store_error: store.and_then(|store| store.fault()).map(String::from),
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
        let Self { membership, overlay, grants, sharing, journal, out, .. } = self;
        let may_move = || !self.has_quorum && !grants.holds_any();
        match membership.handle_hello(now, link, hello, may_move, journal, out) {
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

    /// Hands what `from` has sent to the parts that it is for.
    fn open(&mut self, now: Time, from: &Peer, body: Body) {
        let Self { membership, voting, leadership, grantor, journal, out, .. } = self;
        match (body, grantor) {
            (Body::Request(request, value), Grantor::Voters(voters)) => {
                voting.handle_request(now, from, &request, membership.terms(), journal, out);
                voters.handle_request(now, &request, out);
                if request.slot == Slot::Leader {
                    if let Kind::Renew { .. } = request.kind {
                        membership.handle_renewal(now, &from.name, request.lasts);
                    }
                    leadership.handle_request(now, &request, value, out);
                }
            }
            (Body::Answer(answer), Grantor::Voters(voters)) => {
                leadership.handle_answer(now, &answer, out);
                voters.handle_answer(now, &answer, out);
            }
            (Body::Leading { token, lasts, value }, _) => {
                leadership.handle_renewal(now, from, token, lasts, value, out);
            }
            (Body::Resigned { token }, _) => leadership.handle_release(from, token, out),
            (Body::Nominate(successor), _) => leadership.handle_nomination(now, &successor),
            (Body::Membership(message), _) => {
                membership.handle_message(now, from, message, voting, journal, out);
                self.spread_news(now);
            }
            (Body::Keys(KeyMessage::ListSessions { quorum, asked }), _) => {
                if let Some(terms) = membership.terms().filter(|own| own.quorum == quorum) {
                    let list = Body::Keys(voting.list(now, terms, asked));
                    journal.answer(terms.version, from.clone(), list, out);
                }
            }
            (Body::Keys(message), Grantor::Voters(voters)) => {
                voters.handle_message(now, from, message, out);
            }
            (Body::Request(..) | Body::Answer(_) | Body::Keys(_), Grantor::Store(_)) => {}
        }
    }

    /// Delivers all that the parts have put into the outbox for each other, and sends their mail.
    /// Returns whether any was for this node.
    ///
    /// Reports go first. So the user is told that a grant has ended before its release leaves.
    fn deliver(&mut self, now: Time) -> bool {
        let mut was_any_mine = false;
        loop {
            let Self { overlay, grants, leadership, grantor, out, .. } = self;
            if let Some(report) = out.reports.pop_front() {
                leadership.handle_report(now, &report, overlay, grantor, out);
                grants.handle_report(now, report, out);
            } else if let Some(command) = out.commands.pop_front() {
                match command {
                    // The leadership passes it on, once an election has chosen this node.
                    Command::Begin(id, Call::Campaign) => leadership.campaign(id),
                    Command::Begin(id, call) => grantor.begin(id, call, out),
                    Command::End { call, confirm } => {
                        leadership.handle_end(now, call, out);
                        grantor.end(now, call, confirm, out);
                    }
                    Command::Close => grantor.close(now, out),
                }
            } else if let Some((to, body)) = out.mail.pop_front() {
                if !overlay.send(now, to, &body, out) {
                    continue;
                }
                self.open(now, &self.settings.me.clone(), body);
            } else {
                return was_any_mine;
            }
            was_any_mine = true;
        }
    }

    /// Tells the other parts of a new quorum, if there is one.
    fn spread_news(&mut self, now: Time) {
        if let Some(quorum) = self.membership.take_news() {
            self.has_quorum = self.membership.has_quorum(self.overlay.members());
            self.overlay.handle_quorum(&quorum);
            self.leadership.handle_quorum(&quorum);
            if let Grantor::Voters(voters) = &mut self.grantor {
                voters.handle_quorum(
                    now,
                    &quorum,
                    self.membership.terms().is_some(),
                    &mut self.out,
                );
            }
        }
    }

    /// Has the record stored, if that is due. Returns whether that is done already.
    fn write(&mut self, now: Time) -> bool {
        if !self.journal.begin_write(now, self.voting.slots()) {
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
        if self.life == Life::Stopping && self.grants.has_stopped() && !self.sharing.is_held() {
            self.life = Life::Parting { by: now + self.settings.timing.lease };
        }
        let Life::Parting { by } = self.life else { return };
        let is_stored = self.journal.is_durable(self.journal.latest());
        if now >= by || is_stored && self.sharing.locks().has_left() && self.grantor.is_closed() {
            self.out.effects.push(Effect::Stopped);
        }
    }
}
