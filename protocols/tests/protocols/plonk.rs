//! PLONK against the keys and proofs of snarkjs and gnark. The black-box tests have snarkjs judge new proofs.

use std::sync::{Arc, LazyLock, Mutex};

use crate::common::*;
use num_bigint::BigUint;
use proptest::{prelude::*, sample::Index};
use proverd_algebra::Curve;
use proverd_engine::{Cancel, Engine, Op, Pending, Program};
use proverd_protocols::{
    formats::{Dialect, calldata},
    *,
};
use serde_json::{Value, json};

static HOST: LazyLock<Host> = LazyLock::new(host);
const CURVES: [&str; 2] = ["bn254", "bls12-381"];
const POINTS: [&str; 9] = ["A", "B", "C", "Z", "T1", "T2", "T3", "Wxi", "Wxiw"];
const EVALUATIONS: [&str; 6] = ["eval_a", "eval_b", "eval_c", "eval_s1", "eval_s2", "eval_zw"];

fn zkey(curve: &str) -> Vec<u8> {
    fixture(curve, "plonk/circuit.zkey")
}

fn verifier(curve: &str) -> Arc<dyn Verifier> {
    open_verifier(&HOST, &snarkjs_key(&fixture(curve, "plonk/verification_key.json"))).unwrap()
}

fn snarkjs_proof(curve: &str) -> ProofJson {
    fixture_proof(&format!("{curve}/plonk"))
}

fn is_valid(curve: &str, proof: &ProofJson) -> Result<bool> {
    verifier(curve).verify(&HOST, &ProofData::Snarkjs(proof.clone()))
}

fn changed(proof: &ProofJson, change: impl FnOnce(&mut Value)) -> ProofJson {
    let mut fields = json(&proof.proof);
    change(&mut fields);
    ProofJson { proof: fields.to_string(), ..proof.clone() }
}

fn gnark_file(curve: Curve, commitments: usize, name: &str) -> Vec<u8> {
    fixture("gnark-plonk", &format!("{curve}-{commitments}/{name}"))
}

fn open_gnark(curve: Curve, key: &[u8]) -> Result<Arc<dyn Verifier>> {
    open_verifier(
        &HOST,
        &KeySources { kind: Some(System::Plonk.into()), ..binary_key(Format::Gnark, curve, key, None) },
    )
}

fn gnark_set(curve: Curve, commitments: usize, proof: &str) -> (Arc<dyn Verifier>, BinaryProof) {
    let file = |name| gnark_file(curve, commitments, name);
    (
        open_gnark(curve, &file("vk.bin")).unwrap(),
        BinaryProof { proof: file(proof), public: file("public.bin") },
    )
}

/// Each of a proof's fields made false in turn, and then a public signal.
fn forgeries(curve: &str) -> Vec<ProofJson> {
    let proof = snarkjs_proof(curve);
    let points =
        (0..9).map(|i| changed(&proof, |fields| fields[POINTS[i]] = fields[POINTS[(i + 1) % 9]].clone()));
    let values = EVALUATIONS.map(|name| {
        changed(&proof, |fields| {
            fields[name] =
                json!((fields[name].as_str().unwrap().parse::<BigUint>().unwrap() + 1u8).to_string());
        })
    });
    points
        .chain(values)
        .chain([ProofJson { public: proof.public.replace("\"7\"", "\"8\""), ..proof.clone() }])
        .collect()
}

#[test]
fn snarkjs_s_proofs_verify_and_no_field_can_change() {
    for curve in CURVES {
        assert!(is_valid(curve, &snarkjs_proof(curve)).unwrap());
        assert!(forgeries(curve).iter().all(|forgery| !is_valid(curve, forgery).unwrap()));
        let exported = open_verifier(&HOST, &snarkjs_key(&zkey(curve))).unwrap().export();
        assert_eq!(exported.trim_ascii_end(), fixture(curve, "plonk/verification_key.json").trim_ascii_end());
    }
}

#[test]
fn two_proofs_of_one_witness_share_nothing() {
    for curve in CURVES {
        let [first, second] =
            [(); 2].map(|()| prove(&HOST, &zkey(curve), None, &fixture(curve, "witness.wtns")).unwrap());
        assert!(is_valid(curve, &first).unwrap());
        assert_eq!(json(&first.public), json(snarkjs_proof(curve).public));
        assert!(
            POINTS
                .iter()
                .chain(&EVALUATIONS)
                .all(|name| json(&first.proof)[name] != json(&second.proof)[name])
        );
    }
}

#[test]
fn calldata_has_snarkjs_s_words_and_is_read_in_each_form() {
    let theirs = fixture("bn254", "plonk/calldata.txt");
    let words = calldata::from_json(&snarkjs_proof("bn254")).unwrap();
    let theirs = String::from_utf8(theirs).unwrap();
    let ours = calldata::to_arguments(&words);
    let dialect =
        Dialect { format: Format::Snarkjs, system: System::Plonk, curve: Curve::Bn254, public_signals: 2 };
    assert_eq!(json(format!("[{ours}]")), json(format!("[{}]", theirs.replace("][", "],["))));
    let call = format!("0xdeadbeef{}{}", hex::encode(&words.proof), hex::encode(&words.public));
    for text in [theirs, ours, call] {
        assert!(verifier("bn254").verify(&HOST, &calldata::from_text(&text, dialect).unwrap()).unwrap());
    }
    let sources = snarkjs_key(&zkey("bn254"));
    let witness = Arc::new(fixture("bn254", "witness.wtns"));
    let prove = |encoding| open_prover(&HOST, &sources)?.prove(&HOST, &sources, witness.clone(), encoding);
    assert!(verifier("bn254").verify(&HOST, &prove(ProofEncoding::Evm).unwrap().data).unwrap());
    assert_eq!(refusal(prove(ProofEncoding::Arkworks)).reason, Reason::ProtocolMismatch);
}

#[test]
fn a_bad_witness_is_refused_with_the_constraint_that_the_r1cs_names() {
    let good = fixture("bn254", "witness.wtns");
    let r1cs = fixture("bn254", "circuit.r1cs");
    // Wire 2 is the tag, which no constraint binds.
    for at in section(&good, 2).step_by(32).skip(1).filter(|&at| at != section(&good, 2).start + 64) {
        let mut witness = good.clone();
        witness[at] ^= 2;
        let by_r1cs = refusal(prove(&HOST, &fixture("bn254", "circuit.zkey"), Some(&r1cs), &witness));
        assert_eq!(refusal(prove(&HOST, &zkey("bn254"), None, &witness)), by_r1cs);
    }
}

#[test]
fn only_the_key_s_own_r1cs_passes() {
    let prover = open_prover(&HOST, &snarkjs_key(&zkey("bn254"))).unwrap();
    let r1cs = fixture("bn254", "circuit.r1cs");
    prover.validate(&HOST, Some(&r1cs)).unwrap();
    // The last coefficient is in C, which a Groth16 key cannot check.
    for at in [section(&r1cs, 2).start + 8, section(&r1cs, 2).end - 32] {
        let mut other = r1cs.clone();
        other[at + 28] ^= 2;
        assert_eq!(refusal(prover.validate(&HOST, Some(&other))).reason, Reason::R1csMismatch);
    }
}

#[test]
fn a_key_that_would_prove_nothing_is_refused() {
    let key = json(fixture("bn254", "plonk/verification_key.json"));
    let open = |name: &str, value| {
        let mut key = key.clone();
        key[name] = value;
        open_verifier(&HOST, &snarkjs_key(key.to_string().as_bytes()))
    };
    for (name, value, reason) in [
        ("X_2", json!([["0", "0"], ["1", "0"], ["0", "0"]]), Reason::KeyInvalid),
        ("k1", json!("3"), Reason::KeyInvalid),
        ("k2", key["w"].clone(), Reason::KeyInvalid),
        ("k2", json!("0"), Reason::KeyInvalid),
        ("w", json!("1"), Reason::Malformed),
        ("power", json!(29), Reason::OutOfRange),
        ("nPublic", json!(33), Reason::OutOfRange),
        ("Qm", Value::Null, Reason::Malformed),
        ("protocol", json!("halo2"), Reason::ProtocolMismatch),
    ] {
        assert_eq!(refusal(open(name, value)).reason, reason, "{name}");
    }
}

#[test]
fn a_count_of_wires_that_no_bytes_back_is_refused() {
    let mut key = zkey("bn254");
    let wires = section(&key, 2).start + 2 * 36;
    key[wires + 3] = 8;
    assert_eq!(refusal(KeyHeader::read(&snarkjs_key(&key))).reason, Reason::OutOfRange);
}

#[test]
fn a_proof_of_another_system_or_dialect_is_named() {
    let groth16 = open_verifier(&HOST, &snarkjs_key(&fixture("bn254", "verification_key.json"))).unwrap();
    let (gnark, gnark_proof) = gnark_set(Curve::Bn254, 0, "proof.bin");
    let set = gnark_sets().remove(0);
    let gnark_groth16 =
        open_verifier(&HOST, &binary_key(Format::Gnark, set.curve, &set.keys[0], None)).unwrap();
    let unnamed = changed(&snarkjs_proof("bn254"), |fields| fields["protocol"] = Value::Null);
    assert!(is_valid("bn254", &unnamed).unwrap());
    for (key, data) in [
        (&groth16, ProofData::Evm(calldata::from_json(&unnamed).unwrap())),
        (&groth16, ProofData::Snarkjs(unnamed.clone())),
        (&gnark, ProofData::Snarkjs(unnamed)),
        (&gnark, ProofData::Gnark(BinaryProof { proof: set.proofs[0].clone(), public: set.public })),
        (&gnark_groth16, ProofData::Gnark(gnark_proof.clone())),
        (&verifier("bn254"), ProofData::Snarkjs(fixture_proof("bn254"))),
        (&verifier("bn254"), ProofData::Gnark(gnark_proof)),
    ] {
        assert_eq!(refusal(key.verify(&HOST, &data)).reason, Reason::ProtocolMismatch);
    }
    assert_eq!(refusal(open_gnark(set.curve, &set.keys[0])).reason, Reason::ProtocolMismatch);
    let unstated = binary_key(Format::Gnark, Curve::Bn254, &gnark_file(Curve::Bn254, 0, "vk.bin"), None);
    assert_eq!(refusal(open_verifier(&HOST, &unstated)).reason, Reason::ProtocolMismatch);
}

#[test]
fn gnark_s_proofs_verify_with_and_without_commitments() {
    for (curve, commitments) in Curve::ALL.into_iter().flat_map(|curve| [(curve, 0), (curve, 2)]) {
        for name in ["proof.bin", "proof.raw.bin"] {
            let (key, files) = gnark_set(curve, commitments, name);
            assert!(key.verify(&HOST, &ProofData::Gnark(files)).unwrap());
            let other = gnark_set(curve, 2 - commitments, name).1;
            assert!(refusal(key.verify(&HOST, &ProofData::Gnark(other))).message.contains("commitments"));
        }
        // A flipped sign leaves each point in its subgroup.
        let (key, files) = gnark_set(curve, commitments, "proof.bin");
        let size = curve.coordinate_bytes();
        let sign = if curve == Curve::Bn254 { 0x40 } else { 0x20 };
        let values = 8 * size + 4;
        let shifted = 8 * size + 4 + 32 * (6 + commitments);
        let points = (0..8)
            .map(|i| i * size)
            .chain([shifted])
            .chain((0..commitments).map(|i| shifted + 36 + (1 + i) * size));
        let scalars = (values + 31..shifted).step_by(32).chain([shifted + size + 31]);
        for (at, flip) in points.map(|at| (at, sign)).chain(scalars.map(|at| (at, 1))) {
            let mut forged = files.clone();
            forged.proof[at] ^= flip;
            assert!(!key.verify(&HOST, &ProofData::Gnark(forged)).unwrap(), "{curve}, byte {at}");
        }
    }
}

/// Counts MSMs, pairs and final exponentiations.
#[derive(Default)]
struct Counting(Mutex<[usize; 3]>);

impl Engine for Counting {
    fn submit(&self, program: Program, cancel: &Cancel) -> Pending {
        let [msms, pairs, powers] = &mut *self.0.lock().unwrap();
        for step in program.steps() {
            match &step.op {
                Op::Msm { .. } => *msms += 1,
                Op::MillerLoop(lists) => {
                    *pairs += lists.iter().map(|list| program.steps()[list.g1].len).sum::<usize>()
                }
                Op::FinalExponentiation(_) => *powers += 1,
                _ => {}
            }
        }
        HOST.cpu.submit(program, cancel)
    }
}

#[test]
fn proofs_under_one_setup_are_two_msms_and_two_pairings_whatever_their_keys() {
    let snarkjs = [(); 2].map(|()| (verifier("bn254"), ProofData::Snarkjs(snarkjs_proof("bn254"))));
    let gnark = [0, 2]
        .map(|count| gnark_set(Curve::Bn254, count, "proof.bin"))
        .map(|(key, files)| (key, ProofData::Gnark(files)));
    for sets in [snarkjs, gnark] {
        let claims =
            Vec::from_iter(sets.iter().cycle().take(100).map(|(key, data)| key.claim(data).unwrap()));
        let engine = Arc::new(Counting::default());
        let host = Host { engine: engine.clone(), ..HOST.clone() };
        assert_eq!(claim::check(&host, &claims).unwrap().valid, [true; 100]);
        assert_eq!(*engine.0.lock().unwrap(), [2, 2, 1]);
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn in_a_mixed_batch_each_gets_its_own_verdict(
        picks in prop::collection::vec((0..8usize, any::<Index>()), 1..90),
    ) {
        let plonk = verifier("bn254");
        let forged = forgeries("bn254");
        let groth16 = open_verifier(&HOST, &snarkjs_key(&fixture("bn254", "verification_key.json"))).unwrap();
        let (gnark, files) = gnark_set(Curve::Bn254, 2, "proof.bin");
        let claims = picks.iter().map(|(kind, which)| match kind {
            0 => plonk.claim(&ProofData::Snarkjs(which.get(&forged).clone())),
            1 => groth16.claim(&ProofData::Snarkjs(fixture_proof("bn254"))),
            2 => gnark.claim(&ProofData::Gnark(files.clone())),
            _ => plonk.claim(&ProofData::Snarkjs(snarkjs_proof("bn254"))),
        });
        let claims = Vec::from_iter(claims.map(Result::unwrap));
        let verdicts = claim::check(&HOST, &claims).unwrap();
        prop_assert_eq!(verdicts.valid, Vec::from_iter(picks.iter().map(|&(kind, _)| kind != 0)));
    }

    #[test]
    fn a_damaged_key_is_refused_as_the_key_or_still_gives_a_true_proof(
        curve in prop::sample::select(&CURVES[..]), id in 1..=14u32, at: Index, flips in 1..=255u8,
    ) {
        let mut key = zkey(curve);
        // Of a polynomial, only the first fifth is read.
        let body = section(&key, id);
        key[body.start + at.index(if (7..=12).contains(&id) { 32 * 32 } else { body.len() })] ^= flips;
        let validated = open_prover(&HOST, &snarkjs_key(&key)).and_then(|prover| prover.validate(&HOST, None));
        match prove(&HOST, &key, None, &fixture(curve, "witness.wtns")) {
            Ok(proof) => prop_assert!(is_valid(curve, &proof).unwrap()),
            other => {
                let refused = refusal(other);
                let is_other_length = refused.reason == Reason::WitnessLengthMismatch;
                prop_assert!(refused.input == "key" || is_other_length, "{}", refused);
                prop_assert!(validated.is_err() || refused.input != "key");
            }
        }
    }

    #[test]
    fn a_cut_file_is_called_truncated(curve in prop::sample::select(&Curve::ALL[..]), at: Index) {
        let cut = |file: Vec<u8>| file[..8 + at.index(file.len() - 8)].to_vec();
        let cut_zkey = snarkjs_key(&cut(zkey("bn254")));
        prop_assert_eq!(refusal(open_prover(&HOST, &cut_zkey)).reason, Reason::Truncated);
        let cut_gnark_key = cut(gnark_file(curve, 2, "vk.bin"));
        prop_assert_eq!(refusal(open_gnark(curve, &cut_gnark_key)).reason, Reason::Truncated);
        let (key, files) = gnark_set(curve, 2, "proof.raw.bin");
        let data = ProofData::Gnark(BinaryProof { proof: cut(files.proof), ..files });
        prop_assert_eq!(refusal(key.verify(&HOST, &data)).reason, Reason::Truncated);
    }
}
