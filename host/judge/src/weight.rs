//! How much memory an interaction takes. A reply keeps its parse, which can be fifty times its size.

use std::sync::Arc;

use restest_plugin_api::{Content, Interaction};

const BYTES_PER_INTERACTION: usize = 2_000;
const BYTES_PER_VALUE: usize = 120;
const HEAVY: usize = 512 << 10;

fn parsed(body: &Content) -> usize {
    // Counted a byte wide, which compiles to vector instructions.
    let starts = |part: &[u8]| part.iter().map(|byte| u8::from(matches!(byte, b',' | b'[' | b'{'))).sum::<u8>();
    let text = body.text.as_deref().unwrap_or_default().as_bytes();
    2 * body.len() + BYTES_PER_VALUE * text.chunks(128).map(|part| usize::from(starts(part))).sum::<usize>()
}

/// Roughly, in bytes, once its reply is parsed.
pub fn weight(interaction: &Interaction) -> usize {
    BYTES_PER_INTERACTION
        + interaction.request.body.as_ref().map_or(0, parsed)
        + interaction.response.as_ref().map_or(0, |response| parsed(&response.body))
}

pub(crate) fn has_heavy_reply(interaction: &Interaction) -> bool {
    interaction.response.as_ref().is_some_and(|response| parsed(&response.body) > HEAVY)
}

/// The interaction, or a copy if its reply is heavy: the parse then goes with the copy, whoever keeps the original.
pub fn to_read_once(interaction: &Arc<Interaction>) -> Arc<Interaction> {
    if has_heavy_reply(interaction) { Interaction::clone(interaction).into() } else { interaction.clone() }
}

#[cfg(test)]
mod tests {
    use restest_plugin_api::Response;

    use super::*;

    fn replying(text: String) -> Arc<Interaction> {
        let mut interaction = Interaction::default();
        interaction.response = Some(Response::new(200, vec![], Content::new(text)));
        interaction.into()
    }

    #[test]
    fn many_small_values_weigh_more_than_a_long_one_and_are_read_from_a_copy() {
        let (dense, plain) = (replying(format!("[{}0]", "0,".repeat(9_999))), replying("x".repeat(20_001)));
        assert_eq!((weight(&dense), weight(&plain)), (1_242_002, 42_002));
        assert!(!Arc::ptr_eq(&to_read_once(&dense), &dense));
        assert!(Arc::ptr_eq(&to_read_once(&plain), &plain));
    }
}
