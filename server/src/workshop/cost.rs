//! The modelled time of each kind of work, in microseconds, for the backlog.
//!
//! Only the proportions matter: the scheduler scales them by the pace that it measures. They are
//! roughly those of two cores in docs/performance.md.

use proverd_protocols::{KeyInfo, System};

use super::Task;

/// Blinding, the check of the proof, and the writes to the database.
const FIXED: u64 = 5000;

pub fn of_proof(key: &KeyInfo) -> u64 {
    let coordinate_bytes = key.curve.coordinate_bytes() as u64;
    let (wires, rows) = (u64::from(key.wires), u64::from(key.domain_size));
    let size = if key.system == System::Plonk { 5 * rows } else { wires + rows };
    FIXED + size * coordinate_bytes.pow(2) / 32u64.pow(2)
}

/// A generator has one core, and its time hangs on its code more than on its size.
pub fn of_generating(key: &KeyInfo) -> u64 {
    1000 + u64::from(key.wires) / 5
}

pub fn of_task(task: &Task, input_bytes: u64) -> u64 {
    FIXED
        + match task {
            Task::Pairing(_) => input_bytes / 5 * 4,
            Task::Msm(_) => input_bytes / 100,
            Task::Ntt(_) => input_bytes / 200,
        }
}
