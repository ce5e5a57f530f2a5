//! Compares calling one function of a large library with having all its functions in the module.

use std::fs;
use std::process::Command;

use anyhow::Result;
use vct_benches::sample::{Pairs, Side};
use vct_fixtures::paths;
use vct_fixtures::process::Run;

use crate::options::Options;
use crate::table::OwnRows;

const FUNCTIONS: usize = 10_000;

/// They are not `pub` as source, so that both sides may drop the unused ones.
fn functions(visibility: &str) -> String {
    let function = |number| {
        format!(
            "{visibility}fn step_{number}(n: i32) -> i32 {{
    var sum: i32 = {number};
    for (i: i32 in 0..n) {{
        if (i % 3 == 0) {{ sum = sum * 31 + i; }} else {{ sum = sum ^ i << 2; }}
    }}
    return sum;
}}\n"
        )
    };
    (0..FUNCTIONS).map(function).collect()
}

pub fn take(options: &Options) -> Result<OwnRows> {
    let folder = paths::target("bench/library");
    fs::create_dir_all(&folder)?;
    let caller = |path: &str| format!("pub fn entry(n: i32) -> i32 {{ return {path}step_5000(n); }}\n");
    fs::write(folder.join("large.vct"), format!("vct 1; module large;\n{}", functions("pub ")))?;
    fs::write(folder.join("importer.vct"), format!("vct 1; module m; import large;\n{}", caller("large::")))?;
    fs::write(folder.join("whole.vct"), format!("vct 1; module m;\n{}{}", functions(""), caller("")))?;
    let vct = |arguments: &[&str]| {
        let mut vct = Command::new(&options.vct);
        vct.current_dir(&folder).args(&options.vct_flags).args(arguments);
        vct
    };
    vct(&["-emit-library", "large.vct"]).read()?;
    let command = |side| {
        let mut command = vct(&["-O2", "-j1", "-backend=c", "-S", "-o", "-"]);
        command.args(if side == Side::Ours { &["importer.vct", "large.vctlib"][..] } else { &["whole.vct"] });
        Ok(command)
    };
    Ok(vec![(
        "one function".into(),
        Pairs::run(options.run_pairs, command)?.compare(|usage| usage.seconds(options.clock)),
    )])
}
