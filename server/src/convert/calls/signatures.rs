//! The calls for BLS signatures, and for the encryption whose keys are such signatures.

use std::sync::Arc;

use proverd_proto::v1::{self, check_result::Outcome, encrypt_to_identity_request};
use proverd_protocols::{
    bls::Ciphersuite,
    ibe::{Ciphertext, Identity},
};
use proverd_runtime::{HashToCurveRequest, Recipient, Runtime, Signatures, SignedMessages};
use proverd_scheduler::{Sender, Tenant};

use crate::{
    convert::{
        fields::{group, pin, point_encoding},
        proofs,
        runs::{self, merge_runs},
    },
    problem::{Problem, Result},
};

/// Verifies signatures. Each gets the answer that it would get alone.
pub async fn verify_signatures(
    runtime: &Runtime,
    sender: Sender,
    request: v1::VerifySignaturesRequest,
) -> Result<v1::CheckResults> {
    let signatures = Signatures::new(request.items.into_iter().map(signed_messages).collect())?;
    let key_group = group("key_group", request.key_group)?;
    let suite = Ciphersuite::new(key_group, &request.domain_tag)?;
    let pin = pin(request.device_kind)?;
    let verdicts = runtime.verify_signatures(sender, suite, signatures, pin).await?;

    let mut answer = v1::CheckResults::default();
    let mut last_merged = None;
    for pending in verdicts {
        let outcome = match pending.wait().await {
            Ok(verdict) => {
                // The verdicts of one batch share their report, and merging it twice would change nothing.
                let is_merged = last_merged.as_ref().is_some_and(|last| Arc::ptr_eq(last, &verdict.ran));
                if !is_merged {
                    merge_runs(&mut answer.ran, runs::ran(&verdict.ran));
                    last_merged = Some(verdict.ran.clone());
                }
                Outcome::Verdict(proofs::verdict(&verdict).into())
            }
            Err(error) => Outcome::Problem(Problem::from(error).into()),
        };
        answer.results.push(v1::CheckResult { outcome: Some(outcome) });
    }
    Ok(answer)
}

fn signed_messages(item: v1::SignedMessages) -> SignedMessages {
    SignedMessages { public_keys: item.public_keys, messages: item.messages, signature: item.signature }
}

/// Adds signatures, or public keys, into one.
pub async fn aggregate_signatures(
    runtime: &Runtime,
    tenant: &Tenant,
    request: v1::AggregateSignaturesRequest,
) -> Result<v1::AggregateSignaturesResponse> {
    let group = group("group", request.group)?;
    let point = runtime.aggregate(tenant, group, request.points).await?;
    Ok(v1::AggregateSignaturesResponse { point: point.into() })
}

/// Hashes a message to BLS12-381.
pub async fn hash_to_curve(
    runtime: &Runtime,
    tenant: &Tenant,
    request: v1::HashToCurveRequest,
) -> Result<v1::HashToCurveResponse> {
    let request = HashToCurveRequest {
        group: group("group", request.group)?,
        encoding: point_encoding(request.encoding)?,
        pin: pin(request.device_kind)?,
        message: request.message,
        domain_tag: request.domain_tag,
        is_uniform: !request.nonuniform,
    };
    let (point, ran) = runtime.hash_to_curve(tenant, request).await?;
    Ok(v1::HashToCurveResponse { point: point.into(), ran: runs::ran(&ran) })
}

/// Encrypts a short message to an identity, or until a round of drand.
pub async fn encrypt_to_identity(
    runtime: &Runtime,
    tenant: &Tenant,
    request: v1::EncryptToIdentityRequest,
) -> Result<v1::EncryptToIdentityResponse> {
    let identity = match request.recipient {
        None => return Err(Problem::missing("recipient")),
        Some(encrypt_to_identity_request::Recipient::Identity(name)) => Identity::Named(name.into()),
        Some(encrypt_to_identity_request::Recipient::Round(round)) => Identity::Round(round),
    };
    let recipient = Recipient { public_key: request.public_key, identity };
    if !request.force {
        recipient.check_round_is_to_come()?;
    }
    let key_group = group("key_group", request.key_group)?;
    let pin = pin(request.device_kind)?;
    let (ciphertext, ran) =
        runtime.encrypt_to_identity(tenant, key_group, recipient, request.message, pin).await?;
    let Ciphertext { u, v, w } = ciphertext;
    Ok(v1::EncryptToIdentityResponse { u: u.into(), v: v.into(), w: w.into(), ran: runs::ran(&ran) })
}
