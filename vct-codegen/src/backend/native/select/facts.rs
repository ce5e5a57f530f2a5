//! What the selector learns of each value before it sweeps: who may fold it, and what is in its register's upper bits.

use vct_ir::vir::{Block, Body, Op, Properties, Ty, Value};

use crate::backend::native::table::Table;

/// How often the phis are gone over before all are assumed to hold anything.
const MOST_ROUNDS: usize = 6;
const MOST_STEPS: usize = 8;

#[derive(Clone, Copy)]
pub struct Fact {
    pub block: Block,
    /// Rows with the same one are in one block, and nothing between them has an effect.
    pub epoch: u32,
    /// A step of a counter that is to be made just before this row. For such a step, it is another one.
    pub step: Value,
    /// It stops at its largest value.
    pub uses: u8,
    /// Whether its register has only zeros above it. Every architecture's rules must keep the promises of `leaves_zeros`.
    pub is_extended: bool,
    /// Whether another row's instruction has given it already.
    pub is_done: bool,
}

#[derive(Default)]
pub struct Facts {
    pub values: Table<Value, Fact>,
    /// The narrow phis and the like, which are as extended as their operands.
    followers: Vec<Value>,
    /// The steps of the block in hand that nothing has used yet.
    unused_steps: Vec<Value>,
    /// How many blocks a computed `goto` can reach.
    pub labels: usize,
    pub has_handover: bool,
    pub returns_twice: bool,
    pub allocates: bool,
    pub starts_variadic: bool,
}

/// Whether the instructions for a row clear the register above an integer of fewer than 64 bits.
#[inline]
fn leaves_zeros(body: &Body, value: Value, op: Op, ty: Ty) -> bool {
    use Op::*;
    match op {
        _ if ty == Ty::BOOL => true,
        Const | Undef | Load | AtomicLoad | ZExt => true,
        And if ty != Ty::I32 => body.op(body.operand(value, 1)) == Const,
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr | SExt | Select | Clz
        | Ctz | Popcount | Bswap | FToS | SignBits => ty == Ty::I32,
        _ => false,
    }
}

/// Whether a row adds a constant to a phi. Made as late as it can be, it finds the phi dead and takes over its register.
#[inline]
pub fn is_step(body: &Body, value: Value) -> bool {
    let is_constant = match body.op(value) {
        Op::Offset => true,
        Op::Add => body.op(body.operand(value, 1)) == Op::Const,
        _ => false,
    };
    is_constant && body.op(body.operand(value, 0)) == Op::Phi
}

impl Facts {
    pub fn gather(&mut self, body: &Body, delays_steps: bool) {
        let unknown =
            Fact { block: Block::NONE, epoch: 0, step: Value::NONE, uses: 0, is_extended: true, is_done: false };
        self.values.reset(body.row_count(), unknown);
        self.followers.clear();
        (self.has_handover, self.returns_twice, self.allocates, self.starts_variadic) = Default::default();
        self.labels = body.labels().len();
        body.floating().for_each(|value| self.note_width(body, value));
        let mut epoch = 0;
        for block in body.blocks.ids() {
            epoch += 1;
            for value in body.rows_of(block) {
                for &operand in body.operands(value) {
                    self.values[operand].uses = self.values[operand].uses.saturating_add(1);
                }
                (self.values[value].block, self.values[value].epoch) = (block, epoch);
                self.note_width(body, value);
                if !self.unused_steps.is_empty() {
                    self.place_steps(body, value);
                }
                if delays_steps && self.unused_steps.len() < MOST_STEPS && is_step(body, value) {
                    self.unused_steps.push(value);
                }
                let head = body.heads[value];
                if head.op().has(Properties::EFFECT) {
                    epoch += 1;
                    self.has_handover |= head.is_handover();
                    self.returns_twice |= head.returns_twice();
                    self.allocates |= head.op() == Op::StackAllocate;
                    self.starts_variadic |= head.op() == Op::VaStart;
                } else if head.op() == Op::Load && head.is_volatile() {
                    epoch += 1;
                }
            }
        }
        self.settle_followers(body);
    }

    fn place_steps(&mut self, body: &Body, user: Value) {
        let is_last = body.op(user).has(Properties::ENDS_BLOCK);
        self.unused_steps.retain(|&step| {
            let is_due = is_last || body.operands(user).contains(&step);
            if is_due {
                self.values[step].step = std::mem::replace(&mut self.values[user].step, step);
            }
            !is_due
        });
    }

    #[inline(always)]
    fn note_width(&mut self, body: &Body, value: Value) {
        let head = body.heads[value];
        if head.ty.is_narrow_int() && head.ty != Ty::I64 {
            match head.op() {
                Op::Phi | Op::Freeze if head.ty != Ty::BOOL => self.followers.push(value),
                op => self.values[value].is_extended = leaves_zeros(body, value, op, head.ty),
            }
        }
    }

    /// They start as extended, and lose that if an operand is not.
    fn settle_followers(&mut self, body: &Body) {
        for _ in 0..MOST_ROUNDS {
            let mut has_changed = false;
            for &value in &self.followers {
                let holds = |operand: &Value| self.values[*operand].is_extended;
                if holds(&value) && !body.operands(value).iter().all(holds) {
                    (self.values[value].is_extended, has_changed) = (false, true);
                }
            }
            if !has_changed {
                return;
            }
        }
        self.followers.iter().for_each(|&value| self.values[value].is_extended = false);
    }
}
