//! What differs between systems in how C is written, and what cannot be written for one.

use vct_ir::target::{CAbi, ObjectFormat, System, Target};
use vct_ir::vir::{Content, Facts, Linkage, Op, Piece, Program, Referent, Signature, SymbolId, SymbolKind};
use vct_opt::internal::for_each_referent;

use super::placements::Placement;
use super::{Module, unsupported};
use crate::backend::output::Refusal;
use crate::backend::text::{Buffer, put};

/// Whether the assembler has the directives and the attributes that only ELF gives a meaning.
pub(super) fn is_elf(target: Target) -> bool {
    match target.object_format() {
        ObjectFormat::Elf => true,
        ObjectFormat::Coff | ObjectFormat::MachO | ObjectFormat::Wasm => false,
    }
}

/// Whether C has the attribute `alias`.
pub(super) fn has_aliases(target: Target) -> bool {
    match target.object_format() {
        ObjectFormat::Elf | ObjectFormat::Coff | ObjectFormat::Wasm => true,
        ObjectFormat::MachO => false,
    }
}

/// What a C compiler for `target` defines, and none for another of ours does.
pub(crate) fn target_macros(target: Target) -> [String; 2] {
    let system = match target.system() {
        System::Linux => "ELF",
        System::Windows => "MINGW64",
        System::Macos => "APPLE",
        System::Wasi => "wasi",
    };
    [target.processor(), system].map(|name| format!("__{name}__"))
}

/// The text has its target's ABI and layouts in it, so it must not compile for another.
pub(super) fn demand(target: Target, out: &mut Buffer) {
    let [processor, system] = target_macros(target);
    put!(out, "#if !defined ", processor.as_str(), " || !defined ", system.as_str(), "\n");
    put!(out, "#error \"this C is for ", target.triple(), "\"\n#endif\n");
}

/// Whether a variable needs no more than a label in a data section, and measures its distances from itself.
fn is_plain_table(program: &Program, id: SymbolId) -> bool {
    let symbol = program.symbol(id);
    let is_from_itself =
        |piece: &Piece| !matches!(piece.content, Content::Distance { from, .. } if from != Referent::Symbol(id));
    matches!(&symbol.kind, SymbolKind::Variable { data: Some(data), .. } if data.pieces.iter().all(is_from_itself))
        && matches!(symbol.linkage, Linkage::Internal | Linkage::External)
        && symbol.section.is_none()
        && !symbol.facts.contains(Facts::THREAD_LOCAL)
}

impl Module<'_> {
    pub(super) fn check_for_system(&self) -> Result<(), Refusal> {
        let program = self.program;
        if is_elf(program.target) {
            return Ok(());
        }
        let refuse =
            |id, what: &str| Err(unsupported(program, id, &format!("{what} for `{}`", program.target.triple())));
        let home = |id| if let Placement::Function(home) = self.placements.of(id) { Some(home) } else { None };
        let has_tables = program.live.iter().any(|&id| home(id).is_some());
        for &id in &program.live {
            let mut sees_table = home(id).is_some() && program.symbol(id).linkage != Linkage::Internal;
            if has_tables {
                for_each_referent(program.symbol(id), program.body(id), |referent| {
                    let Referent::Symbol(table) = referent else { return };
                    sees_table |= home(table).is_some_and(|function| function != id && Some(function) != home(id));
                });
            }
            if sees_table {
                return refuse(id, "a table of labels that is used outside its function");
            } else if self.placements.of(id) == Placement::Assembly && !is_plain_table(program, id) {
                return refuse(id, "such a distance between two symbols");
            } else if let Some(what) = self.obstacle_in_coff(id) {
                return refuse(id, what);
            } else if self.shifts_arguments(id) {
                return refuse(id, "a `...` with no parameter before it");
            }
        }
        Ok(())
    }

    /// Whether the empty struct that C needs before a lone `...` would take the first argument's register.
    fn shifts_arguments(&self, function: SymbolId) -> bool {
        let (program, is_lone) = (self.program, |signature: Signature<'_>| signature.fixed == Some(0));
        match (program.target.c_abi(), program.body(function)) {
            (CAbi::Win64, Some(body)) => {
                let calls = body.values().filter(|&value| body.op(value) == Op::Call);
                let mut signatures = calls.map(|call| program.pools.signature(body.row(call).signature()));
                self.signature_of(function).is_some_and(is_lone)
                    || signatures.any(|it| is_lone(it) && !it.parameters.is_empty())
            }
            (CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 | CAbi::Wasm, _) => false,
        }
    }
}
