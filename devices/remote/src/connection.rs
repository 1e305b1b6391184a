//! The calls to a worker: keeping copies of resident vectors there, and running programs.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures::stream::{self, BoxStream};
use proverd_engine::{Curve, Data, Op, Program, Step};
use proverd_proto::{
    Bearer,
    v1::{self, engine_client::EngineClient, run_program_request, run_program_response},
};
use tokio::{runtime::Handle, sync::Mutex};
use tonic::{Code, Status, Streaming, service::interceptor::InterceptedService, transport::Channel};

use crate::{
    names, program,
    values::{self, Decoder},
};

const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a program is tried with the worker's copies, before all its inputs are sent with it.
const TRIES_WITH_COPIES: usize = 2;

/// The outputs of a program, and the worker's report on it.
type Results = (Vec<Data>, v1::ProgramReport);

/// A client of one worker, with the runtime that its calls run on.
#[derive(Clone)]
pub(crate) struct Connection {
    client: EngineClient<InterceptedService<Channel, Bearer>>,
    pub runtime: Handle,
    /// Tells this device's attachments from another's.
    attachment_key: u64,
}

/// The worker's copy of a resident vector. It is attached to the original, and is dropped with it.
struct RemoteCopy {
    /// The worker's id for it, once it has been loaded. The lock is held while it loads.
    id: Mutex<Option<String>>,
    connection: Connection,
}

impl Drop for RemoteCopy {
    fn drop(&mut self) {
        let Some(vector_id) = self.id.get_mut().take() else { return };
        let mut client = self.connection.client.clone();
        let request = v1::DropVectorRequest { vector_id };
        // If this fails, the worker forgets the vector once it needs the room.
        self.connection.runtime.spawn(async move { client.drop_vector(request).await });
    }
}

impl Connection {
    /// Wraps a channel. This must be called in a runtime.
    pub fn new(channel: Channel, bearer: Bearer) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        Self {
            client: EngineClient::with_interceptor(channel, bearer),
            runtime: Handle::current(),
            attachment_key: NEXT_KEY.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Asks the worker what its device is.
    pub async fn describe(&self) -> Result<v1::Device, Status> {
        let mut client = self.client.clone();
        let call = client.describe_engine(v1::DescribeEngineRequest {});
        match tokio::time::timeout(DESCRIBE_TIMEOUT, call).await {
            Ok(reply) => Ok(reply?.into_inner()),
            Err(_) => Err(Status::deadline_exceeded("it does not answer")),
        }
    }

    /// Returns whether the worker has a copy of this vector, as far as is known here.
    pub fn has_copy(&self, data: &Data) -> bool {
        let copy = self.copy_of(data);
        // One that is being loaded will be there in time.
        let Ok(id) = copy.id.try_lock() else { return true };
        id.is_some()
    }

    /// Runs a program, and loads the resident inputs that the worker lacks.
    ///
    /// The worker may have restarted, or needed the room of a vector. The last try keeps nothing there.
    pub async fn run(&self, program: &Program) -> Result<Results, Status> {
        let mut lost = Vec::new();
        for _ in 0..TRIES_WITH_COPIES {
            let steps = self.steps_with_copies(program, &lost).await?;
            match self.run_once(program, steps.clone()).await {
                Err(status) if status.code() == Code::NotFound => lost = steps,
                result => return result,
            }
        }
        let steps = program.steps().iter().map(program::encode).collect();
        self.run_once(program, steps).await
    }

    /// Encodes a program's steps so that each resident input names the worker's copy of it.
    async fn steps_with_copies(&self, program: &Program, lost: &[v1::Step]) -> Result<Vec<v1::Step>, Status> {
        let mut messages = Vec::with_capacity(program.steps().len());
        for step in program.steps() {
            let mut message = program::encode(step);
            if let Op::Input(data) = &step.op
                && step.is_resident
            {
                message.vector_id = self.load(program.curve(), step, data, lost).await?;
            }
            messages.push(message);
        }
        Ok(messages)
    }

    fn copy_of(&self, data: &Data) -> Arc<RemoteCopy> {
        let new = || Ok::<_, Infallible>(RemoteCopy { id: Mutex::default(), connection: self.clone() });
        let Ok(copy) = data.attachment(self.attachment_key, new);
        copy
    }

    /// Returns the id of the worker's copy, which is made if there is none or if a `lost` step names it.
    async fn load(
        &self,
        curve: Curve,
        step: &Step,
        data: &Data,
        lost: &[v1::Step],
    ) -> Result<String, Status> {
        let copy = self.copy_of(data);
        let mut id = copy.id.lock().await;
        if let Some(vector_id) = id.take_if(|id| lost.iter().any(|step| step.vector_id == *id)) {
            self.client.clone().drop_vector(v1::DropVectorRequest { vector_id }).await?;
        }
        if let Some(id) = &*id {
            return Ok(id.clone());
        }
        let first = v1::LoadVectorRequest {
            curve: names::curve(curve).into(),
            kind: program::kind_name(step.kind).into(),
            length: step.len as u64,
            ..Default::default()
        };
        let chunks = values::chunks(curve, step.kind, step.len, data.clone());
        let rest = chunks.map(|data| v1::LoadVectorRequest { data, ..Default::default() });
        let messages = stream::iter([first].into_iter().chain(rest));
        let loaded = self.client.clone().load_vector(messages).await?.into_inner();
        *id = Some(loaded.vector_id.clone());
        Ok(loaded.vector_id)
    }

    async fn run_once(&self, program: &Program, steps: Vec<v1::Step>) -> Result<Results, Status> {
        let messages = run_requests(program, steps);
        let replies = self.client.clone().run_program(messages).await?.into_inner();
        receive_results(program, replies).await
    }
}

/// Returns the messages of `RunProgram`: the program, and then the inputs that name no copy.
fn run_requests(program: &Program, steps: Vec<v1::Step>) -> BoxStream<'static, v1::RunProgramRequest> {
    use run_program_request::Part;

    let curve = program.curve();
    let mut inputs = Vec::new();
    for (index, step) in program.steps().iter().enumerate() {
        if let Op::Input(data) = &step.op
            && steps[index].vector_id.is_empty()
        {
            let chunks = values::chunks(curve, step.kind, step.len, data.clone());
            inputs.push(chunks.map(move |data| Part::Input(v1::BufferChunk { buffer: index as u32, data })));
        }
    }
    let outputs = program.outputs().iter().map(|&id| id as u32).collect();
    let first = Part::Program(v1::Program { curve: names::curve(curve).into(), steps, outputs });
    let parts = [first].into_iter().chain(inputs.into_iter().flatten());
    Box::pin(stream::iter(parts.map(|part| v1::RunProgramRequest { part: Some(part) })))
}

/// Reads the outputs, which must have the shapes that the program gives them, and then the report.
async fn receive_results(
    program: &Program,
    mut replies: Streaming<v1::RunProgramResponse>,
) -> Result<Results, Status> {
    use run_program_response::Part;

    let mut decoders = Vec::new();
    for &id in program.outputs() {
        let step = &program.steps()[id];
        decoders.push(Decoder::new(program.curve(), step.kind, step.len));
    }
    loop {
        let reply = replies.message().await?;
        match reply.and_then(|reply| reply.part) {
            Some(Part::Output(chunk)) => {
                let Some(decoder) = decoders.get_mut(chunk.buffer as usize) else {
                    return Err(Status::internal("it sent an output too many"));
                };
                decoder.push(&chunk.data)?;
            }
            Some(Part::Report(report)) => {
                let outputs = decoders.into_iter().map(Decoder::finish).collect::<Result<_, _>>()?;
                return Ok((outputs, report));
            }
            None => return Err(Status::internal("it ended the call with no report")),
        }
    }
}
