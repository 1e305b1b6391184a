//! Something that serves jobs on the virtual clock: cores, a device or a link.

/// How a station divides itself among its jobs.
#[derive(Clone, Copy, Debug)]
pub enum Discipline {
    /// Jobs run one at a time, in the order of their arrival.
    InTurn,
    /// Jobs get equal shares of this many cores, and one that cannot use its share leaves it to the rest.
    Sharing(f64),
}

struct Job<T> {
    owner: T,
    /// What remains of its work, on one core.
    seconds_left: f64,
    /// The most cores that it can keep busy.
    width: f64,
    /// The cores that it has.
    speed: f64,
}

/// A server of jobs, which each have an owner of type `T`.
pub struct Station<T> {
    discipline: Discipline,
    /// The jobs in the order of their turns or, if they share, from the narrowest.
    jobs: Vec<Job<T>>,
    /// The time up to which progress has been counted.
    counted_until: f64,
    /// When the next job ends, which is never while there is none.
    next_end: f64,
    /// The index of that job.
    next_job: usize,
}

impl<T> Station<T> {
    /// Makes an idle station.
    pub fn new(discipline: Discipline) -> Self {
        Self { discipline, jobs: Vec::new(), counted_until: 0.0, next_end: f64::INFINITY, next_job: 0 }
    }

    /// The time at which the next job ends, which is infinite while the station is idle.
    pub fn next_end(&self) -> f64 {
        self.next_end
    }

    /// Takes a job of so many `seconds` on one core, which can keep `width` cores busy.
    pub fn add(&mut self, owner: T, seconds: f64, width: f64, now: f64) {
        self.advance(now);
        let place = match self.discipline {
            Discipline::InTurn => self.jobs.len(),
            Discipline::Sharing(_) => self.jobs.partition_point(|job| job.width <= width),
        };
        self.jobs.insert(place, Job { owner, seconds_left: seconds, width, speed: 0.0 });
        self.share_out();
    }

    /// Moves on to [`Self::next_end`], and returns the owner of the job that ends.
    pub fn end_next(&mut self) -> T {
        self.advance(self.next_end);
        let ended = self.jobs.remove(self.next_job);
        self.share_out();
        ended.owner
    }

    /// Counts each job's progress up to `now`.
    fn advance(&mut self, now: f64) {
        let passed = now - self.counted_until;
        self.counted_until = now;
        for job in &mut self.jobs {
            job.seconds_left = (job.seconds_left - passed * job.speed).max(0.0);
        }
    }

    /// Sets each job's speed, and finds which ends next.
    fn share_out(&mut self) {
        let (mut free, served) = match self.discipline {
            Discipline::InTurn => (1.0, self.jobs.len().min(1)),
            Discipline::Sharing(cores) => (cores, self.jobs.len()),
        };
        self.next_end = f64::INFINITY;
        self.next_job = 0;
        for (index, job) in self.jobs[..served].iter_mut().enumerate() {
            job.speed = job.width.min(free / (served - index) as f64);
            free -= job.speed;
            let end = self.counted_until + job.seconds_left / job.speed;
            if end < self.next_end {
                self.next_end = end;
                self.next_job = index;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(discipline: Discipline) -> Vec<(f64, char)> {
        let mut station = Station::new(discipline);
        station.add('a', 10.0, 8.0, 0.0);
        station.add('b', 4.0, 1.0, 1.0);
        Vec::from_iter((0..2).map(|_| (station.next_end(), station.end_next())))
    }

    /// On four cores, a does 4 of its 10 seconds alone, and the rest on the three that b cannot use.
    #[test]
    fn a_narrow_job_leaves_its_share_to_a_wide_one() {
        assert_eq!(ends(Discipline::Sharing(4.0)), [(3.0, 'a'), (5.0, 'b')]);
        assert_eq!(ends(Discipline::InTurn), [(10.0, 'a'), (14.0, 'b')]);
    }
}
