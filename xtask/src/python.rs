//! The Python package: its wheel, and virtual environments to try that in.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same};
use vct_fixtures::tool::Tool;

use crate::packaging::{Dist, Linkage, VERSION};

pub fn folder() -> PathBuf {
    paths::workspace().join("vct-ffi/python")
}

/// A command that runs a script of the package's `tools`.
pub fn tool(name: &str) -> Result<Command> {
    let mut python = Tool::Python.command()?;
    python.arg("-B").arg(folder().join("tools").join(name));
    Ok(python)
}

/// Writes a wheel that holds the shared one of `libraries` into the folder `to`, and returns its path.
pub fn write_wheel(libraries: &Dist, to: &Path) -> Result<PathBuf> {
    let name = tool("write_wheel.py")?.arg(VERSION).arg(libraries.library(Linkage::Shared)).arg(to).read()?;
    Ok(to.join(OsStr::from_bytes(name.trim_ascii_end())))
}

/// The folder of a virtual environment.
pub struct Environment(PathBuf);

impl Environment {
    pub fn with_pip(folder: PathBuf) -> Result<Self> {
        Tool::PythonVenv.command()?.args(["-m", "venv"]).arg(&folder).run()?;
        Ok(Environment(folder))
    }

    /// Has just the files of `wheel`. Setting up pip takes longer than all the tests do.
    pub fn with_wheel(folder: PathBuf, wheel: &Path) -> Result<Self> {
        const UNPACK: &str =
            "import sys, sysconfig, zipfile; zipfile.ZipFile(sys.argv[1]).extractall(sysconfig.get_path('platlib'))";
        Tool::Python.command()?.args(["-m", "venv", "--without-pip"]).arg(&folder).run()?;
        let environment = Environment(folder);
        environment.python().args(["-c", UNPACK]).arg(wheel).run()?;
        Ok(environment)
    }

    pub fn python(&self) -> Command {
        let mut python = Command::new(self.0.join("bin/python"));
        python.current_dir(&self.0).env_remove("PYTHONPATH").env("PYTHONDONTWRITEBYTECODE", "1");
        python
    }

    pub fn pip_install(&self) -> Command {
        let mut pip = self.python();
        pip.args(["-m", "pip", "install", "--quiet", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]);
        pip
    }

    /// Writes the program that the blocks of Python in `docs/tutorial.md` add up to, and returns its path.
    pub fn write_tutorial(&self) -> Result<PathBuf> {
        let program = self.0.join("tally.py");
        fs::write(&program, blocks_of("tutorial.md", "python")?.join("\n\n"))?;
        Ok(program)
    }

    /// Types the tutorial's session into its REPL, with no program on `PATH`.
    pub fn runs_the_tutorials_repl(&self) -> Result<()> {
        let session = blocks_of("tutorial.md", "session")?.concat();
        let (mut typed, mut answers) = (String::new(), String::new());
        for line in session.split_inclusive('\n') {
            match line.strip_prefix("> ") {
                Some(input) => typed += input,
                None => answers += line,
            }
        }
        let input = self.0.join("typed");
        fs::write(&input, typed)?;
        let printed = self.python().arg(self.write_tutorial()?).env("PATH", "").stdin(File::open(input)?).read()?;
        check_same(answers.as_bytes(), &printed)
    }
}

/// The blocks of a page of `docs/` that are marked `language`. There must be one.
pub fn blocks_of(page: &str, language: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(paths::workspace().join("docs").join(page))?;
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let found: Vec<_> = blocks.filter(|block| block.0 == language).map(|block| block.1.to_owned()).collect();
    (!found.is_empty()).then_some(found).with_context(|| format!("{page} has no block of {language}"))
}
