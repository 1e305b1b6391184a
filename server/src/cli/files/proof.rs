//! The pair of files that hold a proof and its public signals.

use std::path::Path;

use proverd_proto::v1;
use proverd_protocols::{
    ProofJson,
    formats::text,
    limits::{MAX_PROOF_JSON_BYTES, MAX_PUBLIC_JSON_BYTES},
};

use super::{
    input::read_head,
    output::Output,
    problems::{json_needs_stdout, unusable},
};
use crate::{
    cli::{options::Options, print},
    convert,
    problem::Result,
};

/// The bytes of both files, in any format. A file over its limit is cut off one byte past it.
pub struct ProofFiles {
    pub proof: Vec<u8>,
    pub public: Vec<u8>,
}

impl ProofFiles {
    /// Reads the proof, and then the public signals.
    pub fn read(proof: &Path, public: &Path) -> Result<Self> {
        let proof = read_head(proof, MAX_PROOF_JSON_BYTES)?;
        let public = read_head(public, MAX_PUBLIC_JSON_BYTES)?;
        Ok(Self { proof, public })
    }

    /// The files as snarkjs's JSON.
    pub fn to_json(&self) -> Result<ProofJson> {
        let proof = text::decode(&self.proof, "proof", MAX_PROOF_JSON_BYTES)?;
        let public = text::decode(&self.public, "public", MAX_PUBLIC_JSON_BYTES)?;
        Ok(ProofJson { proof, public })
    }
}

/// Where a proof and its public signals are written.
pub struct ProofOutputs {
    proof: Output,
    public: Output,
}

impl ProofOutputs {
    /// Prepares both outputs, if both were named.
    pub fn new(options: &Options, proof: Option<&Path>, public: Option<&Path>) -> Result<Option<Self>> {
        let Some((proof_path, public_path)) = proof.zip(public) else { return Ok(None) };
        let proof = Output::new(proof_path)?;
        let public = Output::new(public_path)?;
        if proof.shares_its_file_with(&public) {
            return Err(unusable(proof_path, "the proof and the public signals need a file each"));
        }
        if options.json && (proof.is_standard_output() || public.is_standard_output()) {
            return Err(json_needs_stdout());
        }
        Ok(Some(Self { proof, public }))
    }

    /// Refuses to write either output over the inputs.
    pub fn check_spares_inputs(&self, inputs: &Path) -> Result<()> {
        self.proof.check_spares_inputs(inputs)?;
        self.public.check_spares_inputs(inputs)
    }

    /// Writes the drafts, which [`Self::keep`] moves into place.
    fn write(&self, response: &v1::ProveResponse) -> Result<()> {
        let data = convert::proof_data(response.proof.clone())?;
        let [proof, public] = data.files();
        self.proof.write(proof)?;
        self.public.write(public)
    }

    /// Moves both files into place. The proof comes last, since its presence is what scripts look for.
    fn keep(self) -> Result<()> {
        self.public.keep()?;
        self.proof.keep()
    }
}

/// Prints a proof's warnings, and writes it to the outputs if there are any.
///
/// `report` prints the command's result. The files appear only after it, so that a failure leaves none.
pub fn deliver_proof(
    outputs: Option<ProofOutputs>,
    response: &v1::ProveResponse,
    report: impl FnOnce() -> Result<()>,
) -> Result<()> {
    print::warnings(&response.warnings);
    let Some(outputs) = outputs else { return report() };
    outputs.write(response)?;
    report()?;
    outputs.keep()
}
