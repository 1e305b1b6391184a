//! Identity-based and timelock encryption on BLS12-381, of short messages and of files.

pub mod file;
mod full_ident;
mod hashes;
#[cfg(test)]
mod tests;

pub use self::full_ident::{Ciphertext, Identity, IdentityKey, encrypt, extract, read_public_key};
