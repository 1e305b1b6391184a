//! A `public.json` is valid only if it spells the known true signals.

#![no_main]

use proverd_algebra::Bn254;
use proverd_fuzz::*;
use proverd_protocols::formats::{snarkjs::read_public, text::decode};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Ok(text) = decode(data, "public", 1 << 16)
        && let Some(valid) = is_valid(&**VERIFIER, PROOF, &text)
    {
        assert_eq!(valid, read_public::<Bn254>(&text) == read_public::<Bn254>(PUBLIC));
    }
});
