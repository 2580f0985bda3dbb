use std::rc::Rc;
use std::sync::Arc;

use restest_plugin_api::{Case, Interaction, Location, Origin, Purpose, Random, SeriesStep, Value};

use super::{Family, Series};
use crate::build::{Builder, Order};
use crate::memory::identifier_in;
use crate::parts::Extent;
use crate::rng::Stream;
use crate::script::{Port, Step};
use crate::sources::Recipe;

/// One series under way.
pub struct Session {
    pub builder: Rc<Builder>,
    pub family: Family,
    pub creation: Arc<Interaction>,
    /// Whether the subject's identifier is beyond doubt, so that a 404 to it means something.
    pub is_sure: bool,
    recipe: Rc<Recipe>,
    port: Port,
    stream: Stream,
    mark: SeriesStep,
    path: Vec<(Value, Origin)>,
}

impl Session {
    pub async fn run(
        series: &Series,
        id: u64,
        builder: Rc<Builder>,
        recipe: Rc<Recipe>,
        family: Family,
        stream: Stream,
        port: Port,
    ) -> Option<()> {
        let mut mark = SeriesStep::default();
        (mark.kind, mark.id) = (series.name.into(), id);
        let mut session = Self {
            builder,
            family,
            creation: Arc::default(),
            is_sure: false,
            recipe,
            port,
            stream,
            mark,
            path: vec![],
        };
        let case = session.build(session.family.creation, series.extent)?;
        // A 202 is not a finished creation.
        session.creation =
            session.send(case, "create").await.filter(|made| made.accepted() && made.status() != Some(202))?;
        let (api, made) = (&session.builder.api, &session.creation);
        let sent = made.case.parameters.iter().filter(|p| p.location == Location::Path);
        let origin = |name: &str| made.case.origins.get(name).cloned().unwrap_or_default();
        session.path = sent.map(|p| (p.value.clone(), origin(&p.name))).collect();
        if let Some((identifier, is_sure)) =
            session.family.item().and_then(|item| identifier_in(api, &api.operations[item], made))
        {
            session.path.push((identifier, Origin::new("observed", Some(made.id))));
            session.is_sure = is_sure;
        } else if series.name != super::writes::CREATE_TWICE.name {
            return None;
        }
        (series.steps)(&mut session).await
    }

    pub fn random(&mut self) -> &mut dyn Random {
        &mut self.stream
    }

    /// A request about the subject.
    pub fn build(&mut self, operation: usize, extent: Extent) -> Option<Case> {
        self.builder.build(Order { operation, recipe: &self.recipe, extent, path: &self.path }, &mut self.stream).ok()
    }

    /// A write to the subject that doesn't also give it another identifier.
    pub fn build_update(&mut self, operation: usize, extent: Extent) -> Option<Case> {
        let mut case = self.build(operation, extent)?;
        let gap = case.parameters.iter().rfind(|p| p.location == Location::Path)?.clone();
        let parts = crate::words::words(&gap.name);
        case.parameters.retain(|p| {
            self.builder.api.operations[operation].parameter(p.location, &p.name).is_some_and(|p| p.required)
        });
        for (name, value) in case.body.as_mut().and_then(|body| body.value.as_object_mut()).into_iter().flatten() {
            let name = crate::words::key(name);
            if (name == parts.concat() || parts.last() == Some(&name)) && value.is_string() == gap.value.is_string() {
                *value = gap.value.clone();
            }
        }
        Some(case)
    }

    pub async fn send(&mut self, case: Case, role: &str) -> Option<Arc<Interaction>> {
        self.send_after(0, case, role).await
    }

    pub async fn send_after(&mut self, pause_seconds: u32, mut case: Case, role: &str) -> Option<Arc<Interaction>> {
        self.mark.step += 1;
        (self.mark.role, self.mark.pause_seconds) = (role.into(), pause_seconds);
        case.series = Some(self.mark.clone());
        let answer = self.port.send(Step { case, purpose: Purpose::Series, trial: None }).await?;
        answer.interaction.response.is_some().then_some(answer.interaction)
    }

    /// Sends an operation's plainest request about the subject.
    pub async fn call(&mut self, operation: usize, role: &str) -> Option<Arc<Interaction>> {
        let case = self.build(operation, Extent::Least)?;
        self.send(case, role).await
    }

    /// The plain read, the same every time so that its replies can be compared.
    pub fn reading(&mut self) -> Option<Case> {
        self.build(self.family.read?, Extent::Likeliest)
    }

    /// Sends a step that must be accepted for the series to go on.
    pub async fn need(&mut self, case: &Case, role: &str) -> Option<Arc<Interaction>> {
        self.send(case.clone(), role).await.filter(|answer| answer.accepted() && answer.status() != Some(202))
    }
}
