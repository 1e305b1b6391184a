//! Complete group laws on projective points, for tracing. They have no exceptions, so nothing needs a branch.

use super::graph::Fp2;

/// A point in projective coordinates. Negating it negates the second, so Jubjub's points are held as (y, x, z).
pub type Projective<'g> = [Fp2<'g>; 3];

/// The form of a curve's equation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// y² = x³ + b, whose constant is 3b (Renes, Costello and Batina, 2016). The order must be odd.
    Weierstrass,
    /// −x² + y² = 1 + dx²y², whose constant is d (Bernstein, Birkner, Joye, Lange and Peters, 2008).
    Edwards,
}

/// The group law of one curve.
#[derive(Clone, Copy)]
pub struct Law<'g> {
    pub form: Form,
    /// The one constant that the form's formulas need.
    pub constant: Fp2<'g>,
}

impl<'g> Law<'g> {
    /// Adds two points. The constant goes onto the second, which is the one that is ready sooner.
    pub fn add(&self, first: Projective<'g>, second: Projective<'g>) -> Projective<'g> {
        match self.form {
            Form::Weierstrass => {
                let [x1, y1, z1] = first;
                let [x2, y2, z2] = second;
                let b_x2 = self.constant * x2;
                let b_z2 = self.constant * z2;
                let xy = x1 * y2 + y1 * x2;
                let yz = y1 * z2 + z1 * y2;
                let b_xz = x1 * b_z2 + z1 * b_x2;
                let three_xx = x1 * x2.triple();
                let plus = y1 * y2 + z1 * b_z2;
                let minus = y1 * y2 - z1 * b_z2;
                [xy * minus - yz * b_xz, plus * minus + three_xx * b_xz, yz * plus + three_xx * xy]
            }
            Form::Edwards => {
                let [y1, x1, z1] = first;
                let [y2, x2, z2] = second;
                let zz = z1 * z2;
                let cross = x1 * (self.constant * x2) * (y1 * y2);
                let plus = zz.square() + cross;
                let minus = zz.square() - cross;
                [zz * (y1 * y2 + x1 * x2) * plus, zz * (x1 * y2 + y1 * x2) * minus, plus * minus]
            }
        }
    }

    /// Doubles a point.
    pub fn double(&self, point: Projective<'g>) -> Projective<'g> {
        match self.form {
            Form::Weierstrass => {
                let [x, y, z] = point;
                let yy = y.square();
                let b_zz = self.constant * z.square();
                let eight_yy = yy.double().double().double();
                let minus = yy - b_zz.triple();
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

/// The affine coordinates of a point, which are zeros if z is. `radix` is Montgomery's R.
pub fn normalise<'g>([x, y, z]: Projective<'g>, radix: Fp2<'g>) -> [Fp2<'g>; 2] {
    let inverse_norm = radix.divide_plain(z * z.conjugate());
    [x, y].map(|coordinate| coordinate * z.conjugate() * inverse_norm)
}
