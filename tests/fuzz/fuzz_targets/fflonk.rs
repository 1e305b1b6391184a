//! An FFLONK key or proof in JSON is read or refused, and no proof of other public signals passes.

#![no_main]

use std::sync::{Arc, LazyLock};

use proverd_fuzz::*;
use proverd_protocols::{Verifier, open_verifier};

const KEY: &[u8] = include_bytes!("../../fixtures/rollups/fflonk/verification_key.json");
const FFLONK_PROOF: &str = include_str!("../../fixtures/rollups/fflonk/proof.json");

static FFLONK: LazyLock<Arc<dyn Verifier>> =
    LazyLock::new(|| open_verifier(&HOST, &snarkjs_key(KEY)).unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    assert_ne!(is_valid(&**FFLONK, &String::from_utf8_lossy(data), "[1, 2]"), Some(true));
    if let Some(key) = unless_refused(open_verifier(&HOST, &snarkjs_key(data))) {
        is_valid(&*key, FFLONK_PROOF, PUBLIC);
    }
});
