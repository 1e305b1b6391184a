//! The pages of a list, and their opaque tokens.

use crate::problem::{Problem, Result};

const DEFAULT_SIZE: u32 = 100;
const MAX_SIZE: u32 = 1000;

/// One page of a list, whose items are ordered by a text key.
#[derive(Clone)]
pub struct Page {
    /// The most items that it has.
    pub size: u32,
    /// The key of the last item of the page before.
    pub after: Option<String>,
}

impl Page {
    /// Reads a request's `page_size` and `page_token`.
    pub fn new(size: i32, token: &str) -> Result<Self> {
        let size = match size {
            ..0 => return Err(Problem::bad_request("page_size", "page_size must not be negative")),
            0 => DEFAULT_SIZE,
            _ => MAX_SIZE.min(size as u32),
        };
        let Some(key) = key_in(token) else {
            return Err(Problem::bad_request("page_token", "page_token is not one that a list gave"));
        };
        Ok(Self { size, after: (!key.is_empty()).then_some(key) })
    }

    /// Cuts `items` to the page's size. Returns the next page's token, which is empty if none were cut off.
    pub fn cut<T>(&self, items: &mut Vec<T>, key: impl Fn(&T) -> &str) -> String {
        let has_more = items.len() > self.size as usize;
        items.truncate(self.size as usize);
        match items.last() {
            Some(last) if has_more => hex::encode(key(last)),
            _ => String::new(),
        }
    }
}

/// Returns the key that a token stands for, if a list could have given it.
fn key_in(token: &str) -> Option<String> {
    let key = hex::decode(token).ok()?;
    if !key.iter().all(u8::is_ascii_graphic) {
        return None;
    }
    String::from_utf8(key).ok()
}
