//! Writes the copies of a loop's body.
//!
//! A `continue` becomes a `break` out of a block expression around its copy, and a `break` one out of a block
//! expression around them all. Each copy is a block, so its `defer`s run when they did.

use vct_ir::hir::tables::{LabelId, LabelRow, LocalId, LocalKind, LocalRow, NodeId, TypeId, TypeKind, View};
use vct_ir::hir::{BinaryOp, UnaryOp};

use super::Unroller;
use super::shape::{Header, Loop};
use crate::hir::copy::Copy;
use crate::hir::interval::Interval;
use crate::hir::requests::Site;

impl<'a> Unroller<'a> {
    pub(super) fn unroll_fully(&mut self, shape: &Loop, trips: u128) {
        let mut writer = Writer::new(self, shape);
        let mut statements = Vec::new();
        for trip in 0..trips {
            match shape.header {
                Header::For { counter, low, .. } => {
                    let first =
                        writer.unroller.known.wrapped_value(writer.unroller.body, low).expect("the trips are known");
                    let value =
                        writer.number(first.wrapping_add_unsigned(trip), writer.unroller.body.locals[counter].ty);
                    statements.push(writer.counted_iteration(counter, value));
                }
                Header::While { step, .. } => {
                    statements.push(writer.iteration(Copy::default()));
                    statements.extend(step.map(|step| writer.copy(step, Copy::default())));
                }
            }
        }
        writer.finish(statements);
    }

    pub(super) fn unroll_partly(&mut self, shape: &Loop, factor: u128) -> Result<(), &'static str> {
        let mut writer = Writer::new(self, shape);
        let statements = match shape.header {
            Header::For { counter, low, high } => writer.groups_of(factor, counter, [low, high])?,
            Header::While { condition, step } => vec![writer.repeated_while(factor, condition, step)],
        };
        writer.finish(statements);
        Ok(())
    }
}

struct Writer<'w, 'a> {
    unroller: &'w mut Unroller<'a>,
    shape: &'w Loop,
    /// What a `break` leaves, if there is one.
    done: Option<LabelId>,
}

impl<'w, 'a> Writer<'w, 'a> {
    fn new(unroller: &'w mut Unroller<'a>, shape: &'w Loop) -> Self {
        let mut writer = Writer { unroller, shape, done: None };
        writer.done = (!shape.breaks.is_empty()).then(|| writer.label("done"));
        writer
    }

    /// Puts the statements in the loop's place.
    fn finish(mut self, mut statements: Vec<NodeId>) {
        if let Some(done) = self.done {
            statements = vec![self.breakable(done, statements)];
        }
        self.unroller.body.replace(self.shape.node, View::Block(&statements));
    }

    /// `for (i in low..high) body` becomes a loop that runs `factor` copies with no test between them, and a `for` over
    /// what is left. The distance to the end is unsigned, so nothing overflows.
    fn groups_of(
        &mut self,
        factor: u128,
        counter: LocalId,
        [low, high]: [NodeId; 2],
    ) -> Result<Vec<NodeId>, &'static str> {
        let ty = self.unroller.body.locals[counter].ty;
        let unsigned = match self.unroller.tables.types.kind(ty) {
            TypeKind::Integer { bits, .. } if factor.ilog2() < bits => TypeId::integer(false, bits),
            _ => return Err("the count does not fit the counter's type"),
        };
        let (next, end) = (self.local("next", ty, LocalKind::Var), self.local("end", ty, LocalKind::Let));
        let mut group = Vec::new();
        for offset in 0..factor {
            let value = self.plus(next, offset);
            group.push(self.counted_iteration(counter, value));
        }
        let (place, value) = (self.read(next), self.plus(next, factor));
        group.push(self.statement(View::Assign { place, value }));
        let group = self.statement(View::Block(&group));

        let [from, to, again_from, again_to] = [next, end, next, end].map(|local| self.read(local));
        let has_any = self.push(View::Binary(BinaryOp::Less, from, to), TypeId::BOOL);
        let distance = self.push(View::Binary(BinaryOp::Subtract, again_to, again_from), ty);
        let (distance, wanted) =
            (self.push(View::Cast(distance), unsigned), self.push(View::Literal(factor), unsigned));
        let has_enough = self.push(View::Binary(BinaryOp::GreaterEqual, distance, wanted), TypeId::BOOL);
        let condition = self.push(View::Binary(BinaryOp::And, has_any, has_enough), TypeId::BOOL);

        let (rest, copy) = self.fresh_counter(counter);
        let (from, to, iteration) = (self.read(next), self.read(end), self.iteration(copy));
        let iteration = self.statement(View::Block(&[iteration]));
        Ok([
            View::Declare { local: next, value: Some(low) },
            View::Declare { local: end, value: Some(high) },
            View::While { condition, body: group, step: None },
            View::For { counter: rest, low: from, high: to, body: iteration },
        ]
        .map(|view| self.statement(view))
        .to_vec())
    }

    /// `while (c) { body; step; if (!c) { break; } body; step; .. }`
    fn repeated_while(&mut self, factor: u128, condition: NodeId, step: Option<NodeId>) -> NodeId {
        let mut statements = Vec::new();
        for index in 0..factor {
            if index > 0 {
                let holds = self.copy(condition, Copy::default());
                let condition = self.push(View::Unary(UnaryOp::Not, holds), TypeId::BOOL);
                let leave = self.statement(View::Break { label: None, value: None });
                let then = self.statement(View::Block(&[leave]));
                statements.push(self.statement(View::If { condition, then, otherwise: None }));
            }
            statements.push(self.iteration(Copy::default()));
            statements.extend(step.map(|step| self.copy(step, Copy::default())));
        }
        let body = self.statement(View::Block(&statements));
        self.statement(View::While { condition, body, step: None })
    }

    fn fresh_counter(&mut self, counter: LocalId) -> (LocalId, Copy) {
        let (locals, mut copy) = (&mut self.unroller.body.locals, Copy::default());
        let fresh = locals.push(locals[counter]);
        copy.locals.insert(counter, fresh);
        (fresh, copy)
    }

    /// `{ let counter = value; body }`
    fn counted_iteration(&mut self, counter: LocalId, value: NodeId) -> NodeId {
        let (local, copy) = self.fresh_counter(counter);
        let statements = [self.statement(View::Declare { local, value: Some(value) }), self.iteration(copy)];
        self.statement(View::Block(&statements))
    }

    fn iteration(&mut self, mut copy: Copy) -> NodeId {
        if self.shape.continues.is_empty() {
            return self.copy(self.shape.block, copy);
        }
        let label = self.label("iteration");
        copy.exits.extend(self.shape.continues.iter().map(|&jump| (jump, label)));
        let block = self.copy(self.shape.block, copy);
        self.breakable(label, vec![block])
    }

    fn copy(&mut self, root: NodeId, mut copy: Copy) -> NodeId {
        let Unroller { body, requests, item, .. } = &mut *self.unroller;
        copy.exits.extend(self.shape.breaks.iter().filter_map(|&jump| Some((jump, self.done?))));
        let root = copy.tree(body, root);
        for (original, copy) in copy.with_traits {
            requests.copied(Site::node(*item, original), Site::node(*item, copy));
        }
        root
    }

    /// `('label: () { statements; break 'label; });`
    fn breakable(&mut self, label: LabelId, mut statements: Vec<NodeId>) -> NodeId {
        statements.push(self.statement(View::Break { label: Some(label), value: None }));
        let body = self.statement(View::Block(&statements));
        let value = self.push(View::BlockValue { label, body }, TypeId::UNIT);
        self.statement(View::Evaluate(value))
    }

    fn plus(&mut self, local: LocalId, offset: u128) -> NodeId {
        let ty = self.unroller.body.locals[local].ty;
        let (left, right) = (self.read(local), self.push(View::Literal(offset), ty));
        self.push(View::Binary(BinaryOp::Add, left, right), ty)
    }

    fn number(&mut self, value: i128, ty: TypeId) -> NodeId {
        let whole = Interval::of_type(&self.unroller.tables.types, ty).expect("a counter is an integer");
        self.push(View::Literal(if whole.is_bounded() { whole.bits_of(value) } else { value.cast_unsigned() }), ty)
    }

    fn read(&mut self, local: LocalId) -> NodeId {
        self.push(View::Local(local), self.unroller.body.locals[local].ty)
    }

    fn local(&mut self, name: &str, ty: TypeId, kind: LocalKind) -> LocalId {
        let name = self.unroller.body.text.extend_from_slice(name.as_bytes());
        self.unroller.body.locals.push(LocalRow::new(name, ty, kind))
    }

    fn label(&mut self, name: &str) -> LabelId {
        let name = self.unroller.body.text.extend_from_slice(name.as_bytes());
        self.unroller.body.labels.push(LabelRow { name, address_uses: 0, is_addressable: 0 })
    }

    fn statement(&mut self, view: View<'_>) -> NodeId {
        self.push(view, TypeId::UNIT)
    }

    fn push(&mut self, view: View<'_>, ty: TypeId) -> NodeId {
        let body = &mut *self.unroller.body;
        body.push(view, ty, body.positions[self.shape.node])
    }
}
