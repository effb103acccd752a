//! A run's settings as a command line.

use hustings_core::{Spec, Value};

use crate::faults::Fault;
use crate::shell::{Setting, typed, word};
use crate::{Run, catalogue};

impl Run {
    /// The `hustings` command that makes this run again, quoted for a POSIX shell.
    pub fn command_line(&self) -> String {
        self.command("run")
    }

    /// Its settings as the arguments of this `subcommand`.
    pub(crate) fn command(&self, subcommand: &str) -> String {
        let mut words = vec![format!("hustings {subcommand} {}", self.algorithm.arguments())];
        words.extend(self.topology.iter().map(|it| typed(("topology", it.to_string()))));
        words.extend(self.parameter_options());
        words.extend(self.unusual(Self::network_settings).chain(self.timing_options()));
        words.push(typed(("seed", self.seed.to_string())));
        words.extend((!self.checked).then(|| "--unchecked".to_owned()));
        words.join(" ")
    }

    /// The options, as they are typed, for the parameters that are not as in the catalogue.
    pub(crate) fn parameter_options(&self) -> Vec<String> {
        let Spec { name, mut parameters, .. } = self.algorithm.spec();
        if !parameters.is_empty()
            && let Ok(usual) = catalogue::find(name).map(|usual| usual.spec().parameters)
        {
            parameters.retain(|parameter| !usual.contains(parameter));
        }
        parameters.iter().map(|it| typed(("set", format!("{}={}", it.name, it.value)))).collect()
    }

    /// The options, as they are typed, that bear on who takes which step when.
    pub(crate) fn timing_options(&self) -> impl Iterator<Item = String> {
        let starts =
            self.starts.iter().map(|(node, at)| ("start", format!("{node}@{}", word(*at))));
        let timed = starts.chain(self.faults.iter().map(Fault::option)).map(typed);
        let chaos = self.chaos.then(|| "--chaos".to_owned());
        self.unusual(Self::timing_settings).chain(timed).chain(chaos)
    }

    /// Those of the `settings` that are not as they are by default.
    fn unusual(&self, settings: fn(&Self) -> Vec<Setting>) -> impl Iterator<Item = String> {
        let usual = settings(&Self::new(self.algorithm.clone()));
        settings(self).into_iter().filter(move |setting| !usual.contains(setting)).map(typed)
    }

    fn network_settings(&self) -> Vec<Setting> {
        vec![
            ("ports", self.ports.to_string()),
            ("ids", self.ids.to_string()),
            ("inputs", self.inputs.iter().map(|inputs| Value::new(inputs).to_string()).collect()),
            ("elect", self.elect.to_string()),
            ("links", self.links.to_string()),
        ]
        .into_iter()
        // Neither bears on nodes that cannot read ids.
        .filter(|(option, _)| !(self.algorithm.is_anonymous() && ["ids", "elect"].contains(option)))
        .collect()
    }

    fn timing_settings(&self) -> Vec<Setting> {
        vec![
            ("initiators", self.initiators.iter().map(ToString::to_string).collect()),
            ("stagger", word(self.stagger)),
            ("delay", self.delay.map(|delay| delay.to_string()).unwrap_or_default()),
            ("clock", self.clock.to_string()),
            ("loss", self.loss.to_string()),
            ("duplicate", self.duplicate.to_string()),
            ("until", self.until.map(word).unwrap_or_default()),
            ("budget", self.budget.map(|budget| budget.to_string()).unwrap_or_default()),
        ]
    }
}
