//! The Engine service over a local device. Its callers must have been authenticated.

use std::sync::Arc;

use futures::stream::{self, BoxStream};
use parking_lot::Mutex;
use proverd_engine::{Cancel, Device, DeviceInfo, Operator, Outcome, Report};
use proverd_proto::v1::{self, engine_server::Engine, run_program_response::Part};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::{Request, Response, Status, Streaming};

use crate::{
    names, program,
    receiving::IncomingProgram,
    values,
    vectors::{Shape, Vectors},
};

type Reply<T> = Result<Response<T>, Status>;
type ProgramReplies = BoxStream<'static, Result<v1::RunProgramResponse, Status>>;

/// The most programs that run at once. With more, each would be late enough for its caller's watchdog.
const MAX_PROGRAMS: u64 = 32;
/// The most memory for any one use. It keeps a count of kibibytes within the `u32` of a semaphore's permits.
const MAX_SHARE_BYTES: u64 = 1 << 40;

/// The server of the Engine service, which offers one local device to other hosts.
pub struct Worker {
    device: Arc<dyn Device>,
    vectors: Mutex<Vectors>,
    /// The most that the buffers of one program, and of all together, may take.
    program_bytes: u64,
    free_kibibytes: Arc<Semaphore>,
}

impl Worker {
    /// Makes the server for a device and a memory budget.
    ///
    /// A third of the memory each is for kept vectors, for programs' buffers, and for the kernels' own use.
    pub fn new(device: Arc<dyn Device>, memory_bytes: u64) -> Self {
        let third = (memory_bytes / 3).min(MAX_SHARE_BYTES);
        let program_bytes = third.min(device.info().memory_bytes.unwrap_or(u64::MAX));
        let free_kibibytes = Arc::new(Semaphore::new(program_bytes.div_ceil(1024) as usize));
        Self { device, vectors: Mutex::new(Vectors::new(third)), program_bytes, free_kibibytes }
    }

    /// Takes memory for a call's buffers, or refuses the call.
    ///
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
}

#[tonic::async_trait]
impl Engine for Worker {
    async fn describe_engine(&self, _: Request<v1::DescribeEngineRequest>) -> Reply<v1::Device> {
        let info = DeviceInfo { memory_bytes: Some(self.program_bytes), ..self.device.info() };
        let supports =
            |curve, operator: Operator| !operator.is_local() && self.device.supports(curve, operator);
        Ok(Response::new(names::device(info, supports)))
    }

    async fn load_vector(
        &self,
        request: Request<Streaming<v1::LoadVectorRequest>>,
    ) -> Reply<v1::LoadVectorResponse> {
        let mut chunks = request.into_inner();
        let first = chunks.message().await?.unwrap_or_default();
        let shape = Shape {
            curve: program::curve_named(first.curve())?,
            kind: program::kind_named(first.kind())?,
            len: first.length,
        };
        let _memory = self.reserve(shape.bytes())?;

        let mut decoder = shape.decoder();
        let mut next = Some(first);
        while let Some(chunk) = next {
            decoder.push(&chunk.data)?;
            next = chunks.message().await?;
        }
        let data = decoder.finish()?;
        let vector_id = self.vectors.lock().keep(shape, data);
        Ok(Response::new(v1::LoadVectorResponse { vector_id }))
    }

    async fn drop_vector(&self, request: Request<v1::DropVectorRequest>) -> Reply<()> {
        self.vectors.lock().forget(&request.get_ref().vector_id);
        Ok(Response::new(()))
    }

    type RunProgramStream = ProgramReplies;

    async fn run_program(&self, request: Request<Streaming<v1::RunProgramRequest>>) -> Reply<ProgramReplies> {
        let incoming = IncomingProgram::start(request.into_inner()).await?;
        let memory = self.reserve(incoming.bytes())?;
        let curve = incoming.curve;
        let shapes = incoming.shapes.clone();
        let program = incoming.finish(&self.vectors).await?;
        if !program.operators().all(|operator| self.device.supports(curve, operator)) {
            return Err(Status::unimplemented("the device lacks an operator of the program"));
        }
        let output_shapes = program.outputs().iter().map(|&id| shapes[id]).collect();

        // A caller that goes away cancels the program, whose memory stays reserved until it has stopped.
        let cancel = Cancel::default();
        let _cancel_on_drop = cancel.on_drop();
        let pending = self.device.submit(program, &cancel);
        let ended = tokio::task::spawn_blocking(move || (pending.wait(), memory)).await;
        let (outcome, memory) = ended.map_err(|_| Status::internal("the device panicked"))?;
        let outcome = outcome.map_err(|error| Status::internal(error.to_string()))?;
        Ok(Response::new(replies(outcome, output_shapes, memory)))
    }
}

/// Returns the chunks of each output, and then the report. `memory` is held until the outputs are sent.
fn replies(outcome: Outcome, shapes: Vec<Shape>, memory: OwnedSemaphorePermit) -> ProgramReplies {
    let report = report_message(&outcome.report);
    let outputs = shapes.into_iter().zip(outcome.outputs).enumerate();
    let chunks = outputs.flat_map(move |(index, (shape, data))| {
        let _held_by_this_closure = &memory;
        let chunks = values::chunks(shape.curve, shape.kind, shape.len as usize, data);
        chunks.map(move |data| Part::Output(v1::BufferChunk { buffer: index as u32, data }))
    });
    let parts = chunks.chain([Part::Report(report)]);
    Box::pin(stream::iter(parts.map(|part| Ok(v1::RunProgramResponse { part: Some(part) }))))
}

fn report_message(report: &Report) -> v1::ProgramReport {
    let clocked = report.ran.clocked.iter();
    v1::ProgramReport {
        elapsed: report.elapsed.try_into().ok(),
        clocks: clocked.map(|(operator, clocked)| (operator.name().into(), names::clock(clocked))).collect(),
    }
}
