//! Puts moves that happen all at once in an order that overwrites nothing before it is read.

use vct_ir::support::table::Id;

use crate::backend::native::code::{Anchor, Function, Inst, ObjectId, Register, Role, Virtual};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Register(Register),
    /// A slot that other moves may write, and a value that names it.
    Slot(ObjectId, Virtual),
    /// The value's recipe, or else its slot, which no move writes.
    Elsewhere,
}

impl Place {
    fn index(self) -> Option<usize> {
        match self {
            Place::Register(register) => Some(register.index()),
            Place::Slot(object, _) => Some(Register::COUNT + object.index()),
            Place::Elsewhere => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: Place,
    pub from: Place,
    pub value: Virtual,
}

/// What the moves that are still to be made do with a place.
#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    writer: Option<u32>,
}

#[derive(Default)]
pub(super) struct Mover {
    moves: Vec<Move>,
    traffic: Vec<Traffic>,
    ready: Vec<u32>,
    /// A slot for breaking a cycle that is not all registers. It must be there if any move writes a slot that one reads.
    pub spare: Option<Place>,
}

/// Brings a value from its slot, or makes it by its recipe.
pub(super) fn fetch(code: &Function, value: Virtual, register: Register) -> Inst<Register> {
    let row = match code.has_recipe(value) {
        true => Inst::new(Role::Remake, code.class(value).size).anchored(code.recipe(value).anchor()),
        false => Inst::new(Role::Reload, code.class(value).size).anchored(Anchor::Slot(value)),
    };
    row.giving(register).about(value)
}

fn row_for(code: &Function, Move { to, from, value }: Move) -> Inst<Register> {
    let row = |role| Inst::new(role, code.class(value).size).about(value);
    match (to, from) {
        (Place::Register(to), Place::Register(from)) => row(Role::Move).giving(to).first(from),
        (Place::Register(to), Place::Slot(_, name)) => row(Role::Reload).giving(to).anchored(Anchor::Slot(name)),
        (Place::Register(to), Place::Elsewhere) => fetch(code, value, to),
        (Place::Slot(_, name), Place::Register(from)) => row(Role::Spill).first(from).anchored(Anchor::Slot(name)),
        (Place::Slot(_, name), Place::Slot(_, source)) => {
            row(Role::CopySlot).anchored(Anchor::Slot(name)).about(source)
        }
        (Place::Slot(_, name), Place::Elsewhere) => row(Role::RemakeInSlot).anchored(Anchor::Slot(name)),
        (Place::Elsewhere, _) => unreachable!("nothing is moved to a recipe"),
    }
}

impl Mover {
    #[inline]
    pub fn add(&mut self, one: Move) {
        if one.to.index() != one.from.index() {
            self.moves.push(one);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty()
    }

    /// Writes the moves that have been added, and forgets them.
    #[inline]
    pub fn finish(&mut self, code: &Function, out: &mut Vec<Inst<Register>>) {
        match self.moves[..] {
            [] => return,
            [only] => out.push(row_for(code, only)),
            _ => self.untangle(code, out),
        }
        self.moves.clear();
    }

    fn traffic(&mut self, place: Place) -> &mut Traffic {
        let index = place.index().expect("a register or a slot");
        if index >= self.traffic.len() {
            self.traffic.resize(index + Register::COUNT, Traffic::default());
        }
        &mut self.traffic[index]
    }

    fn untangle(&mut self, code: &Function, out: &mut Vec<Inst<Register>>) {
        let has_source = |one: &Move| one.from != Place::Elsewhere;
        for index in 0..self.moves.len() {
            if let Some(Move { to, from, .. }) = Some(self.moves[index]).filter(has_source) {
                self.traffic(from).readers += 1;
                self.traffic(to).writer = Some(index as u32);
            }
        }
        for index in (0..self.moves.len()).rev() {
            if has_source(&self.moves[index]) && self.traffic(self.moves[index].to).readers == 0 {
                self.ready.push(index as u32);
            }
        }
        self.drain(code, out);
        // What is left is cycles, in which each place has one reader.
        for index in 0..self.moves.len() {
            if self.traffic(self.moves[index].to).writer == Some(index as u32) {
                self.break_cycle(code, index, out);
            }
        }
        out.extend(self.moves.iter().filter(|one| !has_source(one)).map(|&one| row_for(code, one)));
    }

    fn drain(&mut self, code: &Function, out: &mut Vec<Inst<Register>>) {
        while let Some(index) = self.ready.pop() {
            let one = self.moves[index as usize];
            out.push(row_for(code, one));
            self.traffic(one.to).writer = None;
            self.stop_reading(one.from);
        }
    }

    fn stop_reading(&mut self, place: Place) {
        let traffic = self.traffic(place);
        traffic.readers -= 1;
        if let Some(writer) = traffic.writer.filter(|_| traffic.readers == 0) {
            self.ready.push(writer);
        }
    }

    fn break_cycle(&mut self, code: &Function, first: usize, out: &mut Vec<Inst<Register>>) {
        let mut cycle = vec![self.moves[first]];
        while let Some(next) = self.traffic(cycle[cycle.len() - 1].from).writer.filter(|&next| next as usize != first) {
            cycle.push(self.moves[next as usize]);
        }
        let register = |place| if let Place::Register(register) = place { Some(register) } else { None };
        let pairs: Option<Vec<_>> = cycle.iter().map(|one| register(one.to).zip(register(one.from))).collect();
        if let Some(pairs) = pairs {
            let size = cycle.iter().map(|one| code.class(one.value).size).max().expect("a cycle has moves");
            let swap = |&(to, from): &_| Inst::new(Role::Swap, size).giving(to).first(from).about(Virtual::NONE);
            out.extend(pairs[..pairs.len() - 1].iter().map(swap));
            return cycle.iter().for_each(|one| *self.traffic(one.to) = Traffic::default());
        }
        let spare = self.spare.expect("a spare slot for a cycle through slots");
        out.push(row_for(code, Move { to: spare, ..cycle[0] }));
        self.moves[first].from = spare;
        self.traffic(spare).readers += 1;
        self.stop_reading(cycle[0].from);
        self.drain(code, out);
    }
}
