//! Keys and proofs that gnark made: tests/fixtures/gnark.json.

use std::sync::{Arc, LazyLock};

use crate::common::*;
use ark_bn254::{Fq, Fq2, Fr, G1Affine, G2Affine};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{BigInteger, PrimeField};
use proptest::{prelude::*, sample::Index};
use proverd_algebra::Curve;
use proverd_protocols::*;

static HOST: LazyLock<Host> = LazyLock::new(host);

fn open(curve: Curve, key: &[u8]) -> Result<Arc<dyn Verifier>> {
    open_verifier(&HOST, &binary_key(Format::Gnark, curve, key, None))
}

fn data(proof: &[u8], public: &[u8]) -> ProofData {
    ProofData::Gnark(BinaryProof { proof: proof.into(), public: public.into() })
}

#[test]
fn every_mix_of_compressed_and_raw_verifies_and_binds_each_signal() {
    for set in gnark_sets() {
        for (key, proof) in set.keys.iter().flat_map(|key| set.proofs.iter().map(move |proof| (key, proof))) {
            let verifier = open(set.curve, key).unwrap();
            assert_eq!(verifier.export(), *key);
            assert!(verifier.verify(&HOST, &data(proof, &set.public)).unwrap());
            for last_byte in [12 + 31, 12 + 63] {
                let mut public = set.public.clone();
                public[last_byte] ^= 1;
                assert!(!verifier.verify(&HOST, &data(proof, &public)).unwrap());
            }
        }
    }
}

#[test]
fn what_does_not_suit_the_key_is_named() {
    let sets = gnark_sets();
    let [plain, committed] = [&sets[0], &sets[2]];
    let other_curve = &sets[3];
    let refused = |proof: &[u8], public: &[u8]| {
        refusal(open(Curve::Bn254, &committed.keys[0]).unwrap().verify(&HOST, &data(proof, public)))
    };
    let with_counts = |counts: [u32; 3], values: usize| {
        [counts.map(u32::to_be_bytes).concat(), vec![0; 32 * values]].concat()
    };
    let good = &committed.proofs[0];
    for (refusal, reason, word) in [
        (refused(&plain.proofs[0], &plain.public), Reason::Malformed, "commitments"),
        (refused(&[good, &[0][..]].concat(), &plain.public), Reason::Malformed, "after its end"),
        (refused(b"<html>no such file</html>", &plain.public), Reason::WrongFileKind, "HTML"),
        (refused(b"", &plain.public), Reason::WrongFileKind, "empty"),
        (refused(good, &with_counts([1, 0, 1], 1)), Reason::PublicCountMismatch, "public"),
        (refused(good, &with_counts([2, 2, 4], 4)), Reason::WrongFileKind, "secret"),
        (refused(good, &with_counts([u32::MAX, 0, u32::MAX], 2)), Reason::Truncated, "truncated"),
        (
            refusal(open(Curve::Bn254, &fixture("bn254", "verification_key.json"))),
            Reason::WrongFileKind,
            "JSON",
        ),
    ] {
        assert!(refusal.reason == reason && refusal.message.contains(word), "{refusal:?}");
    }
    assert!(refusal(open(Curve::Bn254, &other_curve.keys[0])).message.contains("curve"));

    // The first commitment hashes wire 2. Wire 3 is its own hash, and 0 the constant.
    let wire_list = [&1u32.to_be_bytes()[..], &2u64.to_be_bytes()].concat();
    let place = committed.keys[0].windows(12).position(|window| window == wire_list).unwrap() + 11;
    for wire in [0, 3] {
        let mut key = committed.keys[0].clone();
        key[place] = wire;
        assert_eq!(refusal(open(Curve::Bn254, &key)).reason, Reason::OutOfRange);
    }
}

/// The key's commitment point G is replaced with δ. Adding one point to both C and K then spoils the
/// two equations by inverse factors.
#[test]
fn the_errors_of_a_proofs_two_equations_cannot_cancel() {
    let word = |bytes: &[u8], index: usize| Fq::from_be_bytes_mod_order(&bytes[32 * index..][..32]);
    let g1 = |bytes: &[u8]| G1Affine::new(word(bytes, 0), word(bytes, 1));
    let bytes =
        |words: &[Fq]| words.iter().flat_map(|word| word.into_bigint().to_bytes_be()).collect::<Vec<_>>();
    let set = &gnark_sets()[1];
    let mut key = set.keys[1].clone();
    let sigma = Fr::from(77);
    let delta = &key[448..];
    let delta =
        G2Affine::new(Fq2::new(word(delta, 1), word(delta, 0)), Fq2::new(word(delta, 3), word(delta, 2)));
    key.truncate(key.len() - 256);
    for point in [delta, (delta * -sigma).into_affine()] {
        key.extend(bytes(&[point.x.c1, point.x.c0, point.y.c1, point.y.c0]));
    }
    let verifier = open(Curve::Bn254, &key).unwrap();
    let raw = &set.proofs[1];
    let shifted = |for_c: u64, for_k: u64| {
        let c = (g1(&raw[192..]) + G1Affine::generator() * Fr::from(for_c)).into_affine();
        let k = (g1(&raw[260..]) * sigma + G1Affine::generator() * Fr::from(for_k)).into_affine();
        let proof = [&raw[..192], &bytes(&[c.x, c.y]), &raw[256..324], &bytes(&[k.x, k.y])].concat();
        verifier.claim(&data(&proof, &set.public)).unwrap()
    };
    let verdicts = |claims: &[Claim]| claim::check(&HOST, claims).unwrap().valid;
    assert_eq!(verdicts(&[shifted(0, 0)]), [true]);
    assert_eq!(verdicts(&[shifted(5, 5)]), [false]);
    assert_eq!(verdicts(&[shifted(0, 0), shifted(5, 5)]), [true, false]);
    assert_eq!(verdicts(&[shifted(5, 0), shifted(0, 5), shifted(0, 0)]), [false, false, true]);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_cut_file_is_refused_and_a_changed_proof_is_never_valid(
        set: Index,
        raw: bool,
        file in 0..3usize,
        place: Index,
        flip in 0..=255u8,
    ) {
        static SETS: LazyLock<Vec<GnarkSet>> = LazyLock::new(gnark_sets);
        let set = set.get(&SETS);
        let form = usize::from(raw);
        let mut files = [set.keys[form].clone(), set.proofs[form].clone(), set.public.clone()];
        let place = place.index(files[file].len());
        let is_cut = flip < 64;
        let left_out = files[file].len() - place;
        let g1_bytes = set.curve.coordinate_bytes() << form;
        if is_cut { files[file].truncate(place) } else { files[file][place] ^= flip }

        let [key, proof, public] = &files;
        let verdict = open(set.curve, key).and_then(|verifier| verifier.verify(&HOST, &data(proof, public)));
        match verdict {
            Err(Error::Refused(refusal)) => {
                prop_assert!(!is_cut || place < 8 || refusal.reason == Reason::Truncated, "{refusal:?}");
            }
            Err(fault) => panic!("{fault}"),
            // Cut just there, a file is a whole one of gnark 0.8.
            Ok(_) if is_cut => prop_assert!(set.commitments == 0 && left_out == [8, 4 + g1_bytes, 0][file]),
            // A key has points that no verifier uses, and so has a proof with no commitments.
            Ok(valid) => {
                let is_unused_in_proof = file == 1 && set.commitments == 0 && place >= proof.len() * 3 / 4;
                prop_assert!(!valid || file == 0 || is_unused_in_proof);
            }
        }
    }
}
