//! The owner of settings and memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Config;
use crate::diag::source::SourceText;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::formats::container::{self, Library};
use crate::hir::Module;
use crate::support::arena::{Arena, OutOfMemory};
#[doc(inline)]
pub use crate::support::arena::{ArenaAllocator, BumpAllocator};

type AllocatorFactory = dyn Fn() -> Box<dyn ArenaAllocator> + Send + Sync;

/// Makes modules, each in an arena of its own. Dropping a module resets its arena, and the next module reuses it.
///
/// Contexts share nothing with each other.
pub struct Context {
    config: Config,
    new_allocator: Arc<AllocatorFactory>,
    idle: Arc<Mutex<Vec<Arena>>>,
    libraries: Mutex<Vec<Library>>,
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
        Context { config, new_allocator: Arc::new(new_allocator), idle: Arc::default(), libraries: Mutex::default() }
    }

    /// The same arenas and libraries under other settings.
    #[doc(hidden)]
    pub fn reconfigured(&self, config: Config) -> Context {
        Context {
            config,
            new_allocator: self.new_allocator.clone(),
            idle: self.idle.clone(),
            libraries: self.libraries().clone().into(),
        }
    }

    /// Lets the modules that are made from now on import the `.vctlib` in `bytes`, which diagnostics call `name`.
    /// Returns the library's own name.
    ///
    /// # Errors
    ///
    /// When the bytes are not a whole library for the context's target, or the context has one of that name.
    pub fn add_library(
        &self,
        name: &str,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<String, Diagnostic> {
        self.add_shared_library(name, Arc::new(bytes))
    }

    #[doc(hidden)]
    pub fn add_shared_library(&self, name: &str, bytes: SourceText) -> Result<String, Diagnostic> {
        let (library, mut libraries) = (Library::read(name, bytes)?, self.libraries());
        container::check_target(name, &library.header().target, self.config.target())?;
        let own_name = library.name().to_owned();
        if let Some(other) = libraries.iter().find(|other| other.name() == own_name) {
            let message =
                format!("`{}` and `{name}` are duplicates: each is a library named `{own_name}`", other.file());
            return Err(Diagnostic::error(Code::DuplicateLibrary, message).with_remedy("give only one of them"));
        }
        libraries.push(library);
        Ok(own_name)
    }

    /// It changes with any of the libraries, and not with their order.
    #[doc(hidden)]
    pub fn libraries_hash(&self) -> u128 {
        self.libraries().iter().fold(0, |sum, library| sum.wrapping_add(library.hash()))
    }

    fn libraries(&self) -> MutexGuard<'_, Vec<Library>> {
        self.libraries.lock().unwrap_or_else(PoisonError::into_inner)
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
        Module::new(
            name,
            self.config.target(),
            self.libraries().clone(),
            ArenaLease { arena: Some(arena), home: Arc::clone(&self.idle) },
        )
    }

    /// Reads and verifies a module in the text format. Diagnostics and panics call the text `name`.
    ///
    /// # Errors
    ///
    /// The text's syntax errors or, if it has none, its other errors.
    pub fn parse(&self, name: &str, text: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Module, Diagnostics> {
        OutOfMemory::catch(|| crate::formats::text::parse(self, name, Arc::new(text))).map_err(Diagnostic::from)?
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
        OutOfMemory::catch(|| crate::formats::llvm::import_llvm(self, name, Arc::new(text)))
            .map_err(Diagnostic::from)?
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
