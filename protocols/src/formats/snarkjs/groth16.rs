//! The keys and proofs of Groth16.

use proverd_algebra::PairingCurve;
use serde_json::json;

use super::{
    document::Document,
    write::{key_json, proof_json},
};
use crate::{
    Host, KeyInfo, ProofJson, Refusal, Result, System,
    error::refuse,
    formats::json::{Node, decimals, point_value},
    groth16::{Proof, VerifyingKey},
};

/// A key whose counts have been checked, and whose points are still text.
pub(crate) struct KeyFile<'a> {
    pub info: KeyInfo,
    document: Document<'a>,
    ic: Vec<Node<'a>>,
}

impl<'a> KeyFile<'a> {
    /// Reads the curve and the count of public signals, and checks the length of IC.
    pub fn open(document: Document<'a>) -> Result<Self, Refusal> {
        let curve = document.curve_of_key(System::Groth16)?;
        let public_signals = document.public_signals()?;
        let ic = document.field("IC")?.array("IC")?;
        let expected = public_signals as usize + 1;
        if ic.len() != expected {
            refuse!(
                Malformed,
                "key",
                "IC in the key JSON has {} points, but nPublic + 1 is {expected}",
                ic.len()
            );
        }
        Ok(Self { info: KeyInfo::verifying(System::Groth16, curve, public_signals), document, ic })
    }

    /// Reads the points. `vk_alphabeta_12` is never read: it follows from the others, and nothing vouches
    /// for it.
    pub fn verifying_key<E: PairingCurve>(&self, host: &Host) -> Result<VerifyingKey<E>> {
        let alpha = self.document.point("vk_alpha_1")?;
        let beta = self.document.point("vk_beta_2")?;
        let gamma = self.document.point("vk_gamma_2")?;
        let delta = self.document.point("vk_delta_2")?;
        let mut ic = Vec::with_capacity(self.ic.len());
        for (index, node) in self.ic.iter().enumerate() {
            host.cancel.check()?;
            ic.push(node.point(&format!("IC[{index}]"))?);
        }
        Ok(VerifyingKey::new(alpha, beta, gamma, delta, ic)?)
    }
}

/// Reads a `proof.json`, and checks that its points are in their subgroups.
pub fn read_proof<E: PairingCurve>(text: &str) -> Result<Proof<E>, Refusal> {
    let proof = Document::proof(text, System::Groth16, E::CURVE)?;
    Ok(Proof { a: proof.point("pi_a")?, b: proof.point("pi_b")?, c: proof.point("pi_c")? })
}

/// Writes a `proof.json` and a `public.json`.
pub(crate) fn write_proof<E: PairingCurve>(proof: &Proof<E>, public: &[E::Fr]) -> ProofJson {
    let fields = vec![
        ("pi_a", point_value(&proof.a)),
        ("pi_b", point_value(&proof.b)),
        ("pi_c", point_value(&proof.c)),
    ];
    proof_json::<E>(System::Groth16, fields, public)
}

/// Writes a `verification_key.json`.
pub(crate) fn write_key<E: PairingCurve>(key: &VerifyingKey<E>) -> String {
    // An element of Fq12 is two of Fq6, each of which is three of Fq2.
    let alpha_beta = decimals(&key.alpha_beta());
    let alpha_beta: Vec<Vec<_>> = alpha_beta.chunks(6).map(|half| half.chunks(2).collect()).collect();
    let fields = vec![
        ("nPublic", json!(key.ic.len() - 1)),
        ("vk_alpha_1", point_value(&key.alpha)),
        ("vk_beta_2", point_value(&key.beta)),
        ("vk_gamma_2", point_value(&key.gamma)),
        ("vk_delta_2", point_value(&key.delta)),
        ("vk_alphabeta_12", json!(alpha_beta)),
        ("IC", key.ic.iter().map(point_value).collect()),
    ];
    key_json::<E>(System::Groth16, fields)
}
