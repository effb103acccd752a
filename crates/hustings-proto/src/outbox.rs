//! Where the parts of the machine put what they want done.

use std::collections::VecDeque;

use crate::io::{Call, CallEvent, Effect, Extension, Loss, Notice, Scope};
use crate::message::{Body, KeyInfo, LinkMessage, Message};
use crate::peer::{CallId, LinkId, Name, Peer};

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    /// For the driver.
    pub(crate) effects: Vec<Effect>,
    /// From the user's calls to the grantor, and back.
    pub(crate) commands: VecDeque<Command>,
    pub(crate) reports: VecDeque<Report>,
    /// For parts of other nodes, or of this one. The machine finds the way.
    pub(crate) mail: VecDeque<(To, Body)>,
}

/// What the grantor is to do.
#[derive(Debug)]
pub(crate) enum Command {
    Begin(CallId, Call),
    End { call: CallId, confirm: bool },
    Close,
}

/// What has come of that.
#[derive(Debug)]
pub(crate) enum Report {
    Call(CallId, CallEvent),
    Extended(Extension),
    /// This call should give up its grant.
    Recall(CallId, Loss),
    /// The deadline has passed, or the lease was taken away.
    Lost(Scope),
    /// A bid for the leadership got no answer. Among the silent were these voters.
    Unanswered(Vec<Name>),
    /// Who leads, as a watch on the store shows.
    Leader(Option<KeyInfo>),
}

/// Whom mail is for. With `retry` it floods, since an earlier try went unanswered.
#[derive(Clone, Debug)]
pub(crate) enum To {
    /// Every node, by the tree while there is one.
    Tree,
    /// Every node, by every link.
    All {
        retry: bool,
    },
    Voters {
        retry: bool,
    },
    /// A run of a node that has just been heard from.
    Peer(Peer),
    Name {
        name: Name,
        retry: bool,
    },
}

impl Outbox {
    pub(crate) fn send(&mut self, link: LinkId, message: LinkMessage) {
        self.effects.push(Effect::Send(link, Message(message)));
    }

    pub(crate) fn post(&mut self, to: To, body: Body) {
        self.mail.push_back((to, body));
    }

    pub(crate) fn tell(&mut self, notice: Notice) {
        self.effects.push(Effect::Tell(notice));
    }

    pub(crate) fn report(&mut self, call: CallId, event: CallEvent) {
        self.reports.push_back(Report::Call(call, event));
    }

    pub(crate) fn changed(&mut self) {
        self.effects.push(Effect::Changed);
    }
}
