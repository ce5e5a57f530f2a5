//! What is said about a symbol apart from its contents: its name, linkage, attributes and place in LLVM's own lists.

use vct_ir::config::Level;
use vct_ir::support::table::Id;
use vct_ir::target::features::Features;
use vct_ir::target::{Architecture, ObjectFormat};
use vct_ir::vir::StackProbes;
use vct_ir::vir::{Facts, Linkage, ParameterFacts, Referent, Signature, Symbol, SymbolId, SymbolKind, Visibility};

use super::Module;
use super::operands::parameter_name;
use super::signature::{FunctionType, Results, memory_attribute, parameter_list};
use super::syntax::{Bytes, Label, Quoted};
use crate::backend::text::symbol_prefix;
use crate::backend::text::{Buffer, Names, Print, Short};
use crate::put;

const FUNCTION_ATTRIBUTES: [(Facts, &str); 7] = [
    (Facts::RETURNS, " willreturn"),
    (Facts::NO_RETURN, " noreturn"),
    (Facts::COLD, " cold optsize"),
    (Facts::RETURNS_TWICE, " returns_twice"),
    (Facts::INLINE.union(Facts::MUST_INLINE).union(Facts::INLINE_HINT), " inlinehint"),
    (Facts::NO_INLINE, " noinline"),
    (Facts::NO_BUILTIN.union(Facts::IN_OTHER_PART), " nobuiltin"),
];

const RESULT_ATTRIBUTES: [(Facts, &str); 2] =
    [(Facts::RESULT_NO_ALIAS, "noalias "), (Facts::RESULT_NON_NULL, "nonnull ")];

const PARAMETER_ATTRIBUTES: [(ParameterFacts, &str); 4] = [
    (ParameterFacts::NO_ALIAS, " noalias"),
    (ParameterFacts::NO_ESCAPE, " nocapture"),
    (ParameterFacts::NON_NULL, " nonnull"),
    (ParameterFacts::READ_ONLY, " readonly"),
];

/// Prints the word of each entry that has a flag in `flags`.
pub(super) fn put_words<F: bitflags::Flags + Copy>(flags: F, words: &[(F, &str)], out: &mut Buffer) {
    words.iter().filter(|&&(flag, _)| flags.intersects(flag)).for_each(|&(_, word)| out.put(word));
}

/// A symbol's name, with its `@`.
#[derive(Clone, Copy)]
pub(super) struct Global<'a>(&'a Module<'a>, SymbolId);

impl Print for Global<'_> {
    fn print(self, out: &mut Buffer) {
        let Global(module, id) = self;
        let name = module.names.assembler_name(id).as_bytes();
        let is_plain = || {
            name.first().is_some_and(|first| !first.is_ascii_digit())
                && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !Names::is_exact(module.program.symbol(id)) || is_plain() {
            put!(out, "@", name);
        } else if name.starts_with(b"llvm.") || name.starts_with(b"\x01") {
            // LLVM gives both a meaning, but takes what follows a byte of 1 as it is.
            put!(out, "@", Quoted(&[b"\x01", symbol_prefix(module.program.target).as_bytes(), name].concat()));
        } else {
            put!(out, "@", Quoted(name));
        }
    }
}

/// The name of the pointer through which a spilled parameter arrives.
pub(super) fn spilled_parameter_name(index: usize) -> Short {
    Short::numbered(b"%m", index as u32)
}

impl Module<'_> {
    pub(super) fn global(&self, id: SymbolId) -> Global<'_> {
        Global(self, id)
    }

    /// A constant pointer, without its type.
    pub(super) fn address(&self, referent: Referent, offset: i64, out: &mut Buffer) {
        if offset != 0 {
            out.put("getelementptr (i8, ptr ");
            self.address(referent, 0, out);
            return put!(out, ", i64 ", offset, ")");
        }
        match referent {
            Referent::Symbol(id) => out.put(self.global(id)),
            Referent::Text(bytes) => put!(out, "@", self.names.text(bytes)),
            Referent::Label { function, index } => {
                let find = || self.program.body(function).map_or_else(Vec::new, |body| body.labels().to_vec());
                match self.labels[function.index()].get_or_init(find).get(index as usize) {
                    Some(link) => put!(out, "blockaddress(", self.global(function), ", ", Label(link.block), ")"),
                    None => put!(out, "inttoptr (i64 ", index + 1, " to ptr)"),
                }
            }
        }
    }

    pub(super) fn signature_of(&self, function: SymbolId) -> Signature<'_> {
        match self.program.symbol(function).kind {
            SymbolKind::Function { signature, .. } => self.program.pools.signature(signature),
            _ => unreachable!("only a function has a signature"),
        }
    }

    pub(super) fn declare_function(&self, id: SymbolId, out: &mut Buffer) {
        out.put("declare ");
        self.prototype(id, false, out);
        out.put(" nounwind\n");
    }

    /// Everything before a function's first block.
    pub(super) fn open_function(&self, id: SymbolId, has_wide_atomics: bool, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        self.define_comdat(id, out);
        out.put("\ndefine ");
        self.prototype(id, true, out);
        out.put(" #0");
        let safeguards = symbol.safeguards.join(self.program.safeguards) | self.config.usual_frame_pointers();
        if !safeguards.is_empty() {
            super::safeguards::function_attributes(safeguards, self.program.target, out);
        }
        let features = self.program.features(id).map(Features::to_string);
        // Without `cmpxchg16b` LLVM would call libatomic, which programs are not linked with.
        let needed = match self.program.target.architecture() {
            Architecture::X86_64 => has_wide_atomics.then_some("+cx16"),
            Architecture::Aarch64 => None,
            Architecture::Wasm32 => self.program.hands_over(id).then_some("+tail-call"),
        };
        let reserved =
            self.program.reserved_registers.iter().map(|register| format!("+reserve-x{}", register.number()));
        let reserved: Vec<_> = reserved.collect();
        let features = features.as_deref().into_iter().chain(needed);
        let features: Vec<_> = features.chain(reserved.iter().map(String::as_str)).collect();
        if !features.is_empty() {
            put!(out, " \"target-features\"=", Quoted(features.join(",").as_bytes()));
        }
        if let Some(section) = &symbol.section {
            put!(out, " section ", Quoted(section.as_bytes()));
        }
        out.put(self.is_in_comdat(symbol).then_some(" comdat"));
        if symbol.align > 1 {
            put!(out, " align ", symbol.align);
        }
        if let Some(node) = self.debug_node(id) {
            put!(out, " !dbg !", node);
        }
        out.put(" {\n");
    }

    /// COFF's linker keeps one of several definitions only if each is in a group of its own name.
    pub(super) fn needs_comdats(&self) -> bool {
        match self.program.target.object_format() {
            ObjectFormat::Elf | ObjectFormat::MachO | ObjectFormat::Wasm => false,
            ObjectFormat::Coff => true,
        }
    }

    /// For a symbol that is defined here.
    pub(super) fn is_in_comdat(&self, symbol: &Symbol) -> bool {
        symbol.linkage == Linkage::Shared && self.needs_comdats()
    }

    pub(super) fn define_comdat(&self, id: SymbolId, out: &mut Buffer) {
        if self.is_in_comdat(self.program.symbol(id)) {
            let mut name = Buffer::new();
            name.put(self.global(id));
            put!(out, "$", &name[1..], " = comdat any\n");
        }
    }

    /// The attribute group of every definition. It names the processor as clang does, so that LLVM tunes alike.
    pub(super) fn shared_attributes(&self, out: &mut Buffer) {
        let for_level = (self.config.level() == Level::Oz).then_some(" minsize optsize");
        put!(out, "attributes #0 = { nounwind uwtable", for_level, r#" "no-trapping-math"="true""#);
        out.put(StackProbes::of(self.program.target).map(|_| r#" "probe-stack"="inline-asm""#));
        // Whatever is not named here is left to clang's own flags.
        let (cpu, tuning) = match (self.program.target.architecture(), self.config.architecture(), self.config.cpu()) {
            (Architecture::X86_64, None, None) => (Some("x86-64"), Some("generic")),
            (Architecture::X86_64, Some(architecture), tuning) => (Some(architecture), tuning),
            (Architecture::X86_64 | Architecture::Aarch64, None, cpu) | (Architecture::Wasm32, _, cpu) => (cpu, None),
            (Architecture::Aarch64, Some(_), tuning) => (None, tuning),
        };
        for (key, name) in [("target-cpu", cpu), ("tune-cpu", tuning)] {
            if let Some(name) = name.filter(|&name| name != "native" && !name.contains('+')) {
                put!(out, " \"", key, "\"=", Quoted(name.as_bytes()));
            }
        }
        out.put(" }\n");
    }

    fn prototype(&self, id: SymbolId, is_defined: bool, out: &mut Buffer) {
        let (symbol, signature) = (self.program.symbol(id), self.signature_of(id));
        let parameter_facts = match &symbol.kind {
            SymbolKind::Function { parameters, .. } => &parameters[..],
            _ => &[],
        };
        linkage(symbol, is_defined, out);
        if matches!(signature.results, [only] if only.ty.is_pointer()) {
            put_words(symbol.facts, &RESULT_ATTRIBUTES, out);
        }
        let results = Results(signature.results);
        put!(out, results.extension(), results, " ", self.global(id));
        let abi = self.program.target.c_abi();
        parameter_list(signature, abi, out, |out, index, parameter| {
            out.put(parameter);
            if let Some(&facts) = parameter_facts.get(index).filter(|_| parameter.passing.ty.is_pointer()) {
                put_words(facts, &PARAMETER_ATTRIBUTES, out);
            }
            if is_defined {
                put!(
                    out,
                    " ",
                    if parameter.is_spilled { spilled_parameter_name(index) } else { parameter_name(index) }
                );
            }
        });
        out.put(symbol.facts.contains(Facts::MERGEABLE).then_some(" unnamed_addr"));
        put_words(symbol.facts, &FUNCTION_ATTRIBUTES, out);
        out.put(self.program.library.opaque.contains(&id).then_some(" nobuiltin"));
        out.put((is_defined && self.program.forbids_builtins(id)).then_some(" \"no-builtins\""));
        // `NO_WRITE` alone allows effects that LLVM counts as writes.
        if symbol.facts.contains(Facts::NO_WRITE | Facts::RETURNS) {
            out.put(memory_attribute(signature, abi, !symbol.facts.contains(Facts::NO_READ)));
        }
    }

    pub(super) fn alias(&self, id: SymbolId, target: SymbolId, out: &mut Buffer) {
        let mut aliasee = target;
        while let SymbolKind::Alias(next) = self.program.symbol(aliasee).kind {
            aliasee = next;
        }
        put!(out, self.global(id), " = ");
        linkage(self.program.symbol(id), true, out);
        put!(out, thread_local(self.program.symbol(aliasee)), "alias ");
        match self.program.symbol(aliasee).kind {
            SymbolKind::Variable { size, .. } => out.put(Bytes(size)),
            _ => out.put(FunctionType(self.signature_of(aliasee), self.program.target.c_abi())),
        }
        put!(out, ", ptr ", self.global(aliasee), "\n");
    }

    /// The constructors, the destructors and the symbols that must be kept.
    pub(super) fn special_lists(&self, out: &mut Buffer) {
        const ENTRY: &str = "{ i32, ptr, ptr }";
        for (name, list) in [("ctors", &self.program.initializers), ("dtors", &self.program.finalizers)] {
            if !list.is_empty() {
                put!(out, "@llvm.global_", name, " = appending global [", list.len(), " x ", ENTRY, "] [");
                out.list(list, |out, &(priority, function)| {
                    put!(out, ENTRY, " { i32 ", priority, ", ptr ", self.global(function), ", ptr null }");
                });
                out.put("]\n");
            }
        }
        let is_used = |&&id: &&SymbolId| self.program.symbol(id).facts.contains(Facts::USED);
        let used: Vec<_> = self.program.live.iter().filter(is_used).collect();
        if !used.is_empty() {
            put!(out, "@llvm.used = appending global [", used.len(), " x ptr] [");
            out.list(used, |out, &id| put!(out, "ptr ", self.global(id)));
            out.put("], section \"llvm.metadata\"\n");
        }
    }

    /// The live symbol that has exactly this name.
    pub(super) fn find(&self, name: &str) -> Option<SymbolId> {
        self.program.live.iter().copied().find(|&id| self.names.assembler_name(id) == name)
    }
}

pub(super) fn thread_local(symbol: &Symbol) -> Option<&'static str> {
    let words = if symbol.facts.contains(Facts::INITIAL_EXEC) { "thread_local(initialexec) " } else { "thread_local " };
    symbol.facts.contains(Facts::THREAD_LOCAL).then_some(words)
}

/// Linkage, preemption and visibility, each with a space after it.
pub(super) fn linkage(symbol: &Symbol, is_defined: bool, out: &mut Buffer) {
    match (symbol.linkage, is_defined) {
        (Linkage::Internal, true) => return out.put("internal "),
        (Linkage::Weak, true) => out.put("weak "),
        (Linkage::Weak, false) => out.put("extern_weak "),
        (Linkage::Shared, true) => out.put("weak_odr "),
        (Linkage::Common, true) => out.put("common "),
        (Linkage::External | Linkage::Interposable, true) => {}
        (_, false) => out.put("external "),
    }
    // An address that may be null cannot be computed relative to the code.
    if symbol.facts.contains(Facts::LOCAL) && (is_defined || symbol.linkage != Linkage::Weak) {
        out.put("dso_local ");
    }
    out.put(match symbol.visibility {
        // LLVM lists a hidden symbol even if no use of it is left, and then as no thread-local, which fails the link.
        _ if !is_defined && symbol.facts.contains(Facts::THREAD_LOCAL) => "",
        Visibility::Default => "",
        Visibility::Hidden => "hidden ",
        Visibility::Protected => "protected ",
    });
}
