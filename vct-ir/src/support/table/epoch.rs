//! Guards that make it impossible to read an analysis of something that has since changed.

/// A version of something that changes. Every change must call [`Epoch::bump`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Epoch(u64);

impl Epoch {
    #[inline]
    pub fn bump(&mut self) {
        self.0 += 1;
    }
}

/// A result that can only be reached by naming the current epoch of what it describes.
pub struct Guarded<T> {
    value: T,
    computed_at: Option<Epoch>,
}

impl<T> Guarded<T> {
    /// Holds `storage` for reuse. It counts as stale.
    pub fn new(storage: T) -> Self {
        Guarded { value: storage, computed_at: None }
    }

    /// The result, if it is up to date.
    pub fn peek(&self, now: Epoch) -> Option<&T> {
        (self.computed_at == Some(now)).then_some(&self.value)
    }

    /// Returns the result, first bringing it up to date with `compute` if it was made at another epoch.
    #[inline]
    pub fn get(&mut self, now: Epoch, compute: impl FnOnce(&mut T)) -> &T {
        if self.computed_at != Some(now) {
            self.computed_at = None;
            compute(&mut self.value);
            self.computed_at = Some(now);
        }
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_recomputed_exactly_when_the_epoch_moves() {
        let (mut epoch, mut runs) = (Epoch::default(), Guarded::new(0));
        assert_eq!(*runs.get(epoch, |runs| *runs += 1), 1);
        assert_eq!(*runs.get(epoch, |runs| *runs += 1), 1);
        epoch.bump();
        assert_eq!(*runs.get(epoch, |runs| *runs += 1), 2);
    }
}
