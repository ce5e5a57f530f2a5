//! The owner of settings and memory.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::config::Config;
use crate::diag::source::SourceText;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::formats::{ModuleMaker, container};
use crate::hir::Module;
use crate::hir::stored::Library;
#[doc(inline)]
pub use crate::support::arena::{ArenaAllocator, BumpAllocator};
use crate::support::arena::{ArenaPool, OutOfMemory};
use crate::support::lock::locked;

/// Makes modules, each in an arena of its own. Dropping a module resets its arena, and the next module reuses it.
///
/// Contexts share nothing with each other.
pub struct Context {
    config: Config,
    arenas: ArenaPool,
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
        Context { config, arenas: ArenaPool::new(new_allocator), libraries: Mutex::default() }
    }

    /// The same arenas and libraries under other settings.
    #[doc(hidden)]
    pub fn reconfigured(&self, config: Config) -> Context {
        Context { config, arenas: self.arenas.clone(), libraries: self.libraries().clone().into() }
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
        let (library, mut libraries) = (self.read_library(name, bytes)?, self.libraries());
        let own_name = library.name().to_owned();
        if let Some(other) = libraries.iter().find(|other| other.name() == own_name) {
            let message =
                format!("`{}` and `{name}` are duplicates: each is a library named `{own_name}`", other.file());
            return Err(Diagnostic::error(Code::DuplicateLibrary, message).with_remedy("give only one of them"));
        }
        libraries.push(library);
        Ok(own_name)
    }

    /// Like [`add_library`](Self::add_library), but the library takes the place of any that has its own name. The
    /// modules that exist keep the one that they were made with.
    ///
    /// # Errors
    ///
    /// When the bytes are not a whole library for the context's target. The older library then stays.
    pub fn replace_library(
        &self,
        name: &str,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<String, Diagnostic> {
        let (library, mut libraries) = (self.read_library(name, Arc::new(bytes))?, self.libraries());
        let own_name = library.name().to_owned();
        libraries.retain(|other| other.name() != own_name);
        libraries.push(library);
        Ok(own_name)
    }

    fn read_library(&self, name: &str, bytes: SourceText) -> Result<Library, Diagnostic> {
        let library = Library::read(name, bytes)?;
        container::check_target(name, &library.header().target, self.config.target())?;
        Ok(library)
    }

    /// It changes with any of the libraries, and not with their order.
    #[doc(hidden)]
    pub fn libraries_hash(&self) -> u128 {
        self.libraries().iter().fold(0, |sum, library| sum.wrapping_add(library.hash()))
    }

    fn libraries(&self) -> MutexGuard<'_, Vec<Library>> {
        locked(&self.libraries)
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
        Module::new(name, self.config.target(), self.libraries().clone(), self.arenas.lease())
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

impl ModuleMaker for Context {
    fn config(&self) -> &Config {
        Context::config(self)
    }

    fn module(&self, name: &str) -> Result<Module, Diagnostics> {
        Context::module(self, name)
    }
}
