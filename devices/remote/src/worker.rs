//! The Engine service over a local device. Its callers must have been authenticated.

use std::{pin::Pin, sync::Arc};

use futures::{Stream, stream};
use parking_lot::Mutex;
use proverd_engine::{Cancel, Curve, Data, Device, DeviceInfo, Program};
use proverd_proto::v1::{
    self, Opcode, engine_server::Engine, run_program_request, run_program_response::Part,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    names, program,
    values::{self, Decoder},
    vectors::{Shape, Vectors},
};

type Reply<T> = Result<Response<T>, Status>;

/// With more at once, each would be late enough for its caller's watchdog.
const MAX_PROGRAMS: u64 = 32;

pub struct Worker {
    device: Arc<dyn Device>,
    vectors: Mutex<Vectors>,
    /// The most that the buffers of one program, and of all together, may take.
    program_bytes: u64,
    free_kibibytes: Arc<Semaphore>,
}

fn curve(name: v1::Curve) -> Result<Curve, Status> {
    names::curve_named(name).ok_or_else(|| Status::invalid_argument("the curve is not known"))
}

impl Worker {
    /// A third of the memory each is for kept vectors, for programs' buffers, and for the kernels' own use.
    pub fn new(device: Arc<dyn Device>, memory_bytes: u64) -> Self {
        let third = (memory_bytes / 3).min(1 << 40);
        let program_bytes = third.min(device.info().memory_bytes.unwrap_or(u64::MAX));
        let free_kibibytes = Arc::new(Semaphore::new(program_bytes.div_ceil(1024) as usize));
        Self { device, vectors: Mutex::new(Vectors::new(third)), program_bytes, free_kibibytes }
    }

    /// It never waits: the caller has other devices, and an unread stream would stall its connection.
    fn reserve(&self, bytes: u64) -> Result<OwnedSemaphorePermit, Status> {
        if bytes > self.program_bytes {
            let message =
                format!("the work needs {bytes} bytes; this worker's limit is {}", self.program_bytes);
            return Err(Status::failed_precondition(message));
        }
        let kibibytes = bytes.max(self.program_bytes / MAX_PROGRAMS).div_ceil(1024) as u32;
        let permit = self.free_kibibytes.clone().try_acquire_many_owned(kibibytes);
        permit.map_err(|_| Status::resource_exhausted("the worker is busy"))
    }

    async fn receive(
        &self,
        given: v1::Program,
        shapes: &[Shape],
        mut parts: Streaming<v1::RunProgramRequest>,
    ) -> Result<Program, Status> {
        enum Input {
            None,
            Kept(Data),
            Coming(Decoder),
        }
        let inputs =
            given.steps.iter().zip(shapes).map(|(step, &shape)| match (step.opcode(), &*step.vector_id) {
                (Opcode::Input, "") => {
                    Ok(Input::Coming(Decoder::new(shape.curve, shape.kind, shape.len as usize)))
                }
                (Opcode::Input, id) => self
                    .vectors
                    .lock()
                    .get(id, shape)
                    .map(Input::Kept)
                    .ok_or_else(|| Status::not_found("a vector is not loaded")),
                _ => Ok(Input::None),
            });
        let mut inputs = inputs.collect::<Result<Vec<_>, Status>>()?;
        while let Some(message) = parts.message().await? {
            let Some(run_program_request::Part::Input(chunk)) = message.part else {
                return Err(Status::invalid_argument(
                    "every message after the first must be a part of an input",
                ));
            };
            let Some(Input::Coming(decoder)) = inputs.get_mut(chunk.buffer as usize) else {
                return Err(Status::invalid_argument("a chunk names a buffer that takes none"));
            };
            decoder.push(&chunk.data)?;
        }
        let steps = given.steps.iter().zip(inputs).map(|(step, input)| match input {
            Input::None => program::decode(step, None),
            Input::Kept(data) => program::decode(step, Some(data)),
            Input::Coming(decoder) => program::decode(step, Some(decoder.finish()?)),
        });
        let outputs = given.outputs.iter().map(|&id| id as usize).collect();
        Program::from_parts(curve(given.curve())?, steps.collect::<Result<_, _>>()?, outputs)
            .map_err(|error| Status::invalid_argument(error.to_string()))
    }
}

#[tonic::async_trait]
impl Engine for Worker {
    async fn describe_engine(&self, _: Request<v1::DescribeEngineRequest>) -> Reply<v1::Device> {
        let info = DeviceInfo { memory_bytes: Some(self.program_bytes), ..self.device.info() };
        Ok(Response::new(names::device(info, |curve, operator| {
            !operator.is_local() && self.device.supports(curve, operator)
        })))
    }

    async fn load_vector(
        &self,
        request: Request<Streaming<v1::LoadVectorRequest>>,
    ) -> Reply<v1::LoadVectorResponse> {
        let mut chunks = request.into_inner();
        let first = chunks.message().await?.unwrap_or_default();
        let shape = Shape {
            curve: curve(first.curve())?,
            kind: program::kind_named(first.kind())?,
            len: first.length,
        };
        let _memory = self.reserve(shape.bytes())?;
        let (mut decoder, mut next) =
            (Decoder::new(shape.curve, shape.kind, shape.len as usize), Some(first));
        while let Some(chunk) = next {
            decoder.push(&chunk.data)?;
            next = chunks.message().await?;
        }
        Ok(Response::new(v1::LoadVectorResponse {
            vector_id: self.vectors.lock().keep(shape, decoder.finish()?),
        }))
    }

    async fn drop_vector(&self, request: Request<v1::DropVectorRequest>) -> Reply<()> {
        self.vectors.lock().forget(&request.get_ref().vector_id);
        Ok(Response::new(()))
    }

    type RunProgramStream = Pin<Box<dyn Stream<Item = Result<v1::RunProgramResponse, Status>> + Send>>;

    async fn run_program(
        &self,
        request: Request<Streaming<v1::RunProgramRequest>>,
    ) -> Reply<Self::RunProgramStream> {
        let mut parts = request.into_inner();
        let Some(run_program_request::Part::Program(mut given)) =
            parts.message().await?.and_then(|first| first.part)
        else {
            return Err(Status::invalid_argument("the first message must be the program"));
        };
        let (curve, outputs) = (curve(given.curve())?, given.outputs.clone());
        let shapes = given
            .steps
            .iter()
            .map(|step| Ok(Shape { curve, kind: program::kind_named(step.kind())?, len: step.length }));
        let shapes = shapes.collect::<Result<Vec<_>, Status>>()?;
        let memory = self.reserve(shapes.iter().fold(0, |sum, shape| shape.bytes().saturating_add(sum)))?;
        // Lines take a hundred times the room of their point, so only a kept vector of one gets them.
        let is_small: Vec<_> =
            given.steps.iter().map(|step| step.length == 1 && !step.vector_id.is_empty()).collect();
        for step in &mut given.steps {
            step.prepared.retain(|&id| is_small.get(id as usize) == Some(&true));
        }
        let program = self.receive(given, &shapes, parts).await?;
        if !program.operators().all(|operator| self.device.supports(curve, operator)) {
            return Err(Status::unimplemented("the device lacks an operator of the program"));
        }

        let cancel = Cancel::default();
        let (_guard, pending) = (cancel.on_drop(), self.device.submit(program, &cancel));
        let ended = tokio::task::spawn_blocking(move || (pending.wait(), memory)).await;
        let (outcome, memory) = ended.map_err(|_| Status::internal("the device panicked"))?;
        let outcome = outcome.map_err(|error| Status::internal(error.to_string()))?;
        let clocked = outcome.report.ran.clocked.iter();
        let report = v1::ProgramReport {
            elapsed: outcome.report.elapsed.try_into().ok(),
            clocks: clocked
                .map(|(operator, clocked)| (operator.name().into(), names::clock(clocked)))
                .collect(),
        };
        let chunks =
            outputs.into_iter().zip(outcome.outputs).zip(0..).flat_map(move |((id, data), buffer)| {
                let (Shape { kind, len, .. }, _until_all_is_sent) = (shapes[id as usize], &memory);
                values::chunks(curve, kind, len as usize, data)
                    .map(move |data| Part::Output(v1::BufferChunk { buffer, data }))
            });
        let parts =
            chunks.chain([Part::Report(report)]).map(|part| Ok(v1::RunProgramResponse { part: Some(part) }));
        Ok(Response::new(Box::pin(stream::iter(parts))))
    }
}
