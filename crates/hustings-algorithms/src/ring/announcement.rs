//! Telling the ring who leads, in exactly n messages.

use hustings_core::{Context, NodeId, Port};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Announcement {
    /// The announcer absorbs the message. It need not be the leader, so an id cannot tell.
    began_here: bool,
}

impl Announcement {
    /// Decides, and sends the news on its way round.
    pub(crate) fn begin<M>(
        &mut self,
        leader: NodeId,
        elected: fn(NodeId) -> M,
        cx: &mut Context<'_, M>,
    ) {
        self.began_here = true;
        cx.decide(leader);
        cx.send(Port::NEXT, elected(leader));
    }

    /// Takes the news that arrived on `port`, and passes it on unless it has come full circle.
    pub(crate) fn hear<M>(
        &self,
        port: Port,
        leader: NodeId,
        elected: fn(NodeId) -> M,
        cx: &mut Context<'_, M>,
    ) {
        if !self.began_here {
            cx.decide(leader);
            cx.send(port.opposite(), elected(leader));
        }
    }
}
