//! Proves an allocation, for `-fverify-each`: on every path, each use reads the value that it named.
//!
//! The code is run on symbols. Each register and slot holds the set of values that it is known to equal, a move copies
//! that set, and paths that meet keep what they agree on. Nothing here trusts the allocator's own view of liveness. The
//! method is that of the checker in Cranelift's `regalloc2`.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use vct_ir::support::table::{Id, sort};

use crate::backend::native::code::{
    Allocated, Anchor, BlockId, EdgeId, Function, Inst, ObjectId, Recipe, Register, RegisterFile, Role, RowId, Shape,
    Virtual,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Register(Register),
    Slot(ObjectId),
}

type Values = SmallVec<[Virtual; 4]>;

#[derive(Clone, Default)]
struct State {
    /// In order of place.
    contents: Vec<(Place, Values)>,
}

impl State {
    fn get(&self, place: Place) -> Values {
        self.contents
            .binary_search_by_key(&place, |it| it.0)
            .map(|index| self.contents[index].1.clone())
            .unwrap_or_default()
    }

    fn set(&mut self, place: Place, values: Values) {
        match self.contents.binary_search_by_key(&place, |it| it.0) {
            Ok(index) => self.contents[index].1 = values,
            Err(_) if values.is_empty() => {}
            Err(index) => self.contents.insert(index, (place, values)),
        }
    }

    /// Returns whether it has lost anything.
    fn meet(&mut self, other: &State) -> bool {
        let mut has_changed = false;
        for (place, values) in &mut self.contents {
            let (others, count) = (other.get(*place), values.len());
            values.retain(|value| others.contains(value));
            has_changed |= values.len() != count;
        }
        self.contents.retain(|(_, values)| !values.is_empty());
        has_changed
    }
}

/// Stretches of the code that control leaves only forwards. A value that no later one uses can be forgotten, which keeps
/// the states small. Forgetting can never make a wrong allocation pass.
struct Regions {
    /// By block.
    of_block: Vec<usize>,
    /// By value: the last that uses it.
    of_last_use: Vec<usize>,
}

impl Regions {
    fn of(code: &Function) -> Regions {
        let edges = || code.blocks.ids().flat_map(|block| code.edges_of(block)).map(|edge| code.edges[edge]);
        // A block on an edge stands with the one that it follows.
        let mut ranks: Vec<_> = code.blocks.ids().map(BlockId::index).collect();
        for edge in edges().filter(|edge| code.blocks[edge.to].rows.len == 0) {
            ranks[edge.to.index()] = ranks[edge.from.index()];
        }
        // By rank: the last that can jump to it, and then the first of its region.
        let mut bounds: Vec<_> = (0..ranks.len()).collect();
        for edge in edges() {
            let latest = &mut bounds[ranks[edge.to.index()]];
            *latest = ranks[edge.from.index()].max(*latest);
        }
        let (mut first, mut last) = (0, 0);
        for (rank, bound) in bounds.iter_mut().enumerate() {
            first = if rank > last { rank } else { first };
            last = last.max(std::mem::replace(bound, first));
        }
        let of_block: Vec<_> = ranks.iter().map(|&rank| bounds[rank]).collect();
        let mut of_last_use = vec![0; code.values.len()];
        for block in code.blocks.ids() {
            let rows = &code.rows.rows()[code.blocks[block].rows.range()];
            let pinned = rows.iter().filter_map(|row| row.pins()).flat_map(|pins| code.pinned_inputs(pins));
            let passed = code.edges_of(block).flat_map(|edge| code.arguments(edge)).copied();
            let used = rows.iter().flat_map(|row| row.inputs).chain(pinned.map(|&(value, _)| value)).chain(passed);
            for value in used.filter_map(Virtual::some) {
                of_last_use[value.index()] = of_last_use[value.index()].max(of_block[block.index()]);
            }
        }
        Regions { of_block, of_last_use }
    }

    fn forget_the_dead(&self, state: &mut State, block: BlockId) {
        state.contents.retain_mut(|(_, values)| {
            values.retain(|value| self.of_last_use[value.index()] >= self.of_block[block.index()]);
            !values.is_empty()
        });
    }
}

struct Checker<'a> {
    code: &'a Function,
    allocated: &'a Allocated,
    file: RegisterFile,
}

/// Describes the first fault.
pub fn check(code: &Function, allocated: &Allocated, file: RegisterFile) -> Result<(), String> {
    let (checker, regions) = (Checker { code, allocated, file }, Regions::of(code));
    let mut entries: Vec<Option<State>> = vec![None; code.blocks.len()];
    entries[BlockId::ENTRY.index()] = Some(State::default());
    // A block on an edge is taken just after the one that it follows.
    let mut pending = BTreeSet::from([(BlockId::ENTRY, BlockId::ENTRY)]);
    // Each sweep runs to the end. Going back at once would settle a loop afresh for every change in each one around it.
    let mut cursor = (BlockId::ENTRY, BlockId::ENTRY);
    while let Some(&(rank, block)) = pending.range(cursor..).next().or(pending.first()) {
        cursor = (rank, block);
        pending.remove(&cursor);
        let mut state = entries[block.index()].clone().unwrap_or_default();
        // What is known only shrinks, so a use that fails now would fail at the end.
        checker.block(block, &mut state).map_err(|fault| format!("machine block {}: {fault}", block.index()))?;
        for edge in code.edges_of(block) {
            let (to, mut state) = (code.edges[edge].to, checker.across(edge, &state));
            regions.forget_the_dead(&mut state, to);
            let has_changed = match &mut entries[to.index()] {
                Some(known) => known.meet(&state),
                unknown => unknown.replace(state).is_none(),
            };
            if has_changed {
                pending.insert((if code.blocks[to].rows.len == 0 { rank } else { to }, to));
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn across(&self, edge: EdgeId, before: &State) -> State {
        let (mut after, parameters) = (before.clone(), self.code.parameters(self.code.edges[edge].to));
        if parameters.is_empty() {
            return after;
        }
        let mut passings: Vec<_> = self.code.arguments(edge).iter().copied().zip(parameters.iter().copied()).collect();
        sort(&mut passings);
        let replaced: FxHashSet<_> = parameters.iter().collect();
        for (_, values) in &mut after.contents {
            let heirs = |&value: &Virtual| {
                let first = passings.partition_point(|&(argument, _)| argument < value);
                passings[first..].iter().take_while(move |&&(argument, _)| argument == value).map(|&(_, heir)| heir)
            };
            let kept = values.iter().copied().filter(|value| !replaced.contains(value));
            *values = kept.chain(values.iter().flat_map(heirs)).collect();
        }
        after
    }

    fn block(&self, block: BlockId, state: &mut State) -> Result<(), String> {
        let mut selected = self.code.blocks[block].rows.range().map(RowId::new);
        for row in self.allocated.rows_of(block) {
            let slot = |anchor| match anchor {
                Anchor::Slot(value) => self.allocated.slots[value].some().map(Place::Slot).ok_or("a value has no slot"),
                _ => Err("a row of the allocator's names no slot"),
            };
            let (result, input) = (Place::Register(row.result), Place::Register(row.inputs[0]));
            // A move that is too narrow loses the value.
            let read = |state: &State, place| {
                state.get(place).into_iter().filter(|&value| self.code.class(value).size <= row.size).collect()
            };
            match row.role {
                Role::Move => state.set(result, read(state, input)),
                Role::Swap => {
                    let [one, other] = [result, input].map(|place| read(state, place));
                    state.set(result, other);
                    state.set(input, one);
                }
                Role::Spill => state.set(slot(row.anchor)?, read(state, input)),
                Role::Reload => state.set(result, read(state, slot(row.anchor)?)),
                Role::CopySlot => state.set(slot(row.anchor)?, read(state, slot(Anchor::Slot(row.subject()))?)),
                Role::Remake | Role::RemakeInSlot if !self.code.has_recipe(row.subject()) => {
                    return Err(format!("v{} has no recipe", row.subject().index()));
                }
                Role::Remake => state.set(result, smallvec![row.subject()]),
                Role::RemakeInSlot => state.set(slot(row.anchor)?, smallvec![row.subject()]),
                Role::Jump if self.code.blocks[block].rows.len == 0 => {}
                _ => {
                    let id = selected.next().ok_or("a row was not selected")?;
                    self.row(&self.code.rows[id], row, state)
                        .map_err(|fault| format!("row {}: {fault}", id.index()))?;
                }
            }
            if (self.file.preserved - self.allocated.saved).has(row.result) {
                return Err(format!("{:?} is written, and not saved", row.result));
            }
        }
        selected.next().map_or(Ok(()), |_| Err("a selected row is missing".to_owned()))
    }

    fn row(&self, selected: &Inst<Virtual>, row: &Inst<Register>, state: &mut State) -> Result<(), String> {
        let expect = |state: &State, value: Virtual, place: Place| match state.get(place).contains(&value) {
            true => Ok(()),
            false => Err(format!("{place:?} does not hold v{}", value.index())),
        };
        for (index, (value, register)) in selected.inputs.into_iter().zip(row.inputs).enumerate() {
            match row.anchor {
                _ if value == Virtual::NONE => {}
                _ if register != Register::NONE => expect(state, value, Place::Register(register))?,
                _ if index != 1 || !selected.shape.contains(Shape::READS_SLOT) => Err("an input has no register")?,
                Anchor::Slot(name) => expect(state, value, Place::Slot(self.allocated.slots[name]))?,
                anchor
                    if self.code.has_recipe(value)
                        && self.code.recipe(value) == Recipe::Load(anchor, row.displacement) => {}
                _ => Err("an input is read from the wrong memory")?,
            }
        }
        let [first, second, third] = row.inputs;
        let is_overwritten = |input| input != Register::NONE && input == row.result;
        let is_early = row.shape.contains(Shape::EARLY);
        let copies_first = row.shape.contains(Shape::TIED) && first != row.result;
        if is_early && is_overwritten(first)
            || (is_early || copies_first && !row.shape.contains(Shape::COMMUTES)) && is_overwritten(second)
            || (is_early || copies_first) && is_overwritten(third)
        {
            return Err("the result overwrites an input that is still needed".to_owned());
        }
        if let Some(pins) = selected.pins() {
            let clobbers = self.code.pins[pins].clobbers;
            for &(value, register) in self.code.pinned_inputs(pins) {
                expect(state, value, Place::Register(register))?;
                if register == row.result {
                    return Err("the result is in a pinned register".to_owned());
                }
            }
            if row.inputs.into_iter().chain([row.result]).any(|register| clobbers.has(register)) {
                return Err("an operand is in a register that the row overwrites".to_owned());
            } else if !((clobbers & self.file.preserved) - self.allocated.saved).is_empty() {
                return Err("a preserved register is overwritten, and not saved".to_owned());
            }
            state.contents.retain(|&(place, _)| !matches!(place, Place::Register(register) if clobbers.has(register)));
            for &(value, register) in self.code.pinned_results(pins) {
                state.set(Place::Register(register), smallvec![value]);
            }
        }
        if let Some(result) = selected.result.some() {
            if row.result.some().is_none_or(|register| register.bank() != self.code.class(result).bank) {
                return Err("the result has no register of its kind".to_owned());
            }
            state.set(Place::Register(row.result), smallvec![result]);
        }
        Ok(())
    }
}
