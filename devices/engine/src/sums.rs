//! What a pool needs to know of a program's mathematics: how to cut it, and how to compare results.

use ark_ec::short_weierstrass::Projective;
use proverd_algebra::{Curve, G1, G2, Group, PairingCurve, Point, jubjub, to_affine_vartime, with_curve};

use crate::{Cancel, Cancelled, Data, Kind, Op, Program, Step};

impl Program {
    /// The length of a program that is one MSM and nothing else.
    pub fn lone_msm_len(&self) -> Option<usize> {
        match (&self.steps[..], &self.outputs[..]) {
            (
                [
                    first @ Step { op: Op::Input(_), .. },
                    Step { op: Op::Input(_), .. },
                    Step { op: Op::Msm { .. }, .. },
                ],
                [2],
            ) => Some(first.len),
            _ => None,
        }
    }

    /// One of `parts` nearly equal parts of a lone MSM. Its inputs are views, which copy nothing.
    pub fn msm_part(&self, index: usize, parts: usize) -> Self {
        let mut part = self.clone();
        for step in &mut part.steps {
            if let Op::Input(data) = &mut step.op {
                let range = step.len * index / parts..step.len * (index + 1) / parts;
                (step.len, *data) = (range.len(), data.view(range));
            }
        }
        part
    }

    /// The output of a lone MSM, from those of its parts.
    pub fn join_msm_parts(&self, sums: &[Data]) -> Data {
        fn add<G: Group>(sums: &[Data]) -> Data {
            Data::new(vec![to_affine_vartime(
                &sums.iter().flat_map(Data::values::<Point<G>>).sum::<Projective<G>>(),
            )])
        }
        with_curve!(self.curve, E => match self.steps[2].kind {
            Kind::G1 => add::<<E as PairingCurve>::G1>(sums),
            _ => add::<<E as PairingCurve>::G2>(sums),
        })
    }

    pub fn has_same_outputs(&self, first: &[Data], second: &[Data]) -> bool {
        let mut pairs = self.outputs.iter().zip(first.iter().zip(second));
        [first.len(), second.len()] == [self.outputs.len(); 2]
            && pairs.all(|(&id, (a, b))| are_equal(self.curve, self.steps[id].kind, a, b))
    }

    /// Devices may rightly differ on a program for which this is false. It is slow.
    pub fn has_inputs_in_subgroups(&self, cancel: &Cancel) -> Result<bool, Cancelled> {
        fn check<G: Group>(points: &Data, cancel: &Cancel) -> Result<bool, Cancelled> {
            let mut points = points.values::<Point<G>>().iter().take_while(|_| cancel.check().is_ok());
            let are_inside = points.all(|point| point.is_on_curve() && G::in_subgroup(point));
            cancel.check().map(|()| are_inside)
        }
        self.steps.iter().try_fold(true, |so_far, step| match (&step.op, step.kind) {
            (Op::Input(data), Kind::G1) if so_far => {
                with_curve!(self.curve, E => check::<<E as PairingCurve>::G1>(data, cancel))
            }
            (Op::Input(data), Kind::G2) if so_far => {
                with_curve!(self.curve, E => check::<<E as PairingCurve>::G2>(data, cancel))
            }
            _ => Ok(so_far),
        })
    }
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
