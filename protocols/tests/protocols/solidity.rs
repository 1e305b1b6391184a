//! gnark's proofs as its Solidity verifiers take them. Its own contracts have accepted each call in an EVM.

use std::sync::{Arc, LazyLock};

use proptest::{prelude::*, sample::Index};
use proverd_algebra::Curve;
use proverd_protocols::{
    formats::{Dialect, calldata, lines},
    *,
};

use crate::common::*;

struct Set {
    verifier: Arc<dyn Verifier>,
    dialect: Dialect,
    /// What `MarshalSolidity` gave.
    proof: Vec<u8>,
    calls: Vec<Vec<u8>>,
}

/// Groth16 and then PLONK, each without and with a commitment.
static SETS: LazyLock<Vec<Set>> = LazyLock::new(|| {
    let bytes = |value: &serde_json::Value| hex::decode(value.as_str().unwrap()).unwrap();
    let read = |set: &serde_json::Value| {
        let system =
            if set["name"].as_str().unwrap().starts_with("plonk") { System::Plonk } else { System::Groth16 };
        let mut sources = binary_key(Format::Gnark, Curve::Bn254, &bytes(&set["key"]), None);
        sources.kind = Some(system.into());
        if set["name"] == "groth16-1" {
            sources.hashes.commitment = Some(CommitmentHash::Keccak256);
        }
        Set {
            verifier: open_verifier(&host(), &sources).unwrap(),
            dialect: Dialect { format: Format::Gnark, system, curve: Curve::Bn254, public_signals: 2 },
            proof: bytes(&set["proof"]),
            calls: set["calls"].as_array().unwrap().iter().map(bytes).collect(),
        }
    };
    json(fixture("rollups", "solidity.json")).as_array().unwrap().iter().map(read).collect()
});

impl Set {
    fn accepts_call(&self, call: &[u8]) -> bool {
        is_accepted(&*self.verifier, calldata::from_text(&hex::encode(call), self.dialect))
    }

    fn accepts_files(&self, proof: &[u8], public: &str) -> bool {
        is_accepted(&*self.verifier, lines::from_files(self.dialect, proof.into(), public.into()))
    }
}

#[test]
fn each_proof_and_each_call_verifies() {
    for set in &*SETS {
        assert!(set.accepts_files(&set.proof, "[13, 42]"));
        assert!(set.accepts_files(hex::encode(&set.proof).as_bytes(), "[13, 42]"));
        assert!(!set.accepts_files(&set.proof, "[13, 43]"));
        assert!(set.calls.iter().all(|call| set.accepts_call(call)));
    }
    // The compressed calls follow the plain one. B's flags end their third word.
    let mut flags = Vec::from_iter(SETS[0].calls[1..].iter().map(|call| call[4 + 3 * 32 - 1] & 3));
    flags.sort();
    flags.dedup();
    assert_eq!(flags, [0, 1, 2, 3]);
}

#[test]
fn the_forms_of_gnark_0_14_verify_too() {
    let set = &SETS[1];
    let (points, commitments) = set.proof.split_at(256);
    assert!(set.accepts_files(&[points, &1u32.to_be_bytes(), commitments].concat(), "[13, 42]"));
    let signals = &set.calls[0][4 + 32..][..64];
    assert!(set.accepts_call(&[&[0; 4], &set.proof[..], signals].concat()));
}

fn listed(words: &[u8]) -> String {
    let words = Vec::from_iter(words.chunks(32).map(|word| format!("0x{}", hex::encode(word))));
    serde_json::to_string(&words).unwrap()
}

#[test]
fn words_may_be_listed_in_json_as_a_script_passes_them() {
    for set in &*SETS {
        let proof = listed(&set.proof);
        assert!(set.accepts_files(proof.as_bytes(), "[13, 42]"));
        assert!(!set.accepts_files(proof.as_bytes(), "[13, 43]"));
        let line = format!(r#"{{"proof": {proof}, "public": [13, 42]}}"#);
        assert!(is_accepted(&*set.verifier, lines::from_line(set.dialect, &line)));
        let quoted_call = format!("\"0x{}\"\n", hex::encode(&set.calls[0]));
        assert!(is_accepted(&*set.verifier, calldata::from_text(&quoted_call, set.dialect)));
        assert!(!lines::are_json_files(proof.as_bytes(), b"[13, 42]"));
        assert!(lines::are_json_files(proof.as_bytes(), br#"{"pi_a": []}"#));
    }

    let set = &SETS[1];
    let [points, commitment, knowledge] = [0..256, 256..320, 320..384].map(|range| listed(&set.proof[range]));
    let arguments = format!("{points},{commitment},{knowledge},[13, 42]");
    assert!(is_accepted(&*set.verifier, calldata::from_text(&arguments, set.dialect)));
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_proof_that_is_changed_or_cut_is_not_accepted(set: Index, bit: Index, kept: Index) {
        let set = set.get(&SETS);
        prop_assert!(!set.accepts_files(&flipped(&set.proof, bit), "[13, 42]"));
        prop_assert!(!set.accepts_files(&set.proof[..kept.index(set.proof.len())], "[13, 42]"));
    }

    #[test]
    fn a_call_that_is_changed_or_cut_is_not_accepted(set: Index, call: Index, bit: Index, kept: Index) {
        let set = set.get(&SETS);
        let call = call.get(&set.calls);
        prop_assert!(!set.accepts_call(&[&call[..4], &flipped(&call[4..], bit)].concat()));
        prop_assert!(!set.accepts_call(&call[..kept.index(call.len())]));
    }
}
