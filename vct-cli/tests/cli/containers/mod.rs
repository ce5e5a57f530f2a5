//! `.vctlib` and `.vctunit` files.

mod clashes;
mod frames;
mod linking;
mod refusals;
mod units;

use std::fs;

use vct_fixtures::paths::fixture;

use crate::sandbox::Sandbox;

const LIBRARIES: &str = "flat.vctlib solid.vctlib base.vctlib";
const BUILDS: [&str; 4] = ["-O0", "-O2", "-O0 -llvm", "-O2 -llvm"];

impl Sandbox {
    /// Makes `NAME.vctlib`, and leaves no source.
    fn library(&self, name: &str, items: &str, arguments: &str) {
        self.module(name, items);
        self.run(&format!("-emit-library {name}.vct {arguments}")).succeeds();
        fs::remove_file(self.path(&format!("{name}.vct"))).unwrap();
    }

    fn copy_in(&self, folder: &str) {
        for entry in fs::read_dir(fixture(folder)).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), self.path("").join(entry.file_name())).unwrap();
        }
    }

    fn inspect(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("-inspect {name}")).succeeds()).unwrap()
    }
}

/// `fixtures/packages`, with the libraries built and their sources gone.
fn packages() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_in("packages");
    sandbox.run("-emit-library base.vct -o base.vctlib").succeeds();
    sandbox.run("-emit-library flat.vct solid.vct base.vctlib").succeeds();
    ["base.vct", "flat.vct", "solid.vct"].iter().for_each(|source| fs::remove_file(sandbox.path(source)).unwrap());
    sandbox
}

#[test]
fn version_1_files_still_open_and_run() {
    let sandbox = Sandbox::new();
    sandbox.copy_in("packages");
    sandbox.copy_in("containers/version-1");
    let expected = sandbox.read("app.out");
    for build in BUILDS {
        assert_eq!(sandbox.run(&format!("{build} -run app.vct {LIBRARIES}")).succeeds(), expected);
    }
    for unit in ["app-object.vctunit", "app-c.vctunit", "app-llvm.vctunit"] {
        assert_eq!(sandbox.run(&format!("-run {unit}")).succeeds(), expected);
        assert_eq!(sandbox.inspect(unit)["name"], "app");
    }
    // These are samples, stored with `main` as `entry`.
    for output in vct_fixtures::paths::files_in(&fixture("containers/version-1"), "out").unwrap() {
        let name = output.file_stem().unwrap().to_str().unwrap();
        sandbox.module("user", &format!("import {name}; fn main() -> i32 {{ return {name}::entry(); }}"));
        let printed = sandbox.run(&format!("-run user.vct {name}.vctlib")).succeeds();
        assert_eq!(printed, fs::read_to_string(&output).unwrap());
    }
}

#[test]
fn equal_inputs_give_equal_bytes() {
    let (one, other) = (packages(), Sandbox::new());
    other.copy_in("packages");
    let saved = |name: &str| other.write(name, &format!("\u{feff}{}", other.read(name).replace('\n', "\r\n")));
    ["base.vct", "flat.vct", "app.vct"].into_iter().for_each(saved);
    other.run("-j1 -O2 -emit-library base.vct").succeeds();
    other.run("-j7 -emit-library base.vctlib solid.vct flat.vct").succeeds();
    one.run(&format!("-O2 -j1 -emit-unit app.vct {LIBRARIES}")).succeeds();
    other.run("-O2 -j7 -emit-unit base.vctlib solid.vctlib flat.vctlib app.vct").succeeds();
    for name in LIBRARIES.split(' ').chain(["app.vctunit"]) {
        assert!(one.bytes(name) == other.bytes(name), "{name}");
    }
}

#[test]
fn the_manual_shows_what_happens() {
    let page = fs::read_to_string(vct_fixtures::paths::workspace().join("docs/containers.md")).unwrap();
    let commands = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    sandbox.copy_in("packages");
    let run = |line: &str| sandbox.run(line.strip_prefix("vct ").unwrap()).succeeds();
    assert_eq!(commands.lines().map(run).collect::<String>(), sandbox.read("app.out"));
}
