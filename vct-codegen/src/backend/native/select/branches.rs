//! Ends blocks, and makes their edges.

use smallvec::SmallVec;
use vct_ir::support::table::{Id, Span};
use vct_ir::vir::{self, Op, Ty, Value};

use super::{Junction, Selector};
use crate::backend::native::code::{Block, BlockId, Edge, Inst, Role, Size, Virtual};
use crate::backend::native::table::span;

/// How deep a tree of `and` and `or` is taken apart into branches.
const DEEPEST_SPLIT: u32 = 4;

/// Where an edge goes, with what, and how often.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub block: BlockId,
    pub arguments: Span,
    pub frequency: f32,
}

impl Target {
    pub fn taken(self, frequency: f32) -> Target {
        Target { frequency, ..self }
    }
}

impl Selector<'_> {
    /// `last` is the block's terminator, or the tail call that stands for it.
    pub(super) fn terminator(&mut self, block: vir::Block, last: Value) {
        let (body, row) = (self.body, self.body.row(last));
        let targets: SmallVec<[Target; 2]> = match row.op() {
            Op::Call => return self.tail_call(last),
            _ => (0..body.successors(block).len()).map(|index| self.target(block, index)).collect(),
        };
        match row.op() {
            Op::Jump => self.jump(targets[0]),
            Op::Branch => self.branch(row.operand(0), [targets[0], targets[1]], 0),
            Op::Switch => self.switch(block, last, &targets),
            Op::IndirectJump => {
                self.code.labels.extend(targets.iter().map(|target| target.block));
                let jump = self.rules.dispatch_to(self, row.operand(0));
                self.end_block(jump, &targets);
            }
            Op::Return => self.leave(body.operands(last)),
            _ => self.end_block(self.rules.stop(), &[]),
        }
    }

    fn target(&mut self, block: vir::Block, index: usize) -> Target {
        let (body, link, start) = (self.body, self.body.successors(block)[index], self.code.lists.len());
        for phi in body.phis(link.block) {
            if self.uses(phi) > 0 {
                let argument = self.register(body.operands(phi)[link.index as usize]);
                self.code.lists.push(argument);
            }
        }
        let (arguments, frequency) = (span(start, self.code.lists.len()), self.flow.edge(body, block, index).frequency);
        Target { block: BlockId::new(link.block.index()), arguments, frequency }
    }

    pub(super) fn end_block(&mut self, terminator: Inst<Virtual>, targets: &[Target]) {
        let (from, start) = (self.draft, self.code.edges.len());
        for &Target { block: to, arguments, frequency } in targets {
            self.code.edges.push(Edge { from, to, arguments, frequency });
        }
        self.scratch.drafts[from].edges = span(start, self.code.edges.len());
        self.emit(terminator);
    }

    /// A block that goes on with the work of the current one's terminator.
    pub(super) fn new_block(&mut self, frequency: f32) -> Target {
        let draft = Block { frequency, parameters: Span::default(), ..self.scratch.drafts[self.draft] };
        Target { block: self.scratch.drafts.push(draft), arguments: Span::default(), frequency }
    }

    pub(super) fn jump(&mut self, target: Target) {
        self.end_block(Inst::new(Role::Jump, Size::Bits64), &[target]);
    }

    fn branch(&mut self, bit: Value, [then, otherwise]: [Target; 2], depth: u32) {
        let (body, row) = (self.body, self.body.row(bit));
        let is_own = depth < DEEPEST_SPLIT && row.op().is_placed() && self.uses(bit) == 1 && self.is_in_block(bit);
        if is_own && row.op() == Op::Xor && body.constant(row.operand(1)) == Some(1) {
            return self.branch(row.operand(0), [otherwise, then], depth + 1);
        }
        let Some(Junction { first, second, goes_on }) = self.junction_of(row).filter(|_| is_own) else {
            debug_assert!(row.ty() == Ty::BOOL);
            let branch = self.rules.branch_on(self, bit);
            return self.end_block(branch, &[then, otherwise]);
        };
        let (late, early) = if goes_on { (then, otherwise) } else { (otherwise, then) };
        let early = early.taken(early.frequency / 2.0);
        let middle = self.new_block(late.frequency + early.frequency);
        let in_order = |goes_on_to| if goes_on { [goes_on_to, early] } else { [early, goes_on_to] };
        self.branch(first, in_order(middle), depth + 1);
        self.start_block(middle.block);
        self.branch(second, in_order(late), depth + 1);
    }
}
