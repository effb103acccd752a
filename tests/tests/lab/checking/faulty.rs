//! For each thing that the checker looks for, a protocol that has it.
#![allow(unpredictable_function_pointer_comparisons, reason = "nodes hold copies of one pointer")]

use std::time::Duration;

use hustings::algorithms::{ChangRoberts, Philosophers};
use hustings::check::Verdict;
use hustings::protocol::{
    Algorithm, Bound, Context, Facts, Message, NodeId, Outcome, Port, Promise, Protocol, Quantity,
    Spec, Timing,
};
use hustings::{Ids, Initiators, Links};

use super::{on, replay, states, trace_of, violated};

const SOON: Duration = Duration::from_millis(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Word(&'static str);

impl Message for Word {
    fn kind(&self) -> &'static str {
        self.0
    }
}

/// Takes a node's id, its one byte of state, and `start`, `timeout` or the word that has arrived.
type Handler = fn(u64, &mut u8, &str, &mut Context<'_, Word>);

#[derive(Clone)]
struct Toy {
    spec: Spec,
    handler: Handler,
    bounds: Vec<Bound>,
    /// Those that hold besides when two nodes start.
    bounds_for_two: Vec<Bound>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node(u64, u8, Handler);

impl Protocol for Node {
    type Message = Word;

    fn start(&mut self, cx: &mut Context<'_, Word>) {
        self.2(self.0, &mut self.1, "start", cx);
    }

    fn receive(&mut self, _: Port, Word(word): Word, cx: &mut Context<'_, Word>) {
        self.2(self.0, &mut self.1, word, cx);
    }

    fn timeout(&mut self, cx: &mut Context<'_, Word>) {
        self.2(self.0, &mut self.1, "timeout", cx);
    }
}

impl Algorithm for Toy {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn node(&self, id: NodeId) -> Node {
        Node(id.0, 0, self.handler)
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        self.bounds
            .iter()
            .chain(self.bounds_for_two.iter().filter(|_| facts.k == 2))
            .copied()
            .collect()
    }
}

fn toy(promises: &[Promise], handler: Handler) -> Toy {
    let spec = promises
        .iter()
        .copied()
        .fold(Spec::new("toy").promise(Promise::Termination), Spec::promise);
    Toy { spec, handler, bounds: Vec::new(), bounds_for_two: Vec::new() }
}

fn pair(toy: &Toy) -> hustings::Run {
    on(toy.clone(), "path:2").ids(Ids::Ascending)
}

fn from_first(toy: &Toy) -> hustings::Run {
    pair(toy).initiators(Initiators::Ids(vec![1]))
}

#[test]
fn a_link_has_the_states_of_its_formula() {
    let toy = toy(&[], |_, _, input, cx| {
        if input == "start" {
            ["a", "b", "c", "d", "e"].into_iter().for_each(|word| cx.send_all(Word(word)));
        }
    });
    // After the first state, what is on its way is any suffix of the five, or any subset.
    assert_eq!(states(from_first(&toy).check()), 1 + 6);
    assert_eq!(states(from_first(&toy).links(Links::Reorder).check()), 1 + 32);
    // Loss leaves any subset too.
    assert_eq!(states(from_first(&toy).loss(0.5).check()), 1 + 32);
}

#[test]
fn every_set_of_initiators_and_every_draw_is_tried() {
    let toy = toy(&[], |_, drawn, _, cx| *drawn = cx.draw(3) as u8);
    let four = || on(toy.clone(), "ring:4");
    assert_eq!(states(four().check()), 4_u64.pow(4));
    assert_eq!(states(four().check().draws(2)), 3_u64.pow(4));
    assert_eq!(states(four().initiators(Initiators::Count(2)).check()), 1 + 4 * 3 + 6 * 9);
    let coverage = four().check().draws(2).execute().unwrap().coverage;
    assert!(coverage.not_varied.contains(&"the other values of draws from up to 3".to_owned()));
}

/// One fork, at first with node 2, which gives it up only if asked while it thinks.
fn greedy(id: u64, state: &mut u8, input: &str, cx: &mut Context<'_, Word>) {
    const EATING: u8 = 1;
    match (id, input) {
        (1, "start" | "no") => {
            cx.report(Outcome::Hungry);
            cx.send_all(Word("request"));
        }
        (1, _) => [Outcome::Eating, Outcome::Thinking].into_iter().for_each(|it| cx.report(it)),
        (_, "request") if *state == EATING => cx.send_all(Word("no")),
        (_, "request") => {
            *state = 2;
            cx.cancel_timer();
            cx.send_all(Word("fork"));
        }
        _ if *state <= EATING => {
            *state ^= EATING;
            cx.report(if *state == EATING { Outcome::Eating } else { Outcome::Thinking });
            cx.set_timer(SOON);
        }
        _ => {}
    }
}

#[test]
fn an_unfair_philosopher_starves_its_neighbour() {
    let toy = toy(&[Promise::Exclusion, Promise::EveryRequestServed], greedy);
    let found = violated(toy.clone(), pair(&toy).check(), "node 1 starves");
    let cycle = &found.steps[found.cycle_from.unwrap() - 1..];
    assert!(cycle.iter().any(|step| step.effects == ["begins to eat"]), "{found}");

    // The replay takes nothing on trust: it refuses a cycle that is none, or is unfair.
    let trace = trace_of(&found.replay());
    let from = |step| format!("\"cycle_from\":{step}");
    let open = trace.replace(&from(found.cycle_from.unwrap()), &from(1));
    assert!(replay(toy.clone(), &open).unwrap_err().contains("does not end in the state"));
    let steps = [("start", 1), ("start", 2), ("timeout", 2), ("timeout", 2)];
    let steps = steps.map(|(event, node)| format!("\n{{\"event\":\"{event}\",\"node\":{node}}}"));
    let header = trace.lines().next().unwrap().replace(&from(found.cycle_from.unwrap()), &from(3));
    assert!(replay(toy, &(header + &steps.concat())).unwrap_err().contains("unfair"));
}

#[test]
fn the_shipped_philosophers_starve_nobody_in_endless_meals() {
    let findings = on(Philosophers::default().meals(None), "ring:3").check().execute().unwrap();
    assert!(findings.is_ok(), "{:?}", findings.counterexample);
}

#[test]
fn a_second_meal_ahead_of_a_waiting_neighbour_is_caught() {
    let toy = toy(&[Promise::Exclusion, Promise::OvertakenOnce], greedy);
    violated(toy.clone(), pair(&toy).check(), "node 2 began 2 meals");
}

#[test]
fn a_clash_that_lasts_less_than_a_step_is_caught() {
    let toy = toy(&[Promise::Exclusion], |id, _, _, cx| {
        cx.report(Outcome::Eating);
        if id == 2 {
            cx.report(Outcome::Thinking);
        }
    });
    assert_eq!(violated(toy.clone(), pair(&toy).check(), "at the same time").steps.len(), 2);
}

#[test]
fn a_livelock_is_caught_although_its_messages_are_bounded() {
    let mut toy = toy(&[], |_, _, _, cx| cx.send_all(Word("ping")));
    toy.bounds.push(Quantity::Messages.at_most(9_u8));
    violated(toy.clone(), from_first(&toy).check(), "never ends");
}

#[test]
fn a_timer_that_is_for_ever_put_back_need_not_run_out() {
    let toy = toy(&[], |_, stopped, input, cx| {
        *stopped |= u8::from(input == "timeout");
        if *stopped == 0 {
            cx.send_all(Word("ping"));
            cx.set_timer(SOON);
        }
    });
    violated(toy.clone(), from_first(&toy).check(), "never ends");
}

#[test]
fn a_timer_beats_a_message_unless_timeouts_are_assumed() {
    let mut toy = toy(&[], |_, _, input, cx| match input {
        "start" => {
            cx.send_all(Word("ping"));
            cx.set_timer(SOON);
        }
        "ping" => cx.send_all(Word("pong")),
        "pong" => cx.cancel_timer(),
        _ => panic!("too early"),
    });
    violated(toy.clone(), pair(&toy).check(), "panicked: too early");
    toy.spec.timing = Timing::Timeouts;
    states(pair(&toy).check());
}

#[test]
fn a_bound_that_only_one_order_breaks_is_caught() {
    let mut toy = toy(&[], |_, heard, input, cx| match input {
        "start" => ["a", "b"].into_iter().for_each(|word| cx.send_all(Word(word))),
        "b" if *heard == 0 => cx.send_all(Word("late")),
        _ => *heard = 1,
    });
    toy.bounds.push(Quantity::Messages.exactly(2_u8));
    states(from_first(&toy).check());
    states(from_first(&toy).links(Links::Reorder).check().without_bounds());
    violated(toy.clone(), from_first(&toy).links(Links::Reorder).check(), "messages: 3");
}

#[test]
fn a_bound_that_only_some_facts_bring_is_checked() {
    let mut toy = toy(&[], |_, _, input, cx| {
        if input == "start" {
            cx.send_all(Word("hello"));
        }
    });
    toy.bounds.push(Quantity::Messages.at_most(2_u8));
    toy.bounds_for_two.push(Quantity::Kind("hello").at_most(1_u8));
    violated(toy.clone(), pair(&toy).check(), "hello messages: 2");
}

#[test]
fn a_link_that_is_never_used_is_caught() {
    let toy = toy(&[Promise::EveryLinkUsed], |_, _, _, _| {});
    violated(toy.clone(), pair(&toy).check(), "no message crossed");
}

#[test]
fn a_port_that_is_not_there_is_a_violation() {
    let toy = toy(&[], |_, _, _, cx| cx.send(Port::new(7), Word("astray")));
    violated(toy.clone(), pair(&toy).check(), "sent on port 7");
}

#[test]
fn a_loss_or_a_crash_stalls_a_classical_election() {
    let ring = || on(ChangRoberts, "ring:3");
    assert_eq!(violated(ChangRoberts, ring().loss(0.01).check(), "never decided").steps.len(), 1);
    violated(ChangRoberts, ring().crash(2, SOON).check(), "never decided");
    let found = violated(ChangRoberts, ring().crash(2, Duration::ZERO).check(), "never decided");
    assert_eq!(found.steps[0].cause, "crashes");
}

#[test]
fn a_handler_that_draws_without_end_is_incomplete() {
    let toy = toy(&[], |_, _, _, cx| while cx.draw(2) == 0 {});
    assert_eq!(pair(&toy).check().execute().unwrap().verdict, Verdict::Incomplete);
}

#[test]
fn a_bound_on_a_misspelt_kind_or_measure_is_caught() {
    for (quantity, reason) in [(Quantity::Kind("helo"), "`helo`"), (Quantity::Peak("hops"), "hops")]
    {
        let mut toy = toy(&[], |_, _, input, cx| {
            if input == "start" {
                cx.send_all(Word("hello"));
            }
        });
        toy.bounds.push(quantity.at_most(9_u8));
        violated(toy.clone(), pair(&toy).check(), reason);
    }
}
