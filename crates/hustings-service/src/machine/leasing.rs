//! How the node machine joins its holder and its voter to those of other nodes.

use super::sighting::News;
use super::{Effect, Loss, Machine, Term};
use crate::lease::{Answer, Holder, Kind, Request, Step, majority};
use crate::message::Message;
use crate::peer::{LinkId, Peer};
use crate::time::Time;

impl Machine {
    /// Lets `act` work on the holder, and carries out the steps that result.
    pub(super) fn drive_holder(
        &mut self,
        now: Time,
        act: impl FnOnce(&mut Holder, &mut Vec<Step>),
    ) {
        let mut steps = Vec::new();
        act(&mut self.holder, &mut steps);
        for step in steps {
            match step {
                Step::Ask(request) => self.ask(now, request),
                Step::Won { token, until } => {
                    self.candidacy.lead();
                    self.out.push(Term::Began { token, until }.into());
                }
                Step::Extended { until, took } => {
                    self.out.push(Term::Extended { until, took }.into());
                }
                Step::Lapsed => self.candidacy.stand_aside(Loss::Expired, &mut self.out),
                Step::Unanswered => {
                    self.candidacy.bench(self.election.epoch(), self.members.clone());
                }
            }
        }
    }

    pub(super) fn step_down(&mut self, now: Time, why: Loss) {
        self.candidacy.stand_aside(why, &mut self.out);
        self.drive_holder(now, |holder, steps| holder.release(now, steps));
    }

    /// Whether this node has won the election among nodes that could give it a lease. Asking
    /// without them would only tie up voters and use up tokens.
    pub(super) fn is_chosen(&self) -> bool {
        self.election.winner().is_some_and(|winner| winner.peer == self.me) && self.quorate
    }

    pub(super) fn members_are_quorate(&self) -> bool {
        let voters = self.config.voters.names();
        let is_member = |name| self.members.binary_search_by(|peer| peer.name.cmp(name)).is_ok();
        voters.is_empty()
            || voters.iter().filter(|name| is_member(name)).count() >= majority(voters.len())
    }

    pub(super) fn seek_lease(&mut self, now: Time) {
        if self.candidacy.is_seeking() && self.sighting.leader().is_none() && self.is_chosen() {
            if let Some((_, voter)) = &self.voter {
                self.holder.learn(voter.highest());
            }
            self.drive_holder(now, |holder, steps| holder.acquire(now, steps));
        }
    }

    /// Asks the other voters for their highest token, if this one is rejoining and that is due.
    pub(super) fn survey(&mut self, now: Time) {
        if now >= self.survey_at {
            self.survey_at = now + self.config.terms.lease / 2;
            let (holder, lasts) = (self.me.clone(), self.config.terms.binding());
            self.ask(now, Request { kind: Kind::Survey, holder, token: 0, lasts, asked: now });
        }
    }

    fn ask(&mut self, now: Time, request: Request) {
        if self.config.voters.names().is_empty() {
            self.out.push(Effect::Consult(request.clone()));
        }
        let number = self.routes.next_number();
        self.spread(now, None, number, &request);
    }

    pub(super) fn handle_request(
        &mut self,
        now: Time,
        link: LinkId,
        number: u64,
        request: Request,
    ) {
        // Answers to a suspect would be lost, and the same request may yet come by a better link.
        let unanswerable = request.kind != Kind::Release && !self.neighbours.is_trusted(link);
        if unanswerable || request.holder == self.me {
            return;
        }
        if request.kind == (Kind::Renew { retry: true }) {
            // Answers are going missing, and this may be the link that loses them.
            self.neighbours.probe(now, link, &mut self.out);
        }
        if self.routes.admit(now, &request.holder, number, link) {
            if request.kind == Kind::Release {
                self.holder.handle_vacancy(now);
            }
            self.holder.learn(request.token);
            self.spread(now, Some(link), number, &request);
        }
    }

    /// Passes a request on, then acts on it. A routine renewal keeps to the tree, at one message a
    /// node. All else floods, and so gets past frozen nodes and unfinished elections.
    fn spread(&mut self, now: Time, from: Option<LinkId>, number: u64, request: &Request) {
        let tree = self.election.tree().filter(|_| request.kind == Kind::Renew { retry: false });
        let send = |link| Effect::Send(link, Message::Request { number, request: request.clone() });
        let onward = |link: &LinkId| Some(*link) != from;
        match tree {
            Some(links) => self.out.extend(links.iter().copied().filter(onward).map(send)),
            None => self.out.extend(self.neighbours.trusted().filter(onward).map(send)),
        }

        let news = self.sighting.handle_request(now, request, &mut self.out);
        self.handle_news(now, news);
        if let Some((_, voter)) = &mut self.voter {
            let vote = voter.handle_request(now, request);
            if vote.store {
                self.journal.change_ballot();
            }
            if let Some(answer) = vote.answer {
                self.journal.hold(request.holder.clone(), answer);
            }
        }
    }

    pub(super) fn handle_news(&mut self, now: Time, news: Option<News>) {
        match news {
            Some(News::Overdue) => self.probe(now),
            Some(News::Released) => self.candidacy.unbench(),
            Some(News::Expired(leader)) => {
                self.candidacy.unbench();
                if self.election.winner().is_some_and(|winner| winner.peer == leader) {
                    self.election.spoil();
                }
            }
            None => {}
        }
    }

    /// Sends the votes that are durable.
    pub(super) fn send_votes(&mut self, now: Time) {
        let Some((index, _)) = self.voter else { return };
        while let Some((to, answer)) = self.journal.poll_vote() {
            self.handle_answer(now, to, index, answer, 0);
        }
    }

    pub(super) fn handle_answer(
        &mut self,
        now: Time,
        to: Peer,
        voter: usize,
        answer: Answer,
        hops: u16,
    ) {
        if to != self.me {
            // Routes form no loop unless a node has had to forget one.
            if let (Some(link), Some(hops)) = (self.routes.towards(&to), hops.checked_add(1)) {
                self.out.push(Effect::Send(link, Message::Answer { to, voter, answer, hops }));
            }
            return;
        }
        let voters = self.config.voters.names().len();
        if let Some((_, own)) = &mut self.voter
            && voter < voters
            && own.handle_survey(voter, voters, answer)
        {
            self.survey_at = Time::NEVER;
            self.out.push(Effect::Changed);
            self.journal.change_ballot();
        }
        self.drive_holder(now, |holder, steps| holder.handle_answer(now, voter, answer, steps));
    }
}
