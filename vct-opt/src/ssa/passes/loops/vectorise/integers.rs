//! Does each operation on integers in the narrowest lanes that give the same result, and finds those that saturate.

use vct_ir::vir::{Op, Predicate, Promises, Row, Ty, Value, sign_extend};

use super::maker::Maker;
use super::recipe::NodeId;
use super::widths::Range;

const WIDTHS: [Ty; 4] = [Ty::I8, Ty::I16, Ty::I32, Ty::I64];

/// The narrowest integer of at least this many bits.
fn at_least(bits: u32) -> Ty {
    Ty::int(bits.next_power_of_two().clamp(8, 128))
}

fn as_signed(op: Op, is_signed: bool) -> Op {
    use Op::*;
    let pairs = [[UMin, SMin], [UMax, SMax], [LShr, AShr], [UDiv, SDiv], [URem, SRem]];
    pairs.into_iter().find(|pair| pair.contains(&op)).map_or(op, |pair| pair[usize::from(is_signed)])
}

impl Maker<'_> {
    /// Another width than `ty` at which to work out a value whose low bits depend only on those of its operands. That is
    /// a narrower one that holds it, or else that of its sources, so that there is one truncation and not one for each.
    pub fn better_width(&self, value: Value, ty: Ty, is_join: bool) -> Option<Ty> {
        use Op::*;
        let (op, own) = (self.graph.op(value), self.graph.ty(value));
        (WIDTHS.contains(&own) && (is_join || matches!(op, Add | Sub | Mul | And | Or | Xor | Select))).then_some(())?;
        let (range, sources) = (self.widths.range(value), self.widths.sources(value));
        let holds = |width: &Ty| width.bits() >= sources.widest && range.extension_from(width.bits()).is_some();
        let wider =
            (sources.narrowest <= sources.widest && !sources.has_product).then(|| at_least(sources.narrowest).min(own));
        WIDTHS.into_iter().find(holds).filter(|&width| width < ty).or(wider.filter(|&width| width > ty))
    }

    /// `node` holds the whole of `value`, or at least as many of its bits as `ty` has.
    pub fn convert(&mut self, value: Value, node: NodeId, ty: Ty) -> NodeId {
        let (range, from) = (self.widths.range(value), self.ty(node));
        if from <= ty {
            return self.resize(node, ty, range.extension_from(from.bits()).unwrap_or(Op::SExt));
        }
        let mut promises = Promises::empty();
        promises.set(Promises::NO_UNSIGNED_WRAP, range.is_within(Range::of_unsigned(ty.bits())));
        promises.set(Promises::NO_SIGNED_WRAP, range.is_within(Range::of_signed(ty.bits())));
        self.row(Row::new(Op::Trunc, ty, []).with_flags(promises), &[node])
    }

    /// There is none for a row that must be done as it stands.
    pub fn on_integers(&mut self, value: Value, ty: Ty) -> Option<NodeId> {
        use Op::*;
        let (graph, row) = (self.graph, self.graph.row(value));
        let (op, own, operands) = (row.op(), row.ty(), graph.operands(value));
        let first = graph.ty(*operands.first()?);
        let constant = operands.get(1).and_then(|&second| graph.constant_bits(second));
        let count = constant.filter(|&count| count < own.bits().into());
        if let Some(node) = self.saturation(value) {
            return Some(self.convert(value, node, ty));
        } else if let Some(node) = (op == Abs).then(|| self.distance(operands[0])).flatten() {
            return Some(self.resize(node, ty, ZExt));
        }
        Some(match (op, count) {
            // What does not fit is poison, so a wider conversion will do.
            (FToS | FToU, _) if own == Ty::I8 || own == Ty::I16 => {
                let float = self.whole(operands[0])?;
                let integer = self.operation(FToS, Ty::I32, &[float]);
                self.resize(integer, ty, SExt)
            }
            _ if !first.is_narrow_int() => return None,
            (Trunc, _) if own != Ty::BOOL => self.low_bits(operands[0], ty)?,
            (ZExt | SExt, _) => {
                let narrow = self.low_bits(operands[0], first.min(ty))?;
                self.resize(narrow, ty, op)
            }
            (Mul, _)
                if ty == Ty::I32
                    && operands.iter().all(|&it| self.widths.range(it).is_within(Range::of_signed(16))) =>
            {
                let factors = self.all_at(operands, Ty::I16)?;
                let factors = [0, 1].map(|index| self.operation(SExt, ty, &[factors[index]]));
                self.operation(Mul, ty, &factors)
            }
            (Add | Sub | Mul | And | Or | Xor, _) => {
                let nodes = self.all_at(operands, ty)?;
                self.arithmetic(op, ty, [nodes[0], nodes[1]])
            }
            _ if first == Ty::BOOL => return None,
            (Shl | LShr | AShr, Some(count)) => {
                let needed =
                    at_least(if op == Shl { ty.bits().max(count as u32 + 1) } else { ty.bits() + count as u32 });
                let exact = self
                    .exact_width(&operands[..1], op == AShr, count as u32 + 1)
                    .filter(|it| op != Shl && it.0 < needed);
                let (width, op) =
                    exact.map_or((needed.min(own), op), |(width, is_signed)| (width, as_signed(op, is_signed)));
                let nodes = [self.low_bits(operands[0], width)?, self.constant(width, count)];
                let shifted = self.operation(op, width, &nodes);
                // Without all of its operand, a shift has only the bits that were asked for.
                if exact.is_some() || width == own {
                    self.convert(value, shifted, ty)
                } else {
                    self.resize(shifted, ty, ZExt)
                }
            }
            (Abs, _) => {
                let (all, widest) =
                    (self.widths.range(operands[0]).join(self.widths.range(value)), self.widths.sources(value).widest);
                let width =
                    WIDTHS.into_iter().find(|it| it.bits() >= widest && all.is_within(Range::of_signed(it.bits())))?;
                let operand = self.low_bits(operands[0], width.min(own))?;
                let node = self.operation(Abs, width.min(own), &[operand]);
                self.convert(value, node, ty)
            }
            (SMin | SMax | UMin | UMax | SDiv | UDiv | SRem | URem, _) => {
                let is_division = (UDiv..=SRem).contains(&op);
                let (width, is_signed) =
                    self.exact_width(operands, op == as_signed(op, true), if is_division { 16 } else { 8 })?;
                let nodes = self.all_at(operands, width)?;
                let node = self.operation(as_signed(op, is_signed), width, &nodes);
                if width < ty {
                    self.resize(node, ty, if is_signed { SExt } else { ZExt })
                } else {
                    self.convert(value, node, ty)
                }
            }
            (Compare, _) => {
                let (predicate, is_equality) = (row.predicate(), row.predicate().is_equality());
                let (width, is_signed) = self.exact_width(operands, predicate.is_signed() || is_equality, 8)?;
                let order = if is_signed && !is_equality {
                    predicate | Predicate::SIGNED
                } else {
                    predicate - Predicate::SIGNED
                };
                let nodes = self.all_at(operands, width)?;
                self.row(Row::new(Compare, Ty::BOOL, []).with_predicate(order), &nodes)
            }
            _ => return None,
        })
    }

    /// A mask is already minus one where it is set.
    fn arithmetic(&mut self, op: Op, ty: Ty, nodes: [NodeId; 2]) -> NodeId {
        for side in 0..if op == Op::Add { 2 } else { 0 } {
            if let Some(mask) = self.operands_if(nodes[side], Op::ZExt).filter(|it| self.ty(it[0]) == Ty::BOOL) {
                let negated = self.operation(Op::SExt, ty, &mask);
                return self.operation(Op::Sub, ty, &[nodes[1 - side], negated]);
            }
        }
        self.operation(op, ty, &nodes)
    }

    /// A narrower type, of at least `fewest` bits, in which operands that are read as `is_signed` says lose nothing, and
    /// whether they are signed there. It is no narrower than their sources.
    fn exact_width(&self, operands: &[Value], is_signed: bool, fewest: u32) -> Option<(Ty, bool)> {
        let range = operands.iter().map(|&operand| self.widths.range(operand)).reduce(Range::join)?;
        let fewest = operands.iter().map(|&operand| self.widths.sources(operand).widest).fold(fewest, u32::max);
        let own = Some(self.graph.ty(operands[0])).filter(|_| is_signed || range.low >= 0)?;
        WIDTHS.into_iter().filter(|&width| width < own && width.bits() >= fewest).find_map(|width| {
            let fits = [Range::of_signed, Range::of_unsigned].map(|all| range.is_within(all(width.bits())));
            (fits != [false; 2]).then_some((width, fits[0]))
        })
    }

    /// The narrowest lanes that hold both operands of a sum or a difference, with their whole range.
    fn narrow_terms(&self, row: Row) -> impl Iterator<Item = (Ty, Range)> + use<> {
        let operands = [0, 1].map(|index| row.operand(index));
        let range = self.widths.range(operands[0]).join(self.widths.range(operands[1]));
        let fewest = self.widths.sources(operands[0]).join(self.widths.sources(operands[1])).widest;
        let widths = [Ty::I8, Ty::I16].into_iter().filter(move |&width| width < row.ty() && width.bits() >= fewest);
        let kinds =
            widths.flat_map(|width| [Range::of_unsigned, Range::of_signed].map(|all| (width, all(width.bits()))));
        kinds.filter(move |&(_, all)| range.is_within(all))
    }

    /// The magnitude of a difference is the greater less the lesser, which fits the lanes of its terms.
    fn distance(&mut self, difference: Value) -> Option<NodeId> {
        let row = Some(self.graph.row(difference)).filter(|row| row.op() == Op::Sub)?;
        let (width, all) = self.narrow_terms(row).next()?;
        let terms = self.all_at(self.graph.operands(difference), width)?;
        let bounds = [Op::UMax, Op::UMin].map(|op| self.operation(as_signed(op, all.low < 0), width, &terms));
        Some(self.operation(Op::Sub, width, &bounds))
    }

    /// A sum or a difference that is clamped to the range of its terms.
    fn saturation(&mut self, clamped: Value) -> Option<NodeId> {
        let (graph, mut inner, mut bounds) = (self.graph, clamped, [None; 2]);
        while let op @ (Op::SMin | Op::SMax | Op::UMin) = graph.op(inner) {
            let bound = sign_extend(graph.constant_bits(graph.operand(inner, 1))?.into(), graph.ty(inner).bits());
            inner = graph.operand(inner, 0);
            let is_signed = op != Op::UMin || bound >= 0 && self.widths.range(inner).low >= 0;
            (is_signed && bounds[usize::from(op != Op::SMax)].replace(bound).is_none()).then_some(())?;
        }
        (inner != clamped).then_some(())?;
        let (row, reach) =
            (Some(graph.row(inner)).filter(|row| matches!(row.op(), Op::Add | Op::Sub))?, self.widths.range(inner));
        let is_clamped_to = |all: Range| {
            bounds[0].map_or(reach.low >= all.low, |low| low == all.low)
                && bounds[1].map_or(reach.high <= all.high, |high| high == all.high)
        };
        let (width, all) = self.narrow_terms(row).find(|&(_, all)| is_clamped_to(all))?;
        let ops = if row.op() == Op::Add { [Op::UAddSat, Op::SAddSat] } else { [Op::USubSat, Op::SSubSat] };
        let terms = self.all_at(graph.operands(inner), width)?;
        let saturated = self.operation(ops[usize::from(all.low < 0)], width, &terms);
        // `convert` goes by the range that is known of the whole.
        self.widths.range(clamped).is_within(all).then_some(saturated)
    }
}
