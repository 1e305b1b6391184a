//! `proverd prove-batch`: makes a proof from the inputs on each line of a file.

use std::{path::PathBuf, pin::pin, sync::Arc};

use clap::Args;
use futures::StreamExt;
use proverd_proto::v1::{self, ErrorReason};
use proverd_runtime::WitnessForm;
use serde_json::json;
use tokio::sync::RwLock;

use crate::{
    cli::{
        backend::{CircuitArgument, Target},
        batch::{BatchFile, Content},
        exit::Exit,
        files::{Companions, WitnessFile},
        options::Options,
        print,
        progress::Bars,
    },
    convert::json,
    problem::{Problem, Result},
};

/// The arguments of `prove-batch`.
#[derive(Args)]
pub struct ProveBatch {
    /// A registered name, or a proving key with --wasm
    circuit: PathBuf,
    /// An input.json on each line, or an array of them; or - for the standard input
    file: PathBuf,
    #[command(flatten)]
    companions: Companions,
    /// How many proofs to have under way at a time
    #[arg(long, value_name = "N", default_value = "8", value_parser = clap::value_parser!(u16).range(1..=1024))]
    parallel: u16,
}

/// Makes the proofs of one batch.
struct Prover {
    target: Target,
    request: v1::ProveRequest,
    /// Shared by the proofs under way, and held alone by one that the others have crowded out.
    room: RwLock<()>,
}

impl Prover {
    async fn prove(&self, inputs: String) -> Result<v1::ProveResponse> {
        let source = Arc::new(inputs.into_bytes());
        let try_once = || {
            let witness = WitnessFile { form: WitnessForm::Inputs, source: source.clone() };
            self.target.backend.prove(self.request.clone(), witness, Bars::Hidden)
        };
        let shared = self.room.read().await;
        match try_once().await {
            Err(problem) if problem.reason == ErrorReason::Overloaded => drop(shared),
            result => return result,
        }
        let _alone = self.room.write().await;
        try_once().await
    }
}

/// What became of one line.
struct Line {
    number: u64,
    bytes: usize,
    proved: Result<v1::ProveResponse>,
}

/// Prints a line for each line, in order. A line that is refused does not stop the others.
pub async fn run(options: &Options, arguments: ProveBatch) -> Result<Exit> {
    let request = options.prove_request()?;
    let circuit = CircuitArgument::circuit(options, &arguments.circuit, &arguments.companions)?;
    let file = BatchFile::open(&arguments.file, Content::Inputs)?;
    let target = circuit.load(options).await?;
    let request = v1::ProveRequest { circuit: Some(target.circuit.clone()), ..request };
    let prover = Prover { target, request, room: RwLock::default() };

    let progress = file.progress.clone();
    progress.tick();
    let prove_line = async |line: Result<(u64, Result<String>)>| {
        let (number, inputs) = line?;
        let bytes = inputs.as_ref().map_or(0, String::len);
        let proved = async { prover.prove(inputs?).await }.await;
        Ok::<_, Problem>(Line { number, bytes, proved })
    };
    let mut lines = pin!(file.into_lines().map(prove_line).buffered(arguments.parallel.into()));

    let mut exit = Exit::Done;
    let mut done = 0;
    let mut has_warned = false;
    while let Some(line) = lines.next().await {
        let Line { number, bytes, proved } = line?;
        let fields = match proved {
            Ok(proved) => {
                if !has_warned {
                    progress.suspend(|| print::warnings(&proved.warnings));
                    has_warned = true;
                }
                let mut fields = json::proof(&proved)?;
                if options.json {
                    fields.push(("key_sha256", print::if_not_empty(&proved.key_sha256)));
                }
                fields
            }
            Err(problem) if is_about_the_line(&problem) => {
                exit = Exit::Refused;
                [vec![("line", json!(number))], json::problem(&problem)].concat()
            }
            Err(problem) => return Err(stopped_at(number, problem)),
        };
        progress.suspend(|| print::line(json::object(fields)))?;
        done += 1;
        progress.set_message(done.to_string());
        progress.inc(bytes as u64 + 1);
    }
    if done == 0 {
        let message = format!("{} is empty, so nothing was proved", arguments.file.display());
        return Err(Problem::new(ErrorReason::WrongFileKind, message));
    }
    Ok(exit)
}

/// Any other problem is with the circuit or the service, and every later line would meet it too.
fn is_about_the_line(problem: &Problem) -> bool {
    use ErrorReason::*;
    match problem.reason {
        InputMismatch | AssertionFailed | WitnessUnsatisfied | GeneratorOutOfMemory | GeneratorTimedOut => {
            true
        }
        Malformed | Truncated | OutOfRange | LimitExceeded | WrongFileKind => {
            matches!(problem.field.as_str(), "" | "input")
        }
        _ => false,
    }
}

fn stopped_at(number: u64, mut problem: Problem) -> Problem {
    problem.message = format!("nothing was proved from line {number} on: {problem}");
    problem.private_message = None;
    problem
}
