//! Whole builds of the corpus: from IR to an executable, cold and through the cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use vct_benches::comparison::Comparison;
use vct_benches::sample::{Pairs, Side, Usage, median};
use vct_fixtures::corpus::{self, Built, Group};
use vct_fixtures::paths;
use vct_fixtures::process::Run;
use vct_fixtures::tool::Tool;

use crate::options::Options;
use crate::table::{MEAN, OwnRows};

const CHANGES: u64 = 10;

fn folder() -> Result<PathBuf> {
    let folder = paths::target("bench/builds");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn vct(options: &Options, input: &Path) -> Result<Command> {
    let mut vct = Command::new(&options.vct);
    vct.args(["-O2", "-j2", "-llvm", &format!("-cc={}", Tool::Clang.name())]).args(&options.vct_flags);
    vct.arg(input).arg("-o").arg(folder()?.join("program"));
    Ok(vct)
}

fn cached(options: &Options, input: &Path) -> Result<Command> {
    let mut vct = vct(options, input)?;
    vct.arg("-cache-dir").arg(folder()?.join("cache"));
    Ok(vct)
}

fn cold_seconds(options: &Options, input: &Path) -> Result<f64> {
    let cache = folder()?.join("cache");
    if cache.exists() {
        fs::remove_dir_all(cache)?;
    }
    Ok(Usage::of(cached(options, input)?)?.seconds(options.clock))
}

/// The executable that `compare` leaves must be right.
fn on_corpus(compare: impl Fn(&Built) -> Result<Comparison>) -> Result<OwnRows> {
    let mut rows = Vec::new();
    for program in Group::Corpus.programs() {
        eprintln!("{}: timing whole builds", program.name);
        let built = program.build()?;
        rows.push((program.name.to_owned(), compare(&built)?));
        built.check(&folder()?.join("program"))?;
    }
    rows.push((MEAN.into(), Comparison::mean(rows.iter().map(|row| row.1))));
    Ok(rows)
}

pub fn against_clang(options: &Options) -> Result<OwnRows> {
    on_corpus(|built| {
        let command = |side| {
            let mut clang = Tool::Clang.command()?;
            clang.args(["-O2", "-w"]).arg(built.llvm_ir()).args(["-lm", "-o"]).arg(folder()?.join("peer"));
            if side == Side::Ours { vct(options, &built.llvm_ir()) } else { Ok(clang) }
        };
        Ok(Pairs::run(options.gcc_pairs, command)?.compare(|usage| usage.seconds(options.clock)))
    })
}

pub fn object_through_c(options: &Options) -> Result<OwnRows> {
    object(options, ["-backend=c", "-cc=gcc"])
}

pub fn object_through_llvm(options: &Options) -> Result<OwnRows> {
    object(options, ["-backend=llvm", &format!("-cc={}", Tool::Clang.name())])
}

fn object(options: &Options, route: [&str; 2]) -> Result<OwnRows> {
    on_corpus(|built| {
        let command = |side| {
            let (mut command, name) = match side {
                Side::Ours => (Command::new(&options.vct), "ours.o"),
                Side::Peer => (Tool::Clang.command()?, "peer.o"),
            };
            if side == Side::Ours {
                command.arg("-j1").args(route).args(&options.vct_flags);
            }
            command.args(["-O2", "-w", "-c"]).arg(built.llvm_ir()).arg("-o").arg(folder()?.join(name));
            Ok(command)
        };
        let comparison = Pairs::run(options.gcc_pairs, command)?.compare(|usage| usage.seconds(options.clock));
        Tool::Gcc.command()?.current_dir(folder()?).args(["ours.o", "-lm", "-o", "program"]).read()?;
        Ok(comparison)
    })
}

pub fn warm(options: &Options) -> Result<OwnRows> {
    on_corpus(|built| {
        let cold = cold_seconds(options, &built.llvm_ir())?;
        let warm = (0..options.compile_pairs)
            .map(|_| Ok(Usage::of(cached(options, &built.llvm_ir())?)?.seconds(options.clock)));
        Ok(Comparison::exact(median(warm.collect::<Result<_>>()?), cold))
    })
}

/// Gives a function, chosen by the seed, an effect that no optimiser may remove.
fn change(text: &str, seed: u64) -> Option<String> {
    let starts: Vec<_> = text.match_indices("\ndefine ").map(|(start, _)| start).collect();
    let start = *fastrand::Rng::with_seed(seed).choice(&starts)?;
    let end = start + text[start..].find("\n  ret ")?;
    Some(format!(
        "{}\n  store volatile i32 {seed}, ptr @changed{}\n@changed = internal global i32 0\n",
        &text[..end],
        &text[end..]
    ))
}

pub fn after_a_change(options: &Options) -> Result<OwnRows> {
    eprintln!("sqlite: timing builds after a change");
    let (built, input) = (corpus::select(&["sqlite".into()])?[0].build()?, folder()?.join("sqlite.ll"));
    let text = fs::read_to_string(built.llvm_ir())?;
    fs::write(&input, &text)?;
    let cold = cold_seconds(options, &input)?;
    let rebuild = |seed| {
        fs::write(&input, change(&text, seed).context("the IR has no function to change")?)?;
        Ok(Usage::of(cached(options, &input)?)?.seconds(options.clock))
    };
    let seconds = median((0..CHANGES).map(rebuild).collect::<Result<_>>()?);
    built.check(&folder()?.join("program"))?;
    Ok(vec![("sqlite".into(), Comparison::exact(seconds, cold))])
}
