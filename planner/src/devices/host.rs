//! The part of a proof that no device takes from the host.
//!
//! The counts are in multiplications and pairings of the same CPU. They are estimates. Those of Groth16's
//! phases are within a factor of 1.5 of what the daemon logs on a 2.0 GHz Xeon, where they are 3% of a proof.

use proverd_protocols::KeyInfo;

use super::{
    cpu::{Cpu, tasks},
    work::Work,
};
use crate::{
    big_t::{Time, Unit},
    values::proving,
};

/// The multiplications that taking one wire's bytes off the connection is worth.
const RECEIVING: f64 = 4.0;
/// The multiplications that checking and converting one wire is worth.
const DECODING: f64 = 2.0;
/// The multiplications for each term of Groth16's sparse products, or of PLONK's additions.
const TERM: f64 = 1.0;
/// The multiplications for each of PLONK's rows: the grand product, three divisions, six evaluations, a
/// sum of 17 polynomials, the quotient's parts, and the copies among them.
const SCANS: f64 = 45.0;
/// The pairings that serving a call is worth.
const CALL: f64 = 0.5;
/// The pairings that blinding and verifying a proof are worth.
const BLINDING_AND_CHECK: f64 = 3.5;

/// The host's work in one proof, outside the engine.
pub struct HostShare {
    /// What comes before the first program, in turn.
    pub before: [Work; 2],
    /// All that comes between the rounds of programs.
    pub between: Work,
    /// What comes after the last program.
    pub after: Work,
}

impl HostShare {
    /// Estimates it for a key of these sizes.
    pub fn new(cpu: &Cpu, key: &KeyInfo) -> Self {
        let speeds = cpu.speeds[&key.curve];
        let wires = f64::from(key.wires);
        let rows = f64::from(key.domain_size);
        let scans = if proving(key.system).scans_rows() { SCANS * rows } else { 0.0 };
        let work = |multiplications: f64, pairings: f64, width| Work {
            time: Time::on(Unit::Cores, multiplications * speeds.multiplication + pairings * speeds.pairing),
            width,
        };
        Self {
            before: [
                work(RECEIVING * wires, CALL, 1.0),
                work(DECODING * wires + TERM * key.coefficients as f64, 0.0, tasks(rows)),
            ],
            between: work(scans, 0.0, tasks(rows)),
            after: work(0.0, BLINDING_AND_CHECK, 1.0),
        }
    }
}
