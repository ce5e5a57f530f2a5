//! `defer`, `try` and panics.
//!
//! A clean-up is lowered once, when its block closes. Each way out of the block sets the clean-up's selector and jumps
//! to it, and after it a switch on the selector sends control on, perhaps to the next clean-up. A panic is one more
//! way out: it goes to the nearest handler, with its record in that handler's variable.

use smallvec::SmallVec;
use vct_ir::hir::tables::{Contents, KindSet, LocalId, NodeId, Uses};
use vct_ir::support::table::{Id, Span};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Block, Case, Op, Predicate, Promises, Row, Ty, Value};

use super::Lowering;
use super::lifetimes::Nesting;
use super::places::{Home, Memory, Sharing};
use crate::lower::abi::{Convention, Form};
use crate::lower::plan::instances::Duties;
use crate::lower::plan::runtime::{ACTIVE_OFFSET, IN_FLIGHT_OFFSET, MESSAGE_OFFSET, Runtime};
use crate::ssa::graph::{Unset, Variable};

/// Somewhere to jump, and how many clean-ups are still pending there.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) block: Block,
    pub(super) depth: u32,
    pub(super) nesting: Nesting,
}

enum Action {
    /// A `defer`'s block, with the traits that it inherits.
    Run(NodeId, KindSet),
    /// Frees the panic that a `catch` holds.
    Free(Value),
}

pub(super) struct Cleanup {
    action: Action,
    entry: Block,
    nesting: Nesting,
    selector: Variable,
    /// By selector value.
    exits: SmallVec<[Exit; 4]>,
}

/// Where a panic goes: a `catch`, or the top of the function.
#[derive(Clone, Copy)]
pub(super) struct Handler {
    landing: Exit,
    /// Null, except on the way to the landing.
    panic: Variable,
    is_try: bool,
    /// Whether the walk is in a `defer` that may be running on the way to the landing.
    may_be_unwinding: bool,
}

/// What a function that marks the thread's state as active found there, and puts back.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    was_active: Value,
    /// A function that cannot panic runs even while a panic is in flight, so it sets that panic aside.
    set_aside: Option<Value>,
}

impl Lowering<'_> {
    /// Jumps to `exit` by way of the clean-ups in between.
    #[inline]
    pub(super) fn leave(&mut self, exit: Exit) {
        let depth = self.scratch.cleanups.len();
        let Some(cleanup) = self.scratch.cleanups.last_mut().filter(|_| depth > exit.depth as usize) else {
            self.end_lifetimes_for_jump(exit.nesting);
            return self.jump(exit.block);
        };
        let choice = *self.scratch.selectors.entry((cleanup.entry, exit.block)).or_insert_with(|| {
            cleanup.exits.push(exit);
            cleanup.exits.len() as u32 - 1
        });
        let (entry, selector, nesting) = (cleanup.entry, cleanup.selector, cleanup.nesting);
        self.end_lifetimes_for_jump(nesting);
        let choice = self.constant(Ty::I32, choice.into());
        self.write(selector, choice);
        self.jump(entry);
    }

    pub(super) fn defer(&mut self, block: NodeId) {
        self.open_cleanup(Action::Run(block, self.inherited));
    }

    fn open_cleanup(&mut self, action: Action) {
        let (entry, selector) = (self.graph.add_block(), self.variables.declare(Ty::I32, Unset::Undefined));
        self.scratch.cleanups.push(Cleanup { action, entry, nesting: self.nesting, selector, exits: SmallVec::new() });
    }

    /// Lowers the clean-ups after the first `depth`, and goes on after them.
    #[inline]
    pub(super) fn close_cleanups(&mut self, depth: usize) {
        while self.scratch.cleanups.len() > depth {
            self.close_cleanup();
        }
    }

    fn close_cleanup(&mut self) {
        let after = Exit {
            block: self.graph.add_block(),
            depth: self.scratch.cleanups.len() as u32 - 1,
            nesting: self.nesting,
        };
        if self.block != Block::NONE {
            self.leave(after);
        }
        let cleanup = self.scratch.cleanups.pop().expect("an open clean-up");
        if self.resume_at(cleanup.entry) {
            match cleanup.action {
                Action::Free(panic) => _ = self.call_runtime(Runtime::Free, &[panic], &[]),
                Action::Run(block, inherited) => self.deferred_block(block, inherited),
            }
        }
        if self.block != Block::NONE {
            self.go_on(&cleanup);
        }
        self.resume_at(after.block);
    }

    fn deferred_block(&mut self, block: NodeId, inherited: KindSet) {
        let outer = (self.handler, std::mem::replace(&mut self.inherited, inherited));
        self.handler = self.handler.map(|handler| Handler { may_be_unwinding: true, ..handler });
        self.statement(block);
        (self.handler, self.inherited) = outer;
    }

    fn go_on(&mut self, cleanup: &Cleanup) {
        if let [only] = *cleanup.exits {
            return self.leave(only);
        }
        let (block, selector) = (self.block, self.read(cleanup.selector));
        let cases = Span { start: self.graph.cases.len() as u32, len: cleanup.exits.len() as u32 - 1 };
        (1..cleanup.exits.len()).for_each(|choice| self.graph.rows.cases.push(Case::new(choice as u64, choice)));
        self.end_block(Row::new(Op::Switch, Ty::VOID, [selector]).with_case_list(cases));
        for &exit in &cleanup.exits {
            self.block = self.graph.add_block();
            self.graph.add_edge(block, self.block);
            self.leave(exit);
        }
    }

    fn new_handler(&mut self, is_try: bool) -> Handler {
        let nesting = if is_try { self.nesting } else { Nesting::KEEPS_ALL };
        let landing = Exit { block: self.graph.add_block(), depth: self.scratch.cleanups.len() as u32, nesting };
        Handler { landing, panic: self.variables.declare(Ty::PTR, Unset::Zero), is_try, may_be_unwinding: false }
    }

    pub(super) fn try_catch(&mut self, body: NodeId, message: LocalId, recovery: NodeId) {
        if self.convention == Convention::Abort {
            return self.statement(body);
        }
        let (handler, null, join) = (self.new_handler(true), self.constant(Ty::PTR, 0), self.graph.add_block());
        self.write(handler.panic, null);
        let outer = self.handler.replace(handler);
        self.statement(body);
        self.jump(join);
        self.handler = outer;
        if self.resume_at(handler.landing.block) {
            let panic = self.read(handler.panic);
            self.scratch.homes[message.index()] = Home::Value(self.offset(panic, MESSAGE_OFFSET, Promises::IN_BOUNDS));
            self.show(message);
            self.open_cleanup(Action::Free(panic));
            self.statement(recovery);
            self.close_cleanup();
            self.jump(join);
        }
        self.resume_at(join);
    }

    #[inline]
    pub(super) fn is_checked(&self, node: NodeId) -> bool {
        !self.kinds(node).has(TraitKind::Unchecked)
    }

    /// Panics if `condition`, or any lane of it, is true.
    pub(super) fn panic_if(&mut self, condition: Value, node: NodeId, message: &str) {
        let condition = self.reduce(Op::Or, condition, Promises::empty());
        self.rarely(condition, |this| {
            let message = this.text(message.as_bytes());
            this.panic(node, message);
        });
    }

    /// Ends the block with a panic at `node`.
    pub(super) fn panic(&mut self, node: NodeId, message: Value) {
        self.at(node);
        let position = self.position(node);
        let position = self.text(position.as_bytes());
        let is_uncaught =
            |handler: Handler| !handler.is_try && self.scratch.cleanups.is_empty() && self.never_unwinds();
        if self.handler.is_none_or(is_uncaught) {
            return self.abort(position, message);
        }
        let panic = self.call_runtime(Runtime::NewPanic, &[position, message], &[]);
        self.unwind(panic);
    }

    fn never_unwinds(&self) -> bool {
        match self.convention {
            Convention::Boundary => self.plan.columns.is_outermost[self.item.index()],
            convention => convention != Convention::Flagged,
        }
    }

    pub(super) fn abort(&mut self, position: Value, message: Value) {
        self.call_runtime(Runtime::Abort, &[position, message], &[]);
        self.unreachable();
    }

    fn unwind(&mut self, panic: Value) {
        let handler = self.handler.expect("a function that unwinds has a handler");
        if handler.may_be_unwinding {
            let replaced = self.read(handler.panic);
            self.call_runtime(Runtime::Free, &[replaced], &[]);
        }
        self.write(handler.panic, panic);
        self.leave(handler.landing);
    }

    /// Whether a call of unknown code is followed by a test.
    pub(super) fn expects_foreign_panics(&self) -> bool {
        self.convention.returns_on_panic() || self.handler.is_some_and(|handler| handler.is_try)
    }

    /// Unwinds if a flagged call gave a panic.
    pub(super) fn test_result(&mut self, panic: Value) {
        let panicked = self.compare_constant(Predicate::NE, panic, 0);
        self.rarely(panicked, |this| this.unwind(panic));
    }

    /// Takes the panic that is in flight, if there is one, and unwinds.
    pub(super) fn test_state(&mut self) {
        let in_flight = self.state(IN_FLIGHT_OFFSET);
        let panic = self.load(in_flight, Ty::PTR);
        let panicked = self.compare_constant(Predicate::NE, panic, 0);
        self.rarely(panicked, |this| {
            this.store_constant(in_flight, Ty::PTR, 0);
            this.unwind(panic);
        });
    }

    fn state(&mut self, offset: i64) -> Memory {
        Memory::new(self.graph.floating(Row::address(self.plan.runtime(Runtime::State), offset)), 8, Sharing::Named)
    }

    fn store_constant(&mut self, memory: Memory, ty: Ty, bits: u128) {
        let value = self.constant(ty, bits);
        self.store(memory, value, false);
    }

    /// The part of a prologue that concerns panics.
    pub(super) fn enter_frame(&mut self) {
        if self.convention == Convention::Abort {
            return;
        }
        self.handler = Some(self.new_handler(false));
        let is_guarded = match self.convention {
            Convention::Plain => self.contains_panics() && !self.duties().contains(Duties::IS_SEALED),
            Convention::Flagged => self.abi.is_none(),
            _ => true,
        };
        if !is_guarded {
            return;
        }
        let (in_flight, active) = (self.state(IN_FLIGHT_OFFSET), self.state(ACTIVE_OFFSET));
        let (earlier, mut set_aside) = (self.load(in_flight, Ty::PTR), None);
        if self.convention == Convention::Boundary && !self.never_unwinds() {
            let is_skipped = self.compare_constant(Predicate::NE, earlier, 0);
            self.rarely(is_skipped, Self::return_zero);
        } else {
            self.store_constant(in_flight, Ty::PTR, 0);
            set_aside = Some(earlier);
        }
        self.guard = Some(Guard { was_active: self.load(active, Ty::I8), set_aside });
        self.store_constant(active, Ty::I8, 1);
    }

    /// Whether a function that lets no panic out may still see one come back from a call.
    fn contains_panics(&self) -> bool {
        let module = self.plan.module;
        let references = module.definition(self.item).into_iter().flat_map(|definition| definition.references.iter());
        let mut called = references.filter(|reference| reference.uses.contains(Uses::CALLED)).map(|callee| callee.item);
        self.inherited.has(TraitKind::NoPanic)
            && (self.contents.contains(Contents::TRY)
                || called.any(|callee| {
                    self.plan.convention(callee).returns_on_panic() && module.definition(callee).is_some()
                }))
    }

    /// The part of an epilogue that concerns panics.
    #[inline]
    pub(super) fn leave_frame(&mut self) {
        if let Some(Guard { was_active, set_aside }) = self.guard {
            let active = self.state(ACTIVE_OFFSET);
            self.store(active, was_active, false);
            if let Some(panic) = set_aside {
                let in_flight = self.state(IN_FLIGHT_OFFSET);
                self.store(in_flight, panic, false);
            }
        }
    }

    /// Fills the block that a panic reaches when the function does not catch it.
    pub(super) fn land_escaping_panic(&mut self) {
        let Some(handler) = self.handler.filter(|handler| self.resume_at(handler.landing.block)) else { return };
        let panic = self.read(handler.panic);
        if self.never_unwinds() {
            return self.report(panic);
        }
        if let (Convention::Boundary, Some(guard)) = (self.convention, self.guard) {
            let is_uncaught = self.compare_constant(Predicate::EQ, guard.was_active, 0);
            self.rarely(is_uncaught, |this| this.report(panic));
            let in_flight = self.state(IN_FLIGHT_OFFSET);
            self.store(in_flight, panic, false);
            return self.return_zero();
        }
        let start = self.scratch.operands.len();
        if let Some(abi) = &self.abi {
            for result in &abi.results.passings[..abi.results.passings.len() - 1] {
                self.scratch.operands.push(self.graph.undef(result.ty));
            }
        }
        self.scratch.operands.push(panic);
        self.return_operands(start);
    }

    fn report(&mut self, panic: Value) {
        let position = self.load(Memory::new(panic, 8, Sharing::Unknown), Ty::PTR);
        let message = self.offset(panic, MESSAGE_OFFSET, Promises::IN_BOUNDS);
        self.abort(position, message);
    }

    fn return_zero(&mut self) {
        let (abi, start) = (self.abi.clone().expect("a boundary is a function"), self.scratch.operands.len());
        if abi.result.form == Form::Memory {
            let memory = self.result_memory();
            self.clear(memory, abi.parameters.passings[0].size.into());
        }
        for result in &abi.results.passings {
            let zero = self.constant(result.ty, 0);
            self.scratch.operands.push(zero);
        }
        self.return_operands(start);
    }

    pub(super) fn position(&mut self, node: NodeId) -> String {
        let module = self.plan.module;
        if self.scratch.locations.is_empty() {
            self.scratch.locations.extend_from_slice(&crate::lower::plan::nearest_locations(module, self.item));
        }
        match module.locate(self.scratch.locations[node.index()], self.body.positions[node]) {
            Some(location) => location.to_string(),
            None => format!("{}::{}", module.name, &module.tables.names[module.head(self.item).name]),
        }
    }
}
