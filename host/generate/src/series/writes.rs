use std::rc::Rc;

use restest_plugin_api::{Action, Intent, Interaction, Location, Value};
use restest_wire::place::Root;

use super::{Series, Session};
use crate::mutate::{NamedOperator, apply};
use crate::operators::{Survey, built_in};
use crate::parts::Extent;

pub const PUT_TWICE: Series = Series {
    name: "putTwice",
    applies: |family| family.read.is_some() && family.replace.is_some(),
    extent: Extent::Least,
    turns: 1,
    steps: |s| Box::pin(put_twice(s)),
};

pub const CREATE_TWICE: Series = Series {
    name: "createTwice",
    applies: |_| true,
    extent: Extent::Least,
    turns: 1,
    steps: |s| Box::pin(create_twice(s)),
};

pub const REFUSED_WRITE: Series = Series {
    name: "refusedWrite",
    applies: |family| family.read.is_some() && family.update().is_some(),
    extent: Extent::Least,
    turns: 2,
    steps: |s| Box::pin(refused_write(s)),
};

async fn put_twice(session: &mut Session) -> Option<()> {
    let (read, replacement) = (session.reading()?, session.build_update(session.family.replace?, Extent::Generous)?);
    session.need(&replacement, "update").await?;
    session.need(&read, "read").await?;
    session.need(&read, "read").await?;
    session.need(&replacement, "update").await?;
    session.need(&read, "read").await.map(drop)
}

async fn create_twice(session: &mut Session) -> Option<()> {
    session.send(session.creation.case.clone(), "create").await.map(drop)
}

async fn refused_write(session: &mut Session) -> Option<()> {
    const BREAKERS: [&str; 4] = ["wrongType", "outsideABound", "breakAnEnumeration", "breakAPattern"];
    let updates: Vec<usize> = session.family.patch.into_iter().chain(session.family.replace).collect();
    let position = *session.random().pick(&updates)?;
    let (read, builder) = (session.reading()?, session.builder.clone());
    let operation = &builder.api.operations[position];
    let mut valid = Interaction::default();
    valid.case = session.build_update(position, Extent::Generous)?;

    let mut broken = vec![];
    for (name, operator) in
        built_in(&Rc::new(Survey { builder: builder.clone() })).filter(|(name, _)| BREAKERS.contains(name))
    {
        let mut named = NamedOperator { name: name.into(), is_plugin: false, operator };
        let edits = named.operator.mutate(&valid.case, session.random())?;
        let in_body = |place: &str| Root::of(operation, place).is_some_and(|root| root.location == Location::Body);
        let usable = edits
            .into_iter()
            .filter(|edit| !edit.harmless && in_body(&edit.place) && edit.action != Action::Set(Value::Null));
        broken.extend(usable.filter_map(|edit| apply(&builder, operation, &valid, &named, edit, false)));
    }
    let mut update = session.random().pick(&broken)?.clone();
    // No accepted request stands beside this one, so its acceptance could not be confirmed.
    update.intent = Intent::Unknown;
    update.change.as_mut()?.of = None;
    session.need(&read, "read").await?;
    session.need(&read, "read").await?;
    session.send(update, "update").await.filter(|answer| matches!(answer.status(), Some(400..=499)))?;
    session.need(&read, "read").await.map(drop)
}
