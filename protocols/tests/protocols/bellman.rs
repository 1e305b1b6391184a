//! The files that bellman wrote for a proof whose one public signal is 42.

use std::sync::{Arc, LazyLock};

use proptest::{prelude::*, sample::Index};
use proverd_algebra::Curve;
use proverd_protocols::{
    formats::{Dialect, lines},
    *,
};

use crate::common::*;

const DIALECT: Dialect =
    Dialect { format: Format::Bellman, system: System::Groth16, curve: Curve::Bls12_381, public_signals: 1 };

static HOST: LazyLock<Host> = LazyLock::new(host);

fn file(name: &str) -> Vec<u8> {
    fixture("rollups/bellman", name)
}

fn open(key: &[u8]) -> Result<Arc<dyn Verifier>> {
    open_verifier(&HOST, &KeySources { format: Format::Bellman, ..snarkjs_key(key) })
}

fn accepts(verifier: &dyn Verifier, proof: &[u8], public: &[u8]) -> bool {
    is_accepted(verifier, lines::from_files(DIALECT, proof.into(), public.into()))
}

#[test]
fn a_key_and_the_params_that_start_with_it_verify_alike() {
    let little_endian = [&[42][..], &[0; 31]].concat();
    for key in ["vk.bin", "circuit.params"] {
        let verifier = open(&file(key)).unwrap();
        assert!(accepts(&*verifier, &file("proof.bin"), b"[42]"));
        assert!(accepts(&*verifier, &file("proof.bin"), &little_endian));
        assert!(!accepts(&*verifier, &file("proof.bin"), b"[43]"));
        assert_eq!(verifier.export(), file("vk.bin"));
    }
}

#[test]
fn a_count_that_no_bytes_back_is_refused() {
    let mut key = file("vk.bin");
    for (count, reason) in [
        (0, Reason::Malformed),
        (1, Reason::Malformed),
        (3, Reason::Truncated),
        (u32::MAX, Reason::LimitExceeded),
    ] {
        key[864..868].copy_from_slice(&count.to_be_bytes());
        assert_eq!(refusal(open(&key)).reason, reason, "{count}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_key_that_is_changed_or_cut_is_refused(bit: Index, kept: Index) {
        let key = file("vk.bin");
        refusal(open(&flipped(&key, bit)));
        refusal(open(&key[..kept.index(key.len())]));
    }

    #[test]
    fn a_proof_that_is_changed_or_cut_is_not_accepted(bit: Index, kept: Index) {
        let verifier = open(&file("vk.bin")).unwrap();
        let proof = file("proof.bin");
        prop_assert!(!accepts(&*verifier, &flipped(&proof, bit), b"[42]"));
        prop_assert!(!accepts(&*verifier, &proof[..kept.index(proof.len())], b"[42]"));
    }
}
