//! `--vary`: a series for each value of a parameter or an option.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use hustings::{AnyAlgorithm, Refusal, Run};

use crate::options::RunOptions;

/// The options whose values have no commas, and that bear on what a run does.
const OPTIONS: [&str; 15] = [
    "initiators",
    "stagger",
    "start",
    "delay",
    "links",
    "ports",
    "ids",
    "elect",
    "until",
    "loss",
    "duplicate",
    "slow",
    "crash",
    "restart",
    "pause",
];
const MOST_SERIES: usize = 1000;

#[derive(Clone)]
pub(super) struct Variation {
    name: String,
    values: Vec<String>,
}

/// The runs of one series, but for their size, and the values that make it.
pub(super) type Series = (Run, BTreeMap<String, String>);

impl Variation {
    pub(super) fn parse(text: &str) -> anyhow::Result<Self> {
        let (name, values) =
            text.split_once('=').context("write a name and its values, like range=2,n,2n")?;
        let values: Vec<String> = values.split(',').map(|value| value.trim().to_owned()).collect();
        for (place, value) in values.iter().enumerate() {
            ensure!(!value.is_empty(), "a value is empty; write them like range=2,n,2n");
            ensure!(
                !values[..place].contains(value),
                "`{value}` is given twice; give each value once"
            );
        }
        Ok(Self { name: name.trim().trim_start_matches('-').to_lowercase(), values })
    }

    /// Each of the `series` of `algorithm` with each value. An algorithm that has no use for them
    /// keeps its series as they are.
    pub(super) fn apply(
        &self,
        series: Vec<Series>,
        algorithm: &AnyAlgorithm,
    ) -> anyhow::Result<Vec<Series>> {
        let Self { name, values } = self;
        let is_parameter = algorithm.spec().parameters.iter().any(|each| each.name == name);
        let is_unused = algorithm.is_anonymous() && ["ids", "elect"].contains(&name.as_str());
        if !is_parameter && (is_unused || !OPTIONS.contains(&name.as_str())) {
            return Ok(series);
        }
        let mut varied = Vec::new();
        for (run, vary) in series {
            for value in values {
                let run = match is_parameter {
                    true => run.clone().set(name, value)?,
                    false => self.option(value)?.amend(run.clone())?,
                };
                varied.push((
                    run,
                    vary.clone().into_iter().chain([(name.clone(), value.clone())]).collect(),
                ));
            }
        }
        Ok(varied)
    }

    fn option(&self, value: &str) -> anyhow::Result<RunOptions> {
        RunOptions::parse(vec![format!("--{}={value}", self.name)]).context("in `--vary`")
    }
}

/// Refuses a name that cannot be varied, or that would be ignored or overruled.
pub(super) fn admit(
    variations: &[Variation],
    algorithms: &[AnyAlgorithm],
    options: &RunOptions,
) -> anyhow::Result<()> {
    let mut names: Vec<&str> =
        algorithms.iter().flat_map(|each| each.spec().parameters).map(|it| it.name).collect();
    names.sort_unstable();
    names.dedup();
    names.extend(OPTIONS);
    for (place, variation @ Variation { name, values }) in variations.iter().enumerate() {
        if !names.contains(&name.as_str()) {
            let fix = format!("choose from {}", names.join(", "));
            return Err(Refusal::new(format!("`--vary` cannot vary `{name}`"), fix).into());
        }
        ensure!(
            variations[..place].iter().all(|other| other.name != *name),
            "`{name}` is varied twice; give all its values at once"
        );
        let is_set = options.set.iter().any(|(key, _)| key.trim().eq_ignore_ascii_case(name));
        ensure!(!is_set, "`{name}` is varied, so `--set {name}` would be ignored; leave it out");
        options.refuse(&[name], &format!("`{name}` is varied"))?;
        for value in values.iter().filter(|_| OPTIONS.contains(&name.as_str())) {
            variation.option(value)?.refuse_unused(algorithms)?;
        }
    }
    let series =
        variations.iter().fold(1_usize, |product, it| product.saturating_mul(it.values.len()));
    ensure!(series <= MOST_SERIES, "`--vary` asks for {series} series; keep to {MOST_SERIES}");
    Ok(())
}
