//! Lets an exhaustive search drive the production parts, which can be neither cloned nor hashed.
//!
//! A search has millions of states, but each node in it has only thousands. So a node's state is
//! known by its `Debug` text, and each step from it is worked out once, by replaying the inputs
//! that led there.

use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use hustings_check::{Flaw, Limits, Model, Verdict, explore};

/// A value that is cheap to clone, and is compared and hashed by a digest of its `Debug` text.
pub(crate) struct Shared<T>(u64, Rc<T>);

impl<T: Debug> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        let mut digest = DefaultHasher::new();
        format!("{value:?}").hash(&mut digest);
        Self(digest.finish(), Rc::new(value))
    }

    /// Adds it to a `set`, which is kept in order so that equal sets hash alike.
    pub(crate) fn add_to(&self, set: &mut Vec<Self>) {
        if let Err(at) = set.binary_search_by_key(&self.0, |each| each.0) {
            set.insert(at, self.clone());
        }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T: Debug> Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.fmt(f)
    }
}

/// A deterministic machine whose `Debug` text shows all that bears on what it will do.
pub(crate) trait Node: Debug {
    type Input: Clone + Eq + Hash;
    type Output;

    /// The same node as it was before its first input.
    fn initial(&self) -> Self;
    fn handle(&mut self, input: &Self::Input) -> Vec<Self::Output>;
}

/// A node, with inputs that lead to its state.
pub(crate) struct Reached<N: Node> {
    pub(crate) node: N,
    inputs: Vec<N::Input>,
}

impl<N: Node> Debug for Reached<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.fmt(f)
    }
}

pub(crate) type NodeState<N> = Shared<Reached<N>>;

pub(crate) fn start<N: Node>(node: N) -> NodeState<N> {
    Shared::new(Reached { node, inputs: Vec::new() })
}

/// The state that an input leads to, and what it brings forth.
pub(crate) type Step<N> = (NodeState<N>, Rc<[<N as Node>::Output]>);

/// The steps that have been worked out so far.
pub(crate) struct Memo<N: Node>(HashMap<(u64, N::Input), Step<N>>);

impl<N: Node> Memo<N> {
    pub(crate) fn new() -> Self {
        Self(HashMap::new())
    }

    pub(crate) fn step(&mut self, from: &NodeState<N>, input: N::Input) -> Step<N> {
        let step = self.0.entry((from.0, input)).or_insert_with_key(|(_, input)| {
            let (mut node, mut inputs) = (from.node.initial(), from.inputs.clone());
            inputs.iter().for_each(|earlier| drop(node.handle(earlier)));
            let outputs = node.handle(input).into();
            inputs.push(input.clone());
            (Shared::new(Reached { node, inputs }), outputs)
        });
        step.clone()
    }

    /// Each selection of `answers` of which the last, and only that, brings something forth.
    ///
    /// An answer that is merely counted might as well arrive together with the one that completes
    /// the count. To leave out the states in between makes a search many times smaller.
    pub(crate) fn decisive(
        &mut self,
        from: &NodeState<N>,
        answers: &[N::Input],
    ) -> Vec<(Vec<N::Input>, Step<N>)> {
        let mut found = Vec::new();
        for (index, answer) in answers.iter().enumerate() {
            let (to, outputs) = self.step(from, answer.clone());
            if !outputs.is_empty() {
                found.push((vec![answer.clone()], (to, outputs)));
            } else if to != *from {
                for (mut rest, step) in self.decisive(&to, &answers[index + 1..]) {
                    rest.insert(0, answer.clone());
                    found.push((rest, step));
                }
            }
        }
        found
    }
}

/// How many states `model` has, or else the promise that it breaks and the shortest run that does.
pub(crate) fn search<M: Model<Action: Debug>>(model: &mut M) -> Result<u64, (String, String)> {
    let found = explore(model, Limits { states: 50_000_000, memory: 4 << 30 });
    match found.verdict {
        Verdict::Ok => Ok(found.states),
        Verdict::Violated(run) => match &run.flaw {
            Flaw::Invariant(promise) => Err((promise.clone(), run.to_string())),
            _ => panic!("{run}"),
        },
        Verdict::Incomplete(limit) => panic!("the scope is too large for the limit on {limit:?}"),
    }
}
