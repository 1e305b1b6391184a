//! The cost of one field multiplication on each backend, with every core busy and all data in L1.
//! It is the unit of the floors in docs/performance.md.

use std::{hint::black_box, marker::PhantomData, thread, time::Instant};

use proverd_algebra::{
    Bls12_381, Bn254, PairingCurve,
    lanes::{Backend, Isa, Kernel, Lanes, TunedField},
};

const VECTORS: usize = 32;
const ROUNDS: usize = 20_000;

/// Multiplies in a loop, and returns the number of multiplications done.
struct Multiply<F>(PhantomData<F>);

impl<F: TunedField> Kernel for Multiply<F> {
    type Output = usize;

    fn run<B: Backend>(self) -> usize {
        let mut values = [F::On::<B>::splat(&-F::from(3u64).invert_vartime()); VECTORS];
        let factor = black_box(values[0]);
        B::enter(
            #[inline(always)]
            || {
                for _ in 0..ROUNDS {
                    for value in black_box(&mut values) {
                        *value = *value * factor;
                    }
                }
            },
        );
        VECTORS * ROUNDS * F::On::<B>::WIDTH
    }
}

/// Wall-clock nanoseconds for each multiplication, over all threads: the median of nine runs.
fn measure<F: TunedField>(isa: Isa, threads: usize) -> f64 {
    let mut runs = [(); 9].map(|()| {
        let start = Instant::now();
        let done: usize = thread::scope(|scope| {
            let workers: Vec<_> =
                (0..threads).map(|_| scope.spawn(|| isa.run(Multiply::<F>(PhantomData)))).collect();
            workers.into_iter().map(|worker| worker.join().expect("multiplying cannot fail")).sum()
        });
        start.elapsed().as_nanos() as f64 / done as f64
    });
    runs.sort_by(f64::total_cmp);
    runs[runs.len() / 2]
}

fn main() {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    println!("arithmetic  threads  ns for 256 bits  ns for 384 bits");
    for isa in Isa::available() {
        for threads in [1, cores] {
            let narrow = measure::<<Bn254 as PairingCurve>::Fq>(isa, threads);
            let wide = measure::<<Bls12_381 as PairingCurve>::Fq>(isa, threads);
            println!("{:<10}  {threads:>7}  {narrow:>15.2}  {wide:>15.2}", isa.name());
        }
    }
}
