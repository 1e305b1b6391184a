//! A binary proof or list of public signals is read or refused, and never causes a fault.

#![no_main]

use std::sync::{Arc, LazyLock};

use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_fuzz::*;
use proverd_protocols::{
    BinaryProof, Format, KeySources, ProofData, Verifier,
    formats::{arkworks, gnark},
    open_verifier,
};

const GNARK_PUBLIC: &[u8] = include_bytes!("../../fixtures/gnark-plonk/bn254-2/public.bin");

static BELLMAN: LazyLock<Arc<dyn Verifier>> = LazyLock::new(|| {
    let key = snarkjs_key(include_bytes!("../../fixtures/rollups/bellman/vk.bin"));
    open_verifier(&HOST, &KeySources { format: Format::Bellman, ..key }).unwrap()
});

fn read_on<E: PairingCurve>(data: &[u8]) {
    for commitments in [0, 2] {
        let _ = gnark::groth16::read_proof::<E>(data, commitments);
    }
    let _ = gnark::read_public::<E>(data);
    let _ = arkworks::read_public::<E>(data);
    if let Ok(proof) = arkworks::read_proof::<E>(data) {
        let written = arkworks::write_proof(&proof, &[]);
        assert_eq!(arkworks::read_proof::<E>(&written.proof), Ok(proof));
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let files = BinaryProof { proof: data.into(), public: GNARK_PUBLIC.into() };
    unless_refused(GNARK_PLONK_VERIFIER.verify(&HOST, &ProofData::Gnark(files)));
    let (proof, public) = data.split_at(data.len().saturating_sub(32));
    let files = BinaryProof { proof: proof.into(), public: public.into() };
    unless_refused(BELLMAN.verify(&HOST, &ProofData::Bellman(files)));
    for curve in Curve::ALL {
        with_curve!(curve, E => read_on::<E>(data));
    }
});
