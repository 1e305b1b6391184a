//! Comparing the results that two devices gave for one program.

use ark_ec::pairing::{MillerLoopOutput, Pairing};
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, jubjub, with_curve};

use crate::{
    cancel::{Cancel, Cancelled},
    data::{Data, Kind},
    program::{Op, Program, Step},
};

impl Program {
    /// Whether two results of this program are complete and equal.
    pub fn has_same_outputs(&self, first: &[Data], second: &[Data]) -> bool {
        if first.len() != self.outputs.len() || second.len() != self.outputs.len() {
            return false;
        }
        let mut pairs = self.outputs.iter().zip(first.iter().zip(second));
        pairs.all(|(&id, (a, b))| match self.steps[id] {
            Step { kind: Kind::Fq12, op: Op::MillerLoop(_) | Op::Product(_), .. } => {
                with_curve!(self.curve, E => have_same_powers::<E>(a, b))
            }
            Step { kind, .. } => are_equal(self.curve, kind, a, b),
        })
    }

    /// Whether every input point of G1 and G2 is in its subgroup.
    ///
    /// Devices may rightly differ on a program for which this is false. The check is slow.
    pub fn has_inputs_in_subgroups(&self, cancel: &Cancel) -> Result<bool, Cancelled> {
        for step in &self.steps {
            let Op::Input(data) = &step.op else { continue };
            let is_inside = with_curve!(self.curve, E => match step.kind {
                Kind::G1 => are_in_subgroup::<<E as PairingCurve>::G1>(data, cancel)?,
                Kind::G2 => are_in_subgroup::<<E as PairingCurve>::G2>(data, cancel)?,
                _ => true,
            });
            if !is_inside {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn are_in_subgroup<G: Group>(points: &Data, cancel: &Cancel) -> Result<bool, Cancelled> {
    let mut points = points.values::<Point<G>>().iter().take_while(|_| cancel.check().is_ok());
    let are_inside = points.all(|point| point.is_on_curve() && G::in_subgroup(point));
    cancel.check()?;
    Ok(are_inside)
}

/// Devices may differ on a Miller value by a factor that the final exponentiation removes.
fn have_same_powers<E: PairingCurve>(a: &Data, b: &Data) -> bool {
    let power = |value: &E::Fq12| E::Ark::final_exponentiation(MillerLoopOutput(*value));
    a.values().iter().map(power).eq(b.values().iter().map(power))
}

fn are_equal(curve: Curve, kind: Kind, a: &Data, b: &Data) -> bool {
    fn equal<T: Eq + 'static>(a: &Data, b: &Data) -> bool {
        a.values::<T>() == b.values::<T>()
    }
    with_curve!(curve, E => match kind {
        Kind::Scalar => equal::<<E as PairingCurve>::Fr>(a, b),
        Kind::G1 => equal::<G1<E>>(a, b),
        Kind::G2 => equal::<G2<E>>(a, b),
        Kind::Fq12 => equal::<<E as PairingCurve>::Fq12>(a, b),
        Kind::Fq => equal::<<E as PairingCurve>::Fq>(a, b),
        Kind::Jubjub => equal::<jubjub::Point>(a, b),
        Kind::JubjubScalar => equal::<jubjub::Scalar>(a, b),
    })
}
