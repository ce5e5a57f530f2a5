//! How many bytes there are from an address to the end of the object that it points into.
//!
//! The address is followed back through offsets, selects and phis to the objects that it may be made from. A fixed
//! answer is the least or the most over all of them. A computed one mirrors those rows with rows that carry the
//! object's size and the offset into it, so it is exact even in a loop. An address outside its object has no bytes.

use smallvec::SmallVec;
use vct_ir::vir::{Linkage, Mode, Op, ParameterFacts, Row, SizeQuery, SymbolKind, Ty, Value};

use super::Doubt;
use crate::ssa::analysis::World;
use crate::ssa::graph::Graph;

/// How many rows are looked at for one question, which also bounds the depth of the recursion.
const MOST_ROWS: usize = 100;

/// An object, and where in it the row that makes it points.
struct Object {
    /// Its size is the product of this and `factors`, which are unsigned.
    unit: u64,
    factors: SmallVec<[Value; 2]>,
    offset: i64,
}

#[derive(Clone, Copy)]
struct Bounds {
    least: u64,
    most: u64,
}

/// The 64-bit rows that mirror an address.
#[derive(Clone, Copy)]
struct Extent {
    size: Value,
    offset: Value,
}

pub(super) fn answer(graph: &mut Graph, world: &World<'_>, question: Value, doubt: Doubt) -> Option<Value> {
    let (address, query) = (graph.operand(question, 0), graph.row(question).size_query());
    if query.contains(SizeQuery::COMPUTED) {
        if !is_traceable(graph, world, address) {
            return None;
        }
        let Extent { size, offset } = Mirror { graph, world, known: Vec::new() }.extent(address);
        // A negative offset is a huge one to this subtraction.
        return Some(arithmetic(graph, question, Op::USubSat, [size, offset]));
    }
    let Bounds { least, most } = bounds(graph, world, address, 0, &mut { MOST_ROWS })?;
    let bytes = if query.contains(SizeQuery::LEAST) { least } else { most };
    // A caller may yet decide between the objects.
    (least == most || doubt == Doubt::IsSettled).then(|| graph.constant(Ty::I64, bytes))
}

fn object(graph: &Graph, world: &World<'_>, value: Value) -> Option<Object> {
    let (row, program) = (graph.row(value), world.program);
    let fixed = |unit| Object { unit, factors: SmallVec::new(), offset: 0 };
    let product = |factors| Object { unit: 1, factors, offset: 0 };
    match row.op() {
        Op::Slot => Some(fixed(row.slot_size().into())),
        Op::Text => Some(fixed(program.pools.bytes[row.bytes()].len() as u64 + 1)),
        Op::StackAllocate => Some(product(smallvec::smallvec![row.operand(0)])),
        Op::Parameter => {
            let passing = *program.pools.signature(world.signature_of(world.function)?).parameters.get(row.number())?;
            (passing.mode() == Mode::ByValue).then(|| fixed(passing.size.into()))
        }
        Op::Address => {
            let (symbol, offset) = (program.symbol(row.symbol().0), row.symbol().1);
            let SymbolKind::Variable { size, data: Some(_) } = symbol.kind else { return None };
            // The definition that the linker picks instead may be of any size.
            let is_final = matches!(symbol.linkage, Linkage::Internal | Linkage::External | Linkage::Shared);
            is_final.then(|| Object { offset, ..fixed(size) })
        }
        Op::Call => {
            let callee = program.symbol(world.exact_callee(graph, value)?);
            let SymbolKind::Function { parameters, .. } = &callee.kind else { return None };
            let arguments = graph.operands(value)[1..].iter().zip(parameters);
            let factors = arguments.filter(|(_, facts)| facts.contains(ParameterFacts::ALLOC_SIZE));
            let factors: SmallVec<_> = factors.map(|(&factor, _)| factor).collect();
            let are_narrow = factors.iter().all(|&factor| graph.ty(factor).is_narrow_int());
            (!factors.is_empty() && are_narrow).then(|| product(factors))
        }
        _ => None,
    }
}

/// The addresses that a row moves or chooses between.
fn sources(graph: &Graph, value: Value) -> &[Value] {
    match graph.op(value) {
        Op::Offset | Op::Index | Op::Freeze => &graph.operands(value)[..1],
        Op::Select => &graph.operands(value)[1..],
        Op::Phi => graph.operands(value),
        _ => &[],
    }
}

/// The bytes after `address + moved`. A cycle uses up the fuel, and so has no bounds.
fn bounds(graph: &Graph, world: &World<'_>, address: Value, moved: i64, fuel: &mut usize) -> Option<Bounds> {
    *fuel = fuel.checked_sub(1)?;
    let constant = |value| graph.constant_bits(graph.resolve(value));
    if let Some(Object { unit, factors, offset }) = object(graph, world, address) {
        let size = factors.iter().try_fold(unit, |size, &factor| size.checked_mul(constant(factor)?))?;
        let bytes = size.saturating_sub(offset.checked_add(moved)? as u64);
        return Some(Bounds { least: bytes, most: bytes });
    }
    let row = graph.row(address);
    let moved = moved.checked_add(match row.op() {
        Op::Offset => row.displacement(),
        Op::Index => (constant(row.operand(1))? as i64).checked_mul(row.stride().into())?,
        _ => 0,
    })?;
    let mut all: Option<Bounds> = None;
    for source in sources(graph, address).iter().map(|&source| graph.resolve(source)) {
        if graph.op(source) != Op::Undef {
            let one = bounds(graph, world, source, moved, fuel)?;
            all = Some(all.map_or(one, |all| Bounds { least: all.least.min(one.least), most: all.most.max(one.most) }));
        }
    }
    all
}

/// Whether every way back from `address` ends at an object.
fn is_traceable(graph: &Graph, world: &World<'_>, address: Value) -> bool {
    let (mut found, mut next) = (vec![address], 0);
    while let Some(&value) = found.get(next) {
        next += 1;
        if sources(graph, value).is_empty() && object(graph, world, value).is_none() {
            return false;
        }
        for source in sources(graph, value).iter().map(|&source| graph.resolve(source)) {
            if !found.contains(&source) {
                found.push(source);
            }
            if found.len() > MOST_ROWS {
                return false;
            }
        }
    }
    true
}

/// Adds a row before `position`, unless the result is a constant.
fn arithmetic<const N: usize>(graph: &mut Graph, position: Value, op: Op, operands: [Value; N]) -> Value {
    let row = Row::new(op, Ty::I64, operands.map(|operand| graph.resolve(operand)));
    match super::integer_result(graph, row) {
        Some(bits) => graph.constant(Ty::I64, bits),
        None => graph.insert_before(position, row),
    }
}

struct Mirror<'a> {
    graph: &'a mut Graph,
    world: &'a World<'a>,
    known: Vec<(Value, Extent)>,
}

impl Mirror<'_> {
    /// The new rows go just before the one that they mirror, so they are available wherever it is.
    fn extent(&mut self, address: Value) -> Extent {
        let address = self.graph.resolve(address);
        if let Some(&(_, extent)) = self.known.iter().find(|&&(known, _)| known == address) {
            return extent;
        }
        let row = self.graph.row(address);
        let extent = match row.op() {
            Op::Phi => return self.phi(address),
            Op::Freeze => self.extent(row.operand(0)),
            Op::Offset => {
                let bytes = self.graph.constant(Ty::I64, row.displacement() as u64);
                self.moved(address, bytes)
            }
            Op::Index => {
                let stride = self.graph.constant(Ty::I64, row.stride().into());
                let bytes = arithmetic(self.graph, address, Op::Mul, [row.operand(1), stride]);
                self.moved(address, bytes)
            }
            Op::Select => {
                let (then, otherwise) = (self.extent(row.operand(1)), self.extent(row.operand(2)));
                let mut choose = |then, otherwise| {
                    self.graph.insert_before(address, Row::new(Op::Select, Ty::I64, [row.operand(0), then, otherwise]))
                };
                Extent { size: choose(then.size, otherwise.size), offset: choose(then.offset, otherwise.offset) }
            }
            _ => {
                let Object { unit, factors, offset } = object(self.graph, self.world, address).expect("it was traced");
                let [unit, offset] = [unit, offset as u64].map(|bits| self.graph.constant(Ty::I64, bits));
                let times = |size, &factor| {
                    let is_wide = self.graph.ty(factor) == Ty::I64;
                    let factor = if is_wide { factor } else { arithmetic(self.graph, address, Op::ZExt, [factor]) };
                    arithmetic(self.graph, address, Op::Mul, [size, factor])
                };
                Extent { size: factors.iter().fold(unit, times), offset }
            }
        };
        self.known.push((address, extent));
        extent
    }

    fn moved(&mut self, address: Value, bytes: Value) -> Extent {
        let base = self.extent(self.graph.operand(address, 0));
        Extent { offset: arithmetic(self.graph, address, Op::Add, [base.offset, bytes]), ..base }
    }

    fn phi(&mut self, phi: Value) -> Extent {
        let [size, offset] = [(); 2].map(|()| self.graph.add_phi(self.graph.block_of(phi), Ty::I64));
        // It is known before its operands are, since they may lead back to it.
        self.known.push((phi, Extent { size, offset }));
        for index in 0..self.graph.operands(phi).len() {
            let incoming = self.extent(self.graph.operands(phi)[index]);
            self.graph.rows.operands_mut(size)[index] = incoming.size;
            self.graph.rows.operands_mut(offset)[index] = incoming.offset;
        }
        Extent { size, offset }
    }
}
