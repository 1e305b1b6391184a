//! `proverd verify`: gives the verdict on one proof.

use std::path::PathBuf;

use clap::Args;
use proverd_proto::v1;
use proverd_protocols::{
    ProofData, Receipt,
    formats::{calldata, lines},
    limits::{MAX_PUBLIC_JSON_BYTES, MAX_RECEIPT_BYTES},
};

use super::dialect::dialect_of;
use crate::{
    cli::{
        backend::{CircuitArgument, Target},
        exit::Exit,
        files::{self, Companions, ProofFiles},
        options::Options,
        print,
    },
    convert,
    problem::{Problem, Result},
};

/// Calldata is mostly public signals, so it has their limit.
const MAX_CALLDATA_BYTES: u64 = MAX_PUBLIC_JSON_BYTES;

/// The arguments of `verify`.
#[derive(Args)]
pub struct Verify {
    /// A registered name, or a verifying or proving key
    circuit: PathBuf,
    #[arg(required_unless_present_any = ["calldata", "receipt"])]
    public: Option<PathBuf>,
    proof: Option<PathBuf>,
    /// In place of those two: a Solidity verifier's arguments, or the hex of a call to it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["public", "proof"])]
    calldata: Option<PathBuf>,
    /// In place of those two: a receipt of SP1 or RISC Zero, in JSON
    #[arg(long, value_name = "FILE", conflicts_with_all = ["public", "proof", "calldata"])]
    receipt: Option<PathBuf>,
}

/// A proof that has been read, and cannot be parsed until its key is known.
enum GivenProof {
    Calldata(String),
    Files(ProofFiles),
    Receipt(Receipt),
}

impl GivenProof {
    fn read(arguments: &Verify) -> Result<Self> {
        if let Some(path) = &arguments.receipt {
            let file = files::read_head(path, MAX_RECEIPT_BYTES)?;
            return Ok(Self::Receipt(lines::from_receipt_file(&file)?));
        }
        match (&arguments.calldata, &arguments.proof, &arguments.public) {
            (Some(path), ..) => {
                Ok(Self::Calldata(files::read_text(path, "calldata", "hex", MAX_CALLDATA_BYTES)?))
            }
            (None, Some(proof), Some(public)) => Ok(Self::Files(ProofFiles::read(proof, public)?)),
            (None, ..) => Err(Problem::bad_request(
                "proof",
                "give both <PUBLIC> and <PROOF>; one file alone goes after --receipt or --calldata",
            )),
        }
    }

    async fn parse(self, options: &Options, target: &Target) -> Result<ProofData> {
        // JSON says what it is, which saves a call to the daemon unless there are flags to check.
        let has_flags_to_check = options.curve.is_some() || options.system.is_some();
        if let Self::Files(files) = &self
            && lines::are_json_files(&files.proof, &files.public)
            && !has_flags_to_check
        {
            return Ok(lines::from_json_files(&files.proof, &files.public)?);
        }
        let key = dialect_of(options, target).await?;
        Ok(match self {
            Self::Calldata(text) => calldata::from_text(&text, key)?,
            Self::Files(ProofFiles { proof, public }) => lines::from_files(key, proof, public)?,
            Self::Receipt(receipt) => ProofData::Receipt(receipt),
        })
    }
}

/// Prints the verdict, and returns its exit status.
pub async fn run(options: &Options, arguments: Verify) -> Result<Exit> {
    let proof = GivenProof::read(&arguments)?;
    let device_kind = options.device_kind()?;
    let circuit = CircuitArgument::circuit(options, &arguments.circuit, &Companions::default())?;
    let target = circuit.load(options).await?;
    let proof = proof.parse(options, &target).await?;

    let request = v1::VerifyRequest {
        circuit: Some(target.circuit),
        proof: Some(convert::proof(proof)),
        device_kind: device_kind.into(),
    };
    let response = target.backend.verify(request).await?;
    let exit = Exit::for_verdict(response.verdict())?;
    print::warnings(&response.warnings);
    print::verdict(options, &response)?;
    Ok(exit)
}
