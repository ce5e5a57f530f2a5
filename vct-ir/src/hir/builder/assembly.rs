//! Checks the template and the constraints of an `@asm` against each other and against its operands.

use super::Builder;
use crate::hir::tables::{TypeId, TypeKind, View};
use crate::target::assembly::{Choice, Constraints, Operand, Template};

impl Builder<'_> {
    /// The error finishes a sentence that starts with the built-in's name.
    #[cold]
    pub(super) fn check_assembly(&self, result: TypeId) -> Result<(), String> {
        let (types, body, processor) = (self.types(), self.body(), self.module.tables.target.architecture());
        let inputs: Vec<_> = self.scratch.children[3..].iter().map(|&input| body.types[input]).collect();
        let outputs = match types.kind(result) {
            TypeKind::Tuple(members) => types.members(members).iter().map(|member| member.ty).collect(),
            _ => vec![result],
        };
        if inputs.iter().chain(&outputs).any(|&ty| types.kind(ty).is_aggregate()) {
            return Err("takes and gives only scalars and vectors".to_owned());
        }
        let [template, constraints] = [1, 2].map(|index| match body.view(self.scratch.children[index]) {
            View::Text(bytes) => bytes,
            _ => unreachable!("it was adopted as a literal"),
        });
        let Constraints { operands, .. } = Constraints::parse(processor, constraints)?;
        Template::parse(processor, template, operands.len())?;
        // Each instance is checked again, with its types.
        if inputs.iter().chain([&result]).any(|&ty| types.is_dependent(ty)) {
            return Ok(());
        }
        let (results, arguments): (Vec<_>, Vec<_>) = operands.iter().partition(|operand| operand.is_result());
        for (what, wanted, given) in
            [("results", results.len(), outputs.len()), ("arguments", arguments.len(), inputs.len())]
        {
            if wanted != given {
                return Err(format!("has constraints for {wanted} {what}, but has {given}"));
            }
        }
        let is_condition = |choice| matches!(choice, Choice::Condition(_));
        for (operand, ty) in results.iter().zip(outputs) {
            if operand.choices().any(is_condition) && ty != TypeId::BOOL && !types.kind(ty).is_integer() {
                return Err(format!("needs an integer or a `bool` for `{operand}`"));
            }
        }
        let typed_arguments = || arguments.iter().copied().zip(inputs.iter().copied());
        for (operand, ty) in typed_arguments().filter(|(operand, _)| operand.is_indirect) {
            let is_tied_to_memory = |(other, its_type): (&Operand<'_>, TypeId)| {
                matches!(operand.only_choice(), Some(Choice::Tie(output)) if std::ptr::eq(other, &operands[output]))
                    && other.may_be_in_memory()
                    && its_type == ty
            };
            let fits_register = |to| {
                let has_integer_size = |size: u64| size.is_power_of_two() && size <= 16;
                types
                    .try_layout(to)
                    .is_some_and(|layout| !types.kind(to).is_aggregate() || has_integer_size(layout.size))
            };
            match types.kind(ty) {
                TypeKind::Pointer { to, .. } if fits_register(to) => {}
                _ if !operand.may_be_in_memory() && !typed_arguments().any(is_tied_to_memory) => {
                    return Err(format!("needs a pointer to what fits a register for `{operand}`"));
                }
                TypeKind::Pointer { .. } | TypeKind::Ptr | TypeKind::Str | TypeKind::Function { .. } => {}
                _ => return Err(format!("needs a pointer for `{operand}`")),
            }
        }
        Ok(())
    }
}
