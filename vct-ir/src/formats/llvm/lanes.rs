//! The vector intrinsics that HIR has no built-in for, one lane at a time.

use super::cursor::{Cursor, Parsed};
use super::memory::Access;
use super::reader::{Notes, Reader, Source, Value};
use super::types::Sign::Signed;
use super::types::{Ty, Types};

const UNALIGNED: Access = Access { tag: None, align: Some(1), is_volatile: false };

impl<'a> Types<'a> {
    /// What one lane of a vector is, or one lane of each vector in a struct.
    pub fn one_lane(&mut self, ty: Ty, user: Cursor<'a>) -> Parsed<Ty> {
        if !ty.is_aggregate() {
            return Ok(ty.lane());
        }
        let fields: Vec<_> = self.members(ty).into_iter().map(|(field, _)| field.lane()).collect();
        self.struct_of(&fields, user)
    }
}

impl Reader<'_, '_> {
    /// Applies an operation on scalars to each lane of `values`, or just once if they are not vectors.
    pub fn lane_by_lane(
        &mut self,
        values: &[Value],
        ty: Ty,
        operation: impl Fn(&mut Self, &[Value], Ty) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let Some(count) = values.first().map(|first| first.ty.lanes).filter(|&count| count > 0) else {
            return operation(self, values, ty);
        };
        let values: Vec<_> = values.iter().map(|&value| self.bind(value)).collect();
        let (lane_type, mut results) = (self.types.one_lane(ty, self.here())?, Vec::new());
        for index in 0..count {
            let lanes: Vec<_> = values.iter().map(|&value| self.lane(value, index)).collect();
            results.push(operation(self, &lanes, lane_type).map(|result| self.bind(result))?);
        }
        if !ty.is_aggregate() {
            return Ok(self.assemble_values(ty, &results));
        }
        let mut vectors = Vec::new();
        for (index, (vector, _)) in (0..).zip(self.types.members(ty)) {
            let lanes = results.iter().map(|&result| self.extract(result, index)).collect::<Parsed<Vec<_>>>()?;
            vectors.push(self.assemble_values(vector, &lanes));
        }
        Ok(self.assemble_values(ty, &vectors))
    }

    /// One lane of a vector that has been bound. A scalar stands for itself in every lane.
    pub fn lane(&mut self, vector: Value, index: u8) -> Value {
        if !vector.ty.is_vector() {
            return vector;
        }
        let (base, index) = (self.node(vector, Signed), self.small_literal(index.into()));
        Value::of(self.build.index(base, index), vector.ty.lane(), Signed)
    }

    /// Loads the lanes that `mask` has, from one address onwards or from a vector of addresses.
    pub fn masked_load(&mut self, from: Value, mask: Value, others: Value) -> Parsed<Value> {
        let (mask, mut lanes) = (self.bind(mask), Vec::new());
        for address in self.masked_addresses(from, mask, others.ty) {
            lanes.push(self.load_from(address, others.ty.lane(), UNALIGNED)?);
        }
        let loaded = self.assemble_values(others.ty, &lanes);
        Ok(self.select(mask, loaded, others))
    }

    pub fn masked_store(&mut self, vector: Value, to: Value, mask: Value) -> Parsed<()> {
        let (vector, mask) = (self.bind(vector), self.bind(mask));
        for (address, index) in self.masked_addresses(to, mask, vector.ty).into_iter().zip(0..=u8::MAX) {
            let lane = self.lane(vector, index);
            self.store_to(address, lane, UNALIGNED)?;
        }
        Ok(())
    }

    /// The last lane that `mask` has.
    pub fn last_active(&mut self, vector: Value, mask: Value, otherwise: Value) -> Value {
        let (vector, mask) = (self.bind(vector), self.bind(mask));
        (0..vector.ty.lanes).fold(otherwise, |earlier, index| {
            let (is_active, lane) = (self.lane(mask, index), self.lane(vector, index));
            self.select(is_active, lane, earlier)
        })
    }

    /// A lane that is masked off must not touch its memory, so it gets the address of a spare variable.
    fn masked_addresses(&mut self, base: Value, mask: Value, ty: Ty) -> Vec<Value> {
        let (base, spare, size) = (self.bind(base), self.temporary(ty.lane()), self.types.size(ty.lane()));
        let address = |index: u8| {
            let wanted = match base.ty.is_vector() {
                true => self.lane(base, index),
                false => self.stride(base, Value::literal(Ty::I64, index.into()), size, Notes::empty()),
            };
            let is_active = self.lane(mask, index);
            self.select(is_active, wanted, Value::new(Source::Variable(spare, ty.lane()), Ty::POINTER))
        };
        (0..ty.lanes).map(address).collect()
    }
}
