use std::{cell::Cell, sync::Arc};

use futures::future::join_all;
use proverd_proto::v1::{self, circuit_ref::Reference, verify_result::Outcome};
use proverd_protocols::{
    Format, ProofData,
    formats::{calldata, lines},
};
use proverd_scheduler::Sender;

use super::{
    Exit, Place,
    args::{Options, Verify, VerifyBatch},
    client::patiently,
    files,
    lines::{Lines, exit_for, no_verdict},
    print,
};
use crate::{convert, problem::Result};

/// The format that binary proofs are in: the one given, or that of a registered circuit's key.
async fn proof_format(options: &Options, place: &Place) -> Result<Format> {
    let Place::Daemon(client, v1::CircuitRef { reference: Some(Reference::Name(name)) }) = place else {
        return Ok(options.format());
    };
    let circuit =
        client.circuits().get_circuit(v1::GetCircuitRequest { name: name.clone() }).await?.into_inner();
    let files = circuit.files.unwrap_or_default();
    options.check_curve(convert::given_curve(files.curve)?)?;
    if options.names_format() { Ok(options.format()) } else { convert::given_format(files.format) }
}

fn request(place: &Place, device_kind: i32, data: ProofData) -> v1::VerifyRequest {
    let circuit = if let Place::Daemon(_, circuit) = place { Some(circuit.clone()) } else { None };
    v1::VerifyRequest { circuit, proof: Some(convert::proof(data)), device_kind }
}

pub async fn run(options: &Options, arguments: Verify) -> Result<Exit> {
    let calldata = arguments
        .calldata
        .map(|path| files::read_text(&path, "calldata", files::MAX_CALLDATA_BYTES))
        .transpose()?;
    let pair =
        arguments.proof.zip(arguments.public).map(|(proof, public)| files::read_proof_files(&proof, &public));
    let ([proof, public], device_kind) = (pair.transpose()?.unwrap_or_default(), options.device_kind()?);
    let place = Place::find(options, &arguments.circuit, None, false).await?;
    let data = match calldata {
        Some(text) => ProofData::Evm(calldata::from_text(&text)?),
        None if lines::is_json(&proof) && options.curve.is_none() => {
            lines::from_files(Format::Snarkjs, proof, public)?
        }
        None => lines::from_files(proof_format(options, &place).await?, proof, public)?,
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
    let (place, device_kind) =
        (Place::find(options, &arguments.circuit, None, false).await?, options.device_kind()?);
    let (format, has_warned) = (proof_format(options, &place).await?, Cell::new(false));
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
        .answer(options, move |line| Ok(lines::from_line(format, line)?), check)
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
            let results = response.results.into_iter().map(|result| match result.outcome {
                Some(Outcome::Response(response)) => Ok(response),
                Some(Outcome::Problem(problem)) => Err(problem.into()),
                None => Err(no_verdict()),
            });
            Ok(results.collect())
        }
    }
}
