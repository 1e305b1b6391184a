//! Receipts in the shape of SP1's and RISC Zero's, which gnark made for circuits that accept any public signals.

use std::sync::{Arc, LazyLock};

use proptest::{prelude::*, sample::Index};
use proverd_algebra::Curve;
use proverd_protocols::{
    formats::{Dialect, calldata, lines},
    *,
};
use serde_json::json;

use crate::common::*;

const FOLDERS: [&str; 5] = ["sp1-groth16-v5", "sp1-groth16-v6", "sp1-plonk-v5", "sp1-plonk-v6", "risc0"];
const PROGRAM: u64 = 0x1111;
const ROOT: u64 = 0x2222;
const CONTROL_ID: u64 = 0x3333;

static HOST: LazyLock<Host> = LazyLock::new(host);
static VERIFIERS: LazyLock<[Arc<dyn Verifier>; 5]> =
    LazyLock::new(|| FOLDERS.map(|folder| open(folder, |_| ()).unwrap()));

fn word(number: u64) -> Word {
    [&[0; 24][..], &number.to_be_bytes()].concat().try_into().unwrap()
}

fn sources(folder: &str) -> KeySources {
    let root = Some(word(ROOT));
    let nothing = TrustedValues::default();
    let (file, format, trusted) = match folder {
        "risc0" => (
            "vk.json",
            Format::Risc0,
            TrustedValues { control_root: root, control_id: Some(word(CONTROL_ID)), ..nothing },
        ),
        _ => (
            "vk.bin",
            Format::Sp1,
            TrustedValues { vk_root: root.filter(|_| folder.ends_with("v6")), ..nothing },
        ),
    };
    KeySources { format, trusted, ..snarkjs_key(&fixture(&format!("rollups/{folder}"), file)) }
}

fn open(folder: &str, change: impl Fn(&mut TrustedValues)) -> Result<Arc<dyn Verifier>> {
    let mut sources = sources(folder);
    change(&mut sources.trusted);
    open_verifier(&HOST, &sources)
}

fn read(folder: &str, file: &str) -> Receipt {
    lines::from_receipt_file(&fixture(&format!("rollups/{folder}"), file)).unwrap()
}

fn verify(verifier: &Arc<dyn Verifier>, receipt: Receipt) -> Result<bool> {
    verifier.verify(&HOST, &ProofData::Receipt(receipt))
}

/// Calldata for a zkVM needs nothing of the key but its format.
fn dialect(folder: &str) -> Dialect {
    Dialect {
        format: sources(folder).format,
        system: System::Groth16,
        curve: Curve::Bn254,
        public_signals: 0,
    }
}

/// The call to the maker's contract, and how many of its last bytes are only padding.
fn call(receipt: &Receipt) -> (Vec<u8>, usize) {
    let padded = |bytes: &[u8]| {
        let padding = vec![0; bytes.len().next_multiple_of(32) - bytes.len()];
        [&word(bytes.len() as u64), bytes, &padding].concat()
    };
    let PublicValues::Bytes(values) = &receipt.public_values else { panic!("a file has the values") };
    let proof = padded(&receipt.proof);
    let head = match receipt.zkvm {
        Zkvm::Sp1 => {
            let offsets = [word(96), word(96 + padded(values).len() as u64)].concat();
            [&[0x41, 0x49, 0x3c, 0x60][..], &receipt.program, &offsets, &padded(values)].concat()
        }
        Zkvm::Risc0 => {
            [&[0xab, 0x75, 0x0e, 0x75][..], &word(96), &receipt.program, &receipt.public_values.sha256()]
                .concat()
        }
    };
    ([head, proof.clone()].concat(), proof.len() - 32 - receipt.proof.len())
}

#[test]
fn a_receipt_is_valid_under_its_own_key_and_refused_under_each_other() {
    for (made_under, folder) in FOLDERS.iter().enumerate() {
        let receipt = read(folder, "receipt.json");
        for (index, verifier) in VERIFIERS.iter().enumerate() {
            let answer = verify(verifier, receipt.clone());
            if index == made_under {
                assert!(answer.unwrap(), "{folder}");
                continue;
            }
            let is_same_maker = sources(folder).format == sources(FOLDERS[index]).format;
            let reason = if is_same_maker { Reason::SelectorMismatch } else { Reason::ProtocolMismatch };
            assert_eq!(refusal(answer).reason, reason, "{folder}");
        }
    }
}

#[test]
fn a_true_proof_of_what_is_not_trusted_is_refused() {
    for folder in ["sp1-groth16-v6", "sp1-plonk-v6"] {
        let verifier = open(folder, |_| ()).unwrap();
        for (file, cause) in [("failed.json", "exit code is 1"), ("other_root.json", "root")] {
            let refusal = refusal(verify(&verifier, read(folder, file)));
            assert!(refusal.reason == Reason::NotTrusted && refusal.message.contains(cause), "{refusal}");
        }
        let trusts_other = open(folder, |trusted| trusted.vk_root = Some(word(ROOT + 1))).unwrap();
        assert!(verify(&trusts_other, read(folder, "other_root.json")).unwrap());
    }
    for folder in FOLDERS {
        let only = |program| open(folder, |trusted| trusted.program = Some(word(program))).unwrap();
        assert!(verify(&only(PROGRAM), read(folder, "receipt.json")).unwrap());
        assert_eq!(
            refusal(verify(&only(PROGRAM + 1), read(folder, "receipt.json"))).reason,
            Reason::NotTrusted
        );
    }
}

#[test]
fn leaving_out_the_receipt_does_not_get_past_what_is_trusted() {
    let bare = |file| {
        let receipt = read("sp1-groth16-v6", file);
        let (header, proof) = receipt.proof[4..].split_at(96);
        let public = [&receipt.program[..], &receipt.public_values_digest(), header].concat();
        ProofData::Evm(BinaryProof { proof: proof.to_vec(), public })
    };
    assert!(VERIFIERS[1].verify(&HOST, &bare("receipt.json")).unwrap());
    for file in ["failed.json", "other_root.json"] {
        assert_eq!(refusal(VERIFIERS[1].verify(&HOST, &bare(file))).reason, Reason::NotTrusted);
    }
    let other_program = open("sp1-groth16-v6", |trusted| trusted.program = Some(word(1))).unwrap();
    assert_eq!(refusal(other_program.verify(&HOST, &bare("receipt.json"))).reason, Reason::NotTrusted);
}

#[test]
fn a_line_cannot_have_one_thing_verified_and_show_another() {
    for folder in FOLDERS {
        let calldata = hex::encode(call(&read(folder, "receipt.json")).0);
        assert!(lines::from_line(dialect(folder), &json!({ "calldata": calldata }).to_string()).is_ok());
        for field in ["vkey", "publicValues", "image_id", "journal"] {
            let with_call = json!({ field: "0xbad0", "calldata": calldata });
            let with_signals = json!({ field: "0xbad0", "proof": "00".repeat(256), "public": [1, 2] });
            for line in [with_call, with_signals] {
                assert_eq!(lines::from_line(dialect(folder), &line.to_string()).unwrap_err().input, "line");
            }
        }
    }
}

#[test]
fn a_key_needs_the_values_of_its_version_and_takes_no_others() {
    let field_refused = |folder, change: fn(&mut TrustedValues)| refusal(open(folder, change)).input;
    assert_eq!(field_refused("sp1-plonk-v6", |trusted| trusted.vk_root = None), "vk_root");
    assert_eq!(field_refused("sp1-plonk-v5", |trusted| trusted.vk_root = Some(word(ROOT))), "vk_root");
    assert_eq!(field_refused("sp1-groth16-v5", |trusted| trusted.control_id = Some(word(1))), "control_id");
    assert_eq!(field_refused("risc0", |trusted| trusted.control_root = None), "control_root");
    assert_eq!(field_refused("risc0", |trusted| trusted.control_id = Some([0xff; 32])), "control_id");
    let as_snarkjs = KeySources { format: Format::Snarkjs, ..sources("risc0") };
    assert_eq!(refusal(open_verifier(&HOST, &as_snarkjs)).input, "control_root");
}

#[test]
fn a_receipt_past_its_limits_is_refused() {
    let with_lengths = |values: usize, proof: usize| {
        let [values, proof] = [values, proof].map(|len| "00".repeat(len));
        lines::from_receipt_file(
            format!(r#"{{"vkey": "{:064}", "publicValues": "{values}", "proof": "{proof}"}}"#, 0).as_bytes(),
        )
    };
    assert!(with_lengths(1 << 20, 64 << 10).is_ok());
    for too_long in [with_lengths(2 << 20, 0), with_lengths(0, (64 << 10) + 1)] {
        assert_eq!(too_long.unwrap_err().reason, Reason::LimitExceeded);
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_receipt_with_any_bit_changed_is_not_accepted(key in 0..FOLDERS.len(), field in 0..4, bit: Index) {
        let mut receipt = read(FOLDERS[key], "receipt.json");
        let PublicValues::Bytes(values) = &receipt.public_values else { panic!("a file has the values") };
        match field {
            0 => receipt.program = flipped(&receipt.program, bit).try_into().unwrap(),
            1 => receipt.public_values = PublicValues::Bytes(flipped(values, bit)),
            _ => receipt.proof = flipped(&receipt.proof, bit),
        }
        prop_assert!(!is_accepted(&*VERIFIERS[key], Ok(ProofData::Receipt(receipt))));
    }

    #[test]
    fn a_call_is_accepted_whole_and_not_when_cut(key in 0..FOLDERS.len(), kept: Index, bit: Index) {
        let (call, padding) = call(&read(FOLDERS[key], "receipt.json"));
        let is_valid = |bytes: &[u8]| is_accepted(&*VERIFIERS[key], calldata::from_text(&hex::encode(bytes), dialect(FOLDERS[key])));
        prop_assert!(is_valid(&call) && is_valid(&call[4..]) && is_valid(&[&call[..], b"mark!"].concat()));
        prop_assert!(!is_valid(&call[..kept.index(call.len() - padding)]));
        // The first three words are the offsets and the arguments of fixed size.
        prop_assert!(!is_valid(&[&flipped(&call[..100], bit), &call[100..]].concat()));
    }

    #[test]
    fn a_line_that_is_cut_is_refused(key in 0..FOLDERS.len(), kept: Index) {
        let line = json(fixture(&format!("rollups/{}", FOLDERS[key]), "receipt.json")).to_string();
        prop_assert!(is_accepted(&*VERIFIERS[key], lines::from_line(dialect(FOLDERS[key]), &line)));
        prop_assert!(lines::from_line(dialect(FOLDERS[key]), &line[..kept.index(line.len())]).is_err());
    }
}
