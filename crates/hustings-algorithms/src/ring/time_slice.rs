//! The algorithm `time-slice`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Instance, Mark, NodeId, Port, Promise,
    Protocol, Quantity, Refusal, Shape, Size, Spec, Ticks, Timing, Winner,
};

use super::announcement::Announcement;
use crate::setting::Setting;

/// Time slice, after Frederickson and Lynch: silence says who is not there.
///
/// **Assumes** a synchronous oriented ring with distinct ids, on which all candidates start in
/// tick 0 and know the same *size* N ≥ n. The **lowest** candidate wins.
///
/// **Idea.** Each id owns a slice of N ticks, long enough for a message to go round. A candidate
/// that has heard nothing when its slice begins knows that no lower one exists, and announces.
///
/// **Cost.** The n announcements and nothing else. With m the lowest candidate's id, the last
/// arrives in tick mN + n.
///
/// ```
/// use hustings::algorithms::TimeSlice;
/// use hustings::{Ids, Run};
///
/// let run = Run::new(TimeSlice::default().size(10)).topology("ring:3".parse()?);
/// let report = run.ids(Ids::List(vec![70, 50, 90])).inline()?;
/// assert_eq!((report.leader, report.messages.total), (Some(50), 3));
/// assert_eq!(report.time.ticks, Some(50 * 10 + 3));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeSlice {
    size: Setting,
}

impl TimeSlice {
    /// Tells the nodes this upper bound in place of n. It is the length of a slice.
    pub fn size(self, size: u64) -> Self {
        Self { size: Setting::fixed(size) }
    }

    /// The tick in which the slice of `id` begins.
    fn slice(&self, id: u64, n: u64) -> u128 {
        u128::from(id) * u128::from(self.size.on(n))
    }
}

/// All that its nodes send: the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Elected(pub NodeId);

impl hustings_core::Message for Elected {
    fn kind(&self) -> &'static str {
        "announce"
    }

    fn gist(&self) -> Option<Gist> {
        Some(Gist::Id(self.0))
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    slice: Ticks,
    announcement: Announcement,
}

impl Protocol for Node {
    type Message = Elected;

    fn start(&mut self, cx: &mut Context<'_, Elected>) {
        cx.say(|_| format!("waits for its slice, which begins in tick {}", self.slice.0));
        cx.mark(Mark::Role("candidate"));
        cx.set_timer(self.slice);
    }

    fn timeout(&mut self, cx: &mut Context<'_, Elected>) {
        cx.say(|_| "has heard nothing by its slice, so no candidate is lower");
        self.announcement.begin(self.id, Elected, cx);
    }

    fn receive(&mut self, port: Port, Elected(leader): Elected, cx: &mut Context<'_, Elected>) {
        cx.cancel_timer();
        self.announcement.hear(port, leader, Elected, cx);
    }
}

impl Algorithm for TimeSlice {
    type Knows = (NodeId, Size);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("time-slice")
            .family(Family::Ring)
            .summary("Each id waits for its slice of time, and the lowest speaks first")
            .example("ring:16")
            .shape(Shape::OrientedRing)
            .timing(Timing::Synchronous)
            .promise(Promise::Leader(Winner::LowestInitiator))
            .messages("n")
            .time("size · lowest id + n")
            .parameter("size", self.size, "the ticks in a slice: at least n")
    }

    fn node(&self, (id, Size(n)): Self::Knows) -> Node {
        let slice = Ticks(self.slice(id.0, n as u64));
        Node { id, slice, announcement: Announcement::default() }
    }

    fn bounds(&self, &Facts { n, lowest_initiator, .. }: &Facts) -> Vec<Bound> {
        vec![
            Quantity::Messages.exactly(n),
            Quantity::LastTick.exactly(self.slice(lowest_initiator, n) + u128::from(n)),
        ]
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        self.size = Setting::parse(key, value)?;
        Ok(())
    }

    fn admit(&self, instance: &Instance<'_>) -> Result<(), Refusal> {
        let n = instance.nodes as u64;
        let size = self.size.at_least(n, "time-slice")?;
        let lowest = instance.initiators.iter().min().map_or(0, |id| id.0);
        if Ticks(self.slice(lowest, n) + u128::from(n)) > Ticks::HORIZON {
            let cause = format!("a wait of {lowest} slices of {size} ticks overflows the clock");
            return Err(Refusal::new(cause, "use a smaller size, or lower ids"));
        }
        Ok(())
    }
}
