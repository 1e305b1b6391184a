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

pub(super) struct Steps<'a> {
    pub driver: &'a mut Driver,
    pub program: &'a Program,
    pub addresses: &'a Addresses,
    pub cancel: &'a Cancel,
}

impl Steps<'_> {
    pub fn run<E: PairingCurve>(mut self) -> Result<Results, EngineError> {
        let Self { program, cancel, .. } = self;
        let (mut clocked, mut on_host) = (BTreeMap::<_, Clocked>::new(), BTreeMap::new());
        for (id, step) in program.steps().iter().enumerate() {
            cancel.check()?;
            let known = match (&step.op, step.operator()) {
                (Op::Input(data), _) => self.put::<E>(id, data).map(|()| Some(data.clone()))?,
                (_, Some(operator)) => {
                    let clocked = clocked.entry(operator).or_default();
                    self.step::<E>(id, &on_host, clocked)?
                }
                (_, None) => None,
            };
            on_host.extend(known.map(|data| (id, data)));
        }
        let read = |&id: &BufferId| self.get::<E>(id, &on_host);
        let outputs = program.outputs().iter().map(read).collect::<Result<_, _>>()?;
        // A card that was reset meanwhile may have given zeros, which look like values.
        control::check_attached(&mut *self.driver.port).map_err(fault)?;
        Ok((outputs, clocked))
    }

    /// A scalar that only a ladder takes is not written, so the device sees nothing of it but shares.
    fn put<E: PairingCurve>(&mut self, id: BufferId, data: &Data) -> Result<(), EngineError> {
        let Self { program, addresses, .. } = *self;
        let resident = addresses.residents.get(&id);
        if resident.map_or_else(|| lower::reads_in_place(program, id), |&(_, is_new)| is_new) {
            transfer::write::<E>(&mut *self.driver.port, addresses.of[id], program.steps()[id].kind, data)
                .map_err(fault)?;
            resident.inspect(|(block, _)| self.driver.memory.keep(data, block.clone()));
        }
        Ok(())
    }

    fn get<E: PairingCurve>(&mut self, id: BufferId, on_host: &OnHost) -> Result<Data, EngineError> {
        let Self { program, addresses, cancel, .. } = *self;
        match on_host.get(&id) {
            Some(data) => Ok(data.clone()),
            None => transfer::read_scalars::<E::Fr>(
                &mut *self.driver.port,
                addresses.of[id],
                program.steps()[id].len,
                cancel,
            ),
        }
    }

    /// Gives the step's result, unless that is scalars, which stay on the device.
    fn step<E: PairingCurve>(
        &mut self,
        id: BufferId,
        on_host: &OnHost,
        clocked: &mut Clocked,
    ) -> Result<Option<Data>, EngineError> {
        let step = &self.program.steps()[id];
        let points = match step.op {
            Op::SecretMul { points, scalars } => {
                let scalars = self.get::<E>(scalars, on_host)?;
                self.scripted(clocked).mul::<E>(step.kind, &on_host[&points], &scalars)?
            }
            Op::MapToG1(ref elements) => {
                let (first, second) = (&on_host[&elements[0]], elements.get(1).map(|id| &on_host[id]));
                self.scripted(clocked).map_to_g1(first, second)?
            }
            Op::SecretPairing { g1, g2 } if self.driver.countermeasures.blinds_pairings => {
                let blinded = self.scripted(clocked).blind::<E>(&on_host[&g1], &on_host[&g2])?;
                let blinded = [g1, g2].into_iter().zip(blinded).collect();
                return self.lowered_step::<E>(id, &blinded, clocked);
            }
            _ => return self.lowered_step::<E>(id, on_host, clocked),
        };
        self.put::<E>(id, &points).map(|()| Some(points))
    }

    fn scripted<'a>(&'a mut self, clocked: &'a mut Clocked) -> Scripted<'a> {
        let (routine, scratch) = (self.addresses.arena.address, self.addresses.scratch);
        Scripted { driver: self.driver, routine, scratch, cancel: self.cancel, clocked }
    }

    fn lowered_step<E: PairingCurve>(
        &mut self,
        id: BufferId,
        on_host: &OnHost,
        clocked: &mut Clocked,
    ) -> Result<Option<Data>, EngineError> {
        let Self { program, addresses, cancel, .. } = *self;
        let (step, address, cores) =
            (&program.steps()[id], addresses.of[id], lower::cores_for(program, id, self.driver.cores));
        let mut routines = Routine::for_cores(addresses.arena.address, cores);
        lower::step::<E>(&mut routines, program, id, &addresses.of, addresses.scratch, on_host)
            .ok_or_else(|| EngineError::Fault("the processor lacks an operator of the program".into()))?;
        let is_msm = matches!(step.op, Op::Msm { .. });
        if is_msm && self.driver.countermeasures.pads(program) {
            msm::pad(&mut routines, &msm::shares(program, id, cores));
        }
        self.driver.port.write_memory(addresses.scratch, &routines[0].scratch).map_err(fault)?;
        *clocked += self.driver.execute(routines, || Ok(cancel.check()?))?;
        match step.kind {
            _ if is_msm => {
                transfer::make_affine::<E>(&mut *self.driver.port, address, step.kind, cores).map(Some)
            }
            Kind::Fq12 => transfer::read_fq12::<E>(&mut *self.driver.port, address, step.len).map(Some),
            _ => Ok(None),
        }
        .map_err(fault)
    }
}
