//! A run's settings as a command line.

use std::time::Duration;

use humantime::format_duration;

use crate::{Run, catalogue};

impl Run {
    /// The `hustings` command that makes this run again, quoted for a POSIX shell.
    pub fn command_line(&self) -> String {
        let spec = self.algorithm.spec();
        let mut line = format!("hustings run {}", spec.name);
        let mut add = |flag: &str, value: String| line += &format!(" --{flag} {}", quoted(&value));

        if let Some(topology) = &self.topology {
            add("topology", topology.to_string());
        }
        let usual = catalogue::find(spec.name).map(|usual| usual.spec().parameters);
        for parameter in spec.parameters {
            if !usual.as_ref().is_ok_and(|usual| usual.contains(&parameter)) {
                add("set", format!("{}={}", parameter.name, parameter.value));
            }
        }
        let usual = Self::new(self.algorithm.clone());
        for ((flag, value), (_, usual)) in self.flags().into_iter().zip(usual.flags()) {
            if value != usual {
                add(flag, value);
            }
        }
        for &(id, time) in &self.crashes {
            add("crash", format!("{id}@{}", word(time)));
        }
        add("seed", self.seed.to_string());
        if self.checked { line } else { line + " --unchecked" }
    }

    fn flags(&self) -> [(&'static str, String); 10] {
        [
            ("ports", self.ports.to_string()),
            ("ids", self.ids.to_string()),
            ("elect", self.elect.to_string()),
            ("initiators", self.initiators.to_string()),
            ("stagger", word(self.stagger)),
            ("delay", self.delay.map(|delay| delay.to_string()).unwrap_or_default()),
            ("links", self.links.to_string()),
            ("clock", self.clock.to_string()),
            ("loss", self.loss.to_string()),
            ("budget", self.budget.map(|budget| budget.to_string()).unwrap_or_default()),
        ]
    }
}

fn word(span: Duration) -> String {
    format_duration(span).to_string().replace(' ', "")
}

fn quoted(value: &str) -> std::borrow::Cow<'_, str> {
    shell_escape::unix::escape(value.into())
}
