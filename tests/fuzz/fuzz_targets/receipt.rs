//! A zkVM's receipt, as JSON or as a call, is valid only for the program and the output that were proved.

#![no_main]

use std::sync::{Arc, LazyLock};

use proverd_algebra::Curve;
use proverd_fuzz::*;
use proverd_protocols::{
    Format, KeySources, ProofData, Receipt, System, TrustedValues, Verifier, Word,
    formats::{Dialect, calldata, lines},
    open_verifier,
};

fn word(number: u16) -> Option<Word> {
    [&[0; 30][..], &number.to_be_bytes()].concat().try_into().ok()
}

static VERIFIERS: LazyLock<[Arc<dyn Verifier>; 3]> = LazyLock::new(|| {
    let sp1 = TrustedValues { vk_root: word(0x2222), ..Default::default() };
    let risc0 = TrustedValues { control_root: word(0x2222), control_id: word(0x3333), ..Default::default() };
    let keys: [(&[u8], _, _); 3] = [
        (include_bytes!("../../fixtures/rollups/sp1-groth16-v6/vk.bin"), Format::Sp1, sp1),
        (include_bytes!("../../fixtures/rollups/sp1-plonk-v6/vk.bin"), Format::Sp1, sp1),
        (include_bytes!("../../fixtures/rollups/risc0/vk.json"), Format::Risc0, risc0),
    ];
    keys.map(|(key, format, trusted)| {
        open_verifier(&HOST, &KeySources { format, trusted, ..snarkjs_key(key) }).unwrap()
    })
});

/// All the fixtures have its program and its output.
static PROVED: LazyLock<Receipt> = LazyLock::new(|| {
    lines::from_receipt_file(include_bytes!("../../fixtures/rollups/risc0/receipt.json")).unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let as_call = |format| {
        let key = Dialect { format, system: System::Groth16, curve: Curve::Bn254, public_signals: 5 };
        calldata::from_text(&hex::encode(data), key)
    };
    let as_json = lines::from_receipt_file(data).map(ProofData::Receipt);
    for form in [as_json, as_call(Format::Sp1), as_call(Format::Risc0)].iter().flatten() {
        let ProofData::Receipt(receipt) = form else { panic!("a zkVM's call is a receipt") };
        if VERIFIERS.iter().any(|verifier| unless_refused(verifier.verify(&HOST, form)) == Some(true)) {
            assert_eq!(receipt.program, PROVED.program);
            assert_eq!(receipt.public_values.sha256(), PROVED.public_values.sha256());
        }
    }
});
