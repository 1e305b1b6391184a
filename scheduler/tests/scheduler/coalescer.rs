//! The coalescer, with a checker that the test holds back.

use std::{
    pin::pin,
    sync::{Arc, Mutex, mpsc},
};

use futures::{FutureExt, future::join_all};
use proverd_scheduler::{Checker, Coalescer, Error, Metrics, Sender, Tenant};

/// Doubles numbers, once the test lets it. Zero makes it panic.
struct Doubler {
    go: Mutex<mpsc::Receiver<()>>,
    batches: Arc<Mutex<Vec<Vec<u32>>>>,
}

impl Checker for Doubler {
    type Item = u32;
    type Answer = u32;

    fn check(&self, items: Vec<(u32, bool)>) -> Vec<u32> {
        let _ = self.go.lock().unwrap().recv();
        self.batches.lock().unwrap().push(items.iter().map(|item| item.0).collect());
        items
            .iter()
            .map(|&(item, _)| if item == 0 { panic!("as the test asked") } else { 2 * item })
            .collect()
    }

    fn is_true(_: &u32) -> Option<bool> {
        Some(true)
    }
}

type Batches = Arc<Mutex<Vec<Vec<u32>>>>;

/// Batches run once the returned sender is dropped.
fn held() -> (Arc<Coalescer<Doubler>>, mpsc::Sender<()>, Batches) {
    let (hold, go) = mpsc::channel();
    let batches = Batches::default();
    let checker = Doubler { go: Mutex::new(go), batches: batches.clone() };
    (Coalescer::new(checker, 1, Metrics::new(&prometheus::Registry::new())), hold, batches)
}

fn sender(port: u16) -> Sender {
    Sender::new(&Tenant::named("team"), Some(([127, 0, 0, 1], port).into()))
}

#[tokio::test]
async fn callers_share_a_batch_and_one_that_left_is_skipped() {
    let (coalescer, hold, batches) = held();
    let mut receipts: Vec<_> =
        (1..=4).map(|item| coalescer.try_submit(sender(item as u16), 1, item).unwrap()).collect();
    drop(receipts.remove(2));
    drop(hold);
    assert_eq!(join_all(receipts).await, [Ok(Ok(2)), Ok(Ok(4)), Ok(Ok(8))]);
    assert_eq!(*batches.lock().unwrap(), [vec![1], vec![2, 4]]);
}

#[tokio::test]
async fn a_full_queue_refuses_calls_and_holds_streams_back() {
    let (coalescer, hold, _) = held();
    let mut stream = pin!(coalescer.submit(sender(1), (1..=5000).map(|item| (1, item)).collect()));
    assert!(stream.as_mut().now_or_never().is_none());
    let calls: Vec<_> =
        std::iter::from_fn(|| coalescer.try_submit(sender(2), 1, 7).ok()).take(10_000).collect();
    assert_eq!(calls.len(), 2048);
    assert_eq!(coalescer.try_submit(sender(2), 1, 7).err(), Some(Error::Overloaded));

    drop(hold);
    assert_eq!(join_all(stream.await).await, (1..=5000).map(|item| Ok(Ok(2 * item))).collect::<Vec<_>>());
    assert!(join_all(calls).await.iter().all(|answer| *answer == Ok(Ok(14))));
    assert_eq!(coalescer.try_submit(sender(3), u32::MAX, 7).unwrap().await, Ok(Ok(14)));
}

#[tokio::test]
async fn a_panic_fails_its_batch_and_frees_its_slot() {
    let (coalescer, _, _) = held();
    assert!(coalescer.try_submit(sender(1), 1, 0).unwrap().await.is_err());
    assert_eq!(coalescer.try_submit(sender(1), 1, 1).unwrap().await, Ok(Ok(2)));
}
