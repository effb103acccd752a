//! The options that every kind of run shares.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Context;
use clap::Parser;
use clap::builder::{PossibleValue, TypedValueParser};
use hustings::protocol::{Promise, Timing, Value, Winner};
use hustings::{
    AnyAlgorithm, Clock, Delay, Elect, Engine, Ids, Initiators, Links, Ports, Refusal, Run,
    Schedule, Target, catalogue,
};

use crate::faults::{FaultOptions, node_and_time};
use crate::output::plain;
use crate::source::FileOptions;

/// Options that a check shares with a run, but for which it has no use.
pub(crate) const TIMES: [&str; 4] = ["delay", "clock", "engine", "threads"];

const MOST_THREADS: usize = 1024;

/// Only `compare` takes more than one.
type Layouts = Vec<Ids>;
/// By this name clap takes them for one value, and not for an option that is repeated.
type Inputs = Vec<Value>;

#[derive(clap::Args)]
#[command(next_help_heading = "The network")]
pub(crate) struct RunOptions {
    /// ring:N, path:N, star:N, tree:N, complete:N, chordal:N, bipartite:M, grid:WxH, torus:S,
    /// hypercube:D, random:N,E, or a file [default: the algorithm's example]
    #[arg(long, short)]
    pub(crate) topology: Option<String>,

    /// How each node numbers its links: oriented (by the topology's own order) or shuffled (at random) [default: oriented]
    #[arg(long)]
    ports: Option<Ports>,

    /// The nodes' ids: random, sparse, ascending, descending, bit-reversal, fibonacci, or a list in node order:
    /// 5,2,9 [default: random]
    #[arg(long, value_parser = layouts)]
    ids: Option<Layouts>,

    /// The delay of each message: none, fixed:1ms, uniform:1ms..10ms, exp:5ms or pareto:1ms [default: uniform:1ms..10ms]
    #[arg(long, value_name = "LAW")]
    delay: Option<Delay>,

    /// Whether links keep messages in order: fifo or reorder [default: fifo]
    #[arg(long, value_name = "KIND")]
    links: Option<Links>,

    /// Set one of the algorithm's parameters, which `list` shows; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting, help_heading = "The run")]
    pub(crate) set: Vec<(String, String)>,

    /// Each node's input, as a JSON array in node order [default: distinct numbers, none of which is an id]
    #[arg(long, value_name = "JSON", value_parser = inputs, help_heading = "The run")]
    inputs: Option<Inputs>,

    /// Which id wins: highest or lowest [default: highest]
    #[arg(long, value_name = "ORDER", help_heading = "The run")]
    pub(crate) elect: Option<Elect>,

    /// Which nodes start by themselves: all, a count to choose at random, or a list such as ids:5,9 [default: all]
    #[arg(long, value_name = "WHO", help_heading = "The run")]
    initiators: Option<Initiators>,

    /// Tell each initiator to start at a random time within this span [default: 0s]
    #[arg(long, value_name = "SPAN", help_heading = "The run")]
    #[arg(value_parser = humantime::parse_duration)]
    stagger: Option<Duration>,

    /// Tell a node to start at a given time, as in 5@20ms; may be repeated
    #[arg(long, value_name = "ID@TIME", value_parser = node_and_time, help_heading = "The run")]
    start: Vec<(Target, Duration)>,

    /// Stop the run at this time. An algorithm that never ends is verified then [default for such algorithms: 10s]
    #[arg(long, value_name = "TIME", help_heading = "The run")]
    #[arg(value_parser = humantime::parse_duration)]
    until: Option<Duration>,

    /// The source of every random choice [default: random, and shown]
    #[arg(long, help_heading = "The run")]
    pub(crate) seed: Option<u64>,

    /// The clock: virtual (simulated, and repeatable from the seed) or real [default: virtual]
    #[arg(long, help_heading = "The run")]
    pub(crate) clock: Option<Clock>,

    /// What runs the nodes: tasks (a tokio task each) or inline (the same run in one loop) [default: tasks for a single run]
    #[arg(long, help_heading = "The run")]
    pub(crate) engine: Option<Engine>,

    /// Threads for the real clock, or for a sweep [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads, help_heading = "The run")]
    pub(crate) threads: Option<NonZeroUsize>,

    /// Give up after this many messages and timeouts [default: far above the bound]
    #[arg(long, value_name = "N", help_heading = "The run")]
    pub(crate) budget: Option<u64>,

    /// Run although the algorithm's needs are not met, to watch it fail
    #[arg(long, help_heading = "The run")]
    unchecked: bool,

    #[command(flatten)]
    faults: FaultOptions,

    #[command(flatten)]
    pub(crate) file: FileOptions,
}

impl RunOptions {
    /// The options that these `words` give, away from any command line.
    pub(crate) fn parse(words: Vec<String>) -> anyhow::Result<Self> {
        #[derive(Parser)]
        #[command(no_binary_name = true, disable_help_flag = true)]
        struct Alone {
            #[command(flatten)]
            options: RunOptions,
        }
        parse_words(words).map(|Alone { options }| options)
    }

    /// The run that these options describe.
    pub(crate) fn run(&self, algorithm: AnyAlgorithm) -> anyhow::Result<Run> {
        self.refuse_layouts()?;
        self.refuse_unused(std::slice::from_ref(&algorithm))?;
        let run = self.without_topology(self.configure(algorithm)?)?;
        Ok(match &self.topology {
            Some(source) => run.topology(self.file.load(source)?),
            None => self.file.refuse_any("no `--topology` names a file").map(|()| run)?,
        })
    }

    fn refuse_layouts(&self) -> Result<(), Refusal> {
        match self.layouts() {
            [_, _, ..] => {
                Err(Refusal::new("`--ids` names several layouts", "give one, or use `compare`"))
            }
            _ => Ok(()),
        }
    }

    /// Whether `--ids all` was given, which is then no longer among the options.
    pub(crate) fn take_every_layout(&mut self) -> bool {
        self.ids.take_if(|layouts| layouts.is_empty()).is_some()
    }

    /// The layouts of ids that were given.
    pub(crate) fn layouts(&self) -> &[Ids] {
        self.ids.as_deref().unwrap_or_default()
    }

    /// Refuses any of these `options` that was given, since it would be ignored for this `reason`.
    pub(crate) fn refuse(&self, options: &[&str], reason: &str) -> Result<(), Refusal> {
        let given = [
            ("ids", self.ids.is_some()),
            ("elect", self.elect.is_some()),
            ("delay", self.delay.is_some()),
            ("loss", self.faults.has_loss()),
            ("initiators", self.initiators.is_some()),
            ("stagger", self.stagger.is_some()),
            ("links", self.links.is_some()),
            ("ports", self.ports.is_some()),
            ("until", self.until.is_some()),
            ("duplicate", self.faults.always_duplicates()),
            ("clock", self.clock.is_some()),
            ("engine", self.engine.is_some()),
            ("threads", self.threads.is_some()),
        ];
        match given.into_iter().find(|(option, given)| *given && options.contains(option)) {
            Some((option, _)) => {
                let cause = format!("{reason}, so `--{option}` would be ignored");
                Err(Refusal::new(cause, "leave it out"))
            }
            None => Ok(()),
        }
    }

    /// Refuses the options for which none of the `algorithms` has a use.
    pub(crate) fn refuse_unused(&self, algorithms: &[AnyAlgorithm]) -> Result<(), Refusal> {
        if algorithms.iter().all(AnyAlgorithm::is_anonymous) {
            self.refuse(&["ids", "elect"], "anonymous nodes have no ids")?;
        }
        if self.ids.as_ref().is_some_and(Vec::is_empty) {
            return Err(Refusal::new(
                "only `check` tries `--ids all`",
                "name a layout, or use `hustings check`",
            ));
        }
        let is_synchronous = |each: &AnyAlgorithm| each.spec().timing == Timing::Synchronous;
        if self.elect == Some(Elect::Highest) && algorithms.iter().all(is_synchronous) {
            self.refuse(&["elect"], "a synchronous algorithm always elects the lowest id")?;
        }
        let elects_lowest = |promise: &Promise| {
            matches!(promise, Promise::Leader(Winner::LowestInitiator | Winner::LowestCandidate))
        };
        if algorithms
            .iter()
            .all(|each| is_synchronous(each) && !each.spec().promises.iter().any(elects_lowest))
        {
            self.refuse(&["elect"], "synchronous nodes are shown their ids as they are")?;
        }
        for (index, (key, _)) in self.set.iter().enumerate() {
            if self.set[..index].iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(key)) {
                return Err(Refusal::new(
                    format!("`{key}` is set twice"),
                    "keep one of the values",
                ));
            }
        }
        Ok(())
    }

    /// The algorithm with its parameters set.
    pub(crate) fn configure(&self, algorithm: AnyAlgorithm) -> Result<AnyAlgorithm, Refusal> {
        self.set.iter().try_fold(algorithm, |algorithm, (key, value)| algorithm.set(key, value))
    }

    /// The algorithms, each with those of the parameters set that it has. One that none has is
    /// refused.
    pub(crate) fn configure_each(
        &self,
        algorithms: &[AnyAlgorithm],
    ) -> Result<Vec<AnyAlgorithm>, Refusal> {
        let keys_of = |each: &AnyAlgorithm| each.spec().parameters.into_iter().map(|p| p.name);
        let keys: Vec<_> = algorithms.iter().flat_map(keys_of).map(|key| (key, key)).collect();
        let mut algorithms = algorithms.to_vec();
        for (key, value) in &self.set {
            let key = Refusal::choose("parameter", key, &keys)?;
            for each in algorithms.iter_mut().filter(|each| keys_of(each).any(|own| own == key)) {
                *each = each.set(key, value)?;
            }
        }
        Ok(algorithms)
    }

    /// A run with all these options but `--topology` and `--set`.
    pub(crate) fn without_topology(&self, algorithm: AnyAlgorithm) -> anyhow::Result<Run> {
        self.amend(Run::new(algorithm))
    }

    /// The run that follows `schedule`, as it was recorded but for the options that are given.
    pub(crate) fn replay(
        &self,
        algorithm: AnyAlgorithm,
        schedule: &Schedule,
    ) -> anyhow::Result<Run> {
        self.refuse_layouts()?;
        self.refuse_unused(std::slice::from_ref(&algorithm))?;
        self.refuse(&["loss", "initiators", "stagger", "threads"], "a schedule fixes every step")?;
        if self.engine == Some(Engine::Tasks) {
            self.refuse(&["engine"], "a schedule is followed in one loop")?;
        }
        let run = self.amend(Run::new(algorithm).schedule(schedule)?)?;
        let run = self.set.iter().try_fold(run, |run, (key, value)| run.set(key, value))?;
        let source = self.topology.as_deref().unwrap_or(schedule.topology());
        Ok(run.topology(self.file.load(source)?))
    }

    /// `run` with those of these options that are given, but for `--topology` and `--set`.
    pub(crate) fn amend(&self, mut run: Run) -> anyhow::Result<Run> {
        anyhow::ensure!(
            (self.engine, self.clock) != (Some(Engine::Inline), Some(Clock::Real)),
            "the inline engine has only the virtual clock; run the real one with `--engine tasks`"
        );
        run = self.initiators.clone().into_iter().fold(run, Run::initiators);
        run = self.stagger.into_iter().fold(run, Run::stagger);
        run = self.clock.into_iter().fold(run, Run::clock);
        run = self.until.into_iter().fold(run, Run::until);
        run = self.ports.into_iter().fold(run, Run::ports);
        run = self.layouts().iter().take(1).cloned().fold(run, Run::ids);
        run = self.inputs.iter().fold(run, Run::inputs);
        run = self.elect.into_iter().fold(run, Run::elect);
        run = self.links.into_iter().fold(run, Run::links);
        run = self.delay.into_iter().fold(run, Run::delay);
        run = self.seed.into_iter().fold(run, Run::seed);
        run = self.budget.into_iter().fold(run, Run::budget);
        run = self.start.iter().cloned().fold(run, |run, (node, time)| run.start(node, time));
        run = self.faults.amend(run)?;
        Ok(if self.unchecked { run.unchecked() } else { run })
    }
}

/// Parses `words` that come from no terminal, so that an error is only its cause.
pub(crate) fn parse_words<T: Parser>(words: Vec<String>) -> anyhow::Result<T> {
    T::try_parse_from(words).map_err(|error| {
        // What follows the cause is the usage of a command that nobody typed.
        let text = error.render().to_string();
        let lines = text
            .trim_start_matches("error: ")
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let cause =
            lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
        anyhow::anyhow!(plain(&Vec::from_iter(cause).join("; ")))
    })
}

/// Finds an algorithm in the catalogue, and offers the names to shell completion.
#[derive(Clone)]
pub(crate) struct AlgorithmParser;

impl TypedValueParser for AlgorithmParser {
    type Value = AnyAlgorithm;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<AnyAlgorithm, clap::Error> {
        catalogue::find.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(catalogue::all().into_iter().map(|each| each.spec().name.into())))
    }
}

/// A list of ids, or names of layouts with commas between. `all` names none in particular.
fn layouts(text: &str) -> Result<Layouts, Refusal> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Vec::new());
    }
    if text.split(',').all(|part| part.trim().starts_with(char::is_alphabetic)) {
        return text.split(',').map(|name| name.trim().parse()).collect();
    }
    Ok(vec![text.parse()?])
}

fn inputs(text: &str) -> anyhow::Result<Inputs> {
    text.parse::<Value>()?
        .items()
        .context("write an array with an input for each node, like '[7, 8, 9]'")
}

fn setting(text: &str) -> anyhow::Result<(String, String)> {
    let (key, value) = text.split_once('=').context("write a key and a value, like meals=3")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub(crate) fn threads(text: &str) -> anyhow::Result<NonZeroUsize> {
    let threads = text.parse().ok().filter(|threads: &NonZeroUsize| threads.get() <= MOST_THREADS);
    threads.with_context(|| format!("give a number from 1 to {MOST_THREADS}"))
}
