//! Debug information, which the C compiler writes if the C looks like the source: `#line` before each statement, and a
//! variable with the source's name and type for each marked slot.
//!
//! They are all declared at the top. So variables of one name and type share a C variable if they are never alive together, and any
//! other repeat of a name gets a number.

mod parameters;
mod spelling;
mod symbols;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::config::Level;
use vct_ir::support::table::Id;
use vct_ir::vir::debug::{Item, Place, ScopeId, Spot};
use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Op, Value};

use self::spelling::claim;
pub(crate) use self::spelling::unescaped;
pub(super) use self::spelling::{is_free_tag, is_local, is_plain, may_be_macro};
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
    /// Whether one has a name of the kind that the back end makes, whose own then start with an underscore.
    pub has_clashes: bool,
}

struct Declared {
    name: String,
    ty: TypeId,
    align: u64,
    is_parameter: bool,
}

impl Variables {
    /// The C variable that a slot is, if it is one of the source's.
    pub(super) fn name_of_slot(&self, slot: Value) -> Option<&str> {
        self.of_slots.get(&slot).map(|&index| self.declared[index].name.as_str())
    }
}

fn encloses(item: &Item, outer: ScopeId, inner: ScopeId) -> bool {
    std::iter::successors(Some(inner), |&scope| (scope > outer).then(|| item.scopes[scope.index()]))
        .any(|scope| scope == outer)
}

impl<'a> Function<'a> {
    fn description(&self) -> Option<(&'a Types<'a>, &'a Item)> {
        let types = self.module.debug.as_ref()?;
        Some((types, types.info.item(self.symbol)?))
    }

    /// Comes before the function's head.
    pub(super) fn start_description(&mut self) {
        let Some((types, item)) = self.description() else {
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
        variables.has_clashes = variables.declared.iter().any(|declared| is_local(&declared.name));
        self.described = variables;
        self.line(item.spot);
        self.out.truncate(self.out.len() - 1);
    }

    /// Comes first in the function's body.
    pub(super) fn locate_prologue(&mut self) {
        if let Some((_, item)) = self.description() {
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
        let Some((types, _)) = self.description() else { return };
        for &Declared { ref name, ty, align, is_parameter } in &self.described.declared {
            if !is_parameter {
                put!(self.out, " ", types.spell(ty), " ", name.as_str(), " __attribute__((aligned(", align, ")));");
            }
        }
    }

    fn line(&mut self, spot: Spot) {
        let Some((types, _)) = self.description() else { return };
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

    /// `row` may be `NONE`.
    fn place_of(&self, row: Value) -> Option<Place> {
        *self.description()?.1.rows.get(row.index())?
    }

    /// Starts a new line of C if `row` is from another line of the source, and returns whether it did.
    pub(super) fn locate(&mut self, row: Value) -> bool {
        let spot = self.place_of(row).map(|place| place.spot).filter(|it| self.last_line != Some((it.file, it.line)));
        spot.inspect(|&spot| self.line(spot)).is_some()
    }

    /// Whether a row can join the statement of another without its line being lost.
    pub(super) fn is_on_same_line(&self, one: Value, other: Value) -> bool {
        let line = |row| self.place_of(row).map(|place| (place.spot.file, place.spot.line));
        line(one) == line(other)
    }

    /// Whether a jump is a statement of the source, at which a debugger must be able to stop.
    pub(super) fn is_stepped_to(&self, exit: Value) -> bool {
        self.module.level == Level::O0
            && self.body.op(exit) == Op::Jump
            && self.place_of(exit).is_some_and(|place| place.is_statement)
    }
}
