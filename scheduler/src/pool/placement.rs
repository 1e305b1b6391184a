//! When each device would finish a program. Nothing here waits or reads a clock.
//!
//! A device's time is its own model's times a factor for the mode, which follows what is measured.
//! While several programs are on a device, each is taken to get an equal share of its time. That is
//! wrong for any one program on a device that takes them in turn, but right in the sum.

use std::time::{Duration, Instant};

use proverd_engine::{Data, Link, Op, Operator, Program};

/// How much of its past a factor keeps at each program's end.
const DECAY: f64 = 0.8;
/// An idle device's measurements count half after this many seconds, so that one bad spell is not held
/// against it for ever.
const IDLE_HALF_LIFE: f64 = 30.0;
/// The model counts as this many seconds of measurement.
const PRIOR_SECONDS: f64 = 1e-3;
/// Loading a key's points is counted at this fraction, since later proofs will find them there.
const FIRST_LOAD_SHARE: f64 = 1.0 / 16.0;
/// Parts cost more in all than the whole, so a split must save at least this share of the time.
const SPLIT_SAVES: f64 = 0.2;
/// The parts of an MSM that is split. It is always cut in the same places, so that its parts stay resident.
const MSM_PARTS: usize = 4;
/// A shorter MSM is never split.
const SPLIT_MSM_FROM: usize = 1 << 16;
/// The cap on an estimate, which keeps it and its multiples within a `Duration`.
const MAX_EXPECTED_SECONDS: f64 = 1e9;

/// What a reconfigurable device is set up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// NTTs and arithmetic on vectors.
    Ntt,
    /// MSMs and scalar multiplications.
    Msm,
    /// Pairings, and the operators for secret keys.
    Pairing,
}

impl From<Operator> for Mode {
    fn from(operator: Operator) -> Self {
        match operator {
            Operator::Ntt | Operator::Vector => Self::Ntt,
            Operator::MsmG1 | Operator::MsmG2 | Operator::ScalarMul => Self::Msm,
            Operator::Pairing | Operator::SecretMul | Operator::SecretPairing | Operator::MapToG1 => {
                Self::Pairing
            }
        }
    }
}

/// A program as one device would take it.
#[derive(Clone, Debug)]
pub struct Quote {
    /// The device's modelled time for the computing alone.
    pub compute: Duration,
    /// The cost of reaching the device.
    pub link: Link,
    /// The size of the inputs and outputs that cross the link each time.
    pub passing_bytes: u64,
    /// The size of the resident inputs that the device does not hold yet.
    pub missing_bytes: u64,
    /// The modes that the program goes through, in order and with no two neighbours alike.
    pub modes: Vec<Mode>,
}

impl Quote {
    /// Counts the bytes and the modes of a program. `holds` says whether the device has a resident input.
    pub fn new(program: &Program, compute: Duration, link: Link, holds: impl Fn(&Data) -> bool) -> Self {
        let mut passing_bytes = 0;
        let mut missing_bytes = 0;
        for (index, step) in program.steps().iter().enumerate() {
            match &step.op {
                Op::Input(data) if step.is_resident && holds(data) => {}
                Op::Input(_) if step.is_resident => missing_bytes += program.bytes_of(index),
                Op::Input(_) => passing_bytes += program.bytes_of(index),
                _ => {}
            }
        }
        passing_bytes += program.outputs().iter().map(|&id| program.bytes_of(id)).sum::<u64>();
        let mut modes: Vec<_> = program.operators().map(Mode::from).collect();
        modes.dedup();
        Self { compute, link, passing_bytes, missing_bytes, modes }
    }

    /// The mode whose speed the whole program is counted under, which is its last.
    fn measured_mode(&self) -> Mode {
        self.modes.last().copied().unwrap_or(Mode::Ntt)
    }
}

/// The handle of a program in one device's [`Load`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Booking(u64);

#[derive(Clone, Debug)]
struct Running {
    booking: Booking,
    mode: Mode,
    /// The seconds that the model gave for it.
    modelled: f64,
    /// Its share of the device's seconds so far.
    spent: f64,
}

/// Recent work in one mode: the seconds that it took, and the seconds that the model gave for it.
#[derive(Clone, Copy, Debug, Default)]
struct Speed {
    spent: f64,
    modelled: f64,
}

/// One device's queue and measured speed.
#[derive(Clone, Debug)]
pub struct Load {
    running: Vec<Running>,
    counted_until: Instant,
    /// The mode in which its queue will leave it.
    mode: Option<Mode>,
    /// One for each [`Mode`].
    speeds: [Speed; 3],
    bookings: u64,
}

impl Load {
    /// The load of an idle device that has not been measured.
    pub fn new(now: Instant) -> Self {
        Self { running: Vec::new(), counted_until: now, mode: None, speeds: Default::default(), bookings: 0 }
    }

    fn uncounted_seconds(&self, now: Instant) -> f64 {
        now.saturating_duration_since(self.counted_until).as_secs_f64()
    }

    /// The weight that its measurements still have, which falls while it is idle.
    fn fading(&self, now: Instant) -> f64 {
        let idle_seconds = if self.running.is_empty() { self.uncounted_seconds(now) } else { 0.0 };
        0.5f64.powf(idle_seconds / IDLE_HALF_LIFE)
    }

    /// The ratio of real time to modelled time in this mode.
    fn factor(&self, mode: Mode, now: Instant) -> f64 {
        let Speed { spent, modelled } = self.speeds[mode as usize];
        let weight = self.fading(now);
        (weight * spent + PRIOR_SECONDS) / (weight * modelled + PRIOR_SECONDS)
    }

    /// Shares the time up to `now` among the running programs.
    fn count_time(&mut self, now: Instant) {
        let weight = self.fading(now);
        for speed in &mut self.speeds {
            speed.spent *= weight;
            speed.modelled *= weight;
        }
        let each = self.uncounted_seconds(now) / self.running.len().max(1) as f64;
        for running in &mut self.running {
            running.spent += each;
        }
        self.counted_until = self.counted_until.max(now);
    }

    /// How often the device would be reconfigured for the program, after all that it has queued.
    pub fn mode_changes(&self, quote: &Quote) -> u32 {
        let is_set_up = self.mode.is_some() && self.mode == quote.modes.first().copied();
        quote.modes.len().saturating_sub(usize::from(is_set_up)) as u32
    }

    /// The model's time for the program, with `load_share` of the time to load its resident inputs.
    fn modelled_seconds(&self, quote: &Quote, load_share: f64) -> f64 {
        let bytes = quote.passing_bytes as f64 + load_share * quote.missing_bytes as f64;
        let fixed =
            quote.compute + quote.link.latency + quote.link.reconfiguration * self.mode_changes(quote);
        fixed.as_secs_f64() + bytes / quote.link.bytes_per_second
    }

    /// The seconds until all that it has is done.
    fn backlog(&self, now: Instant) -> f64 {
        if self.running.is_empty() {
            return 0.0;
        }
        let left_of = |running: &Running| running.modelled * self.factor(running.mode, now) - running.spent;
        let left = self.running.iter().map(left_of).sum::<f64>() - self.uncounted_seconds(now);
        // A device that is late is likely to be later still.
        left.abs()
    }

    /// The seconds until it would have finished the program.
    fn finish_after(&self, quote: &Quote, now: Instant) -> f64 {
        let modelled = self.modelled_seconds(quote, FIRST_LOAD_SHARE);
        self.backlog(now) + modelled * self.factor(quote.measured_mode(), now)
    }

    /// Adds a program to the queue.
    pub fn book(&mut self, quote: &Quote, now: Instant) -> Booking {
        self.count_time(now);
        self.bookings += 1;
        let booking = Booking(self.bookings);
        let modelled = self.modelled_seconds(quote, 1.0);
        self.running.push(Running { booking, mode: quote.measured_mode(), modelled, spent: 0.0 });
        if let Some(&last) = quote.modes.last() {
            self.mode = Some(last);
        }
        booking
    }

    /// The time for its whole queue, at the model's speed or the measured one, whichever is slower.
    pub fn expected(&self) -> Duration {
        let slower =
            |running: &Running| running.modelled * self.factor(running.mode, self.counted_until).max(1.0);
        let seconds: f64 = self.running.iter().map(slower).sum();
        Duration::from_secs_f64(seconds.clamp(0.0, MAX_EXPECTED_SECONDS))
    }

    /// Takes a program off the queue. Only one that ran to its end says anything about speed.
    pub fn release(&mut self, booking: Booking, ran_to_its_end: bool, now: Instant) {
        self.count_time(now);
        let Some(index) = self.running.iter().position(|running| running.booking == booking) else { return };
        let ended = self.running.remove(index);
        if ran_to_its_end && ended.modelled > 0.0 {
            let speed = &mut self.speeds[ended.mode as usize];
            speed.spent = DECAY * speed.spent + ended.spent;
            speed.modelled = DECAY * speed.modelled + ended.modelled;
        }
    }
}

/// The index of the device that would finish first, and after how many seconds.
///
/// `quotes` has `None` for the devices that may not be used.
pub fn earliest(loads: &[Load], quotes: &[Option<Quote>], now: Instant) -> Option<(usize, f64)> {
    let finishes = loads.iter().zip(quotes).enumerate().filter_map(|(index, (load, quote))| {
        let seconds = load.finish_after(quote.as_ref()?, now);
        Some((index, seconds))
    });
    finishes.min_by(|(_, a), (_, b)| a.total_cmp(b))
}

/// The parts of a program that a pool of this many devices might share out.
pub fn parts(program: &Program, devices: usize) -> Option<Vec<Program>> {
    let len = program.lone_msm_len()?;
    if len < SPLIT_MSM_FROM || devices < 2 {
        return None;
    }
    Some((0..MSM_PARTS).map(|index| program.msm_part(index, MSM_PARTS)).collect())
}

/// A device for each part, if that is clearly faster than the whole on any one.
pub fn split(
    loads: &[Load],
    whole: &[Option<Quote>],
    parts: &[Vec<Option<Quote>>],
    now: Instant,
) -> Option<Vec<usize>> {
    let mut trial = loads.to_vec();
    let mut devices = Vec::new();
    let mut last_finish = 0f64;
    for quotes in parts {
        let (device, finish) = earliest(&trial, quotes, now)?;
        let quote = quotes[device].as_ref()?;
        // A booking counts the whole of a first load, where a choice counts only a share.
        let missing_bytes = (quote.missing_bytes as f64 * FIRST_LOAD_SHARE) as u64;
        trial[device].book(&Quote { missing_bytes, ..quote.clone() }, now);
        devices.push(device);
        last_finish = last_finish.max(finish);
    }
    let is_faster = match earliest(loads, whole, now) {
        Some((_, whole_finish)) => last_finish < (1.0 - SPLIT_SAVES) * whole_finish,
        None => true,
    };
    is_faster.then_some(devices)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(count: f64) -> Duration {
        Duration::from_secs_f64(count)
    }

    fn quote(compute: f64, mode: Mode) -> Quote {
        Quote {
            compute: seconds(compute),
            link: Link::NONE,
            passing_bytes: 0,
            missing_bytes: 0,
            modes: vec![mode],
        }
    }

    fn idle(now: Instant) -> Vec<Load> {
        vec![Load::new(now); 2]
    }

    fn place(loads: &mut [Load], quotes: [Quote; 2], now: Instant) -> (usize, Booking) {
        let (index, _) = earliest(loads, &quotes.clone().map(Some), now).unwrap();
        (index, loads[index].book(&quotes[index], now))
    }

    #[test]
    fn a_queue_counts_and_shrinks_as_time_passes() {
        let now = Instant::now();
        let mut loads = idle(now);
        let quotes = [quote(5.0, Mode::Msm), quote(2.0, Mode::Msm)];
        assert_eq!([(); 2].map(|()| place(&mut loads, quotes.clone(), now).0), [1, 1]);
        assert_eq!(place(&mut loads.clone(), quotes.clone(), now).0, 0);
        assert_eq!(place(&mut loads.clone(), quotes.clone(), now + seconds(2.0)).0, 1);
        assert_eq!(place(&mut loads, quotes, now + seconds(20.0)).0, 0, "it is long overdue");
    }

    #[test]
    fn the_transfer_counts_and_less_so_for_what_stays_resident() {
        let now = Instant::now();
        let far = |passing_bytes, missing_bytes| {
            let link = Link { bytes_per_second: 1.0, ..Link::NONE };
            let near = quote(5.0, Mode::Msm);
            let far = Quote { link, passing_bytes, missing_bytes, ..quote(1.0, Mode::Msm) };
            place(&mut idle(now), [near, far], now).0
        };
        assert_eq!([far(3, 0), far(5, 0), far(0, 5), far(0, 100)], [1, 0, 1, 0]);
    }

    #[test]
    fn devices_keep_to_their_modes_when_changing_is_dear() {
        let now = Instant::now();
        let mut loads = idle(now);
        let link = Link { reconfiguration: seconds(3.0), ..Link::NONE };
        let modes = [Mode::Ntt, Mode::Msm, Mode::Msm, Mode::Ntt, Mode::Msm, Mode::Ntt];
        let places =
            modes.map(|mode| place(&mut loads, [(); 2].map(|()| Quote { link, ..quote(1.0, mode) }), now).0);
        assert_eq!(places, [0, 1, 1, 0, 1, 0]);
    }

    /// The second device claims to be twice as fast as the first at an MSM, and is half as fast.
    #[test]
    fn costs_follow_what_is_measured_for_each_mode() {
        let mut now = Instant::now();
        let mut loads = idle(now);
        let mut places = Vec::new();
        for _ in 0..4 {
            let (index, booking) = place(&mut loads, [quote(2.0, Mode::Msm), quote(1.0, Mode::Msm)], now);
            now += seconds([2.0, 4.0][index]);
            loads[index].release(booking, true, now);
            places.push(index);
        }
        assert_eq!(places, [1, 0, 0, 0]);
        let much_later = now + seconds(600.0);
        assert_eq!(
            place(&mut loads.clone(), [quote(2.0, Mode::Msm), quote(1.0, Mode::Msm)], much_later).0,
            1
        );
        let (index, booking) = place(&mut loads, [quote(2.0, Mode::Ntt), quote(1.0, Mode::Ntt)], now);
        loads[index].release(booking, false, now + seconds(60.0));
        assert_eq!((index, loads[1].factor(Mode::Ntt, now)), (1, 1.0));
    }

    #[test]
    fn an_msm_is_split_in_proportion_unless_one_device_is_far_faster() {
        let now = Instant::now();
        let plan = |slowness: f64| {
            let quotes = |compute: f64| {
                vec![Some(quote(compute, Mode::Msm)), Some(quote(compute * slowness, Mode::Msm))]
            };
            split(&idle(now), &quotes(4.0), &vec![quotes(1.05); 4], now)
        };
        assert_eq!(
            [plan(1.0), plan(2.5), plan(10.0)],
            [Some(vec![0, 1, 0, 1]), Some(vec![0, 0, 1, 0]), None]
        );
    }
}
