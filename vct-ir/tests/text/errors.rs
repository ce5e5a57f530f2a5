//! Each file of `fixtures/text/errors` gives exactly the errors listed beside it.

use std::fs;

use vct_fixtures::paths::{files_in, fixture};

use crate::{assert_file_holds, errors_of};

#[test]
fn each_mistake_gives_one_located_message() {
    for path in files_in(&fixture("text/errors"), "vct").unwrap() {
        assert_file_holds(&path.with_extension("errors"), &errors_of(fs::read(&path).unwrap()));
    }
}
