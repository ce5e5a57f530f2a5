//! Draws functions with the work that both optimisers look for: constants to fold, repeated expressions and loads, code
//! that does not change in its loop, and dead assignments. There are no calls, since `Context::optimize` cannot inline.

use fastrand::Rng;

use crate::tree::{Block, CELLS, Condition, Expression, Operator, Relation, Statement, VARIABLES};

const DEEPEST_BLOCK: usize = 3;
const DEEPEST_EXPRESSION: usize = 3;
/// Keeps nested loops short when the functions are run.
const TRIP_MASK: u64 = 7;

/// The bodies of `count` functions.
pub fn functions(seed: u64, count: usize) -> Vec<Block> {
    let mut generator = Generator { rng: Rng::with_seed(seed), loops: 0, earlier: Vec::new() };
    (0..count).map(|_| generator.block(0)).collect()
}

struct Generator {
    rng: Rng,
    loops: usize,
    /// The expressions of the enclosing blocks so far, whose counters are all still in scope.
    earlier: Vec<Expression>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn block(&mut self, depth: usize) -> Block {
        let (in_scope, length) = (self.earlier.len(), self.rng.usize(if depth == 0 { 8..32 } else { 1..5 }));
        let block = (0..length).map(|_| self.statement(depth)).collect();
        self.earlier.truncate(in_scope);
        block
    }

    fn statement(&mut self, depth: usize) -> Statement {
        match self.rng.u32(..if depth < DEEPEST_BLOCK { 10 } else { 7 }) {
            0..5 => Statement::Assign(self.rng.usize(..VARIABLES), self.value()),
            5..7 => Statement::Store { index: self.index(), value: self.value() },
            7..9 => {
                let relation = self.pick(&[Relation::Equal, Relation::NotEqual, Relation::Below, Relation::Below]);
                let condition = Condition(relation, [self.value(), self.leaf()]);
                Statement::If(condition, [self.block(depth + 1), self.block(depth + 1)])
            }
            _ => {
                let bound = masked(self.value(), TRIP_MASK);
                self.loops += 1;
                let body = self.block(depth + 1);
                self.loops -= 1;
                Statement::Loop(bound, body)
            }
        }
    }

    fn value(&mut self) -> Expression {
        if !self.earlier.is_empty() && self.rng.u32(..5) == 0 {
            return self.earlier[self.rng.usize(..self.earlier.len())].clone();
        }
        let value = self.expression(0);
        self.earlier.push(value.clone());
        value
    }

    fn expression(&mut self, depth: usize) -> Expression {
        use Operator::{Add, And, Multiply, Or, ShiftLeft, ShiftRight, Subtract, Xor};
        match self.rng.usize(..DEEPEST_EXPRESSION) {
            roll if roll < depth => self.leaf(),
            _ if self.rng.u32(..6) == 0 => Expression::Load(self.index().into()),
            _ => {
                let operator =
                    self.pick(&[Add, Add, Add, Subtract, Multiply, And, Or, Xor, Xor, ShiftLeft, ShiftRight]);
                Expression::Binary(operator, [self.expression(depth + 1), self.expression(depth + 1)].into())
            }
        }
    }

    fn index(&mut self) -> Expression {
        let cells = CELLS as u64;
        if self.rng.bool() { Expression::Constant(self.rng.u64(..cells)) } else { masked(self.leaf(), cells - 1) }
    }

    fn leaf(&mut self) -> Expression {
        match self.rng.u32(..8) {
            0 => Expression::Constant(self.pick(&[0, 1, 2, 8, 255, u64::MAX])),
            1 => Expression::Constant(self.rng.u64(..1000)),
            2 if self.loops > 0 => Expression::Counter(self.rng.usize(..self.loops)),
            _ => Expression::Variable(self.rng.usize(..VARIABLES)),
        }
    }
}

fn masked(value: Expression, mask: u64) -> Expression {
    Expression::Binary(Operator::And, [value, Expression::Constant(mask)].into())
}
