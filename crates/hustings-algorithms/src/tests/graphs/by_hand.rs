//! Driving machines step by step, for schedules that no delay law would find.

use std::collections::BTreeMap;

use hustings::protocol::{Algorithm, Context, Driver, NodeId, Outcome, Port, Protocol, Ticks};

/// What a node did in one step.
pub(super) struct Step<M> {
    degree: usize,
    /// Each message, with the number of its port.
    pub(super) sent: Vec<(usize, M)>,
    pub(super) reported: Vec<Outcome>,
}

impl<M> Driver<M> for Step<M> {
    fn degree(&self) -> usize {
        self.degree
    }

    fn send(&mut self, port: Port, message: M) {
        self.sent.push((port.index(), message));
    }

    fn set_timer(&mut self, span: Option<(Ticks, Ticks)>) {
        assert_eq!(span, None, "these machines set no timer");
    }

    fn draw(&mut self, _: u64) -> u64 {
        unreachable!("these machines draw nothing")
    }

    fn report(&mut self, outcome: Outcome) {
        self.reported.push(outcome);
    }
}

/// A machine, and the number of its ports.
pub(super) struct Puppet<P>(pub(super) P, pub(super) usize);

impl<P: Protocol> Puppet<P> {
    pub(super) fn start(&mut self) -> Step<P::Message> {
        self.step(|node, cx| node.start(cx))
    }

    pub(super) fn receive(&mut self, port: usize, message: P::Message) -> Step<P::Message> {
        self.step(|node, cx| node.receive(Port::new(port), message, cx))
    }

    fn step(&mut self, act: impl FnOnce(&mut P, &mut Context<'_, P::Message>)) -> Step<P::Message> {
        let mut step = Step { degree: self.1, sent: Vec::new(), reported: Vec::new() };
        act(&mut self.0, &mut Context::new(&mut step));
        step
    }
}

/// Starts all of a complete graph, always delivers the oldest message of the lowest `rank`, and
/// counts the messages. Every node must decide for the highest id.
pub(super) fn cost_by_rank<A: Algorithm<Knows = NodeId>>(
    algorithm: A,
    n: usize,
    rank: impl Fn(&<A::Node as Protocol>::Message) -> u64,
) -> usize {
    let ids = (1..=n as u64).map(NodeId);
    let mut nodes: Vec<_> = ids.map(|id| Puppet(algorithm.node(id), n - 1)).collect();
    let mut steps: Vec<_> = nodes.iter_mut().map(Puppet::start).enumerate().collect();
    let (mut in_flight, mut sent, mut decided) = (BTreeMap::new(), 0, 0);
    loop {
        for (node, step) in steps.drain(..) {
            decided += usize::from(step.reported.contains(&Outcome::Leader(NodeId(n as u64))));
            for (port, message) in step.sent {
                sent += 1;
                let far_end = ((node + port + 1) % n, n - 2 - port);
                in_flight.insert((rank(&message), sent), (far_end, message));
            }
        }
        let Some((_, ((node, port), message))) = in_flight.pop_first() else { break };
        steps.push((node, nodes[node].receive(port, message)));
    }
    assert_eq!(decided, n);
    sent
}
