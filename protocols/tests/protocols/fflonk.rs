//! An FFLONK proof that snarkjs made and verified.

use std::sync::{Arc, LazyLock};

use num_bigint::BigUint;
use proptest::{prelude::*, sample::Index};
use proverd_protocols::*;
use serde_json::{Value, json};

use crate::common::*;

const FOLDER: &str = "rollups/fflonk";

static HOST: LazyLock<Host> = LazyLock::new(host);
static VERIFIER: LazyLock<Arc<dyn Verifier>> =
    LazyLock::new(|| open(&file("verification_key.json")).unwrap());

fn file(name: &str) -> Value {
    json(fixture(FOLDER, name))
}

fn open(key: &Value) -> Result<Arc<dyn Verifier>> {
    open_verifier(&HOST, &snarkjs_key(key.to_string().as_bytes()))
}

fn verify(proof: &Value, public: &Value) -> Result<bool> {
    VERIFIER.verify(
        &HOST,
        &ProofData::Snarkjs(ProofJson { proof: proof.to_string(), public: public.to_string() }),
    )
}

fn increment(number: &mut Value) {
    *number = json!((number.as_str().unwrap().parse::<BigUint>().unwrap() + 1u8).to_string());
}

#[test]
fn every_part_of_a_proof_and_of_its_statement_counts() {
    let proof = file("proof.json");
    let public = file("public.json");
    assert!(verify(&proof, &public).unwrap());
    for name in proof["evaluations"].as_object().unwrap().keys().filter(|name| *name != "inv") {
        let mut changed = proof.clone();
        increment(&mut changed["evaluations"][name]);
        assert!(!verify(&changed, &public).unwrap(), "{name}");
    }
    for name in proof["polynomials"].as_object().unwrap().keys() {
        let mut changed = proof.clone();
        changed["polynomials"][name] = json!(["1", "2", "1"]);
        assert!(!verify(&changed, &public).unwrap(), "{name}");
    }
    for index in 0..public.as_array().unwrap().len() {
        let mut changed = public.clone();
        increment(&mut changed[index]);
        assert!(!verify(&proof, &changed).unwrap(), "{index}");
    }
    assert_eq!(refusal(verify(&proof, &json!([]))).reason, Reason::PublicCountMismatch);
}

#[test]
fn a_proof_of_another_system_is_named() {
    let plonk = ProofData::Snarkjs(fixture_proof("bn254/plonk"));
    assert_eq!(refusal(VERIFIER.verify(&HOST, &plonk)).reason, Reason::ProtocolMismatch);
    let plonk_key = open(&json(fixture("bn254/plonk", "verification_key.json"))).unwrap();
    assert!(
        refusal(plonk_key.verify(&HOST, &ProofData::Snarkjs(fixture_proof(FOLDER))))
            .message
            .contains("fflonk")
    );
}

#[test]
fn a_key_under_which_proofs_would_prove_nothing_is_refused() {
    for (name, value, reason) in [
        ("X_2", json!([["0", "0"], ["1", "0"], ["0", "0"]]), Reason::KeyInvalid),
        ("k1", json!("1"), Reason::KeyInvalid),
        ("w8", json!("1"), Reason::Malformed),
        ("wr", json!("2"), Reason::Malformed),
        ("power", json!(29), Reason::OutOfRange),
        ("nPublic", json!(1000), Reason::OutOfRange),
        ("curve", json!("bls12381"), Reason::CurveMismatch),
    ] {
        let mut key = file("verification_key.json");
        key[name] = value;
        assert_eq!(refusal(open(&key)).reason, reason, "{name}");
    }
    assert_eq!(VERIFIER.weakness(), None);
    let mut key = file("verification_key.json");
    // With no contribution to a Groth16 key, its γ is the generator.
    key["X_2"] = json(fixture("bn254", "verification_key.json"))["vk_gamma_2"].clone();
    assert_eq!(open(&key).unwrap().weakness(), Some(Weakness::KnownTau));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_proof_with_any_digit_changed_is_not_accepted(place: Index) {
        let mut proof = file("proof.json");
        proof["evaluations"].as_object_mut().unwrap().remove("inv");
        let mut text = proof.to_string().into_bytes();
        let digits = Vec::from_iter((0..text.len()).filter(|&at| text[at].is_ascii_digit()));
        text[*place.get(&digits)] ^= 1;
        let changed = ProofJson { proof: String::from_utf8(text).unwrap(), ..fixture_proof(FOLDER) };
        prop_assert!(!is_accepted(&**VERIFIER, Ok(ProofData::Snarkjs(changed))));
    }
}
