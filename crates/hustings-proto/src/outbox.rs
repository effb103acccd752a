//! Where the parts of the machine put what they want done.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::io::{Effect, Notice};
use crate::lease::{Kind, Request};
use crate::message::{Body, LinkMessage, Message};
use crate::peer::{LinkId, Name, Peer};

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    /// For the driver.
    pub(crate) effects: Vec<Effect>,
    /// For parts of other nodes, or of this one. The machine finds the way.
    pub(crate) mail: VecDeque<(To, Body)>,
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

    /// Posts a request that concerns the voters alone.
    pub(crate) fn ask_voters(&mut self, request: Request, retry: bool) {
        let retry = retry || request.kind == Kind::Renew { retry: true };
        self.post(To::Voters { retry }, Body::Request(request, Bytes::new()));
    }

    pub(crate) fn tell(&mut self, notice: Notice) {
        self.effects.push(Effect::Tell(notice));
    }

    pub(crate) fn changed(&mut self) {
        self.effects.push(Effect::Changed);
    }
}
