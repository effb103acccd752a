//! The sentences that say which promises a verified run has kept. The terminal, the JSON and the
//! page all quote this.

use hustings_core::{Promise, Spec, Ticks};

use crate::Report;
use crate::promises::outputs::shown;

/// A sentence for each promise, which is true of the run although some nodes have `crashed`.
/// If it was stopped in mid-election, it `settles` later.
pub(crate) fn sentences(
    spec: &Spec,
    report: &Report,
    crashed: bool,
    settles: Option<Ticks>,
) -> Vec<String> {
    let sentence = |&promise: &Promise| match (promise, settles) {
        (Promise::EventualLeader(_), Some(time)) => Some(format!(
            "the run was stopped during an election; left to go on, all agree on a leader at {:.1?}",
            time.duration()
        )),
        (Promise::Termination, _) if spec.is_about_outputs() => {
            Some(format!("every {}node gave an output", if crashed { "surviving " } else { "" }))
        }
        _ => sentence(promise, report, crashed),
    };
    let mut kept: Vec<String> = spec.promises.iter().filter_map(sentence).collect();
    kept.extend(spec.invariants.iter().map(|it| format!("the invariant `{}` held", it.name)));
    kept.extend(spec.judge.is_some().then(|| "the judge found nothing wrong".to_owned()));
    if kept.is_empty() {
        kept.push("the run broke no bound".to_owned());
    }
    kept
}

fn sentence(promise: Promise, report: &Report, crashed: bool) -> Option<String> {
    let node = if crashed { "surviving node" } else { "node" };
    let among = if crashed { " of the survivors" } else { "" };
    let links = |count: usize| format!("{count} link{}", if count == 1 { "" } else { "s" });
    Some(match promise {
        Promise::Termination if report.time.stopped => "no handler panicked".to_owned(),
        Promise::Termination => "the run came to an end".to_owned(),
        Promise::OneLeaderATerm => "no term had two leaders".to_owned(),
        Promise::OneLeaseAtATime => "no two leases were valid at once, and tokens rose".to_owned(),
        Promise::Leader(_) | Promise::EventualLeader(_) => {
            let label = report.leader_label.as_ref().map(|label| format!(" ({label})"));
            let (id, label) = (report.leader?, label.unwrap_or_default());
            format!("node {id}{label} is the one leader, and every {node} has decided")
        }
        Promise::InitiatorDecides => format!("the initiator, node {}, has decided", report.leader?),
        Promise::SpanningTree => {
            format!("a spanning tree{among} of {}", links(report.tree.as_ref()?.edges.len()))
        }
        Promise::MinimumSpanningTree => {
            let tree = report.tree.as_ref()?;
            // Twelve digits hide the rounding of the sum, whatever its size.
            let weight: f64 = format!("{:.11e}", tree.weight).parse().ok()?;
            format!(
                "the minimum spanning tree{among}: {}, weight {weight}",
                links(tree.edges.len())
            )
        }
        // After a crash this is among what was not verified.
        Promise::EveryLinkUsed if crashed => return None,
        Promise::EveryLinkUsed => "a message crossed every link".to_owned(),
        Promise::DistinctNames => format!("every {node} has a name of its own"),
        Promise::CompactNames if crashed => {
            format!("every {node} has a name of its own, from 0 to {}", report.nodes - 1)
        }
        Promise::CompactNames => format!("the nodes are named 0 to {}", report.nodes - 1),
        Promise::Broadcast => format!("every {node} has heard the broadcast"),
        Promise::Rendezvous => "the two starters have found each other".to_owned(),
        // With no output or no meal, these are among what was not verified.
        Promise::Agreement => {
            format!("every output is {}", shown(report.outputs.iter().flatten().flatten().next()?))
        }
        Promise::Validity => {
            report.outputs.as_ref().map(|_| "each output is some node's input")?.to_owned()
        }
        Promise::Mutex => {
            format!("no two nodes ate at once; meals: {}", report.meals.filter(|&meals| meals > 0)?)
        }
        Promise::Exclusion => "no two neighbours used what they share at once".to_owned(),
        Promise::EveryRequestServed if crashed => {
            format!("no surviving node was left hungry; requests served: {}", report.meals?)
        }
        Promise::EveryRequestServed => {
            format!("every request was served: {} in all", report.meals?)
        }
        Promise::EveryStarterEats => format!("every {node} that started has eaten"),
        Promise::OvertakenOnce => "no waiting node was overtaken twice by one neighbour".to_owned(),
    })
}
