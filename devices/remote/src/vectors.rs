//! The vectors that a worker keeps between programs.

use hashlink::LruCache;
use proverd_engine::{Curve, Data, Kind};

use crate::values::Decoder;

/// What the bookkeeping of one vector, and the lines of one prepared point, may take.
const OVERHEAD_BYTES: u64 = 32 << 10;

/// The type and the length of a vector, as a caller states them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub curve: Curve,
    pub kind: Kind,
    pub len: u64,
}

impl Shape {
    /// Returns the memory that such a vector takes. It saturates, since the length has not been checked.
    pub fn bytes(self) -> u64 {
        self.len.saturating_mul(self.kind.bytes(self.curve) as u64)
    }

    /// Allocates a decoder for such a vector. The caller has reserved [`Self::bytes`].
    pub fn decoder(self) -> Decoder {
        Decoder::new(self.curve, self.kind, self.len as usize)
    }
}

struct KeptVector {
    shape: Shape,
    data: Data,
}

impl KeptVector {
    fn charged_bytes(&self) -> u64 {
        self.shape.bytes() + OVERHEAD_BYTES
    }
}

/// A cache of vectors by their ids. Those that were used longest ago make room for new ones.
pub(crate) struct Vectors {
    kept: LruCache<String, KeptVector>,
    capacity_bytes: u64,
    used_bytes: u64,
}

impl Vectors {
    /// Makes an empty cache with room for `capacity_bytes` of vectors.
    pub fn new(capacity_bytes: u64) -> Self {
        Self { kept: LruCache::new_unbounded(), capacity_bytes, used_bytes: 0 }
    }

    /// Keeps a vector, even one that does not fit alone, and returns its id.
    ///
    /// The id is random, so that one from before a restart cannot name another vector.
    pub fn keep(&mut self, shape: Shape, data: Data) -> String {
        let vector = KeptVector { shape, data };
        self.used_bytes += vector.charged_bytes();
        while self.used_bytes > self.capacity_bytes
            && let Some((_, oldest)) = self.kept.remove_lru()
        {
            self.used_bytes -= oldest.charged_bytes();
        }
        let id = uuid::Uuid::new_v4().simple().to_string();
        self.kept.insert(id.clone(), vector);
        id
    }

    /// Returns the vector with this id, if it has this shape. Only then does it count as used.
    pub fn get(&mut self, id: &str, shape: Shape) -> Option<Data> {
        if self.kept.peek(id)?.shape != shape {
            return None;
        }
        self.kept.get(id).map(|vector| vector.data.clone())
    }

    /// Drops the vector with this id, if there is one.
    pub fn forget(&mut self, id: &str) {
        if let Some(vector) = self.kept.remove(id) {
            self.used_bytes -= vector.charged_bytes();
        }
    }
}
