//! `try` and panics.
//!
//! A panic is one more way out of a block, through its clean-ups: it goes to the nearest handler, with its record in that
//! handler's variable.

use vct_ir::hir::tables::{Contents, LocalId, NodeId, Uses};
use vct_ir::support::table::Id;
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Op, Predicate, Promises, Row, Ty, Value};

use super::Lowering;
use super::cleanups::{Action, Exit};
use super::lifetimes::Nesting;
use super::places::{Home, Memory, Sharing};
use crate::lower::abi::{Convention, Form};
use crate::lower::plan::nearest_locations;
use crate::lower::plan::runtime::{ACTIVE_OFFSET, IN_FLIGHT_OFFSET, MESSAGE_OFFSET, Runtime};
use crate::ssa::form::{Unset, Variable};

/// Where a panic goes: a `catch`, or the top of the function.
#[derive(Clone, Copy)]
struct Handler {
    landing: Exit,
    /// Null, except on the way to the landing.
    panic: Variable,
    is_try: bool,
    /// Whether the walk is in a `defer` that may be running on the way to the landing.
    may_be_unwinding: bool,
}

/// What a function that marks the thread's state as active found there, and puts back.
#[derive(Clone, Copy)]
struct Guard {
    was_active: Value,
    /// A function that cannot panic runs even while a panic is in flight, so it sets that panic aside.
    set_aside: Option<Value>,
}

/// What becomes of a panic at the point that the walk has reached.
pub(super) struct Unwinding {
    convention: Convention,
    handler: Option<Handler>,
    guard: Option<Guard>,
}

impl Unwinding {
    pub(super) fn new(convention: Convention) -> Unwinding {
        Unwinding { convention, handler: None, guard: None }
    }

    /// How a panic leaves the function.
    #[inline]
    pub(super) fn convention(&self) -> Convention {
        self.convention
    }
}

impl Lowering<'_> {
    /// Lowers code that also runs on a panic's way to its handler.
    pub(super) fn perhaps_unwinding(&mut self, lower: impl FnOnce(&mut Self)) {
        let outer = self.unwinding.handler;
        self.unwinding.handler = outer.map(|handler| Handler { may_be_unwinding: true, ..handler });
        lower(self);
        self.unwinding.handler = outer;
    }

    fn new_handler(&mut self, is_try: bool) -> Handler {
        let here = self.new_exit();
        let landing = if is_try { here } else { Exit { nesting: Nesting::KEEPS_ALL, ..here } };
        Handler { landing, panic: self.variables.declare(Ty::PTR, Unset::Zero), is_try, may_be_unwinding: false }
    }

    pub(super) fn try_catch(&mut self, body: NodeId, message: LocalId, recovery: NodeId) {
        if self.unwinding.convention == Convention::Abort {
            return self.statement(body);
        }
        let (handler, null, join) = (self.new_handler(true), self.constant(Ty::PTR, 0), self.graph.add_block());
        self.write(handler.panic, null);
        let outer = self.unwinding.handler.replace(handler);
        self.statement(body);
        self.jump(join);
        self.unwinding.handler = outer;
        if self.resume_at(handler.landing.block) {
            let panic = self.read(handler.panic);
            self.homes[message] = Home::Value(self.offset(panic, MESSAGE_OFFSET, Promises::IN_BOUNDS));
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
        let is_uncaught = |handler: Handler| !handler.is_try && self.cleanups.is_empty() && self.never_unwinds();
        if self.unwinding.handler.is_none_or(is_uncaught) {
            return self.abort(position, message);
        }
        let panic = self.call_runtime(Runtime::NewPanic, &[position, message], &[]);
        self.unwind(panic);
    }

    fn never_unwinds(&self) -> bool {
        match self.unwinding.convention {
            Convention::Boundary => self.plan.columns.is_outermost[self.item.index()],
            convention => convention != Convention::Flagged,
        }
    }

    pub(super) fn abort(&mut self, position: Value, message: Value) {
        self.call_runtime(Runtime::Abort, &[position, message], &[]);
        self.unreachable();
    }

    fn unwind(&mut self, panic: Value) {
        let handler = self.unwinding.handler.expect("a function that unwinds has a handler");
        if handler.may_be_unwinding {
            let replaced = self.read(handler.panic);
            self.call_runtime(Runtime::Free, &[replaced], &[]);
        }
        self.write(handler.panic, panic);
        self.leave(handler.landing);
    }

    /// Whether a call of unknown code is followed by a test.
    pub(super) fn expects_foreign_panics(&self) -> bool {
        self.unwinding.convention.returns_on_panic() || self.unwinding.handler.is_some_and(|handler| handler.is_try)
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
        if self.unwinding.convention == Convention::Abort {
            return;
        }
        self.unwinding.handler = Some(self.new_handler(false));
        let is_guarded = match self.unwinding.convention {
            Convention::Plain => self.contains_panics() && !self.leaves_panic_state_alone(),
            Convention::Flagged => self.returns.abi().is_none(),
            _ => true,
        };
        if !is_guarded {
            return;
        }
        let (in_flight, active) = (self.state(IN_FLIGHT_OFFSET), self.state(ACTIVE_OFFSET));
        let (earlier, mut set_aside) = (self.load(in_flight, Ty::PTR), None);
        if self.unwinding.convention == Convention::Boundary && !self.never_unwinds() {
            let is_skipped = self.compare_constant(Predicate::NE, earlier, 0);
            self.rarely(is_skipped, Self::return_zero);
        } else {
            self.store_constant(in_flight, Ty::PTR, 0);
            set_aside = Some(earlier);
        }
        self.unwinding.guard = Some(Guard { was_active: self.load(active, Ty::I8), set_aside });
        self.store_constant(active, Ty::I8, 1);
    }

    /// Whether a function that lets no panic out may still see one come back from a call.
    fn contains_panics(&self) -> bool {
        let module = self.plan.module;
        let references = module.definition(self.item).into_iter().flat_map(|definition| definition.references.iter());
        let mut called = references.filter(|reference| reference.uses.contains(Uses::CALLED)).map(|callee| callee.item);
        self.traits.inherited().has(TraitKind::NoPanic)
            && (self.contents.contains(Contents::TRY)
                || called.any(|callee| {
                    self.plan.convention(callee).returns_on_panic() && module.definition(callee).is_some()
                }))
    }

    /// The part of an epilogue that concerns panics.
    #[inline]
    pub(super) fn leave_frame(&mut self) {
        if let Some(Guard { was_active, set_aside }) = self.unwinding.guard {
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
        let Some(handler) = self.unwinding.handler.filter(|handler| self.resume_at(handler.landing.block)) else {
            return;
        };
        let panic = self.read(handler.panic);
        if self.never_unwinds() {
            return self.report(panic);
        }
        if let (Convention::Boundary, Some(guard)) = (self.unwinding.convention, self.unwinding.guard) {
            let is_uncaught = self.compare_constant(Predicate::EQ, guard.was_active, 0);
            self.rarely(is_uncaught, |this| this.report(panic));
            let in_flight = self.state(IN_FLIGHT_OFFSET);
            self.store(in_flight, panic, false);
            return self.return_zero();
        }
        let start = self.scratch.operands.len();
        if let Some(abi) = self.returns.abi() {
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
        let (abi, start) =
            (self.returns.abi().cloned().expect("a boundary is a function"), self.scratch.operands.len());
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
            self.scratch.locations = nearest_locations(module, self.item);
        }
        match module.locate(self.scratch.locations[node.index()], self.body.positions[node]) {
            Some(location) => location.to_string(),
            None => format!("{}::{}", module.name, &module.tables.names[module.head(self.item).name]),
        }
    }
}
