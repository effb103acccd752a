//! The algorithm `philosophers`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Mark, Neighbours, NodeId, Outcome, Port, Promise,
    Protocol, Quantity, Refusal, Spec,
};

use super::habits::{FORKS_NEEDED, Habits, habits};
use super::{Cutlery, Diner, Phase, show};

/// Chandy and Misra's dining philosophers: neighbours take turns, and none starves.
///
/// **Assumes** links that keep order. The graph is one of conflicts: neighbours must not eat
/// together.
///
/// **Idea.** Each link has a fork and a turn, both at first with the higher id. A meal takes all of
/// a node's forks, and the turn says who keeps a fork that both ends want. The turns never form a
/// cycle, so someone can always eat; and a node gives all its turns away after a meal, so everyone
/// does.
///
/// **Cost.** At most 3 messages for each link of each node that becomes hungry. A neighbour that
/// knows of the hunger eats at most once more first. Waits still add up: on a path of rising ids,
/// the lowest sits through n - 1 meals.
///
/// ```
/// use hustings::Run;
/// use hustings::algorithms::Philosophers;
///
/// let report = Run::new(Philosophers::default().meals(10)).topology("ring:5".parse()?).inline()?;
/// assert!(report.is_ok());
/// assert_eq!(report.meals, Some(50));
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Philosophers(Habits);

habits!(Philosophers);

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    diner: Diner,
    habits: Habits,
}

impl Node {
    fn eat_if_served(&self, cx: &mut Context<'_, Cutlery>) {
        if self.diner.phase() == Phase::Served {
            cx.say(|_| "has all its forks, and eats");
            self.habits.begin_meal(Outcome::Eating, cx);
        }
    }
}

impl Protocol for Node {
    type Message = Cutlery;

    fn start(&mut self, cx: &mut Context<'_, Cutlery>) {
        if self.habits.wants_more() {
            cx.report(Outcome::Hungry);
            cx.say(|_| "becomes hungry, and asks for any fork that it lacks");
            cx.report(Outcome::Measure(FORKS_NEEDED, cx.degree() as u64));
            self.diner.request(|port, message| cx.send(port, message));
            self.eat_if_served(cx);
        } else {
            cx.say(|_| "wants no meal");
        }
    }

    fn receive(&mut self, port: Port, message: Cutlery, cx: &mut Context<'_, Cutlery>) {
        let hungry = self.diner.phase() == Phase::Waiting;
        cx.say(|_| show::answer(&self.diner, port, message));
        self.diner.receive(port, message, |port, message| cx.send(port, message));
        if hungry {
            self.eat_if_served(cx);
        }
    }

    fn timeout(&mut self, cx: &mut Context<'_, Cutlery>) {
        if self.diner.phase() == Phase::Served {
            cx.say(|_| "ends its meal, and gives up its turns and any fork that it owes");
            self.habits.end_meal(cx);
            self.diner.release(|port, message| cx.send(port, message));
        } else {
            self.start(cx);
        }
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        show::forks(&self.diner, mark);
    }
}

impl Algorithm for Philosophers {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        let spec = Spec::new("philosophers")
            .family(Family::Resource)
            .summary("Neighbours never eat together, and passing turns on lets everyone eat")
            .example("ring:5")
            .fifo()
            .starts_when_reached()
            .promise(Promise::Exclusion)
            .promise(Promise::EveryRequestServed)
            .promise(Promise::OvertakenOnce)
            .messages("3 deg a meal");
        self.0.describe(spec)
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        Node { diner: Diner::new(neighbours.iter().map(|&other| id > other)), habits: self.0 }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        vec![Quantity::Messages.at_most(3 * facts.measure(FORKS_NEEDED).sum)]
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        self.0.set(key, value)
    }
}
