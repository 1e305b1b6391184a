//! prost's codec, with a bound on the memory that a message can decode into.

use std::{any::TypeId, marker::PhantomData};

use prost::{
    Message,
    bytes::{Buf, Bytes},
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};
use tonic::{
    Status,
    codec::{BufferSettings, Codec, DecodeBuf, Decoder},
};
use tonic_prost::ProstEncoder;

use crate::v1::{VerifyOpeningsRequest, VerifySignaturesRequest};

/// The most fields and list items that a message may have at its top level.
///
/// An empty item of a list takes two bytes on the wire and a hundred times that in memory. This is
/// above every limit of the API, so that those give their own, more exact errors.
const MAX_FIELDS: usize = 1 << 14;
/// The most fields and list items in all signatures of a `VerifySignaturesRequest`. Only that and
/// `VerifyOpeningsRequest` have lists within a list.
const MAX_FIELDS_OF_SIGNATURES: usize = 1 << 17;
/// The number of that request's field `items`.
const SIGNATURES_TAG: u32 = 3;
/// The number of the field `items` of a `VerifyOpeningsRequest`.
const OPENINGS_TAG: u32 = 2;
/// The numbers of an opening's fields that hold lists: `cells` and `blob_with_cell_proofs`.
const LISTING_CLAIM_TAGS: [u32; 2] = [5, 6];
/// The small messages of a stream are gathered into frames of about this size, which is then all that a
/// stream holds while its reader stalls.
const FRAME_BYTES: usize = 8 << 10;

/// The codec of every generated client and server. It refuses a message with over [`MAX_FIELDS`] fields.
pub(crate) struct Bounded<Sent, Received>(PhantomData<fn(Sent) -> Received>);

impl<Sent, Received> Default for Bounded<Sent, Received> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Sent: Message + 'static, Received: Message + Default + 'static> Codec for Bounded<Sent, Received> {
    type Encode = Sent;
    type Decode = Received;
    type Encoder = ProstEncoder<Sent>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::new(FRAME_BYTES, FRAME_BYTES))
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Sent, Received: Message + Default + 'static> Decoder for Bounded<Sent, Received> {
    type Item = Received;
    type Error = Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<Received>, Status> {
        decode_bounded(source.copy_to_bytes(source.remaining())).map(Some)
    }
}

/// Decodes a message as the generated clients and servers do, which refuse one with too many fields.
pub fn decode_bounded<M: Message + Default + 'static>(message: Bytes) -> Result<M, Status> {
    check_count(fields(&message), MAX_FIELDS)?;
    if TypeId::of::<M>() == TypeId::of::<VerifySignaturesRequest>() {
        let signatures = fields(&message).filter(|field| field.tag == SIGNATURES_TAG);
        check_count(signatures.flat_map(|signature| fields(signature.value)), MAX_FIELDS_OF_SIGNATURES)?;
    }
    if TypeId::of::<M>() == TypeId::of::<VerifyOpeningsRequest>() {
        let openings = fields(&message).filter(|field| field.tag == OPENINGS_TAG);
        let parts = openings.flat_map(|opening| fields(opening.value));
        let claims = parts.filter(|field| LISTING_CLAIM_TAGS.contains(&field.tag));
        check_count(claims.flat_map(|claim| fields(claim.value)), MAX_FIELDS)?;
    }
    M::decode(message).map_err(|error| Status::invalid_argument(error.to_string()))
}

fn check_count<'a>(mut fields: impl Iterator<Item = Field<'a>>, limit: usize) -> Result<(), Status> {
    match fields.nth(limit) {
        Some(_) => Err(Status::invalid_argument(format!("the message is over the limit of {limit} items"))),
        None => Ok(()),
    }
}

/// One field of a message, not decoded.
struct Field<'a> {
    tag: u32,
    /// Its bytes, without its length if it has one.
    value: &'a [u8],
}

/// Walks over a message's fields. It stops at a malformed one, which the decoder reports.
fn fields(mut message: &[u8]) -> impl Iterator<Item = Field<'_>> {
    std::iter::from_fn(move || {
        let (tag, wire_type) = decode_key(&mut message).ok()?;
        let start = message;
        skip_field(wire_type, tag, &mut message, DecodeContext::default()).ok()?;
        let mut value = &start[..start.len() - message.len()];
        if wire_type == WireType::LengthDelimited {
            decode_varint(&mut value).ok()?;
        }
        Some(Field { tag, value })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::v1::{KzgBlobWithCellProofs, KzgCells, KzgOpening, SignedMessages, kzg_opening::Claim};

    #[test]
    fn lists_within_a_list_are_bounded_together() {
        let decode = |keys_each: usize| {
            let item = SignedMessages { public_keys: vec![Bytes::new(); keys_each], ..Default::default() };
            let request = VerifySignaturesRequest { items: vec![item; 16], ..Default::default() };
            decode_bounded::<VerifySignaturesRequest>(request.encode_to_vec().into())
        };
        assert!(decode(MAX_FIELDS_OF_SIGNATURES / 16).is_ok());
        assert!(decode(MAX_FIELDS_OF_SIGNATURES / 16 + 1).is_err());
    }

    #[test]
    fn the_cells_and_proofs_of_all_openings_are_bounded_together() {
        let decode = |cells: usize, proofs: usize| {
            let cells = Claim::Cells(KzgCells { cells: vec![Default::default(); cells] });
            let blob = KzgBlobWithCellProofs { proofs: vec![Bytes::new(); proofs], ..Default::default() };
            let opening = |claim| KzgOpening { claim: Some(claim), ..Default::default() };
            let items = vec![opening(cells), opening(Claim::BlobWithCellProofs(blob))];
            let request = VerifyOpeningsRequest { items, ..Default::default() };
            decode_bounded::<VerifyOpeningsRequest>(request.encode_to_vec().into())
        };
        assert!(decode(MAX_FIELDS / 2, MAX_FIELDS / 2).is_ok());
        assert!(decode(MAX_FIELDS / 2, MAX_FIELDS / 2 + 1).is_err());
    }
}
