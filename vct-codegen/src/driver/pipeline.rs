//! Takes one input through the parser or importer, the optimiser and a back end.

use std::fs::File;
use std::io::{self, Write};
use std::mem;

use vct_ir::config::Backend;
use vct_ir::context::Context;
use vct_ir::diag::source::SourceText;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::Module;
use vct_ir::text::options;
use vct_ir::timing::{Stage, Usage};
use vct_opt::comptime::Ending;

use super::build::{Build, Input, Product, Report};
use super::fault::catch_faults;
use super::input::{self, FileKind, Format};
use super::output::cannot_write;

/// Opens an output, has the given function fill it, and closes it. It is called only once the input is known to be
/// good, so bad input never touches an output.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()>;

pub(super) fn check(build: &Build, input: &Input, report: &mut Report) -> Result<(), Diagnostics> {
    with_module(build, input, report, |module, report| prepare(build, module, report).map(drop))
}

/// Writes `input` as a text product, or as the text that a binary one is made from. The inner result is that of the sink.
pub(super) fn translate(
    build: &Build,
    input: &Input,
    product: Product,
    report: &mut Report,
    sink: Sink,
) -> Result<io::Result<()>, Diagnostics> {
    let config = build.config;
    with_module(build, input, report, |module, report| {
        if product == Product::Hir {
            let module = prepare(build, module, report)?.module;
            return Ok(report.times.time(Stage::Emit, || sink(&|out| vct_ir::text::print_snapshot(&module, out))));
        }
        if product == Product::Header {
            let mut prepared = prepare(build, module, report)?;
            prepared.warnings = Diagnostics::new();
            let (prepared, library) = prepared.into_c_library(config)?;
            report.admit(config, prepared.warnings)?;
            return Ok(sink(&|out| out.write_all(library.header.as_bytes())));
        }
        let extras = vct_opt::Extras { findings: build.wants_findings, c_library: product.is_c_library() };
        let vct_opt::Compiled { program, warnings, findings, c_library, trace } =
            vct_opt::compile(module, config, extras, &mut report.times)?;
        report.c_library = c_library;
        report.findings.extend(findings);
        report.trace += &trace;
        let bodies = program.live.iter().filter_map(|&symbol| program.body(symbol));
        let rows_in = bodies.map(|body| body.row_count() - body.floating().len()).sum();
        report.times.add(Stage::Emit, Usage { rows_in, ..Usage::default() });
        report.admit(build.config, warnings)?;
        let written = report.times.measure(Stage::Emit, &module.tables().arena, || {
            sink(&|out| {
                if product == Product::Vir {
                    return vct_ir::vir::print(&program, out);
                }
                out.write_all(super::banner(config.backend()).as_bytes())?;
                match config.backend() {
                    Backend::Llvm => crate::llvm::emit_program(&program, config, out),
                    _ => crate::c::emit_program(&program, config, out),
                }
            })
        });
        release(build, program);
        match written {
            // The system's own errors are about the output, and carry a number.
            Err(error) if error.kind() == io::ErrorKind::Unsupported && error.raw_os_error().is_none() => {
                Err(Diagnostic::error(Code::Unsupported, error.to_string())
                    .with_remedy("try the other back end")
                    .into())
            }
            written => Ok(written),
        }
    })
}

/// The status of a program that ends in an uncaught panic.
const PANIC_STATUS: i32 = 101;

/// Runs `input` in the compile-time engine, and returns its status.
pub(super) fn interpret(
    build: &Build,
    input: &Input,
    arguments: &[&[u8]],
    [output, errors]: [&mut dyn Write; 2],
    report: &mut Report,
) -> Result<i32, Diagnostics> {
    with_module(build, input, report, |module, report| {
        let prepared = prepare(build, module, report)?;
        let ending = prepared.interpret(build.config, arguments, output);
        let flushed = output.flush();
        let status = match ending? {
            Ending::Returned(status) => flushed.map(|()| status),
            Ending::Panicked(line) => errors.write_all(&line).map(|()| PANIC_STATUS),
        };
        status.map_err(|error| cannot_write("the program's output", &error).into())
    })
}

fn prepare<'module>(
    build: &Build,
    module: &'module Module,
    report: &mut Report,
) -> Result<vct_opt::Prepared<'module>, Diagnostics> {
    let prepared = vct_opt::prepare(module, build.config, &mut report.times)?;
    report.admit(build.config, prepared.warnings.clone())?;
    report.trace += &prepared.trace;
    report.findings.extend(build.wants_findings.then(|| vct_opt::hir::Findings::new(module, &prepared)));
    Ok(prepared)
}

/// At the last input, checks that each `-D` names an option of some module.
pub(super) fn check_options(build: &Build, input: &Input, report: &Report) -> Result<(), Diagnostics> {
    let is_last = build.inputs.last().is_some_and(|last| std::ptr::eq(last, input));
    if is_last && !report.warnings.has_errors() { options::check_known(build.config, &report.options) } else { Ok(()) }
}

fn with_module<T>(
    build: &Build,
    input: &Input,
    report: &mut Report,
    work: impl FnOnce(&Module, &mut Report) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    let work = |module: &Module, report: &mut Report| {
        if build.config.options().next().is_some() {
            report.options.extend(options::names(module.tables()));
        }
        check_options(build, input, report)?;
        work(module, report)
    };
    catch_faults(|| {
        let name = &input.name();
        let (format, text): (Option<Format>, SourceText) = match input {
            Input::Module(module) => return work(module, report),
            Input::Source { text, .. } => (None, text.clone()),
            Input::Stdin => (None, report.times.time(Stage::Read, || input::read(name, input::open_standard_input()))?),
            Input::File(path) => {
                let FileKind::Module(format) = FileKind::of_path(path)? else { return Err(not_a_module(name).into()) };
                (format, report.times.time(Stage::Read, || input::read(name, File::open(path)))?)
            }
        };
        let config = build.config.clone();
        let context = match build.arenas {
            Some(arenas) => arenas.reconfigured(config),
            None => Context::new(config),
        };
        let module =
            report.times.time(Stage::Parse, || match format.unwrap_or_else(|| Format::of_text((*text).as_ref())) {
                Format::Hir => vct_ir::text::parse(&context, name, text),
                Format::Llvm => vct_ir::import::import_llvm(&context, name, text),
            })?;
        let (rows_out, arena_bytes) = (module.node_count(), module.tables().arena.bytes_used());
        report.times.add(Stage::Parse, Usage { rows_out, arena_bytes, ..Usage::default() });
        let result = work(&module, report);
        release(build, module);
        release(build, context);
        result
    })
}

fn release<T>(build: &Build, tables: T) {
    if build.leaks_memory {
        mem::forget(tables);
    }
}

fn not_a_module(name: &str) -> Diagnostic {
    Diagnostic::error(Code::Usage, format!("`{name}` is for the system compiler, and this mode has no use for it"))
        .with_remedy("leave it out, or link it into an executable")
}
