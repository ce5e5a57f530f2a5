//! One program as each pipeline builds it, kept under `target/bench/PROGRAM/PIPELINE/`.
//!
//! A peer's executable is kept until the program or the peer changes. Ours is kept until `vct` writes different IR,
//! or, where it drives the system compiler itself, until it or its flags change.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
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
}

impl<'a> Subject<'a> {
    pub fn new(built: Built, options: &'a Options) -> Result<Self> {
        let folder = paths::target("bench").join(built.program.name);
        fs::create_dir_all(&folder)?;
        Ok(Self { built, options, folder })
    }

    pub fn program(&self) -> &'static Program {
        self.built.program
    }

    fn input(&self, level: Level) -> Result<PathBuf> {
        if level == Level::Oz { self.built.llvm_ir_for_size() } else { Ok(self.built.llvm_ir()) }
    }

    fn build_folder(&self, pipeline: Pipeline) -> PathBuf {
        self.folder.join(pipeline.to_string())
    }

    /// What [`Self::compiler`] writes. It is beside the folder that is kept, so that timing leaves that alone.
    fn compiler_output(&self, pipeline: Pipeline) -> PathBuf {
        let writes_ir = matches!(pipeline, Pipeline::Vct(_) | Pipeline::Opt(_));
        self.build_folder(pipeline).with_extension(if writes_ir { "ll" } else { "out" })
    }

    fn executable(&self, pipeline: Pipeline) -> PathBuf {
        self.build_folder(pipeline).join("program")
    }

    fn object(&self, pipeline: Pipeline) -> PathBuf {
        self.executable(pipeline).with_extension("o")
    }

    /// The first command of the pipeline. Its last output goes, since replacing a file makes ext4 write to the disk.
    pub fn compiler(&self, pipeline: Pipeline) -> Result<Command> {
        let output = self.compiler_output(pipeline);
        if output.exists() {
            fs::remove_file(&output)?;
        }
        let vct = || Command::new(&self.options.vct);
        let with = |tool: Tool| format!("-cc={}", tool.name());
        let (mut command, level, flags): (_, _, &[&str]) = match pipeline {
            Pipeline::Vct(level) => (vct(), level, &["-j1", "-S", "-emit-llvm"]),
            Pipeline::VctClang(level) => (vct(), level, &["-j1", "-llvm", &with(Tool::Clang), "-lm"]),
            Pipeline::VctGcc(level) => (vct(), level, &["-j1", &with(Tool::Gcc), "-lm"]),
            Pipeline::Opt(level) => (Tool::Opt.command()?, level, &["-S"]),
            Pipeline::Gcc(level) => return self.built.gcc(level.flag(), &output),
        };
        command.arg(level.flag()).args(flags);
        if !matches!(pipeline, Pipeline::Opt(_)) {
            command.args(&self.options.vct_flags);
        }
        command.arg(self.input(level)?).arg("-o").arg(output);
        Ok(command)
    }

    /// The command that runs the program, once it is built.
    pub fn workload(&self, pipeline: Pipeline) -> Command {
        let mut command = Command::new(self.executable(pipeline));
        command.args(self.built.arguments());
        command
    }

    /// Brings the executable up to date. One that does not print what gcc's does is an error.
    pub fn build(&self, pipeline: Pipeline) -> Result<()> {
        let compile = || self.compiler(pipeline)?.read();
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
            Pipeline::Gcc(_) => inputs,
        };
        cache::refresh(&self.build_folder(pipeline), &inputs, || {
            eprintln!("{}: building with {pipeline}", self.program().name);
            let executable = self.executable(pipeline);
            match pipeline {
                Pipeline::Vct(_) => self.generate_code(pipeline)?,
                Pipeline::Opt(_) => compile().and_then(|_| self.generate_code(pipeline))?,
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
        Tool::Gcc.command()?.arg(&object).arg("-lm").arg("-o").arg(self.executable(pipeline)).read().map(drop)
    }

    /// The bytes of code that `llc` has generated for the built program.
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
