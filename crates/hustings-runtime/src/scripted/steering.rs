//! Writing a [`Script`] one choice at a time.

use hustings_core::{Cue, Letter, Message, Move, Port, Protocol, Script, Spec, Timing};

use super::{Misfit, Replay};
use crate::step::step;
use crate::{Links, Plan};

/// Gives the script that these `picks` make, and the moves that could follow it.
///
/// The plan's earliest starts come first, as in any run. Each pick is then a place among the moves
/// that are possible by then. Nothing can follow a step in which a handler fails.
pub fn steer<P: Protocol>(
    plan: &Plan,
    spec: &Spec,
    first_states: &[P],
    picks: &[usize],
) -> Result<(Script, Vec<Move>), Misfit> {
    let (mut script, mut machines) = (Script::default(), first_states.to_vec());
    let mut replay = Replay::new(plan, spec, &script);
    let earliest = plan.starts.iter().map(|&(time, _)| time).min();
    let mut opening = plan.starts.iter().filter(|&&(time, _)| Some(time) == earliest);
    let mut picks = picks.iter();
    loop {
        let misfit = |why| Misfit { step: script.moves.len() + 1, why };
        let next = if let Some(&(_, node)) = opening.next() {
            replay.move_of(node, Cue::Start)
        } else if let Some(&pick) = picks.next() {
            let picked = replay.possible_moves().into_iter().nth(pick);
            picked.ok_or_else(|| misfit(format!("there is no choice {pick}")))?
        } else {
            return Ok((script, replay.possible_moves()));
        };
        let node = next.index.expect("our own moves have their nodes' indices");
        let input = replay.begin_step(node, &next).map_err(misfit)?;
        script.moves.push(next);
        if let Some(input) = input
            && step(&mut machines[node], first_states.get(node), input, &mut replay).is_err()
        {
            return Ok((script, Vec::new()));
        }
    }
}

impl<M: Message> Replay<'_, M> {
    fn move_of(&self, node: usize, cue: Cue) -> Move {
        Move { index: Some(node), ..Move::new(self.plan.network.ids()[node], cue) }
    }

    /// Starts, then arrivals, then timeouts, and last the faults.
    fn possible_moves(&self) -> Vec<Move> {
        let lives = &self.pending.lives;
        let starters = self.plan.starts.iter().filter(|&&(_, node)| lives[node].may_start());
        let mut moves: Vec<Move> =
            starters.map(|&(_, node)| self.move_of(node, Cue::Start)).collect();
        for (node, life) in lives.iter().enumerate() {
            let cue = if life.is_down() { Cue::Drop } else { Cue::Deliver };
            moves.extend(self.arrivals(node).into_iter().map(|it| self.move_of(node, cue(it))));
        }
        // Such an algorithm assumes that its timers outlast every message.
        let must_wait = self.spec.timing == Timing::Timeouts
            && moves.iter().any(|it| matches!(it.cue, Cue::Deliver(_)));
        for (node, life) in lives.iter().enumerate().filter(|_| !must_wait) {
            let timeouts = life.timers().iter().map(|&(name, ())| Cue::Timeout(name.to_owned()));
            moves.extend(timeouts.map(|cue| self.move_of(node, cue)));
        }
        moves.extend(lives.iter().enumerate().map(|(node, life)| {
            self.move_of(node, if life.is_down() { Cue::Restart } else { Cue::Crash })
        }));
        moves
    }

    /// The different messages that could reach `node` next.
    fn arrivals(&self, node: usize) -> Vec<Letter> {
        let network = &self.plan.network;
        let within_reach = if self.plan.links == Links::Fifo { 1 } else { usize::MAX };
        let links = &self.pending.letters[network.slots(node)];
        let mut letters = Vec::new();
        for ((port, link), end) in Port::all(links.len()).zip(links).zip(network.far_ends(node)) {
            for message in link.iter().take(within_reach) {
                let (peer, kind) = (network.ids()[end.node()], message.kind().to_owned());
                let letter = Letter { peer, port, kind, text: format!("{message:?}") };
                if !letters.contains(&letter) {
                    letters.push(letter);
                }
            }
        }
        letters
    }
}
