//! The arenas of a context, each lent to one module at a time.

use std::sync::{Arc, Mutex};

use super::{Arena, ArenaAllocator};
use crate::support::lock::locked;

#[derive(Clone)]
pub(crate) struct ArenaPool {
    new_allocator: Arc<dyn Fn() -> Box<dyn ArenaAllocator> + Send + Sync>,
    idle: Arc<Mutex<Vec<Arena>>>,
}

impl ArenaPool {
    pub(crate) fn new(new_allocator: impl Fn() -> Box<dyn ArenaAllocator> + Send + Sync + 'static) -> ArenaPool {
        ArenaPool { new_allocator: Arc::new(new_allocator), idle: Arc::default() }
    }

    pub(crate) fn lease(&self) -> ArenaLease {
        let idle = locked(&self.idle).pop();
        let arena = idle.unwrap_or_else(|| Arena::new((self.new_allocator)()));
        ArenaLease { arena: Some(arena), home: Arc::clone(&self.idle) }
    }
}

/// A module's hold on its arena. Dropping it, after the module's columns, frees the arena whole.
pub(crate) struct ArenaLease {
    arena: Option<Arena>,
    home: Arc<Mutex<Vec<Arena>>>,
}

impl ArenaLease {
    pub(crate) fn arena(&self) -> &Arena {
        self.arena.as_ref().expect("present until dropped")
    }
}

impl Drop for ArenaLease {
    fn drop(&mut self) {
        if let Some(mut arena) = self.arena.take()
            && arena.reset_if_unused()
        {
            locked(&self.home).push(arena);
        }
    }
}
