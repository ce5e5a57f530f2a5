//! A string in an arena.

#![allow(unsafe_code, reason = "its bytes need no second check")]

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use super::List;
use crate::support::arena::Arena;

#[derive(Clone)]
pub struct Text(Storage);

#[derive(Clone)]
enum Storage {
    InArena(List<u8>),
    Outside(Cow<'static, str>),
}

impl Text {
    pub fn new(arena: &Arena, text: &str) -> Text {
        Text(Storage::InArena(List::copied(arena, text.as_bytes())))
    }

    /// It takes no memory.
    pub fn fixed(text: &'static str) -> Text {
        Text(Storage::Outside(text.into()))
    }

    pub fn set(&mut self, text: &str) {
        *self = match &self.0 {
            Storage::InArena(bytes) => Text::new(bytes.arena(), text),
            Storage::Outside(_) => Text(Storage::Outside(text.to_owned().into())),
        };
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            // SAFETY: the bytes were copied from a `str`, and nothing changes them.
            Storage::InArena(bytes) => unsafe { str::from_utf8_unchecked(bytes) },
            Storage::Outside(text) => text,
        }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), formatter)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), formatter)
    }
}
