//! What a reader of the figures could miss.

use super::{contents::DeviceReport, numbers::rounded};
use crate::{circuit::Circuit, devices::Fleet, simulation::Simulation};

/// Above this share of the capacity, queues are long and a run is too short to settle.
const NEARLY_FULL: f64 = 0.9;
/// A device that is busy for a smaller share of the time is not full.
const UNDERUSED: f64 = 0.85;

/// Remarks on the load, which is a share of the capacity. `saturated` are the devices at that capacity.
pub fn on_load(load: f64, saturated: &[DeviceReport]) -> Vec<String> {
    let mut notes = Vec::new();
    if load >= 1.0 {
        let times = rounded(load);
        notes.push(format!(
            "Overloaded: the load is {times} times the capacity, so the queue grows until calls are refused."
        ));
    } else if load > NEARLY_FULL {
        notes.push("The load is within a tenth of the capacity, where a small error in a cost moves the latency far.".into());
    }
    if saturated.iter().all(|device| device.utilisation.value < UNDERUSED) {
        notes.push("Even at the capacity no device is full; more concurrent_proofs may raise it.".into());
    }
    notes
}

/// Remarks on what does not fit in a device's memory.
pub fn on_memory(circuits: &[Circuit], fleet: &Fleet, simulation: &Simulation) -> Vec<String> {
    let mut notes = Vec::new();
    for (index, Circuit { name, .. }) in circuits.iter().enumerate() {
        if simulation.outgrows_a_device(index) {
            notes.push(format!(
                "A program of \"{name}\" is too large for a device's memory, and cannot run there whole."
            ));
        }
    }
    let keys: u64 = circuits.iter().map(|circuit| circuit.key.resident_bytes()).sum();
    if fleet.groups.iter().filter_map(|group| group.model.room_for_keys()).any(|room| room < keys) {
        notes.push(
            "The keys may not all fit in a device's memory; the time to load them again is left out.".into(),
        );
    }
    notes
}
