//! The constant result of each scalar operation, for the folder and for compile-time evaluation alike.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Op, Predicate, Row, Ty};
use crate::hir::FloatType;

/// Runs `$body` with `$name` as the software float of a format.
macro_rules! with_float {
    ($format:expr, $name:ident => $body:expr) => {
        match $format {
            FloatType::F32 => {
                type $name = Single;
                $body
            }
            FloatType::F64 => {
                type $name = Double;
                $body
            }
            FloatType::F80 => {
                type $name = X87DoubleExtended;
                $body
            }
            FloatType::F128 => {
                type $name = Quad;
                $body
            }
        }
    };
}

/// The value of the low `bits` bits of `value`, read as signed.
#[inline(always)]
pub fn sign_extend(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// Applies a pure row to the zero-extended bits of its operands, of which the first has type `operand`.
///
/// For vectors it works on one lane. Where the result is poison it gives some value. It gives `None` where the
/// operation is undefined, is not on scalars, or is a C library function of a float wider than the host has.
pub fn evaluate(row: Row, operand: Ty, [a, b, c]: [u128; 3]) -> Option<u128> {
    let (op, result, operand) = (row.op(), row.ty().lane(), operand.lane());
    let bits = match op {
        Op::Select => return Some(if a != 0 { b } else { c }),
        Op::Freeze | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::ZExt | Op::Trunc => a,
        Op::Offset => a.wrapping_add(row.displacement() as u128),
        Op::Index => a.wrapping_add(b.wrapping_mul(row.stride().into())),
        Op::SToF => {
            with_float!(result.float_format()?, F => F::from_i128(sign_extend(a, operand.bits())).value.to_bits())
        }
        Op::UToF => with_float!(result.float_format()?, F => F::from_u128(a).value.to_bits()),
        _ => match operand.float_format() {
            Some(format) => float(row, format, [a, b, c])?,
            None => integer(row, operand.bits(), [a, b, c])?,
        },
    };
    Some(bits & u128::MAX >> (128 - result.bits()))
}

#[inline(always)]
fn integer(row: Row, width: u32, [a, b, c]: [u128; 3]) -> Option<u128> {
    let (mask, signed_a, signed_b) = (u128::MAX >> (128 - width), sign_extend(a, width), sign_extend(b, width));
    let (min, max) = (i128::MIN >> (128 - width), i128::MAX >> (128 - width));
    let count = |count: u128| if count < width.into() { count as u32 } else { (count % u128::from(width)) as u32 };
    let signed_overflow = |exact: Option<i128>| u128::from(exact.is_none_or(|exact| exact < min || exact > max));
    let unsigned_overflow = |exact: Option<u128>| u128::from(exact.is_none_or(|exact| exact > mask));
    Some(match row.op() {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::URem => a.checked_rem(b)?,
        Op::SDiv | Op::SRem if signed_a == min && signed_b == -1 => return None,
        Op::SDiv => signed_a.checked_div(signed_b)? as u128,
        Op::SRem => signed_a.checked_rem(signed_b)? as u128,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count(b),
        Op::LShr => a >> count(b),
        Op::AShr => (signed_a >> count(b)) as u128,
        Op::FunnelLeft => a << count(c) | b.unbounded_shr(width - count(c)),
        Op::FunnelRight => a.unbounded_shl(width - count(c)) | b >> count(c),
        Op::SMin => signed_a.min(signed_b) as u128,
        Op::SMax => signed_a.max(signed_b) as u128,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::Abs => signed_a.unsigned_abs(),
        Op::Clz => (a.leading_zeros() - (128 - width)).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::Popcount => a.count_ones().into(),
        Op::Bswap => a.swap_bytes() >> (128 - width),
        Op::BitReverse => a.reverse_bits() >> (128 - width),
        Op::SAddSat => signed_a.saturating_add(signed_b).clamp(min, max) as u128,
        Op::SSubSat => signed_a.saturating_sub(signed_b).clamp(min, max) as u128,
        Op::UAddSat => a.saturating_add(b).min(mask),
        Op::USubSat => a.saturating_sub(b),
        Op::SAddOverflows => signed_overflow(signed_a.checked_add(signed_b)),
        Op::SSubOverflows => signed_overflow(signed_a.checked_sub(signed_b)),
        Op::SMulOverflows => signed_overflow(signed_a.checked_mul(signed_b)),
        Op::UAddOverflows => unsigned_overflow(a.checked_add(b)),
        Op::USubOverflows => unsigned_overflow(a.checked_sub(b)),
        Op::UMulOverflows => unsigned_overflow(a.checked_mul(b)),
        Op::Compare => holds(row, Some(if row.predicate().is_signed() { signed_a.cmp(&signed_b) } else { a.cmp(&b) })),
        Op::SExt => signed_a as u128,
        _ => return None,
    })
}

#[inline(always)]
fn holds(comparison: Row, outcome: Option<Ordering>) -> u128 {
    let outcome = match outcome {
        Some(Ordering::Less) => Predicate::LESS,
        Some(Ordering::Equal) => Predicate::EQUAL,
        Some(Ordering::Greater) => Predicate::GREATER,
        None => Predicate::UNORDERED,
    };
    comparison.predicate().contains(outcome).into()
}

/// Defines a function for the operations that the host's own floats do, which is far faster than software.
macro_rules! host_floats {
    ($($name:ident $float:ident $bits:ident;)+) => {$(
        #[inline(always)]
        fn $name(row: Row, operands: [u128; 3]) -> Option<u128> {
            let [a, b, c] = operands.map(|bits| $float::from_bits(bits as $bits));
            let result = match row.op() {
                Op::FAdd => a + b,
                Op::FSub => a - b,
                Op::FMul => a * b,
                Op::FDiv => a / b,
                Op::Sqrt => a.sqrt(),
                Op::Fma => a.mul_add(b, c),
                Op::Sin => a.sin(),
                Op::Cos => a.cos(),
                Op::Exp => a.exp(),
                Op::Exp2 => a.exp2(),
                Op::Log => a.ln(),
                Op::Log2 => a.log2(),
                Op::Log10 => a.log10(),
                Op::Pow => a.powf(b),
                Op::FCompare => return Some(holds(row, a.partial_cmp(&b))),
                _ => return None,
            };
            Some(result.to_bits().into())
        }
    )+};
}

host_floats! {
    host_single f32 u32;
    host_double f64 u64;
}

#[inline(always)]
fn float(row: Row, format: FloatType, operands @ [a, b, _]: [u128; 3]) -> Option<u128> {
    let sign = 1 << (format.bits() - 1);
    let quick = match (row.op(), format) {
        (Op::FNeg, _) => Some(a ^ sign),
        (Op::FAbs, _) => Some(a & !sign),
        (Op::CopySign, _) => Some(a & !sign | b & sign),
        (_, FloatType::F32) => host_single(row, operands),
        (_, FloatType::F64) => host_double(row, operands),
        _ => None,
    };
    quick.or_else(|| with_float!(format, F => software_float::<F>(row, operands)))
}

fn software_float<F>(row: Row, operands: [u128; 3]) -> Option<u128>
where
    F: Float + FloatConvert<Single> + FloatConvert<Double> + FloatConvert<X87DoubleExtended> + FloatConvert<Quad>,
{
    let [a, b, c] = operands.map(F::from_bits);
    let width = row.ty().bits() as usize;
    let result = match row.op() {
        Op::FAdd => (a + b).value,
        Op::FSub => (a - b).value,
        Op::FMul => (a * b).value,
        Op::FDiv => (a / b).value,
        Op::FRem => a.c_fmod(b).value,
        Op::Fma => a.mul_add(b, c).value,
        Op::Sqrt => square_root(a),
        Op::FMin => {
            if a.is_nan() || b < a {
                b
            } else {
                a
            }
        }
        Op::FMax => {
            if a.is_nan() || b > a {
                b
            } else {
                a
            }
        }
        Op::Floor => a.round_to_integral(Round::TowardNegative).value,
        Op::Ceil => a.round_to_integral(Round::TowardPositive).value,
        Op::FTrunc => a.round_to_integral(Round::TowardZero).value,
        Op::Round => a.round_to_integral(Round::NearestTiesToAway).value,
        Op::RoundEven => a.round_to_integral(Round::NearestTiesToEven).value,
        Op::FCompare => return Some(holds(row, a.partial_cmp(&b))),
        // The library would convert a positive value to an unsigned integer of no bits, which it cannot do.
        Op::FToS | Op::FToSSat if width == 1 && !a.is_negative() => return Some(0),
        Op::FToS | Op::FToSSat => return Some(a.to_i128(width).value as u128),
        Op::FToU | Op::FToUSat => return Some(a.to_u128(width).value),
        Op::FResize => {
            let format = row.ty().lane().float_format()?;
            return Some(with_float!(format, To => FloatConvert::<To>::convert(a, &mut false).value.to_bits()));
        }
        _ => return None,
    };
    Some(result.to_bits())
}

/// Takes the root one bit at a time, to two bits more than the format holds, so that it is rounded only once.
fn square_root<F: Float>(value: F) -> F {
    if value.is_nan() || value.is_zero() || value.is_infinite() && !value.is_negative() {
        return (value + value).value;
    } else if value.is_negative() {
        // The NaN that x86 makes has its sign set.
        return -F::NAN;
    }
    let precision = F::PRECISION as i32;
    let exponent = (value.ilogb() - (precision - 1)) & !1;
    let significand = value.scalbn(-exponent).to_u128(128).value;
    let extra_pairs = precision / 2 + 3;
    let (mut root, mut remainder) = (0u128, 0u128);
    for pair in (-extra_pairs..64).rev() {
        remainder = remainder << 2 | if pair < 0 { 0 } else { significand >> (2 * pair) & 3 };
        let fits = remainder > root << 2;
        remainder -= if fits { root << 2 | 1 } else { 0 };
        root = root << 1 | u128::from(fits);
    }
    F::from_u128(root | u128::from(remainder != 0)).value.scalbn(exponent / 2 - extra_pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(op: Op, result: Ty, operand: Ty, a: u128, b: u128) -> Option<u128> {
        evaluate(Row::new(op, result, []), operand, [a, b, 0])
    }

    #[test]
    fn byte_operations_agree_with_the_host() {
        type Reference = fn(u8, u8) -> Option<u8>;
        let references: [(Op, Reference); 8] = [
            (Op::Mul, |a, b| Some(a.wrapping_mul(b))),
            (Op::SDiv, |a, b| (a as i8).checked_div(b as i8).map(|n| n as u8)),
            (Op::SRem, |a, b| (a as i8).checked_rem(b as i8).map(|n| n as u8)),
            (Op::AShr, |a, b| Some((a as i8).wrapping_shr(b.into()) as u8)),
            (Op::SSubSat, |a, b| Some((a as i8).saturating_sub(b as i8) as u8)),
            (Op::SMulOverflows, |a, b| Some((a as i8).overflowing_mul(b as i8).1.into())),
            (Op::UAddOverflows, |a, b| Some(a.overflowing_add(b).1.into())),
            (Op::Clz, |a, _| Some(a.leading_zeros() as u8)),
        ];
        for (op, reference) in references {
            for (a, b) in (0..=255).flat_map(|a| (0..=255).map(move |b| (a, b))) {
                assert_eq!(
                    apply(op, Ty::I8, Ty::I8, a.into(), b.into()),
                    reference(a, b).map(u128::from),
                    "{op:?} {a} {b}"
                );
            }
        }
    }

    #[test]
    fn the_software_square_root_agrees_with_the_host() {
        let spread = (0..20_000u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1);
        for value in spread.chain(0..64).map(f64::from_bits).chain([4.0, f64::MAX]).filter(|value| !value.is_nan()) {
            let root = square_root(Double::from_bits(value.to_bits().into()));
            assert_eq!(root.to_bits(), value.sqrt().to_bits().into(), "{value:e}");
        }
        let (two, root) = (0x4000 << 112, 0x3fff_6a09_e667_f3bc_c908_b2fb_1366_ea95);
        assert_eq!(apply(Op::Sqrt, Ty::F128, Ty::F128, two, 0), Some(root));
        assert_eq!(apply(Op::Sqrt, Ty::F80, Ty::F80, 0x4000_8000 << 48, 0), Some(0x3fff_b504_f333_f9de_6484));
    }

    #[test]
    fn float_to_integer_saturates() {
        for value in [f64::NAN, -f64::NAN, f64::INFINITY, -1e30, -2147483648.9, -2.9, -0.5, 0.0, 2147483647.5, 3e9, 5e9]
        {
            let bits = value.to_bits().into();
            assert_eq!(apply(Op::FToSSat, Ty::I32, Ty::F64, bits, 0), Some((value as i32 as u32).into()), "{value}");
            assert_eq!(apply(Op::FToUSat, Ty::I32, Ty::F64, bits, 0), Some((value as u32).into()), "{value}");
        }
    }
}
