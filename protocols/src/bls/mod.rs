//! BLS signatures on BLS12-381 (draft-irtf-cfrg-bls-signature), with points in Zcash's compressed form.
//! blst hashes, takes roots and checks subgroups; the pairings go to the engine as claims.

mod scheme;
pub(crate) mod side;
mod sign;

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use ark_ec::{AffineRepr, short_weierstrass::Projective};
use proverd_algebra::{
    Bls12_381, G2, Group, PairingCurve, Point,
    bls12_381::{hash_to_field, hash_to_g1, hash_to_g2},
    to_affine_vartime,
};
use proverd_engine::{ProgramBuilder, Ran, Trust};

use self::scheme::Scheme;
pub use self::sign::SecretKey;
use crate::{
    Claim, Host, Refusal, Result,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    formats::points::Layout,
    limits::{MAX_AUGMENTED_BYTES, MAX_DOMAIN_TAG_BYTES, MAX_SIGNERS},
    operators::{PointEncoding, WhichGroup},
};

type InG1 = <Bls12_381 as PairingCurve>::G1;
type InG2 = <Bls12_381 as PairingCurve>::G2;

/// Each key with the hash of its message.
type Hashed<G, Hash> = Vec<(Point<G>, Hash)>;

static NEGATED_GENERATOR: LazyLock<Arc<Anchor<Bls12_381>>> =
    LazyLock::new(|| Anchor::bare(-G2::<Bls12_381>::generator()));

pub struct Ciphersuite {
    key_group: WhichGroup,
    tag: Vec<u8>,
    scheme: Option<Scheme>,
}

/// A signature by all of the keys: of one message, or of one each.
pub struct Signed<'a, Bytes> {
    pub public_keys: &'a [Bytes],
    pub messages: &'a [Bytes],
    pub signature: &'a [u8],
}

fn check_tag(tag: &[u8]) -> Result<(), Refusal> {
    match tag.len() {
        0 => refuse!(Malformed, "domain_tag", "the domain tag must not be empty"),
        1..=MAX_DOMAIN_TAG_BYTES => Ok(()),
        len => refuse!(
            LimitExceeded,
            "domain_tag",
            "the domain tag has {len} bytes; the limit is {MAX_DOMAIN_TAG_BYTES}"
        ),
    }
}

fn read<G: Group>(
    bytes: &[u8],
    input: &'static str,
    name: impl std::fmt::Display,
) -> Result<Point<G>, Refusal> {
    let (len, wanted) = (bytes.len(), Layout::ZCASH.point_bytes::<G>());
    if len != wanted {
        refuse!(
            Malformed,
            input,
            "{name} has a length of {len} bytes; a compressed point of its group has {wanted}"
        );
    }
    Layout::ZCASH.read(bytes, input, name)
}

impl Ciphersuite {
    pub fn new(key_group: WhichGroup, tag: &[u8]) -> Result<Self, Refusal> {
        check_tag(tag).map(|()| Self { key_group, tag: tag.into(), scheme: Scheme::of_tag(tag) })
    }

    fn is_augmented(&self) -> bool {
        self.scheme == Some(Scheme::Augmented)
    }

    pub fn claim<Bytes: AsRef<[u8]>>(&self, signed: &Signed<Bytes>) -> Result<Claim, Refusal> {
        let (keys, messages) = (signed.public_keys.len(), signed.messages.len());
        if keys == 0 {
            refuse!(Malformed, "public_keys", "a signature needs at least one public key");
        } else if keys > MAX_SIGNERS {
            refuse!(
                LimitExceeded,
                "public_keys",
                "there are {keys} public keys; the limit is {MAX_SIGNERS}, so aggregate them first"
            );
        } else if messages != 1 && messages != keys {
            refuse!(
                Malformed,
                "messages",
                "there are {messages} messages for {keys} public keys; give one, or one for each"
            );
        }
        if self.is_augmented()
            && messages == 1
            && keys * signed.messages[0].as_ref().len() > MAX_AUGMENTED_BYTES
        {
            refuse!(
                LimitExceeded,
                "messages",
                "the message, hashed once for each key, is over the limit of {MAX_AUGMENTED_BYTES} bytes"
            );
        }
        let equation = match self.key_group {
            WhichGroup::G1 => {
                let signature = Some(read::<InG2>(signed.signature, "signature", "the signature")?);
                self.hashed::<InG1, _, _>(signed, hash_to_g2)?.map(|pairs| Equation {
                    pairs,
                    signature,
                    anchored: Vec::new(),
                })
            }
            WhichGroup::G2 => {
                let signature = read::<InG1>(signed.signature, "signature", "the signature")?;
                self.hashed::<InG2, _, _>(signed, hash_to_g1)?.map(|pairs| Equation {
                    pairs: pairs.into_iter().map(|(key, hash)| (hash, key)).collect(),
                    anchored: vec![Anchored::point(&NEGATED_GENERATOR, signature)],
                    signature: None,
                })
            }
        };
        Ok(equation.map_or(Claim::FALSE, |equation| Claim::new::<Bls12_381>(vec![equation])))
    }

    /// `None` if no signature could be valid for them.
    fn hashed<G: Group, Hash, Bytes: AsRef<[u8]>>(
        &self,
        signed: &Signed<Bytes>,
        hash: fn(&[u8], &[u8], bool) -> Hash,
    ) -> Result<Option<Hashed<G, Hash>>, Refusal> {
        let keys = signed.public_keys.iter().enumerate();
        let keys = keys
            .map(|(index, key)| read::<G>(key.as_ref(), "public_keys", format_args!("public key {index}")));
        let mut keys = keys.collect::<Result<Vec<_>, _>>()?;
        // Two signers of one message are what a key that cancels another needs.
        let shares_a_message =
            || signed.messages.iter().map(AsRef::as_ref).collect::<HashSet<_>>().len() < keys.len();
        if self.scheme.is_none() && shares_a_message() {
            refuse!(
                Malformed,
                "domain_tag",
                "two keys sign one message, but the domain tag names no scheme that keeps one key from cancelling \
                 another; its last field must be POP, AUG or NUL, as in …_POP_"
            );
        }
        if keys.iter().any(AffineRepr::is_zero) || self.scheme == Some(Scheme::Basic) && shares_a_message() {
            return Ok(None);
        }
        let is_augmented = self.is_augmented();
        if signed.messages.len() == 1 && !is_augmented {
            keys = vec![to_affine_vartime(&keys.iter().sum())];
        }
        let hashes = signed.public_keys.iter().zip(signed.messages.iter().cycle()).map(|(key, message)| {
            let prefix = if is_augmented { key.as_ref() } else { &[] };
            hash(&[prefix, message.as_ref()].concat(), &self.tag, true)
        });
        Ok((!keys[0].is_zero()).then(|| keys.into_iter().zip(hashes).collect()))
    }
}

/// The sum of signatures or of public keys.
pub fn aggregate(host: &Host, group: WhichGroup, points: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    fn sum<G: Group>(host: &Host, points: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
        let points = points.iter().enumerate().map(|(index, bytes)| {
            host.cancel.check()?;
            Ok(read::<G>(bytes.as_ref(), "points", format_args!("point {index}"))?)
        });
        Ok(Layout::ZCASH.write(&to_affine_vartime(&points.sum::<Result<Projective<G>>>()?)))
    }
    match group {
        _ if points.is_empty() => refuse!(Malformed, "points", "an aggregate needs at least one point"),
        WhichGroup::G1 => sum::<InG1>(host, points),
        WhichGroup::G2 => sum::<InG2>(host, points),
    }
}

/// RFC 9380's `hash_to_curve`, or its `encode_to_curve` if not `uniform`.
pub fn hash_to_curve(
    group: WhichGroup,
    encoding: PointEncoding,
    message: &[u8],
    tag: &[u8],
    uniform: bool,
) -> Result<Vec<u8>, Refusal> {
    check_tag(tag)?;
    let layout = encoding.layout(Bls12_381::CURVE)?;
    Ok(match group {
        WhichGroup::G1 => layout.write(&hash_to_g1(message, tag, uniform)),
        WhichGroup::G2 => layout.write(&hash_to_g2(message, tag, uniform)),
    })
}

/// The same in G1, with the map to the curve on the engine.
pub fn hash_to_g1_on_engine(
    host: &Host,
    encoding: PointEncoding,
    message: &[u8],
    tag: &[u8],
    uniform: bool,
) -> Result<(Vec<u8>, Ran)> {
    check_tag(tag)?;
    let elements: &[_] =
        if uniform { &hash_to_field::<2>(message, tag) } else { &hash_to_field::<1>(message, tag) };
    let mut program = ProgramBuilder::serial(host.cores.count() == 1).needing(Trust::TRUSTED);
    let point = side::map_to_g1(&mut program, elements);
    let point = program.output(point);
    let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
    Ok((encoding.layout(Bls12_381::CURVE)?.write(&point.read(&outcome)[0]), outcome.report.ran))
}
