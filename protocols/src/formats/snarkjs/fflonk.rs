//! The keys and proofs of FFLONK.

use ark_ff::{Field, One};
use proverd_algebra::Curve;

use super::document::Document;
use crate::{
    KeyInfo, Refusal, System,
    error::refuse,
    fflonk::{EVALUATION_NAMES, Fr, KeyParts, POINT_NAMES, Proof, VerifyingKey},
    formats::named::read_each,
    proving::root_of_unity,
};

/// Reads a key's curve and its count of public signals.
pub(crate) fn key_info(key: &Document) -> Result<KeyInfo, Refusal> {
    let curve = key.curve_of_key(System::Fflonk)?;
    if curve != Curve::Bn254 {
        refuse!(
            CurveMismatch,
            "key",
            "the key is for the curve {curve}, which snarkjs's FFLONK does not have"
        );
    }
    Ok(KeyInfo::verifying(System::Fflonk, curve, key.public_signals()?))
}

/// Reads a key's domain and its points.
pub(crate) fn read_key(key: &Document) -> Result<VerifyingKey, Refusal> {
    let rows = key.rows::<Fr>()?;
    check_roots(key, rows)?;
    VerifyingKey::new(KeyParts {
        rows,
        public_signals: key.public_signals()?,
        shifts: read_each(["k1", "k2"], |name| key.field(name)?.element(name))?,
        c0: key.point("C0")?,
        tau_h: key.point("X_2")?,
    })
}

/// Verifying needs none of a key's roots of unity. snarkjs uses them, and would give other verdicts with wrong ones.
fn check_roots(key: &Document, rows: u64) -> Result<(), Refusal> {
    let [w3, w4, w8, wr]: [Fr; 4] =
        read_each(["w3", "w4", "w8", "wr"], |name| key.field(name)?.element(name))?;
    let are_right = [
        ("w3", w3.pow([3]).is_one() && !w3.is_one()),
        ("w4", w4.square() == -Fr::ONE),
        ("w8", w8.pow([4]) == -Fr::ONE),
        ("wr", wr.pow([3]) == root_of_unity::<Fr>(rows)),
    ];
    if let Some((name, _)) = are_right.into_iter().find(|(_, is_right)| !is_right) {
        refuse!(Malformed, "key", "{name} in the key JSON is not the root of unity that it should be");
    }
    Ok(())
}

/// Reads a `proof.json`. Its `inv` only spares a Solidity verifier some inversions, and is not read.
pub(crate) fn read_proof(text: &str) -> Result<Proof, Refusal> {
    let proof = Document::proof(text, System::Fflonk, Curve::Bn254)?;
    let polynomials = proof.part("polynomials")?;
    let evaluations = proof.part("evaluations")?;
    Ok(Proof {
        points: read_each(POINT_NAMES, |name| polynomials.point(name))?,
        evaluations: read_each(EVALUATION_NAMES, |name| evaluations.field(name)?.element(name))?,
    })
}
