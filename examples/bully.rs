//! Garcia-Molina's bully election, written outside the library: run, swept, checked and replayed.

use std::time::Duration;

use hustings::protocol::{
    Algorithm, Context, Message, Neighbours, NodeId, Port, Promise, Protocol, Shape, Spec, Timing,
    Winner,
};
use hustings::{Error, Ids, Run, Schedule};

/// Longer than any round trip, so that silence means a crash.
const PATIENCE: Duration = Duration::from_millis(25);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Call {
    /// Is anyone above me alive?
    Election,
    /// I am, so stand back.
    Answer,
    /// Nobody above me is, so I lead.
    Coordinator,
}

impl Message for Call {
    fn kind(&self) -> &'static str {
        match self {
            Self::Election => "election",
            Self::Answer => "answer",
            Self::Coordinator => "announce",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Asleep,
    AwaitingAnswer,
    AwaitingCoordinator,
    Settled(NodeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    id: NodeId,
    neighbours: Vec<NodeId>,
    phase: Phase,
}

impl Node {
    fn call_election(&mut self, cx: &mut Context<'_, Call>) {
        self.phase = Phase::AwaitingAnswer;
        cx.send_each(cx.ports().filter(|at| self.neighbours[at.index()] > self.id), Call::Election);
        cx.set_timer(PATIENCE);
    }

    fn settle(&mut self, leader: NodeId, cx: &mut Context<'_, Call>) {
        self.phase = Phase::Settled(leader);
        cx.cancel_timer();
        cx.decide(leader);
    }
}

impl Protocol for Node {
    type Message = Call;

    fn start(&mut self, cx: &mut Context<'_, Call>) {
        self.call_election(cx);
    }

    fn receive(&mut self, port: Port, call: Call, cx: &mut Context<'_, Call>) {
        match (call, self.phase) {
            (Call::Election, Phase::Settled(leader)) if leader == self.id => {
                cx.send(port, Call::Coordinator);
            }
            (Call::Election, Phase::Asleep | Phase::Settled(_)) => {
                cx.send(port, Call::Answer);
                self.call_election(cx);
            }
            (Call::Election, _) => cx.send(port, Call::Answer),
            (Call::Answer, Phase::AwaitingAnswer) => {
                self.phase = Phase::AwaitingCoordinator;
                cx.set_timer(3 * PATIENCE);
            }
            (Call::Answer, _) => {}
            (Call::Coordinator, _) => self.settle(self.neighbours[port.index()], cx),
        }
    }

    fn timeout(&mut self, cx: &mut Context<'_, Call>) {
        if self.phase == Phase::AwaitingAnswer {
            self.settle(self.id, cx);
            cx.send_all(Call::Coordinator);
        } else {
            // Whoever answered has gone since.
            self.call_election(cx);
        }
    }
}

#[derive(Clone)]
struct Bully;

impl Algorithm for Bully {
    type Knows = (NodeId, Neighbours);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("bully")
            .example("complete:4")
            .shape(Shape::Complete)
            .timing(Timing::Timeouts)
            .promise(Promise::EventualLeader(Winner::Highest))
    }

    fn node(&self, (id, Neighbours(neighbours)): Self::Knows) -> Node {
        Node { id, neighbours, phase: Phase::Asleep }
    }
}

fn main() -> Result<(), Error> {
    // Node 4 would win, but is down from the beginning.
    let run = Run::new(Bully).ids(Ids::Ascending).crash(4, Duration::ZERO).seed(1);

    let report = run.inline()?;
    println!("run: {}, with {} messages", report.verdict, report.messages.total);
    assert_eq!(report.leader, Some(3));

    let summary = run.clone().stagger(4 * PATIENCE).sweep(1000).execute()?;
    println!("sweep: {} failures in {} runs", summary.failures.len(), summary.runs);
    assert!(summary.failures.is_empty());

    let findings = run.clone().crash(2, PATIENCE).check().execute()?;
    println!(
        "check, where node 2 may crash too: {} in {} states",
        findings.verdict, findings.states
    );
    assert!(findings.is_ok());

    // Nothing here notices a crash: if node 3 alone starts and then dies, the others sleep on.
    let findings = run.crash(3, PATIENCE).check().execute()?;
    let counterexample = findings.counterexample.expect("a crash can go unnoticed");
    println!("check, where node 3 may crash too: {}\n\n{counterexample}\n", findings.verdict);

    let file = tempfile::NamedTempFile::new()?;
    let traced = counterexample.replay().prepare()?.trace(file.reopen()?).inline()?;
    let replayed = Run::new(Bully).schedule(&Schedule::read(file)?)?.inline()?;
    println!("replay from its trace: {}", replayed.verdict);
    assert_eq!(replayed.violations, traced.violations);
    Ok(())
}
