//! The C enums, each a number that stands for a row of one of the library's tables.
//!
//! C may pass any number, so none of these is a Rust enum. They count from 1, which leaves 0 for a field that was never
//! set and for a getter that failed. `cargo xtask header` writes [`ALL`] into the header, and refuses to change a value
//! that is already there.

use vct_codegen::config::{
    Backend, ControlFlowProtection, FramePointers, Level, PanicStrategy, StackProtector, Target, WarningLevel,
};
use vct_codegen::container::{PartKind, Section};
use vct_codegen::diag::{Code, Diagnostic, Severity};
use vct_codegen::driver::Product;
use vct_codegen::hir::{BinaryOp, Builtin, FloatType, ItemKind, Ordering, TypeClass, UnaryOp};
use vct_codegen::traits::TraitKind;

use crate::boundary::{Fallback, misuse, vct_status};

/// One C enum, for the header.
pub struct Enumeration {
    pub name: &'static str,
    pub prefix: &'static str,
    pub doc: &'static str,
    pub constants: fn() -> Vec<Constant>,
}

pub struct Constant {
    /// As Rust spells it.
    pub variant: String,
    pub value: u32,
    pub doc: String,
}

/// How a flag for the system compiler is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerArgumentKind {
    Verbatim,
    Library,
    LibraryFolder,
}

/// What an argument of a trait holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    Integer,
    Text,
    Name,
}

/// A `TypeShape` without what it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Str,
    Ptr,
    Pointer,
    ConstPointer,
    Array,
    Vector,
    Tuple,
    Function,
    VariadicFunction,
    Record,
    Enum,
    Parameter,
}

fn by_position<T>(position: usize, _: T) -> u32 {
    position as u32 + 1
}

/// New codes go in the middle of their table, so they are numbered by their ids.
fn by_id(_: usize, code: Code) -> u32 {
    let (letter, digits) = code.id().split_at(1);
    digits.parse::<u32>().expect("a letter and four digits") + if letter == "W" { 10_000 } else { 0 }
}

fn quoted(spelling: &str) -> String {
    format!("`{spelling}`")
}

fn undocumented<T>(_: T) -> String {
    String::new()
}

macro_rules! enumerations {
    ($(#[doc = $doc:literal] $name:ident $prefix:literal: $rust:ty = $rows:expr, $number:ident, $describe:expr;)+) => {
        /// Every enum, in the header's order.
        pub const ALL: &[Enumeration] = &[$(Enumeration {
            name: stringify!($name),
            prefix: $prefix,
            doc: $doc,
            constants: || {
                let describe: fn($rust) -> String = $describe;
                $name::rows().map(|(value, row)| Constant { variant: format!("{row:?}"), value, doc: describe(row) }).collect()
            },
        }),+];

        $(
            #[doc = $doc]
            #[repr(transparent)]
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct $name(pub u32);

            impl $name {
                fn rows() -> impl Iterator<Item = (u32, $rust)> {
                    const ROWS: &[$rust] = $rows;
                    ROWS.iter().enumerate().map(|(position, &row)| ($number(position, row), row))
                }

                pub fn get(self) -> Result<$rust, Diagnostic> {
                    let found = Self::rows().find(|&(value, _)| value == self.0);
                    found.map(|(_, row)| row).ok_or_else(|| misuse(format!("{} is not a `{}`", self.0, stringify!($name))))
                }
            }

            impl From<$rust> for $name {
                fn from(wanted: $rust) -> $name {
                    $name($name::rows().find(|&(_, row)| row == wanted).map_or(0, |(value, _)| value))
                }
            }

            impl Fallback for $name {
                fn fallback(_: vct_status) -> $name {
                    $name(0)
                }
            }
        )+
    };
}

enumerations! {
    /// How hard to optimise, and for what.
    vct_level "VCT_LEVEL": Level =
        &[Level::O0, Level::O1, Level::O2, Level::O3, Level::Ofast, Level::Oz], by_position, undocumented;
    /// Which back end generates the code. With `AUTO`, the default, libVCT chooses, and text is C.
    vct_backend "VCT_BACKEND": Backend = Backend::ALL, by_position, undocumented;
    /// A processor, operating system and C ABI.
    vct_target "VCT_TARGET": Target = Target::ALL, by_position, |target| quoted(target.triple());
    /// Whether a panic runs the pending `defer`s up to the nearest `try`, or exits on the spot.
    vct_panic_strategy "VCT_PANIC": PanicStrategy =
        &[PanicStrategy::Unwind, PanicStrategy::Abort], by_position, undocumented;
    /// Which functions check a canary: as by `-fno-stack-protector`, `-fstack-protector`, and its `-strong` and `-all`.
    vct_stack_protector "VCT_STACK_PROTECTOR": StackProtector =
        &[StackProtector::Off, StackProtector::Buffers, StackProtector::Strong, StackProtector::All], by_position, undocumented;
    /// Which transfers of control the processor checks, as by `-fcf-protection=`.
    vct_control_flow_protection "VCT_CONTROL_FLOW": ControlFlowProtection = {
        use ControlFlowProtection::*;
        &[Off, Branch, Return, Full]
    }, by_position, undocumented;
    /// Which functions keep a frame pointer: as by default, by `-fno-omit-frame-pointer` or by `-fomit-frame-pointer`.
    vct_frame_pointers "VCT_FRAME_POINTERS": FramePointers =
        &[FramePointers::Usual, FramePointers::Kept, FramePointers::Omitted], by_position, undocumented;
    /// A set of warning categories: the default, that of `-Wall`, or that of `-Wextra`.
    vct_warning_level "VCT_WARNINGS": WarningLevel =
        &[WarningLevel::Usual, WarningLevel::All, WarningLevel::Extra], by_position, undocumented;
    /// How an argument for the system compiler is meant: as by `-Xcc`, `-l` or `-L`.
    vct_compiler_argument "VCT_CC": CompilerArgumentKind =
        &[CompilerArgumentKind::Verbatim, CompilerArgumentKind::Library, CompilerArgumentKind::LibraryFolder],
        by_position, undocumented;
    /// What a build makes: HIR text, the back end's text, an object, an executable, a C library or its header, or a container.
    vct_product "VCT_PRODUCT": Product =
        &[Product::Hir, Product::Text, Product::Object, Product::Executable, Product::SharedLibrary,
            Product::StaticLibrary, Product::Header, Product::Library, Product::Unit, Product::TextUnit, Product::CLibraryUnit],
        by_position, undocumented;
    /// Whether a diagnostic stops the compilation.
    vct_severity "VCT_SEVERITY": Severity = &[Severity::Error, Severity::Warning], by_position, undocumented;
    /// The kind of a diagnostic. `E0301` is 301, and `W0201` is 10201.
    vct_code "VCT_CODE": Code = Code::ALL, by_id, |code| code.description().into();
    /// An IEEE 754 format.
    vct_float_format "VCT_FLOAT": FloatType = FloatType::ALL, by_position, undocumented;
    /// A prefix operator.
    vct_unary_op "VCT_UNARY": UnaryOp = UnaryOp::ALL, by_position, |op| quoted(op.spelling());
    /// An infix operator.
    vct_binary_op "VCT_BINARY": BinaryOp = BinaryOp::ALL, by_position, |op| quoted(op.spelling());
    /// The memory ordering of an atomic operation, as in C11.
    vct_ordering "VCT_ORDERING": Ordering = Ordering::ALL, by_position, |ordering| quoted(ordering.spelling());
    /// An operation written `@name(..)` in the text format.
    vct_builtin "VCT_BUILTIN": Builtin =
        Builtin::ALL, by_position, |builtin| format!("`@{}`: {}", builtin.name(), builtin.meaning());
    /// A trait of the vocabulary.
    vct_trait_kind "VCT_TRAIT": TraitKind = TraitKind::ALL, by_position, |kind| kind.meaning().into();
    /// What an item declares.
    vct_item_kind "VCT_ITEM": ItemKind = ItemKind::ALL, by_position, |kind| quoted(kind.spelling());
    /// What a type parameter may stand for.
    vct_type_class "VCT_CLASS": TypeClass = TypeClass::ALL, by_position, |class| quoted(class.spelling());
    /// What kind of type a `vct_type_info` describes.
    vct_shape "VCT_SHAPE": ShapeKind = {
        use ShapeKind::*;
        &[Bool, Signed, Unsigned, Float, Str, Ptr, Pointer, ConstPointer, Array, Vector, Tuple, Function, VariadicFunction,
            Record, Enum, Parameter]
    }, by_position, undocumented;
    /// A list of a unit's reflection.
    vct_section "VCT_SECTION": Section = Section::ALL, by_position, undocumented;
    /// What a part of a unit holds. All but an object are text.
    vct_part_kind "VCT_PART": PartKind =
        &[PartKind::C, PartKind::Llvm, PartKind::Object, PartKind::Header], by_position, undocumented;
    /// What an argument of a trait holds.
    vct_argument_kind "VCT_ARGUMENT": ArgumentKind =
        &[ArgumentKind::Integer, ArgumentKind::Text, ArgumentKind::Name], by_position, undocumented;
}
