//! The devices that are open to work which may run on only one kind.

use std::{sync::Arc, thread};

use proverd_engine::{Cancel, Curve, DeviceKind, EngineError, Operator, Program};

use super::member::{Member, POLL};

/// The members of a pool that are of the pinned kind, or whose kind is not known yet. With no pin there are
/// none.
#[derive(Clone, Copy)]
pub(super) struct PinnedDevices<'a> {
    /// All the members of the pool.
    pub pool: &'a [Arc<Member>],
    pub kind: Option<DeviceKind>,
}

impl<'a> PinnedDevices<'a> {
    fn iter(self) -> impl Iterator<Item = &'a Member> {
        self.pool.iter().map(Arc::as_ref).filter(move |member| match self.kind {
            Some(kind) => member.device.info().kind == kind || !member.has_been_seen(),
            None => false,
        })
    }

    /// Whether there are none, or each one is draining.
    pub fn are_all_draining(self) -> bool {
        self.iter().all(|member| member.health.lock().is_draining)
    }

    /// Whether the pinned kind cannot run the program at all, rather than at the moment.
    pub fn cannot_run(self, program: &Program) -> bool {
        self.iter().any(Member::has_been_seen) && !self.iter().any(|member| member.supports(program))
    }

    /// Whether pinned work has nowhere to go until a self-test has ended.
    pub fn are_being_tested(self) -> bool {
        self.iter().any(|member| member.health.lock().is_untested) && !self.iter().any(Member::is_ready)
    }

    /// Blocks for as long as [`Self::are_being_tested`].
    pub fn wait_for_tests(self, cancel: &Cancel) -> Result<(), EngineError> {
        while self.are_being_tested() {
            cancel.check()?;
            thread::sleep(POLL);
        }
        Ok(())
    }

    /// Whether any of them has the operator.
    pub fn support(self, curve: Curve, operator: Operator) -> bool {
        self.iter().any(|member| member.device.supports(curve, operator))
    }

    /// Whether the pinned kind has some of the program's operators, but not all.
    pub fn support_only_part_of(self, program: &Program) -> bool {
        let is_supported = |operator| self.support(program.curve(), operator);
        program.operators().any(is_supported) && !program.operators().all(is_supported)
    }

    /// The error that says why none of them took the program.
    pub fn refusal(self, program: &Program) -> EngineError {
        // One that is not ready might have taken it in parts.
        let is_too_small = |member: &Member| member.is_ready() && !member.has_room_for(program);
        if self.iter().any(is_too_small) && self.iter().all(is_too_small) {
            return EngineError::TooLarge(program.buffer_bytes());
        }
        let obstacles: Vec<_> = self.iter().map(|member| obstacle(member, program)).collect();
        EngineError::Fault(format!("none of the pinned kind can take the work: {}", obstacles.join("; ")))
    }
}

/// Why one device did not take the program.
fn obstacle(member: &Member, program: &Program) -> String {
    let health = member.health.lock();
    let is_draining = health.is_draining;
    let fault = health.fault.clone();
    drop(health);
    let why = match fault {
        Some(fault) => format!("is quarantined ({fault})"),
        None if is_draining => "is draining".into(),
        None if !member.trust.covers(program.needs()) => "is not trusted with this work".into(),
        None if !member.has_room_for(program) => "is too small".into(),
        None => "could not run it".into(),
    };
    format!("{} {why}", member.name)
}
