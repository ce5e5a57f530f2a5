//! The table of flags. It drives the parser, `--help` and the suggestion for a misspelt flag.

use std::ffi::OsStr;
use std::str::FromStr;

use super::command_line::{CommandLine, Mode, Query};
use super::{
    Backend, CompilerArgument, Config, ControlFlowProtection, FramePointers, Level, PanicStrategy, StackProtector,
    Target, WarningLevel,
};

/// How a flag takes its value. The text is the value's placeholder in the help.
#[derive(Clone, Copy)]
pub(super) enum Value {
    None,
    /// `-name=VALUE`.
    AfterEquals(&'static str),
    /// `-name VALUE`.
    Separate(&'static str),
    /// `-name VALUE` or `-nameVALUE`.
    SeparateOrJoined(&'static str),
    /// `-name VALUE` or `-name=VALUE`.
    SeparateOrEquals(&'static str),
}

/// What a flag does with its value. An error says what kind of value was expected.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    Set(fn(&mut Config) -> &mut Config),
    SetTo(for<'a> fn(&'a mut Config, &OsStr) -> Result<&'a mut Config, &'static str>),
    Mode(Mode),
    Query(Query),
    /// Concerns one run of the command, so it is not a setting.
    Command(fn(&mut CommandLine, &OsStr)),
}

pub(super) struct Flag {
    pub(super) name: &'static str,
    pub(super) value: Value,
    pub(super) effect: Effect,
    pub(super) help: &'static str,
}

pub(super) struct Group {
    pub(super) title: &'static str,
    pub(super) flags: &'static [Flag],
}

const fn switch(name: &'static str, effect: Effect, help: &'static str) -> Flag {
    Flag { name, value: Value::None, effect, help }
}

pub(super) fn all() -> impl Iterator<Item = &'static Flag> {
    GROUPS.iter().flat_map(|group| group.flags)
}

pub(super) fn number<T: FromStr>(value: &OsStr) -> Option<T> {
    value.to_str()?.parse().ok()
}

/// A number of bytes, which may end in `K`, `M` or `G`.
fn size(value: &OsStr) -> Option<u64> {
    let text = value.to_str()?;
    let scaled =
        [('K', 10), ('M', 20), ('G', 30)].into_iter().find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

/// The group whose help also covers the flags made from the tables of passes and budgets.
pub(super) const PASSES_TITLE: &str = "Passes";

/// The group whose help also covers the flags made from the table of warning categories.
pub(super) const WARNINGS_TITLE: &str = "Warnings";

/// These are read before the rest, by `wants_json`, since an error in the rest has to be shown too.
pub(super) const JSON_DIAGNOSTICS: &str = "-fdiagnostics-format=json";
pub(super) const TEXT_DIAGNOSTICS: &str = "-fdiagnostics-format=text";

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group { title: "Output", flags: &[
        Flag {
            name: "-o",
            value: Value::SeparateOrJoined("PATH"),
            effect: Effect::Command(|command, path| command.output = Some(path.into())),
            help: "Write the output to PATH; - is standard output",
        },
        Flag {
            name: "-out-dir",
            value: Value::SeparateOrEquals("DIR"),
            effect: Effect::Command(|command, folder| command.output_folder = Some(folder.into())),
            help: "Write one output for each input into DIR, named after its file",
        },
    ]},
    Group { title: "Mode (without one, the inputs become one executable)", flags: &[
        switch("-S", Effect::Mode(Mode::Text), "Write the back end's text: C, or LLVM IR"),
        switch("-c", Effect::Mode(Mode::Object), "Write an object file"),
        switch("-fsyntax-only", Effect::Mode(Mode::Check), "Check the inputs and write nothing"),
        switch("-emit-hir", Effect::Mode(Mode::Hir), "Print the module as HIR text"),
        switch("-emit-vir", Effect::Mode(Mode::Vir), "Print the optimised SSA form"),
        switch("-run", Effect::Mode(Mode::Run), "Build the program and run it, with the arguments after --"),
        switch("-jit", Effect::Mode(Mode::Jit), "The same, in this process, with no system compiler"),
        switch("-interpret", Effect::Mode(Mode::Interpret), "The same, in the compile-time engine, with no system compiler"),
    ]},
    Group { title: "C library (-o DIR/NAME gives DIR/NAME.h, and libNAME.so, NAME.dll, libNAME.dylib or NAME.wasm there)", flags: &[
        switch("-lib", Effect::Mode(Mode::SharedLibrary), "Make one module a shared library, with its header"),
        switch("-lib-static", Effect::Mode(Mode::StaticLibrary), "Make it a static library instead"),
        switch("-lib-export-all", Effect::Set(|config| config.set_library_exports_all(true)),
            "Also export the pub functions, and name those that C cannot spell"),
        Flag {
            name: "-lib-prefix",
            value: Value::AfterEquals("P"),
            effect: Effect::SetTo(|config, prefix| Ok(config.set_library_prefix(prefix.to_str().ok_or("a C identifier")?))),
            help: "Start the library's names with P_ (default: the module's name)",
        },
        Flag {
            name: "-fmax-call-depth",
            value: Value::AfterEquals("N"),
            effect: Effect::SetTo(|config, depth| {
                Ok(config.set_max_call_depth(number(depth).ok_or("a whole number below 2^32")?))
            }),
            help: "In a library, make recursion deeper than N a panic, and do not measure the stack (0 for no check)",
        },
    ]},
    Group { title: "Containers", flags: &[
        switch("-emit-library", Effect::Mode(Mode::Library), "Write a .vctlib, which other modules can import"),
        switch("-emit-unit", Effect::Command(|command, _| command.makes_unit = true),
            "Write a .vctunit of objects; with -S, of text; with -lib, of a C library"),
        switch("-inspect", Effect::Mode(Mode::Inspect), "Print a .vctlib or a .vctunit as JSON"),
    ]},
    Group { title: "Back end", flags: &[
        Flag {
            name: "-backend",
            value: Value::AfterEquals("NAME"),
            effect: Effect::SetTo(|config, name| {
                let named = Backend::ALL.iter().find(|backend| backend.name() == name);
                Ok(config.set_backend(*named.ok_or("`native`, `c`, `llvm` or `auto`")?))
            }),
            help: "native, c, llvm (needs clang 15 or later to go past -S), or auto, the default",
        },
        switch("-emit-llvm", Effect::Set(|config| config.set_backend(Backend::Llvm)), "The same as -backend=llvm"),
        switch("-llvm", Effect::Set(|config| config.set_backend(Backend::Llvm)), "The same as -backend=llvm"),
        switch("-mangled", Effect::Set(|config| config.set_mangled(true)),
            "Give internal symbols and locals short generated names"),
    ]},
    Group { title: "Level", flags: &[
        switch("-O0", Effect::Set(|config| config.set_level(Level::O0)), "Do not optimise (the default)"),
        switch("-O1", Effect::Set(|config| config.set_level(Level::O1)), "Optimise a little"),
        switch("-O2", Effect::Set(|config| config.set_level(Level::O2)), "Optimise for speed"),
        switch("-O3", Effect::Set(|config| config.set_level(Level::O3)),
            "Optimise harder; with -llvm, LLVM's optimiser runs too"),
        switch("-Ofast", Effect::Set(|config| config.set_level(Level::Ofast)), "-O3 with fast maths"),
        switch("-Oz", Effect::Set(|config| config.set_level(Level::Oz)), "Optimise for size"),
        switch("-g", Effect::Set(|config| config.set_debug_info(true)), "Describe the source to a debugger"),
        switch("-fperf-map", Effect::Set(|config| config.set_perf_map(true)), "Have the JIT list its functions in /tmp/perf-PID.map"),
    ]},
    Group { title: "Target", flags: &[
        Flag {
            name: "-target",
            value: Value::SeparateOrEquals("TRIPLE"),
            effect: Effect::SetTo(|config, triple| {
                let supported = "a supported target: `x86_64-unknown-linux-gnu`, `aarch64-unknown-linux-gnu`, \
                    `x86_64-pc-windows-gnu`, `wasm32-wasi`, `aarch64-apple-darwin` or `x86_64-apple-darwin`";
                Ok(config.set_target(triple.to_str().and_then(Target::from_triple).ok_or(supported)?))
            }),
            help: "Generate code for a target such as aarch64-linux-gnu or wasm32-wasi (default: this machine)",
        },
        Flag {
            name: "-march",
            value: Value::AfterEquals("NAME"),
            effect: Effect::SetTo(|config, name| Ok(config.set_architecture(name.to_str().ok_or("a name in UTF-8")?))),
            help: "Use the instructions of NAME, such as x86-64-v3, armv8.2-a or native",
        },
        Flag {
            name: "-mcpu",
            value: Value::AfterEquals("NAME"),
            effect: Effect::SetTo(|config, name| Ok(config.set_cpu(name.to_str().ok_or("a name in UTF-8")?))),
            help: "Generate code for the processor NAME; with -march=, only tune for it",
        },
    ]},
    Group { title: "Protection", flags: &[
        switch("-fstack-protector", Effect::Set(|config| config.set_stack_protector(StackProtector::Buffers)),
            "Check a canary in each frame that holds a buffer"),
        switch("-fstack-protector-strong", Effect::Set(|config| config.set_stack_protector(StackProtector::Strong)),
            "The same where there is any array, or anything whose address is taken"),
        switch("-fstack-protector-all", Effect::Set(|config| config.set_stack_protector(StackProtector::All)),
            "The same in every frame"),
        switch("-fno-stack-protector", Effect::Set(|config| config.set_stack_protector(StackProtector::Off)),
            "Undo those three"),
        switch("-fcf-protection", Effect::Set(|config| config.set_control_flow_protection(ControlFlowProtection::Full)),
            "Have the processor check indirect branches and returns: CET, or BTI and signed returns"),
        Flag {
            name: "-fcf-protection",
            value: Value::AfterEquals("KIND"),
            effect: Effect::SetTo(|config, kind| {
                let flag = format!("-fcf-protection={}", kind.display());
                config.adopt_protection(&flag).ok_or("`full`, `branch`, `return` or `none`")
            }),
            help: "Choose between full, branch, return and none",
        },
        switch("-fno-omit-frame-pointer", Effect::Set(|config| config.set_frame_pointers(FramePointers::Kept)),
            "Keep a frame pointer in every function"),
        switch("-fomit-frame-pointer", Effect::Set(|config| config.set_frame_pointers(FramePointers::Omitted)),
            "Keep one only where it is needed, even at -O0"),
    ]},
    Group { title: "Panics", flags: &[
        Flag {
            name: "-fpanic",
            value: Value::AfterEquals("STRATEGY"),
            effect: Effect::SetTo(|config, strategy| match strategy.to_str() {
                Some("unwind") => Ok(config.set_panic_strategy(PanicStrategy::Unwind)),
                Some("abort") => Ok(config.set_panic_strategy(PanicStrategy::Abort)),
                _ => Err("`unwind` or `abort`"),
            }),
            help: "unwind (the default) runs defer and try; abort prints and exits on the spot",
        },
        switch("-fno-exceptions", Effect::Set(|config| config.set_no_exceptions(true)),
            "Promise that imported LLVM IR never unwinds, and drop its landing pads"),
    ]},
    Group { title: PASSES_TITLE, flags: &[
        switch("-print-passes", Effect::Query(Query::Passes), "List the optional passes"),
        switch("-print-budgets", Effect::Query(Query::Budgets), "List the budgets and their values"),
    ]},
    Group { title: WARNINGS_TITLE, flags: &[
        switch("-Wall", Effect::Set(|config| config.raise_warning_level(WarningLevel::All)),
            "Warn about unused and unreachable code, failing checks and declined requests"),
        switch("-Wextra", Effect::Set(|config| config.raise_warning_level(WarningLevel::Extra)),
            "Warn about unused parameters too"),
        switch("-w", Effect::Set(|config| config.set_silent(true)), "Give no warnings"),
        switch("-Werror", Effect::Set(|config| config.set_warnings_are_errors(true)), "Make warnings errors"),
        switch("-Wno-error", Effect::Set(|config| config.set_warnings_are_errors(false)), "Undo -Werror"),
        switch(JSON_DIAGNOSTICS, Effect::Command(|_, _| {}), "Print each diagnostic as one line of JSON"),
        switch(TEXT_DIAGNOSTICS, Effect::Command(|_, _| {}), "Print diagnostics for people (the default)"),
    ]},
    Group { title: "System compiler", flags: &[
        Flag {
            name: "-cc",
            value: Value::AfterEquals("COMMAND"),
            effect: Effect::SetTo(|config, command| Ok(config.set_system_compiler(command))),
            help: "Use gcc, clang, or any command or path (default: $CC, then a search of $PATH)",
        },
        Flag {
            name: "-cc-launcher",
            value: Value::AfterEquals("COMMAND"),
            effect: Effect::SetTo(|config, command| Ok(config.set_compiler_launcher(command))),
            help: "Compile through COMMAND, such as distcc or ccache",
        },
        Flag {
            name: "-Xcc",
            value: Value::Separate("ARG"),
            effect: Effect::SetTo(|config, argument| {
                Ok(config.add_compiler_argument(CompilerArgument::Verbatim(argument.into())))
            }),
            help: "Pass ARG to the system compiler",
        },
        Flag {
            name: "-l",
            value: Value::SeparateOrJoined("NAME"),
            effect: Effect::SetTo(|config, name| {
                Ok(config.add_compiler_argument(CompilerArgument::Library(name.into())))
            }),
            help: "Link the library NAME",
        },
        Flag {
            name: "-L",
            value: Value::SeparateOrJoined("DIR"),
            effect: Effect::SetTo(|config, folder| {
                Ok(config.add_compiler_argument(CompilerArgument::LibraryFolder(folder.into())))
            }),
            help: "Search DIR for libraries",
        },
        switch("-v", Effect::Command(|command, _| command.verbose = true), "Show each command before it runs"),
    ]},
    Group { title: "Options", flags: &[
        Flag {
            name: "-D",
            value: Value::SeparateOrJoined("NAME=VALUE"),
            effect: Effect::SetTo(|config, definition| {
                let parts = definition.to_str().and_then(|text| text.split_once('='));
                let (name, value) = parts.filter(|(name, _)| !name.is_empty()).ok_or("`NAME=VALUE`, in UTF-8")?;
                Ok(config.set_option(name, value))
            }),
            help: "Override the option NAME",
        },
    ]},
    Group { title: "Batches and build systems", flags: &[
        Flag {
            name: "-j",
            value: Value::SeparateOrJoined("N"),
            effect: Effect::SetTo(|config, count| {
                Ok(config.set_jobs(number(count).ok_or("a number of threads, 1 or more")?))
            }),
            help: "Use up to N threads (default: every core); the output is the same for any N",
        },
        Flag {
            name: "-cache-dir",
            value: Value::SeparateOrEquals("DIR"),
            effect: Effect::SetTo(|config, folder| Ok(config.set_cache_folder(folder))),
            help: "Keep compiled units and parts in DIR, and reuse them",
        },
        Flag {
            name: "-cache-size",
            value: Value::AfterEquals("BYTES"),
            effect: Effect::SetTo(|config, bytes| Ok(config.set_cache_size(size(bytes).ok_or("a size, such as `500M`")?))),
            help: "Keep at most this much in the cache; it may end in K, M or G (default: 1G)",
        },
        switch("-MD", Effect::Command(|command, _| command.writes_depfiles = true),
            "Beside each output, write a .d file that tells make or ninja what it was made from"),
        Flag {
            name: "-MF",
            value: Value::SeparateOrJoined("PATH"),
            effect: Effect::Command(|command, path| (command.writes_depfiles, command.depfile) = (true, Some(path.into()))),
            help: "Write that file to PATH instead",
        },
    ]},
    Group { title: "Tuning", flags: &[
        switch("-ftime-report", Effect::Set(|config| config.set_time_report(true)), "Show the time, rows and memory of each stage"),
        switch("-ftime-report=json", Effect::Command(|command, _| {
            command.config.set_time_report(true);
            command.time_report_as_json = true;
        }), "The same, as one JSON object"),
        switch("-remarks", Effect::Set(|config| config.set_remarks(true)),
            "Say what was and was not inlined, hoisted, vectorised or removed, and why"),
        Flag {
            name: "-print-after",
            value: Value::AfterEquals("PASS"),
            effect: Effect::SetTo(|config, name| {
                config.print_after(name).ok_or(
                    "`lower`, `legalise`, `select`, `allocate`, `place`, or a name that `-print-passes` lists",
                )
            }),
            help: "Print the code after each run of PASS",
        },
        switch("-fverify-each", Effect::Set(|config| config.set_verify_each(true)),
            "Check the optimiser's work after every pass"),
        Flag {
            name: "-fpass-limit",
            value: Value::AfterEquals("N"),
            effect: Effect::SetTo(|config, limit| {
                Ok(config.set_pass_limit(number(limit).ok_or("a whole number below 2^64")?))
            }),
            help: "Allow only the first N runs of optional passes, and name the last",
        },
    ]},
    Group { title: "About", flags: &[
        switch("--help", Effect::Query(Query::Help), "Show this help"),
        switch("--version", Effect::Query(Query::Version), "Show the versions of the library and its formats"),
    ]},
];
