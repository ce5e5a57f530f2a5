//! The built-ins that compute on numbers and vectors.

use vct_ir::hir::tables::NodeId;
use vct_ir::hir::{BinaryOp, Builtin};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Op, Predicate, Promises, Row, Ty, Value};

use super::Lowering;
use super::arithmetic::{OVERFLOW, promise};
use super::places::Memory;

/// How a number's bits are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Signed,
    Unsigned,
    Float,
}

impl Domain {
    fn choose(self, [signed, unsigned, float]: [Op; 3]) -> Op {
        match self {
            Domain::Signed => signed,
            Domain::Unsigned => unsigned,
            Domain::Float => float,
        }
    }

    fn by_sign(self, signed: Op, unsigned: Op) -> Op {
        if self == Domain::Signed { signed } else { unsigned }
    }

    /// The operation that a built-in is or repeats, where it is just one.
    pub(super) fn operation(self, builtin: Builtin) -> Op {
        use Builtin::*;
        match builtin {
            Min | ReduceMin | AtomicMin => self.choose([Op::SMin, Op::UMin, Op::FMin]),
            Max | ReduceMax | AtomicMax => self.choose([Op::SMax, Op::UMax, Op::FMax]),
            AddChecked | AddOverflow | ReduceAdd | AtomicAdd => self.choose([Op::Add, Op::Add, Op::FAdd]),
            SubChecked | SubOverflow | AtomicSub => self.choose([Op::Sub, Op::Sub, Op::FSub]),
            MulChecked | MulOverflow | MulSaturating | ReduceMul => self.choose([Op::Mul, Op::Mul, Op::FMul]),
            Abs => self.by_sign(Op::Abs, Op::FAbs),
            AddSaturating => self.by_sign(Op::SAddSat, Op::UAddSat),
            SubSaturating => self.by_sign(Op::SSubSat, Op::USubSat),
            ReduceAnd => Op::And,
            ReduceOr => Op::Or,
            ReduceXor => Op::Xor,
            Freeze => Op::Freeze,
            Clz => Op::Clz,
            Ctz => Op::Ctz,
            Popcount => Op::Popcount,
            Bswap => Op::Bswap,
            BitReverse => Op::BitReverse,
            Rotl | FunnelLeft => Op::FunnelLeft,
            Rotr | FunnelRight => Op::FunnelRight,
            Sqrt => Op::Sqrt,
            Floor => Op::Floor,
            Ceil => Op::Ceil,
            Trunc => Op::FTrunc,
            Round => Op::Round,
            RoundEven => Op::RoundEven,
            CopySign => Op::CopySign,
            Fma => Op::Fma,
            Fmod => Op::FRem,
            Sin => Op::Sin,
            Cos => Op::Cos,
            Exp => Op::Exp,
            Exp2 => Op::Exp2,
            Log => Op::Log,
            Log2 => Op::Log2,
            Log10 => Op::Log10,
            Pow => Op::Pow,
            other => unreachable!("`@{}` is not one operation", other.name()),
        }
    }

    fn overflow_test(self, op: Op) -> Op {
        match op {
            Op::Add => self.by_sign(Op::SAddOverflows, Op::UAddOverflows),
            Op::Sub => self.by_sign(Op::SSubOverflows, Op::USubOverflows),
            _ => self.by_sign(Op::SMulOverflows, Op::UMulOverflows),
        }
    }

    fn no_wrap(self) -> Promises {
        if self == Domain::Signed { Promises::NO_SIGNED_WRAP } else { Promises::NO_UNSIGNED_WRAP }
    }
}

impl Lowering<'_> {
    pub(super) fn domain(&self, node: NodeId) -> Domain {
        match self.ty(node).lane().is_float() {
            true => Domain::Float,
            false if self.is_signed(node) => Domain::Signed,
            false => Domain::Unsigned,
        }
    }

    fn flags_in(&self, domain: Domain, node: NodeId) -> Promises {
        if domain == Domain::Float { self.float_flags(node) } else { Promises::empty() }
    }

    pub(super) fn number_builtin(
        &mut self,
        node: NodeId,
        builtin: Builtin,
        arguments: &[NodeId],
        into: Memory,
    ) -> Value {
        use Builtin::*;
        let mut operands = [Value::from_word(0); 3];
        for (operand, &argument) in operands.iter_mut().zip(arguments) {
            *operand = self.value(argument);
        }
        let [first, second, third] = operands;
        self.at(node);
        if builtin == Select {
            return self.select(first, second, third);
        }
        let (domain, ty) = (self.domain(arguments[0]), self.graph.ty(first));
        let op = domain.operation(builtin);
        match builtin {
            Abs if domain == Domain::Unsigned => first,
            Bswap if ty.bits() == 8 => first,
            Freeze => self.apply(op, [first]),
            Clz | Ctz => {
                self.apply_with(op, [first], promise(self.kinds(node), TraitKind::InRange, Promises::ZERO_IS_POISON))
            }
            Rotl | Rotr => {
                // Truncating keeps a count's remainder only if the width is a power of two.
                let count = self.shift_count(second, ty, ty.bits().is_power_of_two());
                self.apply(op, [first, first, count])
            }
            AddChecked | SubChecked | MulChecked => {
                if self.is_checked(node) {
                    let overflows = self.overflows(domain, op, [first, second]);
                    self.panic_if(overflows, node, OVERFLOW);
                }
                self.apply_with(op, [first, second], domain.no_wrap())
            }
            AddOverflow | SubOverflow | MulOverflow => {
                let (wrapped, overflows) =
                    (self.apply(op, [first, second]), self.overflows(domain, op, [first, second]));
                self.store_with_flag(node, into, wrapped, overflows);
                Value::NONE
            }
            MulSaturating => self.saturating_product(domain, [first, second]),
            _ => self.apply_with(op, operands, self.flags_in(domain, node)),
        }
    }

    fn overflows(&mut self, domain: Domain, op: Op, operands: [Value; 2]) -> Value {
        self.emit(Row::new(domain.overflow_test(op), Ty::BOOL, operands))
    }

    fn saturating_product(&mut self, domain: Domain, operands: [Value; 2]) -> Value {
        let ty = self.graph.ty(operands[0]);
        let (product, overflows) = (self.apply(Op::Mul, operands), self.overflows(domain, Op::Mul, operands));
        let limit = if domain == Domain::Signed {
            let signs = self.apply(Op::Xor, operands);
            let is_negative = self.compare_constant(Predicate::SLT, signs, 0);
            let sign_bit = 1 << (ty.bits() - 1);
            let [smallest, largest] = [sign_bit, sign_bit - 1].map(|bits| self.constant(ty, bits));
            self.select(is_negative, smallest, largest)
        } else {
            self.constant(ty, u128::MAX)
        };
        self.select(overflows, limit, product)
    }

    pub(super) fn vector_builtin(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId]) -> Value {
        use Builtin::*;
        let ty = self.ty(node);
        let comparison = match builtin {
            CompareEq => BinaryOp::Equal,
            CompareNe => BinaryOp::NotEqual,
            CompareLt => BinaryOp::Less,
            CompareLe => BinaryOp::LessEqual,
            CompareGt => BinaryOp::Greater,
            CompareGe => BinaryOp::GreaterEqual,
            Splat => {
                let lane = self.value(arguments[1]);
                return self.splat(lane, ty.lanes());
            }
            WithLane => {
                let [vector, index, lane] = self.values(arguments);
                let index = self.checked_index(node, index, self.is_signed(arguments[1]), ty.lanes());
                return self.apply(Op::Insert, [vector, lane, index]);
            }
            Shuffle => {
                let vectors = self.values::<2>(arguments);
                let lanes: smallvec::SmallVec<[u8; 64]> =
                    arguments[2..].iter().map(|&lane| self.natural(lane) as u8).collect();
                return self.emit(Row::shuffle(ty, vectors, self.pools.bytes.intern(&lanes)));
            }
            MaskBits => {
                let mask = self.value(arguments[0]);
                return self.convert(Op::Bitcast, mask, ty);
            }
            MaskFromBits => {
                let bits = self.value(arguments[1]);
                let bits = self.resize(bits, Ty::int(ty.lanes()), self.is_signed(arguments[1]));
                return self.convert(Op::Bitcast, bits, ty);
            }
            _ => {
                let (vector, domain) = (self.value(arguments[0]), self.domain(arguments[0]));
                return self.reduce(domain.operation(builtin), vector, self.flags_in(domain, node));
            }
        };
        let operands = self.values(arguments);
        self.comparison(node, comparison, operands, self.is_signed(arguments[0]))
    }
}
