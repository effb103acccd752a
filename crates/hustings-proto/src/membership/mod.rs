//! Who is in the cluster, and who votes.
//!
//! A cluster has a random identity, and a chain of numbered [`Configuration`]s. Agreeing on the
//! first is the cluster's *founding*, and its first voters are the *founders*. To change the
//! voters, the present ones agree by [Paxos](paxos) on a *joint* configuration, which has both the
//! old set and the new. A [handover](handover) then leads from that to the new set alone.
//!
//! **A voter is a name and a disk.** One that comes back with an empty disk has forgotten its
//! grants and tokens, so its votes do not count. If somebody vouches for it (a member lists it as a
//! peer, or an operator starts it with `rejoin`), it proposes an ordinary change that records its
//! new disk, and the handover makes up for all that it forgot.
//!
//! **A founding needs every founder**, and must be safe whatever happened before. The founders may
//! have been the voters of an earlier cluster, and have lost their disks. A change of voters is
//! refused unless the founders [stay a majority](hazard), so the earlier cluster has then lost its
//! majority. Each founder first waits out the longest lease that it grants: every earlier lease had
//! one of them in its majority, and is then over. Tokens start from the
//! [clock](crate::configuration::TokenClock). A disk serves one cluster only, and nodes of
//! different clusters [do not link](admission), so a voter that kept its disk never mixes the two.
//!
//! **A [recovery]** is a founding that an operator orders, with the promise that a majority of the
//! old voters is gone for good. The new cluster names the old one as its predecessor, and the old
//! one's nodes then move to the new one.

mod admission;
#[cfg(test)]
mod exhaustive;
mod handover;
mod hazard;
mod identity;
mod motions;
mod order;
mod paxos;
mod proposer;
mod recovery;
mod roll_call;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use self::admission::{Judgement, OpenLinks};
use self::handover::Handover;
use self::identity::{Identity, Role};
use self::order::{Progress, VoterChange};
use self::proposer::Proposer;
use self::roll_call::{Caller, RollCall};
use crate::configuration::{Configuration, TokenClock};
use crate::io::{Change, ChangeError, Dialled, Notice, Rejection};
use crate::journal::Journal;
use crate::lease::{Quorum, VoterId, Voters};
use crate::message::{Body, Hello, LinkMessage, Member, MembershipMessage, Presence};
use crate::outbox::Outbox;
use crate::peer::{CallId, DiskId, LinkId, Name, Peer};
use crate::record::MembershipRecord;
use crate::settings::{GrantedBy, Settings};
use crate::time::Time;
use crate::voting::{Voting, VotingTerms};

/// For how long a stranger that was turned away is mentioned, if it does not come again.
const STRANGERS_SHOWN: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Membership {
    own: Identity,
    /// That of `own`, which every request needs.
    terms: Option<VotingTerms>,
    has_voters: bool,
    links: OpenLinks,
    /// The voters' names under which strangers have lately come, and until when that is shown.
    strangers: BTreeMap<Name, Time>,
    caller: Caller,
    proposer: Proposer,
    handover: Option<Handover>,
    order: Option<VoterChange>,
    /// A quorum that the other parts have yet to be told of.
    news: Option<Quorum>,
}

/// What has become of a link after a greeting.
#[derive(Debug)]
pub(crate) enum Admission {
    Unchanged,
    Admitted(Peer),
    Rejected(Rejection),
}

impl Membership {
    pub(crate) fn start(
        now: Time,
        settings: &Settings,
        record: MembershipRecord,
        journal: &mut Journal,
    ) -> Self {
        let mut membership = Self {
            own: Identity::start(now, settings, record, journal),
            terms: None,
            has_voters: matches!(settings.granted_by, GrantedBy::Voters(_)),
            links: OpenLinks::default(),
            strangers: BTreeMap::new(),
            caller: Caller::new(settings.timing.lease),
            proposer: Proposer::default(),
            handover: None,
            order: None,
            news: None,
        };
        membership.take_stock(now, false);
        membership.news = membership.configuration().map(|known| known.quorum.clone());
        membership
    }

    pub(crate) fn record(&self) -> MembershipRecord {
        self.own.record.clone()
    }

    fn disk(&self) -> Option<DiskId> {
        self.own.record.disk
    }

    pub(crate) fn configuration(&self) -> Option<&Configuration> {
        self.own.configuration().map(|known| &**known)
    }

    pub(crate) fn clock(&self) -> TokenClock {
        self.own.clock
    }

    pub(crate) fn set_clock(&mut self, clock: TokenClock) {
        self.own.clock = clock;
        if let Some(terms) = &mut self.terms {
            terms.clock = clock;
        }
    }

    /// This node, as the others are to know it.
    pub(crate) fn member(&self) -> Member {
        let (peer, founders) = (self.own.me.clone(), self.own.founders.clone());
        Member { peer, disk: self.disk(), founders, may_found: self.own.is_founder() }
    }

    /// On what terms this node votes, if it does.
    pub(crate) fn terms(&self) -> Option<&VotingTerms> {
        self.terms.as_ref()
    }

    pub(crate) fn take_news(&mut self) -> Option<Quorum> {
        self.news.take()
    }

    pub(crate) fn voters(&self) -> Vec<Name> {
        match self.configuration() {
            Some(known) => known.quorum.voters.names().cloned().collect(),
            None => self.own.founders.iter().cloned().collect(),
        }
    }

    /// Greets a new link. It must first have been told of the closing of any other to that name.
    pub(crate) fn handle_link_up(
        &mut self,
        link: LinkId,
        peer: Peer,
        dialled: Dialled,
        out: &mut Outbox,
    ) {
        self.links.add(link, peer, dialled);
        out.send(link, LinkMessage::Hello(Box::new(self.own.hello())));
    }

    pub(crate) fn link_to(&self, name: &Name) -> Option<LinkId> {
        self.links.find(name)
    }

    pub(crate) fn handle_link_down(&mut self, link: LinkId) {
        self.links.remove(link);
    }

    pub(crate) fn is_admitted(&self, link: LinkId) -> bool {
        self.links.all.get(&link).is_some_and(|link| link.is_admitted)
    }

    /// See [`admission::judge`] for `may_move`.
    pub(crate) fn handle_hello(
        &mut self,
        now: Time,
        id: LinkId,
        hello: &Hello,
        may_move: impl Fn() -> bool,
        journal: &mut Journal,
        out: &mut Outbox,
    ) -> Admission {
        let Some(link) = self.links.all.get_mut(&id) else { return Admission::Unchanged };
        match admission::judge(&self.own, link, hello, may_move) {
            Judgement::Wait => Admission::Unchanged,
            Judgement::Admit(newer) => {
                let peer =
                    (!std::mem::replace(&mut link.is_admitted, true)).then(|| link.peer.clone());
                if let Some(newer) = newer {
                    self.adopt(now, newer, false, journal, out);
                }
                if peer.is_some() && !hello.is_client {
                    self.proposer.handle_link();
                    if let Some(recovery) = self.order.as_mut().and_then(VoterChange::recovery) {
                        recovery.roll.ask_now();
                    }
                }
                peer.map_or(Admission::Unchanged, Admission::Admitted)
            }
            Judgement::Reject(rejection) => {
                match &rejection {
                    Rejection::Stranger(name) if *name == self.own.me.name => {
                        self.own.meet_as_stranger(now, hello.configuration.as_deref());
                    }
                    Rejection::Stranger(name) => {
                        _ = self.strangers.insert(name.clone(), now + STRANGERS_SHOWN);
                    }
                    _ => {}
                }
                out.changed();
                Admission::Rejected(rejection)
            }
        }
    }

    pub(crate) fn handle_message(
        &mut self,
        now: Time,
        from: &Peer,
        message: MembershipMessage,
        voting: &Voting,
        journal: &mut Journal,
        out: &mut Outbox,
    ) {
        let voter = |disk| VoterId { name: from.name.clone(), disk };
        let (after, ballot, value) = match message {
            MembershipMessage::RollCall { number, names } => {
                if names.contains(&self.own.me.name) {
                    let (highest, bound_for) = voting.summary(now);
                    let presence = Presence {
                        disk: self.disk(),
                        history: self.own.history(now),
                        highest,
                        bound_for,
                        longest_lease: self.own.longest_lease,
                        founders: self.own.founders.clone(),
                        clock: self.own.clock.read(now),
                    };
                    let answer = Body::Membership(MembershipMessage::Present { number, presence });
                    journal.answer(journal.latest(), from.clone(), answer, out);
                }
                return;
            }
            MembershipMessage::Present { number, presence } => {
                for roll in self.roll_calls() {
                    roll.handle_present(now, &from.name, number, &presence);
                }
                return;
            }
            MembershipMessage::Promise { ballot, disk, accepted } => {
                if let Some(round) = self.proposer.round(&ballot) {
                    round.handle_promise(voter(disk), accepted, out);
                }
                if let Some(order) = &mut self.order {
                    order.is_proposed |= self.proposer.has_proposed();
                }
                return;
            }
            MembershipMessage::Accepted { ballot, disk } => {
                let round = self.proposer.round(&ballot);
                if let Some(chosen) = round.and_then(|round| round.handle_accepted(voter(disk))) {
                    self.adopt(now, chosen, true, journal, out);
                }
                return;
            }
            MembershipMessage::Outbid { ballot, round } => {
                return self.proposer.handle_outbid(now, &ballot, round);
            }
            MembershipMessage::Prepare { after, ballot } => (after, ballot, None),
            MembershipMessage::Accept { after, proposal } => {
                (after, proposal.ballot, Some(proposal.value))
            }
        };
        if let Some(disk) = self.disk().filter(|_| self.own.accepts(now, after)) {
            let answer = paxos::accept(&mut self.own.record, disk, ballot, value);
            let is_ahead = !matches!(answer, MembershipMessage::Outbid { .. });
            if after.is_none() && is_ahead && *from != self.own.me && self.order.is_none() {
                self.proposer.yield_until(now + self.caller.timeout);
            }
            let version = journal.change();
            journal.answer(version, from.clone(), Body::Membership(answer), out);
        }
    }

    pub(crate) fn order(&mut self, now: Time, call: CallId, change: Change, out: &mut Outbox) {
        let order = match &self.order {
            _ if !self.has_voters => Err(ChangeError::NoVoters),
            Some(earlier) => Err(ChangeError::Conflict(earlier.to.iter().cloned().collect())),
            None => VoterChange::new(now, call, change, &self.own, &mut self.caller, out),
        };
        match order {
            Ok(order) => {
                self.order = Some(order);
                self.proposer.reset();
                self.take_stock(now, true);
            }
            Err(error) => out.tell(Notice::VotersChanged(call, Err(error))),
        }
    }

    /// Takes note that a `leader` asks for a renewal that `lasts`.
    pub(crate) fn handle_renewal(&mut self, now: Time, leader: &Name, lasts: Duration) {
        if let Some(recovery) = self.order.as_mut().and_then(VoterChange::recovery) {
            recovery.handle_renewal(now, leader, lasts);
        }
    }

    pub(crate) fn wake_at(&self) -> Time {
        let handover = self.handover.as_ref().map_or(Time::NEVER, Handover::wake_at);
        let order = self.order.as_ref().map_or(Time::NEVER, VoterChange::wake_at);
        self.proposer.wake_at().min(handover).min(order)
    }

    fn roll_calls(&mut self) -> impl Iterator<Item = &mut RollCall> {
        let handover = self.handover.as_mut().and_then(Handover::roll_call);
        let order = self.order.as_mut().and_then(VoterChange::roll_call);
        [self.proposer.roll_call(), handover, order].into_iter().flatten()
    }

    /// `members` are those of the latest tree.
    pub(crate) fn advance(
        &mut self,
        now: Time,
        members: &[Member],
        journal: &mut Journal,
        out: &mut Outbox,
    ) {
        self.roll_calls().for_each(|roll| roll.advance(now, out));
        if let Some(next) =
            self.handover.as_mut().and_then(|each| each.advance(now, &mut self.caller, out))
        {
            self.adopt(now, Arc::new(next), false, journal, out);
        }
        while let Some(order) = &mut self.order {
            match order.advance(now, &self.own, self.handover.as_ref(), &mut self.caller, out) {
                Ok(Progress::Pending) => break,
                Ok(Progress::Recovered(successor)) => {
                    self.adopt(now, Arc::new(successor), false, journal, out);
                }
                result => self.end_order(result.map(drop), out),
            }
        }
        let known = self.own.configuration().map(|known| &**known);
        let wants = self.order.as_ref().and_then(|order| order.wants(known));
        let Self { proposer, own, caller, .. } = self;
        if let Err(error) = proposer.advance(now, own, wants, members, caller, out) {
            let is_proposed = self.order.as_ref().is_some_and(|order| order.is_proposed);
            self.end_order(Err(if is_proposed { ChangeError::Interrupted } else { error }), out);
        }
    }

    fn end_order(&mut self, result: Result<(), ChangeError>, out: &mut Outbox) {
        if let Some(order) = self.order.take() {
            self.proposer.reset();
            out.tell(Notice::VotersChanged(order.call, result));
        }
    }

    /// Takes a newer configuration, and tells the neighbours. With `is_mine`, this node has it
    /// from the voters themselves.
    fn adopt(
        &mut self,
        now: Time,
        configuration: Arc<Configuration>,
        is_mine: bool,
        journal: &mut Journal,
        out: &mut Outbox,
    ) {
        let Quorum { id, voters, next } = &configuration.quorum;
        let [voters, next] = [Some(voters), next.as_ref()]
            .map(|set| Vec::from_iter(set.into_iter().flat_map(Voters::names)));
        tracing::info!(
            cluster = format!("{:016x}", id.cluster),
            ?voters,
            ?next,
            "a new configuration"
        );
        self.own.adopt(configuration, journal);
        self.proposer.reset();
        self.handover = None;
        self.take_stock(now, is_mine || self.order.is_some());
        let hello = Box::new(self.own.hello());
        self.links.all.keys().for_each(|&link| out.send(link, LinkMessage::Hello(hello.clone())));
        self.news = self.configuration().map(|known| known.quorum.clone());
        out.changed();
    }

    /// Works out what follows from the configuration. With `is_eager`, this node sees a joint one
    /// through at once. Other voters do so later, in case it fails.
    fn take_stock(&mut self, now: Time, is_eager: bool) {
        self.terms = self.own.terms();
        let joint = self.own.configuration().filter(|known| known.quorum.next.is_some());
        if let Some(joint) = joint.filter(|_| is_eager || self.own.role() != Role::Outside)
            && !self.handover.as_ref().is_some_and(Handover::is_assured)
        {
            let from = if is_eager { now } else { now + self.caller.timeout };
            self.handover = Some(Handover::new(joint.clone(), from));
        }
    }
}
