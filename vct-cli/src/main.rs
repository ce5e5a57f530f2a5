//! The `vct` command: arguments in, one or more builds, diagnostics and an exit status out.

mod arguments;
mod plan;
mod signals;
mod terminal;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use vct_codegen::config::command_line::{CommandLine, Query};
use vct_codegen::config::help;
use vct_codegen::diag::{Code, Diagnostic, Diagnostics};
use vct_codegen::driver::{Build, Executable, Report, StopHandle, catch_faults};
use vct_ir::timing::TimeReport;

use plan::{Job, Outcome};
use terminal::Terminal;

fn main() -> ExitCode {
    let stop = StopHandle::new();
    let mut terminal = Terminal::new();
    if let Err(errors) = catch_faults(|| run(&stop, &mut terminal)) {
        terminal.show(&errors);
    }
    signals::yield_to_signal(&stop);
    ExitCode::from(terminal.status() as u8)
}

fn run(stop: &StopHandle, terminal: &mut Terminal) -> Result<(), Diagnostics> {
    let command = arguments::from_environment()?;
    if let Some(query) = command.query {
        return Ok(terminal::print(&answer(query, &command))?);
    }
    let jobs = plan::jobs(&command)?;
    signals::stop_on_signals(stop)?;

    let mut times = TimeReport::default();
    let mut program = None;
    for job in &jobs {
        let mut build = Build::new(&command.config);
        build.stop_with(stop);
        if command.verbose {
            build.observe_commands(&terminal::show_command);
        }
        if command.inputs.len() == 1 {
            build.leak_memory();
        }
        let result = perform(job, &mut build);
        signals::yield_to_signal(stop);
        match result {
            Ok((executable, report)) => {
                terminal.show(report.warnings());
                times.merge(report.times());
                program = executable;
            }
            Err(errors) => terminal.show(&errors),
        }
    }
    if command.config.time_report() {
        terminal::show_times(&times, command.time_report_as_json);
    }
    match &jobs[..] {
        [job] if job.runs && terminal.status() == terminal::Status::Success => Err(start(&command, program).into()),
        _ => Ok(()),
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
    let (library, text) = (env!("CARGO_PKG_VERSION"), vct_ir::text::FORMAT_VERSION);
    let (major, minor) = vct_ir::traits::VOCABULARY_VERSION;
    format!("vct {library}\ntext format {text}\ntrait vocabulary {major}.{minor}\n")
}

fn perform(job: &Job, build: &mut Build) -> Result<(Option<Executable>, Report), Diagnostics> {
    for input in job.inputs {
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
        Outcome::UnnamedExecutable => return build.executable().map(|(executable, report)| (Some(executable), report)),
    };
    Ok((None, report))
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
        program.arg0(command.inputs[0].with_extension(""));
    }
    program.args(&command.program_arguments);
    if command.verbose {
        terminal::show_command(&program);
    }
    Diagnostic::error(Code::CannotRun, format!("cannot start the program: {}", program.exec()))
        .with_remedy("its folder must allow programs to run: set TMPDIR, or give `-o PATH`")
}
