//! A prover's dealings with the engine, for a caller that has no key and wants no proof.

use proverd_algebra::{Bn254, Curve};

use crate::{Host, KeyInfo, Result, System, groth16, kzg, plonk};

/// Submits and awaits the programs of one proof on BN254, from a blank key and witness. `rows` must be a
/// power of two, and at least 8.
pub fn rehearse(host: &Host, system: System, rows: u32, wires: u32) -> Result<()> {
    let info = KeyInfo { wires, domain_size: rows, ..KeyInfo::verifying(system, Curve::Bn254, 0) };
    match system {
        System::Groth16 => groth16::ProvingKey::<Bn254>::rehearse(host, info),
        System::Plonk => plonk::ProvingKey::<Bn254>::rehearse(host, info),
        System::Kzg => Err(kzg::setup_instead_of_key().into()),
    }
}
