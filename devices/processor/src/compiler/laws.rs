//! Complete group laws on projective points, for tracing. They have no exceptions, so nothing needs a branch.

use super::graph::Fp2;

/// Negating a point negates its second coordinate. So Jubjub's are held as (y, x, z).
pub type Projective<'g> = [Fp2<'g>; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// y² = x³ + b, whose constant is 3b (Renes, Costello and Batina, 2016). The order must be odd.
    Weierstrass,
    /// −x² + y² = 1 + dx²y², whose constant is d (Bernstein, Birkner, Joye, Lange and Peters, 2008).
    Edwards,
}

#[derive(Clone, Copy)]
pub struct Law<'g> {
    pub form: Form,
    pub constant: Fp2<'g>,
}

impl<'g> Law<'g> {
    /// The constant goes onto the second point, which is the one that is ready sooner.
    pub fn add(&self, first: Projective<'g>, second: Projective<'g>) -> Projective<'g> {
        match self.form {
            Form::Weierstrass => {
                let ([x1, y1, z1], [x2, y2, z2]) = (first, second);
                let (b_x2, b_z2) = (self.constant * x2, self.constant * z2);
                let (xy, yz, b_xz) = (x1 * y2 + y1 * x2, y1 * z2 + z1 * y2, x1 * b_z2 + z1 * b_x2);
                let (three_xx, plus, minus) = (x1 * x2.triple(), y1 * y2 + z1 * b_z2, y1 * y2 - z1 * b_z2);
                [xy * minus - yz * b_xz, plus * minus + three_xx * b_xz, yz * plus + three_xx * xy]
            }
            Form::Edwards => {
                let ([y1, x1, z1], [y2, x2, z2]) = (first, second);
                let (zz, cross) = (z1 * z2, x1 * (self.constant * x2) * (y1 * y2));
                let (plus, minus) = (zz.square() + cross, zz.square() - cross);
                [zz * (y1 * y2 + x1 * x2) * plus, zz * (x1 * y2 + y1 * x2) * minus, plus * minus]
            }
        }
    }

    pub fn double(&self, point: Projective<'g>) -> Projective<'g> {
        match self.form {
            Form::Weierstrass => {
                let [x, y, z] = point;
                let (yy, b_zz) = (y.square(), self.constant * z.square());
                let (eight_yy, minus) = (yy.double().double().double(), yy - b_zz.triple());
                [x * y.double() * minus, minus * (yy + b_zz) + eight_yy * b_zz, eight_yy * (y * z)]
            }
            Form::Edwards => {
                let [y, x, z] = point;
                let difference = y.square() - x.square();
                let rest = z.double() * z - difference;
                [difference * (x.square() + y.square()), x * y.double() * rest, difference * rest]
            }
        }
    }
}

/// The affine coordinates, which are zeros if z is. `radix` is Montgomery's R.
pub fn normalise<'g>([x, y, z]: Projective<'g>, radix: Fp2<'g>) -> [Fp2<'g>; 2] {
    let inverse_norm = radix.divide_plain(z * z.conjugate());
    [x, y].map(|coordinate| coordinate * z.conjugate() * inverse_norm)
}
