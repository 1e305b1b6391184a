//! Groth16 as a [`ProofSystem`].

use proverd_algebra::Bn254;

use super::key::ProvingKey;
use crate::{
    CalldataLayout, Host, KeySizes, ProofArguments, ProofEncoding, ProofSystem, Proving, Result,
    key_sizes::{COEFFICIENT_BYTES, FIXED_BYTES, SCALAR_BYTES},
};

/// The description of Groth16.
pub(crate) struct Groth16;

impl ProofSystem for Groth16 {
    fn name(&self) -> &'static str {
        "groth16"
    }

    fn title(&self) -> &'static str {
        "Groth16"
    }

    fn has_dialects(&self) -> bool {
        false
    }

    fn calldata(&self) -> Option<CalldataLayout> {
        Some(CalldataLayout { proof_words: 8, arguments: ProofArguments::ThreePoints })
    }

    fn proving(&self) -> Option<&'static dyn Proving> {
        Some(&Self)
    }
}

impl Proving for Groth16 {
    fn has_encoding(&self, encoding: ProofEncoding) -> bool {
        match encoding {
            ProofEncoding::Snarkjs | ProofEncoding::Evm | ProofEncoding::Arkworks | ProofEncoding::Gnark => {
                true
            }
        }
    }

    /// The constant 1 has a row, as each public signal does.
    fn extra_rows(&self) -> u32 {
        1
    }

    fn row_limit(&self) -> Option<u32> {
        None
    }

    fn resident_bytes(&self, sizes: &KeySizes) -> u64 {
        // A, L, and B in G2.
        let bytes_per_wire = 4 * sizes.g1_bytes();
        // H, two twiddle factors and two row starts.
        let bytes_per_row = sizes.g1_bytes() + 2 * 40 + 8;
        let matrix_bytes = sizes.coefficients * COEFFICIENT_BYTES;
        // Two bases, and the wire's number.
        let commitment_bytes = sizes.committed_wires * (2 * sizes.g1_bytes() + 4);
        sizes.wires * bytes_per_wire
            + sizes.rows * bytes_per_row
            + matrix_bytes
            + commitment_bytes
            + FIXED_BYTES
    }

    fn proving_bytes(&self, sizes: &KeySizes) -> u64 {
        let polynomial_bytes = sizes.rows * 3 * SCALAR_BYTES;
        let msm_term_bytes = sizes.longest_msm() * 4 * 40;
        // The values, and their terms in two sums.
        let commitment_bytes = sizes.committed_wires * (SCALAR_BYTES + 2 * 40);
        polynomial_bytes + msm_term_bytes + commitment_bytes
    }

    fn work_size(&self, sizes: &KeySizes) -> u64 {
        sizes.wires + sizes.rows
    }

    fn has_matrices(&self) -> bool {
        true
    }

    fn scans_rows(&self) -> bool {
        false
    }

    fn has_witness_msms(&self) -> bool {
        true
    }

    fn rehearse(&self, host: &Host, rows: u32, wires: u32) -> Result<()> {
        ProvingKey::<Bn254>::blank(rows, wires)?.rehearse(host)
    }
}
