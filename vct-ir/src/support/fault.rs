//! Says where in a compilation a panic happened.
//!
//! Nothing is recorded on the way in. A panic gathers its stage and function as it unwinds, on whichever thread, and
//! the innermost of each wins.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::support::arena::OutOfMemory;
use crate::support::timing::Stage;

type Payload = Box<dyn Any + Send>;

/// A fault in libVCT itself.
pub struct Fault {
    stage: Option<Stage>,
    function: Option<String>,
    cause: String,
}

impl Fault {
    /// A fault that was found without a panic.
    pub fn new(stage: Stage, function: &str, cause: String) -> Self {
        Self { stage: Some(stage), function: Some(function.to_owned()), cause }
    }

    /// The fault behind a panic that was not an exhausted arena.
    pub fn of_panic(payload: Payload) -> Self {
        payload.downcast::<Self>().map_or_else(
            |payload| {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic with no message");
                Self { stage: None, function: None, cause: text.to_owned() }
            },
            |fault| *fault,
        )
    }

    /// Fills in what is not yet known.
    pub fn within(self, stage: Stage, function: Option<&str>) -> Self {
        let function = self.function.or(function.map(str::to_owned));
        Self { stage: self.stage.or(Some(stage)), function, cause: self.cause }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = self.stage.map(|stage| format!(" in `{}`", stage.name())).unwrap_or_default();
        let function = self.function.as_ref().map(|function| format!(" on function `{function}`")).unwrap_or_default();
        write!(out, "internal error{stage}{function}: {}", self.cause)
    }
}

/// Settings with which a test can ask for a panic.
pub trait Injector {
    /// The names of the stage and of the function in which it is wanted.
    fn injected_fault(&self) -> Option<(&str, &str)>;
}

/// Runs `work`, and blames a panic in it on `stage`.
#[inline]
pub fn during<T>(stage: Stage, work: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| pass_on(payload, stage, None))
}

/// Runs `work`, and blames a panic in it on `stage` and on `function`, if there is one.
#[inline]
pub fn on_function<'a, T>(
    config: &impl Injector,
    stage: Stage,
    function: impl Into<Option<&'a str>>,
    work: impl FnOnce() -> T,
) -> T {
    let function = function.into();
    let work = || {
        function.inspect(|function| inject(config, stage, function));
        work()
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| pass_on(payload, stage, function))
}

#[cold]
fn pass_on(payload: Payload, stage: Stage, function: Option<&str>) -> ! {
    if payload.is::<OutOfMemory>() {
        resume_unwind(payload)
    }
    resume_unwind(Box::new(Fault::of_panic(payload).within(stage, function)))
}

/// Panics if `-finject-fault=STAGE:FUNCTION` names this place. Only a build with debug assertions has that flag.
#[inline]
pub fn inject(config: &impl Injector, stage: Stage, function: &str) {
    debug_assert!(config.injected_fault() != Some((stage.name(), function)), "an injected fault");
}
