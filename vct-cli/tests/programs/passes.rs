//! Each program of `fixtures/passes/` shows what one pass does, and what it must leave alone.
//!
//! `PASS.vct` or `PASS.TOPIC.vct` is compiled with only that pass and those of its `// with:` line. It must print its
//! `// prints:` lines, and its functions other than `main` must become the `.vir` file beside it. Setting
//! `VCT_UPDATE_SNAPSHOTS` rewrites those files, whose changes then need reading.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use vct_codegen::config::{self, Config};
use vct_fixtures::hirbuild::Fixture;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same};

use crate::vct::{Build, Level};
use crate::{name_of, trial};

const UPDATE_VARIABLE: &str = "VCT_UPDATE_SNAPSHOTS";

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for source in paths::files_in(&paths::fixture("passes"), "vct")? {
        let (name, case) = (name_of(&source), Case::read(source)?);
        let running = case.clone();
        trials.push(trial(format!("passes::{name}::output"), move |_| running.check_output()));
        trials.push(trial(format!("passes::{name}::vir"), move |_| case.check_snapshot()));
    }
    Ok(trials)
}

#[derive(Clone)]
struct Case {
    source: PathBuf,
    /// The flag of the pass under test.
    pass: String,
    /// The flags of the passes that prepare for it or tidy after it.
    companions: Vec<String>,
    output: String,
}

impl Case {
    fn read(source: PathBuf) -> Result<Self> {
        let text = fs::read_to_string(&source)?;
        let lines_after = |prefix| text.lines().filter_map(move |line| line.strip_prefix(prefix));
        Ok(Self {
            pass: format!("-f{}", name_of(&source).split('.').next().unwrap_or_default()),
            companions: lines_after("// with:")
                .flat_map(str::split_whitespace)
                .map(|pass| format!("-f{pass}"))
                .collect(),
            output: lines_after("// prints: ").flat_map(|line| [line, "\n"]).collect(),
            source,
        })
    }

    /// At `-O0` this runs the very code of the snapshot, and at `-O2` what all the passes make of it.
    fn check_output(&self) -> Result<()> {
        let mut config = Config::new();
        config.apply_flags(self.companions.iter().chain([&self.pass]))?;
        let name = self.source.file_name().unwrap_or_default().to_string_lossy();
        let fixture = Fixture::source(&name, fs::read(&self.source)?).config(config);
        Ok(fixture.levels([config::Level::O0, config::Level::O2]).stdout(&self.output).check()?)
    }

    fn check_snapshot(&self) -> Result<()> {
        let (found, snapshot) = (self.vir(&[&self.pass])?, self.source.with_extension("vir"));
        ensure!(found != self.vir(&[])?, "{} changes nothing here", self.pass);
        if env::var_os(UPDATE_VARIABLE).is_some() {
            fs::write(&snapshot, &found)?;
        }
        let advice = || format!("the VIR is not {}; set {UPDATE_VARIABLE}=1 to rewrite that", snapshot.display());
        check_same(&fs::read(&snapshot).with_context(advice)?, found.as_bytes()).with_context(advice)
    }

    /// The bodies of the functions under test, without `main` and the run-time support that it brings.
    fn vir(&self, flags: &[&str]) -> Result<String> {
        let [build, _] = Build::at(Level::O0);
        let text = String::from_utf8(self.command(build)?.args(flags).args(["-emit-vir", "-o", "-"]).read()?)?;
        let is_under_test = |paragraph: &&str| {
            let head = paragraph.lines().next().unwrap_or_default();
            paragraph.contains("\n  b0:") && !head.contains(" @main(") && !head.contains(" @vct_")
        };
        Ok(text.split("\n\n").filter(is_under_test).collect::<Vec<_>>().join("\n\n") + "\n")
    }

    /// Names the file without its folder, because a panic's position holds the name.
    fn command(&self, build: Build) -> Result<Command> {
        let mut command = build.command(self.source.file_name().unwrap_or_default().as_ref())?;
        command.current_dir(paths::fixture("passes")).arg("-fverify-each").args(&self.companions);
        Ok(command)
    }
}
