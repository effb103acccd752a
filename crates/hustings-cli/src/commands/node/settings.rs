//! A node's settings, which flags, variables and the file all fill in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::builder::{Arg, BoolishValueParser};
use hustings::service::{Error, Node, NodeBuilder};
use serde::{Deserialize, Deserializer, de};

use super::health::HealthCheck;
use super::role::Role;
use super::supervisor::TIME_TO_KILL;
use crate::store::StoreSettings;
use crate::tls::TlsFiles;

const DEFAULT_GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Settings {
    /// This node's name, which no other node of the cluster has
    #[arg(long, env = "HUSTINGS_ID", value_name = "NAME")]
    id: Option<String>,

    /// Where to take connections from peers and from `hustings status`
    #[arg(long, env = "HUSTINGS_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,

    /// Where to serve /healthz, /readyz, /leader, /status and /metrics, read-only and without TLS
    #[arg(long, env = "HUSTINGS_HTTP", value_name = "HOST:PORT")]
    pub(super) http: Option<String>,

    /// A node to keep a link to. Only one of the two nodes needs to list the other
    #[arg(long = "peer", env = "HUSTINGS_PEERS", value_name = "NAME=HOST:PORT")]
    #[arg(value_delimiter = ',', value_parser = peer)]
    #[serde(deserialize_with = "table")]
    peers: Option<Vec<(String, String)>>,

    /// The first voters of a new cluster. All of them must be running before the cluster can form
    #[arg(long, env = "HUSTINGS_VOTERS", value_name = "NAME,…")]
    #[arg(value_delimiter = ',', value_parser = name)]
    #[serde(deserialize_with = "names")]
    voters: Option<Vec<String>>,

    /// In place of --voters: join a running cluster, and learn its voters from the nodes at these addresses
    #[arg(long, env = "HUSTINGS_JOIN", value_name = "HOST:PORT,…")]
    #[arg(value_delimiter = ',', value_parser = name)]
    #[serde(deserialize_with = "names")]
    join: Option<Vec<String>>,

    /// Where this node keeps its votes. It is created if absent
    #[arg(long, env = "HUSTINGS_DATA_DIR", value_name = "DIR")]
    #[serde(alias = "data_dir")]
    data_dir: Option<PathBuf>,

    /// The cluster's name, so that its nodes refuse those of another [default: hustings]
    #[arg(long, env = "HUSTINGS_CLUSTER", value_name = "NAME")]
    cluster: Option<String>,

    /// How long this node leads, or holds --key, without a renewal [default: 1s, or longer with a store]
    #[arg(long, env = "HUSTINGS_LEASE", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    #[serde(deserialize_with = "duration")]
    lease: Option<Duration>,

    /// How much a clock may gain or lose in one lease [default: a twentieth of the lease]
    #[arg(long, env = "HUSTINGS_MARGIN", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    #[serde(deserialize_with = "duration")]
    margin: Option<Duration>,

    /// How long COMMAND has to end after it is asked to [default: 10s]
    #[arg(long, env = "HUSTINGS_GRACE", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    #[serde(deserialize_with = "duration")]
    grace: Option<Duration>,

    /// A shell command that tests COMMAND. If it fails three times in a row, the node hands over
    #[arg(long, env = "HUSTINGS_HEALTH_CHECK", value_name = "SCRIPT")]
    #[serde(alias = "health_check")]
    health_check: Option<String>,

    /// How often to run --health-check, and how long it may take [default: 10s]
    #[arg(long, env = "HUSTINGS_HEALTH_INTERVAL", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    #[serde(alias = "health_interval", deserialize_with = "duration")]
    health_interval: Option<Duration>,

    /// The highest priority wins an election. A tie goes to the present leader, or else to the name that sorts last [default: 0]
    #[arg(long, env = "HUSTINGS_PRIORITY", value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,

    /// When leading, hand over to a node of higher priority
    #[arg(long, env = "HUSTINGS_PREEMPT", switch = ())]
    preempt: Option<bool>,

    /// Run COMMAND while this node holds KEY, instead of while it leads, so that many jobs can share a cluster
    #[arg(id = "held-key", long = "key", env = "HUSTINGS_KEY", value_name = "KEY")]
    key: Option<String>,

    /// With --key: run COMMAND on up to N machines at once [default: 1]
    #[arg(long, env = "HUSTINGS_LIMIT", value_name = "N")]
    limit: Option<usize>,

    /// Vote and relay, but never lead
    #[arg(long, env = "HUSTINGS_VOTE_ONLY", switch = ())]
    #[serde(alias = "vote_only")]
    vote_only: Option<bool>,

    /// This voter has lost its data directory: have the others admit it again
    #[arg(long, env = "HUSTINGS_REJOIN", switch = ())]
    rejoin: Option<bool>,

    /// The longest lease that this voter grants. It also waits this long before it founds a cluster [default: its --lease]
    #[arg(long, env = "HUSTINGS_LONGEST_LEASE", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    #[serde(alias = "longest_lease", deserialize_with = "duration")]
    longest_lease: Option<Duration>,

    /// If this node founds the cluster, fencing tokens start above N
    #[arg(long, env = "HUSTINGS_TOKEN_FLOOR", value_name = "N")]
    #[serde(alias = "token_floor")]
    token_floor: Option<u64>,

    /// A resource that programs in this cluster lock, and the nodes that share it. Give the same on every node
    #[arg(long = "resource", env = "HUSTINGS_RESOURCES", value_name = "NAME=SHARER,…")]
    #[arg(value_delimiter = ';', value_parser = resource)]
    #[serde(deserialize_with = "table")]
    resources: Option<Vec<(String, Vec<String>)>>,

    #[command(flatten)]
    pub(super) tls: TlsFiles,

    #[command(flatten)]
    // `config_file` reads these apart, since serde cannot flatten where it denies unknown keys.
    #[serde(skip)]
    pub(super) store: StoreSettings,

    /// Allow listening beyond loopback without TLS. Anyone who can connect can then pose as a node
    #[arg(long, env = "HUSTINGS_INSECURE", switch = ())]
    insecure: Option<bool>,

    /// Print a line of JSON for each event, and send COMMAND's stdout to stderr
    #[arg(long, env = "HUSTINGS_JSON", switch = ())]
    pub(super) json: Option<bool>,

    /// What to run while this node leads, with HUSTINGS_TOKEN and HUSTINGS_NODE set
    #[arg(last = true)]
    #[serde(deserialize_with = "words")]
    pub(super) command: Option<Vec<OsString>>,
}

impl Settings {
    /// These settings, with those of `file` wherever one is not given.
    pub(super) fn or(self, file: Self) -> Self {
        // A tie-breaker may share the file that names the others' command.
        let command = file.command.filter(|_| self.vote_only != Some(true));
        // And a newcomer may share the file that names the founders. The two are one setting.
        let (voters, join) = match (self.voters, self.join) {
            (None, None) => (file.voters, file.join),
            given => given,
        };
        Self {
            id: self.id.or(file.id),
            listen: self.listen.or(file.listen),
            http: self.http.or(file.http),
            peers: self.peers.or(file.peers),
            voters,
            join,
            data_dir: self.data_dir.or(file.data_dir),
            cluster: self.cluster.or(file.cluster),
            lease: self.lease.or(file.lease),
            margin: self.margin.or(file.margin),
            grace: self.grace.or(file.grace),
            health_check: self.health_check.or(file.health_check),
            health_interval: self.health_interval.or(file.health_interval),
            priority: self.priority.or(file.priority),
            preempt: self.preempt.or(file.preempt),
            key: self.key.or(file.key),
            limit: self.limit.or(file.limit),
            vote_only: self.vote_only.or(file.vote_only),
            rejoin: self.rejoin.or(file.rejoin),
            longest_lease: self.longest_lease.or(file.longest_lease),
            token_floor: self.token_floor.or(file.token_floor),
            resources: self.resources.or(file.resources),
            tls: self.tls.or(file.tls),
            store: self.store.or(file.store),
            insecure: self.insecure.or(file.insecure),
            json: self.json.or(file.json),
            command: self.command.or(command),
        }
    }

    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.data_dir.iter_mut().chain(self.tls.paths()).chain(self.store.paths())
    }

    pub(super) fn grace(&self) -> Duration {
        self.grace.unwrap_or(DEFAULT_GRACE)
    }

    pub(super) fn health_check(&self) -> anyhow::Result<Option<HealthCheck>> {
        let Some(script) = self.health_check.clone() else { return Ok(None) };
        ensure!(
            self.command.is_some() || self.vote_only == Some(true),
            "`--health-check` tests the node's command, but there is none; give it after `--`"
        );
        HealthCheck::new(script, self.health_interval).map(Some)
    }

    pub(super) fn role(&self) -> anyhow::Result<Role> {
        match &self.key {
            _ if self.vote_only == Some(true) => Ok(Role::Voter),
            None if self.limit.is_some() => {
                bail!(
                    "`--limit` applies only to a key, since a cluster has one leader; \
                     give `--key KEY` too, or drop `--limit`"
                )
            }
            None => Ok(Role::Leader),
            Some(key) => {
                ensure!(
                    self.priority.unwrap_or_default() == 0 && self.preempt != Some(true),
                    "a key goes to its waiters in turn, whatever their priority; drop \
                     `--priority` and `--preempt`, or drop `--key`"
                );
                ensure!(self.limit != Some(0), Error::ZeroLimit);
                Ok(Role::HolderOf(key.clone(), self.limit.unwrap_or(1)))
            }
        }
    }

    pub(super) fn builder(&self) -> anyhow::Result<NodeBuilder> {
        let id = self.id.as_ref().context("the node has no name; give it one with `--id NAME`")?;
        ensure!(
            self.vote_only != Some(true) || self.command.is_none(),
            "a node that only votes would never run its command; drop the command or `--vote-only`"
        );
        let rejoin = (self.rejoin == Some(true)).then_some(Duration::ZERO);
        let mut node = Node::builder(id)
            .grace(self.grace().saturating_add(TIME_TO_KILL))
            .priority(self.priority.unwrap_or_default())
            .preempt(self.preempt.unwrap_or_default())
            .longest_lease(self.longest_lease.unwrap_or_default())
            .token_floor(self.token_floor.unwrap_or_default())
            .join(self.join.iter().flatten())
            .insecure(self.insecure.unwrap_or_default());
        node = self.listen.iter().fold(node, NodeBuilder::listen);
        node = self.data_dir.iter().fold(node, NodeBuilder::data_dir);
        node = self.cluster.iter().fold(node, NodeBuilder::cluster);
        node = self.lease.into_iter().fold(node, NodeBuilder::lease);
        node = self.margin.into_iter().fold(node, NodeBuilder::margin);
        node = rejoin.into_iter().fold(node, NodeBuilder::rejoin);
        node = self.tls.load()?.into_iter().fold(node, NodeBuilder::tls);
        for (name, address) in self.peers.iter().flatten() {
            node = node.peer(name, address);
        }
        for (name, sharers) in self.resources.iter().flatten() {
            node = node.resource(name, sharers);
        }
        self.with_authority(node)
    }

    /// Chooses who grants the lease.
    fn with_authority(&self, node: NodeBuilder) -> anyhow::Result<NodeBuilder> {
        // The service refuses voters beside a store or `join`.
        let node = node.voters(self.voters.iter().flatten());
        if let Some(node) = self.store.apply(&node)? {
            return Ok(node);
        }
        ensure!(
            self.voters.is_some() || self.join.is_some(),
            "there are no voters; name them with `--voters a,b,c`, or `--join HOST:PORT` a cluster"
        );
        Ok(node)
    }
}

trait Switch {
    /// Makes a flag that may be left unsaid, or overrule the file with `--flag=false`.
    fn switch(self, _: ()) -> Self;
}

impl Switch for Arg {
    fn switch(self, (): ()) -> Self {
        let optional = self.num_args(0..=1).require_equals(true).default_missing_value("true");
        optional
            .value_name("BOOL")
            .value_parser(BoolishValueParser::new())
            .hide_possible_values(true)
    }
}

/// `a, b` must not name a voter ` b`, which would be stored and never answer.
fn name(text: &str) -> anyhow::Result<String> {
    Ok(text.trim().to_owned())
}

fn peer(text: &str) -> anyhow::Result<(String, String)> {
    let (peer, address) = text.split_once('=').context("write it as `b=127.0.0.1:7402`")?;
    Ok((name(peer)?, address.trim().to_owned()))
}

fn resource(text: &str) -> anyhow::Result<(String, Vec<String>)> {
    let (resource, sharers) = text.split_once('=').context("write it as `printer=a,b`")?;
    Ok((name(resource)?, sharers.split(',').map(name).collect::<Result<_, _>>()?))
}

fn duration<'de, D: Deserializer<'de>>(file: D) -> Result<Option<Duration>, D::Error> {
    let bad = || de::Error::custom(r#"write a time in quotes and with a unit, as "500ms" or "2s""#);
    let text = String::deserialize(file).map_err(|_| bad())?;
    humantime::parse_duration(&text).map(Some).map_err(|_| bad())
}

fn names<'de, D: Deserializer<'de>>(file: D) -> Result<Option<Vec<String>>, D::Error> {
    Ok(Some(Vec::<String>::deserialize(file)?.iter().map(|name| name.trim().to_owned()).collect()))
}

fn table<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    file: D,
) -> Result<Option<Vec<(String, T)>>, D::Error> {
    const HINT: &str = r#"write a table: peers as { b = "host:7402" }, resources as { x = ["a"] }"#;
    let bad = |_| de::Error::custom(HINT);
    Ok(Some(BTreeMap::deserialize(file).map_err(bad)?.into_iter().collect()))
}

fn words<'de, D: Deserializer<'de>>(file: D) -> Result<Option<Vec<OsString>>, D::Error> {
    match Vec::<String>::deserialize(file) {
        Ok(words) if !words.is_empty() => Ok(Some(words.into_iter().map(Into::into).collect())),
        _ => Err(de::Error::custom(r#"write a command as a list of words, as ["sleep", "60"]"#)),
    }
}
