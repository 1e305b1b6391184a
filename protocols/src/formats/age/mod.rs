//! Files in the age format (age-encryption.org/v1), around stanzas that the caller makes and opens.
//!
//! The `age` crate parses and authenticates headers, and encrypts and decrypts the contents. These
//! modules word its failures as refusals. [`armor`] and [`write`] each say where they depart from it.

mod armor;
mod constants;
mod read;
mod write;

pub(crate) use age_core::format::{FILE_KEY_BYTES, Stanza};

pub(crate) use self::read::{File, kind_of};
pub use self::write::FileKey;
