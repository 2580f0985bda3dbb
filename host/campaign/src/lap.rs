//! The opening lap: every operation once, in an order that lets each use what the earlier ones made.

use std::collections::VecDeque;

use restest_generate::Generator;
use restest_model::Role;

pub struct Stage {
    pub name: &'static str,
    pub operations: VecDeque<usize>,
}

/// Past this depth, stages are not worth waiting for one by one.
const DEEPEST_STAGE: usize = 5;

pub fn stages(generator: &Generator) -> VecDeque<Stage> {
    let order = |operation: usize| {
        let (role, depth) = (generator.role(operation), generator.depth(operation).min(DEEPEST_STAGE));
        // Parents are made first and deleted last.
        (
            role,
            if role == Role::Create {
                depth
            } else if role == Role::Delete {
                DEEPEST_STAGE - depth
            } else {
                0
            },
        )
    };
    let mut operations: Vec<((Role, usize), usize)> =
        generator.callable().into_iter().map(|operation| (order(operation), operation)).collect();
    operations.sort_unstable();
    let stage = |group: &[((Role, usize), usize)]| Stage {
        name: match group[0].0.0 {
            Role::List => "opening lap: lists",
            Role::Create => "opening lap: creations",
            Role::Read => "opening lap: reads",
            Role::Update => "opening lap: updates",
            Role::Delete => "opening lap: deletions",
        },
        operations: group.iter().map(|(_, operation)| *operation).collect(),
    };
    operations.chunk_by(|a, b| a.0 == b.0).map(stage).collect()
}
