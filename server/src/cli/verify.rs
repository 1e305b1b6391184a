use proverd_proto::v1::{self, ErrorReason, Verdict, proof::Encoding};

use super::{
    Exit, Place,
    args::{Options, Verify},
    client::patiently,
    files, print,
};
use crate::problem::{Problem, Result};

pub async fn run(options: &Options, arguments: Verify) -> Result<Exit> {
    let json = files::read_proof(&arguments.proof, &arguments.public)?;
    let encoding = Encoding::Snarkjs(v1::SnarkjsProof { proof_json: json.proof, public_json: json.public });
    let proof = Some(v1::Proof { encoding: Some(encoding) });
    let mut request = v1::VerifyRequest { circuit: None, proof, device_kind: options.device_kind()? };
    let response = match Place::find(options, &arguments.circuit, None, false).await? {
        Place::InProcess(workshop, circuit) => workshop.verify(&circuit, request).await?,
        Place::Daemon(client, circuit) => {
            request.circuit = Some(circuit);
            patiently(async || Ok(client.verifier().verify(request.clone()).await?.into_inner())).await?
        }
    };
    let exit = match response.verdict() {
        Verdict::Valid => Exit::Done,
        Verdict::Invalid => Exit::Invalid,
        Verdict::Unspecified => {
            return Err(Problem::new(ErrorReason::DeviceFault, "the daemon gave no verdict"));
        }
    };
    print::warnings(&response.warnings);
    print::verdict(options, &response)?;
    Ok(exit)
}
