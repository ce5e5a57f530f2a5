//! Each HIR program of `fixtures/samples/` that has a `.out` file prints that file.

use std::fs;

use anyhow::Result;
use libtest_mimic::Trial;
use vct_fixtures::hirbuild::Fixture;
use vct_fixtures::paths;
use vct_fixtures::process::{Run, with_time_limit};
use vct_fixtures::tool::Tool;

use crate::vct::{Build, Level};
use crate::{determinism, name_of, trial};

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for expected in paths::files_in(&paths::fixture("samples"), "out")? {
        let (name, source) = (name_of(&expected), expected.with_extension("vct"));
        let fixture = Fixture::source(&source.display().to_string(), fs::read(&source)?).stdout(fs::read(&expected)?);
        trials.push(trial(format!("samples::{name}::library"), move |_| Ok(fixture.check()?)));
        for build in Build::at(Level::O2) {
            let (source, expected) = (source.clone(), expected.clone());
            trials.push(trial(format!("samples::{name}::{build}"), move |folder| {
                with_time_limit(&build.executable(&source, &[], folder)?)?.check_output(&expected)
            }));
        }
        for [_, build] in [Level::O0, Level::O2].map(Build::at) {
            let (source, expected, clang) = (source.clone(), expected.clone(), Tool::OldestClang);
            trials.push(trial(format!("samples::{name}::{build}::{}", clang.name()), move |folder| {
                clang.command()?;
                let compiler = format!("-cc={}", clang.name());
                with_time_limit(&build.executable(&source, &[&compiler], folder)?)?.check_output(&expected)
            }));
        }
        let text = fs::read_to_string(&source)?;
        if let Some(library) = vct_fixtures::as_library(&text, "stored") {
            let expected = expected.clone();
            trials.push(trial(format!("samples::{name}::vctlib"), move |folder| {
                let (source, stored, user) = (folder.join("a.vct"), folder.join("a.vctlib"), folder.join("user.vct"));
                fs::write(&source, library)?;
                fs::write(&user, "vct 1; module user; import stored; fn main() -> i32 { return stored::entry(); }")?;
                let [build, _] = Build::at(Level::O2);
                build.command(&source)?.args(["-emit-library", "-o"]).arg(&stored).read()?;
                with_time_limit(&build.executable(&user, &[&stored.to_string_lossy()], folder)?)?
                    .check_output(&expected)
            }));
        }
        if !text.contains("extern ") {
            let (source, expected) = (source.clone(), expected.clone());
            trials.push(trial(format!("samples::{name}::interpret"), move |_| {
                with_time_limit(env!("CARGO_BIN_EXE_vct").as_ref())?
                    .arg("-interpret")
                    .arg(&source)
                    .check_output(&expected)
            }));
        }
        trials.extend(determinism::trials(&name, move || Ok(source.clone())));
    }
    Ok(trials)
}
