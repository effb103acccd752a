//! The nodes of the search: the production parts, wired together as the machine does it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::configuration::Configuration;
use crate::io::Dialled;
use crate::journal::Journal;
use crate::lease::{Answer, Holder, HolderEvent, Kind, Quorum, Request, Slot, Timing, VoterState};
use crate::membership::Membership;
use crate::memo::{Node, Shared};
use crate::message::{Body, Hello, MembershipMessage};
use crate::outbox::Outbox;
use crate::peer::{DiskId, LinkId, Name, Peer};
use crate::record::Record;
use crate::settings::{GrantedBy, Settings};
use crate::time::Time;
use crate::voting::Voting;

const TIMING: Timing = Timing { lease: Duration::from_secs(1), margin: Duration::from_millis(50) };

/// The disk with which a wiped voter comes back. All others have the default one.
pub(super) const NEW_DISK: DiskId = DiskId(1);

/// How many half leases have passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Ticks(pub(super) u32);

impl Ticks {
    /// Clocks drift as far as the margin allows, in the unsafe direction: a candidate's is slow.
    fn slow(self) -> Time {
        Time::ZERO + (TIMING.lease - TIMING.margin) / 2 * self.0
    }

    /// Those of the nodes that wait for its lease to end are fast.
    fn fast(self) -> Time {
        Time::ZERO + TIMING.binding() / 2 * self.0
    }
}

fn settings(me: Peer) -> Settings {
    // A wall clock that has reached its end stands still, and so adds no states.
    let since_2020 = Duration::MAX;
    Settings { timing: TIMING, since_2020, ..Settings::new(me, GrantedBy::Voters([].into())) }
}

/// A node that wants the lease.
#[derive(Debug)]
pub(super) struct Candidate {
    me: Peer,
    first_quorum: Quorum,
    holder: Holder,
    /// The number of the quorum that it knows.
    pub(super) quorum: u64,
    /// The token that it seeks or holds.
    token: Option<u64>,
    /// The deadline that its user was last given.
    until: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ToCandidate {
    /// It has `heard` of this token.
    Acquire {
        heard: u64,
    },
    Resign,
    Timeout,
    Restart,
    Answer(Shared<Answer>),
    Configuration(Shared<Arc<Configuration>>),
}

pub(super) enum FromCandidate {
    Request(Shared<Request>),
    Won(u64),
    Extended,
}

impl Candidate {
    pub(super) fn new(me: Peer, first_quorum: Quorum) -> Self {
        let holder = Holder::new(me.clone(), Slot::Leader, TIMING, first_quorum.clone());
        Self { me, first_quorum, holder, quorum: 0, token: None, until: Time::ZERO }
    }

    /// The token under which its user leads.
    pub(super) fn leads(&self, now: Ticks) -> Option<u64> {
        self.token.filter(|_| now.slow() < self.until)
    }

    pub(super) fn seeks(&self, holder: &Peer, token: u64) -> bool {
        self.token == Some(token) && self.me == *holder
    }

    fn note(&mut self, event: HolderEvent) -> Option<FromCandidate> {
        match event {
            HolderEvent::Ask(request) => {
                self.token = Some(request.token);
                if request.kind == Kind::Release {
                    (self.token, self.until) = (None, Time::ZERO);
                }
                Some(FromCandidate::Request(Shared::new(request)))
            }
            HolderEvent::Won { token, until } => {
                self.until = until;
                Some(FromCandidate::Won(token))
            }
            HolderEvent::Extended { until, .. } => {
                self.until = until;
                Some(FromCandidate::Extended)
            }
            HolderEvent::Lapsed | HolderEvent::Unanswered(_) => None,
        }
    }
}

impl Node for Candidate {
    type Input = (Ticks, ToCandidate);
    type Output = FromCandidate;

    fn initial(&self) -> Self {
        Self::new(Peer::new(self.me.name.clone(), 0), self.first_quorum.clone())
    }

    fn handle(&mut self, (now, input): &Self::Input) -> Vec<FromCandidate> {
        let (now, holder, mut events) = (now.slow(), &mut self.holder, Vec::new());
        match input {
            ToCandidate::Acquire { heard } if self.token.is_none() => {
                holder.handle_vacancy(now);
                holder.learn(*heard);
                holder.acquire(now, &mut events);
            }
            ToCandidate::Resign => holder.release(now, &mut events),
            ToCandidate::Timeout => holder.handle_timeout(now, &mut events),
            ToCandidate::Restart => {
                let me = Peer::new(self.me.name.clone(), self.me.incarnation + 1);
                *self = Self::new(me, self.first_quorum.clone());
            }
            ToCandidate::Answer(answer) => holder.handle_answer(now, answer, &mut events),
            ToCandidate::Configuration(known) if known.quorum.id.number > self.quorum => {
                self.quorum = known.quorum.id.number;
                holder.handle_quorum(now, known.quorum.clone(), &mut events);
            }
            ToCandidate::Acquire { .. } | ToCandidate::Configuration(_) => {}
        }
        events.into_iter().filter_map(|event| self.note(event)).collect()
    }
}

/// A node with a disk, which votes if its configuration says so.
pub(super) struct Member {
    settings: Settings,
    first_disk: Record,
    disk: Record,
    membership: Membership,
    voting: Voting,
    journal: Journal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum ToMember {
    Restart,
    Wipe,
    Request(Shared<Request>),
    Configuration(Shared<Arc<Configuration>>),
    Membership(Shared<(Peer, MembershipMessage)>),
    /// Carries a handover forward.
    Advance,
}

pub(super) enum FromMember {
    Answer(Shared<Answer>),
    Configuration(Shared<Arc<Configuration>>),
    Membership(Shared<(Peer, MembershipMessage)>),
}

impl Member {
    pub(super) fn new(name: Name, configuration: Arc<Configuration>) -> Self {
        let mut disk = Record::of_new_cluster([]);
        disk.membership.configuration = Some(configuration);
        Self::start(Time::ZERO, settings(Peer::new(name, 0)), disk.clone(), disk)
    }

    fn start(now: Time, settings: Settings, first_disk: Record, disk: Record) -> Self {
        let mut journal = Journal::default();
        let mut membership =
            Membership::start(now, &settings, disk.membership.clone(), &mut journal);
        let dialled = Dialled { by_me: false, by_name: true };
        let neighbour = Peer::new("neighbour", 0);
        membership.handle_link_up(LinkId(0), neighbour, dialled, &mut Outbox::default());
        membership.take_news();
        let voting = Voting::start(now, disk.votes.clone(), TIMING);
        Self { settings, first_disk, disk, membership, voting, journal }
    }

    /// The number of the quorum that it knows.
    pub(super) fn quorum(&self) -> Option<u64> {
        self.membership.configuration().map(|known| known.quorum.id.number)
    }

    fn restart(&mut self, now: Time, me: Peer, disk: Record) {
        *self = Self::start(now, settings(me), self.first_disk.clone(), disk);
    }

    /// Completes any write at once. A crash before that would be no more than a restart and a lost
    /// request, given that no grant has left yet.
    fn store(&mut self, out: &mut Outbox) {
        self.voting.flush(&mut self.journal);
        if self.journal.begin_write(Time::ZERO, 0) {
            assert!(out.mail.is_empty(), "an answer leaves before it is durable");
            (self.disk.membership, self.disk.votes) =
                (self.membership.record(), self.voting.record());
            self.journal.handle_stored(out);
        }
    }
}

impl Node for Member {
    type Input = (Ticks, ToMember);
    type Output = FromMember;

    fn initial(&self) -> Self {
        let (me, disk) = (Peer::new(self.settings.me.name.clone(), 0), &self.first_disk);
        Self::start(Time::ZERO, settings(me), disk.clone(), disk.clone())
    }

    fn handle(&mut self, (now, input): &Self::Input) -> Vec<FromMember> {
        let (now, me, out) = (now.fast(), self.settings.me.clone(), &mut Outbox::default());
        let Self { membership, voting, journal, .. } = self;
        let mut outputs = Vec::new();
        match input {
            ToMember::Restart => self.restart(now, me.clone(), self.disk.clone()),
            ToMember::Wipe => {
                self.restart(now, Peer::new(me.name.clone(), NEW_DISK.0), Record::default());
            }
            ToMember::Request(request) => {
                let terms = membership.terms();
                voting.handle_request(now, &request.holder, request, terms, journal, out);
            }
            ToMember::Configuration(known) => {
                let hello = Hello {
                    configuration: Some(Arc::clone(known)),
                    founders: [].into(),
                    disk: None,
                    rejoin: false,
                    is_client: false,
                };
                membership.handle_hello(now, LinkId(0), &hello, || false, journal, out);
            }
            ToMember::Membership(mail) => {
                membership.handle_message(now, &mail.0, mail.1.clone(), voting, journal, out);
            }
            ToMember::Advance => {
                membership.advance(now, &[], journal, out);
                let known = membership.take_news().and(membership.record().configuration);
                outputs.extend(known.map(Shared::new).map(FromMember::Configuration));
            }
        }
        self.store(out);
        outputs.extend(out.mail.drain(..).map(|(_, body)| match body {
            Body::Answer(answer) => FromMember::Answer(Shared::new(answer)),
            Body::Membership(message) => FromMember::Membership(Shared::new((me.clone(), message))),
            other => panic!("the search has no place for {other:?}"),
        }));
        outputs
    }
}

/// Leaves out what differs only by the way that led here: the versions of the record, which are all
/// durable, and a slot in which nothing was ever granted.
impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_used = |state: &VoterState| state.highest > 0;
        let voter = self.voting.voter(&Slot::Leader).filter(|voter| is_used(voter.state()));
        let stored = self.disk.votes.slots.get(&Slot::Leader).filter(|state| is_used(state));
        let terms = self.membership.terms().map(|own| own.floor);
        let known = (self.membership.configuration(), terms);
        (&self.settings.me, known, voter, &self.disk.membership, stored).fmt(f)
    }
}

/// A member whose only job is to see a joint configuration through.
pub(super) struct Finisher(pub(super) Member);

impl Node for Finisher {
    type Input = (Ticks, ToMember);
    type Output = FromMember;

    fn initial(&self) -> Self {
        Self(self.0.initial())
    }

    /// It started a lease before the others, and so no longer defers to whoever began the change.
    fn handle(&mut self, (now, input): &Self::Input) -> Vec<FromMember> {
        self.0.handle(&(Ticks(now.0 + 2), input.clone()))
    }
}

impl fmt::Debug for Finisher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.membership.fmt(f)
    }
}
