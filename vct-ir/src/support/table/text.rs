//! A string in an arena.

#![allow(unsafe_code, reason = "its bytes need no second check")]

use std::fmt;
use std::ops::Deref;

use super::List;
use crate::support::arena::Arena;

#[derive(Clone)]
pub struct Text(List<u8>);

impl Text {
    pub fn new(arena: &Arena, text: &str) -> Text {
        Text(List::copied(arena, text.as_bytes()))
    }

    pub fn set(&mut self, text: &str) {
        *self = Text::new(self.0.arena(), text);
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        // SAFETY: the bytes were copied from a `str`, and nothing changes them.
        unsafe { str::from_utf8_unchecked(&self.0) }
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
