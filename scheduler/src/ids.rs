//! The texts that identify things. Each has a type of its own, so that none can be passed for another.
//!
//! Each is stored, logged and sent as its bare text. An id is never parsed: one that names nothing is simply
//! not found.

use std::{fmt, ops::Deref, sync::Arc};

use sha2::{Digest as _, Sha256};
use sqlx::{Any, Database, Decode, Encode, Type, any::AnyTypeInfo, encode::IsNull, error::BoxDynError};
use uuid::Uuid;

/// Defines a type that holds a text, is cheap to clone, and can be stored in a text column.
macro_rules! stored_text {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Returns its text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.as_str().into()
            }
        }

        impl Type<Any> for $name {
            fn type_info() -> AnyTypeInfo {
                <str as Type<Any>>::type_info()
            }
        }

        impl Encode<'_, Any> for $name {
            fn encode_by_ref(
                &self,
                arguments: &mut <Any as Database>::ArgumentBuffer,
            ) -> Result<IsNull, BoxDynError> {
                <&str as Encode<Any>>::encode(self.as_str(), arguments)
            }
        }

        impl<'r> Decode<'r, Any> for $name {
            fn decode(value: <Any as Database>::ValueRef<'r>) -> Result<Self, BoxDynError> {
                let text = <&str as Decode<Any>>::decode(value)?;
                Ok(Self(text.into()))
            }
        }
    };
}

/// Defines a stored text that can be made from any string. Its default is empty, and names nothing.
macro_rules! stored_id {
    ($(#[$attribute:meta])* $name:ident) => {
        stored_text! {
            $(#[$attribute])*
            #[derive(Default)]
            $name
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }
    };
}

stored_id! {
    /// The name of a tenant.
    TenantName
}

stored_id! {
    /// The public part of a token, by which it is listed and revoked.
    TokenId
}

stored_id! {
    /// The name under which a tenant has registered a circuit.
    CircuitName
}

stored_id! {
    /// The id of one binding of a circuit's name to files.
    BindingId
}

impl BindingId {
    /// Makes a new id.
    pub fn generate() -> Self {
        Uuid::new_v4().to_string().into()
    }
}

stored_id! {
    /// The name under which a key, or a compiled generator, is kept in memory.
    KeyName
}

stored_id! {
    /// The name of a device in a pool, such as `cpu-0`.
    DeviceName
}

stored_id! {
    /// A client's name for its request for a job, by which a repeat is recognised.
    RequestId
}

stored_id! {
    /// The id of a job.
    JobId
}

impl JobId {
    /// Makes a new id. It is a UUID, and ids sort by the time of their making.
    pub fn generate() -> Self {
        Uuid::now_v7().to_string().into()
    }
}

stored_id! {
    /// The id of an upload, which also names its parts in the object store.
    UploadId
}

impl UploadId {
    /// Makes a new id. It is random, so that it says nothing of a witness.
    pub(crate) fn generate() -> Self {
        Uuid::new_v4().simple().to_string().into()
    }
}

stored_text! {
    /// The SHA-256 of a file, held as 64 lower-case hex digits.
    Digest
}

impl Digest {
    /// The length of the hash's output.
    pub const BYTES: usize = 32;

    /// Hashes a file that is in memory.
    pub fn of(file: &[u8]) -> Self {
        Self::from_bytes(Sha256::digest(file).into())
    }

    /// Wraps the output of the hash.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        Self(hex::encode(bytes).into())
    }
}
