//! Builds the statements of a function from the places of its blocks.
//!
//! Each list of statements is built knowing which block control would reach by running off its end, by `break` and by
//! `continue`. Only nesting recurses, and that is capped: past the cap, blocks follow each other and are joined by `goto`.

use vct_ir::support::table::{Id, Span, descend, sort};
use vct_ir::vir::{Block, Op, Value};

use super::DEEPEST_NESTING;
use super::copies::Copies;
use super::edges::{Action, Edge};
use super::statement::{Kind, Statement, StatementId};
use crate::backend::c::function::Function;

/// Where control goes from some point without a `goto`. Any of the blocks may be `NONE`.
#[derive(Clone, Copy)]
struct Context {
    next: Block,
    on_break: Block,
    on_continue: Block,
    depth: u32,
}

impl Context {
    fn nested(self) -> Context {
        Context { depth: self.depth + 1, ..self }
    }
}

/// What leads to an arm of a `switch`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Default,
    Case(u64),
    Unnamed,
}

#[derive(Clone, Copy, Default)]
struct Target {
    has_goto: bool,
    /// Whether it starts the next round of a loop whose body is being built.
    is_next_round: bool,
    has_continue: bool,
    has_distant_continue: bool,
}

#[derive(Default)]
pub(in crate::backend::c) struct Tree {
    pub statements: Vec<Statement>,
    pub case_values: Vec<u64>,
    pub(super) copies: Copies,
    /// The statements of the unfinished lists, innermost last.
    open: Vec<Statement>,
    /// The blocks that those lists are still to get, next one last.
    pending: Vec<Block>,
    /// By block.
    targets: Vec<Target>,
}

impl std::ops::Index<StatementId> for Tree {
    type Output = Statement;

    fn index(&self, id: StatementId) -> &Statement {
        &self.statements[id.index()]
    }
}

impl Tree {
    pub(super) fn push(&mut self, kind: Kind, row: Value) {
        self.open.push(Statement { kind, row });
    }

    fn close(&mut self, start: usize) -> Span {
        let span = Span { start: self.statements.len() as u32, len: (self.open.len() - start) as u32 };
        self.statements.extend(self.open.drain(start..));
        span
    }

    pub(in crate::backend::c) fn has_goto(&self, block: Block) -> bool {
        self.targets[block.index()].has_goto
    }

    /// The only statement of a list.
    pub(in crate::backend::c) fn only(&self, list: Span) -> Option<Statement> {
        (list.len == 1).then(|| self.statements[list.start as usize])
    }
}

impl Function<'_> {
    pub(in crate::backend::c) fn build_tree(&mut self) -> Span {
        let (body, tree) = (self.body, &mut self.scratch.tree);
        tree.statements.clear();
        tree.case_values.clear();
        tree.targets.clear();
        tree.targets.resize(body.blocks.len(), Target::default());
        self.labels.iter().for_each(|label| tree.targets[label.block.index()].has_goto = true);
        for parameter in body.floating().filter(|&value| body.op(value) == Op::Parameter) {
            if !self.is_used_as_passed(parameter) {
                self.scratch.tree.push(Kind::Row, parameter);
            }
        }
        self.queue(self.scratch.layout.last_tail.unwrap_or(Block::NONE));
        self.scratch.tree.pending.push(Block::ENTRY);
        self.sequence(0, Context { next: Block::NONE, on_break: Block::NONE, on_continue: Block::NONE, depth: 0 });
        self.scratch.tree.close(0)
    }

    fn queue(&mut self, mut last: Block) {
        while last != Block::NONE {
            self.scratch.tree.pending.push(last);
            last = self.scratch.layout.places[last.index()].previous;
        }
    }

    /// The context of a statement in the list whose pending blocks start at `base`.
    fn before_pending(&self, base: usize, context: Context) -> Context {
        Context { next: self.scratch.tree.pending[base..].last().copied().unwrap_or(context.next), ..context }
    }

    /// Adds the pending blocks from `base` on. Returns whether control may run off the end.
    fn sequence(&mut self, base: usize, context: Context) -> bool {
        let mut runs_on = true;
        while self.scratch.tree.pending.len() > base
            && let Some(block) = self.scratch.tree.pending.pop()
        {
            let is_header = self.scratch.layout.loops[block].innermost == block;
            let is_loop = is_header && context.depth < DEEPEST_NESTING;
            let has_retreats = self.scratch.edges.nodes[block.index()].retreats > 0;
            if self.scratch.tree.has_goto(block) || has_retreats && !is_loop || self.is_tangled {
                self.scratch.tree.push(Kind::Label(block), Value::from_word(self.body.blocks[block].rows.start));
            }
            let place = self.scratch.layout.places[block.index()];
            self.queue(place.last_exit);
            runs_on = if is_loop {
                descend(|| self.repeat(block, self.before_pending(base, context)))
            } else {
                self.scratch.tree.pending.extend(place.step.some());
                self.block(block, base, context)
            };
        }
        runs_on
    }

    fn block(&mut self, block: Block, base: usize, context: Context) -> bool {
        let (body, exit) = (self.body, self.body.terminator(block));
        self.note_effects(block);
        self.queue(self.scratch.layout.places[block.index()].last_follower);
        if !self.add_rows(block) {
            return false;
        }
        let context = self.before_pending(base, context);
        match (body.op(exit), self.scratch.edges.from(body, block)) {
            (Op::Jump, &[edge]) => self.follow(edge, exit, context),
            (Op::Branch, &[yes, no]) => descend(|| self.branch(block, [yes, no], context)),
            (Op::Switch, _) => descend(|| self.switch(block, context)),
            _ => {
                self.scratch.tree.push(Kind::Row, exit);
                false
            }
        }
    }

    /// Returns whether control reaches the terminator.
    fn add_rows(&mut self, block: Block) -> bool {
        let (mut open, mut goes_on) = (std::mem::take(&mut self.scratch.tree.open), true);
        for row in self.statement_rows(block) {
            open.push(Statement { kind: Kind::Row, row });
            let ends_block = self.body.op(self.body.terminator(block)) == Op::Unreachable && self.never_returns(row);
            if ends_block || self.body.heads[row].is_handover() {
                goes_on = false;
                break;
            }
        }
        self.scratch.tree.open = open;
        goes_on
    }

    fn is_inline(&self, edge: Edge, exit: Value) -> bool {
        edge.action != Action::Returns
            && edge.link.block > self.scratch.folds[exit].block
            && self.scratch.layout.places[edge.link.block.index()].is_inline
    }

    /// Goes along an edge, whose target becomes pending if it is inline. Returns whether control runs on.
    fn follow(&mut self, edge: Edge, exit: Value, context: Context) -> bool {
        let (body, target) = (self.body, edge.link.block);
        match edge.action {
            Action::Nothing => {}
            Action::Copies => self.copy_to_phis(edge.link, exit),
            Action::Returns => {
                let phi = body.operands(body.terminator(target))[0];
                self.scratch.tree.push(Kind::Return(body.operands(phi)[edge.link.index as usize]), exit);
                return false;
            }
        }
        let is_inline = self.is_inline(edge, exit);
        self.scratch.tree.pending.extend(is_inline.then_some(target));
        if (is_inline || target == context.next) && !self.is_stepped_to(exit) {
            return true;
        }
        let (tree, end) = (&mut self.scratch.tree, body.terminator(target));
        let state = &mut tree.targets[target.index()];
        let only_returns = !self.scratch.edges.nodes[target.index()].has_statements
            && body.op(end) == Op::Return
            && body.operands(end).iter().all(|&result| body.op(result) == Op::Const)
            && self.module.debug.is_none();
        let (kind, row) = if target == context.on_break {
            (Kind::Break, exit)
        } else if target == context.on_continue {
            state.has_continue = true;
            (Kind::Continue, exit)
        } else if state.is_next_round {
            state.has_distant_continue = true;
            (Kind::GotoNextRound(target), exit)
        } else if only_returns {
            (Kind::Row, end)
        } else {
            state.has_goto = true;
            (Kind::Goto(target), exit)
        };
        tree.push(kind, row);
        false
    }

    /// A list of its own for an edge, and whether control runs off its end.
    fn arm(&mut self, edge: Edge, exit: Value, context: Context) -> (Span, bool) {
        let (start, base) = (self.scratch.tree.open.len(), self.scratch.tree.pending.len());
        let mut runs_on = self.follow(edge, exit, context);
        if self.scratch.tree.pending.len() > base {
            if context.depth < DEEPEST_NESTING {
                runs_on = self.sequence(base, context.nested());
            } else if std::mem::take(&mut runs_on) {
                // The target stays pending, for the list around this one.
                self.scratch.tree.targets[edge.link.block.index()].has_goto = true;
                self.scratch.tree.push(Kind::Goto(edge.link.block), exit);
            }
        }
        (self.scratch.tree.close(start), runs_on)
    }

    /// Past the cap, the arms of a statement may put other blocks between it and what was to come next.
    fn for_arms(context: Context) -> Context {
        Context { next: if context.depth < DEEPEST_NESTING { context.next } else { Block::NONE }, ..context }
    }

    fn branch(&mut self, block: Block, edges: [Edge; 2], context: Context) -> bool {
        let (exit, context) = (self.body.terminator(block), Self::for_arms(context));
        // Running on into a tail would nest all that follows each of a row of checks in an `else`.
        let is_tail = |block: Block| self.scratch.edges.nodes.get(block.index()).is_some_and(|node| node.is_tail);
        let early = Context {
            next: if is_tail(context.next) && !is_tail(block) { Block::NONE } else { context.next },
            ..context
        };
        // An arm that does not run on comes first, so that the other needs no `else`.
        let rank = |edge: Edge| match self.scratch.layout.places[edge.link.block.index()] {
            place if self.is_inline(edge, exit) => {
                (1 + u8::from(place.is_open) + u8::from(!is_tail(edge.link.block)), place.weight)
            }
            _ if edge.link.block == early.next => (4, u32::from(edge.action == Action::Nothing)),
            _ => (0, 0),
        };
        let first = usize::from(rank(edges[1]) < rank(edges[0]));
        let mut test = self.scratch.edges.nodes[block.index()].test.negated_if(first == 1);
        let (mut then, runs_on) = self.arm(edges[first], exit, early);
        if !runs_on {
            self.scratch.tree.push(Kind::If { test, then, otherwise: Span::default() }, exit);
            return self.follow(edges[1 - first], exit, context);
        }
        let (mut otherwise, _) = self.arm(edges[1 - first], exit, context);
        let is_chain = matches!(self.scratch.tree.only(otherwise), Some(Statement { kind: Kind::If { .. }, .. }));
        if otherwise.len > 0 && (then.len == 0 || first == 1 && !is_chain) {
            (test, then, otherwise) = (test.negated_if(true), otherwise, then);
        }
        self.scratch.tree.push(Kind::If { test, then, otherwise }, exit);
        true
    }

    fn switch(&mut self, block: Block, context: Context) -> bool {
        let (body, exit, context) = (self.body, self.body.terminator(block), Self::for_arms(context));
        let context = Context { on_break: context.next, ..context };
        let edges = self.scratch.edges.from(body, block).to_vec();
        // Plain edges to one block are one arm. A successor that no case names still needs a place.
        let label = |successor: usize, label: Label| {
            let Edge { link, action } = edges[successor];
            ((link.block, if action == Action::Nothing { 0 } else { successor + 1 }), label, successor)
        };
        let cases = body.cases_of(exit).iter().map(|case| label(case.successor as usize, Label::Case(case.value())));
        let unnamed =
            (0..edges.len()).map(|index| label(index, if index == 0 { Label::Default } else { Label::Unnamed }));
        let mut labels: Vec<_> = cases.chain(unnamed).collect();
        sort(&mut labels);
        let arms: Vec<_> = labels.chunk_by(|one, other| one.0 == other.0).collect();
        let mut order: Vec<_> =
            arms.iter().enumerate().map(|(index, arm)| (arm[0].1 == Label::Default, arm[0].1, index)).collect();
        sort(&mut order);
        let start = self.scratch.tree.open.len();
        for (is_default, _, index) in order {
            let (arm, edge) = (arms[index], edges[arms[index][0].2]);
            if is_default && edge.action == Action::Nothing && edge.link.block == context.next {
                continue;
            }
            let (mut list, needs_break) = self.arm(edge, exit, context);
            let tree = &mut self.scratch.tree;
            // The list is the last that was closed.
            tree.statements.extend(needs_break.then_some(Statement { kind: Kind::Break, row: Value::NONE }));
            list.len += u32::from(needs_break);
            let first = tree.case_values.len() as u32;
            let value = |label| if let Label::Case(value) = label { Some(value) } else { None };
            tree.case_values.extend(arm.iter().filter_map(|label| value(label.1)).filter(|_| !is_default));
            let values = Span { start: first, len: tree.case_values.len() as u32 - first };
            tree.push(Kind::Case { values, is_default, body: list }, exit);
        }
        let cases = self.scratch.tree.close(start);
        self.scratch.tree.push(Kind::Switch { cases }, exit);
        context.next != Block::NONE
    }

    fn repeat(&mut self, header: Block, context: Context) -> bool {
        let (start, base) = (self.scratch.tree.open.len(), self.scratch.tree.pending.len());
        let step_block = self.scratch.layout.places[header.index()].step.some();
        if let Some(step) = step_block {
            self.add_rows(step);
        }
        let (step, round) = (self.scratch.tree.close(start), step_block.unwrap_or(header));
        let inside = Context { next: round, on_break: context.next, on_continue: round, ..context.nested() };
        self.scratch.tree.targets[round.index()].is_next_round = true;
        self.block(header, base, inside);
        self.sequence(base, inside);
        let row = Value::from_word(self.body.blocks[header].rows.start);
        let tree = &mut self.scratch.tree;
        tree.targets[round.index()].is_next_round = false;
        let Target { has_continue, has_distant_continue, .. } = tree.targets[round.index()];
        if has_distant_continue {
            tree.push(Kind::NextRound(round), Value::NONE);
        }
        let mut body = tree.close(start);

        // `for (;;) { if (a) break; ... }` becomes `while (!a) { ... }`, and likewise at the end.
        let (tree, this) = (&self.scratch.tree, self.scratch.layout.loops[header]);
        let counted_test = |statement: Option<&Statement>| match statement?.kind {
            Kind::If { test, then, otherwise }
                if otherwise.len == 0 && matches!(tree.only(then)?.kind, Kind::Break) =>
            {
                Some(test.negated_if(true)).filter(|&test| self.counts_down(header, test))
            }
            _ => None,
        };
        let statements = &tree.statements[body.range()];
        let (first, last) =
            (counted_test(statements.first()), counted_test(statements.last()).filter(|_| !has_continue));
        let may_test = self.module.debug.is_none() && (this.writes || !this.may_stall);
        let test = first.or(last.filter(|_| step.len == 0)).filter(|_| may_test);
        if test.is_some() {
            body = Span { start: body.start + u32::from(first.is_some()), len: body.len - 1 };
        }
        if let Some(outer) = self.scratch.layout.loops.members.get_mut(this.outer.index()) {
            outer.writes |= this.writes;
            outer.may_stall |= this.may_stall || first.or(last).is_none();
        }
        let is_tested_last = test.is_some() && first.is_none();
        self.scratch.tree.push(Kind::Loop { test, is_tested_last, step, body }, row);
        context.next != Block::NONE
    }
}
