//! The steps of a program that has its place in memory, and the values that pass between the host and the device.

use std::collections::BTreeMap;

use proverd_algebra::PairingCurve;
use proverd_engine::{BufferId, Cancel, Clocked, Data, EngineError, Kind, Op, Program};

use super::{
    Addresses, Driver, Results,
    control::{self, fault},
    scripted::Scripted,
    transfer,
};
use crate::lower::{self, Routine, msm};

/// The buffers whose values the host has.
type OnHost = BTreeMap<BufferId, Data>;

impl Driver {
    pub(super) fn run_at<E: PairingCurve>(
        &mut self,
        program: &Program,
        addresses: &Addresses,
        cancel: &Cancel,
    ) -> Result<Results, EngineError> {
        let (mut clocked, mut on_host) = (BTreeMap::<_, Clocked>::new(), BTreeMap::new());
        for (id, step) in program.steps().iter().enumerate() {
            cancel.check()?;
            let known = match (&step.op, step.operator()) {
                (Op::Input(data), _) => {
                    self.put::<E>(program, id, addresses, data).map(|()| Some(data.clone()))?
                }
                (_, Some(operator)) => {
                    let clocked = clocked.entry(operator).or_default();
                    self.step::<E>(program, id, addresses, &on_host, cancel, clocked)?
                }
                (_, None) => None,
            };
            on_host.extend(known.map(|data| (id, data)));
        }
        let read = |&id: &BufferId| self.get::<E>(program, id, addresses, &on_host, cancel);
        let outputs = program.outputs().iter().map(read).collect::<Result<_, _>>()?;
        // A card that was reset meanwhile may have given zeros, which look like values.
        control::check_attached(&mut *self.port).map_err(fault)?;
        Ok((outputs, clocked))
    }

    /// A scalar that only a ladder takes is not written, so the device sees nothing of it but shares.
    fn put<E: PairingCurve>(
        &mut self,
        program: &Program,
        id: BufferId,
        addresses: &Addresses,
        data: &Data,
    ) -> Result<(), EngineError> {
        let resident = addresses.residents.get(&id);
        if resident.map_or_else(|| lower::reads_in_place(program, id), |&(_, is_new)| is_new) {
            transfer::write::<E>(&mut *self.port, addresses.of[id], program.steps()[id].kind, data)
                .map_err(fault)?;
            resident.inspect(|(block, _)| self.memory.keep(data, block.clone()));
        }
        Ok(())
    }

    fn get<E: PairingCurve>(
        &mut self,
        program: &Program,
        id: BufferId,
        addresses: &Addresses,
        on_host: &OnHost,
        cancel: &Cancel,
    ) -> Result<Data, EngineError> {
        match on_host.get(&id) {
            Some(data) => Ok(data.clone()),
            None => transfer::read_scalars::<E::Fr>(
                &mut *self.port,
                addresses.of[id],
                program.steps()[id].len,
                cancel,
            ),
        }
    }

    /// Gives the step's result, unless that is scalars, which stay on the device.
    fn step<E: PairingCurve>(
        &mut self,
        program: &Program,
        id: BufferId,
        addresses: &Addresses,
        on_host: &OnHost,
        cancel: &Cancel,
        clocked: &mut Clocked,
    ) -> Result<Option<Data>, EngineError> {
        let (step, routine, scratch) = (&program.steps()[id], addresses.arena.address, addresses.scratch);
        let points = match step.op {
            Op::SecretMul { points, scalars } => {
                let scalars = self.get::<E>(program, scalars, addresses, on_host, cancel)?;
                Scripted { driver: self, routine, scratch, cancel, clocked }.mul::<E>(
                    step.kind,
                    &on_host[&points],
                    &scalars,
                )?
            }
            Op::MapToG1(ref elements) => {
                let (first, second) = (&on_host[&elements[0]], elements.get(1).map(|id| &on_host[id]));
                Scripted { driver: self, routine, scratch, cancel, clocked }.map_to_g1(first, second)?
            }
            Op::SecretPairing { g1, g2 } if self.countermeasures.blinds_pairings => {
                let blinded = Scripted { driver: self, routine, scratch, cancel, clocked }
                    .blind::<E>(&on_host[&g1], &on_host[&g2])?;
                let blinded = [g1, g2].into_iter().zip(blinded).collect();
                return self.lowered_step::<E>(program, id, addresses, &blinded, cancel, clocked);
            }
            _ => return self.lowered_step::<E>(program, id, addresses, on_host, cancel, clocked),
        };
        self.put::<E>(program, id, addresses, &points).map(|()| Some(points))
    }

    fn lowered_step<E: PairingCurve>(
        &mut self,
        program: &Program,
        id: BufferId,
        addresses: &Addresses,
        on_host: &OnHost,
        cancel: &Cancel,
        clocked: &mut Clocked,
    ) -> Result<Option<Data>, EngineError> {
        let (step, address, cores) =
            (&program.steps()[id], addresses.of[id], lower::cores_for(program, id, self.cores));
        let mut routines = Routine::for_cores(addresses.arena.address, cores);
        lower::step::<E>(&mut routines, program, id, &addresses.of, addresses.scratch, on_host)
            .ok_or_else(|| EngineError::Fault("the processor lacks an operator of the program".into()))?;
        let is_msm = matches!(step.op, Op::Msm { .. });
        if is_msm && self.countermeasures.pads(program) {
            msm::pad(&mut routines, &msm::shares(program, id, cores));
        }
        self.port.write_memory(addresses.scratch, &routines[0].scratch).map_err(fault)?;
        *clocked += self.execute(routines, || Ok(cancel.check()?))?;
        match step.kind {
            _ if is_msm => transfer::make_affine::<E>(&mut *self.port, address, step.kind, cores).map(Some),
            Kind::Fq12 => transfer::read_fq12::<E>(&mut *self.port, address, step.len).map(Some),
            _ => Ok(None),
        }
        .map_err(fault)
    }
}
