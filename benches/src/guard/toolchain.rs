//! Everything but libVCT's own source that the figures depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::process::Command;

use anyhow::{Context, Result};
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

pub type Toolchain = BTreeMap<String, String>;

pub fn describe() -> Result<Toolchain> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let parts = [
        ("rustc", version_in(&rustc.current_dir(paths::workspace()).arg("--version").read()?)?),
        ("RUSTFLAGS", env::var("RUSTFLAGS").unwrap_or_default()),
        // It writes the IR that is compiled. It and gcc also make the machine code of the generated programs.
        ("clang", version_in(&Tool::Clang.version()?)?),
        ("gcc", version_in(&Tool::Gcc.version()?)?),
        ("glibc", version_in(&Tool::Ldd.version()?)?),
        ("valgrind", version_in(&Tool::Valgrind.version()?)?),
        // glibc and the `memchr` crate choose their code by the processor. Valgrind shows them one fixed model in
        // place of every processor that has AVX2, so that is all that matters.
        ("processor", if is_x86_feature_detected!("avx2") { "with AVX2" } else { "without AVX2" }.into()),
    ];
    Ok(parts.map(|(name, value)| (name.into(), value)).into())
}

/// The first dotted number, which leaves out the distribution's patch level.
fn version_in(banner: &[u8]) -> Result<String> {
    let banner = String::from_utf8_lossy(banner);
    let mut numbers = banner.split(|character: char| !character.is_ascii_digit() && character != '.');
    let version = numbers.find(|number| number.trim_matches('.').contains('.'));
    Ok(version.with_context(|| format!("there is no version in `{banner}`"))?.into())
}

/// A line for each part that differs.
pub fn differences(recorded: &Toolchain, present: &Toolchain) -> Vec<String> {
    let names: BTreeSet<_> = recorded.keys().chain(present.keys()).collect();
    let difference = |name: &String| {
        let [then, now] = [recorded, present].map(|toolchain| toolchain.get(name).map_or("", String::as_str));
        (then != now).then(|| format!("{name} was `{then}` and is `{now}`"))
    };
    names.into_iter().filter_map(difference).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_without_its_patch_level() {
        assert_eq!(version_in(b"ldd (Debian GLIBC 2.36-9+deb12u15) 2.36").unwrap(), "2.36");
        assert_eq!(version_in(b"valgrind-3.19.0\n").unwrap(), "3.19.0");
    }

    #[test]
    fn only_the_parts_that_differ_are_named() {
        let toolchain = |rustc: &str| [("glibc".into(), "2.36".into()), ("rustc".into(), rustc.into())].into();
        assert_eq!(differences(&toolchain("1.89"), &toolchain("1.95")), ["rustc was `1.89` and is `1.95`"]);
    }
}
