//! A KZG setup and a circuit's key are never taken for each other.

use proverd_protocols::*;

use crate::common::*;

fn setup() -> KeySources {
    let file = fixture("../fuzz/seeds", "kzg_setup.txt");
    KeySources { format: Format::Eip4844, ..snarkjs_key(&file) }
}

#[test]
fn a_setup_is_refused_in_the_same_words_wherever_a_circuit_is_needed() {
    let host = host();
    let sources = setup();
    let header = KeyHeader::read(&sources).unwrap();
    let key = Key::open(&host, &sources, &header).unwrap();
    assert!(matches!(key, Key::Setup(_)));
    assert!(!header.can_prove());

    let expected = header.circuit().unwrap_err();
    assert_eq!((expected.reason, expected.input), (Reason::ProtocolMismatch, "key"));
    assert!(expected.message.contains("is a KZG setup"));
    for found in [
        header.kind().system().unwrap_err(),
        sources.format.require_circuit().unwrap_err(),
        key.verifier().err().unwrap(),
        refusal(header.check_witness_header(&fixture("bn254", "witness.wtns"))),
        refusal(header.check_r1cs_header(Format::Snarkjs, &fixture("bn254", "circuit.r1cs"))),
        refusal(open_verifier(&host, &sources)),
        refusal(open_prover(&host, &sources)),
    ] {
        assert_eq!(found, expected);
    }
}

#[test]
fn a_key_of_another_kind_than_was_given_is_named() {
    let as_groth16 = KeySources { kind: Some(System::Groth16.into()), ..setup() };
    assert_eq!(refusal(KeyHeader::read(&as_groth16)).message, "the key's protocol is kzg, not groth16");

    let key = snarkjs_key(&fixture("bn254", "plonk/verification_key.json"));
    let as_setup = KeySources { kind: Some(KeyKind::Setup), ..key };
    assert_eq!(refusal(KeyHeader::read(&as_setup)).message, "the key's protocol is plonk, not kzg");
}
