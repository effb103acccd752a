//! A node whose handlers are a program's answers.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hustings_core::{
    BreachKind, Context, Lease, Mark, NodeId, Outcome, Port, Protocol, Ticks, Timing, driver_of,
};
use serde_json::Value;

use super::answer::{Answer, Disk, Effect, Mail};
use super::json::Json;
use super::misdeed::Misdeed;
use super::pool::Pool;
use super::text::excerpt;

const MOST_DRAWS: usize = 64;

/// What no single step of a program may do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) no_timers: bool,
    pub(crate) lasting_meals: bool,
    pub(crate) message_bytes: Option<usize>,
}

/// What is the same for a node at all times.
pub(super) struct Setting {
    pub(super) pool: Arc<Pool>,
    /// The node as the user knows it.
    pub(super) id: NodeId,
    /// What it is told, as JSON.
    pub(super) knows: String,
    pub(super) timing: Timing,
    pub(super) rules: Rules,
    /// Whether the same call is likely to come again.
    pub(super) remembers: bool,
    /// The bytes that all nodes of the run have sent.
    pub(super) bytes: Arc<AtomicU64>,
}

impl Setting {
    fn ticks(&self, ms: f64) -> Ticks {
        Ticks(if self.timing == Timing::Synchronous { ms } else { ms * 1e6 } as u128)
    }
}

#[derive(Clone)]
pub(super) struct Node {
    setting: Arc<Setting>,
    state: Json,
}

type Cx<'a, 'b> = &'a mut Context<'b, Mail>;

impl Node {
    pub(super) fn new(setting: Setting) -> Self {
        Self { setting: Arc::new(setting), state: Json::null() }
    }

    fn handle(&mut self, event: &str, cx: Cx) {
        if let Err(misdeed) = self.step(event, cx) {
            let Setting { pool, id, .. } = &*self.setting;
            let when = format!("at node {id}, on the event `{}`", excerpt(event));
            driver_of(cx).breach(misdeed.breach(&pool.command, &when));
        }
    }

    fn step(&mut self, event: &str, cx: Cx) -> Result<(), Misdeed> {
        let disk: Option<Disk> = cx.stored();
        let Setting { pool, knows, remembers, timing, .. } = &*self.setting;
        let (state, stored) =
            (self.state.text(), disk.as_ref().map_or("null", |it| it.json.text()));
        let now = match timing {
            Timing::Clocks => format!(r#","now":{}"#, cx.now().0 as f64 / 1e6),
            _ => String::new(),
        };
        let mut draws = Vec::new();
        loop {
            let drawn =
                if draws.is_empty() { String::new() } else { format!(r#","draws":{draws:?}"#) };
            let call = format!(
                "{{\"call\":\"step\",\"node\":{knows},\"state\":{state},\"stored\":{stored},\
                 \"event\":{event}{now}{drawn}}}\n"
            );
            let answer = pool.ask(&call, *remembers)?;
            let blame = |why: String| Misdeed::answered(&answer.excerpt, &why);
            match answer.draw {
                None => {
                    keeps(self.setting.rules, &answer.effects)?;
                    return self.apply(&answer, disk, cx).map_err(blame);
                }
                Some(values) if draws.len() < MOST_DRAWS => draws.push(cx.draw(values)),
                Some(_) => {
                    return Err(blame(format!("a step may draw at most {MOST_DRAWS} times")));
                }
            }
        }
    }

    fn apply(&mut self, answer: &Answer, disk: Option<Disk>, cx: Cx) -> Result<(), String> {
        if let Some(state) = &answer.state {
            self.state = state.clone();
        }
        if let Some(stored) = &answer.stored {
            cx.store(stored.clone());
            // So that a check can stop at the last term, though no leader is ever named for it.
            let earlier = disk.and_then(|disk| disk.term).unwrap_or(0);
            if let Some(term) = stored.term.filter(|&term| term > earlier) {
                cx.report(Outcome::Term(term));
            }
        }
        answer.effects.iter().try_for_each(|effect| self.carry_out(effect, cx))
    }

    fn carry_out(&self, effect: &Effect, cx: Cx) -> Result<(), String> {
        let (setting, degree) = (&self.setting, cx.degree());
        let port = |port: u64| match port < degree as u64 {
            true => Ok(Port::new(port as usize)),
            false => Err(format!("the node has no port {port}: it has {degree}, numbered from 0")),
        };
        match *effect {
            Effect::Send(to, ref mail) => {
                cx.send(port(to)?, mail.clone());
                setting.bytes.fetch_add(mail.json.text().len() as u64, Ordering::Relaxed);
            }
            Effect::Timer(name, [least, most]) => {
                cx.timer(name).set_between(setting.ticks(least), setting.ticks(most));
            }
            Effect::Cancel(name) => cx.timer(name).cancel(),
            Effect::Say(ref words) => cx.say(|_| words),
            Effect::Parent(parent) => cx.report(Outcome::Parent(Some(port(parent)?))),
            Effect::Lease { token, until } if setting.timing == Timing::Clocks => {
                let lease = Lease { token, from: cx.now(), until: setting.ticks(until) };
                cx.report(Outcome::Lease(Box::new(lease)));
            }
            Effect::Lease { .. } => {
                return Err("only a node with a clock holds a `lease`".to_owned());
            }
            Effect::Report(ref outcome) => cx.report(outcome.clone()),
        }
        Ok(())
    }
}

/// Holds the `effects` of one step to the `rules` of the program's problem.
fn keeps(rules: Rules, effects: &[Effect]) -> Result<(), Misdeed> {
    let mut eats = false;
    for effect in effects {
        let (kind, did) = match (effect, rules.message_bytes) {
            (Effect::Timer(name, _), _) if rules.no_timers => (
                BreachKind::Timer,
                format!("set the timer `{name}`, but this problem must be solved without timers"),
            ),
            (Effect::Send(_, Mail { json, .. }), Some(most)) if json.text().len() > most => (
                BreachKind::LongMessage,
                format!(
                    "sent a message of {} bytes, where the limit is {most}: `{}`",
                    json.text().len(),
                    excerpt(json.text())
                ),
            ),
            // No neighbour could be seen to eat during such a meal.
            (Effect::Report(Outcome::Thinking | Outcome::Hungry), _) if eats => (
                BreachKind::InstantMeal,
                "began and ended a meal in one step; set a timer, and think when it runs out"
                    .to_owned(),
            ),
            _ => {
                eats |= rules.lasting_meals && matches!(effect, Effect::Report(Outcome::Eating));
                continue;
            }
        };
        return Err(Misdeed::new(kind, did));
    }
    Ok(())
}

impl Protocol for Node {
    type Message = Mail;

    fn start(&mut self, cx: Cx) {
        self.handle(r#"{"type":"start"}"#, cx);
    }

    fn receive(&mut self, port: Port, mail: Mail, cx: Cx) {
        let (port, message) = (port.index(), mail.json.text());
        self.handle(&format!(r#"{{"type":"receive","port":{port},"message":{message}}}"#), cx);
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx) {
        self.handle(&format!(r#"{{"type":"timeout","timer":{}}}"#, Value::from(name)), cx);
    }

    fn recover(&mut self, cx: Cx) {
        if let Some(term) = cx.stored().and_then(|disk: Disk| disk.term) {
            cx.mark(Mark::Stage("term", term));
        }
        self.handle(r#"{"type":"recover"}"#, cx);
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state.hash(hasher);
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.state.fmt(f)
    }
}
