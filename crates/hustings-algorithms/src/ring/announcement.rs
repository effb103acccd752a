//! Telling the ring who leads, in exactly n messages.

use hustings_core::{Context, Name, NodeId, Outcome, Port};

use crate::words;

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
        cx.say(|w| format!("announces that {} leads", w.id(leader)));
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
        if self.began_here {
            cx.say(|_| "has its announcement back, so every node knows");
        } else {
            words::learns(leader, cx);
            cx.decide(leader);
            cx.send(port.opposite(), elected(leader));
        }
    }
}

/// On an anonymous ring there is no id to tell, so the news counts its hops from the leader, and
/// each node takes that distance as its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Distance(Option<u64>);

impl Distance {
    /// Leads, unless this node has already decided.
    pub(crate) fn lead<M>(&mut self, elected: fn(u64) -> M, cx: &mut Context<'_, M>) {
        self.hear(0, elected, cx);
    }

    /// Takes the news from a leader so many `hops` back. A node that has decided absorbs it.
    pub(crate) fn hear<M>(&mut self, hops: u64, elected: fn(u64) -> M, cx: &mut Context<'_, M>) {
        cx.say(|_| match (self.0, hops) {
            (Some(_), _) => "has decided already, so the message ends here".to_owned(),
            (None, 0) => "takes the lead, and announces it".to_owned(),
            (None, _) => format!("learns of a leader {} back", words::counted(hops, "hop")),
        });
        if self.0.is_none() {
            self.0 = Some(hops);
            cx.report(if hops == 0 { Outcome::Lead } else { Outcome::Follow });
            cx.report(Outcome::Named(Name::Number(hops)));
            cx.send(Port::NEXT, elected(hops + 1));
        }
    }

    pub(crate) fn leads(&self) -> bool {
        self.0 == Some(0)
    }
}
