//! The built-in operators. Each proposes changes; the mutator checks their intent against the bytes to be sent.

mod body;
mod credentials;
mod limits;
mod presence;
mod sites;
mod values;

use std::rc::Rc;

use restest_document::Operation;
use restest_plugin_api::{Case, Edit, Operator, Random};

pub use sites::{Site, Survey};

enum Rule {
    /// Applied at every place.
    Place(fn(&Site<'_>, &mut dyn Random) -> Vec<Edit>),
    Whole(fn(&Operation, &Case) -> Vec<Edit>),
    /// A schema's dependencies at every place, and the operation's own rules.
    Dependencies,
}

const OPERATORS: [(&str, Rule); 22] = [
    ("dropRequired", Rule::Place(presence::drop_required)),
    ("wrongLocation", Rule::Place(presence::wrong_location)),
    ("sendNull", Rule::Place(presence::send_null)),
    ("sendEmpty", Rule::Place(presence::send_empty)),
    ("breakADependency", Rule::Dependencies),
    ("emptyWhereAllowed", Rule::Place(presence::empty_where_allowed)),
    ("wrongType", Rule::Place(values::wrong_type)),
    ("breakAnEnumeration", Rule::Place(values::break_an_enumeration)),
    ("breakAPattern", Rule::Place(values::break_a_pattern)),
    ("breakAFormat", Rule::Place(values::break_a_format)),
    ("awkwardValue", Rule::Place(values::awkward)),
    ("outsideABound", Rule::Place(limits::outside_a_bound)),
    ("atABound", Rule::Place(limits::at_a_bound)),
    ("oversize", Rule::Place(limits::oversize)),
    ("oversizeWhereAllowed", Rule::Place(limits::oversize_where_allowed)),
    ("beyondItsWidth", Rule::Place(limits::beyond_its_width)),
    ("wrongRoot", Rule::Place(body::wrong_root)),
    ("emptyBody", Rule::Whole(body::empty_body)),
    ("notJson", Rule::Whole(body::not_json)),
    ("wrongContentType", Rule::Whole(body::wrong_content_type)),
    ("dropCredentials", Rule::Whole(credentials::drop_credentials)),
    ("wrongCredentials", Rule::Whole(credentials::wrong_credentials)),
];

pub fn operator_names() -> impl Iterator<Item = &'static str> {
    OPERATORS.iter().map(|(name, _)| *name)
}

struct BuiltIn {
    rule: Rule,
    survey: Rc<Survey>,
}

pub fn built_in(survey: &Rc<Survey>) -> impl Iterator<Item = (&'static str, Box<dyn Operator>)> {
    OPERATORS
        .into_iter()
        .map(|(name, rule)| (name, Box::new(BuiltIn { rule, survey: survey.clone() }) as Box<dyn Operator>))
}

impl Operator for BuiltIn {
    fn mutate(&mut self, case: &Case, random: &mut dyn Random) -> Option<Vec<Edit>> {
        let mut edits = vec![];
        match self.rule {
            Rule::Place(rule) => self.survey.visit(case, &mut |site| edits.extend(rule(site, random))),
            Rule::Dependencies => {
                self.survey.visit(case, &mut |site| edits.extend(presence::break_a_dependency(site, random)));
                edits.extend(crate::rules::breaking_edits(&self.survey.builder.shapes, case, random));
            }
            Rule::Whole(rule) => {
                edits.extend(self.survey.builder.api.operation(&case.operation).into_iter().flat_map(|o| rule(o, case)))
            }
        }
        Some(edits)
    }
}
