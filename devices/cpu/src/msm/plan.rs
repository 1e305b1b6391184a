//! The cost model that picks an MSM's window size, and how many tasks share a window.

use super::terms::Terms;

const MAX_WINDOW_BITS: u32 = 17;

/// How the wide terms are cut into tasks: one for each window of each part.
pub(super) struct Plan {
    pub window_bits: u32,
    pub windows: u32,
    pub parts: usize,
}

impl Plan {
    /// The plan with the least modelled time, counted in affine additions.
    pub fn choose(terms: &Terms, cores: usize) -> Self {
        /// Two additions, with a copy in and out of lanes for each.
        const PER_BUCKET: f64 = 2.4;
        /// The inversions of a reduction's small batches, and the doublings between windows.
        const PER_WINDOW_BIT: f64 = 100.0;
        /// Reading a digit, which is paid for a zero too.
        const PER_DIGIT: f64 = 0.1;
        /// A sum seldom has all cores to itself, so it may spend only this much to spread over more of them.
        const MAX_WORK_RATIO: f64 = 1.04;

        let task_time = |plan: &Self| {
            let nonzero = (0..plan.windows).map(|window| terms.count_reaching_bit(window * plan.window_bits));
            let additions = nonzero.sum::<usize>() as f64 / f64::from(plan.windows);
            let fixed = PER_BUCKET * f64::from(1 << (plan.window_bits - 1))
                + PER_WINDOW_BIT * f64::from(plan.window_bits);
            (additions + PER_DIGIT * terms.count_reaching_bit(0) as f64) / plan.parts as f64 + fixed
        };
        let work = |plan: &Self| task_time(plan) * plan.tasks() as f64;
        // Other programs usually fill the cores that a last round of tasks leaves idle.
        let time =
            |plan: &Self| task_time(plan) * (plan.tasks() + plan.tasks().next_multiple_of(cores)) as f64;
        let candidates = || {
            (2..=MAX_WINDOW_BITS).flat_map(|window_bits| {
                // Signed digits need one bit more than the magnitudes have.
                let windows = (terms.max_bits() + 1).div_ceil(window_bits);
                let max_parts = cores.min(terms.wide.len()).max(1);
                (1..=max_parts).map(move |parts| Self { window_bits, windows, parts })
            })
        };
        let least_work = candidates().map(|plan| work(&plan)).fold(f64::INFINITY, f64::min);
        let affordable = candidates().filter(|plan| work(plan) <= MAX_WORK_RATIO * least_work);
        let timed = affordable.map(|plan| (time(&plan), plan));
        let (_, fastest) = timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are candidates");
        fastest
    }

    fn tasks(&self) -> usize {
        self.windows as usize * self.parts
    }
}
