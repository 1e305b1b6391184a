//! Commitments and proofs that are decompressed together, which vector instructions make faster.

use std::collections::HashMap;

use proverd_algebra::{Bls12_381, G1, PairingCurve, lanes::Isa, many_g1::decompress_each};

use super::encoding::read_point;
use crate::{
    Refusal,
    points::{COMPRESSED_G1_BYTES, Layout},
};

/// Points that have passed their checks, by their bytes. It only saves time: no answer depends on what it holds.
#[derive(Default)]
pub struct KnownPoints(HashMap<[u8; COMPRESSED_G1_BYTES], G1<Bls12_381>>);

impl KnownPoints {
    /// Decompresses each distinct point once. Bytes that are no point are left for their own reader to refuse.
    pub fn new<'a>(isa: Isa, points: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut distinct: Vec<[u8; COMPRESSED_G1_BYTES]> =
            points.into_iter().filter_map(|bytes| bytes.try_into().ok()).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let with_x = |bytes: [u8; COMPRESSED_G1_BYTES]| {
            Some((bytes, Layout::ZCASH.read_x::<<Bls12_381 as PairingCurve>::G1>(&bytes)?))
        };
        let (names, compressed): (Vec<_>, Vec<_>) = distinct.into_iter().filter_map(with_x).unzip();
        let points = names.into_iter().zip(decompress_each(isa, &compressed));
        Self(points.filter_map(|(name, point)| Some((name, point?))).collect())
    }

    /// Reads a commitment or a proof, which need not be known.
    pub(super) fn read(&self, bytes: &[u8], input: &'static str) -> Result<G1<Bls12_381>, Refusal> {
        self.0.get(bytes).copied().map_or_else(|| read_point(bytes, input), Ok)
    }

    /// Reads the proofs of cells, each given after the index by which a refusal names it.
    pub(super) fn read_proofs(
        &self,
        isa: Isa,
        proofs: &[(usize, &[u8])],
    ) -> Result<Vec<G1<Bls12_381>>, Refusal> {
        let unknown = proofs.iter().map(|&(_, bytes)| bytes).filter(|bytes| !self.0.contains_key(*bytes));
        let others = Self::new(isa, unknown);
        let read = |&(index, bytes): &(usize, &[u8])| {
            let table = if self.0.contains_key(bytes) { self } else { &others };
            table
                .read(bytes, "proof")
                .map_err(|refusal| Refusal { message: format!("cell {index}: {refusal}"), ..refusal })
        };
        proofs.iter().map(read).collect()
    }
}
