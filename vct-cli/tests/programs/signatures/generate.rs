//! Draws signatures, and a value for every field that they pass, from a seed.
//!
//! Only a value of up to 16 bytes has a classification to get wrong, so most aggregates are drawn until they fit that.

use std::rc::Rc;

use fastrand::Rng;
use vct_codegen::config::Target;

use super::source::Language;
use super::types::{Aggregate, Kind, Scalar, Type};

pub enum Literal {
    /// An integer, a `bool` or an address. An unsigned one is stored by its bits.
    Integer(i128),
    /// In hexadecimal, which C and HIR write alike.
    Float(String),
}

/// A scalar within a value.
pub struct Field {
    /// The member to take at each level.
    pub path: Vec<(Kind, usize)>,
    pub scalar: Scalar,
    pub literal: Literal,
}

pub struct Value {
    pub ty: Type,
    pub fields: Vec<Field>,
}

pub struct Signature {
    pub result: Value,
    pub fixed: Vec<Value>,
    /// What the call passes for `...`. A function without any is not variadic.
    pub variadic: Vec<Value>,
}

impl Signature {
    /// The result, and then the arguments.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        [&self.result].into_iter().chain(&self.fixed).chain(&self.variadic)
    }
}

pub struct Suite {
    /// Each comes after those that it holds.
    pub aggregates: Vec<Rc<Aggregate>>,
    pub signatures: Vec<Signature>,
}

/// `language` is the one that libVCT is to read. C has types that HIR lacks.
pub fn generate(target: Target, language: Language, seed: u64, count: usize) -> Suite {
    let mut generator = Generator { target, language, random: Rng::with_seed(seed), aggregates: Vec::new() };
    let rare = match language {
        Language::C => generator.rare_c_types(),
        Language::Hir if target == Target::Aarch64Linux => generator.rare_aarch64_types(),
        Language::Hir => generator.rare_types(),
    };
    let mut signatures: Vec<_> = rare.into_iter().map(|ty| generator.signature_around(ty)).collect();
    signatures.extend((0..count).map(|_| generator.signature()));
    Suite { aggregates: generator.aggregates, signatures }
}

struct Generator {
    target: Target,
    language: Language,
    random: Rng,
    aggregates: Vec<Rc<Aggregate>>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// The corners of the classification that chance seldom finds.
    fn rare_types(&mut self) -> Vec<Type> {
        let [i8, i16, i64, i128] = [8, 16, 64, 128].map(|bits| Type::Scalar(Scalar::signed(bits)));
        let [f32, f64, f80, f128] = [32, 64, 80, 128].map(|bits| Type::Scalar(Scalar::Float { bits }));
        let mut make = |kind, members: &[&Type]| self.declare(kind, members.iter().copied().cloned().collect());
        let half_x87 = make(Kind::Union, &[&f80, &i64]);
        let (mixed, integers) = (make(Kind::Struct, &[&f32, &i8, &i64]), make(Kind::Struct, &[&i64, &i64]));
        let (three_bytes, empty) = (make(Kind::Packed, &[&i16, &i8]), make(Kind::Aligned(8), &[]));
        let no_words = make(Kind::EmptyArray, &[&i64]);
        vec![
            make(Kind::Packed, &[&f32, &no_words]),
            make(Kind::Struct, &[&f64, &no_words, &f32]),
            make(Kind::Union, &[&half_x87, &i128]),
            make(Kind::Union, &[&f80, &mixed]),
            make(Kind::Union, &[&f80, &integers]),
            make(Kind::Union, &[&f80, &f64, &i128]),
            make(Kind::Union, &[&f128, &i64]),
            make(Kind::Union, &[&f128, &f64]),
            make(Kind::Struct, &[&f80]),
            make(Kind::Struct, &[&f128]),
            make(Kind::Struct, &[&f32, &empty, &f32]),
            make(Kind::Aligned(16), &[&f32]),
            make(Kind::Aligned(16), &[&i8]),
            make(Kind::Packed, &[&i128]),
            make(Kind::Packed, &[&f128]),
            make(Kind::Packed, &[&f80]),
            make(Kind::Array, &[&three_bytes, &three_bytes]),
            half_x87,
            empty,
        ]
    }

    fn rare_aarch64_types(&mut self) -> Vec<Type> {
        let [i64, i128] = [64, 128].map(|bits| Type::Scalar(Scalar::signed(bits)));
        let [f32, f64, f128] = [32, 64, 128].map(|bits| Type::Scalar(Scalar::Float { bits }));
        let mut make = |kind, members: &[&Type]| self.declare(kind, members.iter().copied().cloned().collect());
        let (three, empty) = (make(Kind::Array, &[&f32, &f32, &f32]), make(Kind::Struct, &[]));
        let (aligned_words, aligned_floats) =
            (make(Kind::Aligned(16), &[&i64, &i64]), make(Kind::Aligned(16), &[&f64, &f64]));
        let no_floats = make(Kind::EmptyArray, &[&f32]);
        vec![
            make(Kind::Struct, &[&f32, &f32, &no_floats]),
            make(Kind::Union, &[&no_floats, &f32]),
            make(Kind::Struct, &[&f64, &f64, &f64, &f64]),
            make(Kind::Struct, &[&f128, &f128, &f128]),
            make(Kind::Struct, &[&three, &f32, &f32]),
            make(Kind::Union, &[&three, &f32]),
            make(Kind::Struct, &[&f32, &empty, &f32]),
            make(Kind::Aligned(16), &[&f32]),
            make(Kind::Struct, &[&aligned_words]),
            make(Kind::Struct, &[&aligned_floats]),
            make(Kind::Struct, &[&i128]),
            aligned_words,
            aligned_floats,
            three,
            i128,
        ]
    }

    fn rare_c_types(&mut self) -> Vec<Type> {
        let [i8, i16, i64] = [8, 16, 64].map(|bits| Type::Scalar(Scalar::signed(bits)));
        let [f16, f32, f64, f128] = [16, 32, 64, 128].map(|bits| Type::Scalar(Scalar::Float { bits }));
        let mut make = |kind, members: &[&Type]| self.declare(kind, members.iter().copied().cloned().collect());
        let [long, long_too, short, short_too, halves] = [(&f64, 2), (&i64, 2), (&f32, 2), (&i64, 1), (&f16, 4)]
            .map(|(lane, count)| make(Kind::MachineVector, &vec![lane; count]));
        let tiny = [(&i8, 2), (&i8, 4), (&i16, 2), (&f16, 2), (&f32, 1), (&f64, 1)]
            .map(|(lane, count)| make(Kind::MachineVector, &vec![lane; count]));
        let (three_halves, two_shorts) = (make(Kind::Array, &[&f16; 3]), make(Kind::Array, &[&short; 2]));
        let aligned = make(Kind::Aligned(16), &[&f64, &f64]);
        let mut types = vec![
            make(Kind::Struct, &[&long, &long_too, &long]),
            make(Kind::Struct, &[&two_shorts, &short_too]),
            make(Kind::Struct, &[&long]),
            make(Kind::Union, &[&two_shorts, &halves]),
            make(Kind::Packed, &[&long, &long]),
            make(Kind::Packed, &[&f128, &f128]),
            make(Kind::Struct, &[&short, &f64]),
            make(Kind::Struct, &[&aligned, &aligned]),
            make(Kind::Struct, &[&f16]),
            make(Kind::Struct, &[&three_halves, &f16]),
            make(Kind::Struct, &[&f64, &f16]),
            three_halves,
            aligned,
            long,
            f16,
        ];
        types.extend(tiny);
        types
    }

    /// Passes `ty` in every position, with scalars after it that show how many registers it took. On AArch64 it does so
    /// until they run out.
    fn signature_around(&mut self, ty: Type) -> Signature {
        let rounds = if self.target == Target::Aarch64Linux { 4 } else { 1 };
        let round = [ty.clone(), Type::Scalar(Scalar::F64), Type::Scalar(Scalar::I32)];
        let mut list =
            |rounds: usize| round.iter().cycle().take(rounds * round.len()).map(|ty| self.value(ty.clone())).collect();
        Signature { fixed: list(rounds / 2 + 1), variadic: list(rounds), result: self.value(ty) }
    }

    fn signature(&mut self) -> Signature {
        let mut fixed = Vec::new();
        // Plain scalars first bring each kind of register to its last few, or past them.
        for (scalar, counts) in [(Scalar::signed(64), 3..=7), (Scalar::F64, 6..=9)] {
            if self.random.u32(..3) == 0 {
                fixed.extend((0..self.random.u32(counts)).map(|_| self.value(Type::Scalar(scalar))));
            }
        }
        fixed.extend((0..self.random.u32(1..=5)).map(|_| self.any_value()));
        let extra = if self.random.u32(..3) == 0 { self.random.u32(1..=8) } else { 0 };
        Signature { fixed, variadic: (0..extra).map(|_| self.any_value()).collect(), result: self.any_value() }
    }

    fn any_value(&mut self) -> Value {
        let ty = match self.random.u32(..10) {
            0..3 => Type::Scalar(self.scalar()),
            3 => self.aggregate_within(96),
            _ => self.aggregate_within(16),
        };
        self.value(ty)
    }

    fn aggregate_within(&mut self, size: u32) -> Type {
        let declared = self.aggregates.len();
        loop {
            let ty = self.aggregate(2);
            if ty.size() <= size {
                return ty;
            }
            self.aggregates.truncate(declared);
        }
    }

    fn scalar(&mut self) -> Scalar {
        let is_signed = self.random.bool();
        match self.random.u32(..16) {
            0 => Scalar::Bool,
            1 => Scalar::Pointer,
            2..4 if self.language == Language::C => Scalar::Float { bits: 16 },
            2..4 => Scalar::Integer { bits: self.pick(&[1, 3, 12, 17, 24, 33, 48, 65, 100]), is_signed },
            4..9 => Scalar::Integer { bits: self.pick(&[8, 8, 16, 16, 32, 32, 64, 128]), is_signed },
            _ => Scalar::Float {
                bits: self.pick(&[
                    32,
                    32,
                    32,
                    32,
                    64,
                    64,
                    if self.target == Target::Aarch64Linux { 64 } else { 80 },
                    128,
                ]),
            },
        }
    }

    fn member(&mut self, depth: u32) -> Type {
        if depth > 0 && self.random.u32(..3) == 0 { self.aggregate(depth - 1) } else { Type::Scalar(self.scalar()) }
    }

    fn aggregate(&mut self, depth: u32) -> Type {
        use Kind::{Aligned, Array, Packed, Struct, Tuple, Union, Vector};
        let aligned = Aligned(self.pick(&[4, 8, 16, 16, 32, 64]));
        let kind = self.pick(&[Struct, Struct, Struct, Packed, aligned, Union, Union, Tuple, Array, Vector]);
        let count = self.pick(&[1, 2, 2, 2, 3, 3, 4]);
        let mut members = match kind {
            Array => vec![self.member(depth); count],
            Vector => {
                let integer = Scalar::signed(self.pick(&[8, 16, 32, 64]));
                vec![Type::Scalar(self.pick(&[integer, Scalar::Float { bits: 32 }, Scalar::F64])); count.max(2)]
            }
            Struct | Aligned(_) if self.random.u32(..20) == 0 => Vec::new(),
            _ => (0..count).map(|_| self.member(depth)).collect(),
        };
        if kind == Vector && self.language == Language::C {
            let lanes = self.pick(&[8, 16]) / members[0].size();
            return self.declare(Kind::MachineVector, vec![members[0].clone(); lanes as usize]);
        } else if matches!(kind, Struct | Packed | Tuple) && self.random.u32(..8) == 0 {
            let element = Type::Scalar(self.scalar());
            members.insert(self.random.usize(..=members.len()), self.declare(Kind::EmptyArray, vec![element]));
        }
        self.declare(kind, members)
    }

    fn declare(&mut self, kind: Kind, members: Vec<Type>) -> Type {
        let aggregate = Rc::new(Aggregate { name: format!("T{}", self.aggregates.len()), kind, members });
        self.aggregates.push(aggregate.clone());
        Type::Aggregate(aggregate)
    }

    fn value(&mut self, ty: Type) -> Value {
        Value { fields: self.fields(&ty, &[]), ty }
    }

    fn fields(&mut self, ty: &Type, path: &[(Kind, usize)]) -> Vec<Field> {
        let Aggregate { kind, members, .. } = match *ty {
            Type::Scalar(scalar) => return vec![Field { path: path.to_vec(), scalar, literal: self.literal(scalar) }],
            _ if ty.is(Kind::EmptyArray) => return Vec::new(),
            Type::Aggregate(ref aggregate) => &**aggregate,
        };
        let active = (*kind == Kind::Union).then(|| self.random.usize(..members.len()));
        let present = (0..members.len()).filter(|&index| active.is_none_or(|active| active == index));
        present.flat_map(|index| self.fields(&members[index], &[path, &[(*kind, index)]].concat())).collect()
    }

    /// A value that uses all the bits of its type.
    fn literal(&mut self, scalar: Scalar) -> Literal {
        let noise = self.random.u128(..);
        match scalar {
            Scalar::Bool => Literal::Integer((noise & 1) as i128),
            Scalar::Pointer => Literal::Integer((noise >> 64) as i128),
            Scalar::Integer { bits, is_signed: true } => Literal::Integer(noise as i128 >> (128 - bits)),
            Scalar::Integer { bits, is_signed: false } => Literal::Integer((noise >> (128 - bits)) as i128),
            Scalar::Float { bits } => {
                let digits = match bits {
                    16 => 2,
                    32 => 5,
                    64 => 13,
                    80 => 15,
                    _ => 28,
                };
                let (sign, exponent) = (self.pick(&["", "-"]), self.random.i32(-14..15));
                Literal::Float(format!("{sign}0x1.{:0digits$x}p{exponent}", noise >> (128 - 4 * digits)))
            }
        }
    }
}
