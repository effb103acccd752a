//! What to make of each of the store's answers.

use std::time::Duration;

use super::StoreGrantor;
use super::requests::{FIRST_PAUSE, Owner, Subject};
use crate::io::{CallEvent, Extension, Refusal, Scope};
use crate::outbox::{Outbox, Report};
use crate::rule::Rule;
use crate::store_io::{Claim, Standing, StoreAnswer, StoreCall, StoreEvent, WatchUpdate};
use crate::time::Time;

impl StoreGrantor {
    pub(crate) fn handle_event(&mut self, now: Time, event: StoreEvent, out: &mut Outbox) {
        self.check_deadline(now, out);
        match event {
            StoreEvent::Connected => {
                self.is_connected = true;
                self.requests.worked(Subject::Connection, out);
            }
            StoreEvent::Disconnected(reason) => {
                self.is_connected = false;
                self.requests.failed(now, Subject::Connection, reason, out);
            }
            StoreEvent::Answer(id, answer) => {
                let is_last = !matches!(answer, Ok(StoreAnswer::Watched(_)));
                if let Some(subject) = self.requests.answered(id, is_last) {
                    self.handle_answer(now, subject, answer, out);
                }
            }
        }
    }

    fn handle_answer(
        &mut self,
        now: Time,
        subject: Subject,
        answer: Result<StoreAnswer, String>,
        out: &mut Outbox,
    ) {
        match (subject, answer) {
            // Only a shutdown tries again. Any other session is closed at its deadline, and so is
            // about to expire.
            (Subject::Close, Err(_)) if self.stop_at.is_some() => {
                self.closing[0].0 = now + FIRST_PAUSE;
            }
            (Subject::Close, _) => _ = self.closing.remove(0),
            (Subject::Batch, Ok(StoreAnswer::Updated(standings))) => {
                self.handle_batch(now, standings, out);
            }
            (Subject::Batch, Err(reason)) => {
                self.handle_batch(
                    now,
                    vec![Standing::Failed(reason); self.batch.numbers.len()],
                    out,
                );
            }
            (_, Err(reason)) => {
                if subject == Subject::Session {
                    self.is_pausing = true;
                    self.session.take_if(|session| !session.is_open());
                }
                self.requests.failed(now, subject, reason, out);
            }
            (_, Ok(StoreAnswer::Opened(lease))) => self.extend(now, Some(lease), out),
            (_, Ok(StoreAnswer::Renewed(gone))) => {
                let is_held =
                    |number| self.claims.entries.get(number).is_some_and(|it| it.is_renewed);
                match gone {
                    Some(gone) if !gone.iter().any(is_held) => self.extend(now, None, out),
                    _ => self.lose_session(out),
                }
            }
            (Subject::Claim(number), Ok(StoreAnswer::Waited(Some(token)))) => {
                self.grant(now, number, token, out);
            }
            (Subject::Claim(number), Ok(_)) => self.claims.make_due(number),
            (Subject::Watch(owner), Ok(StoreAnswer::Watched(update))) => {
                self.handle_watch(now, owner, update, out);
            }
            (subject, Ok(answer)) => unreachable!("{answer:?} is no answer for {subject:?}"),
        }
    }

    /// The session has been opened with this `lease`, or else renewed.
    fn extend(&mut self, now: Time, lease: Option<Duration>, out: &mut Outbox) {
        let session = self.session.as_mut().expect("its requests end with a session");
        let took = Some(session.extend(now, lease.unwrap_or(session.lease), self.timing));
        let until = session.deadline();
        self.requests.worked(Subject::Session, out);
        out.reports.push_back(Report::Extended(Extension { scope: Scope::Keys, until, took }));
        if self.term().is_some() {
            out.reports.push_back(Report::Extended(Extension {
                scope: Scope::Leadership,
                until,
                took,
            }));
            self.announce(now, out);
        }
    }

    fn handle_batch(&mut self, now: Time, standings: Vec<Standing>, out: &mut Outbox) {
        let numbers = std::mem::take(&mut self.batch.numbers);
        assert_eq!(numbers.len(), standings.len(), "each step has its answer");
        self.batch.took = now - self.batch.sent;
        self.batch.expected = (self.claims.due() + numbers.len()).min(self.kind.max_steps);
        self.batch.wait_until = now + self.batch.took / 8;
        for (step, (number, standing)) in numbers.into_iter().zip(standings).enumerate() {
            self.claims.handle_answer(number);
            let (Some(session), Some(entry)) =
                (&self.session, self.claims.entries.get_mut(&number))
            else {
                continue;
            };
            // The claim has ended since it left, and its release is due.
            if entry.owner.is_none() && step >= self.batch.releases {
                continue;
            } else if !matches!(standing, Standing::Failed(_)) {
                self.requests.worked(Subject::Claim(number), out);
            }
            match standing {
                Standing::Failed(reason) => {
                    self.requests.failed(now, Subject::Claim(number), reason, out);
                }
                Standing::Holds(token) => {
                    let is_covered = entry.is_renewed || session.calls == self.batch.renewals;
                    entry.is_renewed = true;
                    match is_covered || !Rule::RenewalCoversClaim.holds() {
                        true => self.grant(now, number, token, out),
                        false => self.claims.make_due(number),
                    }
                }
                Standing::Waits(place) => {
                    entry.is_renewed = false;
                    let wait = StoreCall::Wait(session.id, entry.claim.clone(), place);
                    self.requests.send(Subject::Claim(number), wait, out);
                }
                Standing::Busy(holder) => self.refuse(number, Refusal::Busy(holder), out),
                Standing::Full => self.refuse(number, Refusal::Holders(self.kind), out),
                Standing::Released => self.forget(number, out),
                Standing::NoSession => return self.lose_session(out),
            }
        }
    }

    fn refuse(&mut self, number: u64, refusal: Refusal, out: &mut Outbox) {
        if let Some(Owner::User(call)) = self.claims.entries[&number].owner {
            out.report(call, CallEvent::Refused(refusal));
        }
        self.forget(number, out);
    }

    fn grant(&mut self, now: Time, number: u64, token: u64, out: &mut Outbox) {
        let (until, Some(entry)) = (self.deadline(), self.claims.entries.get_mut(&number)) else {
            return;
        };
        let (Some(owner), Some(floor)) = (entry.owner, entry.floor) else { return };
        if token <= floor {
            let claim = Claim::clone(&entry.claim);
            self.release(owner, out);
            let again = self.claims.add(owner, claim);
            let reason =
                format!("it gave the token {token} after {floor}, so the key is asked for again");
            return self.requests.failed_for_long(now, Subject::Claim(again), reason, out);
        }
        (entry.is_renewed, entry.token, self.highest) =
            (true, Some(token), self.highest.max(token));
        let Owner::User(call) = owner else { return };
        if self.campaign == Some(call) {
            out.reports.push_back(Report::Extended(Extension {
                scope: Scope::Leadership,
                until,
                took: None,
            }));
        }
        out.report(call, CallEvent::Granted(token));
    }

    fn handle_watch(&mut self, now: Time, owner: Owner, update: WatchUpdate, out: &mut Outbox) {
        match &update {
            WatchUpdate::Key(_, holders) => {
                self.highest = holders.iter().map(|it| it.token).fold(self.highest, u64::max);
            }
            WatchUpdate::UpToDate => self.requests.worked(Subject::Watch(owner), out),
            _ => {}
        }
        match (owner, update) {
            (Owner::User(call), update) => out.report(call, CallEvent::Watch(update)),
            (Owner::Leader, WatchUpdate::Reset) => self.leader = None,
            (Owner::Leader, WatchUpdate::Key(_, mut holders)) => self.leader = holders.pop(),
            (Owner::Leader, WatchUpdate::UpToDate) => {
                out.reports.push_back(Report::Leader(self.leader.clone()));
            }
            (Owner::Namesakes, update) => {
                if self.namesakes.as_mut().is_some_and(|it| it.handle_update(now, update)) {
                    self.release(owner, out);
                }
                out.changed();
            }
        }
    }
}
