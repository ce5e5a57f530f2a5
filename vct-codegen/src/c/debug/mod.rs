//! Debug information, which the C compiler writes if the C looks like the source: `#line` before each statement, and a
//! variable with the source's name and type for each marked slot.
//!
//! Flat C has no scopes. So variables of one name and type share a C variable if they are never alive together, and any
//! other repeat of a name gets a number.

mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use vct_ir::table::Id;
use vct_ir::vir::debug::{Item, ScopeId, Spot, TypeId};
use vct_ir::vir::{Facts, SymbolId, Value};

pub(super) use self::types::Types;
use super::Module;
use super::data::Placement;
use super::function::Function;
use super::literals::Quoted;
use crate::emit::Buffer;
use crate::put;

/// C's keywords, and the macros and types that the compilers or the prelude define.
const RESERVED: &str = "ACCESS ACCESSES BITCAST BREAKPOINT CLZ128 COMPARED COPY CTZ128 EXCHANGE_IF128 EXPOSE \
    NO_BUILTINS QUAD REVERSE64 SPELLED SWAP_BITS U128 UPDATE128 \
    ALLOCATED FILL_LOOP FIRST_USES FLOAT_REGISTER MOVE_LOOP OPAQUE ROOT_32 ROOT_64 ROOT_80 UNKNOWN \
    LARGE_AREA PROBED TOUCH_FRAME TOUCH_NEW_PAGES TOUCH_OWN_PAGES \
    alignas alignof asm auto bool break case char const constexpr continue default \
    defined do double else enum extern f128 f32 f64 f80 false float for goto if inline int linux long nullptr ptr \
    register restrict return s128 s16 s32 s64 s8 short signed sizeof stack_restore stack_save static static_assert \
    struct switch thread_local true typedef typeof u1 u128 u16 u32 u64 u8 union unix unsigned void volatile while";

fn is_numbered(name: &str, start: &str) -> bool {
    name.strip_prefix(start).is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit()))
}

/// An identifier that is as near to `name` as it can be without hiding anything at file scope, or being `taken`.
fn claim(name: &str, taken: &mut FxHashSet<String>) -> String {
    let mut wanted: String =
        name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    let stem = wanted.trim_end_matches('_').trim_end_matches(|letter: char| letter.is_ascii_digit());
    let type_stem = wanted.split(['_', 'x']).next().unwrap_or_default();
    let is_ours = stem.ends_with("_v")
        || is_numbered(wanted.trim_end_matches('_'), "text")
        || wanted.starts_with("quad_")
        || wanted.starts_with("list_init_array")
        || wanted.starts_with("list_fini_array")
        || RESERVED.split(' ').any(|word| word == wanted)
        || wanted.ends_with(|last: char| last.is_ascii_digit())
            && (type_stem == "ptr"
                || ["u", "s", "f"].iter().any(|start| is_numbered(type_stem, start)) && type_stem != wanted);
    if matches!(wanted.as_bytes(), [] | [b'0'..=b'9', ..] | [b'_', b'_' | b'A'..=b'Z' | b'a' | b'm' | b'p' | b'v', ..])
    {
        wanted.insert(0, 'n');
    }
    if is_ours {
        wanted += "_own";
    }
    let unique = if taken.contains(&wanted) {
        (taken.len()..).map(|number| format!("{wanted}_{number}n")).find(|name| !taken.contains(name))
    } else {
        None
    };
    let name = unique.unwrap_or(wanted);
    taken.insert(name.clone());
    name
}

impl Module<'_> {
    /// The name that a symbol is defined under. gcc tells a debugger only the C name of what is internal, so that is
    /// the source's if it can be. Code still uses the generated name, an alias, which no variable hides.
    pub(super) fn defined_name(&self, id: SymbolId) -> &str {
        let Some(shown) = self.names.shown(id) else { return self.names.identifier(id) };
        let is_in_c = self.program.body(id).is_some() || self.placements.of(id) == Placement::File;
        let is_free = claim(shown, &mut FxHashSet::default()) == shown
            && !is_local(shown)
            && self.debug.as_ref().is_some_and(|types| !types.is_enumerator(shown));
        let can_have_alias = is_in_c && !self.program.symbol(id).facts.contains(Facts::RETURNS_TWICE);
        if is_free && can_have_alias { shown } else { self.names.identifier(id) }
    }

    pub(super) fn declare_generated_name(&self, id: SymbolId, out: &mut Buffer) {
        let (defined, generated) = (self.defined_name(id), self.names.identifier(id));
        if defined != generated {
            let is_thread_local = self.program.symbol(id).facts.contains(Facts::THREAD_LOCAL);
            put!(out, "static ", is_thread_local.then_some("__thread "), "__typeof__(", defined, ") ", generated);
            put!(out, " __attribute__((alias(\"", defined, "\")));\n");
        }
    }
}

/// Whether the back end may give this name to a value of its own in a function.
fn is_local(name: &str) -> bool {
    ["a", "m", "p", "v"].iter().any(|start| is_numbered(name, start))
}

/// The C variables of a function that stand for the source's.
#[derive(Default)]
pub(super) struct Variables {
    /// Each with its type and alignment.
    declared: Vec<(String, TypeId, u64)>,
    of_slots: FxHashMap<Value, usize>,
}

impl Variables {
    /// Those that the back end uses too. A macro renames the back end's.
    fn clashes(&self) -> impl Iterator<Item = &str> {
        self.declared.iter().map(|(name, ..)| name.as_str()).filter(|name| is_local(name))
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
            let key = (variable.name.as_str(), variable.ty, self.body.row(variable.slot).slot_align());
            let shared = latest.get(&key).copied().filter(|&(_, scope)| !encloses(item, scope, variable.scope));
            let index = shared.map_or(variables.declared.len(), |(index, _)| index);
            variables.declared.extend(shared.is_none().then(|| (claim(key.0, &mut taken), key.1, key.2)));
            variables.of_slots.insert(variable.slot, index);
            latest.insert(key, (index, variable.scope));
        }
        variables.clashes().for_each(|name| put!(self.out, "\n#define ", name, " _", name));
        self.variables = variables;
        self.line(item.spot);
        self.out.truncate(self.out.len() - 1);
    }

    /// Comes first in the function's body.
    pub(super) fn declare_source_variables(&mut self) {
        let Some((types, item)) = self.described() else { return };
        self.variables.clashes().for_each(|name| put!(self.out, "#undef ", name, "\n"));
        self.line(item.spot);
        for (index, (name, ty, align)) in self.variables.declared.iter().enumerate() {
            put!(self.out, types.spell(*ty), " ", name.as_str(), " __attribute__((aligned(", *align, ")));");
            put!(self.out, "register ptr _variable", index, "=(ptr)&", name.as_str(), ";");
        }
        self.variables.clashes().for_each(|name| put!(self.out, "\n#define ", name, " _", name));
        self.line(item.spot);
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
        if let Some((spot, _)) = self.described().and_then(|(_, item)| item.rows[value.index()])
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
