//! Makes the symbol of one item: its name, linkage, signature and facts.

use std::borrow::Cow;
use std::cell::OnceCell;

use smallvec::SmallVec;
use vct_ir::hir::tables::{Body, ItemHead, ItemId, KindSet, NameId, Snapshot, TypeId, View};
use vct_ir::hir::{ItemKind, push_linker_safe};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::{Id, List, Map, Text, new_map};
use vct_ir::target::features::Features;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::target::{ObjectFormat, Target};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Data, Facts, Linkage, Mode, ParameterFacts, Pools, Symbol, SymbolId, SymbolKind, Visibility};

use super::namesakes::{asks_for_name, symbol_apart, symbol_in_program};
use super::panics::{find_addressed, is_main};
use super::runtime::Runtime;
use crate::lower::abi::{Convention, Form, FunctionAbi, lower_signature};

/// The traits that show an item to the linker under its own name.
const VISIBLE: KindSet = KindSet::of(&[
    TraitKind::ExportC,
    TraitKind::LinkName,
    TraitKind::Weak,
    TraitKind::InlineOnly,
    TraitKind::OnPanic,
    TraitKind::OnUncaught,
]);

/// The traits that give a symbol a fact whatever its signature.
const FACTS: &[(TraitKind, Facts)] = &[
    (TraitKind::Used, Facts::USED),
    (TraitKind::Local, Facts::LOCAL),
    (TraitKind::Mergeable, Facts::MERGEABLE),
    (TraitKind::InlineOnly, Facts::INLINE_ONLY),
    (TraitKind::ThreadLocal, Facts::THREAD_LOCAL),
    (TraitKind::Cold, Facts::COLD),
    (TraitKind::ReturnsTwice, Facts::RETURNS_TWICE),
    (TraitKind::Inline, Facts::INLINE),
    (TraitKind::InlineHint, Facts::INLINE_HINT),
    (TraitKind::NoInline, Facts::NO_INLINE),
    (TraitKind::NoBuiltin, Facts::NO_BUILTIN),
];

const NUMBER_FACTS: &[(TraitKind, ParameterFacts)] = &[(TraitKind::AllocSize, ParameterFacts::ALLOC_SIZE)];

const POINTER_FACTS: &[(TraitKind, ParameterFacts)] = &[
    (TraitKind::NoAlias, ParameterFacts::NO_ALIAS),
    (TraitKind::NoEscape, ParameterFacts::NO_ESCAPE),
    (TraitKind::NonNull, ParameterFacts::NON_NULL),
    (TraitKind::ReadOnly, ParameterFacts::READ_ONLY),
];

fn stated<F: Copy + FromIterator<F>>(table: &[(TraitKind, F)], kinds: KindSet) -> F {
    table.iter().filter(|&&(kind, _)| kinds.has(kind)).map(|&(_, fact)| fact).collect()
}

pub(super) fn absent(arena: &Arena) -> Symbol {
    Symbol {
        name: Text::new(arena, ""),
        kind: SymbolKind::Absent,
        linkage: Linkage::Internal,
        visibility: Visibility::Default,
        facts: Facts::empty(),
        safeguards: Safeguards::empty(),
        align: 1,
        section: None,
    }
}

fn has_common_symbols(target: Target) -> bool {
    match target.object_format() {
        ObjectFormat::Elf | ObjectFormat::Coff | ObjectFormat::MachO => true,
        ObjectFormat::Wasm => false,
    }
}

/// Only ELF's loader lets another object replace a definition, so elsewhere every visible one is protected.
fn protected(target: Target) -> Visibility {
    match target.object_format() {
        ObjectFormat::Elf => Visibility::Protected,
        ObjectFormat::Coff | ObjectFormat::MachO | ObjectFormat::Wasm => Visibility::Default,
    }
}

pub(super) fn is_definition(module: &Snapshot<'_>, symbol: SymbolId) -> bool {
    let item = ItemId::from_word(symbol.word());
    let head = module.head(item);
    !head.is_extern
        || module.definition(item).is_some()
        || module.tables.traits.find(head.traits, TraitKind::AliasOf).is_some()
}

pub(super) struct Declarer<'a> {
    module: &'a Snapshot<'a>,
    pools: &'a Pools,
    /// By type, and whether the convention changes the signature. Far fewer types exist than functions.
    abis: Map<(TypeId, bool), FunctionAbi>,
    /// By the text that states them.
    features: Map<NameId, Features>,
    /// By item.
    addressed: OnceCell<List<bool>>,
    /// The first item with each `instance` key. Nothing mentions the others.
    first_twins: Map<NameId, ItemId>,
    /// Those of them for which another is `used`.
    pub used_twins: Vec<ItemId>,
}

impl<'a> Declarer<'a> {
    pub(super) fn new(module: &'a Snapshot<'a>, pools: &'a Pools) -> Self {
        let arena = &module.tables.arena;
        Declarer {
            module,
            pools,
            abis: new_map(arena),
            features: new_map(arena),
            addressed: OnceCell::new(),
            first_twins: new_map(arena),
            used_twins: Vec::new(),
        }
    }

    pub(super) fn symbol(&mut self, item: ItemId, convention: Convention) -> Symbol {
        let (head, tables) = (self.module.head(item), self.module.tables);
        let kinds = tables.traits.kinds(head.traits);
        let text = |kind| tables.traits.text(head.traits, kind).map(|text| &tables.names[text]);
        let mut facts = stated(FACTS, kinds);
        let mut align = tables.traits.integer(head.traits, TraitKind::Align).map_or(1, |align| align as u64);
        let kind = match head.kind {
            ItemKind::Function => self.function(head, kinds, convention, &mut facts),
            ItemKind::Global | ItemKind::Constant | ItemKind::Option | ItemKind::EnumMember => {
                let layout = tables.types.layout(head.ty);
                let is_elsewhere = head.is_extern && self.module.definition(item).is_none();
                // Storage in another object has only the alignment that its declaration states.
                align = if is_elsewhere && kinds.has(TraitKind::Align) { align } else { align.max(layout.align) };
                facts.set(Facts::CONSTANT, head.kind != ItemKind::Global || kinds.has(TraitKind::ReadOnly));
                let is_zero = !head.is_extern && self.module.definition(item).is_none();
                SymbolKind::Variable { size: layout.size, data: is_zero.then(|| Data::zeros(&tables.arena)) }
            }
            _ => return absent(&tables.arena),
        };
        let is_keyed = head.key != NameId::EMPTY && !head.is_extern && kinds.intersection(VISIBLE).is_empty();
        let instance = self.instance(item, kinds, &mut facts);
        let is_keyed = if instance.is_some() { !kinds.has(TraitKind::LinkName) } else { is_keyed };
        let (name, linkage) = match instance {
            Some(instance) => instance,
            None if is_keyed => self.key_and_linkage(item),
            None => self.name_and_linkage(item, kinds),
        };
        let is_by_chance =
            linkage == Linkage::External && !asks_for_name(head, kinds, self.module.definition(item).is_some());
        let apart = is_by_chance.then(|| symbol_apart(&name, &kind, self.pools, tables.target)).flatten();
        let apart = apart.or_else(|| {
            let is_own = is_by_chance && !head.is_extern;
            is_own.then(|| symbol_in_program(&name, tables.target)).flatten().filter(|_| self.is_program())
        });
        let name = apart.map_or(name, Cow::Owned);
        let visibility =
            match text(TraitKind::Visibility).or(is_keyed.then_some("hidden")).filter(|_| linkage != Linkage::Internal)
            {
                Some("hidden") => Visibility::Hidden,
                Some("protected") => protected(tables.target),
                _ => Visibility::Default,
            };
        facts |= if linkage == Linkage::Internal { Facts::LOCAL } else { Facts::empty() };
        // Its caller has no debugging information, so inlined there it would have no breakpoint or frame.
        if Runtime::hook_of(kinds).is_some() && !kinds.has(TraitKind::Inline) {
            facts |= Facts::NO_INLINE;
        }
        facts.set(Facts::INITIAL_EXEC, text(TraitKind::ThreadLocal).is_some());
        let safeguards = super::protection::stated(tables, head.traits);
        Symbol {
            name: Text::new(&tables.arena, &name),
            kind,
            linkage,
            visibility,
            facts,
            safeguards,
            align,
            section: text(TraitKind::Section).map(|section| Text::new(&tables.arena, section)),
        }
    }

    fn is_program(&self) -> bool {
        self.module.items().any(|item| is_main(self.module, item) && self.module.definition(item).is_some())
    }

    /// The name and linkage of an `instance`, or of a variable that is a static of one.
    fn instance(&mut self, item: ItemId, kinds: KindSet, facts: &mut Facts) -> Option<(Cow<'a, str>, Linkage)> {
        let (module, tables, head) = (self.module, self.module.tables, self.module.head(item));
        let is_static = |&parent: &ItemId| {
            head.kind == ItemKind::Global
                && module.head(parent).kind == ItemKind::Function
                && !head.is_extern
                && kinds.intersection(VISIBLE).is_empty()
        };
        let owner = if kinds.has(TraitKind::Instance) { item } else { head.parent.some().filter(is_static)? };
        let key = tables.traits.text(module.head(owner).traits, TraitKind::Instance)?;
        let first = *self.first_twins.entry(key).or_insert(owner);
        // Only this object knows how it has laid out the frame of a coroutine.
        if first != owner || self.is_table_of_labels(item) || tables.is_coroutine(item) {
            self.used_twins.extend((owner == item && facts.contains(Facts::USED)).then_some(first));
            *facts -= Facts::USED;
            return Some((tables.names[head.name].into(), Linkage::Internal));
        }
        *facts |= Facts::INSTANCE;
        if let Some(name) = tables.traits.text(head.traits, TraitKind::LinkName) {
            return Some((tables.names[name].into(), Linkage::Shared));
        }
        let mut name = "vct..instance".to_owned();
        for part in [key].into_iter().chain((owner != item).then_some(head.name)) {
            name.push('.');
            push_linker_safe(&mut name, tables.names[part].as_bytes());
        }
        Some((name.into(), Linkage::Shared))
    }

    /// Labels belong to one copy of their function.
    fn is_table_of_labels(&self, item: ItemId) -> bool {
        let holds_labels = |body: &Body| body.types.ids().any(|node| matches!(body.view(node), View::LabelAddress(_)));
        self.module.head(item).kind != ItemKind::Function
            && self.module.definition(item).is_some_and(|it| holds_labels(&it.body))
    }

    /// Objects share an item of a library where they could tell copies apart: by its state, or by its address. Any other
    /// function stays private, and so keeps the cheap convention for panics.
    fn key_and_linkage(&self, item: ItemId) -> (Cow<'a, str>, Linkage) {
        let (module, head) = (self.module, self.module.head(item));
        let is_addressed = self.addressed.get_or_init(|| find_addressed(module))[item.index()];
        let is_shared = (head.kind == ItemKind::Global || is_addressed) && !self.is_table_of_labels(item);
        (module.tables.names[head.key].into(), if is_shared { Linkage::Shared } else { Linkage::Internal })
    }

    fn name_and_linkage(&self, item: ItemId, kinds: KindSet) -> (Cow<'a, str>, Linkage) {
        let (tables, head) = (self.module.tables, self.module.head(item));
        let (name, is_top_level) = (&tables.names[head.name], head.parent == ItemId::NONE);
        let is_public = head.is_pub && matches!(head.kind, ItemKind::Function | ItemKind::Global);
        let is_main = head.kind == ItemKind::Function && is_main(self.module, item);
        if head.is_extern || is_main || is_public && is_top_level || !kinds.intersection(VISIBLE).is_empty() {
            let name = tables.traits.text(head.traits, TraitKind::LinkName).map_or(name, |name| &tables.names[name]);
            let name = Runtime::hook_of(kinds).map_or(name, |hook| hook.name());
            let is_copy = head.is_linked()
                && !kinds.has(TraitKind::InlineOnly)
                && is_definition(self.module, SymbolId::from_word(item.word()));
            let linkage = if is_copy { Linkage::Shared } else { Linkage::External };
            let linkage = match tables.traits.text(head.traits, TraitKind::Weak).map(|kind| &tables.names[kind]) {
                _ if !kinds.has(TraitKind::Weak) => linkage,
                Some("common") if has_common_symbols(tables.target) => Linkage::Common,
                Some("common") => Linkage::Weak,
                Some(_) if !is_copy => Linkage::Interposable,
                _ => Linkage::Weak,
            };
            return (name.into(), linkage);
        }
        if is_top_level || self.module.head(head.parent).kind == ItemKind::Function {
            return (name.into(), Linkage::Internal);
        }
        let chain = std::iter::successors(Some(head), |head| head.parent.some().map(|parent| self.module.head(parent)));
        let mut path: Vec<_> = chain.map(|head| &tables.names[head.name]).collect();
        path.extend(is_public.then_some(self.module.name));
        path.reverse();
        (path.join(".").into(), if is_public { Linkage::Shared } else { Linkage::Internal })
    }

    fn function(&mut self, head: &ItemHead, kinds: KindSet, convention: Convention, facts: &mut Facts) -> SymbolKind {
        let tables = self.module.tables;
        let abi = (self.abis.entry((head.ty, convention == Convention::Flagged)))
            .or_insert_with(|| lower_signature(tables, self.pools, head.ty, convention));
        let members = tables.types.members(head.signature);
        if !convention.returns_on_panic() {
            *facts |= effects(abi, kinds);
        }
        if !convention.returns_on_panic() && !abi.is_flagged {
            let result = tables.traits.kinds(members[0].traits);
            facts.set(Facts::RESULT_NO_ALIAS, result.has(TraitKind::NoAlias));
            facts.set(Facts::RESULT_NON_NULL, result.has(TraitKind::NonNull));
        }
        let inline = tables.traits.find(head.traits, TraitKind::Inline);
        facts.set(
            Facts::MUST_INLINE,
            inline.is_some_and(|request| request.is_must())
                || tables.traits.text(head.traits, TraitKind::Inline).is_some(),
        );
        let mut parameters = SmallVec::<[ParameterFacts; 16]>::new();
        for (member, route) in members[1..].iter().zip(&abi.routes).filter(|(_, route)| route.form == Form::Direct) {
            let table = if tables.types.kind(member.ty).is_pointer() { POINTER_FACTS } else { NUMBER_FACTS };
            let known = stated(table, tables.traits.kinds(member.traits));
            if !known.is_empty() {
                parameters.resize(abi.parameters.passings.len(), ParameterFacts::empty());
                parameters[route.first as usize] = known;
            }
        }
        let features = tables.traits.text(head.traits, TraitKind::TargetFeatures);
        let target_features = features
            .map(|text| {
                *self.features.entry(text).or_insert_with(|| Features::read(&tables.names[text], tables.target))
            })
            .filter(|features| !features.is_empty());
        SymbolKind::Function { signature: abi.signature, parameters, target_features }
    }
}

/// What a function's promises mean once values that travel in memory are read and written through pointers.
fn effects(abi: &FunctionAbi, kinds: KindSet) -> Facts {
    let passes = |mode| abi.parameters.passings.iter().any(|passing| passing.mode() == mode);
    let (is_pure, mut facts) = (kinds.has(TraitKind::Pure), Facts::empty());
    if is_pure || kinds.has(TraitKind::ReadOnly) {
        facts |= Facts::RETURNS;
        facts.set(Facts::NO_WRITE, !abi.may_write());
        facts.set(Facts::NO_READ, is_pure && facts.contains(Facts::NO_WRITE) && !passes(Mode::ByValue));
    }
    facts.set(Facts::NO_RETURN, kinds.has(TraitKind::NoReturn));
    facts
}
