//! prost's codec, with a bound on the memory that a message can decode into.

use std::marker::PhantomData;

use prost::{
    Message,
    bytes::{Buf, Bytes},
    encoding::{DecodeContext, decode_key, skip_field},
};
use tonic::{
    Status,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::{ProstCodec, ProstEncoder};

/// The most fields and list items that a message may have at its top level.
///
/// An empty item of a list takes two bytes on the wire and a hundred times that in memory. This is
/// above every limit of the API, so that those give their own, more exact errors.
const MAX_FIELDS: usize = 1 << 14;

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
        ProstCodec::<Sent, Received>::default().encoder()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Sent, Received: Message + Default> Decoder for Bounded<Sent, Received> {
    type Item = Received;
    type Error = Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<Received>, Status> {
        decode_bounded(source.copy_to_bytes(source.remaining())).map(Some)
    }
}

/// Decodes a message as the generated clients and servers do, which refuse one with too many fields.
pub fn decode_bounded<M: Message + Default>(message: Bytes) -> Result<M, Status> {
    if has_too_many_fields(&message) {
        return Err(Status::invalid_argument(format!("the message is over the limit of {MAX_FIELDS} items")));
    }
    M::decode(message).map_err(|error| Status::invalid_argument(error.to_string()))
}

/// Counts fields without decoding them. The count stops at a malformed field, which the decoder reports.
fn has_too_many_fields(mut message: &[u8]) -> bool {
    let skip_one_field = || {
        let (tag, wire_type) = decode_key(&mut message).ok()?;
        skip_field(wire_type, tag, &mut message, DecodeContext::default()).ok()
    };
    std::iter::from_fn(skip_one_field).nth(MAX_FIELDS).is_some()
}
