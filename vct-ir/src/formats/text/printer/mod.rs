//! Writes a module as text that reads back as the same module.
//!
//! Every choice here is one that gives the same text when it is made again for the module that was read back.

mod expressions;
mod items;
mod names;
mod statements;
mod types;

use std::io;

use rustc_hash::FxHashMap;

use self::names::{Name, Namespace, write_name};
use crate::hir::tables::{Body, ItemId, LabelId, Snapshot, Tables, TypeId, TypeKind, View};
use crate::hir::{FORMAT_VERSION, ItemKind, SpellTypes};
use crate::support::table::{Id, sort_by_key};
use crate::traits::TraitKind;

/// Deeper lines are indented no further, or the output would be quadratic in the depth.
const MAX_INDENT: usize = 24;

/// How much text is gathered for one write.
const CHUNK_BYTES: usize = 1 << 16;

struct Printer<'a> {
    module: &'a Snapshot<'a>,
    tables: &'a Tables,
    out: String,
    indent: usize,
    item_names: Vec<Name<'a>>,
    /// The items in each item, in the order they are printed. `NONE` has those at the top.
    members: FxHashMap<ItemId, Vec<ItemId>>,
    type_parameter_names: FxHashMap<TypeId, Name<'a>>,
    /// For each record that has been mentioned.
    field_names: FxHashMap<TypeId, Vec<Name<'a>>>,
}

/// Prints one body or one initialiser.
struct BodyPrinter<'outer, 'a> {
    outer: &'outer mut Printer<'a>,
    body: &'a Body,
    /// The function that this is, or is a static of, or `NONE`.
    function: ItemId,
    /// The locals in scope, and the items that they must not hide.
    scope: Namespace<'a>,
    local_names: Vec<Name<'a>>,
    in_scope: Vec<usize>,
    label_names: Vec<Name<'a>>,
    /// The labels that `&'label` means, in a static.
    function_labels: &'outer [Name<'a>],
    /// The type of each block expression that has been entered.
    label_types: FxHashMap<LabelId, TypeId>,
    result: TypeId,
    /// The length of the output where the latest expression statement starts.
    statement_start: usize,
    is_in_case: bool,
}

pub(super) fn print(module: &Snapshot<'_>, out: &mut dyn io::Write) -> io::Result<()> {
    let mut printer = Printer {
        module,
        tables: module.tables,
        out: String::new(),
        indent: 0,
        item_names: vec![Name::default(); module.items().len()],
        members: FxHashMap::default(),
        type_parameter_names: FxHashMap::default(),
        field_names: FxHashMap::default(),
    };
    printer.arrange_items();
    printer.format(format_args!("vct {FORMAT_VERSION};\nmodule "));
    write_name(&mut printer.out, module.name);
    printer.text(";");
    let mut previous = None;
    let (libraries, items): (Vec<_>, Vec<_>) =
        printer.members_of(ItemId::NONE).into_iter().partition(|&item| module.head(item).kind == ItemKind::Library);
    for library in libraries {
        printer.text("\nimport ");
        printer.path(library);
        printer.text(";");
    }
    for item in items {
        if !previous.is_some_and(|previous| printer.share_paragraph(previous, item)) {
            printer.text("\n");
        }
        printer.line();
        printer.item(item, &[]);
        previous = Some(item);
        if printer.out.len() >= CHUNK_BYTES {
            out.write_all(printer.out.as_bytes())?;
            printer.out.clear();
        }
    }
    printer.text("\n");
    out.write_all(printer.out.as_bytes())
}

impl<'a> Printer<'a> {
    /// Orders and names the items.
    fn arrange_items(&mut self) {
        let (module, tables) = (self.module, self.tables);
        let is_written =
            |&item: &ItemId| module.head(item).generic == ItemId::NONE && module.coroutine_entered_by(item).is_none();
        let mut written: Vec<_> = module.items().filter(is_written).collect();
        // A library cannot be renamed, so it has the first choice.
        sort_by_key(&mut written, |&item| module.head(item).kind != ItemKind::Library);
        written.iter().for_each(|&item| self.members.entry(module.head(item).parent).or_default().push(item));
        let mut top = Namespace::default();
        for parent in [ItemId::NONE].into_iter().chain(module.items()) {
            let Some(items) = self.members.get_mut(&parent) else { continue };
            let wanted: Vec<_> = items.iter().map(|&item| &tables.names[module.head(item).name]).collect();
            let names = match parent.some() {
                None => top.claim_all(&wanted, "item", None),
                // A static is in scope in the whole of its function, where it must hide nothing.
                Some(parent) => {
                    let outer = (module.head(parent).kind == ItemKind::Function).then_some(&top);
                    Namespace::default().claim_all(&wanted, "item", outer)
                }
            };
            items.iter().zip(names).for_each(|(item, name)| self.item_names[item.index()] = name);
            // Reading declares an item when it is first needed, so only positions recall the order of the text.
            // The order in which functions run at start and end stays that of their declarations.
            let runs_in_order = |item: &ItemId| {
                let kinds = tables.traits.kinds(module.head(*item).traits);
                kinds.has(TraitKind::Init) || kinds.has(TraitKind::Finalize)
            };
            let ordered: Vec<_> = items.iter().copied().filter(runs_in_order).collect();
            sort_by_key(items, |&item| module.head(item).position);
            items.iter_mut().filter(|item| runs_in_order(item)).zip(ordered).for_each(|(place, item)| *place = item);
        }
        written
            .into_iter()
            .filter(|&item| !module.head(item).is_linked())
            .for_each(|item| self.name_type_parameters(item, &top));
    }

    /// A type parameter must hide neither an item nor a parameter of an item around its own.
    fn name_type_parameters(&mut self, item: ItemId, top: &Namespace<'a>) {
        let (tables, mut scope) = (self.tables, Namespace::default());
        for parameter in tables.types.members(self.module.head(item).type_arguments) {
            let TypeKind::Parameter { name, .. } = tables.types.kind(parameter.ty) else { continue };
            match self.type_parameter_names.get(&parameter.ty) {
                Some(chosen) => scope.reserve(chosen.clone()),
                None => {
                    _ = self.type_parameter_names.insert(parameter.ty, scope.claim(&tables.names[name], "T", Some(top)))
                }
            }
        }
    }

    fn members_of(&self, parent: ItemId) -> Vec<ItemId> {
        self.members.get(&parent).cloned().unwrap_or_default()
    }

    /// Whether no blank line goes between two items.
    fn share_paragraph(&self, one: ItemId, next: ItemId) -> bool {
        let is_one_line = |item| match self.module.head(item).kind {
            ItemKind::Function => self.module.definition(item).is_none(),
            kind => matches!(kind, ItemKind::Global | ItemKind::Constant | ItemKind::Option),
        };
        self.module.head(one).kind == self.module.head(next).kind && is_one_line(one) && is_one_line(next)
    }

    /// The name of an item that needs no path from inside `function`.
    fn short_name(&self, item: ItemId, function: ItemId) -> Option<&Name<'a>> {
        let parent = self.module.head(item).parent;
        let is_plain = self.tables.own_type_arguments(item).is_empty();
        (is_plain && (parent == ItemId::NONE || parent == function)).then(|| &self.item_names[item.index()])
    }

    fn line(&mut self) {
        self.out.push('\n');
        (0..self.indent.min(MAX_INDENT)).for_each(|_| self.out.push_str("    "));
    }
}

impl<'outer, 'a> BodyPrinter<'outer, 'a> {
    fn new(outer: &'outer mut Printer<'a>, item: ItemId, body: &'a Body, function_labels: &'outer [Name<'a>]) -> Self {
        let module = outer.module;
        let is_function = |item: &ItemId| module.head(*item).kind == ItemKind::Function;
        let function = [item].into_iter().chain(module.head(item).parent.some()).find(is_function);
        let statics = if is_function(&item) { outer.members_of(item) } else { Vec::new() };
        let mut scope = Namespace::default();
        statics.iter().for_each(|item| scope.reserve(outer.item_names[item.index()].clone()));
        // Parameters are in scope in the initialisers of statics too.
        for body in statics.iter().filter_map(|&item| Some(&module.definition(item)?.body)).chain([body]) {
            for node in body.types.ids() {
                if let View::Item(named) = body.view(node)
                    && let Some(name) = outer.short_name(named, function.unwrap_or(ItemId::NONE))
                {
                    scope.reserve(name.clone());
                }
            }
        }
        let labels: Vec<_> = body.labels.rows().iter().map(|label| body.name(label.name)).collect();
        BodyPrinter {
            outer,
            body,
            function: function.unwrap_or(ItemId::NONE),
            scope,
            local_names: vec![Name::default(); body.locals.len()],
            in_scope: Vec::new(),
            label_names: Namespace::default().claim_all(&labels, "label", None),
            function_labels,
            label_types: FxHashMap::default(),
            result: TypeId::UNIT,
            statement_start: usize::MAX,
            is_in_case: false,
        }
    }

    fn text(&mut self, text: &str) {
        self.outer.text(text);
    }

    fn label(&mut self, label: LabelId) {
        self.text("'");
        write_name(&mut self.outer.out, &self.label_names[label.index()]);
    }
}
