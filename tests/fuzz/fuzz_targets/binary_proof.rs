//! A binary proof or list of public signals is read or refused, and never causes a fault.

#![no_main]

use std::sync::{Arc, LazyLock};

use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_fuzz::*;
use proverd_protocols::{
    BinaryProof, Format, KeySources, ProofData, System, Verifier,
    formats::{arkworks, gnark},
    open_verifier,
};

const GNARK_PUBLIC: &[u8] = include_bytes!("../../fixtures/gnark-plonk/bn254-2/public.bin");

static GNARK_PLONK: LazyLock<Arc<dyn Verifier>> = LazyLock::new(|| {
    let key = snarkjs_key(include_bytes!("../../fixtures/gnark-plonk/bn254-2/vk.bin"));
    let key = KeySources {
        format: Format::Gnark,
        curve: Some(Curve::Bn254),
        kind: Some(System::Plonk.into()),
        ..key
    };
    open_verifier(&HOST, &key).unwrap()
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
    unless_refused(GNARK_PLONK.verify(&HOST, &ProofData::Gnark(files)));
    for curve in Curve::ALL {
        with_curve!(curve, E => read_on::<E>(data));
    }
});
