use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use proverd_proto::v1::{
    self, ErrorReason, UploadKind, stream_prove_request::Part, stream_prove_response::Event,
    submit_job_request::Work, witness::Source as WitnessSource,
};
use proverd_protocols::{Format, Source};
use proverd_scheduler::now;

use super::{
    Place,
    args::{Options, Prove},
    client::{Client, MAX_INLINE_BYTES, Sending, patiently},
    files::{self, ProofOutputs},
    job, print,
};
use crate::{
    convert,
    problem::{Problem, Result},
    workshop::{Form, ProveOptions, Witness},
};

pub async fn run(options: &Options, arguments: Prove) -> Result<()> {
    let is_job = arguments.detach
        || arguments.request_id.is_some()
        || arguments.priority.is_some()
        || arguments.deadline.is_some();
    let mut request = v1::ProveRequest { device_kind: options.device_kind()?, ..Default::default() };
    if options.names_format() {
        request.set_encoding(match options.format() {
            Format::Snarkjs => v1::ProofEncoding::Snarkjs,
            Format::Arkworks => v1::ProofEncoding::Arkworks,
            Format::Gnark => return Err(Problem::unsupported("format", "making gnark's proofs")),
            Format::Eip4844 => return Err(proverd_protocols::kzg::setup_instead_of_key().into()),
        });
    }
    let (form, witness) = files::open_witness(&arguments.witness)?;
    let place = Place::find(options, &arguments.circuit, &arguments.companions, is_job).await?;
    let outputs = ProofOutputs::new(options, arguments.proof.as_deref(), arguments.public.as_deref())?;
    outputs.as_ref().map_or(Ok(()), |outputs| outputs.spare(&arguments.witness))?;
    let response = match place {
        Place::InProcess(workshop, circuit) => {
            match form {
                Form::Wtns => circuit.key.info.check_witness_header(&*witness)?,
                Form::Inputs => _ = circuit.require_generator()?,
            }
            let bar = print::phase_bar();
            let on_phase = Box::new(move |phase| print::show_phase(&bar, phase));
            workshop
                .prove(
                    &circuit,
                    Witness::in_memory(form, witness, None),
                    &ProveOptions::of(&request, None)?,
                    on_phase,
                )
                .await?
        }
        Place::Daemon(client, circuit) => {
            request.circuit = Some(circuit);
            if !is_job {
                patiently(async || in_one_call(&client, request.clone(), form, &witness).await).await?
            } else {
                let job = submit(&client, request, form, &witness, &arguments).await?;
                if arguments.detach {
                    return if options.json { print::job(options, &job) } else { print::line(job.id) };
                }
                job::proof_of(job::wait(&client, job.id).await?)?
            }
        }
    };
    print::warnings(&response.warnings);
    let drafts = outputs.map(|outputs| outputs.write(&response)).transpose()?;
    print::proved(options, &response)?;
    drafts.map_or(Ok(()), ProofOutputs::keep)
}

pub async fn in_one_call(
    client: &Client,
    request: v1::ProveRequest,
    form: Form,
    witness: &Arc<dyn Source>,
) -> Result<v1::ProveResponse> {
    let sending = Sending::new(witness);
    let chunks = sending.chunks(0, print::bytes_bar("sending the witness".into(), witness.size()));
    let parts = stream::iter([Part::Request(request)]).chain(chunks.map(if form == Form::Wtns {
        Part::WtnsChunk
    } else {
        Part::InputJsonChunk
    }));
    let call = async {
        let mut events = client
            .prover()
            .stream_prove(parts.map(|part| v1::StreamProveRequest { part: Some(part) }))
            .await?;
        let (mut bar, mut result) = (None, None);
        while let Some(message) = events.get_mut().message().await? {
            match message.event {
                Some(Event::Phase(phase)) => print::show_phase(
                    bar.get_or_insert_with(print::phase_bar),
                    phase.try_into().unwrap_or_default(),
                ),
                Some(Event::Result(response)) => result = Some(response),
                None => {}
            }
        }
        result
            .ok_or_else(|| Problem::new(ErrorReason::DeviceFault, "the daemon ended the call with no proof"))
    };
    sending.explain(call.await)
}

async fn submit(
    client: &Client,
    mut request: v1::ProveRequest,
    form: Form,
    witness: &Arc<dyn Source>,
    arguments: &Prove,
) -> Result<v1::Job> {
    let (source, upload_id) = if witness.size() <= MAX_INLINE_BYTES {
        let bytes = witness.head(MAX_INLINE_BYTES).map_err(proverd_protocols::Error::from)?;
        match form {
            Form::Wtns => (WitnessSource::Wtns(bytes.into()), None),
            Form::Inputs => (WitnessSource::InputJson(String::from_utf8_lossy(&bytes).into()), None),
        }
    } else {
        let id = client.upload("witness", UploadKind::Witness, witness).await?.id;
        let source =
            if form == Form::Wtns { WitnessSource::WtnsUploadId } else { WitnessSource::InputJsonUploadId };
        (source(id.clone()), Some(id))
    };
    request.witness = Some(v1::Witness { source: Some(source) });
    let a_century = Duration::from_secs(100 * 365 * 86_400);
    let submission = v1::SubmitJobRequest {
        request_id: arguments.request_id.clone().unwrap_or_default(),
        priority: arguments.priority.unwrap_or(0),
        deadline: arguments
            .deadline
            .map(|within| convert::timestamp(now() + within.min(a_century).as_millis() as i64)),
        work: Some(Work::Prove(request)),
    };
    let result =
        patiently(async || Ok(client.jobs().submit_job(submission.clone()).await?.into_inner())).await;
    if let Some(upload_id) = upload_id.filter(|_| result.is_err() || arguments.request_id.is_some()) {
        // The daemon refuses this if a job did take the witness, and otherwise would erase it later.
        let _ = client.circuits().delete_upload(v1::DeleteUploadRequest { upload_id }).await;
    }
    result
}
