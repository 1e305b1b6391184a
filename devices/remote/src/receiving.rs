//! How a worker turns the messages of a `RunProgram` call into a checked program.

use parking_lot::Mutex;
use proverd_engine::{Curve, Data, Program};
use proverd_proto::v1::{self, Opcode, run_program_request::Part};
use tonic::{Status, Streaming};

use crate::{
    program,
    values::Decoder,
    vectors::{Shape, Vectors},
};

/// Where the values of a step come from.
enum Input {
    /// The step is not an input.
    Computed,
    /// They are a vector that the worker has kept.
    Kept(Data),
    /// They follow the program, in chunks.
    Streamed(Decoder),
}

/// A program whose inputs have not come yet. Its size is known, so that memory can be reserved first.
pub(crate) struct IncomingProgram {
    pub curve: Curve,
    /// The shape of each step's buffer.
    pub shapes: Vec<Shape>,
    message: v1::Program,
    rest: Streaming<v1::RunProgramRequest>,
}

impl IncomingProgram {
    /// Reads the call's first message.
    pub async fn start(mut messages: Streaming<v1::RunProgramRequest>) -> Result<Self, Status> {
        let first = messages.message().await?;
        let Some(Part::Program(mut message)) = first.and_then(|first| first.part) else {
            return Err(Status::invalid_argument("the first message must be the program"));
        };
        let curve = program::curve_named(message.curve())?;
        let mut shapes = Vec::with_capacity(message.steps.len());
        for step in &message.steps {
            shapes.push(Shape { curve, kind: program::kind_named(step.kind())?, len: step.length });
        }
        limit_prepared_points(&mut message.steps);
        Ok(Self { curve, shapes, message, rest: messages })
    }

    /// Returns the memory that all its buffers take.
    pub fn bytes(&self) -> u64 {
        self.shapes.iter().map(|shape| shape.bytes()).fold(0, u64::saturating_add)
    }

    /// Reads the inputs, and checks the program. The caller has reserved [`Self::bytes`].
    pub async fn finish(mut self, vectors: &Mutex<Vectors>) -> Result<Program, Status> {
        let mut inputs = Vec::with_capacity(self.shapes.len());
        for (step, &shape) in self.message.steps.iter().zip(&self.shapes) {
            inputs.push(input_of(step, shape, vectors)?);
        }

        while let Some(message) = self.rest.message().await? {
            let Some(Part::Input(chunk)) = message.part else {
                return Err(Status::invalid_argument(
                    "every message after the first must be a part of an input",
                ));
            };
            let Some(Input::Streamed(decoder)) = inputs.get_mut(chunk.buffer as usize) else {
                return Err(Status::invalid_argument("a chunk names a buffer that takes none"));
            };
            decoder.push(&chunk.data)?;
        }

        let mut steps = Vec::with_capacity(inputs.len());
        for (step, input) in self.message.steps.iter().zip(inputs) {
            let data = match input {
                Input::Computed => None,
                Input::Kept(data) => Some(data),
                Input::Streamed(decoder) => Some(decoder.finish()?),
            };
            steps.push(program::decode(step, data)?);
        }
        let outputs = self.message.outputs.iter().map(|&id| id as usize).collect();
        Program::from_parts(self.curve, steps, outputs)
            .map_err(|error| Status::invalid_argument(error.to_string()))
    }
}

/// Lets only a kept vector of one point be prepared, since lines take a hundred times the room of their point.
fn limit_prepared_points(steps: &mut [v1::Step]) {
    let may_be_prepared: Vec<bool> =
        steps.iter().map(|step| step.length == 1 && !step.vector_id.is_empty()).collect();
    for step in steps {
        step.prepared.retain(|&id| may_be_prepared.get(id as usize) == Some(&true));
    }
}

fn input_of(step: &v1::Step, shape: Shape, vectors: &Mutex<Vectors>) -> Result<Input, Status> {
    if step.opcode() != Opcode::Input {
        return Ok(Input::Computed);
    }
    if step.vector_id.is_empty() {
        return Ok(Input::Streamed(shape.decoder()));
    }
    let kept = vectors.lock().get(&step.vector_id, shape);
    kept.map(Input::Kept).ok_or_else(|| Status::not_found("a vector is not loaded"))
}
