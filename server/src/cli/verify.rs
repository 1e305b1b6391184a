use std::{cell::Cell, sync::Arc};

use futures::future::join_all;
use proverd_proto::v1::{self, circuit_ref::Reference, verify_result::Outcome};
use proverd_protocols::{
    Format, ProofData, System,
    formats::{calldata, lines},
    kzg,
};
use proverd_scheduler::Sender;

use super::{
    Exit, Place,
    args::{Companions, Options, Verify, VerifyBatch},
    client::patiently,
    files,
    lines::{Lines, exit_for, no_verdict},
    print,
};
use crate::{convert, problem::Result};

/// The format that binary proofs are in, which is the key's unless one is given; and the key's system.
async fn dialect(options: &Options, place: &Place) -> Result<(Format, System)> {
    let files = match place {
        Place::InProcess(_, circuit) => return Ok((options.format(), circuit.key.info.system)),
        Place::Daemon(client, circuit) => match circuit.reference.clone() {
            Some(Reference::Name(name)) => {
                client.circuits().get_circuit(v1::GetCircuitRequest { name }).await?.into_inner().files
            }
            Some(Reference::Files(files)) => Some(files),
            None => None,
        },
    };
    let files = files.unwrap_or_default();
    options.check_curve(convert::given_curve(files.curve)?)?;
    let system = convert::given_system(files.system)?;
    if system == Some(System::Kzg) {
        return Err(kzg::setup_instead_of_key().into());
    }
    if let Some((found, given)) = system.zip(options.system()).filter(|(found, given)| found != given) {
        return Err(found.instead_of("key", given).into());
    }
    let format = if options.names_format() { options.format() } else { convert::given_format(files.format)? };
    Ok((format, system.unwrap_or_default()))
}

fn request(place: &Place, device_kind: i32, data: ProofData) -> v1::VerifyRequest {
    let circuit = if let Place::Daemon(_, circuit) = place { Some(circuit.clone()) } else { None };
    v1::VerifyRequest { circuit, proof: Some(convert::proof(data)), device_kind }
}

pub async fn run(options: &Options, arguments: Verify) -> Result<Exit> {
    let calldata = arguments
        .calldata
        .map(|path| files::read_text(&path, "calldata", "hex", files::MAX_CALLDATA_BYTES))
        .transpose()?;
    let pair =
        arguments.proof.zip(arguments.public).map(|(proof, public)| files::read_proof_files(&proof, &public));
    let ([proof, public], device_kind) = (pair.transpose()?.unwrap_or_default(), options.device_kind()?);
    let place = Place::find(options, &arguments.circuit, &Companions::default(), false).await?;
    let data = match calldata {
        Some(text) => ProofData::Evm(calldata::from_text(&text, dialect(options, &place).await?.1)?),
        None if lines::is_json(&proof) && options.curve.is_none() && options.system().is_none() => {
            lines::from_files(Format::Snarkjs, proof, public)?
        }
        None => lines::from_files(dialect(options, &place).await?.0, proof, public)?,
    };
    let request = request(&place, device_kind, data);
    let response = match &place {
        Place::InProcess(workshop, circuit) => workshop.verify(Sender::LOCAL, circuit, request).await?,
        Place::Daemon(client, _) => {
            patiently(async || Ok(client.verifier().verify(request.clone()).await?.into_inner())).await?
        }
    };
    let exit = exit_for(response.verdict())?;
    print::warnings(&response.warnings);
    print::verdict(options, &response)?;
    Ok(exit)
}

pub async fn run_batch(options: &Options, arguments: VerifyBatch) -> Result<Exit> {
    let (place, device_kind) = (
        Place::find(options, &arguments.circuit, &Companions::default(), false).await?,
        options.device_kind()?,
    );
    let ((format, system), has_warned) = (dialect(options, &place).await?, Cell::new(false));
    let check = async |proofs: Vec<ProofData>| {
        let requests = proofs.into_iter().map(|data| request(&place, device_kind, data)).collect();
        let verdicts = verify_all(&place, requests).await?.into_iter().map(|response| {
            let response = response?;
            if !has_warned.replace(true) {
                print::warnings(&response.warnings);
            }
            Ok(response.verdict())
        });
        Ok(verdicts.collect())
    };
    Lines::open(&arguments.file)?
        .answer(options, move |line| Ok(lines::from_line(format, system, line)?), check)
        .await
}

async fn verify_all(
    place: &Place,
    requests: Vec<v1::VerifyRequest>,
) -> Result<Vec<Result<v1::VerifyResponse>>> {
    match place {
        Place::InProcess(workshop, circuit) => {
            let requests = requests.into_iter().map(|request| (Ok(Arc::clone(circuit)), request)).collect();
            Ok(join_all(workshop.verify_all(Sender::LOCAL, requests).await).await)
        }
        Place::Daemon(client, _) => {
            let request = v1::BatchVerifyRequest { requests };
            let response =
                patiently(async || Ok(client.verifier().batch_verify(request.clone()).await?.into_inner()))
                    .await?;
            Ok(response.results.into_iter().map(response_of).collect())
        }
    }
}

pub fn response_of(result: v1::VerifyResult) -> Result<v1::VerifyResponse> {
    match result.outcome {
        Some(Outcome::Response(response)) => Ok(response),
        Some(Outcome::Problem(problem)) => Err(problem.into()),
        None => Err(no_verdict()),
    }
}
