//! Keeps `docs/hir.md` in step with the code.

use std::fs;

use vct_fixtures::paths::workspace;
use vct_ir::hir::{Builtin, Class, Parameter, Yields};

use crate::{assert_file_holds, parse_valid};

const TABLE_HEAD: &str = "| Built-in | `T` | Result | Meaning |\n| --- | --- | --- | --- |\n";

fn parameter(parameter: Parameter) -> &'static str {
    match parameter {
        Parameter::T => "T",
        Parameter::TypeT => "type T",
        Parameter::PointerToT => "*T",
        Parameter::Lane => "lane",
        Parameter::Field => "field",
        Parameter::Ordering => "ordering",
        Parameter::TextLiteral => "STRING",
        Parameter::IntegerLiteral => "INT",
        Parameter::Condition => "condition",
        Parameter::Bool => "bool",
        Parameter::Str => "str",
        Parameter::U8 => "u8",
        Parameter::U64 => "u64",
        Parameter::AnyInteger => "integer",
        Parameter::AnyPointer => "ptr",
        Parameter::AnyValue => "value",
        Parameter::Coroutine => "coroutine",
    }
}

fn row(builtin: Builtin) -> String {
    let typing = builtin.typing();
    let mut parameters: Vec<_> = typing.parameters.iter().map(|&one| parameter(one).to_owned()).collect();
    parameters.extend(typing.rest.map(|rest| format!("{}..", parameter(rest))));
    let class = match typing.class {
        Class::Any => "",
        Class::ScalarInteger => "integer",
        Class::Integer => "integers",
        Class::Float => "floats",
        Class::Number => "numbers",
        Class::Simple => "scalar or vector",
        Class::Atomic => "atomic",
        Class::Vector => "vector",
        Class::Mask => "mask",
        Class::Pointer => "pointer",
    };
    let result = match typing.yields {
        Yields::Nothing => "",
        Yields::T => "`T`",
        Yields::TAndBool => "`(T, bool)`",
        Yields::Lane => "lane",
        Yields::Mask => "mask",
        Yields::MaskBits => "unsigned",
        Yields::Shuffled => "vector",
        Yields::Bytes => "`[n]u8`",
        Yields::U64 => "`u64`",
        Yields::Ptr => "`ptr`",
        Yields::Bool => "`bool`",
        Yields::Position => "`(str, u32, u32)`",
    };
    format!("| `@{}({})` | {class} | {result} | {} |\n", builtin.name(), parameters.join(", "), builtin.meaning())
}

#[test]
fn the_table_of_builtins_is_current() {
    let path = workspace().join("docs/hir.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(TABLE_HEAD).unwrap();
    let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
    let rows: String = Builtin::ALL.iter().copied().map(row).collect();
    assert_file_holds(&path, &[before, TABLE_HEAD, &rows, &after].concat());
}

#[test]
fn the_example_is_valid() {
    let page = fs::read_to_string(workspace().join("docs/hir.md")).unwrap();
    let (example, _) = page.split_once("```vct\n").unwrap().1.split_once("```").unwrap();
    assert!(parse_valid(example).find(None, "main").is_some());
}
