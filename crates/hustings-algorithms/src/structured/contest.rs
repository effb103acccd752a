//! The [contest for nodes](super#the-contest), on which five of these elections are built.

use hustings_core::{Context, Gist, Mark, NodeId, Port, Wording};

use crate::words;

/// How far a candidate has come. Its id breaks ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Strength {
    /// Its progress, from 1 up, as the algorithm counts it.
    pub rank: usize,
    /// Its id.
    pub id: NodeId,
}

impl Strength {
    pub(super) fn gist(self) -> Gist {
        Gist::AtStage(self.id, "rank", self.rank as u64)
    }

    /// As in `7 at rank 2`.
    pub(super) fn words(self, w: Wording) -> String {
        format!("{} at rank {}", w.id(self.id), self.rank)
    }
}

/// What the parties to the contest send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// From a candidate, to a node that it wants.
    Claim(Strength),
    /// From that node, to its owner: do you give way to this?
    Ask(Strength),
    /// From the owner: whether it does.
    Verdict(bool),
    /// To the candidate: the node is yours.
    Grant,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Claim(_) => "claim",
            Self::Ask(_) => "ask",
            Self::Verdict(_) => "verdict",
            Self::Grant => "grant",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Claim(claim) | Self::Ask(claim) => Some(claim.gist()),
            Self::Verdict(yields) => Some(Gist::Words(if yields { "yes" } else { "no" })),
            Self::Grant => None,
        }
    }
}

/// One node's part, both as a candidate and as a prize.
///
/// A candidate that gets through must leave the contest, so that it never gives way afterwards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Contest {
    /// Kept after defeat, when it still fends off weaker claims.
    mine: Option<Strength>,
    /// The answers that this candidate needs to go on. With none, it is not running.
    awaited: usize,
    /// The strongest claim on this node so far.
    strongest: Option<Strength>,
    owner: Option<Port>,
    /// The claimant about whom the owner is being asked.
    asking: Option<Port>,
    /// The claimant that waits for its turn. Its claim is the strongest.
    waiting: Option<Port>,
}

impl Contest {
    /// This node's rank, which is 0 if it never stood.
    pub(super) fn rank(&self) -> usize {
        self.mine.map_or(0, |mine| mine.rank)
    }

    /// Stands at this strength until so many answers have come.
    pub(super) fn stand(&mut self, mine: Strength, answers: usize) {
        (self.mine, self.awaited) = (Some(mine), answers);
    }

    /// Claims the nodes on all these `ports` at once.
    pub(super) fn claim(&mut self, mine: Strength, ports: &[Port], cx: &mut Context<'_, Message>) {
        self.stand(mine, ports.len());
        cx.say(|_| format!("claims {} at rank {}", words::counted(ports.len(), "node"), mine.rank));
        cx.mark(Mark::Role("candidate"));
        cx.mark(Mark::Stage("rank", mine.rank as u64));
        cx.send_each(ports.iter().copied(), Message::Claim(mine));
    }

    /// Claims the next neighbour, or says that the first `goal` of them have all been taken.
    /// The rank counts the nodes held, this one included.
    pub(super) fn capture(
        &mut self,
        id: NodeId,
        goal: usize,
        cx: &mut Context<'_, Message>,
    ) -> bool {
        let taken = self.rank();
        if taken < goal {
            self.claim(Strength { rank: taken + 1, id }, &[Port::new(taken)], cx);
        }
        taken == goal
    }

    /// Counts an answer, and says whether the candidate may now go on.
    pub(super) fn answered(&mut self) -> bool {
        let was_last = self.awaited == 1;
        self.awaited = self.awaited.saturating_sub(1);
        was_last
    }

    /// Gives way to a stronger `rival`, for good, and says whether it did.
    pub(super) fn yields<M>(&mut self, rival: Strength, cx: &mut Context<'_, M>) -> bool {
        let weaker = self.mine < Some(rival);
        if weaker {
            self.awaited = 0;
            cx.mark(Mark::Role("defeated"));
        }
        cx.say(|w| {
            format!(
                "{} {}",
                if weaker { "gives way to" } else { "is stronger than" },
                rival.words(w)
            )
        });
        weaker
    }

    /// Handles `message`, and says whether it granted the last of this candidate's claims.
    pub(super) fn receive(
        &mut self,
        port: Port,
        message: Message,
        cx: &mut Context<'_, Message>,
    ) -> bool {
        match message {
            Message::Claim(claim) if Some(claim) < self.strongest => {
                cx.say(|w| {
                    format!("ignores the claim of {}, having seen a stronger one", claim.words(w))
                });
            }
            Message::Claim(claim) => {
                cx.say(|w| format!("is claimed by {}", claim.words(w)));
                (self.strongest, self.waiting) = (Some(claim), Some(port));
            }
            Message::Ask(claim) => {
                let yields = self.yields(claim, cx);
                cx.send(port, Message::Verdict(yields));
            }
            Message::Verdict(yielded) => {
                cx.say(|_| {
                    if yielded {
                        "hears that its owner gives way"
                    } else {
                        "stays with its owner, who is stronger"
                    }
                });
                if let Some(claimant) = self.asking.take().filter(|_| yielded) {
                    self.grant(claimant, cx);
                }
            }
            Message::Grant => {
                cx.say(|_| {
                    if self.awaited > 0 {
                        "wins the node"
                    } else {
                        "is granted a node, but has lost since"
                    }
                });
                return self.answered();
            }
        }
        if self.asking.is_none() {
            self.serve(cx);
        }
        false
    }

    fn serve(&mut self, cx: &mut Context<'_, Message>) {
        let Some((claimant, claim)) = self.waiting.take().zip(self.strongest) else { return };
        if let Some(owner) = self.owner {
            self.asking = Some(claimant);
            cx.say(|_| "asks its owner");
            cx.send(owner, Message::Ask(claim));
        } else if self.yields(claim, cx) {
            self.grant(claimant, cx);
        }
    }

    fn grant(&mut self, claimant: Port, cx: &mut Context<'_, Message>) {
        self.owner = Some(claimant);
        cx.mark(Mark::Fact("owner", Some(Gist::Neighbour(claimant))));

        cx.say(|_| "grants the claim");
        cx.send(claimant, Message::Grant);
    }
}

/// The most messages that `k` candidates among `n` nodes spend to capture `goal` neighbours each.
/// At most n/s of them ever hold s nodes, and each of those makes one claim.
pub(super) fn capture_cost(n: u64, k: u64, goal: u64) -> u64 {
    4 * (1..=goal).map(|held| k.min(n / held)).sum::<u64>()
}
