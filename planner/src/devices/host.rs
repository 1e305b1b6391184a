//! The part of a proof that no device takes from the host.
//!
//! The counts are in multiplications and pairings of the same CPU. They are estimates. Those of Groth16's
//! phases are within a factor of 1.5 of what the daemon logs on a 2.0 GHz Xeon, where they are 3% of a proof.

use proverd_protocols::{KeyInfo, System};

use super::{
    Work,
    cpu::{Cpu, tasks},
};
use crate::big_t::{Time, Unit};

/// Multiplications for each wire: to take its bytes off the connection, and to check and convert them.
const RECEIVING: f64 = 4.0;
const DECODING: f64 = 2.0;
/// For each term of Groth16's sparse products, or of PLONK's additions.
const TERM: f64 = 1.0;
/// For each of PLONK's rows: the grand product, three divisions, six evaluations, a sum of 17 polynomials,
/// the quotient's parts, and the copies among them.
const SCANS: f64 = 45.0;
/// In pairings.
const CALL: f64 = 0.5;
const BLINDING_AND_CHECK: f64 = 3.5;

pub struct HostShare {
    /// In turn, before the first program.
    pub before: [Work; 2],
    /// All that comes between the rounds of programs.
    pub between: Work,
    pub after: Work,
}

impl HostShare {
    pub fn new(cpu: &Cpu, key: &KeyInfo) -> Self {
        let (speeds, wires, rows) =
            (cpu.speeds[&key.curve], f64::from(key.wires), f64::from(key.domain_size));
        let work = |multiplications: f64, pairings: f64, width| Work {
            time: Time::on(Unit::Cores, multiplications * speeds.multiplication + pairings * speeds.pairing),
            width,
        };
        Self {
            before: [
                work(RECEIVING * wires, CALL, 1.0),
                work(DECODING * wires + TERM * key.coefficients as f64, 0.0, tasks(rows)),
            ],
            between: work(if key.system == System::Plonk { SCANS * rows } else { 0.0 }, 0.0, tasks(rows)),
            after: work(0.0, BLINDING_AND_CHECK, 1.0),
        }
    }
}
