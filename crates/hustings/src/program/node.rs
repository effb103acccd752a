//! A node whose handlers are a program's answers.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::resume_unwind;
use std::sync::Arc;

use hustings_core::{Context, Message, Name, NodeId, Outcome, Port, Protocol, Ticks};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::pool::Pool;
use super::{ProgramError, excerpt, lock};

const MOST_STATE_BYTES: usize = 64 << 10;
const MOST_MESSAGE_BYTES: usize = 16 << 10;
const MOST_DRAWS: usize = 64;
const MOST_WORDS_BYTES: usize = 500;

/// JSON with its keys in order, so that equal values are equal texts.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Json(Arc<str>);

impl Json {
    fn new(value: &Value, what: &str, most_bytes: usize) -> Result<Self, String> {
        let mut value = value.clone();
        value.sort_all_objects();
        match value.to_string() {
            text if text.len() <= most_bytes => Ok(Self(text.into())),
            _ => Err(format!("{what} has grown past the limit of {} KiB", most_bytes >> 10)),
        }
    }
}

/// JSON leaves some control characters as they are, and a terminal would act on them.
impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter.is_control() {
            true => write!(f, "\\u{:04x}", letter as u32),
            false => write!(f, "{letter}"),
        })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Mail {
    kind: &'static str,
    json: Json,
}

impl fmt::Debug for Mail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json.fmt(f)
    }
}

impl Message for Mail {
    fn kind(&self) -> &'static str {
        self.kind
    }
}

/// What a node has stored, and the `term` in that.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Disk(Json, Option<u64>);

/// What is the same for a node at all times.
pub(super) struct Setting {
    pub(super) pool: Arc<Pool>,
    /// The node as the user knows it.
    pub(super) id: NodeId,
    /// What it is told, as JSON.
    pub(super) knows: String,
    pub(super) ticks_a_millisecond: f64,
    /// Whether the same call is likely to come again.
    pub(super) remembers: bool,
}

#[derive(Clone)]
pub(super) struct Node {
    setting: Arc<Setting>,
    state: Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    #[serde(default, deserialize_with = "given")]
    state: Option<Value>,
    stored: Option<Value>,
    #[serde(default)]
    effects: Vec<Map<String, Value>>,
    /// Asks to be called again, with one more number drawn from below this.
    draw: Option<u64>,
}

/// Tells `null` from a field that is left out.
fn given<'a, D: serde::Deserializer<'a>>(field: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(field).map(Some)
}

type Cx<'a, 'b> = &'a mut Context<'b, Mail>;

impl Node {
    pub(super) fn new(setting: Setting) -> Self {
        Self { setting: Arc::new(setting), state: Json("null".into()) }
    }

    /// A handler cannot fail, so this notes the error for the run to find, and ends it as a panic would.
    fn handle(&mut self, event: &str, cx: Cx) {
        let setting = Arc::clone(&self.setting);
        let Setting { pool, id, .. } = &*setting;
        if lock(&pool.error).is_none() {
            let Err(did) = self.step(event, cx) else { return };
            let when = format!("at node {id}, on the event `{}`", excerpt(event));
            lock(&pool.error).get_or_insert(ProgramError::new(&pool.command, &when, &did));
        }
        resume_unwind(Box::new("its program failed"));
    }

    fn step(&mut self, event: &str, cx: Cx) -> Result<(), String> {
        let disk: Option<Disk> = cx.stored();
        let Setting { pool, knows, remembers, .. } = &*self.setting;
        let (state, stored) = (&self.state.0, disk.as_ref().map_or("null", |disk| &disk.0.0));
        let mut draws = Vec::new();
        loop {
            let drawn =
                if draws.is_empty() { String::new() } else { format!(r#","draws":{draws:?}"#) };
            let call = format!(
                "{{\"call\":\"step\",\"node\":{knows},\"state\":{state},\"stored\":{stored},\
                 \"event\":{event}{drawn}}}\n"
            );
            let line = pool.ask(&call, *remembers)?;
            let blame = |why: String| format!("answered `{}`, but {why}", excerpt(&line));
            let answer: Answer = super::read(&line).map_err(blame)?;
            match answer.draw {
                None => return self.apply(answer, disk, cx).map_err(blame),
                Some(values) if draws.len() < MOST_DRAWS => draws.push(cx.draw(values)),
                Some(_) => {
                    return Err(blame(format!("a step may draw at most {MOST_DRAWS} times")));
                }
            }
        }
    }

    fn apply(&mut self, answer: Answer, disk: Option<Disk>, cx: Cx) -> Result<(), String> {
        if let Some(state) = &answer.state {
            self.state = Json::new(state, "`state`", MOST_STATE_BYTES)?;
        }
        if let Some(stored) = &answer.stored {
            let term = stored.get("term").and_then(Value::as_u64);
            cx.store(Disk(Json::new(stored, "`stored`", MOST_STATE_BYTES)?, term));
            // So that a check can stop at the last term, though no leader is ever named for it.
            if let Some(term) = term.filter(|&term| term > disk.and_then(|it| it.1).unwrap_or(0)) {
                cx.report(Outcome::Term(term));
            }
        }
        answer.effects.iter().try_for_each(|effect| self.carry_out(effect, cx))
    }

    fn carry_out(&self, effect: &Map<String, Value>, cx: Cx) -> Result<(), String> {
        let Setting { pool, ticks_a_millisecond, .. } = &*self.setting;
        let degree = cx.degree();
        let number = |key: &str| {
            effect[key].as_u64().ok_or_else(|| format!("`{key}` must be a whole number, from 0"))
        };
        let text =
            |key: &str| effect[key].as_str().ok_or_else(|| format!("`{key}` must be a string"));
        let port = |value: &Value| match value.as_u64() {
            Some(port) if port < degree as u64 => Ok(Port::new(port as usize)),
            _ => Err(format!("the node has no port {value}: it has {degree}, numbered from 0")),
        };
        let mut keys: Vec<&str> = effect.keys().map(String::as_str).collect();
        keys.sort_unstable();
        let outcome = match keys[..] {
            ["message", "send"] => {
                let message = &effect["message"];
                let kind = pool.name(message["kind"].as_str().unwrap_or("message"))?;
                let json = Json::new(message, "a message", MOST_MESSAGE_BYTES)?;
                cx.send(port(&effect["send"])?, Mail { kind, json });
                return Ok(());
            }
            ["ms", "timer"] => {
                let [least, most] =
                    span(&effect["ms"])?.map(|ms| Ticks((ms * ticks_a_millisecond) as u128));
                cx.timer(pool.name(text("timer")?)?).set_between(least, most);
                return Ok(());
            }
            ["cancel"] => {
                cx.timer(pool.name(text("cancel")?)?).cancel();
                return Ok(());
            }
            ["say"] => {
                let words = text("say")?;
                cx.say(|_| super::plain(words, MOST_WORDS_BYTES));
                return Ok(());
            }
            ["decide"] if effect["decide"].is_null() => Outcome::Undecided,
            ["decide"] => Outcome::Leader(NodeId(number("decide")?)),
            ["decide", "term"] if !effect["decide"].is_null() => {
                Outcome::LeaderOf { term: number("term")?, leader: NodeId(number("decide")?) }
            }
            ["decide", "term"] | ["term"] => Outcome::Term(number("term")?),
            ["parent"] if effect["parent"].is_null() => Outcome::Parent(None),
            ["parent"] => Outcome::Parent(Some(port(&effect["parent"])?)),
            ["name"] => Outcome::Named(Name::Number(number("name")?)),
            ["informed"] => Outcome::Informed(number("informed")?),
            ["met"] => Outcome::Met(NodeId(number("met")?)),
            ["round"] => Outcome::Round(number("round")?.try_into().unwrap_or(u32::MAX)),
            ["report"] => match text("report")? {
                "lead" => Outcome::Lead,
                "follow" => Outcome::Follow,
                "hungry" => Outcome::Hungry,
                "eat" => Outcome::Eating,
                "think" => Outcome::Thinking,
                _ => return Err("`report` must be lead, follow, hungry, eat or think".to_owned()),
            },
            _ => {
                return Err(format!(
                    "no effect has just the keys {}",
                    excerpt(&format!("{keys:?}"))
                ));
            }
        };
        cx.report(outcome);
        Ok(())
    }
}

/// The least and the most of a timer's milliseconds.
fn span(ms: &Value) -> Result<[f64; 2], String> {
    let ends = match ms.as_array().map(Vec::as_slice) {
        Some([least, most]) => [least, most],
        _ => [ms, ms],
    };
    match ends.map(Value::as_f64) {
        [Some(least), Some(most)] if 0.0 <= least && least <= most => Ok([least, most]),
        _ => Err("`ms` must be a span such as [150, 300], or one number".to_owned()),
    }
}

impl Protocol for Node {
    type Message = Mail;

    fn start(&mut self, cx: Cx) {
        self.handle(r#"{"type":"start"}"#, cx);
    }

    fn receive(&mut self, port: Port, mail: Mail, cx: Cx) {
        let (port, message) = (port.index(), &mail.json.0);
        self.handle(&format!(r#"{{"type":"receive","port":{port},"message":{message}}}"#), cx);
    }

    fn named_timeout(&mut self, name: &'static str, cx: Cx) {
        self.handle(&format!(r#"{{"type":"timeout","timer":{}}}"#, Value::from(name)), cx);
    }

    fn recover(&mut self, cx: Cx) {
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
