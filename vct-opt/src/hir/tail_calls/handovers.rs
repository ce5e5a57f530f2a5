//! The `must(tail_call)`s that no loop can serve, and that stay calls which take over their caller's frame.
//!
//! Such a call keeps its trait, which is how later stages know it. Both of its ends keep the signature that their type gives.

use vct_ir::hir::tables::{Body, Contents, ItemId, LocalId, NodeId, Snapshot, TypeKind, Uses, View};
use vct_ir::support::table::Id;
use vct_ir::target::CAbi;
use vct_ir::traits::TraitKind;
use vct_ir::vir::locations::{Location, Placer};
use vct_ir::vir::{Mode, Pools};

use crate::hir::calls::{direct_callee, name_of};
use crate::lower::abi::{Convention, Form, lower_signature};

/// Why a call in tail position cannot take over the frame of `function`.
pub(super) fn why_not(module: &Snapshot<'_>, function: ItemId, body: &Body, call: NodeId) -> Option<String> {
    let View::Call { callee, arguments } = body.view(call) else { unreachable!("the request is on a call") };
    let (tables, name) = (module.tables, name_of(module, function));
    let (own, other) = (module.head(function).ty, body.types[callee]);
    if own != other {
        let (own, other) = (tables.describe_type(own), tables.describe_type(other));
        return Some(format!("the call cannot become a loop, and `{name}` is a `{own}` but its callee a `{other}`"));
    } else if matches!(tables.types.kind(own), TypeKind::Function { is_variadic: true, .. }) {
        return Some(format!("`{name}` is variadic"));
    }
    let of_callee = direct_callee(module, body, call).map(|callee| tables.traits.kinds(module.head(callee).traits));
    let stated = tables.traits.kinds(body.traits_of(call)).union(of_callee.unwrap_or_default());
    if let Some(kind) = [TraitKind::ReturnsTwice, TraitKind::ResumesPanic].into_iter().find(|&kind| stated.has(kind)) {
        return Some(format!("`{}` needs the frame of `{name}` after the call", kind.name()));
    }
    let first = tables.types.members(module.head(function).signature).get(1);
    if first.is_some_and(|first| tables.traits.kinds(first.traits).has(TraitKind::StructResult))
        && !matches!(body.view(arguments[0]), View::Local(local) if local == LocalId::new(0))
    {
        return Some(format!("the callee is not given the `struct_result` of `{name}`"));
    }
    let abi = lower_signature(tables, &Pools::new(&tables.arena), own, Convention::Plain);
    let returns_through_buffer = match tables.target.c_abi() {
        CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 => false,
        // LLVM returns these through a buffer of the caller's own.
        CAbi::Wasm => abi.results.passings.iter().any(|result| result.ty.bits() > 64),
    };
    if returns_through_buffer {
        return Some(format!(
            "the call cannot become a loop, and WebAssembly returns the result of `{name}` in memory"
        ));
    }
    let mut placer = Placer::for_arguments(tables.target.c_abi());
    let is_in_memory = abi.routes.iter().any(|route| route.form == Form::Memory)
        || abi.parameters.passings.iter().any(|&passing| {
            let is_on_stack = matches!(placer.place(passing), Location::Stack { .. });
            passing.mode() == Mode::ByValue || is_on_stack && passing.ty.is_int() && !passing.ty.is_narrow_int()
        });
    is_in_memory
        .then(|| format!("the call cannot become a loop, and the C ABI passes a parameter of `{name}` in memory"))
}

pub(super) fn mark(module: &mut Snapshot<'_>, function: ItemId, call: NodeId) {
    let callee = direct_callee(module, &module.definition(function).expect("it holds a call").body, call);
    let definition = module.definition_mut(function).expect("it holds a call");
    definition.contents |= Contents::HANDOVER;
    // A function whose address is taken has no convention of its own.
    definition.references.iter_mut().filter(|it| Some(it.item) == callee).for_each(|it| it.uses |= Uses::ADDRESSED);
}
