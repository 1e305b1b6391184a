//! `proverd prove`: makes a proof, in one call or as a durable job.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use proverd_client::JobOptions;
use proverd_proto::v1;

use crate::{
    cli::{
        backend::CircuitArgument,
        files::{self, Companions, ProofOutputs, WitnessFile},
        options::Options,
        print,
        progress::Bars,
        remote::{self, Upload},
    },
    problem::Result,
};

/// The arguments of `prove`.
#[derive(Args)]
pub struct Prove {
    /// A registered name, a .zkey, or a proving key of arkworks or gnark
    circuit: PathBuf,
    /// A .wtns file, or an input.json for a circuit with a witness generator
    witness: PathBuf,
    /// Where to write the proof
    #[arg(required_unless_present = "detach")]
    proof: Option<PathBuf>,
    /// Where to write the public signals
    #[arg(required_unless_present = "detach")]
    public: Option<PathBuf>,
    #[command(flatten)]
    companions: Companions,
    /// Submit a durable job, print its id, and do not wait
    #[arg(long, conflicts_with_all = ["proof", "public"], help_heading = "As a job")]
    detach: bool,
    /// Makes the command safe to repeat: the same id gives the same job
    #[arg(long, value_name = "ID", help_heading = "As a job")]
    request_id: Option<String>,
    /// From -1000 to 1000; higher runs first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "As a job")]
    priority: Option<i32>,
    /// Fail the job if it has not ended within this time, such as 10m
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "As a job")]
    deadline: Option<Duration>,
}

impl Prove {
    /// Any flag of a job makes the proof one.
    fn is_job(&self) -> bool {
        self.detach || self.request_id.is_some() || self.priority.is_some() || self.deadline.is_some()
    }

    fn job_options(&self) -> JobOptions {
        JobOptions {
            request_id: self.request_id.clone(),
            priority: self.priority.unwrap_or(0),
            deadline: self.deadline,
        }
    }

    /// With `--detach` there are none.
    fn outputs(&self, options: &Options) -> Result<Option<ProofOutputs>> {
        let outputs = ProofOutputs::new(options, self.proof.as_deref(), self.public.as_deref())?;
        if let Some(outputs) = &outputs {
            outputs.check_spares_inputs(&self.witness)?;
        }
        Ok(outputs)
    }
}

/// Writes a proof and its public signals, or with `--detach` prints the id of the job that will make them.
pub async fn run(options: &Options, arguments: Prove) -> Result<()> {
    let mut request = options.prove_request()?;
    let witness = WitnessFile::open(&arguments.witness)?;
    let circuit = CircuitArgument::circuit(options, &arguments.circuit, &arguments.companions)?;
    if arguments.is_job() {
        return prove_as_job(options, &arguments, circuit, request, witness).await;
    }

    let target = circuit.load(options).await?;
    let outputs = arguments.outputs(options)?;
    request.circuit = Some(target.circuit);
    let response = target.backend.prove(request, witness, Bars::Shown).await?;
    // A proving key's memory is given back before the outputs, which may wait for a pipe.
    drop(target.backend);
    files::deliver_proof(outputs, &response, || print::proved(options, &response))
}

async fn prove_as_job(
    options: &Options,
    arguments: &Prove,
    circuit: CircuitArgument<'_>,
    mut request: v1::ProveRequest,
    witness: WitnessFile,
) -> Result<()> {
    let target = circuit.load_on_daemon(options).await?;
    let outputs = arguments.outputs(options)?;
    request.circuit = Some(target.circuit);
    let client = target.backend;
    let format = remote::witness_format(witness.form);
    let on_upload = remote::upload_progress("witness");
    let job = client
        .submit_proof(request, format, Upload(witness.source), arguments.job_options(), on_upload)
        .await?;
    if arguments.detach {
        return print::submitted_job(options, &job);
    }
    let job = remote::wait_for_job(&client, &job.id).await?;
    let response = proverd_client::proof_of(job)?;
    files::deliver_proof(outputs, &response, || print::proved(options, &response))
}
