//! The policy, on a clock that the test moves.

use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;
use crate::store::Tenant;

fn sender(host: u8, port: u16) -> Sender {
    Sender::new(&Tenant::named("team"), Some(([10, 0, 0, host], port).into()))
}

fn sizes(policy: &mut Policy<u32>, now: Instant) -> Vec<(Lane, usize)> {
    std::iter::from_fn(|| policy.next_batch(now)).map(|batch| (batch.lane, batch.items.len())).collect()
}

#[test]
fn an_idle_daemon_starts_at_once_and_a_busy_one_gathers() {
    let now = Instant::now();
    let mut policy = Policy::new(2, now);
    for port in 0..2 {
        policy.push(sender(1, port), 1, 0, now);
        assert_eq!(sizes(&mut policy, now), [(Lane::Main, 1)]);
    }
    (2..22).for_each(|port| policy.push(sender(1, port), 1, 0, now));
    assert_eq!(sizes(&mut policy, now), []);
    policy.finish(Lane::Main, Duration::ZERO, now);
    assert_eq!(sizes(&mut policy, now), [(Lane::Main, 20)]);
}

#[test]
fn a_single_call_does_not_wait_for_a_stream() {
    let now = Instant::now();
    let mut policy = Policy::new(1, now);
    (0..1000).for_each(|item| policy.push(sender(1, 1), 1, item, now));
    policy.push(sender(2, 1), 1, 5000, now);
    let batch = policy.next_batch(now).unwrap();
    assert_eq!(batch.items.len(), MAX_BATCH_COST as usize);
    assert!(batch.items.iter().any(|taken| taken.item == 5000));
}

#[test]
fn an_offender_is_set_apart_with_its_hosts_newcomers_until_it_mends() {
    let now = Instant::now();
    let mut policy = Policy::new(2, now);
    let offender = sender(1, 1);
    let neighbour = sender(1, 2);
    policy.record_verdict(neighbour, true, now);
    policy.push(offender, 1, 0, now);
    policy.record_verdict(offender, false, now);
    assert_eq!(sizes(&mut policy, now), [(Lane::Apart, 1)]);
    let lanes =
        [offender, neighbour, sender(1, 3), sender(2, 1)].map(|sender| policy.record(sender, now).lane());
    assert_eq!(lanes, [Lane::Apart, Lane::Main, Lane::Apart, Lane::Main]);

    (0..3).for_each(|_| _ = policy.record_verdict(sender(1, 4), true, now));
    assert_eq!(policy.record(sender(1, 4), now).lane(), Lane::Main);
    (0..80).for_each(|_| _ = policy.record_verdict(offender, true, now));
    assert_eq!(policy.record(offender, now).lane(), Lane::Main);
    assert_eq!(policy.record(sender(1, 3), now + 2 * FORGET_AFTER).lane(), Lane::Main);
}

#[test]
fn a_large_check_runs_by_itself_and_holds_no_one_up() {
    let now = Instant::now();
    let mut policy = Policy::new(1, now);
    (0..2).for_each(|item| policy.push(sender(1, 1), 4000, item, now));
    assert_eq!(sizes(&mut policy, now), [(Lane::Apart, 1)]);
    policy.push(sender(2, 1), 1, 2, now);
    assert_eq!(sizes(&mut policy, now), [(Lane::Main, 1)]);
}

fn fill(policy: &mut Policy<u32>, sender: Sender, cost: u32, arrival: Arrival, now: Instant) -> usize {
    std::iter::from_fn(|| {
        policy.has_room(sender, cost, arrival, now).then(|| policy.push(sender, cost, 0, now))
    })
    .count()
}

fn sender_of(tenant: &str, share: u32, port: u16) -> Sender {
    Sender::new(&Tenant { share, ..Tenant::named(tenant) }, Some(([10, 0, 0, 1], port).into()))
}

#[test]
fn many_connections_take_neither_another_tenants_turn_nor_its_room() {
    let now = Instant::now();
    let mut policy = Policy::new(1, now);
    for port in 0..500 {
        fill(&mut policy, sender(1, port), MAX_BATCH_COST, Arrival::Call, now);
    }
    policy.next_batch(now).unwrap();
    let other = sender_of("other", 1, 1);
    assert_eq!(fill(&mut policy, other, 100, Arrival::Call, now), 3);
    policy.finish(Lane::Main, Duration::ZERO, now);
    assert_eq!(policy.next_batch(now).unwrap().items[0].sender, other);
}

#[test]
fn tenants_get_the_cost_of_their_shares_whatever_their_connections_and_checks() {
    let now = Instant::now();
    let mut policy = Policy::new(1, now);
    // Each item is its own cost.
    for port in 0..100 {
        policy.push(sender_of("many", 1, port), 20, 20, now);
        policy.push(sender_of("few", 3, 0), 1, 1, now);
        policy.push(sender_of("few", 3, 0), 1, 1, now);
    }
    let mut served = HashMap::<u32, u32>::new();
    for _ in 0..200 {
        for taken in policy.next_batch(now).unwrap().items {
            *served.entry(taken.item).or_default() += taken.item;
            policy.push(taken.sender, taken.item, taken.item, now);
        }
        policy.finish(Lane::Main, Duration::ZERO, now);
    }
    assert!(served[&1].abs_diff(3 * served[&20]) <= 60, "{served:?}");
}

#[test]
fn offenders_and_large_checks_take_none_of_the_main_lanes_room() {
    let now = Instant::now();
    let mut policy = Policy::new(2, now);
    assert_eq!(fill(&mut policy, sender(1, 1), 1, Arrival::Stream, now), 1024);
    assert!(policy.record_verdict(sender(1, 1), false, now).is_empty());
    let large: usize = (0..50).map(|port| fill(&mut policy, sender(2, port), 4000, Arrival::Call, now)).sum();
    assert_eq!(large, 2);

    let streams = (0..6).map(|port| fill(&mut policy, sender(3, port), 1, Arrival::Stream, now));
    assert_eq!(streams.collect::<Vec<_>>(), [1024, 1024, 1024, 1024, 16, 16]);
    assert_eq!(fill(&mut policy, sender(3, 0), 1, Arrival::Call, now), 1024);
    // Nor can senders swell a full lane by filling their queues first and offending then.
    assert_eq!(policy.record_verdict(sender(3, 1), false, now).len(), 1024);
    assert_eq!(policy.lines[Lane::Apart as usize].turns.waiting_cost(), 1024 + 8000);
}

/// On a virtual clock, a true claim in a batch takes 1 ms and a false one 5 ms.
#[test]
fn a_flood_of_false_claims_gets_about_an_eighth_of_the_time() {
    let start = Instant::now();
    let mut policy = Policy::new(2, start);
    let mut now = start;
    let mut running = Vec::new();
    let honest = sender(1, 1);
    let hostile = sender(2, 1);
    let mut spent = [0; 2];
    for _ in 0..1000 {
        policy.push(honest, 1, 0, now);
        policy.push(hostile, 1, 0, now);
    }
    while now < start + Duration::from_secs(100) {
        while let Some(batch) = policy.next_batch(now) {
            let millis: u64 =
                batch.items.iter().map(|taken| if taken.sender == hostile { 5 } else { 1 }).sum();
            if now > start + Duration::from_secs(2) {
                assert!(batch.items.iter().all(|taken| taken.is_likely_false == (batch.lane == Lane::Apart)));
                spent[batch.lane as usize] += millis;
            }
            running.push((now + Duration::from_millis(millis), Duration::from_millis(millis), batch));
        }
        running.sort_by_key(|(end, ..)| std::cmp::Reverse(*end));
        let (end, took, batch) = running.pop().unwrap();
        now = end;
        for taken in &batch.items {
            policy.record_verdict(taken.sender, taken.sender == honest, now);
            policy.push(taken.sender, 1, 0, now);
        }
        policy.finish(batch.lane, took, now);
    }
    let share = spent[1] as f64 / (spent[0] + spent[1]) as f64;
    assert!((0.08..0.14).contains(&share), "{share}");
}

#[test]
fn every_check_comes_out_once_and_in_its_senders_order() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut now = Instant::now();
    let mut policy = Policy::new(3, now);
    let mut running = Vec::new();
    let mut pushed = HashMap::<Sender, u32>::new();
    let mut taken = HashMap::<Sender, u32>::new();
    for step in 0.. {
        now += Duration::from_millis(rng.gen_range(0..400));
        for _ in 0..if step < 3000 { rng.gen_range(0..20) } else { 0 } {
            let from = sender(rng.gen_range(0..4), rng.gen_range(0..600));
            let count = pushed.entry(from).or_default();
            policy.push(from, if rng.gen_ratio(1, 50) { 300 } else { rng.gen_range(1..4) }, *count, now);
            *count += 1;
        }
        while let Some(batch) = policy.next_batch(now) {
            for item in &batch.items {
                let count = taken.entry(item.sender).or_default();
                assert_eq!(item.item, std::mem::replace(count, *count + 1));
            }
            running.push(batch);
        }
        if running.is_empty() && step >= 3000 {
            break;
        } else if !running.is_empty() {
            let batch = running.swap_remove(rng.gen_range(0..running.len()));
            for item in &batch.items {
                let turned_away = policy.record_verdict(item.sender, rng.gen_ratio(199, 200), now);
                *taken.entry(item.sender).or_default() += turned_away.len() as u32;
            }
            policy.finish(batch.lane, Duration::from_millis(100), now);
        }
    }
    assert_eq!(pushed, taken);
    assert!(policy.lines.iter().all(|line| line.turns.waiting_cost() == 0 && line.running == 0));
}
