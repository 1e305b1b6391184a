//! Proofs that gnark made with other hashes, and the files of its older versions.

use std::sync::{Arc, LazyLock};

use crate::common::*;
use proverd_algebra::Curve;
use proverd_protocols::{formats::gnark::system_of_key, *};
use serde_json::Value;

static HOST: LazyLock<Host> = LazyLock::new(host);

const COMMITMENT_HASHES: [CommitmentHash; 3] =
    [CommitmentHash::Rfc9380, CommitmentHash::Keccak256, CommitmentHash::Sha256];

fn open(curve: Curve, key: &[u8], hashes: NamedHashes) -> Result<Arc<dyn Verifier>> {
    let kind = Some(system_of_key(key).into());
    open_verifier(&HOST, &KeySources { kind, hashes, ..binary_key(Format::Gnark, curve, key, None) })
}

fn verify(key: &dyn Verifier, proof: &[u8], public: &[u8]) -> Result<bool> {
    key.verify(&HOST, &ProofData::Gnark(BinaryProof { proof: proof.into(), public: public.into() }))
}

fn falsified(public: &[u8]) -> Vec<u8> {
    let mut public = public.to_vec();
    *public.last_mut().unwrap() ^= 1;
    public
}

/// Checks the verdict of a key with the `named` hashes on a true proof that was made with the others.
fn check(
    key: &dyn Verifier,
    named: NamedHashes,
    made: (CommitmentHash, TranscriptHash),
    proof: &[u8],
    public: &[u8],
) {
    let (commitment, transcript) = made;
    let verdict = verify(key, proof, public);
    let is_excluded = named.commitment.is_some_and(|hash| hash != commitment)
        || named.transcript.is_some_and(|hash| hash != transcript);
    let lacks_hash = named.commitment.is_none() && commitment != CommitmentHash::Rfc9380;
    let lacks_transcript = named.transcript.is_none() && transcript != TranscriptHash::Sha256;
    if is_excluded || !(lacks_hash || lacks_transcript) {
        assert_eq!(verdict.unwrap(), !is_excluded, "{named:?} for {made:?}");
    } else {
        let Refusal { reason, message, .. } = refusal(verdict);
        assert_eq!(reason, Reason::HashNotNamed);
        assert_eq!(message.contains(&format!("--hash {}", commitment.name())), lacks_hash, "{message}");
        assert_eq!(message.contains("--transcript keccak256"), lacks_transcript, "{message}");
    }
    assert!(!verify(key, proof, &falsified(public)).unwrap(), "a false proof is invalid under any hashes");
}

#[test]
fn a_groth16_proof_counts_only_under_its_own_hash() {
    let sets: Vec<Value> = serde_json::from_slice(&fixture(".", "gnark.json")).unwrap();
    for set in &sets {
        let bytes = |name: &str| hex::decode(set[name].as_str().unwrap()).unwrap();
        let curve = set["curve"].as_str().unwrap().parse().unwrap();
        for commitment in COMMITMENT_HASHES.map(Some).into_iter().chain([None]) {
            let named = NamedHashes { commitment, transcript: None };
            let key = open(curve, &bytes("key"), named).unwrap();
            for (made, name) in
                COMMITMENT_HASHES.into_iter().zip(["proof", "keccak256_proof", "sha256_proof"])
            {
                if set["commitments"] == 0 {
                    assert!(verify(&*key, &bytes(name), &bytes("public")).unwrap());
                } else {
                    check(&*key, named, (made, TranscriptHash::Sha256), &bytes(name), &bytes("public"));
                }
            }
        }
    }
}

#[test]
fn a_plonk_proof_counts_only_under_its_own_hashes() {
    use {CommitmentHash as Hash, TranscriptHash as Transcript};
    let proofs = [
        ("proof.bin", Hash::Rfc9380, Transcript::Sha256),
        ("hash-keccak256.bin", Hash::Keccak256, Transcript::Sha256),
        ("hash-sha256.bin", Hash::Sha256, Transcript::Sha256),
        ("keccak-challenges.bin", Hash::Rfc9380, Transcript::Keccak256),
        ("keccak-folding.bin", Hash::Rfc9380, Transcript::Keccak256),
        ("keccak-transcript.bin", Hash::Rfc9380, Transcript::Keccak256),
        ("keccak-everywhere.bin", Hash::Keccak256, Transcript::Keccak256),
    ];
    for curve in Curve::ALL {
        let file = |name| fixture("gnark-plonk", &format!("{curve}-2/{name}"));
        for commitment in COMMITMENT_HASHES.map(Some).into_iter().chain([None]) {
            for transcript in [None, Some(Transcript::Sha256), Some(Transcript::Keccak256)] {
                let named = NamedHashes { commitment, transcript };
                let key = open(curve, &file("vk.raw.bin"), named).unwrap();
                for (name, commitment, transcript) in proofs {
                    check(&*key, named, (commitment, transcript), &file(name), &file("public.bin"));
                }
            }
        }
    }
}

#[test]
fn a_hash_that_the_key_has_no_use_for_is_refused() {
    let hashes = NamedHashes { commitment: None, transcript: Some(TranscriptHash::Keccak256) };
    assert!(refusal(open(Curve::Bn254, &gnark_sets()[0].keys[0], hashes)).message.contains("--transcript"));
    let hashes = NamedHashes { commitment: Some(CommitmentHash::Sha256), transcript: None };
    let sources = KeySources { hashes, ..snarkjs_key(&fixture("bn254", "verification_key.json")) };
    assert!(refusal(KeyHeader::read(&sources)).message.contains("--hash"));
}

#[test]
fn older_files_verify_or_are_refused_by_their_version() {
    for version in ["0.8.0", "0.9.1", "0.10.0", "0.14.0"] {
        let sets: Vec<Value> =
            serde_json::from_slice(&fixture("gnark-older", &format!("{version}.json"))).unwrap();
        for set in &sets {
            let bytes = |value: &Value| hex::decode(value.as_str().unwrap()).unwrap();
            let each = |name: &str| set[name].as_array().unwrap().iter().map(bytes).collect::<Vec<_>>();
            let curve = set["curve"].as_str().unwrap().parse().unwrap();
            let public = bytes(&set["public"]);
            let refused_as = match (version, set["system"] == "plonk", set["commitments"] != 0) {
                ("0.8.0", true, _) | ("0.8.0", _, true) => Some("gnark 0.8"),
                ("0.9.1", true, _) => Some("gnark 0.9"),
                ("0.9.1" | "0.10.0", _, true) => Some("gnark 0.9 or 0.10"),
                _ => None,
            };
            for (key, proof) in each("keys").iter().zip(each("proofs").iter().rev()) {
                let verdict =
                    |public: &[u8]| verify(&*open(curve, key, NamedHashes::default())?, proof, public);
                match refused_as {
                    Some(named) => assert!(refusal(verdict(&public)).message.contains(named), "{version}"),
                    None => assert!(verdict(&public).unwrap() && !verdict(&falsified(&public)).unwrap()),
                }
            }
        }
    }
}

#[test]
fn a_later_layout_of_plonk_keys_is_refused_as_such() {
    let mut key = fixture("gnark-plonk", "bn254-0/vk.bin");
    assert_eq!(key[..16], 1u128.to_be_bytes());
    key[15] = 2;
    assert_eq!(refusal(open(Curve::Bn254, &key, NamedHashes::default())).reason, Reason::UnsupportedVersion);
}
