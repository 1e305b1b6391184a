//! Proofs, the options and phases of making one, and verdicts.

use proverd_proto::v1::{self, circuit_ref::Reference, proof::Encoding, verify_result::Outcome};
use proverd_protocols::{BinaryProof, Phase as WorkPhase, ProofData, ProofEncoding, ProofJson, Zkvm};
use proverd_runtime::{Circuit, Listener, Phase, ProveOptions, Verdict};

use super::{
    circuits::{given_commitment_hash, key_sha256, warnings},
    fields::{known, pin},
    receipts::{given_receipt, receipt},
    runs::ran,
};
use crate::problem::{Problem, Result};

/// Writes a proof with its public signals.
pub fn proof(data: ProofData) -> v1::Proof {
    let binary = |files: BinaryProof| v1::BinaryProof {
        proof: files.proof.into(),
        public_signals: files.public.into(),
    };
    let encoding = match data {
        ProofData::Snarkjs(json) => {
            Encoding::Snarkjs(v1::SnarkjsProof { proof_json: json.proof, public_json: json.public })
        }
        ProofData::Evm(words) => {
            Encoding::Evm(v1::EvmProof { proof: words.proof.into(), public_signals: words.public.into() })
        }
        ProofData::Gnark(files) => Encoding::Gnark(binary(files)),
        ProofData::Arkworks(files) => Encoding::Arkworks(binary(files)),
        ProofData::Bellman(files) => Encoding::Bellman(binary(files)),
        ProofData::Receipt(given) => match given.zkvm {
            Zkvm::Sp1 => Encoding::Sp1(receipt(given)),
            Zkvm::Risc0 => Encoding::Risc0(receipt(given)),
        },
    };
    v1::Proof { encoding: Some(encoding) }
}

/// Reads a required `proof` field.
///
/// Binary proofs are copied, since a slice would keep its whole message in memory while it waits.
pub fn proof_data(proof: Option<v1::Proof>) -> Result<ProofData> {
    let encoding = proof.and_then(|proof| proof.encoding).ok_or_else(|| Problem::missing("proof"))?;
    let binary = |proof: &[u8], public: &[u8]| BinaryProof { proof: proof.into(), public: public.into() };
    Ok(match encoding {
        Encoding::Snarkjs(json) => {
            ProofData::Snarkjs(ProofJson { proof: json.proof_json, public: json.public_json })
        }
        Encoding::Evm(words) => ProofData::Evm(binary(&words.proof, &words.public_signals)),
        Encoding::Gnark(files) => ProofData::Gnark(binary(&files.proof, &files.public_signals)),
        Encoding::Arkworks(files) => ProofData::Arkworks(binary(&files.proof, &files.public_signals)),
        Encoding::Bellman(files) => ProofData::Bellman(binary(&files.proof, &files.public_signals)),
        Encoding::Sp1(given) => ProofData::Receipt(given_receipt(Zkvm::Sp1, given)?),
        Encoding::Risc0(given) => ProofData::Receipt(given_receipt(Zkvm::Risc0, given)?),
    })
}

/// Reads the options of a request for a proof, as those of a call. A job adds its priority.
pub fn prove_options(request: &v1::ProveRequest) -> Result<ProveOptions> {
    let pin = pin(request.device_kind)?;
    let encoding = match known("encoding", request.encoding)? {
        v1::ProofEncoding::Unspecified => None,
        v1::ProofEncoding::Snarkjs => Some(ProofEncoding::Snarkjs),
        v1::ProofEncoding::Evm => Some(ProofEncoding::Evm),
        v1::ProofEncoding::Arkworks => Some(ProofEncoding::Arkworks),
        v1::ProofEncoding::Gnark => Some(ProofEncoding::Gnark),
    };
    let commitment_hash = given_commitment_hash(request.commitment_hash)?;
    if let Some(Reference::Name(name)) =
        request.circuit.as_ref().and_then(|circuit| circuit.reference.as_ref())
        && name.contains('@')
    {
        return Err(Problem::bad_request("name", "NAME@DIGEST only verifies; to prove, give the name alone"));
    }
    Ok(ProveOptions { pin, encoding, commitment_hash, job_priority: None })
}

/// Makes a listener that tells `callback` of each phase of a proof, as the API names it.
pub fn phase_listener(callback: impl Fn(v1::Phase) + Send + Sync + 'static) -> Listener {
    Listener::new(move |began| callback(phase(began)))
}

fn phase(phase: Phase) -> v1::Phase {
    match phase {
        Phase::Waiting => v1::Phase::Waiting,
        Phase::Working(WorkPhase::LoadKey) => v1::Phase::LoadKey,
        Phase::Working(WorkPhase::Generate) => v1::Phase::Generate,
        Phase::Working(WorkPhase::Witness) => v1::Phase::Witness,
        Phase::Working(WorkPhase::Evaluate) => v1::Phase::Evaluate,
        Phase::Working(WorkPhase::Compute) => v1::Phase::Compute,
        Phase::Working(WorkPhase::Blind) => v1::Phase::Blind,
        Phase::Working(WorkPhase::Check) => v1::Phase::Check,
    }
}

/// Writes a verdict alone.
pub(super) fn verdict(verdict: &Verdict) -> v1::Verdict {
    if verdict.is_valid { v1::Verdict::Valid } else { v1::Verdict::Invalid }
}

/// Writes a verdict with the key under which it holds.
pub(super) fn verify_response(circuit: &Circuit, answer: &Verdict) -> v1::VerifyResponse {
    v1::VerifyResponse {
        verdict: verdict(answer).into(),
        key_sha256: key_sha256(circuit),
        ran: ran(&answer.ran),
        warnings: warnings(circuit),
        statement: None,
    }
}

/// Writes the answer for one item of a batch or a stream.
pub fn verify_result(result: Result<v1::VerifyResponse>) -> v1::VerifyResult {
    let outcome = match result {
        Ok(response) => Outcome::Response(response),
        Err(problem) => Outcome::Problem(problem.into()),
    };
    v1::VerifyResult { outcome: Some(outcome) }
}
