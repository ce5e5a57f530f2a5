//! Writes a module's object straight to its output, when the native back end makes all of it.

use vct_ir::diag::Diagnostics;

use super::choice;
use super::pipeline::{Byproducts, Sink, describe};
use super::session::{Failed, Session};
use crate::backend::{Form, Part, PartSink};
use crate::driver::files::product::Product;

/// A module that has turned out to need the system compiler.
pub(super) struct Generated {
    parts: Vec<(Part, Vec<u8>)>,
    byproducts: Byproducts,
}

impl Generated {
    /// Does what generating it again would. `what` names the sink.
    pub(super) fn replay(self, what: &str, sink: PartSink) -> Result<Byproducts, Diagnostics> {
        let written = self.parts.iter().try_for_each(|(part, bytes)| sink(*part, &|out| Ok(out.write_all(bytes)?)));
        written.map(|()| self.byproducts).map_err(|error| describe(error, what, None))
    }
}

impl Session<'_> {
    pub(super) fn may_write_object(&self, product: Product) -> bool {
        let build = self.build;
        product == Product::Object
            && build.inputs.len() == 1
            && build.has_module()
            && build.config.cache_folder().is_none()
            && choice::form(build.config, product) == Form::Object
    }

    /// Returns whether `sink` has had the object. If not, the module's parts are kept for [`Session::make_binary`].
    pub(super) fn write_object(&mut self, what: &str, sink: Sink) -> Result<bool, Failed> {
        let (input, mut parts) = (self.only_input()?, Vec::new());
        let byproducts = self.generate(input, Product::Object, what, &mut |part, fill| {
            if part.form == Form::Object && part.name.is_none() {
                return sink(fill);
            }
            let mut bytes = Vec::new();
            fill(&mut bytes).map(|()| parts.push((part, bytes)))
        })?;
        let is_written = parts.is_empty();
        self.already_generated = (!is_written).then_some(Generated { parts, byproducts });
        Ok(is_written)
    }
}
