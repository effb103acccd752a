//! The algorithm `drinking`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Mark, Neighbours, NodeId, Outcome, Port, Promise,
    Protocol, Quantity, Refusal, Spec,
};

use super::habits::{FORKS_NEEDED, Habits, habits};
use super::{Drinker, Glassware, Phase, Resource, show};
use crate::words;

/// The measure of how many bottles a session needs.
const BOTTLES_NEEDED: &str = "bottles needed";

/// Chandy and Misra's drinking philosophers: neighbours wait only for what both of them need.
///
/// **Assumes** links that keep order. Here each link stands for one resource of its two ends, and a
/// session needs each of a node's resources with even chance.
///
/// **Idea.** A resource is a bottle that moves along its link. The [dining](crate::Philosophers)
/// rules run underneath, only to say who keeps a bottle that both ends need: the one with the fork.
/// The service's locks follow the same rules, with many resources on a link.
///
/// **Cost.** For a session that needs b bottles, at most 3b messages about bottles, and 3 for each
/// link about forks. With its bottles at hand it sends nothing.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::Drinking;
///
/// let report = Run::new(Drinking::default().meals(4)).topology("complete:6".parse()?).inline()?;
/// assert!(report.is_ok());
/// assert_eq!(report.meals, Some(24));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Drinking(Habits);

habits!(Drinking);

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    drinker: Drinker,
    /// The ports whose bottles the present session needs, in order.
    needs: Box<[Port]>,
    habits: Habits,
}

impl Node {
    fn drink_if_served(&self, cx: &mut Context<'_, Glassware>) {
        if self.drinker.phase() == Phase::Served {
            cx.say(|_| "has the bottles that it needs, and drinks");
            self.habits.begin_meal(Outcome::Drinking(self.needs.clone()), cx);
        }
    }
}

impl Protocol for Node {
    type Message = Glassware;

    fn start(&mut self, cx: &mut Context<'_, Glassware>) {
        if self.habits.wants_more() {
            self.needs = cx.ports().filter(|_| cx.draw(2) == 1).collect();
            cx.report(Outcome::Hungry);
            cx.say(|_| {
                format!("becomes thirsty, and needs {}", words::counted(self.needs.len(), "bottle"))
            });
            cx.report(Outcome::Measure(FORKS_NEEDED, cx.degree() as u64));
            cx.report(Outcome::Measure(BOTTLES_NEEDED, self.needs.len() as u64));
            let needs = |port, _| self.needs.binary_search(&port).is_ok();
            self.drinker.request(needs, |port, message| cx.send(port, message));
            self.drink_if_served(cx);
        } else {
            cx.say(|_| "wants no drink");
        }
    }

    fn receive(&mut self, port: Port, message: Glassware, cx: &mut Context<'_, Glassware>) {
        let thirsty = self.drinker.phase() == Phase::Waiting;
        let diner = self.drinker.diner();
        if let Glassware::Dining(cutlery) = message {
            cx.say(|_| show::answer(diner, port, cutlery));
        }
        self.drinker.receive(port, message, |port, message| cx.send(port, message));
        match message {
            Glassware::Dining(_) => {}
            Glassware::Bottle(_) => cx.say(|_| "now has the bottle"),
            Glassware::Want(_) => cx.say(|_| match self.drinker.held(port).next() {
                Some(_) => "keeps the bottle, which it needs, since it is drinking or has the fork",
                None => "hands the bottle over",
            }),
        }
        if thirsty {
            self.drink_if_served(cx);
        }
    }

    fn timeout(&mut self, cx: &mut Context<'_, Glassware>) {
        if self.drinker.phase() == Phase::Served {
            cx.say(|_| "stops drinking, and sends any bottle that it has been asked for");
            self.habits.end_meal(cx);
            self.needs = Box::default();
            self.drinker.release(|port, message| cx.send(port, message));
        } else {
            self.start(cx);
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        show::bottles(&self.drinker, mark);
    }
}

impl Algorithm for Drinking {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        let spec = Spec::new("drinking")
            .family(Family::Resource)
            .summary("Each session needs only some of a node's resources; forks settle conflicts")
            .example("ring:5")
            .checked_on("path:2")
            .optional_kinds(&["request", "fork", "turn", "want", "bottle"])
            .fifo()
            .starts_when_reached()
            .promise(Promise::Exclusion)
            .promise(Promise::EveryRequestServed)
            .messages("3 deg + 3b a session");
        self.0.describe(spec)
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        let links = neighbours.iter().map(|&other| (id > other, vec![Resource(0)]));
        Node { drinker: Drinker::new(links), needs: Box::default(), habits: self.0 }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let [forks, bottles] = [FORKS_NEEDED, BOTTLES_NEEDED].map(|name| facts.measure(name).sum);
        vec![
            Quantity::Messages.at_most(3 * (forks + bottles)),
            Quantity::Kinds(&["request", "fork", "turn"]).at_most(3 * forks),
            Quantity::Kinds(&["want", "bottle"]).at_most(3 * bottles),
        ]
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        self.0.set(key, value)
    }
}
