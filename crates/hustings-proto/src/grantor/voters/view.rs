//! What a node's bids for leases need to know from its other parts.

use crate::lease::Slot;
use crate::membership::Membership;
use crate::overlay::Overlay;
use crate::peer::Name;
use crate::voting::Voting;

#[derive(Clone, Copy)]
pub(crate) struct NodeView<'a> {
    pub(crate) membership: &'a Membership,
    pub(crate) overlay: &'a Overlay,
    pub(crate) voting: &'a Voting,
}

impl NodeView<'_> {
    /// A token that is known to be used up in `slot`.
    pub(super) fn highest(self, slot: &Slot) -> u64 {
        let floor = self.membership.configuration().map_or(0, |known| known.floor.of(slot));
        self.voting.highest(slot).max(floor)
    }

    /// How many voters in reach come before this one by name, leaving out `except`. `None` if this
    /// node is no voter.
    pub(super) fn voters_before(self, except: Option<&Name>) -> Option<usize> {
        let (me, known) = (&self.membership.terms()?.voter.name, self.membership.configuration()?);
        let before = known.quorum.names().take_while(|&name| name != me);
        Some(before.filter(|&name| self.overlay.reaches(name) && Some(name) != except).count())
    }
}
