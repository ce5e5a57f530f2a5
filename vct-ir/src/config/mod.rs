//! Every setting that affects what libVCT produces.

mod backend;
#[doc(hidden)]
pub mod command_line;
mod flags;
#[doc(hidden)]
pub mod help;
mod protection;
#[cfg(test)]
mod tests;
mod tuning;
mod warnings;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub use backend::Backend;
#[doc(hidden)]
pub use backend::{Generator, Residence};
pub use protection::{ControlFlowProtection, FramePointers, StackProtector};
#[doc(hidden)]
pub use tuning::{Budget, Pass};
pub use warnings::WarningLevel;

use crate::diag::Diagnostic;
use crate::support::fault::Injector;
use crate::support::timing::Stage;
use crate::target::Architecture;
#[doc(inline)]
pub use crate::target::Target;

/// How hard to optimise, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// No optimisation.
    #[default]
    O0,
    /// The cheapest optimisations.
    O1,
    /// Optimise for speed.
    O2,
    /// Optimise for speed, at a cost in size and build time.
    O3,
    /// `O3`, and floating-point arithmetic may be reordered.
    Ofast,
    /// Optimise for size.
    Oz,
}

impl Level {
    /// The flag that selects the level, such as `-O2`.
    pub fn flag(self) -> &'static str {
        match self {
            Self::O0 => "-O0",
            Self::O1 => "-O1",
            Self::O2 => "-O2",
            Self::O3 => "-O3",
            Self::Ofast => "-Ofast",
            Self::Oz => "-Oz",
        }
    }
}

/// What a panic does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PanicStrategy {
    /// It runs the pending `defer`s, up to the nearest `try`.
    #[default]
    Unwind,
    /// It prints its message and exits on the spot.
    Abort,
}

/// Something to hand to the system compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CompilerArgument {
    /// An argument for every run, whether it compiles or links, as `-Xcc` gives.
    Verbatim(OsString),
    /// A library to link, as `-l` gives.
    Library(OsString),
    /// A folder to search for libraries, as `-L` gives.
    LibraryFolder(PathBuf),
}

impl CompilerArgument {
    /// The argument as the system compiler takes it.
    #[doc(hidden)]
    pub fn spelling(&self) -> OsString {
        match self {
            Self::Verbatim(argument) => argument.clone(),
            Self::Library(name) => ["-l".as_ref(), name.as_os_str()].into_iter().collect(),
            Self::LibraryFolder(folder) => ["-L".as_ref(), folder.as_os_str()].into_iter().collect(),
        }
    }
}

/// The settings of a compilation. The default is `-O0`, [`Backend::Auto`] and one thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    level: Level,
    backend: Backend,
    target: Target,
    architecture: Option<String>,
    cpu: Option<String>,
    debug_info: bool,
    stack_protector: StackProtector,
    control_flow_protection: ControlFlowProtection,
    frame_pointers: FramePointers,
    panic_strategy: PanicStrategy,
    residence: Option<Residence>,
    perf_map: bool,
    jobs: NonZeroUsize,
    mangled: bool,
    no_exceptions: bool,
    verify_each: bool,
    library_prefix: Option<String>,
    library_exports_all: bool,
    max_call_depth: Option<u32>,
    time_report: bool,
    remarks: bool,
    print_after: Vec<Stage>,
    pass_limit: Option<u64>,
    injected_fault: Option<String>,
    warnings: warnings::Warnings,
    system_compiler: Option<OsString>,
    compiler_launcher: Option<OsString>,
    compiler_arguments: Vec<CompilerArgument>,
    cache_folder: Option<PathBuf>,
    cache_size: u64,
    options: BTreeMap<String, String>,
    /// `None` follows the level, so `-fno-inline -O2` and `-O2 -fno-inline` mean the same.
    passes: [Option<bool>; Pass::ALL.len()],
    budgets: [Option<u64>; Budget::ALL.len()],
}

impl Default for Config {
    fn default() -> Self {
        Self {
            level: Level::default(),
            backend: Backend::default(),
            target: Target::default(),
            architecture: None,
            cpu: None,
            debug_info: false,
            stack_protector: StackProtector::default(),
            control_flow_protection: ControlFlowProtection::default(),
            frame_pointers: FramePointers::default(),
            panic_strategy: PanicStrategy::default(),
            residence: None,
            perf_map: false,
            jobs: NonZeroUsize::MIN,
            mangled: false,
            no_exceptions: false,
            verify_each: false,
            library_prefix: None,
            library_exports_all: false,
            max_call_depth: None,
            time_report: false,
            remarks: false,
            print_after: Vec::new(),
            pass_limit: None,
            injected_fault: None,
            warnings: warnings::Warnings::default(),
            system_compiler: None,
            compiler_launcher: None,
            compiler_arguments: Vec::new(),
            cache_folder: None,
            cache_size: 1 << 30,
            options: BTreeMap::new(),
            passes: [None; Pass::ALL.len()],
            budgets: [None; Budget::ALL.len()],
        }
    }
}

/// Defines a getter and a chaining setter for each plain setting.
macro_rules! settings {
    ($($field:ident, $setter:ident: $type:ty, $description:literal;)*) => {
        $(
            #[doc = concat!("Returns ", $description, ".")]
            pub fn $field(&self) -> $type {
                self.$field
            }

            #[doc = concat!("Sets ", $description, ".")]
            pub fn $setter(&mut self, $field: $type) -> &mut Self {
                self.$field = $field;
                self
            }
        )*
    };
}

/// The same for each setting that may be absent.
macro_rules! optional_settings {
    ($($field:ident, $setter:ident: $owned:ty => $borrowed:ty, $description:literal;)*) => {
        $(
            #[doc = concat!("Returns ", $description, ", if one was chosen.")]
            pub fn $field(&self) -> Option<&$borrowed> {
                self.$field.as_deref()
            }

            #[doc = concat!("Chooses ", $description, ".")]
            pub fn $setter(&mut self, $field: impl Into<$owned>) -> &mut Self {
                self.$field = Some($field.into());
                self
            }
        )*
    };
}

impl Config {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    settings! {
        level, set_level: Level, "the optimisation level";
        backend, set_backend: Backend, "the back end that is asked for";
        target, set_target: Target, "the machine to generate code for";
        debug_info, set_debug_info: bool, "whether the code describes its source to a debugger";
        stack_protector, set_stack_protector: StackProtector, "which functions check a canary before they return";
        control_flow_protection, set_control_flow_protection: ControlFlowProtection, "which transfers of control the processor checks";
        frame_pointers, set_frame_pointers: FramePointers, "which functions keep a frame pointer";
        cache_size, set_cache_size: u64, "the most bytes that the cache keeps";
        panic_strategy, set_panic_strategy: PanicStrategy, "what a panic does";
        perf_map, set_perf_map: bool, "whether a JIT lists its functions in `/tmp/perf-PID.map`, for perf";
        jobs, set_jobs: NonZeroUsize, "the most threads to use, which never changes the output";
        mangled, set_mangled: bool, "whether internal symbols and locals get short generated names";
        no_exceptions, set_no_exceptions: bool, "whether imported LLVM IR is promised never to unwind";
        verify_each, set_verify_each: bool, "whether the optimiser checks its own work after every pass";
        library_exports_all, set_library_exports_all: bool, "whether a C library also exports the `pub` functions that C can spell";
    }

    /// How deep recursion may go in a C library, or zero for no check. Until it is set, the library measures its stack,
    /// and this limit of 1,000 holds only where the stack's bounds are unknown.
    pub fn max_call_depth(&self) -> u32 {
        self.max_call_depth.unwrap_or(1000)
    }

    /// Sets how deep recursion may go in a C library, or zero for no check. The library then does not measure its stack.
    pub fn set_max_call_depth(&mut self, value: u32) -> &mut Self {
        self.max_call_depth = Some(value);
        self
    }

    #[doc(hidden)]
    pub fn measures_stack(&self) -> bool {
        self.max_call_depth.is_none()
    }

    optional_settings! {
        library_prefix, set_library_prefix: String => str, "the C identifier that a C library's names start with, in place of its module's name";
        architecture, set_architecture: String => str, "the instruction set to use, as `-march=` names it";
        cpu, set_cpu: String => str, "the processor to generate code for, as `-mcpu=` names it";
        compiler_launcher, set_compiler_launcher: OsString => OsStr, "the command, such as `distcc`, that each compilation by the system compiler goes through";
        cache_folder, set_cache_folder: PathBuf => Path, "the folder in which compiled units and parts are kept for later builds";
    }

    /// Text that differs between two configs if their outputs or their diagnostics could.
    #[doc(hidden)]
    pub fn fingerprint(&self) -> String {
        let Config { jobs, cache_size, .. } = Config::new();
        format!(
            "{:?}",
            Config {
                jobs,
                cache_size,
                cache_folder: None,
                compiler_launcher: None,
                time_report: false,
                ..self.clone()
            }
        )
    }

    /// There is none unless the code is for a JIT.
    #[doc(hidden)]
    pub fn residence(&self) -> Option<Residence> {
        self.residence
    }

    #[doc(hidden)]
    pub fn set_residence(&mut self, residence: Residence) -> &mut Self {
        self.residence = Some(residence);
        self
    }

    /// Whether the code runs in a JIT for a host, which no panic may end if a caller could catch it.
    #[doc(hidden)]
    pub fn is_for_guest(&self) -> bool {
        self.residence.is_some_and(|residence| residence.is_guest)
    }

    /// Whether the time of each stage is reported.
    #[doc(hidden)]
    pub fn time_report(&self) -> bool {
        self.time_report
    }

    pub(crate) fn set_time_report(&mut self, time_report: bool) -> &mut Self {
        self.time_report = time_report;
        self
    }

    /// Whether the optimiser says what it did and did not do.
    #[doc(hidden)]
    pub fn remarks(&self) -> bool {
        self.remarks
    }

    fn set_remarks(&mut self, remarks: bool) -> &mut Self {
        self.remarks = remarks;
        self
    }

    /// Whether the code is printed after each run of `stage`.
    #[doc(hidden)]
    pub fn prints_after(&self, stage: Stage) -> bool {
        self.print_after.contains(&stage)
    }

    fn print_after(&mut self, name: &OsStr) -> Option<&mut Self> {
        let others = [Stage::Lower, Stage::Legalise, Stage::Select, Stage::Allocate, Stage::Place];
        let mut stages = Pass::ALL.iter().map(|&pass| pass.stage()).chain(others);
        self.print_after.push(stages.find(|stage| stage.name() == name)?);
        Some(self)
    }

    /// How many runs of optional passes each module may have.
    #[doc(hidden)]
    pub fn pass_limit(&self) -> Option<u64> {
        self.pass_limit
    }

    fn set_pass_limit(&mut self, limit: u64) -> &mut Self {
        self.pass_limit = Some(limit);
        self
    }

    /// The stage and the function in which a test wants a panic.
    #[doc(hidden)]
    pub fn injected_fault(&self) -> Option<(&str, &str)> {
        self.injected_fault.as_ref()?.split_once(':')
    }

    /// The system compiler that was asked for. Without one, the driver tries `CC` and then searches `PATH`.
    pub fn system_compiler(&self) -> Option<&OsStr> {
        self.system_compiler.as_deref()
    }

    /// Chooses the system compiler: `gcc` or `clang` (versioned names are searched too), another command, or a path.
    pub fn set_system_compiler(&mut self, command: impl Into<OsString>) -> &mut Self {
        self.system_compiler = Some(command.into());
        self
    }

    /// The extra arguments for the system compiler, in order.
    #[doc(hidden)]
    pub fn compiler_arguments(&self) -> &[CompilerArgument] {
        &self.compiler_arguments
    }

    /// Appends an argument for the system compiler. One that asks for a stack protector, control-flow protection or frame
    /// pointers changes that setting too.
    pub fn add_compiler_argument(&mut self, argument: CompilerArgument) -> &mut Self {
        if let CompilerArgument::Verbatim(flag) = &argument {
            flag.to_str().and_then(|flag| self.adopt_protection(flag));
        }
        self.compiler_arguments.push(argument);
        self
    }

    /// The name and the text of each value that overrides an `option`, in order of name.
    #[doc(hidden)]
    pub fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.options.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Overrides the `option` with this name, as `-DNAME=VALUE` does. The text is read by the option's type.
    pub fn set_option(&mut self, name: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.options.insert(name.into(), value.into());
        self
    }

    /// Applies flags as the `vct` command spells them, such as `["-O2", "-fno-inline", "-Xcc", "-g"]`.
    ///
    /// Inputs, and flags that are not settings (such as `-o`), are errors. After an error nothing has changed.
    pub fn apply_flags(&mut self, flags: impl IntoIterator<Item: Into<OsString>>) -> Result<&mut Self, Diagnostic> {
        *self = command_line::apply_settings(self.clone(), flags.into_iter().map(Into::into))?;
        Ok(self)
    }

    /// Whether `pass` runs.
    #[doc(hidden)]
    pub fn runs(&self, pass: Pass) -> bool {
        let by_default = || pass.runs_by_default(self.level) && !self.leaves_to_system(pass);
        self.passes[pass as usize].unwrap_or_else(by_default) && self.suits_target(pass)
    }

    /// These passes count in 64 bits on the way to an address, or make vectors, which WebAssembly lacks by default.
    fn suits_target(&self, pass: Pass) -> bool {
        match self.target.architecture() {
            Architecture::X86_64 | Architecture::Aarch64 => true,
            Architecture::Wasm32 => !matches!(
                pass,
                Pass::WidenCounters | Pass::ReduceStrength | Pass::VectoriseLoops | Pass::VectoriseBlocks
            ),
        }
    }

    /// gcc and LLVM make vectors of their own whenever they optimise, and choose addresses whenever they make code.
    fn leaves_to_system(&self, pass: Pass) -> bool {
        let makes_vectors = matches!(pass, Pass::VectoriseLoops | Pass::VectoriseBlocks);
        (makes_vectors || pass == Pass::ReduceStrength)
            && match self.backend.generator() {
                Some(Generator::C) => true,
                Some(Generator::Llvm) => !makes_vectors || self.level != Level::O2,
                Some(Generator::Native) | None => false,
            }
    }

    /// Switches `pass` on or off, whatever the level.
    #[doc(hidden)]
    pub fn set_pass(&mut self, pass: Pass, runs: bool) -> &mut Self {
        self.passes[pass as usize] = Some(runs);
        self
    }

    /// The value of `budget`.
    #[doc(hidden)]
    pub fn budget(&self, budget: Budget) -> u64 {
        self.budgets[budget as usize].unwrap_or_else(|| budget.default_at(self.level))
    }

    /// Fixes `budget`, whatever the level.
    #[doc(hidden)]
    pub fn set_budget(&mut self, budget: Budget, value: u64) -> &mut Self {
        self.budgets[budget as usize] = Some(value);
        self
    }
}

impl Injector for Config {
    fn injected_fault(&self) -> Option<(&str, &str)> {
        Config::injected_fault(self)
    }
}
