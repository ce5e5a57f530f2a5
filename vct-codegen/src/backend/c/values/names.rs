//! Names a function's variables and slots as they are declared.
//!
//! One that the source names keeps that name, with `_2`, `_3` and so on while namesakes are in scope. The rest are `v1`,
//! `v2`, `m1` for a slot, and `a0` for a parameter. A source name that could be taken for any of these gets an underscore
//! after it. The names inside macros and templates start with an underscore, which none of these does.

use vct_ir::config::Level;
use vct_ir::support::table::{Id, Span};
use vct_ir::vir::source_names::{Local, NameId};
use vct_ir::vir::{Block, Op, Program, Value};

use super::variables::VariableId;
use crate::backend::c::debug::{is_local, is_plain, may_be_macro};
use crate::backend::c::function::Function;
use crate::backend::text::Buffer;
use crate::put;

/// By `NameId`: what C calls it, or nothing if it cannot.
pub(in crate::backend::c) fn spell_source_names(program: &Program) -> Vec<String> {
    let spell = |name: &String| {
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        match is_plain(name) {
            true if is_local(name) || stem.ends_with('_') || may_be_macro(name) => format!("{name}_"),
            true => name.clone(),
            false => String::new(),
        }
    };
    program.source_names.names.iter().map(spell).collect()
}

#[derive(Default)]
pub(in crate::backend::c) struct Spellings {
    text: Buffer,
    /// By floating value: the name of a slot that owns its area.
    slots: Vec<Span>,
    /// By index in the signature.
    parameters: Vec<Span>,
    /// The source names that are in scope, innermost last.
    in_scope: Vec<NameId>,
    /// By `NameId`: how often it is in that list.
    namesakes: Vec<u32>,
    variable_count: usize,
}

impl Spellings {
    pub(in crate::backend::c) fn open_scope(&self) -> usize {
        self.in_scope.len()
    }

    pub(in crate::backend::c) fn close_scope(&mut self, start: usize) {
        self.in_scope.drain(start..).for_each(|name| self.namesakes[name.index()] -= 1);
    }
}

impl<'a> Function<'a> {
    /// What the source says of a value, which may be nothing.
    pub(super) fn source_of(&self, value: Value) -> Local {
        let (row, source) = (self.body.row(value), &self.module.program.source_names);
        match row.op() {
            Op::Parameter => source.of_parameter(self.symbol, row.number()).local,
            Op::Slot => source.of_storage(self.body.origins[value]),
            op if !op.is_placed() || self.scratch.folds[value].is_intermediate => Local::UNKNOWN,
            _ => source.of_value(self.body.origins[value], row.ty()),
        }
    }

    /// The source's name for a value, if C can use it.
    pub(super) fn source_name(&self, value: Value) -> NameId {
        let is_named_in_head = self.body.op(value) == Op::Parameter && self.is_used_as_passed(value);
        if is_named_in_head { NameId::NONE } else { self.usable(self.source_of(value).name) }
    }

    /// The slots in which the function keeps its parameters, each with the index of one that it stores there.
    pub(super) fn copies_of_parameters(&self) -> impl Iterator<Item = (Value, usize)> + use<'a> {
        let body = self.body;
        body.rows_of(Block::ENTRY).filter(move |&value| body.op(value) == Op::Store).filter_map(move |store| {
            let (slot, stored) = (body.operand(store, 0), body.row(body.operand(store, 1)));
            let is_copy = body.op(slot) == Op::Slot && stored.op() == Op::Parameter;
            (is_copy && body.origins[slot] == body.origins[store]).then(|| (slot, stored.number()))
        })
    }

    /// At `-O0 -g` the source's names belong to the variables that are there for the debugger.
    fn usable(&self, name: NameId) -> NameId {
        let is_stepped = self.module.debug.is_some() && self.module.level == Level::O0;
        name.some()
            .filter(|name| !is_stepped && !self.module.source_names[name.index()].is_empty())
            .unwrap_or(NameId::NONE)
    }

    fn spell(&mut self, name: NameId, letter: &str, number: usize) -> Span {
        let spellings = &mut self.scratch.spellings;
        let start = spellings.text.len();
        match self.module.source_names.get(name.index()) {
            Some(text) => {
                spellings.in_scope.push(name);
                spellings.namesakes[name.index()] += 1;
                spellings.text.put(text.as_str());
                if let count @ 2.. = spellings.namesakes[name.index()] {
                    put!(spellings.text, "_", count);
                }
            }
            None => put!(spellings.text, self.described.has_clashes.then_some("_"), letter, number),
        }
        Span { start: start as u32, len: (spellings.text.len() - start) as u32 }
    }

    /// Names what is in scope throughout the function.
    pub(in crate::backend::c) fn name_slots_and_parameters(&mut self) {
        let (body, program, spellings) = (self.body, self.module.program, &mut self.scratch.spellings);
        spellings.close_scope(0);
        spellings.text.clear();
        spellings.parameters.clear();
        spellings.slots.clear();
        spellings.slots.resize(body.floating().len(), Span::default());
        spellings.namesakes.resize(self.module.source_names.len(), 0);
        spellings.variable_count = 0;
        let name_of_parameter =
            |this: &Self, index| this.usable(program.source_names.of_parameter(this.symbol, index).local.name);
        // The copy of a parameter that is kept in memory has the better claim to its name.
        for (slot, index) in self.copies_of_parameters() {
            self.name_slot(slot, name_of_parameter(self, index));
        }
        for index in 0..self.signature.parameters.len() {
            // So has the variable that a parameter is converted into.
            let name =
                if self.is_parameter_used_as_passed(index) { name_of_parameter(self, index) } else { NameId::NONE };
            let spelling = self.spell(name, "a", index);
            self.scratch.spellings.parameters.push(spelling);
        }
        for value in body.floating() {
            match body.op(value) {
                Op::Slot => self.name_slot(value, self.source_name(value)),
                Op::Parameter if self.is_used_as_passed(value) => {
                    let id = self.scratch.variables.of(value);
                    self.scratch.variables[id].spelling = self.scratch.spellings.parameters[body.row(value).number()];
                }
                _ => {}
            }
        }
    }

    fn name_slot(&mut self, slot: Value, name: NameId) {
        let area = self.scratch.frame.area_of(slot);
        if area.owner == slot && self.scratch.spellings.slots[slot.index()].len == 0 {
            let spelling = self.spell(if area.is_shared { NameId::NONE } else { name }, "m", slot.index());
            self.scratch.spellings.slots[slot.index()] = spelling;
        }
    }

    pub(in crate::backend::c) fn name_variable(&mut self, id: VariableId) {
        let name = self.scratch.variables[id].source_name;
        self.scratch.spellings.variable_count += usize::from(name == NameId::NONE);
        self.scratch.variables[id].spelling = self.spell(name, "v", self.scratch.spellings.variable_count);
    }

    #[inline]
    pub(in crate::backend::c) fn variable(&mut self, id: VariableId) {
        self.out.put(&self.scratch.spellings.text[self.scratch.variables[id].spelling.range()]);
    }

    pub(in crate::backend::c) fn area(&mut self, slot: Value) {
        self.out.put(self.scratch.spellings.area(self.scratch.frame.area_of(slot).owner));
    }

    pub(in crate::backend::c) fn parameter(&mut self, index: usize) {
        self.out.put(self.scratch.spellings.parameter(index));
    }
}

impl Spellings {
    pub(in crate::backend::c) fn area(&self, owner: Value) -> &[u8] {
        &self.text[self.slots[owner.index()].range()]
    }

    pub(in crate::backend::c) fn parameter(&self, index: usize) -> &[u8] {
        &self.text[self.parameters[index].range()]
    }
}
