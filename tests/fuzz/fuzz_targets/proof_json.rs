//! A `proof.json` is valid only if it spells the known true proof.

#![no_main]

use proverd_algebra::Bn254;
use proverd_fuzz::*;
use proverd_protocols::formats::{
    snarkjs::{groth16::read_proof, plonk},
    text::decode,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(text) = decode(data, "proof", 1 << 16)
        && let Some(valid) = is_valid(&**VERIFIER, &text, PUBLIC)
    {
        assert_eq!(valid, read_proof::<Bn254>(&text) == read_proof::<Bn254>(PROOF));
    }
    if let Ok(text) = decode(data, "proof", 1 << 16)
        && let Some(valid) = is_valid(&**PLONK_VERIFIER, &text, PUBLIC)
    {
        assert_eq!(valid, plonk::read_proof::<Bn254>(&text) == plonk::read_proof::<Bn254>(PLONK_PROOF));
    }
});
