//! BLS signatures: verifying, aggregating, and hashing to the curve.

use std::sync::Arc;

use bytes::Bytes;
use proverd_engine::{DeviceKind, Ran};
use proverd_protocols::{
    Host,
    bls::{self, Ciphersuite, Signed},
    operators::{PointEncoding, WhichGroup},
};
use proverd_scheduler::{Sender, Tenant};

use crate::{
    checks::{BYTES_PER_COST, Check, PendingVerdict, check_batch_size},
    error::{Error, Result},
    outcomes::CheckKind,
    reason::Reason,
    runtime::Runtime,
};

/// The most public keys and messages in one request, over all its signatures.
const MAX_SIGNATURE_PARTS: usize = 1 << 16;

/// A signature, plain or aggregate, with its points in the Zcash encoding.
pub struct SignedMessages {
    /// One key, or those of all signers.
    pub public_keys: Vec<Bytes>,
    /// One message that all signed, or one for each key.
    pub messages: Vec<Bytes>,
    /// The signature.
    pub signature: Bytes,
}

impl SignedMessages {
    fn parts(&self) -> usize {
        self.public_keys.len() + self.messages.len()
    }

    /// Returns its share of a batch's time.
    fn cost(&self) -> usize {
        let message_bytes: usize = self.messages.iter().map(Bytes::len).sum();
        1 + self.parts() / 2 + message_bytes / BYTES_PER_COST
    }

    fn into_check(self, suite: Arc<Ciphersuite>) -> Check {
        Check::new(CheckKind::Signature, self.cost(), move |_| {
            let Self { public_keys, messages, signature } = &self;
            Ok(suite.claim(&Signed { public_keys, messages, signature })?)
        })
    }
}

/// The signatures of one request, which are within its limits.
pub struct Signatures(Vec<SignedMessages>);

impl Signatures {
    /// Refuses too many signatures, or too many public keys and messages among them.
    pub fn new(items: Vec<SignedMessages>) -> Result<Self> {
        check_batch_size("items", items.len())?;
        let parts: usize = items.iter().map(SignedMessages::parts).sum();
        if parts > MAX_SIGNATURE_PARTS {
            let message =
                format!("the message is over the limit of {MAX_SIGNATURE_PARTS} public keys and messages");
            return Err(Error::new(Reason::LimitExceeded, message).in_field("items"));
        }
        Ok(Self(items))
    }
}

/// A message to be hashed to BLS12-381 by RFC 9380.
pub struct HashToCurveRequest {
    /// The group to hash to.
    pub group: WhichGroup,
    /// How the point is to be written.
    pub encoding: PointEncoding,
    /// What is hashed.
    pub message: Bytes,
    /// The tag that separates this use of the hash from others.
    pub domain_tag: Bytes,
    /// Whether to use `hash_to_curve`, and not the cheaper `encode_to_curve`.
    pub is_uniform: bool,
    /// The kind of device that is to map to G1. Without it, and in G2, no device takes part.
    pub pin: Option<DeviceKind>,
}

impl Runtime {
    /// Waits until all the signatures are queued, and returns their verdicts to come, in order.
    pub async fn verify_signatures(
        &self,
        sender: Sender,
        suite: Ciphersuite,
        signatures: Signatures,
        pin: Option<DeviceKind>,
    ) -> Result<Vec<PendingVerdict>> {
        let suite = Arc::new(suite);
        let checks = signatures.0.into_iter().map(|item| item.into_check(suite.clone())).collect();
        self.queue_checks(sender, pin, checks).await
    }

    /// Adds signatures, or public keys, into one. All are in the Zcash encoding.
    pub async fn aggregate(&self, tenant: &Tenant, group: WhichGroup, points: Vec<Bytes>) -> Result<Vec<u8>> {
        self.run_light(tenant, None, move |host| bls::aggregate(host, group, &points)).await
    }

    /// Hashes a message to a point. Returns the point, and which devices ran what.
    pub async fn hash_to_curve(
        &self,
        tenant: &Tenant,
        request: HashToCurveRequest,
    ) -> Result<(Vec<u8>, Ran)> {
        let HashToCurveRequest { group, encoding, message, domain_tag, is_uniform, pin } = request;
        let hash = move |host: &Host| {
            if group == WhichGroup::G1 && pin.is_some() {
                return bls::hash_to_g1_on_engine(host, encoding, &message, &domain_tag, is_uniform);
            }
            let point = bls::hash_to_curve(group, encoding, &message, &domain_tag, is_uniform)?;
            Ok((point, Ran::default()))
        };
        self.run_light(tenant, pin, hash).await
    }
}
