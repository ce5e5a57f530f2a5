//! The programs to tune for, and what each must print.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use vct_fixtures::corpus;
use vct_fixtures::front_end::FrontEnd;
use vct_fixtures::process::{Run, check_same, with_time_limit};

use crate::options::Options;

/// A program as the command line names it.
pub enum Source {
    Corpus(&'static corpus::Program),
    Own { file: PathBuf, arguments: Vec<OsString> },
}

impl Source {
    pub fn select(names: &[String], arguments: &[OsString]) -> Result<Vec<Self>> {
        let (files, names): (Vec<_>, Vec<_>) = names.iter().cloned().partition(|name| name.contains(['.', '/']));
        ensure!(arguments.is_empty() || !files.is_empty(), "--arg is for your own programs, and none is named");
        let mut sources = Vec::new();
        if files.is_empty() || !names.is_empty() {
            sources.extend(corpus::select(&names)?.into_iter().map(Self::Corpus));
        }
        for file in files {
            ensure!(file.ends_with(".ll") || file.ends_with(".vct"), "{file} is neither a .ll nor a .vct file");
            ensure!(Path::new(&file).is_file(), "there is no file {file}");
            sources.push(Self::Own { file: file.into(), arguments: arguments.into() });
        }
        Ok(sources)
    }
}

pub struct Program {
    pub name: String,
    pub input: PathBuf,
    pub front_end: FrontEnd,
    pub arguments: Vec<OsString>,
    expected_output: Vec<u8>,
}

impl Program {
    /// A corpus program must print what gcc's build does, and any other what its own `-O0` build does.
    pub fn new(source: &Source, options: &Options, scratch: &Path) -> Result<Self> {
        match source {
            Source::Corpus(program) => {
                let built = program.build()?;
                let is_for_size =
                    options.base_flags.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|level| level == "-Oz");
                Ok(Self {
                    name: program.name.into(),
                    input: if is_for_size { built.llvm_ir_for_size()? } else { built.llvm_ir() },
                    front_end: program.front_end(),
                    arguments: built.arguments().map(OsString::from).collect(),
                    expected_output: fs::read(built.expected_output())?,
                })
            }
            Source::Own { file, arguments } => {
                let folder = tempfile::tempdir_in(scratch)?;
                let (name, executable) = (file.display().to_string(), folder.path().join("program"));
                options.vct(&["-O0".into()]).arg(file).arg("-o").arg(&executable).read()?;
                let expected_output = output_of(&executable, arguments)
                    .with_context(|| format!("{name} must exit with status 0, and does not at -O0"))?;
                Ok(Self {
                    name,
                    input: file.clone(),
                    front_end: FrontEnd::C,
                    arguments: arguments.clone(),
                    expected_output,
                })
            }
        }
    }

    pub fn check(&self, executable: &Path) -> Result<()> {
        check_same(&self.expected_output, &output_of(executable, &self.arguments)?)
    }

    pub fn workload(&self, executable: &Path) -> Command {
        let mut command = Command::new(executable);
        command.args(&self.arguments);
        command
    }
}

fn output_of(executable: &Path, arguments: &[OsString]) -> Result<Vec<u8>> {
    with_time_limit(executable)?.args(arguments).stdin(Stdio::null()).read()
}
