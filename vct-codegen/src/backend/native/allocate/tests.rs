//! The checker accepts a right allocation, and names the fault in each broken one.

use vct_ir::support::table::Id;

use super::check::check;
use crate::backend::native::code::*;
use crate::backend::native::table::span;

const R: [Register; 4] = [Register::general(0), Register::general(1), Register::general(2), Register::general(3)];

/// The rows of the allocation, by what they do.
const SPILL: usize = 2;
const MOVE: usize = 3;
const RELOAD: usize = 5;
const SUBTRACT: usize = 6;
const PASS: usize = 7;
const USE: usize = 9;
const STEP: usize = 10;

/// Two values live across a call, one in a slot and one in the preserved register. Their difference starts a loop.
fn example() -> (Function, Allocated) {
    let (mut code, mut allocated) = (Function::default(), Allocated::default());
    let [a, b, difference, counter, next] =
        [(); 5].map(|()| code.values.push(Variable { class: Class::GENERAL, recipe: RecipeId::NONE }));
    fn row<T: Operand>(role: Role, shape: Shape) -> Inst<T> {
        Inst { shape, ..Inst::new(role, Size::Bits64) }
    }
    code.pinned.push((a, R[0]));
    code.pins.push(Pins { inputs: span(0, 1), results: span(1, 1), clobbers: RegisterSet::of(&R[..3]) });
    let (plain, jump) = (row(Role::Plain, Shape::empty()), row(Role::Jump, Shape::empty()));
    let selected = [
        plain.giving(a),
        plain.giving(b),
        row(Role::Call, Shape::PINNED),
        row(Role::Plain, Shape::TIED).giving(difference).first(a).second(b),
        jump,
        plain.first(counter).second(b),
        plain.giving(next).first(counter),
        jump,
    ];
    selected.into_iter().for_each(|row| _ = code.rows.push(row));
    code.lists = vec![counter, difference, next];
    for (index, (rows, parameters, own)) in
        [(span(0, 5), 0, span(0, 9)), (span(5, 8), 1, span(9, 12))].into_iter().enumerate()
    {
        let (edges, parameters) = (span(index, index + 1), span(0, parameters));
        let from = code.blocks.push(Block {
            rows,
            edges,
            parameters,
            frequency: 1.0,
            innermost: LoopId::ROOT,
            is_cold: false,
        });
        code.edges.push(Edge { from, to: BlockId::new(1), arguments: span(index + 1, index + 2), frequency: 1.0 });
        allocated.blocks.push(own);
    }
    let (own, none) = (|role| row::<Register>(role, Shape::empty()), Register::NONE);
    allocated.rows = vec![
        selected[0].allocated(R[0], [none; 3]),
        selected[1].allocated(R[1], [none; 3]),
        own(Role::Spill).first(R[0]).anchored(Anchor::Slot(a)),
        own(Role::Move).giving(R[3]).first(R[1]),
        selected[2].allocated(none, [none; 3]),
        own(Role::Reload).giving(R[0]).anchored(Anchor::Slot(a)),
        selected[3].allocated(R[1], [R[0], R[3], none]),
        own(Role::Move).giving(R[2]).first(R[1]),
        own(Role::Jump),
        selected[5].allocated(none, [R[2], R[3], none]),
        selected[6].allocated(R[2], [R[2], none, none]),
        own(Role::Jump),
    ];
    allocated.slots.reset(code.values.len(), ObjectId::NONE);
    (allocated.slots[a], allocated.slots[b], allocated.saved) = (ObjectId::new(0), ObjectId::new(1), R[3].into());
    (code, allocated)
}

#[test]
fn the_checker_names_each_fault() {
    type Damage = fn(&mut Allocated);
    let damages: [(&str, Damage); 14] = [
        ("", |_| {}),
        ("does not hold v0", |it| it.rows[SUBTRACT].inputs.swap(0, 1)),
        ("does not hold v0", |it| it.rows[SPILL].inputs[0] = R[1]),
        ("does not hold v0", |it| it.rows[RELOAD].anchor = Anchor::Slot(Virtual::new(1))),
        // The call has overwritten the register.
        ("does not hold v0", |it| it.rows[RELOAD].result = R[2]),
        ("does not hold v1", |it| it.rows[MOVE].size = Size::Bits32),
        ("has no slot", |it| it.slots[Virtual::new(0)] = ObjectId::NONE),
        ("not saved", |it| it.saved = RegisterSet::EMPTY),
        ("overwrites an input", |it| it.rows[SUBTRACT].result = R[3]),
        ("no register of its kind", |it| it.rows[SUBTRACT].result = Register::vector(0)),
        ("an input has no register", |it| it.rows[USE].inputs[1] = Register::NONE),
        ("does not hold v3", |it| it.rows[PASS].inputs[0] = R[0]),
        // Only the second time round the loop shows it.
        ("does not hold v3", |it| it.rows[STEP].result = R[0]),
        ("has no recipe", |it| it.rows[RELOAD].role = Role::Remake),
    ];
    for (index, (expected, damage)) in damages.into_iter().enumerate() {
        let (code, mut allocated) = example();
        damage(&mut allocated);
        let file =
            RegisterFile { allocatable: RegisterSet::of(&R), preserved: R[3].into(), reserved: RegisterSet::EMPTY };
        let said = check(&code, &allocated, file).err().unwrap_or_default();
        assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "damage {index}: {said}");
    }
}
