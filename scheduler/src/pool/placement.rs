//! When each device would finish a program. Nothing here waits or reads a clock.
//!
//! A device's time is its own model's times a factor for the mode, which follows what is measured.
//! While several programs are on a device, each is taken to get an equal share of its time. That is
//! wrong for any one program on a device that takes them in turn, but right in the sum.

use std::time::{Duration, Instant};

use proverd_engine::{Data, Link, Op, Operator, Program};

/// How much of its past a factor keeps at each program's end.
const MEMORY: f64 = 0.8;
/// An idle device's measurements count half after this many seconds, so that one bad spell is not held
/// against it for ever.
const IDLE_HALF_LIFE: f64 = 30.0;
/// The model counts as this many seconds of measurement.
const PRIOR: f64 = 1e-3;
/// Loading a key's points is counted at this fraction, since later proofs will find them there.
const FIRST_LOAD_SHARE: f64 = 1.0 / 16.0;
/// Parts cost more in all than the whole, so a split must save at least this share of the time.
const SPLIT_SAVES: f64 = 0.2;
/// An MSM is always cut in the same places, so that its parts stay resident.
const MSM_PARTS: usize = 4;
const SPLIT_MSM_FROM: usize = 1 << 16;

/// What a reconfigurable device is set up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Ntt,
    Msm,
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
    pub compute: Duration,
    pub link: Link,
    /// Inputs and outputs that cross the link each time.
    pub passing_bytes: u64,
    /// Resident inputs that the device does not hold yet.
    pub missing_bytes: u64,
    /// In order, with no two neighbours alike.
    pub modes: Vec<Mode>,
}

impl Quote {
    /// `holds` says whether the device has a resident input.
    pub fn new(program: &Program, compute: Duration, link: Link, holds: impl Fn(&Data) -> bool) -> Self {
        let (mut passing_bytes, mut missing_bytes) = (0, 0);
        for (index, step) in program.steps().iter().enumerate() {
            match &step.op {
                Op::Input(data) if step.is_resident => {
                    missing_bytes += u64::from(!holds(data)) * program.bytes_of(index)
                }
                Op::Input(_) => passing_bytes += program.bytes_of(index),
                _ => {}
            }
        }
        passing_bytes += program.outputs().iter().map(|&id| program.bytes_of(id)).sum::<u64>();
        let mut modes: Vec<_> = program.operators().map(Mode::from).collect();
        modes.dedup();
        Self { compute, link, passing_bytes, missing_bytes, modes }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Booking(u64);

#[derive(Clone, Debug)]
struct Running {
    booking: Booking,
    mode: usize,
    modelled: f64,
    spent: f64,
}

/// One device's queue and measured speed.
#[derive(Clone, Debug)]
pub struct Load {
    running: Vec<Running>,
    counted_until: Instant,
    /// The mode in which its queue will leave it.
    mode: Option<Mode>,
    /// For each mode: recent seconds spent, and the seconds that the model gave for the same work.
    speeds: [(f64, f64); 3],
    bookings: u64,
}

impl Load {
    pub fn new(now: Instant) -> Self {
        Self { running: Vec::new(), counted_until: now, mode: None, speeds: Default::default(), bookings: 0 }
    }

    fn fading(&self, now: Instant) -> f64 {
        let idle = if self.running.is_empty() {
            now.saturating_duration_since(self.counted_until)
        } else {
            Duration::ZERO
        };
        0.5f64.powf(idle.as_secs_f64() / IDLE_HALF_LIFE)
    }

    fn factor(&self, mode: usize, now: Instant) -> f64 {
        let ((spent, modelled), weight) = (self.speeds[mode], self.fading(now));
        (weight * spent + PRIOR) / (weight * modelled + PRIOR)
    }

    fn count_time(&mut self, now: Instant) {
        let weight = self.fading(now);
        self.speeds = self.speeds.map(|(spent, modelled)| (weight * spent, weight * modelled));
        let each = now.saturating_duration_since(self.counted_until).as_secs_f64()
            / self.running.len().max(1) as f64;
        self.running.iter_mut().for_each(|running| running.spent += each);
        self.counted_until = self.counted_until.max(now);
    }

    pub fn mode_changes(&self, quote: &Quote) -> u32 {
        let is_set_up = self.mode.is_some() && self.mode == quote.modes.first().copied();
        quote.modes.len().saturating_sub(usize::from(is_set_up)) as u32
    }

    fn modelled(&self, quote: &Quote, load_share: f64) -> (usize, f64) {
        let bytes = quote.passing_bytes as f64 + load_share * quote.missing_bytes as f64;
        let fixed =
            quote.compute + quote.link.latency + quote.link.reconfiguration * self.mode_changes(quote);
        (
            quote.modes.last().map_or(0, |&mode| mode as usize),
            fixed.as_secs_f64() + bytes / quote.link.bytes_per_second,
        )
    }

    /// The seconds until all that it has is done.
    fn backlog(&self, now: Instant) -> f64 {
        let left = self
            .running
            .iter()
            .map(|running| running.modelled * self.factor(running.mode, now) - running.spent);
        let left = left.sum::<f64>() - now.saturating_duration_since(self.counted_until).as_secs_f64();
        // A device that is late is likely to be later still.
        if self.running.is_empty() { 0.0 } else { left.abs() }
    }

    fn finish_after(&self, quote: &Quote, now: Instant) -> f64 {
        let (mode, modelled) = self.modelled(quote, FIRST_LOAD_SHARE);
        self.backlog(now) + modelled * self.factor(mode, now)
    }

    pub fn book(&mut self, quote: &Quote, now: Instant) -> Booking {
        self.count_time(now);
        self.bookings += 1;
        let ((mode, modelled), booking) = (self.modelled(quote, 1.0), Booking(self.bookings));
        self.running.push(Running { booking, mode, modelled, spent: 0.0 });
        self.mode = quote.modes.last().copied().or(self.mode);
        booking
    }

    /// The time for its whole queue, at the model's speed or the measured one, whichever is slower.
    pub fn expected(&self) -> Duration {
        let seconds = self
            .running
            .iter()
            .map(|running| running.modelled * self.factor(running.mode, self.counted_until).max(1.0));
        Duration::from_secs_f64(seconds.sum::<f64>().clamp(0.0, 1e9))
    }

    /// Only a program that ran to its end says anything about speed.
    pub fn release(&mut self, booking: Booking, ran_to_its_end: bool, now: Instant) {
        self.count_time(now);
        let ended = self.running.extract_if(.., |running| running.booking == booking).next();
        if let Some(ended) = ended.filter(|ended| ran_to_its_end && ended.modelled > 0.0) {
            let (spent, modelled) = self.speeds[ended.mode];
            self.speeds[ended.mode] = (MEMORY * spent + ended.spent, MEMORY * modelled + ended.modelled);
        }
    }
}

/// The device that would finish first, and when. `quotes` has `None` for those that may not be used.
pub fn earliest(loads: &[Load], quotes: &[Option<Quote>], now: Instant) -> Option<(usize, f64)> {
    let times = loads.iter().zip(quotes).map(|(load, quote)| Some(load.finish_after(quote.as_ref()?, now)));
    times.enumerate().filter_map(|(index, time)| Some((index, time?))).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The parts of a program that a pool of this many devices might share out.
pub fn parts(program: &Program, devices: usize) -> Option<Vec<Program>> {
    program.lone_msm_len().filter(|&len| len >= SPLIT_MSM_FROM && devices > 1)?;
    Some((0..MSM_PARTS).map(|index| program.msm_part(index, MSM_PARTS)).collect())
}

/// A device for each part, if that is clearly faster than the whole on any one.
pub fn split(
    loads: &[Load],
    whole: &[Option<Quote>],
    parts: &[Vec<Option<Quote>>],
    now: Instant,
) -> Option<Vec<usize>> {
    let (mut trial, mut places, mut last_finish) = (loads.to_vec(), Vec::new(), 0f64);
    for quotes in parts {
        let (place, finish) = earliest(&trial, quotes, now)?;
        let quote = quotes[place].as_ref()?;
        trial[place].book(
            &Quote { missing_bytes: (quote.missing_bytes as f64 * FIRST_LOAD_SHARE) as u64, ..quote.clone() },
            now,
        );
        places.push(place);
        last_finish = last_finish.max(finish);
    }
    earliest(loads, whole, now)
        .is_none_or(|(_, finish)| last_finish < (1.0 - SPLIT_SAVES) * finish)
        .then_some(places)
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
        let (mut loads, quotes) = (idle(now), [quote(5.0, Mode::Msm), quote(2.0, Mode::Msm)]);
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
            place(
                &mut idle(now),
                [
                    quote(5.0, Mode::Msm),
                    Quote { link, passing_bytes, missing_bytes, ..quote(1.0, Mode::Msm) },
                ],
                now,
            )
            .0
        };
        assert_eq!([far(3, 0), far(5, 0), far(0, 5), far(0, 100)], [1, 0, 1, 0]);
    }

    #[test]
    fn devices_keep_to_their_modes_when_changing_is_dear() {
        let now = Instant::now();
        let (mut loads, link) = (idle(now), Link { reconfiguration: seconds(3.0), ..Link::NONE });
        let modes = [Mode::Ntt, Mode::Msm, Mode::Msm, Mode::Ntt, Mode::Msm, Mode::Ntt];
        let places =
            modes.map(|mode| place(&mut loads, [(); 2].map(|()| Quote { link, ..quote(1.0, mode) }), now).0);
        assert_eq!(places, [0, 1, 1, 0, 1, 0]);
    }

    /// The second device claims to be twice as fast as the first at an MSM, and is half as fast.
    #[test]
    fn costs_follow_what_is_measured_for_each_mode() {
        let mut now = Instant::now();
        let (mut loads, mut places) = (idle(now), Vec::new());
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
        assert_eq!((index, loads[1].factor(Mode::Ntt as usize, now)), (1, 1.0));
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
