//! Compiles sources to objects, up to `-j` at once, while later ones are still being written.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, Scope};
use std::{fs, iter};

use vct_ir::diag::Diagnostics;
use vct_ir::formats::container::{Part, PartKind, Unit, UnitHead};
use vct_ir::support::lock::locked;

use super::Build;
use crate::driver::files::cache::Cache;
use crate::driver::files::product::Product;
use crate::driver::toolchain::{Placement, Source, StepResult};

pub(super) struct Queue<'a> {
    build: &'a Build<'a>,
    scratch: &'a Path,
    product: Product,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with its index in `results`.
    waiting: VecDeque<(usize, Source)>,
    results: Vec<StepResult>,
    helpers: usize,
}

impl<'a> Queue<'a> {
    pub(super) fn new(build: &'a Build<'a>, scratch: &'a Path, product: Product) -> Self {
        Queue { build, scratch, product, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub(super) fn submit<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, source: Source) {
        let mut state = self.state();
        let index = state.results.len();
        state.results.push(Ok(None));
        state.waiting.push_back((index, source));
        // A thread that cannot start only leaves more for the others.
        if state.helpers + 1 < self.build.config.jobs().get()
            && thread::Builder::new().spawn_scoped(scope, || self.help()).is_ok()
        {
            state.helpers += 1;
        }
    }

    fn help(&self) {
        loop {
            let token = self.build.jobserver.wait_while(|| !self.state().waiting.is_empty());
            let mut state = self.state();
            if state.waiting.is_empty() {
                return state.helpers -= 1;
            }
            let next = token.as_ref().and_then(|_| state.waiting.pop_front());
            drop(state);
            if let Some(next) = next {
                self.run(next);
            }
        }
    }

    /// Works on the calling thread until nothing is waiting.
    pub(super) fn drain(&self) {
        iter::from_fn(|| self.state().waiting.pop_front()).for_each(|next| self.run(next));
    }

    pub(super) fn abandon(&self) {
        self.state().waiting.clear();
    }

    /// In the order of the sources. A fault that they share, such as a missing compiler, is given once.
    pub(super) fn into_diagnostics(self) -> Diagnostics {
        let mut all: Vec<_> = self.state().results.drain(..).filter_map(|result| result.unwrap_or_else(Some)).collect();
        all.dedup();
        all.into_iter().collect()
    }

    fn run(&self, (index, source): (usize, Source)) {
        let result = self.compile(&source);
        self.state().results[index] = result;
    }

    fn compile(&self, source: &Source) -> StepResult {
        let placement = Placement::of(self.product);
        let mut toolchain = self.build.toolchain(self.product, source.generated, self.scratch)?;
        if !toolchain.compiler.has_musttail() && source.needs_musttail() {
            let build = self.build;
            toolchain.compiler = build.compilers.with_musttail(build.config, toolchain.compiler, &build.launcher)?;
        }
        // The user's own C may include anything, so only generated text is kept.
        let cache = Cache::of(self.build.config).filter(|_| source.generated.is_some());
        let Some((cache, key)) = cache.and_then(|cache| Some((cache, toolchain.key_of(source, placement)?))) else {
            return toolchain.compile(source, placement);
        };
        let restore =
            |unit: Unit| self.build.launcher.stop.unless_stopped(|| fs::write(&source.object, unit.parts()[0].bytes()));
        if cache.load(key).is_some_and(|unit| restore(unit).is_ok()) {
            return Ok(None);
        }
        let message = toolchain.compile(source, placement)?;
        if let (None, Ok(object)) = (&message, fs::read(&source.object)) {
            cache.store(key, &Unit::new(UnitHead::default(), vec![Part::new(PartKind::Object, object)]));
        }
        Ok(message)
    }
}
