//! What gnark's `MarshalSolidity` gives, and the calls to the Solidity verifiers that gnark writes.

use proverd_algebra::PairingCurve;

use super::compressed_call;
use crate::{
    BinaryProof, Refusal, System, Word,
    error::refuse,
    formats::{abi::Call, cursor::Cursor, dialect::Dialect, evm, named::read_each},
    plonk::{GnarkProof, Proof},
    points::Layout,
};

const WORD_BYTES: usize = size_of::<Word>();
/// The length of a Groth16 proof with no commitments.
const GROTH16_BYTES: usize = 8 * WORD_BYTES;

/// Reads a PLONK proof with this many commitments. It lacks the value of the linearised polynomial.
pub(crate) fn read_plonk<E: PairingCurve>(
    words: &[u8],
    commitments: usize,
) -> Result<GnarkProof<E>, Refusal> {
    evm::read_proof::<E, _>(System::Plonk, words, |file: &mut Cursor| {
        let [a, b, c, t1, t2, t3] =
            read_each(["L", "R", "O", "H0", "H1", "H2"], |name| file.point(Layout::Eip, name))?;
        let [at_a, at_b, at_c, at_s1, at_s2] =
            read_each(["l", "r", "o", "s1", "s2"], |name| file.scalar(format_args!("the value {name}")))?;
        let z = file.point(Layout::Eip, "Z")?;
        let z_next = file.scalar("the shifted value of Z")?;
        let w = file.point(Layout::Eip, "the batch opening")?;
        let w_next = file.point(Layout::Eip, "the shifted opening")?;
        let selector_values =
            (0..commitments).map(|index| file.scalar(format_args!("the value of Qcp {index}")));
        Ok(GnarkProof {
            proof: Proof {
                points: [a, b, c, z, t1, t2, t3, w, w_next],
                evaluations: [at_a, at_b, at_c, at_s1, at_s2, z_next],
            },
            linearised_value: None,
            selector_values: selector_values.collect::<Result<_, _>>()?,
            commitments: evm::read_commitments(file, commitments)?,
        })
    })
}

/// Splits a call into the proof and the public signals.
///
/// | Verifier | Function |
/// |---|---|
/// | PLONK | `Verify(bytes, uint256[])` |
/// | Groth16, of gnark 0.16 | `verifyProof(bytes, uint256[N])` |
/// | Groth16, of gnark 0.14 | `verifyProof(uint256[8], uint256[N])`, with any commitments between the two |
/// | Groth16, of either | `verifyCompressedProof(uint256[4], uint256[N])`, likewise |
pub(in crate::formats) fn from_call(call: Call, key: Dialect) -> Result<BinaryProof, Refusal> {
    if let Some(compressed) = compressed_call::read(call, key.public_signals as usize) {
        return compressed;
    }
    let Some(proof_offset) = call.offset(0) else { return from_plain_words(call.arguments, key) };
    let proof = call.bytes(0, "the proof")?.to_vec();
    let public = if key.system == System::Plonk {
        call.words(1, "the public signals")?
    } else {
        &call.arguments[WORD_BYTES..proof_offset]
    };
    Ok(BinaryProof { proof, public: public.to_vec() })
}

/// Nothing in such words shows where the proof ends, so that is taken from the key's count of public signals.
fn from_plain_words(words: &[u8], key: Dialect) -> Result<BinaryProof, Refusal> {
    let count = key.public_signals as usize;
    let proof_bytes = words.len().saturating_sub(count * WORD_BYTES);
    if proof_bytes < GROTH16_BYTES {
        refuse!(
            Truncated,
            "calldata",
            "the calldata is too short for a proof and the key's {count} public signals; a call to \
             verifyCompressedProof needs its selector"
        );
    }
    let (proof, public) = words.split_at(proof_bytes);
    Ok(BinaryProof { proof: proof.to_vec(), public: public.to_vec() })
}
