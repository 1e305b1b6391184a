//! Something that serves jobs on the virtual clock: cores, a device or a link.

#[derive(Clone, Copy, Debug)]
pub enum Discipline {
    InTurn,
    /// Jobs get equal shares of this many cores, and one that cannot use its share leaves it to the rest.
    Sharing(f64),
}

struct Job<T> {
    owner: T,
    seconds_left: f64,
    width: f64,
    speed: f64,
}

pub struct Station<T> {
    discipline: Discipline,
    /// In the order of their turns or, if they share, from the narrowest.
    jobs: Vec<Job<T>>,
    counted_until: f64,
    /// When, and which.
    next_end: (f64, usize),
}

impl<T> Station<T> {
    pub fn new(discipline: Discipline) -> Self {
        Self { discipline, jobs: Vec::new(), counted_until: 0.0, next_end: (f64::INFINITY, 0) }
    }

    /// Infinite while it is idle.
    pub fn next_end(&self) -> f64 {
        self.next_end.0
    }

    pub fn add(&mut self, owner: T, seconds: f64, width: f64, now: f64) {
        self.advance(now);
        let place = match self.discipline {
            Discipline::InTurn => self.jobs.len(),
            Discipline::Sharing(_) => self.jobs.partition_point(|job| job.width <= width),
        };
        self.jobs.insert(place, Job { owner, seconds_left: seconds, width, speed: 0.0 });
        self.share_out();
    }

    /// Moves on to [`Self::next_end`].
    pub fn end_next(&mut self) -> T {
        self.advance(self.next_end.0);
        let ended = self.jobs.remove(self.next_end.1);
        self.share_out();
        ended.owner
    }

    fn advance(&mut self, now: f64) {
        let passed = now - std::mem::replace(&mut self.counted_until, now);
        self.jobs
            .iter_mut()
            .for_each(|job| job.seconds_left = (job.seconds_left - passed * job.speed).max(0.0));
    }

    fn share_out(&mut self) {
        let (mut free, served) = match self.discipline {
            Discipline::InTurn => (1.0, self.jobs.len().min(1)),
            Discipline::Sharing(cores) => (cores, self.jobs.len()),
        };
        self.next_end = (f64::INFINITY, 0);
        for (index, job) in self.jobs[..served].iter_mut().enumerate() {
            job.speed = job.width.min(free / (served - index) as f64);
            free -= job.speed;
            let end = self.counted_until + job.seconds_left / job.speed;
            if end < self.next_end.0 {
                self.next_end = (end, index);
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
