//! Refuses a symbol that would take what is meant for the C library.
//!
//! A plain `pub` item may not have a symbol that any program can use without naming it, so no link needs checking. An item
//! that asks for such a name gets it, as in C, unless its own module would then be wrong.

use vct_ir::config::Generator;
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::Builtin;
use vct_ir::hir::tables::{Body, View};
use vct_ir::support::table::sort;
use vct_ir::vir::implicit::{Implicit, is_called_by_system};
use vct_ir::vir::{Linkage, Op, SymbolId, SymbolKind, Ty};

use super::{asks_for_name, has_library_signature, is_defined, linker_symbols, reached_from};
use crate::lower::plan::Plan;
use crate::lower::plan::runtime::Runtime;

const RENAME: &str = "rename it, or give it another `link_name`";

/// A function of the C library that generated code calls.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Need {
    name: String,
    /// What calls it, in the words of a diagnostic.
    caller: String,
}

pub(crate) fn refuse_captures(plan: &Plan<'_>) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::new();
    errors.extend(linker_symbols(&plan.program).filter_map(|id| capture(plan, id)));
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn capture(plan: &Plan<'_>, id: SymbolId) -> Option<Diagnostic> {
    let (program, symbol) = (&plan.program, plan.program.symbol(id));
    let name = symbol.name.as_str();
    (Implicit::of(name).is_some() || is_called_by_system(name, program.target.system())).then_some(())?;
    let error = |reason: &str, remedy: String| {
        let message = format!("the linker symbol `{name}` hides the C library's, which {reason}");
        let location = plan.item(id).and_then(|item| plan.module.locate_item(item));
        Diagnostic::error(Code::DuplicateName, message).at(location).with_remedy(remedy)
    };
    let is_defined = is_defined(program, id);
    if is_defined && symbol.linkage != Linkage::Internal && !asks_for_name(plan, id) {
        let remedy = format!("{RENAME}; to replace the library's, give it `link_name(\"{name}\")`");
        return Some(error("a program may use without naming it", remedy));
    }
    let fits = has_library_signature(program, id)?;
    let (needs, place) = if is_defined && fits && asks_for_name(plan, id) {
        (maths_needs(plan, reached_from(program, vec![id]).into_iter()), "its own definition")
    } else if is_defined || !fits && is_another_modules(plan, id) {
        let mut needs = maths_needs(plan, program.live.iter().copied());
        needs.extend(runtime_needs(plan));
        (needs, "this module")
    } else {
        return None;
    };
    let need = needs.iter().find(|need| need.name == name)?;
    Some(error(&format!("{} needs in {place}", need.caller), RENAME.to_owned()))
}

/// Whether a declaration that lacks the library's signature must be of something else. People declare `printf` and
/// `malloc` as suits their calls, and old C declares maths functions with no prototype.
fn is_another_modules(plan: &Plan<'_>, id: SymbolId) -> bool {
    let (program, symbol) = (&plan.program, plan.program.symbol(id));
    let SymbolKind::Function { signature, .. } = symbol.kind else { return true };
    program.pools.signature(signature).fixed.is_none() && Op::of_maths_function(&symbol.name, program.target).is_some()
}

fn maths_needs(plan: &Plan<'_>, functions: impl Iterator<Item = SymbolId>) -> Vec<Need> {
    let mut operations = Vec::new();
    for body in functions.filter_map(|id| plan.program.body(id)) {
        for head in body.heads.rows().iter().filter(|head| head.op().maths_stem().is_some()) {
            let operation = (head.op(), head.ty.lane());
            if !operations.contains(&operation) {
                operations.push(operation);
            }
        }
    }
    operations.retain(|&(op, ty)| !is_instruction(plan, op, ty));
    let need = |(op, ty): (Op, Ty)| {
        let builtin = if op == Op::RoundEven { Builtin::RoundEven.name() } else { op.maths_stem()? };
        Some(Need { name: op.maths_function(ty, plan.program.target.system())?, caller: format!("`@{builtin}`") })
    };
    let mut needs: Vec<_> = operations.into_iter().filter_map(need).collect();
    sort(&mut needs);
    needs
}

/// Whether every system compiler does the operation with no call, at every level.
fn is_instruction(plan: &Plan<'_>, op: Op, ty: Ty) -> bool {
    match op {
        _ if ty == Ty::F128 => false,
        Op::Sqrt => match plan.config.backend().generator() {
            // A C compiler calls the library for the sake of `errno`.
            Some(Generator::C) | None => plan.program.library.has_own_square_root,
            Some(Generator::Llvm | Generator::Native) => true,
        },
        _ => op.is_instruction_on(plan.program.target),
    }
}

fn runtime_needs(plan: &Plan<'_>) -> impl Iterator<Item = Need> {
    let is_live = |runtime| plan.program.live.binary_search(&plan.runtime(runtime)).is_ok();
    let printer = Runtime::printf(plan.program.target);
    let printf = plan.runtime(printer);
    let prints = |body: &Body| body.types.ids().any(|node| matches!(body.view(node), View::Builtin(Builtin::Print, _)));
    let definitions = || plan.module.items().filter_map(|item| plan.module.definition(item));
    let is_printing = match plan.item(printf) {
        None => is_live(printer),
        Some(_) => is_defined(&plan.program, printf) && definitions().any(|it| prints(&it.body)),
    };
    let (makes_panics, aborts) = (is_live(Runtime::NewPanic), is_live(Runtime::Report) || is_live(Runtime::Escape));
    let catches = is_live(Runtime::Free) && (makes_panics || is_live(Runtime::State));
    [
        (is_printing, printer),
        (makes_panics, Runtime::Malloc),
        (makes_panics, Runtime::Strlen),
        (catches, Runtime::Free),
        (aborts, Runtime::Fflush),
        (aborts && Runtime::Dprintf.exists_on(plan.program.target), Runtime::Dprintf),
        (aborts, Runtime::Exit),
        (is_live(Runtime::Park), Runtime::Malloc),
    ]
    .into_iter()
    .filter(|&(is_needed, _)| is_needed)
    .map(move |(_, runtime)| Need {
        name: runtime.name().to_owned(),
        caller: if runtime == printer { "`@print`" } else { "a panic" }.to_owned(),
    })
}
