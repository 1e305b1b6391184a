//! Messages, clients and servers of the `proverd.v1` gRPC API.

mod codec;

#[allow(clippy::large_enum_variant)]
pub mod v1 {
    use std::fmt;

    tonic::include_proto!("proverd.v1");

    macro_rules! debug_without_contents {
        ($($secret:ty),*) => {$(
            impl fmt::Debug for $secret {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    f.write_str(concat!(stringify!($secret), " { .. }"))
                }
            }
        )*};
    }

    debug_without_contents!(EncryptToIdentityRequest, Witness, StreamProveRequest, WriteUploadRequest);
}

/// The encoded `FileDescriptorSet` of the API, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
