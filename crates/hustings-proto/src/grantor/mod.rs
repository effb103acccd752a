//! Getting and keeping leases, from the cluster's own [`voters`] or from a [`store`].
//!
//! A grantor takes the calls that [`Grants`](crate::grants::Grants) passes on, and puts
//! [`Report`](crate::outbox::Report)s into the outbox. It gives a grant back only when it is told to.

mod store;
mod voters;

use self::store::StoreGrantor;
pub use self::voters::MAX_SESSION_LEASE;
pub(crate) use self::voters::NodeView;
use self::voters::VoterGrantor;
use crate::io::Call;
use crate::outbox::Outbox;
use crate::peer::CallId;
use crate::settings::{GrantedBy, Settings};
use crate::time::Time;

#[derive(Debug)]
pub(crate) enum Grantor {
    Voters(Box<VoterGrantor>),
    Store(Box<StoreGrantor>),
}

/// Does the same with either grantor.
macro_rules! either {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        match $self {
            Self::Voters(voters) => voters.$method($($argument),*),
            Self::Store(store) => store.$method($($argument),*),
        }
    };
}

impl Grantor {
    pub(crate) fn new(now: Time, settings: &Settings) -> Self {
        match settings.granted_by {
            GrantedBy::Voters(_) => Self::Voters(Box::new(VoterGrantor::new(now, settings))),
            GrantedBy::Store(kind) => Self::Store(Box::new(StoreGrantor::new(settings, kind))),
        }
    }

    /// Whether a campaign may be begun, since none is asking for the leadership or holding it.
    pub(crate) fn can_bid(&self) -> bool {
        either!(self.can_bid())
    }

    pub(crate) fn begin(&mut self, id: CallId, call: Call, out: &mut Outbox) {
        either!(self.begin(id, call, out));
    }

    /// Gives up whatever the call has. With `confirm` it reports when that has taken effect.
    pub(crate) fn end(&mut self, now: Time, id: CallId, confirm: bool, out: &mut Outbox) {
        either!(self.end(now, id, confirm, out));
    }

    /// Tells every node that this one leads, if it does.
    pub(crate) fn announce(&mut self, now: Time, out: &mut Outbox) {
        either!(self.announce(now, out));
    }

    /// Ends the session, and so frees every key at once. No call is open, and none will follow.
    pub(crate) fn close(&mut self, now: Time, out: &mut Outbox) {
        either!(self.close(now, out));
    }

    /// Whether nothing is left to wait for, after it has been told to close.
    pub(crate) fn is_closed(&self) -> bool {
        self.store().is_none_or(StoreGrantor::is_closed)
    }

    /// The shortest lease under which it holds anything.
    pub(crate) fn granted_lease(&self, now: Time) -> Option<std::time::Duration> {
        either!(self.granted_lease(now))
    }

    pub(crate) fn wake_at(&self) -> Time {
        either!(self.wake_at())
    }

    pub(crate) fn advance(&mut self, now: Time, view: NodeView<'_>, out: &mut Outbox) {
        match self {
            Self::Voters(voters) => voters.advance(now, view, out),
            Self::Store(store) => store.advance(now, out),
        }
    }

    pub(crate) fn store(&self) -> Option<&StoreGrantor> {
        if let Self::Store(store) = self { Some(store) } else { None }
    }
}
