//! Gives a variable to each value that needs one, with its type and the source's name for it.

use std::ops::{Index, IndexMut};

use vct_ir::support::table::{Id, Span};
use vct_ir::vir::source_names::NameId;
use vct_ir::vir::{Mode, Op, Passing, Ty, Value};

use super::folding::Role;
use super::sharing::Sharing;
use crate::backend::c::arithmetic::is_signed_arithmetic;
use crate::backend::c::function::Function;
use crate::backend::c::operands::{Typed, Want};
use crate::backend::c::scopes::Declaration;

vct_ir::id! { pub(in crate::backend::c) struct VariableId; }

#[derive(Clone, Copy)]
pub(in crate::backend::c) struct Variable {
    /// The first value that it holds.
    pub value: Value,
    /// `Held`, `Signed` or `Record`, whichever saves casts. Arithmetic that may wrap still casts a signed one back.
    pub typed: Typed,
    /// Whether the function's head declares it.
    pub is_parameter: bool,
    pub source_name: NameId,
    /// Among the function's spellings, from its declaration on.
    pub spelling: Span,
    pub declaration: Declaration,
    /// By how much the operations that want it signed outnumber those that do not.
    signed_votes: i32,
    /// Whether a statement that sets it would not convert to a pointer to a record.
    holds_plain_pointer: bool,
}

impl Variable {
    /// What an assignment to it needs.
    pub(in crate::backend::c) fn want(self) -> Want {
        match self.typed {
            Typed::Record(record) => Want::Record(record),
            Typed::Signed => Want::AssignedToSigned,
            Typed::Held | Typed::Number | Typed::Convertible | Typed::Object => Want::Assigned,
        }
    }
}

#[derive(Default)]
pub(in crate::backend::c) struct Variables {
    variables: Vec<Variable>,
    of_values: Vec<VariableId>,
    sharing: Sharing,
}

impl Index<VariableId> for Variables {
    type Output = Variable;

    #[inline]
    fn index(&self, variable: VariableId) -> &Variable {
        &self.variables[variable.index()]
    }
}

impl IndexMut<VariableId> for Variables {
    #[inline]
    fn index_mut(&mut self, variable: VariableId) -> &mut Variable {
        &mut self.variables[variable.index()]
    }
}

impl Variables {
    /// `NONE` if it has none.
    #[inline]
    pub(in crate::backend::c) fn of(&self, value: Value) -> VariableId {
        self.of_values[value.index()]
    }

    pub(in crate::backend::c) fn count(&self) -> usize {
        self.variables.len()
    }

    /// A new variable of the same type as another.
    pub(in crate::backend::c) fn add_like(&mut self, other: VariableId) -> VariableId {
        let id = self.add(self[other].value);
        self[id].typed = self[other].typed;
        id
    }

    fn add(&mut self, value: Value) -> VariableId {
        self.variables.push(Variable {
            value,
            typed: Typed::Held,
            is_parameter: false,
            source_name: NameId::NONE,
            spelling: Span::default(),
            declaration: Declaration::UNSEEN,
            signed_votes: 0,
            holds_plain_pointer: false,
        });
        VariableId::new(self.variables.len() - 1)
    }
}

fn sign_vote(passing: Passing) -> i32 {
    (passing.mode() == Mode::SignExtended).into()
}

impl Function<'_> {
    pub(in crate::backend::c) fn choose_variables(&mut self) {
        let body = self.body;
        let mut variables = std::mem::take(&mut self.scratch.variables);
        // A vector is written a lane at a time, and `longjmp` may come back for a value that looks dead.
        let may_share = |value| {
            !body.ty(value).is_vector()
                && !self.calls_returning_twice
                && (body.op(value) != Op::Parameter || !self.is_restricted(body.row(value).number()))
        };
        variables.sharing.find(body, &self.scratch.folds, &may_share);
        variables.variables.clear();
        variables.of_values.clear();
        variables.of_values.resize(body.row_count(), VariableId::NONE);
        for value in body.values() {
            let role = self.scratch.folds[value].role;
            if matches!(role, Role::Variable | Role::Outcome) {
                let leader = variables.sharing.leader(value);
                let id = variables.of(leader).some().unwrap_or_else(|| variables.add(value));
                (variables.of_values[leader.index()], variables.of_values[value.index()]) = (id, id);
                self.admit(value, &mut variables[id]);
            }
        }
        for value in body.values().filter(|&value| self.scratch.folds[value].role != Role::Omitted) {
            let mut vote = |value, vote| {
                if let Some(id) = variables.of(value).some() {
                    variables[id].signed_votes += vote;
                }
            };
            let (for_result, for_operands) = self.signed_votes(value);
            vote(value, for_result);
            if for_operands != 0 {
                body.operands(value).iter().for_each(|&operand| vote(operand, for_operands));
            }
            let (sent, passings) = match body.op(value) {
                Op::Call => (&body.operands(value)[1..], self.signature_of_call(value).parameters),
                Op::Return => (body.operands(value), self.signature.results),
                _ => continue,
            };
            sent.iter().zip(passings).for_each(|(&operand, &passing)| vote(operand, sign_vote(passing)));
        }
        for variable in &mut variables.variables {
            let (fold, row) = (self.scratch.folds[variable.value], body.row(variable.value));
            let is_signed = match row.ty() {
                _ if fold.role == Role::Outcome => body.op(fold.partner) != Op::UMulOverflows,
                Ty::I32 | Ty::I64 => variable.signed_votes > 0,
                _ => false,
            };
            variable.typed = match variable.typed {
                typed if variable.is_parameter => typed,
                Typed::Record(record) if !variable.holds_plain_pointer => Typed::Record(record),
                _ if is_signed => Typed::Signed,
                _ => Typed::Held,
            };
        }
        self.scratch.variables = variables;
    }

    /// Notes what a variable learns from one of its values. A parameter comes first, and the prototype has its type.
    fn admit(&self, value: Value, variable: &mut Variable) {
        use Op::*;
        let row = self.body.row(value);
        if variable.source_name == NameId::NONE {
            variable.source_name = self.source_name(value);
        }
        if row.op() == Parameter && self.is_used_as_passed(value) {
            variable.is_parameter = true;
            variable.typed = self.module.parameter_type(self.symbol, self.signature, row.number());
        } else if row.ty().is_pointer() && !variable.is_parameter {
            variable.holds_plain_pointer |= match row.op() {
                Result => self.body.op(row.operand(0)) != Call,
                op => !matches!(op, Parameter | Phi | Call | Load | Offset | Index | Select | Freeze | IntToPtr),
            };
            if let (Typed::Held, Some(record)) = (variable.typed, self.module.records.record(self.pointee(value))) {
                variable.typed = Typed::Record(record);
            }
        }
    }

    /// Whether a value has a signed type where it takes no cast.
    pub(in crate::backend::c) fn is_spelt_signed(&self, value: Value) -> bool {
        match self.scratch.variables.of(value).some() {
            Some(variable) => self.scratch.variables[variable].typed == Typed::Signed,
            None => self.body.op(value).is_placed() && self.signed_votes(value).0 > 0,
        }
    }

    /// Whether a row's result, and its operands, would need a cast if they were unsigned (1) or if they were signed (-1).
    fn signed_votes(&self, value: Value) -> (i32, i32) {
        let row = self.body.row(value);
        let of_access = |ty: Ty| {
            let place =
                (ty.is_int() && !self.module.records.is_empty()).then(|| self.accessed_place(row, ty)).flatten();
            place.and_then(|place| self.module.records.scalar(place.ty)).map_or(0, |(_, is_signed)| is_signed.into())
        };
        match row.op() {
            _ if self.scratch.folds[value].role == Role::Outcome => (0, 0),
            Op::Load => (of_access(row.ty()), 0),
            Op::Store => (0, of_access(self.body.ty(row.operand(1)))),
            Op::Call => (self.signature_of_call(value).results.first().copied().map_or(0, sign_vote), 0),
            Op::Result if self.body.op(row.operand(0)) == Op::Call => (sign_vote(self.passing_of(value)), 0),
            _ if is_signed_arithmetic(row, self.scratch.decisive.contains(value)) => (1, 1),
            Op::SDiv | Op::SRem | Op::AShr | Op::SMin | Op::SMax => (1, 1),
            Op::SExt | Op::SToF | Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows => (0, 1),
            Op::Compare if row.predicate().is_signed() => (0, 1),
            Op::Compare if !row.predicate().is_equality() => (0, -1),
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::UDiv | Op::URem => (-1, -1),
            Op::ZExt | Op::UToF => (0, -1),
            _ => (0, 0),
        }
    }
}
