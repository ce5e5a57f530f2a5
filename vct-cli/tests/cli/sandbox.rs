//! A folder to run `vct` in, with a temporary folder and fake tools of its own.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fs, io};

use tempfile::TempDir;

pub const VCT: &str = env!("CARGO_BIN_EXE_vct");
pub const HELLO_C: &str = "int puts(const char *); int main(void) { puts(\"hello\"); }\n";

pub struct Sandbox(TempDir);

impl Sandbox {
    /// A sandbox that holds `hello.c`.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("vct test é ").tempdir().unwrap());
        for folder in ["work", "tmp", "bin"] {
            fs::create_dir(sandbox.0.path().join(folder)).unwrap();
        }
        sandbox.write("hello.c", HELLO_C);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn bin(&self) -> PathBuf {
        self.0.path().join("bin")
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Writes `NAME.vct`.
    pub fn module(&self, name: &str, items: &str) {
        self.write(&format!("{name}.vct"), &format!("vct 1; module {name};\n{items}"));
    }

    /// Installs a shell script in [`bin`](Self::bin).
    pub fn tool(&self, name: &str, script: &str) {
        // A file that this process has had open for writing may not run while another test is forking.
        self.write("../script", &format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        Ran::of(self.command("install").arg("../script").arg(self.bin().join(name))).succeeds();
    }

    /// Installs a compiler that answers `vct`'s question about its identity with `macros`, and otherwise runs `script`.
    pub fn compiler(&self, name: &str, macros: &str, script: &str) {
        self.tool(name, &format!("if [ \"$1\" = -dM ]; then echo '#define {macros}'; exit; fi\n{script}"));
    }

    /// Installs a compiler that appends its name and arguments to `log`, and writes an empty output.
    pub fn logging_compiler(&self, name: &str, macros: &str) {
        self.compiler(name, macros, &format!("echo {name} \"$@\" >> log; for last; do :; done; : > \"$last\""));
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).env("TMPDIR", self.0.path().join("tmp")).env_remove("CC");
        command.stdin(Stdio::null());
        command
    }

    /// `vct` with `arguments`, which are separated by spaces.
    pub fn vct(&self, arguments: &str) -> Command {
        let mut command = self.command(VCT);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.run_command(&mut self.vct(arguments))
    }

    /// Runs `vct` with nothing on `PATH` but the sandbox's tools.
    pub fn run_with_fakes(&self, arguments: &str) -> Ran {
        self.run_command(self.vct(arguments).env("PATH", self.bin()))
    }

    /// Runs `command`, and checks that it left no temporary file.
    pub fn run_command(&self, command: &mut Command) -> Ran {
        let ran = Ran::of(command);
        self.assert_tidy();
        ran
    }

    pub fn run_program(&self, name: &str) -> String {
        Ran::of(&mut self.command(self.path(name))).succeeds()
    }

    pub fn assert_tidy(&self) {
        let names = |folder| fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        let hidden = names("").filter(|name| name.to_string_lossy().starts_with('.'));
        let left: Vec<_> = names("../tmp").chain(hidden).collect();
        assert!(left.is_empty(), "temporary files are left: {left:?}");
    }
}

/// Fails the test, with the command to install it, unless `name` is on `PATH`.
pub fn require(name: &str) -> PathBuf {
    which::which(name).unwrap_or_else(|_| panic!("this test needs {name}: sudo apt install {name}"))
}

#[derive(Clone, Copy)]
pub enum Resource {
    Stack,
    /// Address space, which counts even pages that are never touched.
    Memory,
    FileSize,
    /// Processor time.
    Seconds,
}

/// Gives `command` and what it starts at most `amount` of `resource`.
pub fn limit(command: &mut Command, resource: Resource, amount: u64) -> &mut Command {
    let resource = match resource {
        Resource::Stack => libc::RLIMIT_STACK,
        Resource::Memory => libc::RLIMIT_AS,
        Resource::FileSize => libc::RLIMIT_FSIZE,
        Resource::Seconds => libc::RLIMIT_CPU,
    };
    // SAFETY: `setrlimit` is one system call, which may be made between fork and exec, and only reads its argument.
    unsafe {
        command.pre_exec(move || {
            match libc::setrlimit(resource, &libc::rlimit { rlim_cur: amount, rlim_max: amount }) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        })
    }
}

pub struct Ran(pub Output);

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self(command.output().unwrap())
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    /// Checks for status 0 and a silent standard error, and returns the standard output.
    #[track_caller]
    pub fn succeeds(&self) -> String {
        assert_eq!((self.0.status.code(), self.stderr().as_str()), (Some(0), ""));
        self.stdout()
    }

    /// Checks the status, and that standard error has each of `phrases`.
    #[track_caller]
    pub fn ends(&self, status: i32, phrases: &[&str]) {
        let stderr = self.stderr();
        assert_eq!(self.0.status.code(), Some(status), "{stderr}");
        for phrase in phrases {
            assert!(stderr.contains(phrase), "no `{phrase}` in:\n{stderr}");
        }
    }
}

/// The items of a program that has `count` functions and prints `count`, and is split into parts under [`SPLIT`].
pub fn many_functions(count: usize) -> String {
    let function = |number| {
        format!(
            "#[no_inline] fn step{number}(n: i32) -> i32 {{ last = \"text\"; if (n < 0) {{ @print({number}); }} return step{}(n + 1); }}\n",
            number + 1
        )
    };
    let end = format!("fn step{count}(n: i32) -> i32 {{ return last == \"text\" ? n : -1; }} global last: str;");
    (0..count).map(function).collect::<String>() + &end + "fn main() -> i32 { @print(step0(0)); return 0; }"
}

pub const SPLIT: &str = "-fpart-size=200";
