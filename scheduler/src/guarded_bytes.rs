//! Bytes that hold on to whatever stands for their memory.

use bytes::Bytes;

struct Guarded<D, G> {
    data: D,
    _guard: G,
}

impl<D: AsRef<[u8]>, G> AsRef<[u8]> for Guarded<D, G> {
    fn as_ref(&self) -> &[u8] {
        self.data.as_ref()
    }
}

/// Returns `data` as bytes that keep `guard` until they and all their slices have been dropped.
pub fn guarded_bytes(data: impl AsRef<[u8]> + Send + 'static, guard: impl Send + 'static) -> Bytes {
    Bytes::from_owner(Guarded { data, _guard: guard })
}
