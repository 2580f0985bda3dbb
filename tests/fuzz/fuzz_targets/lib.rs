//! What the fuzz targets share.

use std::sync::{Arc, LazyLock};

use restest_document::Api;
use restest_generate::{Generator, Lane, Setup, Stream};
use restest_plan::Plan;
use restest_text::{Parsed, RepeatedKeys};

pub static DEMO: LazyLock<Arc<Api>> =
    LazyLock::new(|| read(include_bytes!("../../../host/demo/openapi.json")).unwrap());
static PLAN: LazyLock<Plan> = LazyLock::new(|| Plan::read(&Plan::default_file(), &[]).unwrap());

pub fn parsed(bytes: &[u8]) -> Option<Parsed> {
    Parsed::new("fuzzed", bytes.into(), RepeatedKeys::LastWins).ok()
}

pub fn read(bytes: &[u8]) -> Option<Arc<Api>> {
    let url = "file:///fuzzed".parse().ok()?;
    restest_document::read(parsed(bytes)?, url, &mut |_| Err("none".into())).ok().map(Arc::new)
}

/// Builds and encodes a request of every strategy for every operation.
pub fn exercise(api: &Arc<Api>) {
    let mut generator = Generator::new(Setup::bare(api.clone(), &PLAN, &Vec::from_iter(0..api.operations.len())));
    for operation in generator.testable.clone() {
        for strategy in 0..PLAN.strategies.len() {
            if let Ok(case) = generator.sample(strategy, operation, &mut Stream::new(0, Lane::Ordinary, 0)) {
                let _ = restest_wire::encode(api, &Default::default(), &case);
            }
        }
    }
}
