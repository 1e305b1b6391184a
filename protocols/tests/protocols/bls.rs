//! Signatures that blst's own API makes, in both arrangements of the groups.

use crate::common::*;
use proverd_algebra::bls12_381::expand_message;
use proverd_protocols::{
    bls::{self, Ciphersuite, Signed},
    operators::WhichGroup,
    *,
};
use sha2::{Digest, Sha256};

fn verify(
    group: WhichGroup,
    tag: &str,
    public_keys: &[Vec<u8>],
    messages: &[&str],
    signature: &[u8],
) -> Result<bool> {
    let host = host();
    let messages: Vec<_> = messages.iter().map(|message| message.as_bytes().to_vec()).collect();
    let signed = Signed { public_keys, messages: &messages, signature };
    let claim = Ciphersuite::new(group, tag.as_bytes())?.claim(&signed)?;
    Ok(claim::check(&host, &[claim])?.valid[0])
}

macro_rules! schemes {
    ($name:ident, $variant:ident, $keys_in:ident, $signatures_in:ident) => {
        #[test]
        fn $name() {
            use blst::$variant::{AggregateSignature, SecretKey};
            let secrets: Vec<_> = (1..=9).map(|seed| SecretKey::key_gen(&[seed; 32], &[]).unwrap()).collect();
            let keys: Vec<_> = secrets.iter().map(|secret| secret.sk_to_pk().compress().to_vec()).collect();
            let sign = |tag: &str, messages: &[&str]| {
                let each = secrets.iter().zip(&keys).zip(messages).map(|((secret, key), message)| {
                    let prefix: &[u8] = if tag.contains("_AUG") { key } else { &[] };
                    secret.sign(message.as_bytes(), tag.as_bytes(), prefix)
                });
                let each: Vec<_> = each.collect();
                let sum = AggregateSignature::aggregate(&each.iter().collect::<Vec<_>>(), true)
                    .unwrap()
                    .to_signature()
                    .compress();
                let parts: Vec<_> = each.iter().map(|signature| signature.compress()).collect();
                assert_eq!(bls::aggregate(&host(), WhichGroup::$signatures_in, &parts).unwrap(), sum);
                sum
            };
            let valid = |tag: &str, keys: &[Vec<u8>], messages: &[&str], signature: &[u8]| {
                verify(WhichGroup::$keys_in, tag, keys, messages, signature)
            };
            let distinct = ["", "b", "c", "d", "e", "f", "g", "h", "i"];
            let long_tag = "x".repeat(300);
            for tag in ["a_POP_", "a_AUG_", "a_NUL_", "a_POP:1_", "a_AUG:x=y_", "a_NUL:version=2_", &long_tag]
            {
                for count in [1, 2, 9] {
                    let keys = &keys[..count];
                    let signature = sign(tag, &distinct[..count]);
                    assert!(valid(tag, keys, &distinct[..count], &signature).unwrap());
                    assert!(!valid("another", keys, &distinct[..count], &signature).unwrap());
                    let shared = sign(tag, &vec!["m"; count]);
                    if count > 1 && tag == long_tag {
                        for messages in [&["m"][..], &vec!["m"; count]] {
                            assert_eq!(refusal(valid(tag, keys, messages, &shared)).input, "domain_tag");
                        }
                        continue;
                    }
                    let is_allowed = count == 1 || !tag.contains("_NUL");
                    assert_eq!(valid(tag, keys, &["m"], &shared).unwrap(), is_allowed);
                    assert_eq!(valid(tag, keys, &vec!["m"; count], &shared).unwrap(), is_allowed);
                    assert!(!valid(tag, keys, &["n"], &shared).unwrap());
                }
            }

            // Infinity signs everything for a key at infinity, and for keys that cancel.
            let signature = sign("a_POP_", &["m"]);
            let infinity = |len: usize| [vec![0xc0], vec![0; len - 1]].concat();
            let no_key = infinity(keys[0].len());
            let no_signature = infinity(signature.len());
            let mut opposite = keys[0].clone();
            opposite[0] ^= 0x20;
            assert!(!valid("a_POP_", std::slice::from_ref(&no_key), &["m"], &no_signature).unwrap());
            assert!(!valid("a_POP_", &[keys[0].clone(), no_key], &["m"], &signature).unwrap());
            assert!(!valid("a_POP_", &[keys[0].clone(), opposite], &["m"], &no_signature).unwrap());
            assert_eq!(refusal(valid("a_POP_", &[], &["m"], &no_signature)).input, "public_keys");
            assert_eq!(refusal(valid("a_POP_", &keys[..3], &["m", "n"], &signature)).input, "messages");
            assert_eq!(refusal(valid("a_POP_", &keys[..1], &["m"], &keys[0])).input, "signature");
            assert_eq!(
                refusal(valid("a_AUG_", &keys, &[&"m".repeat(2 << 20)], &signature)).reason,
                Reason::LimitExceeded
            );
            assert_eq!(refusal(valid("", &keys[..1], &["m"], &signature)).input, "domain_tag");
        }
    };
}

schemes!(with_keys_in_g1, min_pk, G1, G2);
schemes!(with_keys_in_g2, min_sig, G2, G1);

/// `expand_message_xmd` with SHA-256, step by step from section 5.3 of RFC 9380.
fn expand_by_the_rfc(message: &[u8], tag: &[u8], len: u16) -> Vec<u8> {
    let hash = |parts: &[&[u8]]| Sha256::digest(parts.concat()).to_vec();
    let mut tag = if tag.len() > 255 { hash(&[b"H2C-OVERSIZE-DST-", tag]) } else { tag.to_vec() };
    tag.push(tag.len() as u8);

    let seed = hash(&[&[0; 64], message, &len.to_be_bytes(), &[0], &tag]);
    let mut block = vec![0; 32];
    let mut output = Vec::new();
    for index in 1..=len.div_ceil(32) {
        let mixed: Vec<u8> = seed.iter().zip(&block).map(|(a, b)| a ^ b).collect();
        block = hash(&[&mixed, &[index as u8], &tag]);
        output.extend(&block);
    }
    output.truncate(len.into());
    output
}

#[test]
fn messages_expand_as_rfc_9380_has_it() {
    let short_tag = "QUUX-V01-CS02-with-expander-SHA256-128";
    let long_tag = format!("{:1<256}", format!("{short_tag}-long-DST-"));
    // The RFC's own answers for the message "abc".
    for (tag, published) in [
        (short_tag, "d8ccab23b5985ccea865c6c97b6e5b8350e794e603b4b97902f53a8a0d605615"),
        (&long_tag, "52dbf4f36cf560fca57dedec2ad924ee9c266341d8f3d6afe5171733b16bbb12"),
    ] {
        let tag = tag.as_bytes();
        assert_eq!(hex::encode(expand_message::<32>(b"abc", tag)), published);
        for len in [0, 3, 16, 133, 517] {
            let message = vec![b'q'; len];
            assert_eq!(expand_message::<32>(&message, tag)[..], expand_by_the_rfc(&message, tag, 32));
            assert_eq!(expand_message::<128>(&message, tag)[..], expand_by_the_rfc(&message, tag, 128));
        }
    }
}
