//! Messages, clients and servers of the `proverd.v1` gRPC API, and the conventions that its callers share.

mod bearer;
mod codec;
mod errors;
pub mod v1;

pub use bearer::Bearer;
pub use codec::decode_bounded;
pub use errors::{RETRY_DELAY, is_refusal, is_retryable, root_cause};

/// The encoded `FileDescriptorSet` of the API, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
