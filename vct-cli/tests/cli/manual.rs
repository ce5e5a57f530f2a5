//! The examples in the README and in `docs/` do what the text says.

use std::{fs, mem};

use vct_codegen::diag::Code;
use vct_fixtures::paths;
use vct_fixtures::tool::Tool;

use crate::sandbox::Sandbox;

/// A `vct` block that starts with the header is a whole module. It must compile, and if an `output` block comes next,
/// print that. One marked `vct library` is given to the next program, and one marked `vct -lgc` links Boehm's collector.
#[test]
fn whole_modules_compile_and_print_their_output() {
    let sandbox = Sandbox::new();
    let mut programs_run = 0;
    for page in paths::files_in(&paths::workspace().join("docs"), "md")
        .unwrap()
        .into_iter()
        .chain([paths::workspace().join("README.md")])
    {
        let text = fs::read_to_string(&page).unwrap();
        let blocks: Vec<_> = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect();
        let mut libraries = String::new();
        for (index, &(heading, source)) in blocks.iter().enumerate().filter(|(_, block)| block.1.contains("vct 1;")) {
            let Some(needs) = heading.strip_prefix("vct").map(str::trim) else { continue };
            println!("{}:\n{source}", page.display());
            sandbox.write("example.vct", source);
            match needs {
                "" => {}
                "-lgc" => _ = Tool::BoehmCollector.command().unwrap(),
                "library" => {
                    sandbox.run(&format!("-emit-library -o {index}.vctlib example.vct {libraries}")).succeeds();
                    libraries = format!("{libraries} {index}.vctlib");
                    continue;
                }
                _ => panic!("a block cannot be marked `{needs}`"),
            }
            let inputs = format!("example.vct {} {needs}", mem::take(&mut libraries));
            match blocks.get(index + 1) {
                Some(&("output", expected)) => {
                    assert_eq!(sandbox.run(&format!("-O2 -run {inputs}")).succeeds(), expected);
                    programs_run += 1;
                }
                _ => _ = sandbox.run(&format!("-fsyntax-only {inputs}")).succeeds(),
            }
        }
    }
    assert!(programs_run > 0);
}

#[test]
fn every_code_is_listed_and_its_example_gives_it() {
    let (sandbox, page) = (Sandbox::new(), fs::read_to_string(paths::workspace().join("docs/diagnostics.md")).unwrap());
    for code in Code::ALL {
        let start = format!("| {} | `{}` |", code.id(), code.name());
        let row =
            page.lines().find(|line| line.starts_with(&start)).unwrap_or_else(|| panic!("no row starts `{start}`"));
        let (_, example) = row.split_once(code.description()).unwrap_or_else(|| panic!("`{row}` has another meaning"));
        let example = example.trim_matches(['|', '`', ' ']);
        if !example.is_empty() {
            sandbox.write("example.vct", &format!("vct 1; module m; {example}"));
            let stderr = sandbox.run("-S -o example.c -Wall -Wextra example.vct").stderr();
            assert!(stderr.contains(code.id()), "`{example}` does not give {}:\n{stderr}", code.id());
        }
    }
}
