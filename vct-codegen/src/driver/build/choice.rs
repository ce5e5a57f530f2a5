//! Decides which back end runs.

use vct_ir::config::{Config, Generator};

use crate::backend::{self, Form};
use crate::driver::files::product::Product;

/// The one place that gives `auto` a meaning. It may go by the settings and the product, but not by what is installed.
pub(super) fn generator(config: &Config, _: Product) -> Generator {
    config.backend().generator().unwrap_or(Generator::C)
}

/// What the back end writes on the way to `product`.
pub(super) fn form(config: &Config, product: Product) -> Form {
    backend::form_of(generator(config, product))
}
