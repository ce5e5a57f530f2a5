//! The function that is being compiled, and how its code may reach other symbols.

use vct_ir::config::{Config, Level};
use vct_ir::support::table::Id;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::{Facts, Linkage, Op, Program, SignatureId, SymbolId, SymbolKind, Visibility};

use super::code::{Allocated, BlockId, Function};

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program,
    pub config: &'a Config,
    pub symbol: SymbolId,
}

/// How code finds this thread's copy of a variable. The names are those of the ELF document on thread-local storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadModel {
    /// The linker knows its offset from the thread pointer.
    LocalExec,
    /// The loader writes that offset in the global offset table.
    InitialExec,
    /// A call finds it.
    GeneralDynamic,
}

impl Subject<'_> {
    pub fn signature(&self) -> SignatureId {
        match self.program.symbol(self.symbol).kind {
            SymbolKind::Function { signature, .. } => signature,
            _ => unreachable!("only a function is compiled"),
        }
    }

    pub fn is_optimised(&self) -> bool {
        self.config.level() != Level::O0
    }

    /// Whether a debugger is to find the code just as the source has it.
    #[inline]
    pub fn is_stepped(&self) -> bool {
        self.program.debug_info.is_some() && !self.is_optimised()
    }

    /// Whether a block ends in a jump that is the code of a statement, so that a breakpoint needs it.
    #[inline]
    pub fn keeps_jump(&self, code: &Function, allocated: &Allocated, block: BlockId) -> bool {
        let is_statement = || {
            let row = code.sources[allocated.origins[allocated.blocks[block].range().end - 1]].some()?;
            let place = self.program.debug_info.as_ref()?.item(self.symbol)?.rows[row.index()]?;
            Some(place.is_statement && self.program.body(self.symbol)?.op(row) == Op::Jump)
        };
        self.is_stepped() && is_statement() == Some(true)
    }

    pub fn favours_size(&self) -> bool {
        self.config.level() == Level::Oz || self.program.symbol(self.symbol).facts.contains(Facts::COLD)
    }

    pub fn safeguards(&self) -> Safeguards {
        self.program.symbol(self.symbol).safeguards.join(self.program.safeguards) | self.config.usual_frame_pointers()
    }

    /// There is none for a symbol that is not thread-local.
    #[inline]
    pub fn thread_model(&self, id: SymbolId) -> Option<ThreadModel> {
        let facts = self.program.symbol(aliasee(self.program, id)).facts;
        facts.contains(Facts::THREAD_LOCAL).then(|| match self.program.is_for_executable {
            true if is_defined_in_module(self.program, id) => ThreadModel::LocalExec,
            false if !facts.contains(Facts::INITIAL_EXEC) => ThreadModel::GeneralDynamic,
            _ => ThreadModel::InitialExec,
        })
    }

    /// Whether the linker fixes the distance from the code to a symbol. The others go through the global offset table.
    #[inline]
    pub fn is_near(&self, id: SymbolId) -> bool {
        let symbol = self.program.symbol(id);
        match symbol.linkage {
            Linkage::Internal => true,
            _ if self.program.is_for_executable && is_defined_in_module(self.program, id) => {
                symbol.linkage != Linkage::Common
            }
            // It may be null.
            Linkage::Weak if !is_defined_in_module(self.program, id) => false,
            _ => symbol.visibility == Visibility::Hidden,
        }
    }
}

/// What a symbol is another name for, or itself.
#[inline]
pub fn aliasee(program: &Program, mut id: SymbolId) -> SymbolId {
    while let SymbolKind::Alias(target) = program.symbol(id).kind {
        id = target;
    }
    id
}

fn is_defined_in_module(program: &Program, id: SymbolId) -> bool {
    let symbol = program.symbol(id);
    program.body(id).is_some()
        || symbol.facts.contains(Facts::IN_OTHER_PART)
        || matches!(symbol.kind, SymbolKind::Variable { data: Some(_), .. } | SymbolKind::Alias(_))
}
