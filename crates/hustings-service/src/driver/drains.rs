//! Calls that drain the node, or undo that.

use hustings_proto::{Input, Machine};

use crate::error::Error;
use crate::mailbox::{Answer, Drain};

#[derive(Default)]
pub(super) struct Drains {
    pub(super) is_drained: bool,
    /// Those of this turn, which the machine has yet to hear of.
    new: Vec<(Drain, Answer<()>)>,
    /// Each with whether it waits for the work to stop.
    open: Vec<(bool, Answer<()>)>,
}

impl Drains {
    pub(super) fn begin(&mut self, drain: Drain, answer: Answer<()>) {
        self.new.push((drain, answer));
    }

    /// Answers the calls of earlier turns that are done, and passes on those of this one.
    pub(super) fn end_turn(
        &mut self,
        is_winding_down: bool,
        machine: &Machine,
        inputs: &mut Vec<Input>,
    ) {
        let is_done = |(waits, answer): &mut (bool, Answer<()>)| {
            !(*waits && is_winding_down) || answer.is_closed()
        };
        self.open.extract_if(.., is_done).for_each(|(_, answer)| drop(answer.send(Ok(()))));
        for (drain, answer) in self.new.drain(..) {
            let input = match drain {
                Drain::Begin(Some(name)) if !machine.could_succeed(&name) => {
                    let _ = answer.send(Err(Error::NoSuccessor { name: name.to_string() }));
                    continue;
                }
                Drain::Begin(successor) => Input::Drain(successor),
                Drain::Undo => Input::Undrain,
            };
            self.is_drained = matches!(input, Input::Drain(_));
            self.open.push((self.is_drained, answer));
            inputs.push(input);
        }
    }
}
