//! The lending library, whose faults answer 200, or lie deep.

mod lists;
mod loans;
mod writes;

use crate::shop::{Call, Reply, Shop};

impl Shop {
    pub fn library(&mut self, operation: &str, call: &Call) -> Reply {
        let reply = self.list(operation, call).or_else(|| self.loan(operation, call));
        reply.unwrap_or_else(|| self.write(operation, call))
    }
}
