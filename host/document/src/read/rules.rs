//! Reads `x-dependencies`. It comes last, since a rule may name a member of the body.

use restest_text::nearest;

use super::Reader;
use crate::node::Node;
use crate::rules::parse::{parse, split};
use crate::rules::{Input, KEYWORD, Rules};
use crate::{Operation, schema::Schemas};

const MOST_RULES: usize = 64;
const MOST_INPUTS: usize = 64;

/// All that a rule may name.
fn inputs(schemas: &Schemas, operation: &Operation) -> Vec<(String, Input)> {
    let parameter = |one: &crate::Param| {
        (one.name.clone(), Input { place: one.place.clone(), schema: one.schema, required: one.required })
    };
    let mut inputs: Vec<_> = operation.parameters.iter().map(parameter).collect();
    if let Some(body) = &operation.body {
        let schema = body.media[0].schema;
        let is_required =
            |name: &String| schemas.parts(schema, false).iter().any(|part| schemas[*part].required.contains(name));
        for (name, member) in schemas.parts(schema, true).iter().flat_map(|part| &schemas[*part].properties) {
            let input =
                Input { place: format!("body.{name}"), schema: *member, required: body.required && is_required(name) };
            inputs.extend([(name.clone(), input.clone()), (input.place.clone(), input)]);
        }
        inputs.push(("body".into(), Input { place: "body".into(), schema, required: body.required }));
    }
    inputs
}

impl<'a> Reader<'a> {
    pub(super) fn rules(&mut self, operation: &Operation, node: &Node<'a>) -> Rules {
        let (named, mut rules) = (inputs(&self.schemas, operation), Rules::default());
        let listed = node.elements(KEYWORD);
        for entry in if listed.is_empty() { Vec::from_iter(node.get(KEYWORD)) } else { listed } {
            let Some(text) = entry.value.as_str() else {
                self.note(&entry, "a rule is text, such as `OnlyOne(id, name);`; this one is left out");
                continue;
            };
            for text in split(text) {
                let known = rules.inputs.len();
                if let Err(why) = self.add_rule(&mut rules, text, &named) {
                    rules.inputs.truncate(known);
                    self.note(&entry, format!("the rule `{}` is left out: {why}", restest_text::shortened(text, 120)));
                }
            }
        }
        rules
    }

    fn add_rule(&self, rules: &mut Rules, text: &str, named: &[(String, Input)]) -> Result<(), String> {
        let rule = parse(text, &mut |name| {
            let near = || {
                nearest(name, named.iter().map(|(name, _)| name.as_str()))
                    .map(|near| format!("; the nearest is `{near}`"))
            };
            let found = named.iter().find(|(known, _)| known == name);
            let (_, input) =
                found.ok_or_else(|| format!("the operation has no `{name}`{}", near().unwrap_or_default()))?;
            Ok(rules.inputs.iter().position(|known| known.place == input.place).unwrap_or_else(|| {
                rules.inputs.push(input.clone());
                rules.inputs.len() - 1
            }))
        })?;
        if rules.all.len() == MOST_RULES || rules.inputs.len() > MOST_INPUTS {
            return Err(format!("an operation may have {MOST_RULES} rules, about {MOST_INPUTS} inputs"));
        }
        rules.all.push(rule);
        if !rules.can_be_met(&self.schemas) {
            rules.all.pop();
            return Err("no request meets it together with the schemas and the rules before it".into());
        }
        Ok(())
    }
}
