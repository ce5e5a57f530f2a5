//! How a fault in libVCT itself is reported.

use super::{Code, Diagnostic};
use crate::support::fault::Fault;

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        Diagnostic::error(Code::Internal, fault.to_string())
            .with_remedy("please send libVCT's maintainers this message, the module and the settings")
    }
}
