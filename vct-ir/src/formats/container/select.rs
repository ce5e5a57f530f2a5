//! Decides which of a module's items go into its library, and refuses what belongs to the final program.

use std::collections::VecDeque;

use crate::config::Config;
use crate::diag::{Code, Diagnostic, Diagnostics};
use crate::formats::text::options;
use crate::hir::ItemKind;
use crate::hir::tables::{ItemId, KindSet, Snapshot, TypeId, TypeKind};
use crate::support::table::{Id, IdSet, sort};
use crate::traits::TraitKind;

/// A longer call chain is shown by its two ends.
const LONGEST_CHAIN: usize = 20;

pub(super) struct Selection {
    /// In order of declaration.
    pub kept: Vec<ItemId>,
    /// Those that the linker or the loader uses.
    pub roots: Vec<ItemId>,
    pub warnings: Diagnostics,
}

struct Selector<'a> {
    module: &'a Snapshot<'a>,
    config: &'a Config,
    /// By item: what first needed it. One that is kept for its own sake has itself.
    needed_by: Vec<Option<ItemId>>,
    pending: VecDeque<ItemId>,
    seen_types: IdSet<TypeId>,
}

pub(super) fn select(module: &Snapshot<'_>, config: &Config) -> Result<Selection, Diagnostics> {
    let (needed_by, seen_types) = (vec![None; module.items().len()], IdSet::new(&module.tables.arena));
    let mut selector = Selector { module, config, needed_by, pending: VecDeque::new(), seen_types };
    let (mut roots, mut warnings) = (Vec::new(), Diagnostics::new());
    for item in module.items().filter(|&item| !module.head(item).is_linked()) {
        let head = module.head(item);
        if head.parent == ItemId::NONE && &module.tables.names[head.name] == "main" && module.definition(item).is_some()
        {
            let warning = Diagnostic::warning(Code::MainInLibrary, "`main` is left out of the library");
            warnings.push(warning.at(module.locate_item(item)).with_remedy("move it to the program's own module"));
        } else if selector.refusal(item).is_none() && (head.is_pub || selector.is_for_the_linker(item)) {
            roots.extend(selector.is_for_the_linker(item).then_some(item));
            selector.need(item, item);
        }
    }
    // Nothing records which types these were worked out for.
    module.used_in_types.iter().for_each(|&item| selector.need(item, item));
    let mut members: Vec<_> = module
        .items()
        .filter(|&item| module.head(item).kind == ItemKind::EnumMember)
        .map(|item| (module.head(item).parent, item))
        .collect();
    sort(&mut members);
    while let Some(item) = selector.pending.pop_front() {
        selector.need_all_in(item);
        let own = members[members.partition_point(|&(parent, _)| parent < item)..]
            .iter()
            .take_while(|&&(parent, _)| parent == item);
        own.for_each(|&(_, member)| selector.need(member, item));
    }
    let is_kept = |item: &ItemId| selector.needed_by[item.index()].is_some() && !module.head(*item).is_linked();
    let kept: Vec<_> = module.items().filter(is_kept).collect();
    let errors: Diagnostics = kept.iter().filter_map(|&item| selector.refuse(item)).collect();
    if errors.is_empty() { Ok(Selection { kept, roots, warnings }) } else { Err(errors) }
}

impl Selector<'_> {
    fn kinds(&self, item: ItemId) -> KindSet {
        self.module.tables.traits.kinds(self.module.head(item).traits)
    }

    fn is_for_the_linker(&self, item: ItemId) -> bool {
        use TraitKind::*;
        const SEEN: KindSet =
            KindSet::of(&[ExportC, FileAssembly, Finalize, Init, LinkName, OnPanic, OnUncaught, Used, Weak]);
        let (head, is_defined) = (self.module.head(item), self.module.definition(item).is_some());
        let is_here =
            is_defined && !self.kinds(item).has(InlineOnly) || head.kind == ItemKind::Global && !head.is_extern;
        let speaks_for_module = head.kind == ItemKind::Constant && self.kinds(item).has(Safeguards);
        is_here && (head.is_extern || speaks_for_module || !self.kinds(item).intersection(SEEN).is_empty())
    }

    fn need(&mut self, item: ItemId, user: ItemId) {
        if self.needed_by[item.index()].is_none() {
            self.needed_by[item.index()] = Some(user);
            self.pending.push_back(item);
        }
    }

    fn need_all_in(&mut self, item: ItemId) {
        let (module, types) = (self.module, &self.module.tables.types);
        let head = module.head(item);
        let mut pending: Vec<_> = types.members(head.type_arguments).iter().map(|argument| argument.ty).collect();
        if let Some(generic) = head.generic.some() {
            self.need(generic, item);
        }
        if !head.is_linked() {
            if let Some(parent) = head.parent.some() {
                self.need(parent, item);
            }
            pending.extend(types.fields(head.ty).iter().map(|field| field.ty).chain([head.ty]));
        }
        if let Some(definition) = module.definition(item).filter(|_| !head.is_linked()) {
            definition.references.iter().for_each(|reference| self.need(reference.item, item));
            pending.extend(definition.body.mentioned_types());
        }
        while let Some(ty) = pending.pop() {
            match types.kind(ty) {
                _ if !self.seen_types.insert(ty) => {}
                TypeKind::Record { item: declared, .. } | TypeKind::Enum { item: declared, .. } => {
                    self.need(declared, item)
                }
                kind => types.for_each_part(kind, |part| pending.push(part)),
            }
        }
    }

    /// The code, a description and a remedy, for an item that cannot travel.
    fn refusal(&self, item: ItemId) -> Option<(Code, &'static str, String)> {
        if self.kinds(item).has(TraitKind::Binding) {
            Some((Code::BindingInLibrary, "binding", "pass its value in as a parameter".to_owned()))
        } else if self.module.head(item).kind == ItemKind::Option
            && !options::is_given(self.config, self.module.tables, item)
        {
            Some((
                Code::OptionInLibrary,
                "option",
                format!("fix it with `-D{}=VALUE`", self.module.tables.qualified_name(item)),
            ))
        } else {
            None
        }
    }

    fn refuse(&self, item: ItemId) -> Option<Diagnostic> {
        let (module, name) = (self.module, |item| self.module.tables.qualified_name(item));
        if self.kinds(item).has(TraitKind::AliasOf) {
            let error = Diagnostic::error(
                Code::Unsupported,
                format!("`{}` is an alias, which a library cannot hold", name(item)),
            );
            return Some(error.at(module.locate_item(item)));
        }
        let (code, what, remedy) = self.refusal(item)?;
        let user = |&item: &ItemId| self.needed_by[item.index()].filter(|&user| user != item);
        let mut chain: Vec<_> = std::iter::successors(Some(item), user).collect();
        chain.reverse();
        let subject = if chain.len() == 1 { "an array length".to_owned() } else { format!("`{}`", name(chain[0])) };
        let message = format!("{subject} reaches the {what} `{}`, which belongs to the final program", name(item));
        let mut error = Diagnostic::error(code, message).at(module.locate_item(chain[0])).with_remedy(remedy);
        let is_shown =
            |&(index, _): &(usize, _)| index < LONGEST_CHAIN / 2 || index + LONGEST_CHAIN / 2 >= chain.len() - 1;
        for (_, link) in chain.windows(2).enumerate().filter(is_shown) {
            error =
                error.with_note(format!("`{}` uses `{}`", name(link[0]), name(link[1])), module.locate_item(link[1]));
        }
        Some(error)
    }
}
