//! The cost model that picks an MSM's window size, and how many tasks share a window.

use super::terms::Terms;

const MAX_WINDOW_BITS: u32 = 17;

// Costs are counted in affine additions.

/// Two additions, with a copy in and out of lanes for each.
const PER_BUCKET: f64 = 2.4;
/// The inversions of a reduction's small batches, and the doublings between windows.
const PER_WINDOW_BIT: f64 = 100.0;
/// Reading a digit, which is paid for a zero too.
const PER_DIGIT: f64 = 0.1;
/// A sum seldom has all cores to itself, so it may spend only this much to spread over more of them.
const MAX_WORK_RATIO: f64 = 1.03;

/// How the wide terms are cut into tasks.
///
/// A window is one task while there is a window for every core. The windows of the last round, which would leave
/// cores idle, are each shared by several tasks. Every task pays for its own buckets.
pub(super) struct Plan {
    pub window_bits: u32,
    pub windows: u32,
    /// The number of windows that are one task each. They are the lowest.
    whole_windows: u32,
    /// The number of tasks for each of the others.
    parts: usize,
}

/// What a plan is modelled to cost.
struct Cost {
    /// The sum over all tasks.
    work: f64,
    /// The time until the last task ends, if the sum has all cores.
    span: f64,
}

impl Plan {
    /// The plan with the least modelled time, among those that waste little work.
    pub fn choose(terms: &Terms, cores: usize) -> Self {
        let mut candidates = Vec::new();
        for window_bits in 2..=MAX_WINDOW_BITS {
            // Signed digits need one bit more than the magnitudes have.
            let windows = (terms.max_bits() + 1).div_ceil(window_bits);
            let whole_windows = windows - (windows as usize % cores) as u32;
            let nonzero = (0..windows).map(|window| terms.count_reaching_bit(window * window_bits));
            let additions = nonzero.sum::<usize>() as f64 / f64::from(windows);
            let per_window = additions + PER_DIGIT * terms.count_reaching_bit(0) as f64;
            for parts in 1..=cores.min(terms.wide.len()).max(1) {
                let plan = Self { window_bits, windows, whole_windows, parts };
                candidates.push((plan.cost(per_window, cores), plan));
            }
        }
        let least_work = candidates.iter().map(|(cost, _)| cost.work).fold(f64::INFINITY, f64::min);
        candidates.retain(|(cost, _)| cost.work <= MAX_WORK_RATIO * least_work);
        // Other programs often fill the cores that a sum leaves idle, so the time lies between these two.
        let time = |cost: &Cost| cost.work / cores as f64 + cost.span;
        let fastest = candidates.into_iter().min_by(|(a, _), (b, _)| time(a).total_cmp(&time(b)));
        let (_, plan) = fastest.expect("the plan with the least work is a candidate");
        plan
    }

    /// The number of tasks that share a window.
    pub fn parts_of(&self, window: u32) -> usize {
        if window < self.whole_windows { 1 } else { self.parts }
    }

    /// `per_window` is the cost of one window's terms.
    fn cost(&self, per_window: f64, cores: usize) -> Cost {
        let buckets = f64::from(1 << (self.window_bits - 1));
        let per_task = PER_BUCKET * buckets + PER_WINDOW_BIT * f64::from(self.window_bits);
        let whole_task = per_window + per_task;
        let part_task = per_window / self.parts as f64 + per_task;
        let wholes = self.whole_windows as usize;
        let parts = (self.windows - self.whole_windows) as usize * self.parts;
        Cost {
            work: wholes as f64 * whole_task + parts as f64 * part_task,
            span: (wholes / cores) as f64 * whole_task + parts.div_ceil(cores) as f64 * part_task,
        }
    }
}
