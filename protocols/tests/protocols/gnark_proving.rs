//! Proving with keys that gnark made: tests/fixtures/gnark-proving. gnark itself judges the proofs in the tests of
//! clients/go/gnark.

use std::sync::{Arc, LazyLock};

use proptest::{prelude::*, sample::Index};
use proverd_algebra::Curve;
use proverd_protocols::*;
use serde_json::Value;

use crate::common::*;

static HOST: LazyLock<Host> = LazyLock::new(host);

const FORMS: [&str; 3] = ["pk.bin", "pk-raw.bin", "pk-dump.bin"];
const PLAIN: Set = Set { curve: Curve::Bn254, commitments: 0 };
const COMMITTED: Set = Set { curve: Curve::Bn254, commitments: 2 };

/// The files of one circuit.
#[derive(Clone, Copy)]
struct Set {
    curve: Curve,
    commitments: u32,
}

impl Set {
    fn file(self, name: &str) -> Vec<u8> {
        fixture(&format!("gnark-proving/{}-{}", self.curve, self.commitments), name)
    }

    fn key(self, form: &str) -> Vec<u8> {
        [self.file("vk.bin"), self.file(form)].concat()
    }

    fn sources(self, key: &[u8], constraints: &[u8]) -> KeySources {
        binary_key(Format::Gnark, self.curve, key, Some(constraints))
    }

    fn whole(self) -> KeySources {
        self.sources(&self.key("pk.bin"), &self.file("circuit.gr1c"))
    }

    /// The verdict under the verifying key alone.
    fn accepts(self, hashes: NamedHashes, proof: &ProofData) -> bool {
        let sources = binary_key(Format::Gnark, self.curve, &self.file("vk.bin"), None);
        open_verifier(&HOST, &KeySources { hashes, ..sources }).unwrap().verify(&HOST, proof).unwrap()
    }
}

fn prove_as(encoding: ProofEncoding, sources: &KeySources, witness: Vec<u8>) -> Result<ProofData> {
    let prover = open_prover(&HOST, sources)?;
    prover.validate(&HOST, sources.r1cs.as_deref())?;
    Ok(prover.prove(&HOST, sources, Arc::new(witness), encoding)?.data)
}

fn assert_refused<T>(result: Result<T>, reason: Reason, words: &str) {
    let refusal = refusal(result);
    assert!(refusal.reason == reason && refusal.message.contains(words), "{:?}: {refusal}", refusal.reason);
}

#[test]
fn every_form_of_a_key_proves_on_every_curve_with_every_hash() {
    for curve in Curve::ALL {
        let set = Set { curve, commitments: 2 };
        let hashes = [CommitmentHash::Rfc9380, CommitmentHash::Keccak256, CommitmentHash::Sha256];
        for (form, hash) in FORMS.into_iter().flat_map(|form| hashes.map(|hash| (form, hash))) {
            let hashes = NamedHashes { commitment: Some(hash), transcript: None };
            let sources = KeySources { hashes, ..set.sources(&set.key(form), &set.file("circuit.gr1c")) };
            let witness = set.file(&format!("{}.wtns", hash.name()));
            assert!(set.accepts(hashes, &prove_as(ProofEncoding::Gnark, &sources, witness).unwrap()));
            assert_eq!(open_verifier(&HOST, &sources).unwrap().export(), set.file("vk.bin"));
        }
    }
}

#[test]
fn only_two_encodings_carry_commitments() {
    for encoding in
        [ProofEncoding::Gnark, ProofEncoding::Evm, ProofEncoding::Snarkjs, ProofEncoding::Arkworks]
    {
        for set in [PLAIN, COMMITTED] {
            let made = prove_as(encoding, &set.whole(), set.file("rfc9380.wtns"));
            if set.commitments == 0 || matches!(encoding, ProofEncoding::Gnark | ProofEncoding::Evm) {
                assert!(set.accepts(NamedHashes::default(), &made.unwrap()));
            } else {
                assert_refused(made, Reason::ProtocolMismatch, "with commitments");
            }
        }
    }
}

#[test]
fn a_commitment_is_gnarks() {
    for curve in Curve::ALL {
        let set = Set { curve, commitments: 2 };
        let prover = open_prover(&HOST, &set.whole()).unwrap();
        for index in 0..2 {
            let made = prover.commit(&HOST, index, &set.file(&format!("commitment-{index}.values"))).unwrap();
            assert_eq!(made.point, set.file(&format!("commitment-{index}.point")));
        }
        let values = set.file("commitment-0.values");
        assert_refused(prover.commit(&HOST, 2, &values), Reason::OutOfRange, "no commitment 2");
        assert_refused(
            prover.commit(&HOST, 0, &values[1..].to_vec()),
            Reason::WitnessLengthMismatch,
            "2 values",
        );
        assert_refused(prover.commit(&HOST, 0, &vec![0xff; values.len()]), Reason::OutOfRange, "value 0");
    }
}

#[test]
fn a_wrong_witness_is_named() {
    let refused = |witness| prove_as(ProofEncoding::Gnark, &COMMITTED.whole(), witness);
    assert_refused(
        refused(COMMITTED.file("sha256.wtns")),
        Reason::WitnessUnsatisfied,
        "rfc9380 hash of its commitment 0",
    );

    let mut witness = COMMITTED.file("rfc9380.wtns");
    let sum = section(&witness, 2).start + 32;
    witness[sum] ^= 1;
    assert_refused(refused(witness), Reason::WitnessUnsatisfied, "breaks constraint 0 ");
}

#[test]
fn files_that_do_not_belong_together_are_named() {
    let constraints = COMMITTED.file("circuit.gr1c");
    let open = |parts: &[Vec<u8>], constraints: &[u8]| {
        open_prover(&HOST, &COMMITTED.sources(&parts.concat(), constraints))
    };
    let other_curve = Set { curve: Curve::Bls12_381, commitments: 2 };
    for form in FORMS {
        let vk = COMMITTED.file("vk.bin");
        let pk = COMMITTED.file(form);
        let key = [COMMITTED.key(form)];
        assert_refused(
            open(std::slice::from_ref(&pk), &constraints),
            Reason::WrongFileKind,
            "proving key of gnark's",
        );
        assert_refused(
            open(&[pk, vk.clone()], &constraints),
            Reason::WrongFileKind,
            "that and then the proving key",
        );
        assert_refused(open(&[vk.clone(), PLAIN.file(form)], &constraints), Reason::KeyInvalid, "same setup");
        assert_refused(
            open(&[vk, other_curve.file(form)], &constraints),
            Reason::CurveMismatch,
            "for bls12-381",
        );
        assert_refused(
            open(&[COMMITTED.key(form), vec![0]], &constraints),
            Reason::Malformed,
            "after its end",
        );
        assert_refused(open(&key, &PLAIN.file("circuit.gr1c")), Reason::R1csMismatch, "another circuit");
        assert_refused(open(&key, &other_curve.file("circuit.gr1c")), Reason::CurveMismatch, "bls12-381");
        assert_refused(open(&key, &fixture("bn254", "circuit.r1cs")), Reason::WrongFileKind, "a .gr1c file");
    }
    let after_vk = |rest: Vec<u8>| open(&[COMMITTED.file("vk.bin"), rest], &constraints);
    assert_refused(
        after_vk(b"version https://git-lfs.github.com/spec/v1\n".into()),
        Reason::WrongFileKind,
        "Git LFS",
    );
    assert_refused(after_vk(vec![0x91; 17 << 20]), Reason::Malformed, "not a Groth16 proving key");
    assert_refused(open(&[COMMITTED.file("vk.bin")], &constraints), Reason::WrongFileKind, "only verifies");
}

#[test]
fn an_older_proving_key_is_read_or_refused_by_its_version() {
    for (version, reads) in [("0.8.0", false), ("0.9.1", false), ("0.10.0", true), ("0.14.0", true)] {
        let set = &json(fixture("gnark-older", &format!("{version}.json")))[0];
        let bytes = |value: &Value| hex::decode(value.as_str().unwrap()).unwrap();
        for form in 0..2 {
            let key = [bytes(&set["keys"][form]), bytes(&set["proving_keys"][form])].concat();
            let sources = PLAIN.sources(&key, &PLAIN.file("circuit.gr1c"));
            if reads {
                assert!(KeyHeader::read(&sources).unwrap().can_prove(), "{version}");
            } else {
                assert_refused(KeyHeader::read(&sources), Reason::UnsupportedVersion, "gnark 0.9 or earlier");
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_cut_key_is_refused(form in 0..3usize, len: Index) {
        let key = COMMITTED.key(FORMS[form]);
        let sources = COMMITTED.sources(&key[..len.index(key.len())], &COMMITTED.file("circuit.gr1c"));
        refusal(open_prover(&HOST, &sources));
    }

    #[test]
    fn a_changed_bit_gives_a_refusal_or_a_true_proof(form in 0..3usize, is_in_key: bool, bit: Index) {
        let mut proving_key = COMMITTED.file(FORMS[form]);
        let mut constraints = COMMITTED.file("circuit.gr1c");
        let changed = if is_in_key { &mut proving_key } else { &mut constraints };
        *changed = flipped(changed, bit);
        let sources = COMMITTED.sources(&[COMMITTED.file("vk.bin"), proving_key].concat(), &constraints);
        match prove_as(ProofEncoding::Gnark, &sources, COMMITTED.file("rfc9380.wtns")) {
            Ok(proof) => prop_assert!(COMMITTED.accepts(NamedHashes::default(), &proof)),
            refused => drop(refusal(refused)),
        }
    }
}
