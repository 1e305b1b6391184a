//! The keys and proofs of PLONK.

use ark_ff::PrimeField;
use proverd_algebra::{Curve, PairingCurve};
use serde_json::{Value, json};

use super::{
    document::Document,
    write::{Fields, key_json, proof_json},
};
use crate::{
    KeyInfo, ProofJson, Refusal, System,
    error::refuse,
    formats::{
        json::{decimals, point_value},
        named::read_each,
    },
    plonk::{EVALUATION_NAMES, KEY_POLYNOMIALS, KeyParts, POINT_NAMES, Proof, SnarkjsKey},
};

/// A key whose curve and count of public signals have been checked, and whose points are still text.
pub(crate) struct KeyFile<'a> {
    pub info: KeyInfo,
    document: Document<'a>,
}

impl<'a> KeyFile<'a> {
    /// Reads the curve and the count of public signals.
    pub fn open(document: Document<'a>) -> Result<Self, Refusal> {
        let curve = document.curve_of_key(System::Plonk)?;
        if curve == Curve::Bls12_377 {
            refuse!(
                CurveMismatch,
                "key",
                "the key is for the curve {curve}, which snarkjs's PLONK does not have"
            );
        }
        let public_signals = document.public_signals()?;
        Ok(Self { info: KeyInfo::verifying(System::Plonk, curve, public_signals), document })
    }

    /// Reads the domain and the points.
    pub fn verifying_key<E: PairingCurve>(&self) -> Result<SnarkjsKey<E>, Refusal> {
        let key = &self.document;
        let rows = key.rows::<E::Fr>()?;
        let shifts = read_each(["k1", "k2"], |name| key.field(name)?.element(name))?;
        let polynomials = read_each(KEY_POLYNOMIALS, |name| key.point(name))?;
        let tau_h = key.point("X_2")?;
        SnarkjsKey::new(rows, self.info.public_signals, shifts, polynomials, tau_h)
    }
}

/// Reads a `proof.json`, and checks that its points are in the subgroup.
pub fn read_proof<E: PairingCurve>(text: &str) -> Result<Proof<E>, Refusal> {
    let proof = Document::proof(text, System::Plonk, E::CURVE)?;
    if proof.has("eval_r") {
        refuse!(
            UnsupportedVersion,
            "proof",
            "the proof has the field eval_r, so it is from snarkjs before 0.7, whose PLONK had another transcript; \
             prove it again with proverd or with snarkjs 0.7"
        );
    }
    Ok(Proof {
        points: read_each(POINT_NAMES, |name| proof.point(name))?,
        evaluations: read_each(EVALUATION_NAMES, |name| proof.field(name)?.element(name))?,
    })
}

/// Writes a `proof.json` and a `public.json`.
pub(crate) fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> ProofJson {
    let mut fields = Fields::new();
    fields.extend(POINT_NAMES.into_iter().zip(proof.points.iter().map(point_value)));
    fields.extend(EVALUATION_NAMES.into_iter().zip(proof.evaluations.iter().map(scalar_value)));
    proof_json::<E>(System::Plonk, fields, public)
}

/// Writes a `verification_key.json`.
pub(crate) fn write_key<E: PairingCurve>(key: &KeyParts<E>) -> String {
    let mut fields = vec![
        ("nPublic", json!(key.public_signals)),
        ("power", json!(key.rows.ilog2())),
        ("k1", scalar_value(&key.shifts[0])),
        ("k2", scalar_value(&key.shifts[1])),
    ];
    fields.extend(KEY_POLYNOMIALS.into_iter().zip(key.polynomials.iter().map(point_value)));
    fields.push(("X_2", point_value(&key.tau_h)));
    fields.push(("w", scalar_value(&key.omega)));
    key_json::<E>(System::Plonk, fields)
}

fn scalar_value<F: PrimeField>(value: &F) -> Value {
    json!(decimals(value)[0])
}
