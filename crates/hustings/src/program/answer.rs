//! What a program answers to `{"call": "step"}`.

use std::fmt;

use hustings_core::{Message, Name, NodeId, Outcome, Port, Refusal, Value};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{Fields, Json};
use super::names::Names;
use super::text::{excerpt, plain};

const MOST_STATE_BYTES: usize = 64 << 10;
const MOST_MESSAGE_BYTES: usize = 16 << 10;
pub(super) const MOST_WORDS_BYTES: usize = 500;
const WHOLE: &str = "a whole number, from 0";

/// The keys of each effect. The first says which it is.
const EFFECTS: [&[&str]; 14] = [
    &["send", "message"],
    &["timer", "ms"],
    &["lease", "until"],
    &["cancel"],
    &["say"],
    &["decide"],
    &["term"],
    &["parent"],
    &["name"],
    &["informed"],
    &["met"],
    &["round"],
    &["output"],
    &["report"],
];

pub(super) struct Answer {
    /// The beginning of its line, for an error to quote.
    pub(super) excerpt: String,
    pub(super) state: Option<Json>,
    pub(super) stored: Option<Disk>,
    pub(super) effects: Vec<Effect>,
    /// Asks to be called again, with one more number drawn from below this.
    pub(super) draw: Option<u64>,
}

/// Times are in milliseconds.
pub(super) enum Effect {
    Send(u64, Mail),
    Timer(&'static str, [f64; 2]),
    Cancel(&'static str),
    Say(String),
    Parent(u64),
    Lease { token: u64, until: f64 },
    Report(Outcome),
}

impl Answer {
    pub(super) fn read(line: &str, names: &Names) -> Result<Self, String> {
        let fields = Fields::of_line(line, &["state", "stored", "effects", "draw"])?;
        let draw = fields.get("draw", "a whole number, from 1")?;
        if draw == Some(0) {
            return Err("`draw` must be at least 1: there is no number below 0 to draw".to_owned());
        }
        let state = fields.raw("state").map(|state| limited(state, "`state`", MOST_STATE_BYTES));
        let stored = fields.raw("stored").filter(|stored| stored.get() != "null").map(disk);
        let effects = fields.list("effects", "a list of objects")?.unwrap_or_default();
        Ok(Self {
            excerpt: excerpt(line),
            state: state.transpose()?,
            stored: stored.transpose()?,
            effects: effects.into_iter().map(|it| effect(it, names)).collect::<Result<_, _>>()?,
            draw,
        })
    }
}

fn limited(value: &RawValue, what: &str, most_bytes: usize) -> Result<Json, String> {
    match Json::new(value) {
        json if json.text().len() <= most_bytes => Ok(json),
        _ => Err(format!("{what} has grown past the limit of {} KiB", most_bytes >> 10)),
    }
}

fn disk(stored: &RawValue) -> Result<Disk, String> {
    let term = Fields::of(stored).and_then(|fields| fields.get("term", WHOLE).ok());
    Ok(Disk { json: limited(stored, "`stored`", MOST_STATE_BYTES)?, term })
}

fn effect(effect: &RawValue, names: &Names) -> Result<Effect, String> {
    let Some(fields) = Fields::of(effect) else {
        return Err(format!(
            "each of `effects` must be an object, and one is `{}`",
            excerpt(effect.get())
        ));
    };
    let number = |key| fields.get::<u64>(key, WHOLE);
    let text = |key| fields.get::<String>(key, "a string");
    let keys: Vec<&str> = fields.keys().collect();
    Ok(Effect::Report(match keys[..] {
        ["message", "send"] => {
            let message = fields.get("message", "any value")?;
            let kind = Fields::of(message).and_then(|it| it.get::<String>("kind", "a string").ok());
            let kind = names.get(kind.as_deref().unwrap_or("message"))?;
            let json = limited(message, "a message", MOST_MESSAGE_BYTES)?;
            return Ok(Effect::Send(fields.get("send", "a port, from 0")?, Mail { kind, json }));
        }
        ["ms", "timer"] => return Ok(Effect::Timer(names.get(&text("timer")?)?, span(&fields)?)),
        ["cancel"] => return Ok(Effect::Cancel(names.get(&text("cancel")?)?)),
        ["say"] => return Ok(Effect::Say(plain(&text("say")?, MOST_WORDS_BYTES))),
        ["lease", "until"] => {
            let until = fields.get("until", "a time in milliseconds")?;
            return Ok(Effect::Lease { token: number("lease")?, until });
        }
        ["parent"] => match fields.get("parent", "a port, from 0, or `null`")? {
            Some(port) => return Ok(Effect::Parent(port)),
            None => Outcome::Parent(None),
        },
        ["decide"] | ["decide", "term"] | ["term"] => {
            let leader: Option<u64> = fields.get("decide", "a node's id, or `null`")?;
            let term = fields.raw("term").map(|_| number("term")).transpose()?;
            match (leader.map(NodeId), term) {
                (Some(leader), Some(term)) => Outcome::LeaderOf { term, leader },
                (Some(leader), None) => Outcome::Leader(leader),
                (None, Some(term)) => Outcome::Term(term),
                (None, None) => Outcome::Undecided,
            }
        }
        ["name"] => Outcome::Named(name(&fields)?),
        ["output"] => {
            let output = fields.get("output", "any value")?;
            limited(output, "an output", MOST_MESSAGE_BYTES)?;
            Outcome::Output(Value::new(&output))
        }
        ["informed"] => Outcome::Informed(number("informed")?),
        ["met"] => Outcome::Met(NodeId(number("met")?)),
        ["round"] => Outcome::Round(number("round")?.try_into().unwrap_or(u32::MAX)),
        ["report"] => match text("report")?.as_str() {
            "lead" => Outcome::Lead,
            "follow" => Outcome::Follow,
            "hungry" => Outcome::Hungry,
            "eat" => Outcome::Eating,
            "think" => Outcome::Thinking,
            _ => return Err("`report` must be lead, follow, hungry, eat or think".to_owned()),
        },
        _ => return Err(no_such_effect(&keys)),
    }))
}

fn no_such_effect(keys: &[&str]) -> String {
    let fix = match EFFECTS.iter().find(|effect| keys.contains(&effect[0])) {
        Some(effect) => format!("that with `{}` has the keys {effect:?}", effect[0]),
        None => {
            let key = keys.last().copied().unwrap_or_default();
            Refusal::unknown("effect", key, EFFECTS.map(|effect| effect[0])).fix().to_owned()
        }
    };
    format!("no effect has just the keys {}; {fix}", excerpt(&format!("{keys:?}")))
}

fn name(fields: &Fields<'_>) -> Result<Name, String> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Number(u64),
        Path(Vec<u32>),
    }
    Ok(match fields.get("name", "a whole number, from 0, or a list of them")? {
        Written::Number(number) => Name::Number(number),
        Written::Path(ports) => {
            Name::Path(ports.iter().map(|&it| Port::new(it as usize)).collect())
        }
    })
}

/// The least and the most of a timer's milliseconds.
fn span(fields: &Fields<'_>) -> Result<[f64; 2], String> {
    const SPAN: &str = "a span such as [150, 300], or one number";
    let ends: [&RawValue; 2] =
        fields.get("ms", SPAN).or_else(|_| fields.get("ms", SPAN).map(|ms| [ms, ms]))?;
    // A synchronous algorithm may wait for more ticks than a float holds, which is for ever.
    match ends.map(|end| end.get().parse()) {
        [Ok(least), Ok(most)] if 0.0 <= least && least <= most => Ok([least, most]),
        _ => Err(format!("`ms` must be {SPAN}")),
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Mail {
    pub(super) kind: &'static str,
    pub(super) json: Json,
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
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Disk {
    pub(super) json: Json,
    pub(super) term: Option<u64>,
}

impl fmt::Debug for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json.fmt(f)
    }
}
