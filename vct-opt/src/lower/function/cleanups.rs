//! `defer`, and whatever else must run on each way out of a block.
//!
//! A clean-up is lowered once, when its block closes. Each way out of the block sets the clean-up's selector and jumps
//! to it, and after it a switch on the selector sends control on, perhaps to the next clean-up.

use smallvec::SmallVec;
use vct_ir::hir::tables::{KindSet, NodeId};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Map, Span, new_map};
use vct_ir::vir::{Block, Case, Op, Row, Ty, Value};

use super::Lowering;
use super::lifetimes::Nesting;
use crate::ssa::form::{Unset, Variable};

/// Somewhere to jump, and how many clean-ups are still pending there.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) block: Block,
    pub(super) depth: u32,
    pub(super) nesting: Nesting,
}

pub(super) enum Action {
    /// A `defer`'s block, with the traits that it inherits.
    Run(NodeId, KindSet),
    /// Frees the panic that a `catch` holds, whose payload is alive until then.
    Free(Value, Option<Value>),
}

struct Cleanup {
    action: Action,
    entry: Block,
    nesting: Nesting,
    selector: Variable,
    /// By selector value.
    exits: SmallVec<[Exit; 4]>,
}

/// The clean-ups whose blocks are still open.
pub(super) struct Cleanups {
    /// Innermost last.
    pending: Vec<Cleanup>,
    /// From a clean-up's entry and a block beyond it, to the selector value that leads there.
    selectors: Map<(Block, Block), u32>,
}

impl Cleanups {
    pub(super) fn new(arena: &Arena) -> Cleanups {
        Cleanups { pending: Vec::new(), selectors: new_map(arena) }
    }

    pub(super) fn reset(&mut self) {
        self.pending.clear();
        self.selectors.clear();
    }

    #[inline]
    pub(super) fn depth(&self) -> u32 {
        self.pending.len() as u32
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }
}

impl Lowering<'_> {
    /// A new block, where the clean-ups and the lifetimes of this point still hold.
    pub(super) fn new_exit(&mut self) -> Exit {
        Exit { block: self.graph.add_block(), depth: self.cleanups.depth(), nesting: self.lifetimes.nesting() }
    }

    /// Jumps to `exit` by way of the clean-ups in between.
    #[inline]
    pub(super) fn leave(&mut self, exit: Exit) {
        let depth = self.cleanups.depth();
        let Some(cleanup) = self.cleanups.pending.last_mut().filter(|_| depth > exit.depth) else {
            self.end_lifetimes_for_jump(exit.nesting);
            return self.jump(exit.block);
        };
        let choice = *self.cleanups.selectors.entry((cleanup.entry, exit.block)).or_insert_with(|| {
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
        self.open_cleanup(Action::Run(block, self.traits.inherited()));
    }

    pub(super) fn open_cleanup(&mut self, action: Action) {
        let (entry, selector) = (self.graph.add_block(), self.variables.declare(Ty::I32, Unset::Undefined));
        self.cleanups.pending.push(Cleanup {
            action,
            entry,
            nesting: self.lifetimes.nesting(),
            selector,
            exits: SmallVec::new(),
        });
    }

    /// Lowers the clean-ups after the first `depth`, and goes on after them.
    #[inline]
    pub(super) fn close_cleanups(&mut self, depth: u32) {
        while self.cleanups.depth() > depth {
            self.close_cleanup();
        }
    }

    pub(super) fn close_cleanup(&mut self) {
        let after = Exit { depth: self.cleanups.depth() - 1, ..self.new_exit() };
        if self.block != Block::NONE {
            self.leave(after);
        }
        let cleanup = self.cleanups.pending.pop().expect("an open clean-up");
        if self.resume_at(cleanup.entry) {
            match cleanup.action {
                Action::Free(panic, payload) => self.free_panic(panic, payload),
                Action::Run(block, inherited) => {
                    self.perhaps_unwinding(|this| this.inheriting(inherited, |this| this.statement(block)));
                }
            }
        }
        if self.block != Block::NONE {
            self.go_on(&cleanup);
        }
        self.resume_at(after.block);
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
}
