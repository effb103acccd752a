//! Dining and drinking philosophers, and the collector's eye for their mistakes.

mod flawed;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings::algorithms::{Drinking, Philosophers};
use hustings::protocol::{Outcome, Port};
use hustings::report::{Detail, Happening};
use hustings::{AnyAlgorithm, Clock, Delay, Ids, Links, Report, Run, Verdict};
use hustings_algorithms::resource::{Cutlery, Drinker, Glassware, Phase, Resource};
use tests::{expect_ok, topology, verified};

use self::flawed::{Flaw, Flawed};

const DELAYS: [&str; 4] = ["none", "uniform:1ms..10ms", "exp:20ms", "pareto:1ms"];

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A run whose delays range from none to far longer than a meal.
fn seeded(algorithm: impl Into<AnyAlgorithm>, spec: &str, seed: u64) -> Run {
    let delay = DELAYS[seed as usize % DELAYS.len()].parse().unwrap();
    Run::new(algorithm).topology(topology(spec)).delay(delay).seed(seed)
}

/// Insists that one of so many runs has `verdict` and says `words`.
#[track_caller]
fn caught(runs: u64, run: impl Fn(u64) -> Run, verdict: Verdict, words: &str) {
    let says = |report: Report| {
        report.verdict == verdict && report.violations.iter().any(|line| line.contains(words))
    };
    assert!((0..runs).any(|seed| says(run(seed).inline().unwrap())), "never {verdict}: {words}");
}

#[test]
fn both_pass_a_thousand_runs_each_on_rings_stars_complete_and_random_graphs() {
    let algorithms: [AnyAlgorithm; 2] =
        [Philosophers::default().meals(4).into(), Drinking::default().meals(4).into()];
    for (algorithm, seed) in algorithms.iter().flat_map(|each| (0..1000).map(move |s| (each, s))) {
        let n = 5 + seed / 4 % 8;
        let families = ["ring", "star", "complete"].map(|family| format!("{family}:{n}"));
        for spec in families.into_iter().chain([format!("random:{n},{}", 2 * n)]) {
            assert_eq!(verified(&seeded(algorithm.clone(), &spec, seed)).meals, Some(4 * n));
        }
    }
}

#[test]
fn on_a_path_of_rising_ids_the_lowest_waits_out_every_other_meal() {
    for n in [1, 2, 3, 10, 50] {
        let run = Run::new(Philosophers::default().meals(1).eat(ms(100)..=ms(100)));
        let run = run.topology(topology(&format!("path:{n}"))).ids(Ids::Ascending);
        let waits = verified(&run.delay(Delay::None)).waits.unwrap();
        let chain = f64::from(100 * (n - 1));
        assert_eq!((waits.max_ms, waits.mean_ms), (chain, chain / 2.0));
    }
}

#[test]
fn the_message_bound_holds_at_every_moment_and_two_a_link_would_not() {
    let mut above_two = false;
    for seed in 0..400 {
        let run =
            seeded(Philosophers::default(), ["path:2", "ring:4"][seed as usize / 4 % 2], seed);
        // The links of the nodes that have asked, the messages, and the most that a link has cost.
        let seen = Arc::new(Mutex::new((0.0, 0.0, 0.0_f64)));
        let shared = Arc::clone(&seen);
        let trial = run.prepare().unwrap().observe(Detail::Traffic, move |event| {
            let (links, messages, peak) = &mut *shared.lock().unwrap();
            match event.what {
                Happening::Report(Outcome::Hungry) => *links += (1 + seed / 4 % 2) as f64,
                Happening::Send(_) => *messages += 1.0,
                _ => return,
            }
            *peak = peak.max(*messages / *links);
        });
        let _ = expect_ok(&run, trial.inline());
        let peak = seen.lock().unwrap().2;
        assert!(peak <= 3.0, "{peak} a link: {}", run.command_line());
        above_two |= peak > 2.0;
    }
    assert!(above_two);
}

#[test]
fn one_overtaking_does_happen() {
    let overtaken = |seed| verified(&seeded(Philosophers::default(), "ring:5", seed)).waits;
    assert!((0..20).any(|seed| overtaken(seed).unwrap().overtaken == Some(1)));
}

/// Without pauses or delays, one meal follows another as fast as the threads allow.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn verdicts_hold_on_several_threads() {
    let instant = || Duration::ZERO..=Duration::ZERO;
    let real = |algorithm: AnyAlgorithm| seeded(algorithm, "complete:6", 0).clock(Clock::Real);
    for algorithm in [
        Philosophers::default().meals(100).eat(instant()).think(instant()).into(),
        Drinking::default().meals(100).eat(instant()).think(instant()).into(),
    ] {
        let run = real(algorithm);
        assert_eq!(expect_ok(&run, run.clone().await).meals, Some(600));
    }
    let report = real(Flawed(Some(Flaw::DrinksUnasked)).into()).await.unwrap();
    assert_eq!(report.verdict, Verdict::Violated);
}

#[test]
fn the_flawed_philosopher_is_sound_without_a_flaw() {
    for seed in 0..100 {
        _ = verified(&seeded(Flawed(None), "ring:3", seed));
    }
}

#[test]
fn the_collector_catches_each_trap_and_each_broken_promise() {
    use Verdict::{Stalled, Violated};
    for (flaw, verdict, words) in [
        (Flaw::NothingAtSetUp, Violated, "at the same time"),
        (Flaw::CyclicTurns, Stalled, "left hungry"),
        (Flaw::NoCheckOnHunger, Stalled, "left hungry"),
        (Flaw::EaterSurrenders, Violated, "at the same time"),
        (Flaw::OwedOnlyWithTurn, Stalled, "left hungry"),
        (Flaw::KeepsTurns, Violated, "meals while it knew"),
        (Flaw::RepeatsTurns, Violated, "where the bound is"),
        (Flaw::DrinksUnasked, Violated, "at the same time"),
    ] {
        caught(200, |seed| seeded(Flawed(Some(flaw)), "ring:3", seed), verdict, words);
    }
}

#[test]
fn without_fifo_a_request_overtakes_the_fork() {
    let reordered = |seed| seeded(Philosophers::default(), "path:2", seed).links(Links::Reorder);
    assert!(tests::refusal(&reordered(0)).contains("order"));
    caught(1000, |seed| reordered(seed).unchecked(), Verdict::Violated, "at the same time");
}

#[test]
fn holding_such_requests_back_lets_a_late_turn_deadlock_a_triangle() {
    let flawed = Flawed(Some(Flaw::HoldsEarlyRequests));
    let run = |seed| seeded(flawed, "ring:3", seed).links(Links::Reorder).unchecked();
    caught(20_000, run, Verdict::Stalled, "left hungry");
}

#[test]
fn a_crashed_philosopher_starves_its_neighbours() {
    let run = seeded(Philosophers::default(), "path:2", 0).crash(2, ms(1));
    assert_eq!(run.inline().unwrap().violations, ["node 1 was left hungry"]);
}

#[test]
fn the_default_budget_grows_with_the_meals() {
    let report = verified(&seeded(Drinking::default().meals(60_000), "ring:5", 1));
    assert!(report.messages.total > 1_100_000, "{}", report.messages.total);
}

#[test]
fn parameters_are_set_from_text_and_bad_ones_are_refused() {
    let with = |key, value| hustings::catalogue::find("drinking").unwrap().set(key, value);
    assert_eq!(verified(&Run::new(with("meals", "7").unwrap())).meals, Some(35));
    assert_eq!(verified(&Run::new(with("meals", "0").unwrap())).meals, Some(0));
    let endless = Run::new(with("meals", "unlimited").unwrap()).budget(1000);
    assert_eq!(endless.inline().unwrap().verdict, Verdict::OutOfBudget);
    assert_eq!(with("eat", "1s..2s").unwrap().spec().parameters[1].value, "1s..2s");
    for (key, value) in [("meals", "-1"), ("meals", "lots"), ("eat", "5"), ("think", "2s..1s")] {
        assert!(with(key, value).unwrap_err().to_string().contains(value));
    }
}

const PORT: Port = Port::new(0);
const ALE: Resource = Resource(0);
const TEA: Resource = Resource(1);

/// The messages of one step of a drinker with one link.
fn sent(step: impl FnOnce(&mut dyn FnMut(Port, Glassware))) -> Vec<Glassware> {
    let mut sent = Vec::new();
    step(&mut |_, message| sent.push(message));
    sent
}

#[test]
fn an_empty_request_is_granted_at_once() {
    let mut drinker = Drinker::new([(false, vec![ALE])]);
    assert_eq!(sent(|send| drinker.request(|_, _| false, send)), []);
    assert_eq!(drinker.phase(), Phase::Served);
}

#[test]
fn a_drinker_gives_up_what_it_does_not_need() {
    let mut drinker = Drinker::new([(true, vec![ALE, TEA])]);
    assert_eq!(sent(|send| drinker.request(|_, resource| resource == ALE, send)), []);
    assert_eq!(sent(|send| drinker.receive(PORT, Glassware::Want(ALE), send)), []);
    let answer = sent(|send| drinker.receive(PORT, Glassware::Want(TEA), send));
    assert_eq!((answer, drinker.phase()), (vec![Glassware::Bottle(TEA)], Phase::Served));
}

#[test]
fn a_want_follows_its_bottle() {
    let mut drinker = Drinker::new([(false, vec![ALE, TEA])]);
    sent(|send| drinker.request(|_, _| true, send));
    sent(|send| drinker.receive(PORT, Glassware::Bottle(ALE), send));
    let answer = sent(|send| drinker.receive(PORT, Glassware::Want(ALE), send));
    assert_eq!(answer, [Glassware::Bottle(ALE), Glassware::Want(ALE)]);
}

#[test]
fn one_that_drinks_while_hungry_ends_that_meal_as_it_begins() {
    let mut drinker = Drinker::new([(false, vec![ALE])]);
    sent(|send| drinker.request(|_, _| true, send));
    sent(|send| drinker.receive(PORT, Glassware::Bottle(ALE), send));
    assert_eq!((drinker.phase(), drinker.diner().phase()), (Phase::Served, Phase::Waiting));
    let fork = Glassware::Dining(Cutlery::ForkWithTurn);
    assert_eq!(sent(|send| drinker.receive(PORT, fork, send)), [Glassware::Dining(Cutlery::Turn)]);
    assert_eq!((drinker.phase(), drinker.diner().phase()), (Phase::Served, Phase::Idle));
}
