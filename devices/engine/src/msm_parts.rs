//! Cutting an MSM into parts that several devices can share, and adding their results.

use ark_ec::short_weierstrass::Projective;
use proverd_algebra::{Group, PairingCurve, Point, to_affine_vartime, with_curve};

use crate::{
    data::{Data, Kind},
    program::{BufferId, Op, Program},
};

/// In a lone MSM, the step that follows the bases and the scalars.
const MSM_STEP: BufferId = 2;

impl Program {
    /// The length of a program that is one MSM and nothing else. `None` for any other program.
    pub fn lone_msm_len(&self) -> Option<usize> {
        let [first, second, last] = &self.steps[..] else { return None };
        let is_msm =
            matches!((&first.op, &second.op, &last.op), (Op::Input(_), Op::Input(_), Op::Msm { .. }));
        (is_msm && self.outputs == [MSM_STEP]).then_some(first.len)
    }

    /// One of `parts` nearly equal parts of a lone MSM. Its inputs are views, which copy nothing.
    pub fn msm_part(&self, index: usize, parts: usize) -> Self {
        let mut part = self.clone();
        for step in &mut part.steps {
            if let Op::Input(data) = &mut step.op {
                let range = step.len * index / parts..step.len * (index + 1) / parts;
                step.len = range.len();
                *data = data.view(range);
            }
        }
        part
    }

    /// The output of a lone MSM, from those of its parts.
    pub fn join_msm_parts(&self, sums: &[Data]) -> Data {
        with_curve!(self.curve, E => match self.steps[MSM_STEP].kind {
            Kind::G1 => add::<<E as PairingCurve>::G1>(sums),
            _ => add::<<E as PairingCurve>::G2>(sums),
        })
    }
}

fn add<G: Group>(sums: &[Data]) -> Data {
    let total: Projective<G> = sums.iter().flat_map(Data::values::<Point<G>>).sum();
    Data::new(vec![to_affine_vartime(&total)])
}
