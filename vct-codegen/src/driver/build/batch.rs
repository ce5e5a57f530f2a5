//! Makes an output of each input, on `-j` workers that take their arenas from one context and give them back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use vct_ir::config::Config;
use vct_ir::context::Context;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::formats::text::options;
use vct_ir::support::table::sort;
use vct_ir::target::System;
use xxhash_rust::xxh3::xxh3_64;

use super::choice;
use super::depfile::files_of;
use super::session::Session;
use super::{Build, Input, Report};
use crate::driver::files::output::cannot_write;
use crate::driver::files::product::Product;
use crate::driver::system::host::FileIdentity;

type Outcome = Result<Report, Diagnostics>;

struct Batch<'a> {
    build: &'a Build<'a>,
    product: Product,
    folder: &'a Path,
    /// With each worker's share of the threads.
    config: Config,
    /// It has the libraries.
    context: Context,
    /// The device and inode of each input, sorted.
    input_files: Vec<FileIdentity>,
    next: AtomicUsize,
}

impl Build<'_> {
    /// Writes `product` for each input apart, up to `-j` at once. The outputs are named after the inputs' files, and go
    /// into `folder`, which is created if it is missing. Every input may import the build's libraries.
    ///
    /// `on_done` is called on this thread, in the order of the inputs, with each one's output and how it went. A bad input
    /// fails alone, as does one whose output would replace a file that libVCT did not write. Returns how many failed.
    ///
    /// # Errors
    ///
    /// What is wrong with the batch as a whole: two inputs of one name, a bad library, or an option that no input has.
    pub fn write_each(
        &self,
        product: Product,
        folder: impl AsRef<Path>,
        mut on_done: impl FnMut(&Path, Outcome),
    ) -> Result<usize, Diagnostics> {
        self.check_backend(product)?;
        let workers = self.config.jobs().get().min(self.inputs.len()).max(1);
        let batch = Batch::new(self, product, folder.as_ref(), workers)?;
        let (mut failures, mut declared) = (0, BTreeSet::new());
        batch.run(workers, |index, mut outcome| {
            match &mut outcome {
                Ok(report) => declared.extend(report.options.drain(..)),
                Err(_) => failures += 1,
            }
            on_done(&batch.output_of(&self.inputs[index]), outcome);
        });
        if self.launcher.stop.is_stopped() {
            return Err(Diagnostic::error(Code::Interrupted, "the build was stopped").into());
        } else if failures == 0 {
            options::check_known(self.config, &Vec::from_iter(declared))?;
        }
        Ok(failures)
    }
}

impl<'a> Batch<'a> {
    fn new(build: &'a Build<'a>, product: Product, folder: &'a Path, workers: usize) -> Result<Self, Diagnostics> {
        let mut config = build.config.clone();
        config.set_jobs(NonZeroUsize::new(config.jobs().get() / workers).unwrap_or(NonZeroUsize::MIN));
        let (context, _) = Session::run(build, |session| Ok(session.context.reconfigured(config.clone())))?;
        let mut input_files: Vec<_> = build.inputs.iter().chain(&build.libraries).filter_map(Input::identity).collect();
        sort(&mut input_files);
        let batch = Batch { build, product, folder, config, context, input_files, next: AtomicUsize::new(0) };
        batch.check_names()?;
        fs::create_dir_all(folder)
            .map_err(|error| cannot_write(&format!("the folder `{}`", folder.display()), &error))?;
        Ok(batch)
    }

    fn output_of(&self, input: &Input) -> PathBuf {
        let extension = match self.product {
            Product::Hir => "vct",
            Product::Vir => "vir",
            Product::Text => choice::form(&self.config, self.product).extension(),
            Product::Object => "o",
            Product::Header => "h",
            Product::Library => "vctlib",
            Product::Unit | Product::TextUnit | Product::CLibraryUnit => "vctunit",
            Product::Executable => match self.config.target().system() {
                System::Linux | System::Macos => "",
                System::Windows => "exe",
                System::Wasi => "wasm",
            },
            Product::SharedLibrary | Product::StaticLibrary => "",
        };
        let name = input.name();
        let path = if let Input::File(path) = input { path } else { Path::new(&*name) };
        self.folder.join(Path::new(path.file_name().unwrap_or_default()).with_extension(extension))
    }

    /// Sorting hashes finds a clash in far less memory than a set of the names would take.
    fn check_names(&self) -> Result<(), Diagnostic> {
        let inputs = &self.build.inputs;
        if inputs.iter().any(|input| matches!(input, Input::Stdin)) {
            let error = Diagnostic::error(Code::Usage, "standard input gives no name for an output");
            return Err(error.with_remedy("name the output with `-o`"));
        }
        let hash = |input| xxh3_64(self.output_of(input).as_os_str().as_encoded_bytes());
        let mut hashes: Vec<_> = inputs.iter().enumerate().map(|(index, input)| (hash(input), index)).collect();
        sort(&mut hashes);
        let suspects = hashes
            .windows(2)
            .filter(|pair| pair[0].0 == pair[1].0)
            .map(|pair| (&inputs[pair[0].1], &inputs[pair[1].1]));
        let Some((earlier, later)) = suspects.clone().find(|(one, other)| self.output_of(one) == self.output_of(other))
        else {
            return Ok(());
        };
        self.build.refuse_to_overwrite_input(&self.output_of(later))?;
        let message = format!(
            "`{}` and `{}` would both write `{}`",
            earlier.name(),
            later.name(),
            self.output_of(later).display()
        );
        Err(Diagnostic::error(Code::Usage, message).with_remedy("rename one, or compile them apart with `-o`"))
    }

    fn has_work(&self) -> bool {
        self.next.load(Ordering::Relaxed) < self.build.inputs.len() && !self.build.launcher.stop.is_stopped()
    }

    fn take_next(&self) -> Option<(usize, Outcome)> {
        let index = self.has_work().then(|| self.next.fetch_add(1, Ordering::Relaxed))?;
        Some((index, self.write(self.build.inputs.get(index)?)))
    }

    /// This thread works too, and reports between its own inputs.
    fn run(&self, workers: usize, mut report: impl FnMut(usize, Outcome)) {
        let (sender, finished) = mpsc::channel();
        let (mut early, mut reported) = (BTreeMap::new(), 0);
        let mut accept = |(index, outcome)| {
            early.insert(index, outcome);
            while let Some(outcome) = early.remove(&reported) {
                report(reported, outcome);
                reported += 1;
            }
        };
        thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, workers - 1) {
                let help = move || {
                    while let Some(_token) = self.build.jobserver.wait_while(|| self.has_work()) {
                        if let Some(done) = self.take_next() {
                            _ = sender.send(done);
                        }
                    }
                };
                // A thread that cannot start only leaves more for the others.
                let _ = thread::Builder::new().spawn_scoped(scope, help);
            }
            while let Some(done) = self.take_next() {
                finished.try_iter().chain([done]).for_each(&mut accept);
            }
            finished.iter().for_each(accept);
        });
    }

    fn write(&self, input: &Input<'a>) -> Outcome {
        let (whole, output) = (self.build, self.output_of(input));
        if FileIdentity::of_path(&output).is_some_and(|file| self.input_files.binary_search(&file).is_ok()) {
            whole.refuse_to_overwrite_input(&output)?;
        }
        let mut depfile = whole.depfile.clone();
        depfile.iter_mut().for_each(|request| request.extra.extend(files_of(&whole.libraries)));
        let is_alone = whole.inputs.len() == 1;
        let one = Build {
            config: &self.config,
            inputs: vec![input.clone()],
            libraries: Vec::new(),
            launcher: whole.launcher.clone(),
            arenas: Some(&self.context),
            leaks_memory: whole.leaks_memory && is_alone,
            checks_options: is_alone,
            jobserver: whole.jobserver.clone(),
            compilers: whole.compilers.clone(),
            depfile,
            names_output: true,
            ..*whole
        };
        one.write_file(self.product, output)
    }
}
