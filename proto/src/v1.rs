//! The messages, clients and servers that are generated from `proverd/v1/*.proto`.

#![allow(clippy::large_enum_variant)]

use std::fmt;

tonic::include_proto!("proverd.v1");

/// Implements `Debug` for the messages that can hold a secret. `build.rs` has the same list.
macro_rules! debug_without_contents {
    ($($secret:ty),*) => {$(
        impl fmt::Debug for $secret {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($secret), " { .. }"))
            }
        }
    )*};
}

debug_without_contents!(
    CommitRequest,
    EncryptToIdentityRequest,
    Witness,
    StreamProveRequest,
    WriteUploadRequest
);
