//! Real hosts, in C and C++, call the modules of `fixtures/c-libraries/` as shared and as static libraries.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, check_same, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::trial;
use crate::vct::{Build, Level};

const C99: &[&str] = &["-std=c99"];
const C11: &[&str] = &["-std=c11"];
const CXX11: &[&str] = &["-std=c++11", "-xc++"];
const STRICT: [&str; 5] = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-I."];

#[derive(Clone, Copy)]
struct Example {
    module: &'static str,
    host: &'static str,
    /// A host without one checks its own results, and prints nothing.
    output: Option<&'static str>,
}

const GEOMETRY: Example = Example { module: "geometry", host: "host.c", output: Some("host.out") };
const VALUES: Example = Example { module: "values", host: "values.c", output: None };
const STATE: Example = Example { module: "state", host: "state.c", output: None };

#[derive(Clone, Copy, PartialEq)]
enum Linkage {
    Shared,
    Static,
}

fn fixture(name: &str) -> PathBuf {
    paths::fixture("c-libraries").join(name)
}

impl Example {
    /// Returns the library.
    fn build(self, build: Build, linkage: Linkage, folder: &Path) -> Result<PathBuf> {
        let (flag, extension) = if linkage == Linkage::Shared { ("-lib", "so") } else { ("-lib-static", "a") };
        build
            .command(&fixture(self.module).with_extension("vct"))?
            .args([flag, "-fverify-each"])
            .current_dir(folder)
            .read()?;
        Ok(folder.join(format!("lib{}.{extension}", self.module)))
    }

    fn link_host(self, language: &[&str], library: &Path, folder: &Path) -> Result<PathBuf> {
        let mut gcc = Tool::Gcc.command()?;
        gcc.current_dir(folder).args(STRICT).args(language).arg(fixture(self.host)).arg("-xnone").arg(library);
        gcc.args(["-pthread", "-Wl,-rpath,$ORIGIN", "-ohost"]).read()?;
        Ok(folder.join("host"))
    }

    fn check(self, build: Build, folder: &Path) -> Result<()> {
        for linkage in [Linkage::Shared, Linkage::Static] {
            let library = self.build(build, linkage, folder)?;
            self.check_symbols(&library, linkage)?;
            for language in [C99, CXX11] {
                let mut host = with_time_limit(&self.link_host(language, &library, folder)?)?;
                match self.output {
                    Some(output) => host.check_output(&fixture(output))?,
                    None => check_same(b"", &host.read()?)?,
                }
            }
        }
        Ok(())
    }

    fn check_symbols(self, library: &Path, linkage: Linkage) -> Result<()> {
        let table = if linkage == Linkage::Shared { "--dynamic" } else { "--extern-only" };
        let listing =
            Tool::Nm.command()?.args([table, "--defined-only", "--format=just-symbols"]).arg(library).read()?;
        let listing = String::from_utf8(listing)?;
        let is_own = |name: &str| name.starts_with(&format!("{}_", self.module));
        ensure!(listing.contains("_create") && listing.lines().all(is_own), "the library defines\n{listing}");
        Ok(())
    }

    /// Every compiler takes the header in every language, unless it is told to lay records out differently.
    fn check_header(self, folder: &Path) -> Result<()> {
        self.build(Build::at(Level::O0)[0], Linkage::Static, folder)?;
        for (compiler, language) in
            [Tool::Gcc, Tool::Clang].into_iter().flat_map(|it| [C99, C11, CXX11].map(|language| (it, language)))
        {
            let mut command = compiler.command()?;
            command
                .current_dir(folder)
                .arg("-fsyntax-only")
                .args(STRICT)
                .args(language)
                .arg(fixture(self.host))
                .read()?;
            let refusal = command.args(["-w", "-fpack-struct"]).read().err().map(|error| error.to_string());
            let names_assertion = |text: &String| text.contains("_ASSERT") || text.contains("layout differs");
            ensure!(refusal.as_ref().is_some_and(names_assertion), "{command:?} gave {refusal:?}");
        }
        Ok(())
    }
}

fn under_valgrind(build: Build, linkage: Linkage, options: &[&str], rounds: &str, folder: &Path) -> Result<()> {
    let host = STATE.link_host(C99, &STATE.build(build, linkage, folder)?, folder)?;
    Tool::Valgrind.command()?.args(["-q", "--error-exitcode=9"]).args(options).arg(host).arg(rounds).read().map(drop)
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for example in [GEOMETRY, VALUES, STATE] {
        let name = format!("c_libraries::{}", example.module);
        trials.extend(
            Build::all().map(|build| trial(format!("{name}::{build}"), move |folder| example.check(build, folder))),
        );
        trials.push(trial(format!("{name}::header"), move |folder| example.check_header(folder)));
    }
    for (build, linkage) in Build::at(Level::O2).into_iter().zip([Linkage::Shared, Linkage::Static]) {
        trials.push(trial(format!("c_libraries::races::{build}"), move |folder| {
            under_valgrind(build, linkage, &["--tool=helgrind"], "0", folder)
        }));
        trials.push(trial(format!("c_libraries::leaks::{build}"), move |folder| {
            under_valgrind(build, linkage, &["--leak-check=full", "--errors-for-leak-kinds=all"], "100000", folder)
        }));
    }
    trials
}
