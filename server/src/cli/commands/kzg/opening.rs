//! What `kzg verify` and `kzg verify-batch` share: openings from hex, and the call that checks them.

use proverd_proto::v1::{self, kzg_opening::Claim};

use crate::{
    cli::{backend::Target, hex_values::unhex, options::Options},
    problem::{Problem, Result},
};

/// The claim that a polynomial has the value `y` at `z`.
pub fn evaluation(z: &str, y: &str) -> Result<Claim> {
    Ok(Claim::Evaluation(v1::KzgEvaluation { z: unhex(z, "z")?, y: unhex(y, "y")? }))
}

/// A commitment, what is claimed of it, and the proof of that.
pub fn opening(commitment: &str, claim: Option<Claim>, proof: &str) -> Result<v1::KzgOpening> {
    Ok(v1::KzgOpening { commitment: unhex(commitment, "commitment")?, claim, proof: unhex(proof, "proof")? })
}

/// Verifies openings in one request, and returns the answer to each.
pub async fn verify_openings(
    options: &Options,
    setup: &Target,
    items: Vec<v1::KzgOpening>,
) -> Result<Vec<Result<v1::VerifyResponse>>> {
    let request = v1::VerifyOpeningsRequest {
        setup: Some(setup.circuit.clone()),
        items,
        device_kind: options.device_kind()?.into(),
    };
    let response = setup.backend.verify_openings(request).await?;
    let answers = response.results.into_iter().map(proverd_client::verdict_of);
    Ok(answers.map(|answer| answer.map_err(Problem::from)).collect())
}
