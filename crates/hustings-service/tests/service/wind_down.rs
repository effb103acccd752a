//! What becomes of work that is asked to stop, under each of the three calls that run some.

use std::future::pending;
use std::sync::{Arc, Mutex};

use hustings_service::{Error, KeySet, Lease, Loss};
use tokio::time::{Instant, sleep};

use crate::*;

const GRACE: Duration = Duration::from_secs(10);
/// Longer than a lease, so that the key is kept only if it is renewed meanwhile.
const CHECKPOINT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
enum Under {
    Leadership,
    Key,
    Share,
}

const ALL: [Under; 3] = [Under::Leadership, Under::Key, Under::Share];

#[derive(Clone, Copy)]
enum Manner {
    /// It awaits the loss in a loop, and then takes this long.
    Heeds(Duration),
    /// It has awaited the loss once, and is busy with something else when that comes.
    HeededOnce,
    Ignores,
    /// Only a task that it has spawned awaits the loss.
    Delegates,
}

/// What the work has done.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<(String, Instant)>>>);

impl Log {
    fn note(&self, event: impl Into<String>) {
        self.0.lock().unwrap().push((event.into(), Instant::now()));
    }

    /// The events from `since` on, each with how many whole seconds later it came.
    fn after(&self, since: Instant) -> Vec<String> {
        let events = self.0.lock().unwrap();
        let later = events.iter().filter(|(_, at)| *at >= since);
        later.map(|(event, at)| format!("{}: {event}", (*at - since + MOMENT).as_secs())).collect()
    }
}

struct Running(Log);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.note("dropped");
    }
}

async fn work(manner: Manner, log: Log, lease: Lease) {
    let _running = Running(log.clone());
    log.note("began");
    match manner {
        Manner::Heeds(time) => {
            let loss = loop {
                tokio::select! {
                    loss = lease.lost() => break loss,
                    () = sleep(LEASE / 3) => {}
                }
            };
            assert!(!lease.is_valid() && !lease.remaining().is_zero());
            log.note(format!("{loss:?}"));
            sleep(time).await;
            return log.note("checkpoint");
        }
        Manner::HeededOnce => drop(timeout(MOMENT, lease.lost()).await),
        Manner::Ignores => {}
        Manner::Delegates => drop(tokio::spawn(async move { lease.lost().await })),
    }
    pending::<()>().await;
}

fn run(
    node: &Node,
    under: Under,
    manner: Manner,
    log: &Log,
    keys: &KeySet,
) -> JoinHandle<Result<(), Error>> {
    let (node, log, keys) = (node.clone(), log.clone(), keys.clone());
    let work = move |lease| work(manner, log.clone(), lease);
    tokio::spawn(async move {
        match under {
            Under::Leadership => node.while_leader(work).await,
            Under::Key => node.key("job").while_held(work).await,
            Under::Share => {
                node.distribute("jobs", keys, move |_, lease| work(lease)).await.map(drop)
            }
        }
    })
}

/// `a` runs the work, and `b` would. Once that has settled, `stop` is done to `a`.
async fn story(
    under: Under,
    manner: Manner,
    stop: impl AsyncFnOnce(&Cluster, &Node, &KeySet),
) -> Vec<String> {
    let (cluster, [a, b, _]) = start(trio().settle_time(Duration::MAX));
    let (log, keys) = (Log::default(), KeySet::from(["job"]));
    let first = run(&a, under, manner, &log, &keys);
    sleep(2 * LEASE).await;
    let _second = run(&b, under, Manner::Ignores, &log, &keys);
    sleep(2 * LEASE).await;
    let began = Instant::now();
    tokio::join!(stop(&cluster, &a, &keys), sleep(2 * GRACE));
    // The result of work that has wound down is dropped.
    assert!(!first.is_finished() || first.await.unwrap() == Err(Error::Stopped));
    log.after(began)
}

#[tokio::test(start_paused = true)]
async fn work_that_awaits_its_loss_keeps_its_key_until_it_returns() {
    for under in ALL {
        let seen =
            story(under, Manner::Heeds(CHECKPOINT), async |_, a, _| a.shutdown().await).await;
        assert_eq!(seen, ["0: Stopped", "3: checkpoint", "3: dropped", "3: began"], "{under:?}");
        let seen =
            story(under, Manner::Heeds(CHECKPOINT), async |_, a, _| a.drain().await.unwrap()).await;
        assert_eq!(seen, ["0: Drained", "3: checkpoint", "3: dropped", "3: began"], "{under:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_dropped_when_the_grace_period_ends() {
    for under in ALL {
        let seen = story(under, Manner::HeededOnce, async |_, a, _| a.shutdown().await).await;
        assert_eq!(seen, ["10: dropped", "10: began"], "{under:?}");
    }
    let seen =
        story(Under::Share, Manner::HeededOnce, async |_, _, keys| assert!(keys.remove("job")))
            .await;
    assert_eq!(seen, ["10: dropped"]);
}

#[tokio::test(start_paused = true)]
async fn other_work_is_dropped_at_once() {
    for (under, manner) in
        ALL.into_iter().flat_map(|it| [(it, Manner::Ignores), (it, Manner::Delegates)])
    {
        let seen = story(under, manner, async |_, a, _| a.shutdown().await).await;
        assert_eq!(seen, ["0: dropped", "0: began"], "{under:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn any_work_is_dropped_at_once_if_its_lease_expires_or_its_node_crashes() {
    let events =
        |seen: Vec<String>| Vec::from_iter(seen.iter().map(|it| it[3..].to_owned())).join(" ");
    for under in ALL {
        let cut_off =
            async |cluster: &Cluster, _: &Node, _: &KeySet| cluster.partition(["a"]).unwrap();
        assert_eq!(events(story(under, Manner::Heeds(MOMENT), cut_off).await), "dropped began");
        let in_grace = async |cluster: &Cluster, a: &Node, _: &KeySet| {
            let _ = timeout(MOMENT, a.drain()).await;
            cluster.partition(["a"]).unwrap();
        };
        assert_eq!(
            events(story(under, Manner::Heeds(CHECKPOINT), in_grace).await),
            "Drained dropped began"
        );
        let crash =
            async |cluster: &Cluster, _: &Node, _: &KeySet| cluster.crash("a").await.unwrap();
        assert_eq!(events(story(under, Manner::Heeds(MOMENT), crash).await), "dropped began");
    }
}

#[tokio::test(start_paused = true)]
async fn work_winds_down_for_a_preemption_a_move_and_a_removal() {
    let (_cluster, [a, b, _]) = start(trio().priority("b", 1).preempt(true));
    let (log, keys) = (Log::default(), KeySet::from(["x", "y"]));
    for (under, loss, wait) in
        [(Under::Leadership, Loss::Preempted, 0), (Under::Share, Loss::Moved, 5)]
    {
        run(&a, under, Manner::Heeds(CHECKPOINT), &log, &keys);
        sleep(GRACE).await;
        let began = Instant::now();
        run(&b, under, Manner::Ignores, &log, &keys);
        sleep(GRACE).await;
        let then = ["checkpoint", "dropped", "began"].map(|it| format!("{}: {it}", wait + 3));
        assert_eq!(log.after(began), [&[format!("{wait}: {loss:?}")][..], &then].concat());
    }
    let began = Instant::now();
    keys.replace([""; 0]);
    sleep(GRACE).await;
    let mut seen = log.after(began);
    seen.sort();
    assert_eq!(seen, ["0: Moved", "0: dropped", "3: checkpoint", "3: dropped"]);
}

/// As in a `select!` whose other branch is the first to fail.
#[tokio::test(start_paused = true)]
async fn a_share_that_is_cancelled_during_a_shutdown_still_winds_down() {
    let ((_cluster, [a, _, _]), log) = (start(trio()), Log::default());
    let share = run(&a, Under::Share, Manner::Heeds(CHECKPOINT), &log, &["job"].into());
    sleep(LEASE).await;
    let began = Instant::now();
    tokio::join!(a.shutdown(), async { share.abort() });
    assert_eq!(log.after(began)[1..], ["3: checkpoint", "3: dropped"]);
}
