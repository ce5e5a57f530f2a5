//! The small language of the generated functions, which HIR and Cranelift's IR both say directly.
//!
//! A function takes two numbers and a pointer to [`CELLS`] more. Every value is an unsigned 64-bit integer, and
//! nothing can trap. Variables 0 and 1 start as the arguments and the rest as zero, and the result is the exclusive or
//! of them all.

pub const VARIABLES: usize = 8;
/// A power of two, so that an index is masked into range.
pub const CELLS: usize = 16;

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    /// Both IRs take a shift's count modulo 64.
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy)]
pub enum Relation {
    Equal,
    NotEqual,
    Below,
}

#[derive(Clone)]
pub enum Expression {
    Constant(u64),
    Variable(usize),
    /// The counter of the enclosing loop at this depth.
    Counter(usize),
    Load(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
}

pub struct Condition(pub Relation, pub [Expression; 2]);

pub enum Statement {
    Assign(usize, Expression),
    Store {
        index: Expression,
        value: Expression,
    },
    If(Condition, [Block; 2]),
    /// Counts from zero up to a bound, which is evaluated once.
    Loop(Expression, Block),
}

pub type Block = Vec<Statement>;
