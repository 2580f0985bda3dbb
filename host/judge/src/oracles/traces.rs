use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use restest_plugin_api::{Expectation, Finding, Interaction, Operand, Oracle, Unjudged};

use crate::kinds::STACK_TRACE_LEAKED;

/// A frame of each, as plain text or inside a JSON string.
const FRAMES: [(&str, &str); 8] = [
    ("Python", r#"File \\?"[^"]+\.py\\?", line [0-9]+"#),
    ("JVM", r"at [\w$.]+\.[\w$<>]+\([\w$]+\.(java|kt|scala|groovy):[0-9]+\)"),
    ("JavaScript", r"at ([^()\n]{1,100} \()?(/|file:|node:|[A-Z]:)[^ ()\n]+:[0-9]+:[0-9]+"),
    ("Go", r"goroutine [0-9]+ \[|\.go:[0-9]+ \+0x"),
    (".NET", r"at [\w.`<>]+\([^()\n]*\) in [^\n]{1,200}:line [0-9]+"),
    ("Ruby", r"\.rb:[0-9]+:in [`']"),
    ("PHP", r"#[0-9]+ [^ \n]+\.php\([0-9]+\)"),
    ("Rust", r"panicked at [^ \n]+\.rs:[0-9]+"),
];

pub struct StackTraces;

impl Oracle for StackTraces {
    fn judge(&mut self, interaction: &Interaction) -> Result<Vec<Finding>, Unjudged> {
        static SET: LazyLock<RegexSet> = LazyLock::new(|| {
            RegexSet::new(FRAMES.map(|(_, frame)| frame.replace(r"\w", "0-9A-Za-z_"))).expect("fixed patterns")
        });
        // A success may rightly hold a trace: logs and job results do.
        let text = interaction
            .response
            .as_ref()
            .filter(|response| response.status >= 400)
            .and_then(|response| response.body.text.as_deref());
        let Some(text) = text.filter(|text| SET.is_match(text)) else { return Ok(vec![]) };
        static EACH: LazyLock<Vec<Regex>> =
            LazyLock::new(|| SET.patterns().iter().map(|one| Regex::new(one).expect("a fixed pattern")).collect());
        let finding = |((language, _), pattern): (&(&str, &str), &Regex)| {
            // Line numbers change with any edit, so a test looks for what comes before them.
            let frame = pattern.find(text)?.as_str().trim_end_matches(|c: char| !c.is_ascii_alphabetic() || c == 'x');
            let fixed = Expectation::Lacks { text: Operand::Literal { value: frame.into() } };
            Some(STACK_TRACE_LEAKED.finding(format!("the reply holds a {language} stack trace"), "").expecting([fixed]))
        };
        Ok(Vec::from_iter(FRAMES.iter().zip(&*EACH).find_map(finding)))
    }
}
