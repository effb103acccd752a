//! The contest, and the elections on complete and bipartite graphs.

use std::time::Duration;

use hustings::protocol::{
    Algorithm, Context, Driver, NodeId, Outcome, Port, Protocol, Size, Ticks,
};
use hustings::{AnyAlgorithm, Ids, Initiators, Links, Ports, Run, Verdict};
use tests::verified;

use super::tampered::{Input, Victim, tampered};
use super::{assert_caught, in_step, on};
use crate::structured::contest::{Message as Move, Strength};
use crate::structured::{capture, chordal};
use crate::{Bipartite, Capture, ChordalLog, ChordalSqrt};

fn chordal_elections() -> [AnyAlgorithm; 2] {
    [ChordalSqrt.into(), ChordalLog.into()]
}

/// Now and then a message is so slow that a rival gets far ahead.
fn unruly(run: Run) -> Run {
    run.delay("pareto:1ms".parse().unwrap()).links(Links::Reorder)
}

#[test]
fn a_lone_candidate_claims_just_a_majority() {
    for m in 1..=20 {
        for run in [
            on(Capture, &format!("complete:{}", 2 * m)),
            on(Capture, &format!("complete:{}", 2 * m + 1)),
            on(Bipartite, &format!("bipartite:{m}")),
        ] {
            let messages = verified(&run.initiators(Initiators::Count(1))).messages;
            assert_eq!(["claim", "grant", "ask"].map(|kind| messages.of_kind(kind)), [m, m, 0]);
        }
    }
}

#[test]
fn the_highest_id_need_not_win() {
    for algorithm in [Capture.into(), Bipartite.into()].into_iter().chain(chordal_elections()) {
        let mut reports = (0..50).map(|seed| verified(&Run::new(algorithm.clone()).seed(seed)));
        assert!(reports.any(|report| report.leader != Some(report.nodes as u64)), "{algorithm:?}");
    }
}

#[test]
fn the_chordal_elections_stay_within_15n_whatever_n_is() {
    for algorithm in chordal_elections() {
        for n in (1..=130).chain([997, 1021]) {
            let run = on(algorithm.clone(), &format!("chordal:{n}")).seed(n);
            for run in [
                in_step(run.clone()).ids(Ids::Ascending),
                in_step(run.clone()).ids(Ids::Descending),
                run.clone().stagger(Duration::from_millis(30)),
                unruly(run),
            ] {
                assert!(verified(&run).messages.total <= 15 * n, "{}", run.command_line());
            }
        }
    }
}

/// Keeps what one node sends, and ignores the rest.
struct Outbox(Vec<capture::Message>);

impl Driver<capture::Message> for Outbox {
    fn degree(&self) -> usize {
        15
    }

    fn send(&mut self, _: Port, message: capture::Message) {
        self.0.push(message);
    }

    fn set_timer(&mut self, _: Option<(Ticks, Ticks)>) {}

    fn draw(&mut self, _: u64) -> u64 {
        0
    }

    fn report(&mut self, _: Outcome) {}
}

/// Were it to give way to anyone, its nodes could help a second candidate to the rank that it
/// reached with them, and more than n/s might reach rank s.
#[test]
fn a_beaten_owner_still_fends_off_weaker_claims() {
    let mut node = Capture.node((NodeId(5), Size(16)));
    node.start(&mut Context::new(&mut Outbox(Vec::new())));
    let mut reply_to = |message| {
        let mut outbox = Outbox(Vec::new());
        let cx = &mut Context::new(&mut outbox);
        node.receive(Port::new(0), capture::Message::Contest(message), cx);
        outbox.0.pop()
    };
    let strength = |rank, id| Strength { rank, id: NodeId(id) };
    let reply = |message| Some(capture::Message::Contest(message));

    assert_eq!(reply_to(Move::Grant), reply(Move::Claim(strength(2, 5))));
    assert_eq!(reply_to(Move::Ask(strength(3, 1))), reply(Move::Verdict(true)));
    assert_eq!(reply_to(Move::Grant), None, "a beaten candidate goes no further");
    assert_eq!(reply_to(Move::Ask(strength(1, 9))), reply(Move::Verdict(false)));
}

#[test]
fn a_node_that_changes_hands_behind_its_owners_back_makes_two_leaders() {
    use capture::Message::Contest;
    let unasked = tampered(Capture, |node, input, cx| match input {
        Input::Message(port, Contest(Move::Ask(_))) => cx.send(port, Contest(Move::Verdict(true))),
        input => node.pass(input, cx),
    });
    let run = unruly(on(unasked, "complete:7")).ports(Ports::Shuffled);
    assert_caught(run, Verdict::Violated, "several leaders");
}

#[test]
fn so_does_a_node_of_a_comb() {
    use chordal::Message::Contest;
    let unasked = tampered(ChordalSqrt, |node, input, cx| match input {
        Input::Message(port, Contest(Move::Ask(_))) => cx.send(port, Contest(Move::Verdict(true))),
        input => node.pass(input, cx),
    });
    assert_caught(unruly(on(unasked, "chordal:16")), Verdict::Violated, "several leaders");
}

/// Announcements may be as slow as they like, and so cannot be relied on to stop a rival.
fn never_told(
    node: &mut Victim<chordal::Node<impl chordal::Plan>>,
    input: Input<chordal::Message>,
    cx: &mut Context<'_, chordal::Message>,
) {
    if !matches!(input, Input::Message(_, chordal::Message::Elected(_))) {
        node.pass(input, cx);
    }
}

#[test]
fn there_is_one_winner_however_slow_the_announcement() {
    for seed in 0..1000 {
        let chordal = format!("chordal:{}", 2 + seed % 30);
        let sqrt = on(tampered(ChordalSqrt, never_told), &chordal);
        for run in [sqrt, on(tampered(ChordalLog, never_told), &chordal)] {
            let run = unruly(run).seed(seed);
            assert_eq!(run.inline().unwrap().leaders, 1, "{}", run.command_line());
        }
    }
}

#[test]
fn a_winner_that_stays_in_the_contest_makes_two_leaders() {
    let stays = tampered(ChordalSqrt, |node, input, cx| {
        let (before, mut has_won) = (node.machine.clone(), false);
        let watch = |message| {
            has_won |= matches!(message, chordal::Message::Elected(_));
            message
        };
        cx.nest(watch, |cx| never_told(node, input, cx));
        if has_won {
            node.machine = before;
        }
    });
    assert_caught(unruly(on(stays, "chordal:23")), Verdict::Violated, "several leaders");
}

/// Each node starts just before a message from the one behind it could arrive.
fn start_in_turn(
    node: &mut Victim<chordal::Node<impl chordal::Plan>>,
    input: Input<chordal::Message>,
    cx: &mut Context<'_, chordal::Message>,
) {
    match input {
        Input::Start => cx.set_timer(Duration::from_micros(990 * (node.id.0 - 1))),
        Input::Timeout => node.pass(Input::Start, cx),
        message => {
            cx.cancel_timer();
            node.pass(message, cx);
        }
    }
}

#[test]
fn without_waking_a_chain_of_late_starts_takes_linear_time() {
    const N: f64 = 997.0;
    let delays = |algorithm: AnyAlgorithm| {
        let run = in_step(on(algorithm, &format!("chordal:{N}"))).ids(Ids::Ascending);
        verified(&run).time.virtual_ms.unwrap()
    };
    let deaf = tampered(ChordalLog, |node, input, cx| match input {
        Input::Message(_, chordal::Message::Wake) => {}
        input => start_in_turn(node, input, cx),
    });
    assert!(delays(deaf.into()) > 0.99 * N);
    assert!(delays(tampered(ChordalSqrt, start_in_turn).into()) <= 4.0 * N.sqrt() + 7.0);
    // Observed, not proven.
    assert!(delays(tampered(ChordalLog, start_in_turn).into()) <= 6.0 * N.log2());
}
