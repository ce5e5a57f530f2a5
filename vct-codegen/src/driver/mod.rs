//! Turns modules and files into text, objects and executables. Only this part of libVCT touches files, processes and
//! the environment, and even it never prints or exits.
//!
//! ```
//! use vct_codegen::config::{Config, Level};
//! use vct_codegen::driver::{Build, Product};
//!
//! let mut config = Config::new();
//! config.set_level(Level::O2);
//! let mut build = Build::new(&config);
//! build.source("answer.vct", "vct 1; module answer; fn main() -> i32 { return 6 * 7; }");
//!
//! let mut c_text = Vec::new();
//! build.write_to(Product::Text, &mut c_text)?;
//!
//! let (executable, _report) = build.executable()?;
//! assert_eq!(executable.command().status()?.code(), Some(42));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod binary;
mod build;
mod c_library;
mod cache;
mod child;
mod clashes;
mod compile;
mod debug_names;
mod depfile;
mod executable;
mod fault;
mod included;
mod input;
mod jobs;
mod output;
mod pipeline;
mod process;
mod queries;
mod replace;
mod search;
mod session;
mod stop;
mod toolchain;
mod unit;

pub use build::{Build, Product, Report};
pub use executable::Executable;
#[doc(hidden)]
pub use fault::catch_faults;
#[doc(hidden)]
pub use input::read_file;
#[doc(hidden)]
pub use jobs::Jobserver;
pub use stop::StopHandle;
#[doc(inline)]
pub use vct_opt::hir::Outcome;

use std::io::Write;

use vct_ir::config::{Backend, Config};
use vct_ir::diag::Diagnostics;
use vct_ir::hir::Module;

/// What the entry points of the back ends share.
pub(crate) fn emit(
    module: &Module,
    config: &Config,
    backend: Backend,
    out: &mut dyn Write,
) -> Result<Report, Diagnostics> {
    let mut config = config.clone();
    Build::new(config.set_backend(backend)).module(module).write_to(Product::Text, out)
}
