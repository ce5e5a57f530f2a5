//! Either side of each limit in `docs/limits.md`.

mod builder;
mod imported;
mod text;

use std::fs;

use vct_codegen::config::{Budget, Level};
use vct_fixtures::paths;
use vct_ir::support::limits::*;

use crate::sandbox::{Ran, Resource, Sandbox, limit};

const STACK_BYTES: usize = 2 << 20;
const DEEPEST: usize = MAX_NESTING as usize;
const ABSURD_DEPTH: usize = 1_000_000;

/// A chain of this length would overflow the stack if each link took a frame, and is far past the nesting limit.
const CHAIN: usize = 20_000;

/// What the `main` of every accepted module returns.
const STATUS: i32 = 7;

/// Both levels and every back end.
const BUILDS: [&str; 3] = ["-S -O0 -llvm", "-S -O2", "-c -O0 -backend=native"];

/// A file that `vct` gets little room for.
struct Input {
    sandbox: Sandbox,
    name: &'static str,
    memory: u64,
}

impl Input {
    fn new(name: &'static str, text: &str) -> Self {
        // The test shows this if it fails.
        println!("{} bytes: {:.150}", text.len(), text);
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        Self { sandbox, name, memory: 2 << 30 }
    }

    fn run(&self, flags: &str) -> Ran {
        let mut command = self.sandbox.vct(&format!("-j1 {} {flags}", self.name));
        limit(&mut command, Resource::Stack, STACK_BYTES as u64);
        limit(&mut command, Resource::Memory, self.memory);
        // Far more than linear work takes, so that a blow-up fails the test and does not hang it.
        limit(&mut command, Resource::Seconds, 30);
        self.sandbox.run_command(&mut command)
    }

    #[track_caller]
    fn compiles(&self) {
        for build in BUILDS {
            self.run(&format!("-w -o out {build}")).succeeds();
        }
    }

    /// Also runs it, in the engine: a system compiler has limits of its own, and takes seconds to meet them.
    #[track_caller]
    fn is_accepted(&self) {
        self.compiles();
        self.run("-w -interpret").ends(STATUS, &[]);
    }

    #[track_caller]
    fn is_refused(&self, limit: &str) {
        let ran = self.run("-S -o out");
        ran.ends(1, &[limit, &format!("{}:", self.name)]);
        assert_eq!(ran.stderr().matches("error[").count(), 1, "{:.2000}", ran.stderr());
    }

    #[track_caller]
    fn costs_nothing(mut self) {
        self.memory = 256 << 20;
        for flags in ["-S -O0", "-S -O2", "-S -O0 -llvm", "-S -O2 -llvm", "-emit-hir"] {
            self.run(&format!("{flags} -o out")).succeeds();
            assert!(self.sandbox.read("out").len() < 20_000, "{flags}");
        }
    }
}

/// Expands `before«open¦middle¦close»after` to this depth.
fn nest(shape: &str, depth: usize) -> String {
    let [before, open, middle, close, after] = shape.split(['«', '¦', '»']).collect::<Vec<_>>()[..] else {
        panic!("`{shape}` does not have five parts")
    };
    [before, &open.repeat(depth), middle, &close.repeat(depth), after].concat()
}

/// Checks shapes that are each at the limit when the given number of levels is added to their own.
fn check_nesting(input: fn(&str) -> Input, shapes: &[(usize, &str)]) {
    for &(levels_around, shape) in shapes {
        input(&nest(shape, DEEPEST - levels_around)).is_accepted();
        for depth in [DEEPEST - levels_around + 1, ABSURD_DEPTH] {
            input(&nest(shape, depth)).is_refused("nesting limit of 2048");
        }
    }
}

/// `link` for each number below `count`, with that number for `#` and the next for `^`.
fn chain(count: usize, link: &str) -> String {
    (0..count).map(|number| link.replace('#', &number.to_string()).replace('^', &(number + 1).to_string())).collect()
}

#[test]
fn the_manual_gives_the_real_figures() {
    let page = fs::read_to_string(paths::workspace().join("docs/limits.md")).unwrap().replace(',', "");
    let budgets = [Budget::ComptimeSteps, Budget::ComptimeMemory, Budget::ComptimeDepth];
    let budgets = budgets.map(|budget| (format!("`-f{}=N`", budget.name()), budget.default_at(Level::O0)));
    let limits = [
        ("Input size", MAX_INPUT_BYTES as u64),
        ("Nesting", MAX_NESTING.into()),
        ("Object size", MAX_OBJECT_BYTES),
        ("Alignment", MAX_ALIGNMENT),
        ("Vector lanes", MAX_LANES.into()),
        ("Value parts", MAX_VALUE_PARTS),
        ("Number length", MAX_NUMBER_CHARACTERS as u64),
        ("Instantiation depth", MAX_INSTANTIATION_DEPTH.into()),
        ("Instances", MAX_INSTANCES as u64),
    ];
    for (name, figure) in limits.map(|(name, figure)| (name.to_owned(), figure)).into_iter().chain(budgets) {
        assert!(page.contains(&format!("| {name} | {figure} ")), "{name} is {figure}");
    }
}

/// Nearly all of each file is a comment, which ends in a hole that takes no room on the disk.
#[test]
fn input_size() {
    for mut input in [text::module("fn main() -> i32 { return 7; } //"), imported::module("ret i32 7\n}\n;")] {
        let file = fs::File::options().write(true).open(input.sandbox.path(input.name)).unwrap();
        file.set_len(MAX_INPUT_BYTES as u64 + 1).unwrap();
        input.memory = 256 << 20;
        input.run("-S -o out").ends(1, &["E0902", input.name, "limit of 1 GiB"]);
        file.set_len(MAX_INPUT_BYTES as u64).unwrap();
        input.memory = 2 << 30;
        input.is_accepted();
    }
}

#[test]
fn argument_files() {
    let sandbox = Sandbox::new();
    for number in 0..32 {
        sandbox.write(&number.to_string(), &format!("@{}", number + 1));
    }
    sandbox.write("32", "--version");
    sandbox.run("@1").succeeds();
    sandbox.run("@0").ends(2, &["more than 32 files deep"]);
    let padded = |size: usize| "--version".to_owned() + &" ".repeat(size - "--version".len());
    sandbox.write("large", &padded(16 << 20));
    sandbox.run("@large").succeeds();
    sandbox.write("large", &padded((16 << 20) + 1));
    sandbox.run("@large").ends(1, &["limit of 16 MiB"]);
}
