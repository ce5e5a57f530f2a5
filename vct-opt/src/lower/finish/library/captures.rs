//! Refuses a symbol that would take a call that is meant for the C library.
//!
//! A linker knows one symbol by each name, so beside a `pub fn log` there is no way to reach the library's. A module
//! states which such names it has taken and which it needs, and reserves both kinds so that a link refuses the mixture too.

use vct_ir::config::Generator;
use vct_ir::diag::{Code, Diagnostic, Diagnostics, Location};
use vct_ir::hir::Builtin;
use vct_ir::hir::tables::{Body, View};
use vct_ir::support::table::sort;
use vct_ir::vir::{Op, SymbolId, SymbolKind, Ty};

use super::{asks_for_name, has_library_signature, is_defined, linker_symbols, reached_from};
use crate::lower::plan::Plan;
use crate::lower::plan::runtime::Runtime;

/// The system compiler or the C library itself calls these, whatever the program does.
const ALWAYS_CALLED: [&str; 7] = ["memcpy", "memmove", "memset", "malloc", "calloc", "realloc", "free"];

/// A symbol that has the name of a function of the C library, and is no replacement for it.
pub struct Captor {
    pub name: String,
    location: Option<Location>,
}

/// A function of the C library that generated code calls.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Need {
    pub name: String,
    /// What calls it, in the words of a diagnostic.
    caller: String,
}

pub(crate) struct Claims {
    pub captors: Vec<Captor>,
    pub needs: Vec<Need>,
}

impl Captor {
    /// The error, if it takes one of `needs`, which are those of `module`.
    fn conflict(&self, needs: &[Need], module: &str) -> Option<Diagnostic> {
        let need = needs.iter().find(|need| need.name == self.name)?;
        Some(self.error(&format!("{} needs in {module}", need.caller)))
    }

    /// `who_needs` ends the sentence about the library's function.
    pub fn error(&self, who_needs: &str) -> Diagnostic {
        let message = format!("the linker symbol `{}` hides the C library's function, which {who_needs}", self.name);
        Diagnostic::error(Code::DuplicateName, message).at(self.location.clone()).with_remedy(
            "rename it, or give it another `link_name`; a function that is to replace the library's needs the same \
            signature, and its own name as its `link_name`",
        )
    }
}

impl Claims {
    /// Fails if the module takes a name that it needs itself.
    pub(crate) fn of(plan: &Plan<'_>) -> Result<Claims, Diagnostics> {
        let program = &plan.program;
        let mut claims = Claims { captors: Vec::new(), needs: maths_needs(plan, program.live.iter().copied()) };
        claims.needs.extend(runtime_needs(plan));
        let mut errors = Diagnostics::new();
        for id in linker_symbols(program) {
            let Some(fits) = has_library_signature(program, id) else { continue };
            let name = program.symbol(id).name.as_str();
            let captor = || Captor {
                name: name.to_owned(),
                location: plan.item(id).and_then(|item| plan.module.locate_item(item)),
            };
            let is_captor = match is_defined(program, id) {
                true => !fits || !asks_for_name(plan, id) && !is_plainly_the_same(plan, name),
                false => !fits && is_another_modules(plan, id),
            };
            if is_captor && !fits && !asks_for_name(plan, id) && ALWAYS_CALLED.contains(&name) {
                errors.push(captor().error("every program needs"));
            } else if is_captor {
                errors.extend(captor().conflict(&claims.needs, "this module"));
                claims.captors.push(captor());
            } else if is_defined(program, id) && claims.needs.iter().any(|need| need.name == name) {
                let own_needs = maths_needs(plan, reached_from(program, vec![id]).into_iter());
                let error = captor().conflict(&own_needs, "its own definition");
                errors.extend(error.map(|error| error.with_remedy("rename it, or give it another `link_name`")));
            }
        }
        if errors.is_empty() { Ok(claims) } else { Err(errors) }
    }
}

/// Whether a plain `pub` function with the library's name and signature can only mean what the library's does.
fn is_plainly_the_same(plan: &Plan<'_>, name: &str) -> bool {
    let defines = |runtime| is_defined(&plan.program, plan.runtime(runtime));
    name == "strlen" || matches!(name, "malloc" | "free") && defines(Runtime::Malloc) && defines(Runtime::Free)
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
        Some(Need { name: op.maths_function(ty)?, caller: format!("`@{builtin}`") })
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
            Some(Generator::Llvm) => true,
        },
        _ => op.is_instruction_on(plan.program.target),
    }
}

fn runtime_needs(plan: &Plan<'_>) -> impl Iterator<Item = Need> {
    let is_live = |runtime| plan.program.live.binary_search(&plan.runtime(runtime)).is_ok();
    let printf = plan.runtime(Runtime::Printf);
    let prints = |body: &Body| body.types.ids().any(|node| matches!(body.view(node), View::Builtin(Builtin::Print, _)));
    let definitions = || plan.module.items().filter_map(|item| plan.module.definition(item));
    let is_printing = match plan.item(printf) {
        None => is_live(Runtime::Printf),
        Some(_) => is_defined(&plan.program, printf) && definitions().any(|it| prints(&it.body)),
    };
    let (makes_panics, aborts) = (is_live(Runtime::NewPanic), is_live(Runtime::Abort));
    let catches = is_live(Runtime::Free) && (makes_panics || is_live(Runtime::State));
    [
        (is_printing, Runtime::Printf),
        (makes_panics, Runtime::Malloc),
        (makes_panics, Runtime::Strlen),
        (catches, Runtime::Free),
        (aborts, Runtime::Fflush),
        (aborts, Runtime::Dprintf),
        (aborts, Runtime::Exit),
    ]
    .into_iter()
    .filter(|&(is_needed, _)| is_needed)
    .map(|(_, runtime)| Need {
        name: runtime.name().to_owned(),
        caller: if runtime == Runtime::Printf { "`@print`" } else { "a panic" }.to_owned(),
    })
}
