//! The keys and proofs of Groth16.

use proverd_algebra::PairingCurve;
use serde_json::json;

use super::{Document, Ordered, curve_name, pretty, with_public};
use crate::{
    Host, KeyInfo, ProofJson, Refusal, Result, System,
    error::refuse,
    formats::json::{Node, decimals, point_value},
    groth16::{Proof, VerifyingKey},
};

pub(super) fn public_points<'a>(key: &Document<'a>, info: &KeyInfo) -> Result<Vec<Node<'a>>, Refusal> {
    let (ic, expected) = (key.field("IC")?.array("IC")?, info.public_signals as usize + 1);
    if ic.len() != expected {
        refuse!(
            Malformed,
            "key",
            "IC in the key JSON has {} points, but nPublic + 1 is {expected}",
            ic.len()
        );
    }
    Ok(ic)
}

/// `vk_alphabeta_12` is never read: it follows from the other points, and nothing vouches for it.
pub fn read_key<E: PairingCurve>(host: &Host, text: &str) -> Result<VerifyingKey<E>> {
    let (key, info) = Document::key(text)?;
    let (ic, alpha, beta) = (public_points(&key, &info)?, key.point("vk_alpha_1")?, key.point("vk_beta_2")?);
    let (gamma, delta) = (key.point("vk_gamma_2")?, key.point("vk_delta_2")?);
    let ic = ic.iter().enumerate().map(|(i, node)| {
        host.cancel.check()?;
        Ok(node.point(&format!("IC[{i}]"))?)
    });
    Ok(VerifyingKey::new(alpha, beta, gamma, delta, ic.collect::<Result<_>>()?)?)
}

pub fn read_proof<E: PairingCurve>(text: &str) -> Result<Proof<E>, Refusal> {
    let proof = Document::proof(text, System::Groth16, E::CURVE)?;
    Ok(Proof { a: proof.point("pi_a")?, b: proof.point("pi_b")?, c: proof.point("pi_c")? })
}

pub fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> ProofJson {
    let points = vec![
        ("pi_a", point_value(&proof.a)),
        ("pi_b", point_value(&proof.b)),
        ("pi_c", point_value(&proof.c)),
    ];
    with_public::<E>(points, System::Groth16, public)
}

pub fn write_key<E: PairingCurve>(key: &VerifyingKey<E>) -> String {
    let alpha_beta = decimals(&key.alpha_beta());
    let alpha_beta: Vec<Vec<_>> = alpha_beta.chunks(6).map(|half| half.chunks(2).collect()).collect();
    pretty(&Ordered(&[
        ("protocol", json!(System::Groth16.name())),
        ("curve", json!(curve_name(E::CURVE))),
        ("nPublic", json!(key.ic.len() - 1)),
        ("vk_alpha_1", point_value(&key.alpha)),
        ("vk_beta_2", point_value(&key.beta)),
        ("vk_gamma_2", point_value(&key.gamma)),
        ("vk_delta_2", point_value(&key.delta)),
        ("vk_alphabeta_12", json!(alpha_beta)),
        ("IC", key.ic.iter().map(point_value).collect()),
    ]))
}
