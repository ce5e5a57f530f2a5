//! The owner of settings and memory.

use std::sync::{Arc, Mutex, PoisonError};

use crate::arena::{Arena, OutOfMemory};
#[doc(inline)]
pub use crate::arena::{ArenaAllocator, BumpAllocator};
use crate::config::Config;
use crate::diag::{Diagnostic, Diagnostics};
use crate::hir::Module;

type AllocatorFactory = dyn Fn() -> Box<dyn ArenaAllocator> + Send + Sync;

/// Makes modules, each in an arena of its own. Dropping a module resets its arena, and the next module reuses it.
///
/// Contexts share nothing with each other.
pub struct Context {
    config: Config,
    new_allocator: Arc<AllocatorFactory>,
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
        Context { config, new_allocator: Arc::new(new_allocator), idle: Arc::default() }
    }

    /// The same arenas under other settings.
    #[doc(hidden)]
    pub fn reconfigured(&self, config: Config) -> Context {
        Context { config, new_allocator: self.new_allocator.clone(), idle: self.idle.clone() }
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

    /// Reads and verifies a module in the text format. Diagnostics and panics call the text `name`.
    ///
    /// # Errors
    ///
    /// The text's syntax errors or, if it has none, its other errors.
    pub fn parse(&self, name: &str, text: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Module, Diagnostics> {
        OutOfMemory::catch(|| crate::text::parse(self, name, Arc::new(text))).map_err(Diagnostic::from)?
    }

    /// Imports the textual LLVM IR that clang writes for C. Diagnostics call the text `name`.
    ///
    /// # Errors
    ///
    /// When the text is not LLVM IR, or uses what HIR cannot express.
    pub fn import_llvm(
        &self,
        name: &str,
        text: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Module, Diagnostics> {
        OutOfMemory::catch(|| crate::import::import_llvm(self, name, Arc::new(text))).map_err(Diagnostic::from)?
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
