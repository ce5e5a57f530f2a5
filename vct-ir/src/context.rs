//! The owner of settings and memory.

use std::sync::{Arc, Mutex, PoisonError};

use crate::arena::Arena;
pub use crate::arena::{ArenaAllocator, BumpAllocator};
use crate::config::Config;
use crate::diag::Diagnostics;
use crate::hir::Module;

type AllocatorFactory = dyn Fn() -> Box<dyn ArenaAllocator> + Send + Sync;

/// Makes modules, each in an arena of its own, and reuses the arenas of modules that have been dropped.
///
/// Contexts share nothing with each other.
pub struct Context {
    config: Config,
    new_allocator: Box<AllocatorFactory>,
    idle: Arc<Mutex<Vec<Arena>>>,
}

impl Context {
    /// A context whose arenas use [`BumpAllocator`].
    pub fn new(config: Config) -> Context {
        Context::with_allocator(config, || Box::new(BumpAllocator::default()))
    }

    /// A context that calls `new_allocator` once for each arena.
    pub fn with_allocator(
        config: Config,
        new_allocator: impl Fn() -> Box<dyn ArenaAllocator> + Send + Sync + 'static,
    ) -> Context {
        Context { config, new_allocator: Box::new(new_allocator), idle: Arc::default() }
    }

    /// The settings that the context was made with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Starts an empty module.
    ///
    /// # Errors
    ///
    /// When the allocator has no memory.
    pub fn module(&self, name: &str) -> Result<Module, Diagnostics> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let arena = idle.unwrap_or_else(|| Arena::new((self.new_allocator)()));
        Module::new(name, self.config.target(), ArenaLease { arena: Some(arena), home: Arc::clone(&self.idle) })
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
            self.home.lock().unwrap_or_else(PoisonError::into_inner).push(arena);
        }
    }
}
