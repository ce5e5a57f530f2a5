//! The `vct` command: arguments in, one or more builds, diagnostics and an exit status out.

mod arguments;
mod json;
mod plan;
mod signals;
mod terminal;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use vct_codegen::config::command_line::{CommandLine, Mode, Query, is_library_file};
use vct_codegen::config::help;
use vct_codegen::container;
use vct_codegen::diag::{Code, Diagnostic, Diagnostics};
use vct_codegen::driver::{Build, Executable, Report, StopHandle, catch_faults, read_file};
use vct_ir::timing::TimeReport;

use plan::{Job, Outcome};
use terminal::Terminal;

fn main() -> ExitCode {
    let stop = StopHandle::new();
    let mut terminal = Terminal::new();
    let program_status = catch_faults(|| run(&stop, &mut terminal)).unwrap_or_else(|errors| {
        terminal.show(&errors);
        None
    });
    signals::yield_to_signal(&stop);
    ExitCode::from(program_status.unwrap_or(terminal.status() as u8))
}

/// What a job leaves for the command to use.
enum Made {
    Nothing,
    Executable(Executable),
    /// The status of a program that was interpreted.
    Status(i32),
}

/// Returns the status of the program, if one was interpreted.
fn run(stop: &StopHandle, terminal: &mut Terminal) -> Result<Option<u8>, Diagnostics> {
    let command = arguments::from_environment(terminal)?;
    if let Some(query) = command.query {
        terminal::print(&answer(query, &command))?;
        return Ok(None);
    }
    if command.mode == Mode::Inspect {
        for input in &command.inputs {
            let shown =
                read_file(input).and_then(|bytes| container::inspect(&input.to_string_lossy(), (*bytes).as_ref()));
            match shown {
                Ok(json) => terminal::print(&json)?,
                Err(error) => terminal.show(&error.into()),
            }
        }
        return Ok(None);
    }
    let jobs = plan::jobs(&command)?;
    signals::stop_on_signals(stop)?;

    let mut times = TimeReport::default();
    let mut last_made = Made::Nothing;
    for job in &jobs {
        let mut build = Build::new(&command.config);
        build.stop_with(stop).skip_findings();
        if command.verbose {
            build.observe_commands(&terminal::show_command);
        }
        command.inputs.iter().filter(|input| is_library_file(input)).for_each(|library| _ = build.file(library));
        if matches!(&jobs[..], [job] if job.inputs.len() == 1) {
            build.leak_memory();
        }
        let result = perform(job, &mut build);
        signals::yield_to_signal(stop);
        match result {
            Ok((made, report)) => {
                terminal::show_trace(report.trace());
                terminal.show(report.warnings());
                times.merge(report.times());
                last_made = made;
            }
            Err(errors) => terminal.show(&errors),
        }
    }
    if command.config.time_report() {
        terminal::show_times(&times, command.time_report_as_json);
    }
    let runs = matches!(&jobs[..], [job] if job.runs) && terminal.status() == terminal::Status::Success;
    match last_made {
        Made::Status(status) => Ok(Some(status as u8)),
        Made::Executable(executable) if runs => Err(start(&command, Some(executable)).into()),
        Made::Nothing if runs => Err(start(&command, None).into()),
        _ => Ok(None),
    }
}

fn answer(query: Query, command: &CommandLine) -> String {
    match query {
        Query::Help => help::usage(),
        Query::Version => versions(),
        Query::Passes => help::passes(&command.config),
        Query::Budgets => help::budgets(&command.config),
    }
}

fn versions() -> String {
    let (library, text) = (env!("CARGO_PKG_VERSION"), vct_codegen::hir::FORMAT_VERSION);
    let (major, minor) = vct_ir::traits::VOCABULARY_VERSION;
    format!(
        "vct {library}\ntext format {text}\ntrait vocabulary {major}.{minor}\ncontainer format {}\n",
        container::VERSION
    )
}

fn perform(job: &Job, build: &mut Build) -> Result<(Made, Report), Diagnostics> {
    for &input in &job.inputs {
        if plan::is_standard_stream(input) {
            build.standard_input();
        } else {
            build.file(input);
        }
    }
    let report = match &job.outcome {
        Outcome::Nothing => build.check()?,
        Outcome::File(product, path) => build.write_file(*product, path)?,
        Outcome::StandardOutput(product) => build.write_to(*product, &mut terminal::standard_output()?)?,
        Outcome::UnnamedExecutable => {
            return build.executable().map(|(executable, report)| (Made::Executable(executable), report));
        }
        Outcome::Interpretation(arguments) => {
            let (status, report) = build.interpret(arguments, &mut terminal::program_output()?, &mut io::stderr())?;
            return Ok((Made::Status(status), report));
        }
    };
    Ok((Made::Nothing, report))
}

/// Replaces this process with the program, which so gets its signals and gives its status with nothing in between.
/// Returns only if that fails.
fn start(command: &CommandLine, unnamed: Option<Executable>) -> Diagnostic {
    let mut program = match &unnamed {
        Some(executable) => executable.command(),
        // Joining keeps a bare name from being looked up on `PATH`.
        None => Command::new(Path::new(".").join(command.output.as_deref().unwrap_or(Path::new("")))),
    };
    if unnamed.is_some() {
        program.arg0(plan::program_name(command));
    }
    program.args(&command.program_arguments);
    if command.verbose {
        terminal::show_command(&program);
    }
    Diagnostic::error(Code::CannotRun, format!("cannot start the program: {}", program.exec()))
        .with_remedy("its folder must allow programs to run: set TMPDIR, or give `-o PATH`")
}
