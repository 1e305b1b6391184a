//! The vectors that a worker keeps between programs.

use std::collections::HashMap;

use proverd_engine::{Curve, Data, Kind};

/// What the bookkeeping of one vector, and the lines of one prepared point, may take.
const OVERHEAD_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub curve: Curve,
    pub kind: Kind,
    pub len: u64,
}

impl Shape {
    pub fn bytes(self) -> u64 {
        self.len.saturating_mul(self.kind.bytes(self.curve) as u64)
    }
}

struct Kept {
    shape: Shape,
    data: Data,
    last_used: u64,
}

/// Those that were used longest ago make room for new ones.
pub(crate) struct Vectors {
    kept: HashMap<String, Kept>,
    free_bytes: i64,
    clock: u64,
}

impl Vectors {
    pub fn new(bytes: u64) -> Self {
        Self { kept: HashMap::new(), free_bytes: bytes.min(1 << 60) as i64, clock: 0 }
    }

    /// The id is random, so that one from before a restart cannot name another vector.
    pub fn keep(&mut self, shape: Shape, data: Data) -> String {
        self.free_bytes -= (shape.bytes() + OVERHEAD_BYTES) as i64;
        while self.free_bytes < 0
            && let Some((oldest, _)) = self.kept.iter().min_by_key(|(_, kept)| kept.last_used)
        {
            self.forget(&oldest.clone());
        }
        let id = uuid::Uuid::new_v4().simple().to_string();
        self.clock += 1;
        self.kept.insert(id.clone(), Kept { shape, data, last_used: self.clock });
        id
    }

    pub fn get(&mut self, id: &str, shape: Shape) -> Option<Data> {
        let kept = self.kept.get_mut(id).filter(|kept| kept.shape == shape)?;
        self.clock += 1;
        kept.last_used = self.clock;
        Some(kept.data.clone())
    }

    pub fn forget(&mut self, id: &str) {
        self.free_bytes +=
            self.kept.remove(id).map_or(0, |kept| (kept.shape.bytes() + OVERHEAD_BYTES) as i64);
    }
}
