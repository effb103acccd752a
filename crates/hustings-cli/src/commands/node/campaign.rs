//! A node's life: one term after another, until it is stopped or its command ends.

use std::process::ExitCode;
use std::time::Duration;

use hustings::service::{Loss, Node};
use tokio::time::{Instant, sleep_until};

use super::advice;
use super::events::{Event, Events};
use super::role::Role;
use super::supervisor::{Ending, Supervisor};

/// After its job has failed its health checks, a node lets the others go first for this long.
/// That doubles with each such term in a row.
const FIRST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(300);

/// Takes the `role` whenever it can.
pub(super) async fn run(
    node: &Node,
    mut supervisor: Supervisor,
    mut events: Events,
    role: Role,
) -> anyhow::Result<ExitCode> {
    let (mut rested, mut rest) = (None, FIRST_REST);
    let has_command = supervisor.has_job();
    loop {
        let campaign = async {
            if let Some(moment) = rested {
                sleep_until(moment).await;
            }
            role.take(node).await
        };
        let guard = tokio::select! {
            biased;
            stopped = supervisor.stopped() => return stopped.map(|()| ExitCode::SUCCESS),
            won = campaign => won?,
            error = events.follow(node, role.key()) => return Err(error.into()),
            never = advice::when_left_alone(node), if has_command => match never {},
        };
        let (token, began) = (guard.token(), Instant::now());
        events.tell(Event::Leading { token });
        let mut variables = vec![("HUSTINGS_NODE", node.name().into())];
        variables.extend(role.key().map(|key| ("HUSTINGS_KEY", key.into())));
        variables.extend(role.enclosing(node, token));
        let ending = supervisor.supervise(node, &guard, variables).await;
        let reason = ending.as_ref().map_or_else(ToString::to_string, ToString::to_string);
        events.tell(Event::SteppedDown { token, reason });
        if matches!(ending, Ok(Ending::Lost(Loss::Expired))) && guard.is_valid() {
            // The job is killed ahead of the deadline, so the node itself sees only a resignation.
            metrics::counter!("hustings_leases_expired_total", "node" => node.name().to_owned())
                .increment(1);
        }
        drop(guard);
        if began.elapsed() > LONGEST_REST {
            rest = FIRST_REST;
        }
        match ending? {
            Ending::Signalled(_) => return Ok(ExitCode::SUCCESS),
            Ending::Done(status) => return Ok(status.into()),
            Ending::Lost(_) => rested = None,
            Ending::Unhealthy => {
                rested = Some(Instant::now() + rest);
                rest = (rest * 2).min(LONGEST_REST);
            }
        }
    }
}
