//! Declares symbols: their linkage, their names in the object, and what the C compiler may assume of them.
//!
//! `malloc` is not among the attributes. gcc also takes it to mean that the new object holds no pointers, which
//! `RESULT_NO_ALIAS` does not promise; the allocators of the C library get it by being built-ins.

use super::systems::{has_aliases, is_elf};
use vct_ir::target::ObjectFormat;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::{BytesId, Facts, Linkage, Signature, Symbol, SymbolId, SymbolKind, Visibility};

use super::Module;
use super::features::target_attribute;
use super::linker_names::SectionName;
use super::literals::Quoted;
use super::placements::Placement;
use crate::backend::text::Buffer;
use crate::put;

impl Module<'_> {
    /// Declares `symbols` and defines `texts`, so that the definitions that use them may follow in any order.
    pub(super) fn declare(&self, symbols: &[SymbolId], texts: &[BytesId], out: &mut Buffer) {
        let is_retained = |symbol: &Symbol| symbol.facts.contains(Facts::USED) && symbol.section.is_some();
        if symbols.iter().any(|&id| is_retained(self.program.symbol(id))) {
            // gcc would warn of a section in which only some symbols are retained, though it splits it rightly.
            out.put("#pragma GCC diagnostic ignored \"-Wattributes\"\n");
        }
        for &symbol in symbols {
            match self.program.symbol(symbol).kind {
                SymbolKind::Function { signature, .. } => {
                    self.declare_function(symbol, self.program.pools.signature(signature), out);
                }
                SymbolKind::Variable { .. } if self.is_emulated(symbol) => self.declare_emulated(symbol, out),
                SymbolKind::Variable { .. } => self.declare_variable(symbol, out),
                SymbolKind::Alias(target) => self.define_alias(symbol, target, out),
                SymbolKind::Absent => {}
            }
            self.declare_generated_name(symbol, out);
            self.mark_weak_declaration(symbol, out);
            self.mark_spare_function(symbol, out);
        }
        for &text in texts.iter().filter(|&&text| !self.is_literal(text)) {
            let is_shared = self.program.shared_texts.contains(&text);
            put!(
                out,
                (!is_shared).then_some("static "),
                "const char ",
                self.names.text(text),
                "[] __attribute__((aligned(1)"
            );
            out.put(is_shared.then_some(match self.program.target.object_format() {
                ObjectFormat::Elf | ObjectFormat::MachO | ObjectFormat::Wasm => ", weak, visibility(\"hidden\")",
                ObjectFormat::Coff => ", selectany",
            }));
            put!(out, self.placements.assembly_names_text(text).then_some(", used"), ")) = ");
            put!(out, Quoted(&self.program.pools.bytes[text]), ";\n");
        }
    }

    /// The signature in the prototype of a function, or of an alias of one.
    pub(super) fn signature_of(&self, symbol: SymbolId) -> Option<Signature<'_>> {
        match self.program.symbol(symbol).kind {
            SymbolKind::Function { signature, .. } => Some(self.program.pools.signature(signature)),
            SymbolKind::Alias(target) => self.signature_of(target),
            _ => None,
        }
    }

    fn declare_function(&self, id: SymbolId, signature: Signature<'_>, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        let facts = symbol.facts;
        let is_defined = self.program.body(id).is_some();
        if is_defined && self.is_defined_static(id) {
            let is_hinted = facts.intersects(Facts::INLINE | Facts::MUST_INLINE | Facts::INLINE_HINT);
            out.put(if is_hinted && !facts.contains(Facts::NO_INLINE) { "static inline " } else { "static " });
        }
        self.prototype(id, signature, out, &|_, _| {});
        self.linker_attributes(id, is_defined, out);
        let is_removable = facts.contains(Facts::NO_WRITE | Facts::RETURNS)
            && !facts.intersects(Facts::NO_RETURN | Facts::RETURNS_TWICE)
            && !signature.results.is_empty();
        for (applies, name) in [
            (facts.contains(Facts::NO_RETURN), "noreturn"),
            (facts.contains(Facts::COLD), "cold"),
            (facts.contains(Facts::RETURNS_TWICE), "returns_twice"),
            (facts.contains(Facts::NO_INLINE) && is_defined, "noinline"),
            (
                is_defined && symbol.safeguards.join(self.program.safeguards).contains(Safeguards::NO_STACK_PROTECTOR),
                "no_stack_protector",
            ),
            (is_removable, if facts.contains(Facts::NO_READ) { "const" } else { "pure" }),
        ] {
            if applies {
                put!(out, " __attribute__((", name, "))");
            }
        }
        if is_defined {
            self.storage_attributes(id, out);
            self.keeping_attributes(id, out);
            let features = self.program.features(id);
            if features.is_some() || !self.program.reserved_registers.is_empty() {
                target_attribute(features, &self.program.reserved_registers, self.program.target, out);
            }
        }
        out.put(";\n");
    }

    fn declare_variable(&self, id: SymbolId, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        let placement = self.placements.of(id);
        if !matches!(placement, Placement::Elsewhere | Placement::Assembly) && self.type_of_variable(id).is_none() {
            self.define_layout(id, out);
        }
        if placement == Placement::File {
            out.put(if self.is_defined_static(id) { "static " } else { "extern " });
            self.variable_declarator(id, out);
            self.linker_attributes(id, true, out);
            self.storage_attributes(id, out);
        } else {
            put!(out, "extern ", qualifiers(symbol.facts), "char ", self.names.identifier(id), "[]");
            self.linker_attributes(id, false, out);
            put!(out, " __attribute__((aligned(", symbol.align, ")))");
        }
        out.put(";\n");
        if self.is_renamed_by_pragma(id) {
            put!(out, "#pragma redefine_extname ", self.defined_name(id), " ", self.names.assembler_name(id), "\n");
        }
    }

    /// MinGW's gcc makes bad assembly of an emulated thread-local that has an `__asm__` label.
    fn is_renamed_by_pragma(&self, id: SymbolId) -> bool {
        let (symbol, name) = (self.program.symbol(id), self.names.assembler_name(id));
        self.is_coff()
            && symbol.facts.contains(Facts::THREAD_LOCAL)
            && matches!(symbol.kind, SymbolKind::Variable { .. })
            && symbol.linkage != Linkage::Internal
            && self.debugger_name(id).is_none()
            && name != self.defined_name(id)
            && !name.starts_with(|first: char| first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    pub(super) fn variable_declarator(&self, symbol: SymbolId, out: &mut Buffer) {
        let name = self.defined_name(symbol);
        let mut facts = self.program.symbol(symbol).facts;
        // In an executable the panic state has a constant offset, and gcc would still load one if asked to.
        if self.program.is_for_executable && self.program.symbol(symbol).name == vct_ir::vir::panics::STATE {
            facts -= Facts::INITIAL_EXEC;
        }
        out.put(qualifiers(facts));
        match (self.typed(symbol), self.type_of_variable(symbol)) {
            (Some((ty, _)), _) => put!(out, "__typeof__(", ty, ") ", name),
            (None, Some(ty)) => self.records.declare(ty, name, out),
            (None, None) => put!(out, "struct ", self.names.identifier(symbol), " ", name),
        }
    }

    fn define_alias(&self, id: SymbolId, target: SymbolId, out: &mut Buffer) {
        let is_in_c = has_aliases(self.program.target);
        out.put(if is_in_c && self.program.symbol(id).linkage == Linkage::Internal { "static " } else { "extern " });
        match self.signature_of(target) {
            Some(signature) => self.prototype(id, signature, out, &|_, _| {}),
            None => {
                let (facts, layout) = (self.program.symbol(target).facts, self.names.identifier(target));
                put!(out, qualifiers(facts), "struct ", layout, " ", self.names.identifier(id));
            }
        }
        self.linker_attributes(id, is_in_c, out);
        self.state_alignment(target, out);
        if has_aliases(self.program.target) {
            return put!(out, " __attribute__((alias(", self.label(target), ")));\n");
        }
        let mut assembly = Buffer::new();
        put!(assembly, ".set ", self.quoted_name(id).as_str(), ", ", self.quoted_name(target).as_str(), "\n");
        self.linkage_directives(id, &mut assembly);
        put!(out, ";\n__asm__(", Quoted(&assembly), ");\n");
    }

    /// For another name of a variable. gcc would assume the alignment that it would have given an object of that size.
    pub(super) fn state_alignment(&self, id: SymbolId, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        if matches!(symbol.kind, SymbolKind::Variable { .. }) {
            put!(out, " __attribute__((aligned(", symbol.align, ")))");
        }
    }

    fn linker_attributes(&self, id: SymbolId, is_defined_in_c: bool, out: &mut Buffer) {
        // What is defined under a name for the debugger leaves them to its alias.
        if self.debugger_name(id).is_none() {
            self.attributes_under(self.defined_name(id), id, is_defined_in_c, out);
        }
    }

    /// The linker's attributes for a symbol that is being declared as `name`.
    pub(super) fn attributes_under(&self, name: &str, id: SymbolId, is_defined_in_c: bool, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        if self.names.assembler_name(id) != name && !self.is_renamed_by_pragma(id) {
            put!(out, " __asm__(", self.label(id), ")");
        }
        let is_coff = self.is_coff();
        out.put(match (symbol.linkage, &symbol.kind) {
            (Linkage::Shared, SymbolKind::Variable { .. } | SymbolKind::Function { .. }) if is_coff => None,
            (Linkage::Shared, _) if !is_defined_in_c && !is_elf(self.program.target) => None,
            (Linkage::Weak | Linkage::Shared, _) => Some(" __attribute__((weak))"),
            _ => None,
        });
        out.put(match (symbol.linkage, symbol.visibility) {
            // A DLL shows only what it lists.
            _ if is_coff => "",
            (Linkage::Internal, _) if is_defined_in_c => "",
            (Linkage::Internal, _) | (_, Visibility::Hidden) => " __attribute__((visibility(\"hidden\")))",
            (_, Visibility::Protected) => " __attribute__((visibility(\"protected\")))",
            (_, Visibility::Default) => "",
        });
    }

    /// Where and how a definition is laid down. A variable always states its alignment, lest it be given more.
    pub(super) fn storage_attributes(&self, id: SymbolId, out: &mut Buffer) {
        let symbol = self.program.symbol(id);
        if symbol.align > 1 || matches!(symbol.kind, SymbolKind::Variable { .. }) {
            put!(out, " __attribute__((aligned(", symbol.align, ")))");
        }
        if let Some(section) = &symbol.section {
            put!(out, " __attribute__((section(", SectionName(section), ")))");
        }
    }

    /// What keeps a definition that C has no use for, or one of several. gcc ignores these on a variable's `extern` declaration.
    pub(super) fn keeping_attributes(&self, id: SymbolId, out: &mut Buffer) {
        self.own_section(id, out);
        let is_used = self.program.symbol(id).facts.contains(Facts::USED);
        if is_used && is_elf(self.program.target) {
            out.put(" __attribute__((used, retain))");
        } else if is_used || self.placements.assembly_needs(id) {
            out.put(" __attribute__((used))");
        }
    }
}

fn qualifiers(facts: Facts) -> &'static str {
    match (facts.contains(Facts::THREAD_LOCAL), facts.contains(Facts::CONSTANT)) {
        // gcc forgets the model unless the definition repeats it.
        (true, _) if facts.contains(Facts::INITIAL_EXEC) => "__thread __attribute__((tls_model(\"initial-exec\"))) ",
        (true, _) => "__thread ",
        (false, true) => "const ",
        (false, false) => "",
    }
}
