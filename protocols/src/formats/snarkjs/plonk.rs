//! The keys and proofs of PLONK.

use ark_ec::AffineRepr;
use ark_ff::FftField;
use proverd_algebra::{G1, G2, PairingCurve};
use serde_json::json;

use super::{Document, Ordered, curve_name, pretty, with_public};
use crate::{
    ProofJson, Refusal, System,
    error::refuse,
    formats::json::{decimals, point_value},
    plonk::{KEY_POLYNOMIALS, KeyParts, Proof, SnarkjsKey, VerifyingKey},
    proving::root_of_unity,
};

pub(crate) const POINTS: [&str; 9] = ["A", "B", "C", "Z", "T1", "T2", "T3", "Wxi", "Wxiw"];
pub(crate) const EVALUATIONS: [&str; 6] = ["eval_a", "eval_b", "eval_c", "eval_s1", "eval_s2", "eval_zw"];

/// Reads a value for each name.
pub(crate) fn each<T: Copy + Default, const N: usize>(
    names: [&str; N],
    mut read: impl FnMut(&str) -> Result<T, Refusal>,
) -> Result<[T; N], Refusal> {
    let mut values = [T::default(); N];
    for (value, name) in values.iter_mut().zip(names) {
        *value = read(name)?;
    }
    Ok(values)
}

pub(crate) fn read_key<E: PairingCurve>(text: &str) -> Result<SnarkjsKey<E>, Refusal> {
    let (key, info) = Document::key(text)?;
    let power = u32::try_from(key.field("power")?.integer("power")?).ok();
    let Some(rows) = power.filter(|&power| power <= E::Fr::TWO_ADICITY).map(|power| 1 << power) else {
        refuse!(
            OutOfRange,
            "key",
            "power in the key JSON is out of range: the most on this curve is {}",
            E::Fr::TWO_ADICITY
        );
    };
    let omega = root_of_unity(rows);
    // snarkjs's verifier ignores it, and its Solidity verifier uses it.
    if key.has("w") && key.field("w")?.element::<E::Fr>("w")? != omega {
        refuse!(Malformed, "key", "w in the key JSON is not the root of unity that its power implies");
    }
    Ok(SnarkjsKey(VerifyingKey::new(KeyParts {
        rows,
        omega,
        public_signals: info.public_signals,
        shifts: each(["k1", "k2"], |name| key.field(name)?.element(name))?,
        polynomials: each(KEY_POLYNOMIALS, |name| key.point(name))?,
        commitment_selectors: Vec::new(),
        g: G1::<E>::generator(),
        h: G2::<E>::generator(),
        tau_h: key.point("X_2")?,
    })?))
}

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
        points: each(POINTS, |name| proof.point(name))?,
        evaluations: each(EVALUATIONS, |name| proof.field(name)?.element(name))?,
    })
}

pub fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> ProofJson {
    let mut fields = Vec::from_iter(POINTS.into_iter().zip(proof.points.iter().map(point_value)));
    fields.extend(EVALUATIONS.into_iter().zip(proof.evaluations.map(|value| json!(decimals(&value)[0]))));
    with_public::<E>(fields, System::Plonk, public)
}

pub(crate) fn write_key<E: PairingCurve>(key: &KeyParts<E>) -> String {
    let number = |value: &E::Fr| json!(decimals(value)[0]);
    let mut fields = vec![
        ("protocol", json!(System::Plonk.name())),
        ("curve", json!(curve_name(E::CURVE))),
        ("nPublic", json!(key.public_signals)),
        ("power", json!(key.rows.ilog2())),
        ("k1", number(&key.shifts[0])),
        ("k2", number(&key.shifts[1])),
    ];
    fields.extend(KEY_POLYNOMIALS.into_iter().zip(key.polynomials.iter().map(point_value)));
    fields.extend([("X_2", point_value(&key.tau_h)), ("w", number(&key.omega))]);
    pretty(&Ordered(&fields))
}
