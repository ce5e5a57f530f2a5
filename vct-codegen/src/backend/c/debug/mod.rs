//! Debug information, which the C compiler writes if the C looks like the source: `#line` before each statement, and a
//! variable with the source's name and type for each marked slot.
//!
//! Flat C has no scopes. So variables of one name and type share a C variable if they are never alive together, and any
//! other repeat of a name gets a number.

mod parameters;
mod spelling;
mod symbols;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::support::table::Id;
use vct_ir::vir::Value;
use vct_ir::vir::debug::{Item, Place, ScopeId, Spot, TypeId};

pub(crate) use self::spelling::unescaped;
use self::spelling::{claim, is_local};
pub(super) use self::types::Types;
use super::frame::aligns_past_guard;
use super::function::Function;
use super::literals::Quoted;
use crate::put;

/// The C variables of a function that stand for the source's.
#[derive(Default)]
pub(super) struct Variables {
    declared: Vec<Declared>,
    of_slots: FxHashMap<Value, usize>,
    /// By the index in the signature at which a typed parameter starts.
    of_parameters: FxHashMap<usize, usize>,
}

struct Declared {
    name: String,
    ty: TypeId,
    align: u64,
    is_parameter: bool,
}

impl Variables {
    /// Those that the back end uses too. A macro renames the back end's.
    fn clashes(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(|declared| declared.name.as_str()).filter(|name| is_local(name))
    }
}

fn encloses(item: &Item, outer: ScopeId, inner: ScopeId) -> bool {
    std::iter::successors(Some(inner), |&scope| (scope > outer).then(|| item.scopes[scope.index()]))
        .any(|scope| scope == outer)
}

impl<'a> Function<'a> {
    fn described(&self) -> Option<(&'a Types<'a>, &'a Item)> {
        let types = self.module.debug.as_ref()?;
        Some((types, types.info.item(self.symbol)?))
    }

    /// Comes before the function's head.
    pub(super) fn start_description(&mut self) {
        let Some((types, item)) = self.described() else {
            return self.out.put(self.module.debug.as_ref().map(|_| "\n#line 1 \"<libVCT>\""));
        };
        let (mut variables, mut taken, mut latest) = (Variables::default(), FxHashSet::default(), FxHashMap::default());
        // They are in the order of their scopes, so one that is outside the latest user of a C variable is outside them all.
        for variable in item.variables.iter().filter(|variable| types.info.ty(variable.ty).size > 0) {
            if variable.arrival.is_none() && aligns_past_guard(self.body.row(variable.slot)) {
                continue;
            }
            let key = (variable.name.as_str(), variable.ty, self.body.row(variable.slot).slot_align());
            let shared = latest
                .get(&key)
                .copied()
                .filter(|&(_, scope)| !item.parts_namesakes && !encloses(item, scope, variable.scope));
            let index = shared.map_or(variables.declared.len(), |(index, _)| index);
            let is_parameter = variable.arrival.is_some();
            let declare = || Declared { name: claim(key.0, &mut taken), ty: key.1, align: key.2, is_parameter };
            variables.declared.extend(shared.is_none().then(declare));
            variables.of_parameters.extend(variable.arrival.as_ref().map(|arrival| (arrival.first, index)));
            variables.of_slots.insert(variable.slot, index);
            latest.insert(key, (index, variable.scope));
        }
        self.variables = variables;
        self.line(item.spot);
        self.out.truncate(self.out.len() - 1);
    }

    /// Comes first in the function's body.
    pub(super) fn locate_prologue(&mut self) {
        if let Some((_, item)) = self.described() {
            self.line(self.prologue_spot(item));
        }
    }

    /// A breakpoint on the function stops at the prologue's line, which is best that of the first statement. A breakpoint
    /// on that statement must find the parameters ready, though, and those that are locals are not yet.
    fn prologue_spot(&self, item: &Item) -> Spot {
        let is_ready = item.variables.iter().all(|variable| variable.parameter.is_none() || variable.arrival.is_some());
        let first = item.rows[self.body.floating().len()..].iter().flatten().next().filter(|_| is_ready);
        first.map_or(item.spot, |place| place.spot)
    }

    pub(super) fn declare_source_variables(&mut self) {
        let Some((types, item)) = self.described() else { return };
        for (index, &Declared { ref name, ty, align, is_parameter }) in self.variables.declared.iter().enumerate() {
            if !is_parameter {
                put!(self.out, types.spell(ty), " ", name.as_str(), " __attribute__((aligned(", align, ")));");
            }
            put!(self.out, "register ptr _variable", index, "=(ptr)&", name.as_str(), ";");
        }
        self.variables.clashes().for_each(|name| put!(self.out, "\n#define ", name, " _", name));
        self.line(self.prologue_spot(item));
    }

    /// Declares a slot that is one of the source's variables.
    pub(super) fn declare_as_variable(&mut self, slot: Value) -> Option<()> {
        self.variables
            .of_slots
            .get(&slot)
            .map(|&index| put!(self.out, "register ptr m", slot.word(), "=_variable", index, ";\n"))
    }

    pub(super) fn end_description(&mut self) {
        self.variables.clashes().for_each(|name| put!(self.out, "#undef ", name, "\n"));
    }

    fn line(&mut self, spot: Spot) {
        let Some((types, _)) = self.described() else { return };
        put!(
            self.out,
            "\n#line ",
            spot.line.clamp(1, i32::MAX as u32),
            " ",
            Quoted(types.info.files[spot.file.index()].as_bytes()),
            "\n"
        );
        self.last_line = Some((spot.file, spot.line));
    }

    /// Starts a new line of C if `value` is from another line of the source.
    pub(super) fn locate(&mut self, value: Value) {
        if let Some(Place { spot, .. }) = self.described().and_then(|(_, item)| item.rows[value.index()])
            && self.last_line != Some((spot.file, spot.line))
        {
            self.line(spot);
        }
    }

    /// Keeps what has been printed from `start` on to the current line.
    pub(super) fn join_lines(&mut self, start: usize) {
        if self.module.debug.is_some() {
            self.out.replace_from(start, b'\n', b' ');
        }
    }
}
