//! Finds the expressions that a target cannot evaluate, and a `main` that it cannot call.

use vct_ir::diag::Diagnostic;
use vct_ir::hir::tables::{ItemId, Snapshot, TypeKind, View};
use vct_ir::hir::{Builtin, ItemKind};
use vct_ir::target::Architecture;
use vct_ir::traits::TraitKind;
use vct_ir::vir::Ty;

use super::lacks;
use crate::lower::abi::value_type;
use crate::lower::locate_node;
use crate::lower::plan::panics::is_main;
use crate::lower::plan::runtime::has_exact_fma;

const UNSEEN: &str = "no WebAssembly program can see its calls in memory";

pub(super) fn first_fault(module: &Snapshot<'_>) -> Option<Diagnostic> {
    let target = module.tables.target;
    let is_wasm = match target.architecture() {
        Architecture::X86_64 | Architecture::Aarch64 => false,
        Architecture::Wasm32 => true,
    };
    if !is_wasm && has_exact_fma(target) {
        return None;
    }
    module.items().find_map(|item| {
        let in_main = is_wasm.then(|| fault_in_main(module, item)).flatten();
        in_main.or_else(|| fault_in_body(module, item, is_wasm))
    })
}

fn fault_in_main(module: &Snapshot<'_>, item: ItemId) -> Option<Diagnostic> {
    let (head, tables) = (module.head(item), module.tables);
    let TypeKind::Function { members, is_variadic, .. } = tables.types.kind(head.ty) else { return None };
    let types = tables.types.members(members).iter().map(|member| value_type(&tables.types, member.ty));
    let is_usual = !is_variadic && (types.clone().eq([Ty::I32]) || types.eq([Ty::I32, Ty::I32, Ty::PTR32]));
    let remedy = "it is `fn main() -> i32` or `fn main(argc: i32, argv: *str) -> i32`";
    (head.kind == ItemKind::Function && is_main(module, item) && !is_usual)
        .then(|| lacks(tables.target, "`main` of this type", remedy).at(module.locate_item(item)))
}

fn fault_in_body(module: &Snapshot<'_>, item: ItemId, is_wasm: bool) -> Option<Diagnostic> {
    let (tables, body) = (module.tables, &module.definition(item)?.body);
    let returns_twice = |traits| tables.traits.kinds(traits).has(TraitKind::ReturnsTwice);
    body.types.ids().find_map(|node| {
        let (what, remedy) = match body.view(node) {
            // Lowering makes up for the C library's `fma` only on the narrower floats.
            View::Builtin(Builtin::Fma, _)
                if !has_exact_fma(tables.target) && value_type(&tables.types, body.types[node]).bits() > 64 =>
            {
                ("`@fma` of `long double`", "its C library's does not round just once; use `f64`, or multiply and add")
            }
            _ if !is_wasm => return None,
            View::Builtin(Builtin::ReturnAddress, _) => ("`@return_address`", UNSEEN),
            View::Builtin(Builtin::FrameAddress, &[up]) if !matches!(body.view(up), View::Literal(0)) => {
                ("`@frame_address` of a caller", UNSEEN)
            }
            View::Call { .. } if returns_twice(body.traits_of(node)) => ("`returns_twice`", "use `try` and a panic"),
            View::Item(used) if returns_twice(module.head(used).traits) => ("`returns_twice`", "use `try` and a panic"),
            _ => return None,
        };
        Some(lacks(tables.target, what, remedy).at(locate_node(module, item, node)))
    })
}
