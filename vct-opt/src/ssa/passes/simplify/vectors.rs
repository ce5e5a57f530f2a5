//! Rules for vectors: constants, operands that change nothing, and shuffles.

use smallvec::SmallVec;
use vct_ir::vir::{Op, Operands, Properties, Row, Value, evaluate};

use super::{Folded, Walk, to};

impl Walk<'_> {
    /// The bits of one lane of a vector that is built of constants.
    fn lane_bits(&self, vector: Value, lane: usize) -> Option<u64> {
        self.as_op(vector, Op::BuildVector)?;
        self.graph.constant_bits(self.graph.resolve(self.graph.operands(vector)[lane]))
    }

    /// The constant in every lane.
    fn splat_bits(&self, vector: Value) -> Option<u64> {
        let lanes = self.graph.ty(vector).lanes() as usize;
        self.lane_bits(vector, 0).filter(|&first| (1..lanes).all(|lane| self.lane_bits(vector, lane) == Some(first)))
    }

    fn build(&mut self, row: Row, lanes: &[Value]) -> Option<Folded> {
        let built = self.graph.pooled(Op::BuildVector, row.ty(), lanes);
        to(self.graph.insert_before(self.cursor, built))
    }

    pub(super) fn fold_vector(&mut self, row: Row) -> Option<Folded> {
        let (op, lane, first) = (row.op(), row.ty().lane(), row.operand(0));
        match op {
            Op::Shuffle => return self.fold_shuffle(row),
            Op::Insert => return self.fold_insertion(row),
            Op::Select => return self.splat_bits(first).and_then(|bit| to(row.operand(2 - bit as usize))),
            _ if !lane.is_narrow_int() || op.operands() != Operands::Fixed(2) => return self.fold_lanes(row),
            _ => {}
        }
        let second = row.operand(1);
        let orders = [(first, second), (second, first)];
        let commutes = op.has(Properties::COMMUTES);
        let simpler = orders[..1 + usize::from(commutes)].iter().find_map(|&(other, constant)| {
            match (op, self.splat_bits(constant)?) {
                (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::UMax, 0) => Some(other),
                (Op::Mul | Op::UDiv, 1) => Some(other),
                (Op::Mul | Op::And | Op::UMin, 0) => Some(constant),
                (Op::And | Op::UMin, bits) if bits == lane.mask() => Some(other),
                (Op::Or | Op::UMax, bits) if bits == lane.mask() => Some(constant),
                _ => None,
            }
        });
        let is_idempotent = matches!(op, Op::And | Op::Or | Op::SMin | Op::SMax | Op::UMin | Op::UMax);
        simpler
            .or((is_idempotent && first == second).then_some(first))
            .map(Folded::Value)
            .or_else(|| self.fold_lanes(row))
    }

    /// Works out a row on integers, lane by lane, if its operands are all constants.
    pub(super) fn fold_lanes(&mut self, row: Row) -> Option<Folded> {
        let (Operands::Fixed(count), lane, operand) =
            (row.op().operands(), row.ty().lane(), self.graph.ty(row.operand(0)))
        else {
            return None;
        };
        if !lane.is_narrow_int() || !operand.lane().is_narrow_int() || operand.lanes() != row.ty().lanes() {
            return None;
        }
        let result = |index| {
            let mut operands = [0; 3];
            for (position, bits) in operands.iter_mut().enumerate().take(count.into()) {
                *bits = self.lane_bits(row.operand(position), index)?.into();
            }
            evaluate(row, operand, operands)
        };
        let results: SmallVec<[u128; 16]> = (0..row.ty().lanes() as usize).map(result).collect::<Option<_>>()?;
        let lanes: SmallVec<[Value; 16]> = results.into_iter().map(|bits| self.constant(lane, bits as u64)).collect();
        self.build(row, &lanes)
    }

    fn fold_shuffle(&mut self, row: Row) -> Option<Folded> {
        let (mask, count) =
            (&self.world.program.pools.bytes[row.shuffle_mask()], self.graph.ty(row.operand(0)).lanes() as usize);
        let is_whole = |side: usize| mask.iter().map(|&lane| usize::from(lane)).eq(side * count..(side + 1) * count);
        if let Some(side) = (0..2).find(|&side| is_whole(side)) {
            return to(row.operand(side));
        }
        let source = |&lane: &u8| {
            let vector = row.operand(usize::from(lane) / count);
            self.as_op(vector, Op::BuildVector)
                .map(|_| self.graph.resolve(self.graph.operands(vector)[usize::from(lane) % count]))
        };
        let lanes: SmallVec<[Value; 16]> = mask.iter().map(source).collect::<Option<_>>()?;
        // Building a vector of different scalars again would cost more than shuffling it.
        let is_cheap =
            lanes.iter().all(|&lane| lane == lanes[0]) || lanes.iter().all(|&lane| self.graph.op(lane) == Op::Const);
        is_cheap.then(|| self.build(row, &lanes))?
    }

    /// A scalar that is put into constants or into nothing is how a front end starts a vector, and a splat.
    fn fold_insertion(&mut self, row: Row) -> Option<Folded> {
        let (vector, count) = (row.operand(0), row.ty().lanes() as usize);
        let index = usize::try_from(self.graph.constant_bits(row.operand(2))?).ok().filter(|&index| index < count)?;
        let mut lanes: SmallVec<[Value; 16]> = match self.graph.op(vector) {
            Op::Undef => SmallVec::from_elem(self.graph.undef(row.ty().lane()), count),
            Op::BuildVector => self.graph.operands(vector).iter().map(|&lane| self.graph.resolve(lane)).collect(),
            Op::Insert
                if count == 2 && self.graph.constant_bits(self.graph.operand(vector, 2)) == Some(1 - index as u64) =>
            {
                SmallVec::from_elem(self.graph.operand(vector, 1), count)
            }
            _ => return None,
        };
        // A chain of insertions into a long vector would take time for each lane at each step.
        (count <= 4 || lanes.iter().all(|&lane| matches!(self.graph.op(lane), Op::Const | Op::Undef))).then_some(())?;
        lanes[index] = row.operand(1);
        self.build(row, &lanes)
    }
}
