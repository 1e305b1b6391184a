//! Checking a device's result on the CPU, once a proof that it went into has failed, or a verdict has turned out wrong.

use std::sync::Arc;

use proverd_engine::{Audit, Cancel, Data, EngineError, Finding, Program};

use super::member::Member;

/// What a device gave for a program, kept until the proof that it went into has been checked.
pub(super) struct DeviceResult {
    pub member: Arc<Member>,
    pub program: Program,
    pub outputs: Vec<Data>,
}

impl Audit for DeviceResult {
    fn audit(&self, cancel: &Cancel) -> Result<Finding, EngineError> {
        if self.member.matches_cpu(&self.program, &self.outputs, cancel)? {
            return Ok(Finding::Right);
        }
        // Otherwise a tenant could get a sound device quarantined.
        if !self.program.has_inputs_in_subgroups(cancel)? {
            return Ok(Finding::BadInputs);
        }
        self.member.quarantine("it gave a wrong result");
        Ok(Finding::Wrong)
    }
}
