//! Secret random bytes from the operating system.

use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

/// Draws `N` bytes, which are wiped when they are dropped.
pub(crate) fn array<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    OsRng.fill_bytes(&mut *bytes);
    bytes
}

/// Draws `len` bytes, which are wiped when they are dropped.
pub(crate) fn bytes(len: usize) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(vec![0; len]);
    OsRng.fill_bytes(&mut bytes);
    bytes
}
