//! A worker as a device. Nothing that it sends is taken on trust but the values of its results.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures::stream;
use parking_lot::RwLock;
use proverd_engine::{
    Cancel, Cancelled, Curve, Data, Device, DeviceInfo, DeviceKind, Engine, EngineError, Link, Op, Operator,
    Outcome, Pending, Program, Ran, Report, Step,
};
use proverd_proto::v1::{self, engine_client::EngineClient, run_program_request::Part, run_program_response};
use tokio::{runtime::Handle, sync::Mutex};
use tonic::{
    Code, Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::Channel,
};

use crate::{
    names, program, tensor_cost,
    values::{self, Decoder},
};

const CANCEL_POLL: Duration = Duration::from_millis(20);
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
/// A first guess for a data centre's network, with the encoding at both ends.
const LINK: Link =
    Link { latency: Duration::from_millis(1), bytes_per_second: 250e6, reconfiguration: Duration::ZERO };

/// Puts a token, if there is one, on each call.
#[derive(Clone, Default)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Bearer {
    /// `None` if the token is not printable ASCII.
    pub fn new(token: &str) -> Option<Self> {
        let mut value: AsciiMetadataValue =
            format!("Bearer {token}").parse().ok().filter(|_| token.is_ascii())?;
        value.set_sensitive(true);
        Some(Self(Some(value)))
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(value) = &self.0 {
            request.metadata_mut().insert("authorization", value.clone());
        }
        Ok(request)
    }
}

#[derive(Clone)]
struct Connection {
    client: EngineClient<InterceptedService<Channel, Bearer>>,
    runtime: Handle,
    /// Tells this device's attachments from another's.
    number: u64,
}

/// The worker's copy of a resident vector, attached to the original.
struct Copy {
    id: Mutex<Option<String>>,
    connection: Connection,
}

impl Drop for Copy {
    fn drop(&mut self) {
        if let Some(vector_id) = self.id.get_mut().take() {
            let mut client = self.connection.client.clone();
            // If this fails, the worker forgets the vector once it needs the room.
            self.connection
                .runtime
                .spawn(async move { client.drop_vector(v1::DropVectorRequest { vector_id }).await });
        }
    }
}

pub struct Remote {
    connection: Connection,
    address: String,
    /// Empty until the worker has answered.
    description: RwLock<v1::Device>,
    model: Box<dyn Fn(&Program) -> Duration + Send + Sync>,
}

fn fault(status: Status) -> EngineError {
    if status.code() == Code::ResourceExhausted {
        return EngineError::Busy;
    }
    let cause = std::iter::successors(std::error::Error::source(&status), |&cause| cause.source()).last();
    let said: String = cause.map_or_else(|| status.message().into(), ToString::to_string);
    EngineError::Fault(format!("{:?}: {}", status.code(), printable(&said)))
}

/// A worker's words go into logs and tables.
fn printable(text: &str) -> String {
    text.chars().filter(|c| !c.is_control()).take(200).collect()
}

impl Remote {
    /// `model` gives the first costs of a worker that states no speed. This must be called in a runtime.
    pub fn new(
        channel: Channel,
        bearer: Bearer,
        address: String,
        model: impl Fn(&Program) -> Duration + Send + Sync + 'static,
    ) -> Self {
        static DEVICES: AtomicU64 = AtomicU64::new(0);
        let (client, number) =
            (EngineClient::with_interceptor(channel, bearer), DEVICES.fetch_add(1, Ordering::Relaxed));
        let connection = Connection { client, runtime: Handle::current(), number };
        Self { connection, address, description: RwLock::default(), model: Box::new(model) }
    }
}

impl Connection {
    fn copy_of(&self, data: &Data) -> Arc<Copy> {
        let new = || Ok::<_, Infallible>(Copy { id: Mutex::default(), connection: self.clone() });
        let Ok(copy) = data.attachment(self.number, new);
        copy
    }

    /// The id of the worker's copy, which is made if there is none or if it is among the `lost`.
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
        let (kind, length) = (program::kind_name(step.kind), step.len as u64);
        let first =
            v1::LoadVectorRequest { curve: names::curve(curve).into(), kind, length, ..Default::default() };
        let chunks = values::chunks(curve, step.kind, step.len, data.clone());
        let messages = [first]
            .into_iter()
            .chain(chunks.map(|data| v1::LoadVectorRequest { data, ..Default::default() }));
        let loaded = self.client.clone().load_vector(stream::iter(messages)).await?.into_inner();
        Ok(id.insert(loaded.vector_id).clone())
    }

    /// The worker may have restarted, or needed the room of a vector. The last try keeps nothing there.
    async fn run(&self, program: &Program) -> Result<(Vec<Data>, v1::ProgramReport), Status> {
        let mut lost = Vec::new();
        for _ in 0..2 {
            let mut steps: Vec<_> = program.steps().iter().map(program::encode).collect();
            for (message, step) in steps.iter_mut().zip(program.steps()) {
                if let (Op::Input(data), true) = (&step.op, step.is_resident) {
                    message.vector_id = self.load(program.curve(), step, data, &lost).await?;
                }
            }
            match self.run_as(program, steps.clone()).await {
                Err(status) if status.code() == Code::NotFound => lost = steps,
                result => return result,
            }
        }
        self.run_as(program, program.steps().iter().map(program::encode).collect()).await
    }

    async fn run_as(
        &self,
        program: &Program,
        steps: Vec<v1::Step>,
    ) -> Result<(Vec<Data>, v1::ProgramReport), Status> {
        let (curve, mut inputs) = (program.curve(), Vec::new());
        for ((step, message), buffer) in program.steps().iter().zip(&steps).zip(0..) {
            if let (Op::Input(data), "") = (&step.op, &*message.vector_id) {
                let chunks = values::chunks(curve, step.kind, step.len, data.clone());
                inputs.push(chunks.map(move |data| Part::Input(v1::BufferChunk { buffer, data })));
            }
        }
        let outputs = program.outputs().iter().map(|&id| id as u32).collect();
        let first = Part::Program(v1::Program { curve: names::curve(curve).into(), steps, outputs });
        let parts = [first]
            .into_iter()
            .chain(inputs.into_iter().flatten())
            .map(|part| v1::RunProgramRequest { part: Some(part) });
        let parts: stream::BoxStream<_> = Box::pin(stream::iter(parts));
        let mut replies = self.client.clone().run_program(parts).await?.into_inner();

        let output_steps = program.outputs().iter().map(|&id| &program.steps()[id]);
        let mut decoders: Vec<_> =
            output_steps.map(|step| Decoder::new(curve, step.kind, step.len)).collect();
        loop {
            match replies.message().await?.and_then(|reply| reply.part) {
                Some(run_program_response::Part::Output(chunk)) => {
                    let decoder = decoders.get_mut(chunk.buffer as usize);
                    decoder
                        .ok_or_else(|| Status::internal("it sent an output too many"))?
                        .push(&chunk.data)?;
                }
                Some(run_program_response::Part::Report(report)) => {
                    return Ok((
                        decoders.into_iter().map(Decoder::finish).collect::<Result<_, _>>()?,
                        report,
                    ));
                }
                None => return Err(Status::internal("it ended the call with no report")),
            }
        }
    }
}

impl Engine for Remote {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let (connection, cancel, kind) = (self.connection.clone(), cancel.clone(), self.info().kind);
        Pending::spawn(move || {
            let cancelled = async {
                while cancel.check().is_ok() {
                    tokio::time::sleep(CANCEL_POLL).await;
                }
            };
            let (outputs, report) = connection.runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = cancelled => Err(Cancelled.into()),
                    result = connection.run(&program) => result.map_err(fault),
                }
            })?;
            let elapsed = report.elapsed.and_then(|elapsed| elapsed.try_into().ok()).unwrap_or_default();
            let clock =
                |operator: Operator| Some((operator, names::clocked(report.clocks.get(operator.name())?)));
            let ran = Ran {
                clocked: program.operators().filter_map(clock).collect(),
                ..Ran::all_on(kind, &program)
            };
            Ok(Outcome { outputs, report: Report { elapsed, ..Report::of(ran) } })
        })
    }
}

impl Device for Remote {
    fn info(&self) -> DeviceInfo {
        let said = self.description.read();
        DeviceInfo {
            kind: names::device_kind_named(said.kind()).unwrap_or(DeviceKind::Cpu),
            description: [&*self.address, &printable(&said.description)].join(" ").trim_end().into(),
            memory_bytes: Some(said.memory_bytes),
        }
    }

    fn supports(&self, curve: Curve, operator: Operator) -> bool {
        let said = self.description.read();
        let mut on_curve =
            said.capabilities.iter().filter(|capability| capability.curve() == names::curve(curve));
        !operator.is_local()
            && on_curve.any(|capability| capability.operators.iter().any(|name| name == operator.name()))
    }

    fn cost(&self, program: &Program) -> Duration {
        match self.description.read().multiplications_per_second {
            speed if speed > 0.0 => tensor_cost::at(speed, program),
            _ => (self.model)(program),
        }
    }

    fn link(&self) -> Link {
        LINK
    }

    fn holds(&self, input: &Data) -> bool {
        // One that is being loaded will be there in time.
        self.connection.copy_of(input).id.try_lock().map_or(true, |id| id.is_some())
    }

    fn reopen(&self) -> Result<(), EngineError> {
        let (mut client, runtime) = (self.connection.client.clone(), &self.connection.runtime);
        let said = runtime.block_on(async {
            tokio::time::timeout(DESCRIBE_TIMEOUT, client.describe_engine(v1::DescribeEngineRequest {})).await
        });
        let said = said
            .unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer")))
            .map_err(fault)?
            .into_inner();
        if names::device_kind_named(said.kind()).is_none() {
            return Err(EngineError::Fault("its kind is not one that this daemon knows".into()));
        }
        *self.description.write() = said;
        Ok(())
    }
}
