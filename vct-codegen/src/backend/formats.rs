//! Refuses the symbols that an object format cannot hold, whichever back end would write them.

use vct_ir::target::{ObjectFormat, Target};
use vct_ir::vir::{Content, Facts, Origin, Program, Referent, SymbolId, SymbolKind};

use super::native::aliasee;
use super::output::Refusal;

/// What a target has not, and what to do instead.
type Lack = (&'static str, &'static str);

pub(super) fn check(program: &Program) -> Result<(), Refusal> {
    let lack_of = |id| {
        let in_data = match program.target.object_format() {
            ObjectFormat::Elf | ObjectFormat::Coff | ObjectFormat::MachO => None,
            ObjectFormat::Wasm => lack_in_wasm_data(program, id),
        };
        in_data.or_else(|| thread_local_alias(program, id))
    };
    let Some((symbol, (what, remedy))) = program.live.iter().find_map(|&id| Some((id, lack_of(id)?))) else {
        return Ok(());
    };
    let (triple, name) = (program.target.triple(), program.symbol(symbol).name.escape_debug());
    let message = format!("the target `{triple}` has no {what}, as in `{name}`");
    Err(Refusal { message, remedy, symbol, origin: Origin::NONE })
}

/// On Windows a thread-local has no symbol of its own, and on WebAssembly LLVM gives its alias another address.
pub(super) fn has_thread_local_aliases(target: Target) -> bool {
    match target.object_format() {
        ObjectFormat::Elf | ObjectFormat::MachO => true,
        ObjectFormat::Coff | ObjectFormat::Wasm => false,
    }
}

fn thread_local_alias(program: &Program, id: SymbolId) -> Option<Lack> {
    let SymbolKind::Alias(target) = program.symbol(id).kind else { return None };
    let is_thread_local = program.symbol(target).facts.contains(Facts::THREAD_LOCAL);
    (is_thread_local && !has_thread_local_aliases(program.target))
        .then_some(("alias of a thread-local", "use the variable's own name"))
}

/// Its linker cannot subtract, and the relocation for a function's place in the table has no addend.
fn lack_in_wasm_data(program: &Program, id: SymbolId) -> Option<Lack> {
    let SymbolKind::Variable { data: Some(data), .. } = &program.symbol(id).kind else { return None };
    let is_function = |id| matches!(program.symbol(aliasee(program, id)).kind, SymbolKind::Function { .. });
    data.pieces.iter().find_map(|piece| match piece.content {
        content if content.spans_symbols() => {
            Some(("distance between two symbols", "store the address, or subtract at run time"))
        }
        Content::Address { of: Referent::Symbol(of), offset, .. } if offset != 0 && is_function(of) => {
            Some(("constant that is a function's address plus a number", "add the number at run time"))
        }
        Content::Bytes(_) | Content::Address { .. } | Content::Distance { .. } => None,
    })
}
