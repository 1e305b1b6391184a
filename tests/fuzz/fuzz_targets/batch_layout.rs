//! A batch is cut into items that stand in its text, and an array of objects into the items that serde_json finds.

#![no_main]

use proverd_protocols::formats::batch_layout::Layout;
use serde_json::value::RawValue;

const MAX_ITEM_BYTES: u64 = 256;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut rest = data;
    let mut layout = Layout::Unknown;
    let mut items = Vec::new();
    let has_ended_well = loop {
        match layout.read_item(&mut rest, MAX_ITEM_BYTES) {
            Ok(Some(item)) => items.extend(item),
            Ok(None) => break true,
            Err(_) => break false,
        }
    };
    let text = String::from_utf8_lossy(data);
    assert!(items.iter().all(|item| item.len() as u64 <= MAX_ITEM_BYTES && text.contains(item)));

    if let Ok(array) = serde_json::from_slice::<Vec<&RawValue>>(data)
        && array.iter().all(|item| item.get().starts_with('{') && (item.get().len() as u64) < MAX_ITEM_BYTES)
    {
        assert!(has_ended_well && items.iter().eq(array.iter().map(|item| item.get())));
    }
});
