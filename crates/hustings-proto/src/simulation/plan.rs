//! All that a seed decides before the run.

use std::collections::BTreeSet;
use std::time::Duration;

use hustings_topology::Network;

use super::dice::Dice;
use crate::declaration::Declaration;
use crate::lease::Timing;
use crate::limit::Limit;
use crate::locks::Table;
use crate::peer::{Name, Peer};
use crate::settings::{GrantedBy, Settings};
use crate::store_io::StoreKind;

/// The usual lease. Other spans are drawn in proportion to it.
pub(super) const LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// Cuts one node off, or a random half.
    Partition,
    CutOneWay,
    /// A connection closes and loses what was on it. A new one follows.
    Reset,
    /// A link holds its messages back for a while.
    Clog,
    /// All links from a node do, or all links to it.
    ClogAll,
    Pause,
    /// The neighbours may or may not be told.
    Crash,
    /// A crash, and a start at once.
    Restart,
    /// The same for a node and all its neighbours.
    PowerCut,
    /// A node without a vote restarts over and over, even after the healing of a majority.
    CrashLoop,
    Shutdown,
    Drain,
    /// The process dies, and its watchdog stops its work and has another node release its leases.
    Kill,
    SlowDisk,
    /// A user broadcasts faster than the links carry.
    Flood,
    /// A restart without the disk.
    Wipe,
    /// The same for every node that has one, so that the cluster is founded anew.
    WipeAll,
    /// A second node starts under the name of one that runs, with an empty disk.
    Namesake,
    /// Every disk is put back as it was at some earlier moment.
    Restore,
    /// An operator asks for other voters.
    ChangeVoters,
    /// One node cannot reach the store, or none can.
    StoreCut,
    Outage,
    /// A node's calls to it are slow or fail, and take effect late, twice or never.
    FlakyCalls,
    /// A standby that lags takes its place.
    Failover,
    /// It drops a session before its time.
    EarlyExpiry,
}

use Fault::*;

const FAULTS: [Fault; 20] = [
    Partition,
    CutOneWay,
    Reset,
    Clog,
    ClogAll,
    Pause,
    Crash,
    Restart,
    PowerCut,
    CrashLoop,
    Shutdown,
    Drain,
    Kill,
    SlowDisk,
    Flood,
    Wipe,
    WipeAll,
    Namesake,
    Restore,
    ChangeVoters,
];

/// What a run dwells on. The rarest failures need several things to go wrong in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    Anything,
    Keys,
    Membership,
    Store,
}

impl Aim {
    pub(super) fn of(seed: u64) -> Self {
        [Self::Anything, Self::Anything, Self::Keys, Self::Membership][seed as usize % 4]
    }
}

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) dice: Dice,
    pub(super) aim: Aim,
    pub(super) topology: String,
    pub(super) links: Vec<(usize, usize)>,
    /// Clients come last. Each run fills in its own incarnation and wall clock.
    pub(super) nodes: Vec<Settings>,
    /// Whether the cluster has yet to be founded, and whether clocks run fast and slow.
    pub(super) is_founding: bool,
    pub(super) drifts: bool,
    /// The least and the most that a sound link or disk takes.
    pub(super) latency: (Duration, Duration),
    /// The longest that a user waits between calls. With none, users make only those of a script.
    pub(super) pace: Option<Duration>,
    /// How many keys the users contend for.
    pub(super) keys: usize,
    /// The limits that they choose from.
    pub(super) limits: Vec<Limit>,
    /// Whether a script changes an arbiter's messages, so that it may seem to know no limits.
    pub(super) has_old_arbiter: bool,
    pub(super) faults: usize,
    /// Each run leaves some kinds out, so that the others can pile up.
    pub(super) kinds: Vec<Fault>,
    /// The longest time between faults.
    pub(super) respite: Duration,
}

pub(super) fn name(node: usize) -> Name {
    format!("n{node}").into()
}

impl Plan {
    /// A cluster that is known to be new, with these `voters`, and in which nothing happens unasked.
    pub(super) fn quiet(
        seed: u64,
        topology: &str,
        voters: impl IntoIterator<Item = usize>,
    ) -> Self {
        let network = Network::builder(&topology.parse().unwrap()).build(seed).unwrap();
        let links = network.links().map(|link| link.ends.map(|end| end.node()));
        let links: BTreeSet<_> = links.map(|[a, b]| (a.min(b), a.max(b))).collect();
        let voters = GrantedBy::Voters(voters.into_iter().map(name).collect());
        let nodes = 0..=links.iter().map(|&(_, b)| b).max().unwrap();
        let settings = |node| Settings {
            grace: LEASE,
            follows_clock: true,
            ..Settings::new(Peer::new(name(node), 0), voters.clone())
        };
        Self {
            dice: Dice::new(seed),
            aim: Aim::Anything,
            topology: topology.into(),
            links: links.into_iter().collect(),
            nodes: nodes.map(settings).collect(),
            is_founding: false,
            drifts: false,
            latency: (Duration::ZERO, LEASE / 100),
            pace: None,
            keys: 1,
            limits: vec![Limit::ONE],
            has_old_arbiter: false,
            faults: 0,
            kinds: Vec::new(),
            respite: LEASE,
        }
    }

    pub(super) fn new(seed: u64, aim: Aim) -> Self {
        let mut dice = Dice::new(seed);
        // Small clusters have the narrowest majorities.
        let spread = if aim == Aim::Anything { dice.pick(&[1, 3, 13, 13]) } else { 4 };
        let members = 3 + dice.below(spread);
        let extra = dice.below(members.min(members * (members - 1) / 2 - members + 1));
        let topology =
            match dice.pick(&["ring", "path", "star", "tree", "complete", "complete", "", ""]) {
                "" => format!("random:{members},{}", members + extra),
                family => format!("{family}:{members}"),
            };
        let count = dice.pick(&[1, 2, 3, 3, 3, 3, 4, 5, members, members]);
        let voters = dice.some(0..members, count);
        let mut plan = Self { aim, dice, ..Self::quiet(seed, &topology, voters.clone()) };

        let (dice, links) = (&mut plan.dice, &mut plan.links);
        let resources = if aim == Aim::Anything { dice.below(members.min(6) + 1) } else { 0 };
        let cliques = Vec::from_iter((0..resources).map(|_| clique(dice, members, links)));
        // Now and then a lock is on hundreds of resources.
        let copies = if dice.one_in(200) { 200 } else { 1 };
        let cliques = cliques.iter().cycle().take(resources * copies).cloned();
        let resources =
            Table::new((0..).map(|number| format!("r{number}").into()).zip(cliques).collect());
        let (mixed, ranks, preempt) = (dice.one_in(4), dice.pick(&[1, 3]), dice.one_in(3));
        for client in members..members + dice.pick(&[0, 0, 1, 2]) {
            let count = 1 + dice.below(3);
            links.extend(dice.some(0..members, count).into_iter().map(|member| (member, client)));
            let settings =
                Settings::new(Peer::new(name(client), 0), GrantedBy::Voters(BTreeSet::new()));
            plan.nodes.push(Settings {
                is_client: true,
                has_disk: false,
                grace: LEASE,
                // It asks for one of the keys only, or for any.
                keys: dice.pick(&[
                    Declaration::default(),
                    Declaration::of(["k0"]),
                    Declaration::of(["k1"]),
                ]),
                ..settings
            });
        }
        for (node, settings) in plan.nodes.iter_mut().enumerate() {
            let lease = if mixed { dice.pick(&[LEASE / 2, LEASE, 2 * LEASE]) } else { LEASE };
            settings.timing = Timing { lease, margin: lease / 20 };
            settings.longest_lease =
                if mixed { dice.pick(&[lease, lease, 2 * LEASE]) } else { lease };
            (settings.priority, settings.preempt) = (dice.below(ranks) as i32, preempt);
            let shares = resources.iter().any(|(_, sharers)| sharers.contains(&settings.me.name));
            settings.has_disk &= shares || voters.contains(&node) || !dice.one_in(4);
            settings.resources = resources.clone();
        }

        let count = 2 + dice.below(FAULTS.len() - 1);
        plan.kinds = match aim {
            Aim::Anything => dice.some(FAULTS, count),
            Aim::Keys => dice.some(
                [
                    Partition,
                    Clog,
                    ClogAll,
                    ClogAll,
                    Pause,
                    Restart,
                    PowerCut,
                    Shutdown,
                    Drain,
                    Kill,
                    ChangeVoters,
                ],
                2 + count / 3,
            ),
            Aim::Membership => {
                let others = dice.some(
                    [Partition, Partition, CutOneWay, ClogAll, Pause, Crash, Restart, SlowDisk],
                    2 + count / 4,
                );
                let own = [ChangeVoters, ChangeVoters, Wipe, Wipe, WipeAll, Namesake, Restore];
                [others, dice.some(own, 1 + count % 4)].concat()
            }
            Aim::Store => {
                let kind = StoreKind {
                    name: "the model",
                    max_claims: 100,
                    max_holders: 100,
                    max_steps: dice.pick(&[1, 2, 64]),
                    may_have_namesakes: dice.one_in(2),
                };
                plan.nodes
                    .iter_mut()
                    .for_each(|settings| settings.granted_by = GrantedBy::Store(kind));
                let others =
                    dice.some([Partition, Pause, Crash, Restart, Shutdown, Drain], count / 4);
                let own = [StoreCut, Outage, FlakyCalls, FlakyCalls, Failover, EarlyExpiry];
                [others, dice.some(own, 1 + count % 5)].concat()
            }
        };
        plan.is_founding = dice.one_in(2);
        plan.drifts = !dice.one_in(4);
        // Nodes in one process count their tokens up by one, and are never restored.
        let follows_clock = plan.kinds.contains(&Restore) || !dice.one_in(3);
        plan.nodes.iter_mut().for_each(|settings| settings.follows_clock = follows_clock);
        // At worst a vote's round trip takes a quarter of the shortest lease.
        plan.latency.1 =
            LEASE / (if mixed { 16 } else { 8 } * plan.nodes.len() as u32) / dice.pick(&[1, 4, 50]);
        plan.pace = Some(dice.pick(&[LEASE / 2, 2 * LEASE, 8 * LEASE]));
        plan.keys = if matches!(aim, Aim::Keys | Aim::Store) {
            1 + dice.below(2)
        } else {
            dice.pick(&[0, 0, 1, 3])
        };
        let limits: [&[u32]; 6] =
            [&[1], &[1], &[1], &[2], &[1, u32::MAX, u32::MAX], &[1, 2, 3, u32::MAX]];
        plan.limits = dice.pick(&limits).iter().copied().map(Limit::new).collect();
        plan.faults = 5 + dice.below(30);
        plan.respite = dice.pick(&[
            LEASE / 20,
            LEASE / 3,
            LEASE,
            if aim == Aim::Anything { LEASE } else { 2 * LEASE },
        ]);
        plan
    }

    pub(super) fn longest_lease(&self) -> Duration {
        self.nodes.iter().map(|settings| settings.timing.lease).max().unwrap()
    }

    /// The nodes that are no clients.
    pub(super) fn members(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| !self.nodes[node].is_client).collect()
    }

    /// The founders that the settings of `node` name.
    pub(super) fn founders(&self, node: usize) -> BTreeSet<Name> {
        match &self.nodes[node].granted_by {
            GrantedBy::Voters(founders) => founders.clone(),
            GrantedBy::Store(_) => BTreeSet::new(),
        }
    }

    pub(super) fn has_store(&self) -> bool {
        matches!(self.nodes[0].granted_by, GrantedBy::Store(_))
    }
}

/// Two neighbours, and perhaps others that are linked to all the rest.
fn clique(dice: &mut Dice, nodes: usize, links: &[(usize, usize)]) -> BTreeSet<Name> {
    let mut clique = <[usize; 2]>::from(dice.pick(links)).to_vec();
    for _ in 0..3 {
        let node = dice.below(nodes);
        if clique.iter().all(|&other| links.contains(&(node.min(other), node.max(other)))) {
            clique.push(node);
        }
    }
    clique.into_iter().map(name).collect()
}
