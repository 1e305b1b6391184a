//! Seeded property tests of the parsers: harmless changes are accepted, and harmful ones never pass.

use std::sync::LazyLock;

use crate::common::*;
use num_bigint::BigUint;
use proptest::{prelude::*, sample::Index};
use proverd_algebra::Bn254;
use proverd_protocols::{
    formats::{r1cs::R1cs, snarkjs, text},
    *,
};
use serde_json::{Value, json};

static HOST: LazyLock<Host> = LazyLock::new(host);
const ORDER: &str = "21888242871839275222246405745257275088548364400416034343698204186575808495617";

fn curves() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec!["bn254", "bls12-381"])
}

/// Places in a `verification_key.json`.
const KEY_FIELDS: [&str; 7] =
    ["nPublic", "curve", "IC", "IC/1", "vk_alpha_1/0", "vk_beta_2/1", "vk_delta_2/2/0"];

/// Values that belong nowhere in a key.
fn foreign_values() -> impl Strategy<Value = Value> {
    prop::sample::select(vec![
        json!(null),
        json!(true),
        json!(1.5),
        json!(""),
        json!("-1"),
        json!([]),
        json!({}),
        json!([[]]),
    ])
}

fn is_valid(curve: &str, proof: &ProofJson) -> Result<bool> {
    open_verifier(&HOST, &snarkjs_key(&fixture(curve, "verification_key.json")))?
        .verify(&HOST, &ProofData::Snarkjs(proof.clone()))
}

/// The key, the r1cs and the witness.
fn binary_files(curve: &str) -> [Vec<u8>; 3] {
    ["circuit.zkey", "circuit.r1cs", "witness.wtns"].map(|name| fixture(curve, name))
}

fn check_and_prove([key, r1cs, witness]: &[Vec<u8>; 3]) -> Result<ProofJson> {
    open_prover(&HOST, &snarkjs_key(key))?.validate(&HOST, Some(r1cs))?;
    prove(&HOST, key, Some(r1cs), witness)
}

proptest! {
    #![proptest_config(seeded(192))]

    #[test]
    fn a_cut_file_is_called_truncated(curve in curves(), which in 0..3usize, at: Index) {
        let mut files = binary_files(curve);
        let kept = 4 + at.index(files[which].len() - 4);
        files[which].truncate(kept);
        prop_assert_eq!(refusal(check_and_prove(&files)).reason, Reason::Truncated);
    }

    #[test]
    fn a_damaged_file_is_refused_or_still_gives_a_true_proof(
        curve in curves(),
        which in 0..3usize,
        at: Index,
        in_header: bool,
        flips in 1..=255u8,
    ) {
        let mut files = binary_files(curve);
        let place = at.index(if in_header { 160 } else { files[which].len() });
        files[which][place] ^= flips;
        match check_and_prove(&files) {
            Ok(proof) => prop_assert!(is_valid(curve, &proof).unwrap()),
            other => drop(refusal(other)),
        }
    }

    #[test]
    fn sections_may_come_in_any_order(
        curve in curves(),
        which in 0..3usize,
        order in Just(Vec::from_iter(0..10)).prop_shuffle(),
    ) {
        let mut files = binary_files(curve);
        let file = files[which].clone();
        let found = sections(&files[which]);
        let shuffled = order.iter().filter_map(|&i: &usize| found.get(i));
        let bodies = shuffled.map(|(_, body)| &file[body.start - 12..body.end]);
        files[which] = [&file[..12]].into_iter().chain(bodies).collect::<Vec<_>>().concat();
        prop_assert!(is_valid(curve, &check_and_prove(&files).unwrap()).unwrap());
    }

    #[test]
    fn a_number_is_read_exactly_in_every_spelling_or_is_out_of_range(
        bytes in prop::collection::vec(any::<u8>(), 0..34),
        near_order: Option<u8>,
        zeros in 0..4usize,
    ) {
        let order: BigUint = ORDER.parse().unwrap();
        let value = near_order.map_or(BigUint::from_bytes_be(&bytes), |offset| &order + offset % 4 - 2u8);
        let zeros = "0".repeat(zeros);
        let spellings = [
            format!("{value}"),
            format!("\"{zeros}{value}\""),
            format!("\"0x{zeros}{value:x}\""),
            format!("\"0X{value:X}\""),
        ];
        for spelling in spellings {
            match snarkjs::read_public::<Bn254>(&format!("[{spelling}]")) {
                Ok(read) => prop_assert_eq!(BigUint::from(read[0]), value.clone()),
                Err(refused) => prop_assert!(value >= order && refused.reason == Reason::OutOfRange),
            }
        }
    }

    #[test]
    fn a_changed_digit_never_verifies(curve in curves(), in_proof: bool, at: Index, step in 1..10u8) {
        let mut proof = fixture_proof(curve);
        let text = if in_proof { &mut proof.proof } else { &mut proof.public };
        let digits: Vec<_> = text.match_indices(|c: char| c.is_ascii_digit()).map(|(place, _)| place).collect();
        let place = *at.get(&digits);
        let digit = (text.as_bytes()[place] - b'0' + step) % 10;
        text.replace_range(place..=place, &digit.to_string());
        prop_assert!(matches!(is_valid(curve, &proof), Ok(false) | Err(Error::Refused(_))));
    }

    #[test]
    fn a_key_with_a_foreign_value_anywhere_is_refused(
        field in prop::sample::select(&KEY_FIELDS[..]),
        value in foreign_values(),
    ) {
        let mut key: Value = serde_json::from_slice(&fixture("bn254", "verification_key.json")).unwrap();
        *key.pointer_mut(&format!("/{field}")).unwrap() = value;
        let refused = refusal(open_verifier(&HOST, &snarkjs_key(&key.to_string().into_bytes())));
        prop_assert!(refused.message.contains(field.split('/').next().unwrap()), "{}", refused);
    }
}

#[test]
fn what_is_no_whole_number_is_refused() {
    for spelling in [
        "1.0",
        "1e3",
        "\"1e3\"",
        "\"\"",
        "\" 1\"",
        "\"+1\"",
        "\"0x\"",
        "\"1_000\"",
        "\"１\"",
        "\"0b1\"",
        "null",
        "true",
        "[1]",
    ] {
        let refused = snarkjs::read_public::<Bn254>(&format!("[{spelling}]")).unwrap_err();
        assert!(refused.message.contains("not a number"), "{spelling}: {refused}");
    }
}

#[test]
fn json_is_read_as_editors_and_shells_save_it() {
    let plain = fixture_proof("bn254");
    let windows = format!("\u{feff}\r\n{}\r\n\r\n", plain.proof.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let proof = text::decode(&bytes, "proof", limits::MAX_PROOF_JSON_BYTES).unwrap();
        assert!(is_valid("bn254", &ProofJson { proof, ..plain.clone() }).unwrap());
    }
}

#[test]
fn ambiguous_proofs_are_refused() {
    let good = fixture_proof("bn254");
    let edited = |pointer: &str, value: Value| {
        let mut proof: Value = serde_json::from_str(&good.proof).unwrap();
        *proof.pointer_mut(pointer).unwrap() = value;
        proof.to_string()
    };
    let cases = [
        (edited("/pi_a", json!(["0", "0", "1"])), Reason::NotOnCurve),
        (edited("/pi_a/2", json!("2")), Reason::Malformed),
        (good.proof.replacen('{', "{\"pi_c\": [0, 1, 0],", 1), Reason::Malformed),
        (good.proof.replacen('{', "{\"pi_c\": null,", 1), Reason::Malformed),
        (format!("{0}{0}", good.proof), Reason::Malformed),
        (good.public.clone(), Reason::Malformed),
        (good.proof.clone() + &" ".repeat(1 << 16), Reason::LimitExceeded),
    ];
    for (proof, reason) in cases {
        assert_eq!(refusal(is_valid("bn254", &ProofJson { proof, ..good.clone() })).reason, reason);
    }
}

#[test]
fn long_json_arrays_are_refused_before_their_items_are_kept() {
    let zeros = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    let key = String::from_utf8(fixture("bn254", "verification_key.json")).unwrap();
    for (count, reason) in
        [(limits::MAX_JSON_ITEMS, Reason::Malformed), (limits::MAX_JSON_ITEMS + 1, Reason::LimitExceeded)]
    {
        let long = key.replace("\"IC\":", &format!("\"IC\": {}, \"unknown\":", zeros(count)));
        assert_eq!(refusal(KeyHeader::read(&snarkjs_key(long.as_bytes()))).reason, reason);
    }
}

#[test]
fn counts_are_checked_before_anything_is_allocated_for_them() {
    let with_count = |mut file: Vec<u8>, id, offset, count: u32| {
        let at = section(&file, id).start + offset;
        file[at..at + 4].copy_from_slice(&count.to_le_bytes());
        file
    };
    let key = |id, offset, count| {
        refusal(KeyHeader::read(&snarkjs_key(&with_count(
            fixture("bn254", "circuit.zkey"),
            id,
            offset,
            count,
        ))))
        .reason
    };
    assert_eq!([key(2, 72, u32::MAX), key(2, 76, 1 << 20), key(2, 80, 1 << 28)], [Reason::LimitExceeded; 3]);
    assert_eq!([key(2, 72, 1 << 27), key(2, 80, 1 << 27), key(4, 0, u32::MAX)], [Reason::Malformed; 3]);
    let r1cs = |offset, count| {
        refusal(R1cs::open(&with_count(fixture("bn254", "circuit.r1cs"), 1, offset, count)).map(drop)).reason
    };
    assert_eq!([r1cs(36, 1 << 27), r1cs(60, 1 << 26)], [Reason::Malformed, Reason::Truncated]);
}

/// A key whose first section is five gigabytes that no one reads.
struct Huge(Vec<u8>);

const GAP: u64 = 5 << 30;

impl Source for Huge {
    fn size(&self) -> u64 {
        self.0.size() + GAP
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        self.0.read_at(if offset < GAP { offset } else { offset - GAP }, buffer)
    }
}

#[test]
fn sections_beyond_four_gibibytes_are_found() {
    let key = fixture("bn254", "circuit.zkey");
    let file =
        [&key[..8], &11u32.to_le_bytes(), &99u32.to_le_bytes(), &GAP.to_le_bytes(), &key[12..]].concat();
    let sources = KeySources::snarkjs(std::sync::Arc::new(Huge(file)), None);
    let witness = std::sync::Arc::new(fixture("bn254", "witness.wtns"));
    let proved = open_prover(&HOST, &sources)
        .unwrap()
        .prove(&HOST, &sources, witness, ProofEncoding::Snarkjs)
        .unwrap();
    assert!(is_valid("bn254", &as_json(proved)).unwrap());
}
