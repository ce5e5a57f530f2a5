//! Prints a value as an operand, with just the casts and parentheses that its user needs.
//!
//! An expression is printed first, and says how tightly it binds and what C type it has. What is missing is then put
//! around it. So `(u64)(s32)x` comes out where the type matters, and `(s32)x` where an assignment converts anyway.

use vct_ir::vir::source_types::TypeId;
use vct_ir::vir::{Op, Ty, Value};

use super::data::label_address;
use super::function::Function;
use super::literals::{Constant, Plus, Quoted};
use super::types::{Held, Signed, has_spare_bits, working_bits};
use super::values::folding::Role;
use crate::put;

/// How tightly an expression holds together, loosest first. Operators that draw a warning when mixed share a level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Choice,
    Or,
    And,
    Bitwise,
    Comparison,
    Shift,
    Sum,
    Product,
    /// `-x` and `!x`.
    Sign,
    Unary,
    Postfix,
}

/// How the C type and value of an expression stand to those of its row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Typed {
    /// It has the type that holds the value, or for a narrow integer one that C promotes that to.
    Held,
    /// It is the value as a signed number, in the signed type or its promotion.
    Signed,
    /// It is the value as an unsigned number, in any type.
    Number,
    /// Converting it to the type that holds the value gives that, as an assignment does.
    Convertible,
    /// It is the right address, as a pointer to something else or as an integer that is as wide.
    Object,
    /// The same, as a pointer to this record.
    Record(TypeId),
}

#[derive(Clone, Copy)]
pub(super) struct Form(pub Binding, pub Typed);

/// What a user needs of an operand's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Want {
    Held,
    Signed,
    /// Either of those, if they have the same bits, or a pointer to a record.
    Either,
    /// The same, or a bare literal: the other operand is `Held`, and C converts this one to match.
    Partner,
    /// `Signed`, or a bare literal: the other operand is `Signed`.
    SignedPartner,
    Number,
    /// It is converted as if by assignment.
    Assigned,
    /// The same, to the signed type.
    AssignedToSigned,
    /// A pointer to this record, or null.
    Record(TypeId),
    /// It is about to be cast to another pointer.
    Pointer,
}

/// Negative numbers down to this one are written with a sign, even where the type has none.
const LOWEST_SHOWN_NEGATIVE: i64 = -(1 << 16);

impl Function<'_> {
    /// Prints a value in the type that holds it, as an operand of any operator but a postfix one.
    pub(super) fn operand(&mut self, value: Value) {
        self.operand_as(value, Want::Held, Binding::Unary);
    }

    /// Prints a value where an assignment or a prototype converts it.
    pub(super) fn assigned(&mut self, value: Value) {
        self.operand_as(value, Want::Assigned, Binding::Choice);
    }

    /// In a loop over lanes, a vector stands for its current lane.
    pub(super) fn operand_as(&mut self, value: Value, want: Want, least: Binding) -> Typed {
        let (start, ty) = (self.out.len(), self.body.ty(value));
        let ty = if self.is_in_lane_loop { ty.lane() } else { ty };
        let form = match self.literal(value, want) {
            Some(form) => form,
            None if matches!(want, Want::Signed | Want::SignedPartner) && has_spare_bits(ty) => {
                let (width, spare) = (working_bits(ty), working_bits(ty) - ty.bits());
                put!(self.out, "(s", width, ")((u", width, ")");
                self.operand(value);
                put!(self.out, " << ", spare, ") >> ", spare);
                Form(Binding::Shift, Typed::Signed)
            }
            None => {
                let form = self.bare(value, want);
                self.convert(start, form, ty, want)
            }
        };
        self.bind(start, form.0, least);
        form.1
    }

    /// Puts parentheses around what has been printed from `start` on, if it needs them.
    #[inline]
    pub(super) fn bind(&mut self, start: usize, binding: Binding, least: Binding) {
        if binding < least {
            let end = self.out.len();
            self.out.byte(b'(');
            self.out.move_back(end, start);
            self.out.byte(b')');
        }
    }

    /// Casts what has been printed from `start` on, if it needs that.
    pub(super) fn convert(&mut self, start: usize, form: Form, ty: Ty, want: Want) -> Form {
        let is_signed = matches!(want, Want::Signed | Want::SignedPartner);
        let fits = match (want, form.1) {
            (Want::Pointer, _) | (Want::Number, Typed::Number) => true,
            (Want::Assigned | Want::AssignedToSigned, typed) => !matches!(typed, Typed::Object | Typed::Record(_)),
            (Want::Record(record), typed) => typed == Typed::Record(record),
            (Want::Either, Typed::Record(_)) => true,
            (Want::Either | Want::Partner, Typed::Signed) => ty.bits() >= 32,
            (_, typed) => typed == if is_signed { Typed::Signed } else { Typed::Held },
        };
        if fits {
            return form;
        }
        self.bind(start, form.0, Binding::Unary);
        let end = self.out.len();
        self.out.byte(b'(');
        let typed = match want {
            Want::Record(record) => Typed::Record(record),
            _ if is_signed => Typed::Signed,
            _ => Typed::Held,
        };
        self.type_name(ty, typed);
        self.out.byte(b')');
        self.out.move_back(end, start);
        Form(Binding::Unary, typed)
    }

    pub(super) fn type_name(&mut self, ty: Ty, typed: Typed) {
        match typed {
            Typed::Record(record) => put!(self.out, self.module.records.tag(record), " *"),
            Typed::Signed => self.out.put(Signed(ty)),
            Typed::Held | Typed::Number | Typed::Convertible | Typed::Object => self.out.put(Held(ty)),
        }
    }

    /// Prints a small integer with no suffix, where that will do.
    fn literal(&mut self, value: Value, want: Want) -> Option<Form> {
        let (bits, ty) = (self.body.constant(value)?, self.body.ty(value));
        if ty.is_pointer() && bits == 0 && matches!(want, Want::Assigned | Want::Partner | Want::Record(_)) {
            self.out.byte(b'0');
            return Some(Form(Binding::Unary, Typed::Convertible));
        }
        let signed = ty.is_int().then(|| (bits as i64) << (64 - ty.bits()) >> (64 - ty.bits()))?;
        let is_int = |number: i64| number.unsigned_abs() <= i32::MAX as u64;
        let (number, typed) = match want {
            Want::Signed | Want::SignedPartner | Want::AssignedToSigned if is_int(signed) => (signed, Typed::Signed),
            Want::Assigned | Want::Partner
                if matches!(ty, Ty::I32 | Ty::I64) && (LOWEST_SHOWN_NEGATIVE..0).contains(&signed) =>
            {
                (signed, Typed::Convertible)
            }
            Want::Assigned | Want::Partner | Want::Number if bits <= i32::MAX as u64 => (bits as i64, Typed::Number),
            _ => return None,
        };
        put!(self.out, number, (want == Want::Signed && ty.bits() > 32).then_some("ll"));
        Some(Form(if number < 0 { Binding::Sign } else { Binding::Unary }, typed))
    }

    #[inline]
    fn bare(&mut self, value: Value, want: Want) -> Form {
        let (start, ty) = (self.out.len(), self.body.ty(value));
        let form = match self.scratch.folds[value].role {
            Role::Variable | Role::Outcome => {
                let variable = self.scratch.variables.of(value);
                self.variable(variable);
                Form(Binding::Postfix, self.scratch.variables[variable].typed)
            }
            Role::Folded | Role::Member => return self.expression(value, want),
            Role::Omitted | Role::Effect => match want {
                Want::Record(record) => self.address_of_record(value, record).unwrap_or_else(|| self.floating(value)),
                _ => self.floating(value),
            },
        };
        if self.is_in_lane_loop && ty.is_vector() {
            self.out.put("[_lane]");
            if ty.lane().is_pointer() {
                return self.pointer_from_integer(start, Binding::Unary);
            }
        }
        form
    }

    /// Makes an address of the 64-bit number that has been printed from `start` on.
    pub(super) fn pointer_from_integer(&mut self, start: usize, binding: Binding) -> Form {
        let (mut form, address) = (Form(binding, Typed::Convertible), self.address_type());
        if address != Ty::I64 {
            form = self.convert(start, form, address, Want::Held);
        }
        Form(form.0, Typed::Object)
    }

    /// The integer that is as wide as a pointer.
    pub(super) fn address_type(&self) -> Ty {
        Ty::int(8 * self.module.program.target.pointer_width().bytes() as u32)
    }

    fn floating(&mut self, value: Value) -> Form {
        let (row, module, start) = (self.body.row(value), self.module, self.out.len());
        match row.op() {
            Op::Address => {
                let ((symbol, offset), address) = (row.symbol(), Held(self.address_type()));
                let name = module.names.identifier(symbol);
                if offset == 0 {
                    put!(self.out, "&", name);
                    return Form(Binding::Unary, Typed::Object);
                } else if module.is_within(symbol, offset) {
                    put!(self.out, "(ptr)&", name, Plus(offset));
                    return Form(Binding::Sum, Typed::Held);
                }
                put!(self.out, "(", address, ")&", name, Plus(offset));
                return self.pointer_from_integer(start, Binding::Sum);
            }
            Op::Text if module.is_literal(row.bytes()) => {
                self.out.put(Quoted(&module.program.pools.bytes[row.bytes()]))
            }
            Op::Text => put!(self.out, "(ptr)", module.names.text(row.bytes())),
            Op::LabelAddress => label_address(self.labels, row.number(), self.out),
            Op::Slot => return self.slot(value),
            _ if row.ty().is_vector() => put!(self.out, "(", Held(row.ty()), "){0}"),
            _ => self.out.put(Constant(row.ty(), self.body.wide_constant(&module.program.pools, value).unwrap_or(0))),
        }
        Form(if self.out[start] == b'-' { Binding::Sign } else { Binding::Unary }, Typed::Held)
    }

    fn slot(&mut self, slot: Value) -> Form {
        if let Some(name) = self.described.name_of_slot(slot) {
            put!(self.out, "&", name);
            return Form(Binding::Unary, Typed::Object);
        }
        let is_typed = self.type_of_area(slot).is_some();
        self.out.put(is_typed.then_some("&"));
        self.area(slot);
        Form(Binding::Unary, if is_typed { Typed::Object } else { Typed::Held })
    }
}
