//! Work that may run on only one kind of device.

use std::{sync::Arc, thread};

use proverd_engine::{Cancel, Curve, DeviceKind, EngineError, Operator, Outcome, Program};

use super::{
    Pool,
    member::{self, Member},
};
use crate::{Error, Result};

impl Pool {
    /// A device that is quarantined counts, since it may be back soon.
    pub fn check_pin(&self, pin: Option<DeviceKind>) -> Result<()> {
        let is_usable =
            || Self { pin, ..self.clone() }.maybe_pinned().any(|member| !member.health.lock().is_draining);
        pin.filter(|_| !is_usable()).map_or(Ok(()), |kind| Err(Error::NoSuchDevice(kind)))
    }

    /// The kind of each device that has been seen, and whether it is ready.
    pub fn kinds(&self) -> Vec<(DeviceKind, bool)> {
        let seen = self.shared.members.iter().filter(|member| member.has_been_seen());
        seen.map(|member| (member.device.info().kind, member.is_ready())).collect()
    }

    /// The pool, using only this kind of device for what that kind supports.
    pub fn pinned(&self, pin: Option<DeviceKind>) -> Result<Self> {
        self.check_pin(pin).map(|()| Self { pin, ..self.clone() })
    }

    /// The devices of the pinned kind, and those whose kind is not known yet.
    fn maybe_pinned(&self) -> impl Iterator<Item = &Arc<Member>> {
        let is_pinned = |member: &Member, kind| member.device.info().kind == kind || !member.has_been_seen();
        self.shared.members.iter().filter(move |member| self.pin.is_some_and(|kind| is_pinned(member, kind)))
    }

    /// Whether the pinned kind cannot run the program at all, rather than just now.
    pub(super) fn pinned_kind_lacks(&self, program: &Program) -> bool {
        self.maybe_pinned().any(|member| member.has_been_seen())
            && !self.maybe_pinned().any(|member| member.supports(program))
    }

    /// Whether pinned work has nowhere to go until a self-test has ended.
    pub(super) fn awaits_tests(&self) -> bool {
        self.maybe_pinned().any(|member| member.health.lock().is_untested)
            && !self.maybe_pinned().any(|member| member.is_ready())
    }

    pub(super) fn await_tests(&self, cancel: &Cancel) -> Result<(), EngineError> {
        while self.awaits_tests() {
            cancel.check()?;
            thread::sleep(member::POLL);
        }
        Ok(())
    }

    fn pinned_kind_has(&self, curve: Curve, operator: Operator) -> bool {
        self.maybe_pinned().any(|member| member.device.supports(curve, operator))
    }

    /// Whether the pinned kind has some of the program's operators, but not all.
    pub(super) fn needs_stages(&self, program: &Program) -> bool {
        let has = |operator| self.pinned_kind_has(program.curve(), operator);
        program.operators().any(has) && !program.operators().all(has)
    }

    pub(super) fn run_pinned(&self, program: Program, cancel: &Cancel) -> Result<Outcome, EngineError> {
        self.await_tests(cancel)?;
        let run = |stage| self.place_and_start(stage, cancel).wait();
        match self.needs_stages(&program) {
            true => program.run_in_stages(|operator| self.pinned_kind_has(program.curve(), operator), run),
            false => run(program),
        }
    }

    /// Why no device took the program.
    pub(super) fn obstacles(&self, program: &Program) -> EngineError {
        // One that is not ready might have taken it in parts.
        let is_too_small = |member: &Arc<Member>| member.is_ready() && !member.has_room_for(program);
        if self.maybe_pinned().any(is_too_small) && self.maybe_pinned().all(is_too_small) {
            return EngineError::TooLarge(program.buffer_bytes());
        }
        let obstacle = |member: &Arc<Member>| {
            let (is_draining, fault) = {
                let health = member.health.lock();
                (health.is_draining, health.fault.clone())
            };
            let why = match fault {
                Some(fault) => format!("is quarantined ({fault})"),
                None if is_draining => "is draining".into(),
                None if !member.trust.covers(program.needs()) => "is not trusted with this work".into(),
                None if !member.has_room_for(program) => "is too small".into(),
                None => "could not run it".into(),
            };
            format!("{} {why}", member.name)
        };
        let obstacles: Vec<_> = self.maybe_pinned().map(obstacle).collect();
        EngineError::Fault(format!("none of the pinned kind can take the work: {}", obstacles.join("; ")))
    }
}
