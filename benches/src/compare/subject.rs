//! One program as each pipeline builds it, kept under `target/bench/PROGRAM/PIPELINE/`.
//!
//! A peer's executable is kept until the program or the peer changes. Ours is kept until `vct` writes different IR
//! or a different object, or, where it drives the system compiler itself, until it or its flags change.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use vct_benches::sample::{Pairs, Side};
use vct_benches::{instructions, text_size};
use vct_fixtures::cache::{self, Fingerprint};
use vct_fixtures::corpus::{Built, Program};
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::pipeline::{Level, Pipeline};

const LLC_FLAGS: [&str; 3] = ["-O2", "-relocation-model=pic", "-filetype=obj"];

/// A program under comparison.
pub struct Subject<'a> {
    built: Built,
    options: &'a Options,
    folder: PathBuf,
    /// Ours and the peer's. Their last outputs are still there.
    timed: Vec<([Pipeline; 2], Pairs)>,
}

impl<'a> Subject<'a> {
    pub fn new(built: Built, options: &'a Options) -> Result<Self> {
        let folder = paths::target("bench").join(built.program.name);
        fs::create_dir_all(&folder)?;
        Ok(Self { built, options, folder, timed: Vec::new() })
    }

    pub fn program(&self) -> &'static Program {
        self.built.program
    }

    /// The IR to start from, which is written if need be.
    pub fn input(&self, level: Level) -> Result<PathBuf> {
        match level {
            Level::O0 => self.built.llvm_ir_for_debugging(),
            Level::O1 | Level::O2 | Level::O3 => Ok(self.built.llvm_ir()),
            Level::Oz => self.built.llvm_ir_for_size(),
        }
    }

    fn build_folder(&self, pipeline: Pipeline) -> PathBuf {
        self.folder.join(pipeline.to_string())
    }

    /// What [`Self::compiler`] writes. It is beside the folder that is kept, so that timing leaves that alone.
    fn compiler_output(&self, pipeline: Pipeline) -> PathBuf {
        self.build_folder(pipeline).with_extension(match pipeline {
            Pipeline::Vct(_) | Pipeline::Opt(_) => "ll",
            Pipeline::Native(_) | Pipeline::Clang(_) => "o",
            Pipeline::VctClang(_) | Pipeline::VctGcc(_) | Pipeline::Gcc(_) => "out",
        })
    }

    fn executable(&self, pipeline: Pipeline) -> PathBuf {
        self.build_folder(pipeline).join("program")
    }

    fn object(&self, pipeline: Pipeline) -> PathBuf {
        self.executable(pipeline).with_extension("o")
    }

    /// The first command of the pipeline. Its last output goes, since replacing a file makes ext4 write to the disk.
    fn compiler(&self, pipeline: Pipeline) -> Result<Command> {
        let output = self.compiler_output(pipeline);
        if output.exists() {
            fs::remove_file(&output)?;
        }
        let vct = || Command::new(&self.options.vct);
        let with = |tool: Tool| format!("-cc={}", tool.name());
        let (mut command, level, flags): (_, _, &[&str]) = match pipeline {
            Pipeline::Vct(level) => (vct(), level, &["-j1", "-S", "-emit-llvm"]),
            Pipeline::VctClang(level) => (vct(), level, &["-j1", "-llvm", &with(Tool::Clang), "-lm"]),
            Pipeline::VctGcc(level) => (vct(), level, &["-j1", "-backend=c", &with(Tool::Gcc), "-lm"]),
            Pipeline::Native(level) => (vct(), level, &["-j1", "-backend=native", "-w", "-c"]),
            Pipeline::Clang(level) => (Tool::Clang.command()?, level, &["-w", "-c"]),
            Pipeline::Opt(level) => (Tool::Opt.command()?, level, &["-S"]),
            Pipeline::Gcc(level) => return self.built.gcc(level.flag(), &output),
        };
        command.arg(level.flag()).args(flags);
        if !matches!(pipeline, Pipeline::Opt(_) | Pipeline::Clang(_)) {
            command.args(self.program().front_end().import_flags()).args(&self.options.vct_flags);
        }
        command.arg(self.input(level)?).arg("-o").arg(output);
        Ok(command)
    }

    /// Runs the first commands of our pipeline and the peer's in pairs, unless that has been done.
    pub fn time_compilers(&mut self, pipelines @ [ours, peer]: [Pipeline; 2]) -> Result<()> {
        if self.compilations(pipelines).is_none() {
            eprintln!("{}: timing the compilers {ours} and {peer}", self.program().name);
            let count = if peer.is_slow() { self.options.gcc_pairs } else { self.options.compile_pairs };
            let pairs = Pairs::run(count, |side| self.compiler(if side == Side::Ours { ours } else { peer }))?;
            self.timed.push((pipelines, pairs));
        }
        Ok(())
    }

    /// The runs of [`Self::time_compilers`].
    pub fn compilations(&self, pipelines: [Pipeline; 2]) -> Option<&Pairs> {
        self.timed.iter().find(|(timed, _)| *timed == pipelines).map(|(_, pairs)| pairs)
    }

    /// The command that runs the program, once it is built.
    pub fn workload(&self, pipeline: Pipeline) -> Command {
        let mut command = Command::new(self.executable(pipeline));
        command.args(self.built.arguments());
        command
    }

    /// Brings the executable up to date. One that does not print what gcc's does is an error.
    pub fn build(&self, pipeline: Pipeline) -> Result<()> {
        let is_compiled = self.timed.iter().any(|(pipelines, _)| pipelines.contains(&pipeline));
        let compile = || if is_compiled { Ok(()) } else { self.compiler(pipeline)?.read().map(drop) };
        // These cover the versions of gcc and clang.
        let inputs = self.built.inputs.clone();
        let inputs = match pipeline {
            Pipeline::Vct(_) => {
                compile()?;
                inputs.with((Tool::Llc.version()?, LLC_FLAGS)).with_file(&self.compiler_output(pipeline))?
            }
            Pipeline::Opt(_) => inputs.with((Tool::Llc.version()?, LLC_FLAGS)),
            Pipeline::VctClang(_) | Pipeline::VctGcc(_) => {
                inputs.with(&self.options.vct_flags).with_file(&self.options.vct)?
            }
            Pipeline::Native(_) => {
                compile()?;
                inputs.with_file(&self.compiler_output(pipeline))?
            }
            Pipeline::Gcc(_) | Pipeline::Clang(_) => inputs,
        };
        cache::refresh(&self.build_folder(pipeline), &inputs, || {
            eprintln!("{}: building with {pipeline}", self.program().name);
            let executable = self.executable(pipeline);
            match pipeline {
                Pipeline::Vct(_) => self.generate_code(pipeline)?,
                Pipeline::Opt(_) => compile().and_then(|()| self.generate_code(pipeline))?,
                Pipeline::Native(_) => self.keep_object(pipeline)?,
                Pipeline::Clang(_) => compile().and_then(|()| self.keep_object(pipeline))?,
                Pipeline::VctClang(_) | Pipeline::VctGcc(_) | Pipeline::Gcc(_) => {
                    compile()?;
                    fs::rename(self.compiler_output(pipeline), &executable)?;
                }
            }
            self.built.check(&executable)
        })
    }

    fn generate_code(&self, pipeline: Pipeline) -> Result<()> {
        let object = self.object(pipeline);
        Tool::Llc.command()?.args(LLC_FLAGS).arg(self.compiler_output(pipeline)).arg("-o").arg(&object).read()?;
        self.link(pipeline)
    }

    fn keep_object(&self, pipeline: Pipeline) -> Result<()> {
        fs::rename(self.compiler_output(pipeline), self.object(pipeline))?;
        self.link(pipeline)
    }

    fn link(&self, pipeline: Pipeline) -> Result<()> {
        Tool::Gcc
            .command()?
            .arg(self.object(pipeline))
            .args(self.program().front_end().libraries()?)
            .arg("-o")
            .arg(self.executable(pipeline))
            .read()
            .map(drop)
    }

    /// The bytes of code in the object of the built program.
    pub fn text_size(&self, pipeline: Pipeline) -> Result<u64> {
        text_size::of(&self.object(pipeline))
    }

    /// How many instructions the built program executes. The profile stays until the executable is rebuilt.
    pub fn count_instructions(&self, pipeline: Pipeline) -> Result<u64> {
        let folder = self.build_folder(pipeline).join("profile");
        cache::refresh(&folder, &Fingerprint::default().with(Tool::Valgrind.version()?), || {
            eprintln!("{}: counting instructions for {pipeline}", self.program().name);
            let mut program = instructions::counting(&self.executable(pipeline), &folder)?;
            program.args(self.built.arguments()).check_output(&self.built.expected_output())
        })?;
        instructions::total_in(&folder)
    }
}
