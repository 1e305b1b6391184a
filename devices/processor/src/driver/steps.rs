//! Running the steps of a program that has its place in memory, and passing values between the host and the device.

use std::collections::BTreeMap;

use proverd_algebra::PairingCurve;
use proverd_engine::{BufferId, Cancel, Clocked, Data, EngineError, Kind, Op, Operator, Program};

use super::{
    chip::Chip,
    control::{self, fault},
    memory::{Form, Memory},
    placement::Placement,
    scripted::ScriptRunner,
    transfer,
};
use crate::{
    countermeasures::Countermeasures,
    lower::{self, L1Program, NotLowered},
    partition::msm::shares,
};

/// The buffers whose values the host has.
type OnHost = BTreeMap<BufferId, Data>;

/// What a program gave.
pub struct Results {
    /// The values of the program's output buffers.
    pub outputs: Vec<Data>,
    /// The hardware's counters, summed over the steps of each operator.
    pub clocked: BTreeMap<Operator, Clocked>,
}

/// One run of a program, and all that it needs.
pub struct Steps<'a> {
    pub chip: &'a mut Chip,
    pub memory: &'a mut Memory,
    pub countermeasures: Countermeasures,
    pub program: &'a Program,
    pub placement: &'a Placement,
    pub cancel: &'a Cancel,
}

impl Steps<'_> {
    /// Runs every step in order, and reads the outputs.
    pub fn run<E: PairingCurve>(mut self) -> Result<Results, EngineError> {
        let program = self.program;
        let mut clocked = BTreeMap::<Operator, Clocked>::new();
        let mut on_host = OnHost::new();
        for (id, step) in program.steps().iter().enumerate() {
            self.cancel.check()?;
            if let Op::Input(data) = &step.op {
                self.upload::<E>(id, data)?;
                on_host.insert(id, data.clone());
            } else if let Some(operator) = step.operator() {
                let counters = clocked.entry(operator).or_default();
                if let Some(result) = self.run_step::<E>(id, &on_host, counters)? {
                    on_host.insert(id, result);
                }
            }
        }

        let mut outputs = Vec::new();
        for &id in program.outputs() {
            outputs.push(self.download::<E>(id, &on_host)?);
        }
        // A card that was reset meanwhile may have given zeros, which look like values.
        control::check_attached(self.chip.port()).map_err(fault)?;
        Ok(Results { outputs, clocked })
    }

    /// Writes a buffer to the device, unless it is resident there already or no step reads it there.
    ///
    /// So a scalar that only a ladder takes is not written, and the device sees nothing of it but shares.
    fn upload<E: PairingCurve>(&mut self, id: BufferId, data: &Data) -> Result<(), EngineError> {
        let resident = self.placement.residents.get(&id);
        let is_needed = match resident {
            Some(resident) => resident.is_new,
            None => lower::is_read_in_place(self.program, id),
        };
        if !is_needed {
            return Ok(());
        }
        let kind = self.program.steps()[id].kind;
        transfer::write::<E>(self.chip.port(), self.placement.addresses[id], kind, data).map_err(fault)?;
        if let Some(resident) = resident {
            self.memory.keep_resident(data, Form::Whole, resident.block.clone());
        }
        Ok(())
    }

    /// Gives a buffer's values. The only ones that the host lacks are computed scalars.
    fn download<E: PairingCurve>(&mut self, id: BufferId, on_host: &OnHost) -> Result<Data, EngineError> {
        if let Some(data) = on_host.get(&id) {
            return Ok(data.clone());
        }
        let len = self.program.steps()[id].len;
        transfer::read_scalars::<E::Fr>(self.chip.port(), self.placement.addresses[id], len, self.cancel)
    }

    /// Runs a step and gives its result, unless that is scalars, which stay on the device.
    fn run_step<E: PairingCurve>(
        &mut self,
        id: BufferId,
        on_host: &OnHost,
        clocked: &mut Clocked,
    ) -> Result<Option<Data>, EngineError> {
        let step = &self.program.steps()[id];
        let points = match step.op {
            Op::SecretMul { points, scalars } => {
                let scalars = self.download::<E>(scalars, on_host)?;
                self.scripts(clocked).secret_mul::<E>(step.kind, &on_host[&points], &scalars)?
            }
            Op::MapToG1(ref elements) => {
                let first = &on_host[&elements[0]];
                let second = elements.get(1).map(|id| &on_host[id]);
                self.scripts(clocked).map_to_g1(first, second)?
            }
            Op::SecretPairing { g1, g2 } if self.countermeasures.blinds_pairings => {
                let [blinded_g1, blinded_g2] =
                    self.scripts(clocked).blind::<E>(&on_host[&g1], &on_host[&g2])?;
                let blinded = OnHost::from([(g1, blinded_g1), (g2, blinded_g2)]);
                return self.run_lowered::<E>(id, &blinded, clocked);
            }
            _ => return self.run_lowered::<E>(id, on_host, clocked),
        };
        // A later MSM may read the points where they lie.
        self.upload::<E>(id, &points)?;
        Ok(Some(points))
    }

    fn scripts<'a>(&'a mut self, clocked: &'a mut Clocked) -> ScriptRunner<'a> {
        ScriptRunner {
            chip: self.chip,
            countermeasures: self.countermeasures,
            l1_address: self.placement.arena.address,
            scratch: self.placement.scratch,
            cancel: self.cancel,
            clocked,
        }
    }

    /// Runs a step that is one L1 program on each of its cores.
    fn run_lowered<E: PairingCurve>(
        &mut self,
        id: BufferId,
        on_host: &OnHost,
        clocked: &mut Clocked,
    ) -> Result<Option<Data>, EngineError> {
        let Self { program, placement, cancel, .. } = *self;
        let step = &program.steps()[id];
        let is_msm = matches!(step.op, Op::Msm { .. });
        let cores = lower::busy_cores(program, id, self.chip.cores());

        let mut per_core = L1Program::for_cores(placement.arena.address, cores);
        lower::step::<E>(&mut per_core, program, id, &placement.addresses, placement.scratch, on_host)
            .map_err(|NotLowered| {
                EngineError::Fault("the processor lacks an operator of the program".into())
            })?;
        if is_msm && self.countermeasures.pads(program) {
            lower::msm::pad(&mut per_core, &shares(program, id, cores));
        }
        self.chip.port().write_memory(placement.scratch, &per_core[0].scratch).map_err(fault)?;
        *clocked += self.chip.execute(per_core, || Ok(cancel.check()?))?;

        let address = placement.addresses[id];
        let result = if is_msm {
            transfer::combine_sums::<E>(self.chip.port(), address, step.kind, cores)
        } else if step.kind == Kind::Fq12 {
            transfer::read_fq12::<E>(self.chip.port(), address, step.len)
        } else {
            return Ok(None);
        };
        result.map(Some).map_err(fault)
    }
}
