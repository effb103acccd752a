//! The algorithm `itai-rodeh-echo`.

use std::fmt;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, Outcome, Port, Promise,
    Protocol, Quantity, Refusal, Size, Spec, Winner,
};

use crate::graph::wave::Wave;
use crate::setting::Setting;
use crate::then::Spanning;
use crate::words;

const RANGES: &str = "a whole number from 2 to 4294967295, or one like `n` or `2n`";

/// Itai and Rodeh's election, carried from rings to any anonymous graph by echo waves.
///
/// **Assumes** a connected graph whose nodes know n exactly. Links may reorder.
///
/// **Idea.** This is [extinction](crate::EchoExtinction) with tags that are drawn at random,
/// and echoes that count nodes. Roots with equal tags share the graph, so each counts fewer than n,
/// and draws again for the next round. Later rounds beat earlier ones. A root that counts n leads.
///
/// **Cost.** It ends with probability 1, and never with two leaders. With W different tags drawn,
/// it sends at most 2eW messages, and n - 1 to announce. Fewer than two rounds are usual.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::ItaiRodehEcho;
///
/// let coins = ItaiRodehEcho::default().range(2);
/// let report = Run::new(coins).topology("grid:4x4".parse()?).inline()?;
/// assert_eq!(report.leaders, 1);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ItaiRodehEcho {
    range: Setting,
}

impl ItaiRodehEcho {
    /// Draws from so many values, at least 2. The default is n.
    pub fn range(self, range: u32) -> Self {
        Self { range: Setting::fixed(range.into()) }
    }
}

/// What tells waves apart, unless two roots draw alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag {
    round: u32,
    draw: u32,
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} of round {}", self.draw, self.round)
    }
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// The wave spreads.
    Explore(Tag),
    /// In that wave the sender is a child, with so many nodes in its subtree.
    Echo(Tag, usize),
    /// The wave has won.
    Announce,
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Explore(_) => "explore",
            Self::Echo(..) => "echo",
            Self::Announce => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match self {
            Self::Explore(tag) | Self::Echo(tag, _) => Some(Gist::Number(tag.draw.into())),
            Self::Announce => None,
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    n: usize,
    range: u32,
    current: Option<(Tag, Wave)>,
    /// The nodes counted in that wave, this one included.
    size: usize,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.stand(1, cx);
        self.finish_if_complete(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        match (message, &mut self.current) {
            (Message::Explore(tag), Some((current, wave))) if tag == *current => wave.crossed(cx),
            (Message::Explore(tag), Some((current, _))) if tag < *current => {
                return cx.say(|_| format!("drops the wave of {tag}, since its own is stronger"));
            }
            (Message::Explore(tag), _) => {
                cx.say(|_| format!("joins the wave of {tag}"));
                self.join(tag, Some(port), cx);
            }
            (Message::Echo(tag, size), Some((current, wave))) if tag == *current => {
                wave.echoed(port, cx);
                self.size += size;
            }
            (Message::Announce, Some((_, wave))) => return announce(wave, cx),
            _ => return cx.say(|_| "drops the echo of a wave that has died here"),
        }
        self.finish_if_complete(cx);
    }
}

impl Node {
    fn stand(&mut self, round: u32, cx: Cx) {
        let draw = cx.draw(self.range.into());
        cx.say(|_| format!("draws {draw} in round {round}"));
        cx.report(Outcome::Round(round));
        cx.report(Outcome::Measure("tag", u64::from(round) << 32 | draw));
        self.join(Tag { round, draw: draw as u32 }, None, cx);
    }

    fn join(&mut self, tag: Tag, parent: Option<Port>, cx: Cx) {
        self.current = Some((tag, Wave::spread(parent, |_| Message::Explore(tag), cx)));
        self.size = 1;
        cx.mark(Mark::Stage("round", tag.round.into()));
        cx.mark(Mark::Fact("wave", Some(Gist::Number(tag.draw.into()))));
        cx.mark(Mark::Group(Some(u64::from(tag.round) << 32 | u64::from(tag.draw))));
        cx.mark(Mark::Role(if parent.is_none() { "candidate" } else { "relay" }));
    }

    fn finish_if_complete(&mut self, cx: Cx) {
        if let Some((tag, wave)) = self.current.as_ref().filter(|(_, wave)| wave.is_complete()) {
            match wave.parent() {
                Some(parent) => cx.send(parent, Message::Echo(*tag, self.size)),
                None if self.size == self.n => announce(wave, cx),
                None => {
                    cx.say(|_| {
                        format!(
                            "has counted only {}, so another root drew the same",
                            words::counted(self.size, "node")
                        )
                    });
                    self.stand(tag.round + 1, cx);
                }
            }
        }
    }
}

fn announce(wave: &Wave, cx: Cx) {
    cx.say(|_| "learns that the wave has counted every node, so its root leads");
    wave.announce(Message::Announce, cx);
    cx.report(wave.role());
}

impl Spanning for Node {
    fn branches(&self) -> Vec<Port> {
        self.current.as_ref().map(|(_, wave)| wave.branches()).unwrap_or_default()
    }
}

impl Algorithm for ItaiRodehEcho {
    type Knows = Size;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("itai-rodeh-echo")
            .family(Family::Naming)
            .summary("Echo waves with random tags, drawn again until one wave counts all n nodes")
            .promise(Promise::Leader(Winner::AnyInitiator))
            .promise(Promise::SpanningTree)
            .promise(Promise::EveryLinkUsed)
            .messages("2eW + n - 1, for W different tags")
            .time("O(n) a round")
            .parameter(
                "range",
                self.range,
                "how many values a tag is drawn from: at least 2, or like 2n",
            )
    }

    fn node(&self, Size(n): Size) -> Node {
        let range = u32::try_from(self.range.on(n.max(2) as u64)).unwrap_or(u32::MAX);
        Node { n, range, current: None, size: 0 }
    }

    fn bounds(&self, facts @ &Facts { n, e, .. }: &Facts) -> Vec<Bound> {
        let tags = facts.measure("tag").distinct.max(1);
        vec![
            Quantity::Messages.between(2 * e + n - 1, 2 * e * tags + n - 1),
            Quantity::Kind("announce").exactly(n - 1),
        ]
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        self.range = Refusal::parse(key, value, RANGES)?;
        Ok(())
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        match self.range.on(instance.nodes.max(2) as u64) {
            range @ ..2 => Err(Refusal::new(
                format!("a range of {range} can never break a tie"),
                format!("give {RANGES}"),
            )),
            range @ 0x1_0000_0000.. => Err(Refusal::new(
                format!("a range of {range} is too large"),
                format!("give {RANGES}"),
            )),
            _ => Ok(()),
        }
    }
}
