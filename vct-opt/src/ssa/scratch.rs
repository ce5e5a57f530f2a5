//! The tables that a pass or an analysis keeps from one function to the next.

/// Declares a struct of scratch tables, each of which starts empty in an arena.
macro_rules! scratch {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)+ }) => {
        $(#[$attribute])*
        $visibility struct $name { $($(#[$doc])* $field: $ty,)+ }

        impl $name {
            $visibility fn new(arena: &vct_ir::support::arena::Arena) -> $name {
                $name { $($field: <$ty>::new(arena),)+ }
            }
        }
    };
}
