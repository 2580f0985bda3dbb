use restest_plugin_api::{Case, Credentials};

use super::{Series, Session};
use crate::parts::Extent;

pub const OTHER_USER: Series = Series {
    name: "otherUser",
    applies: |family| family.read.is_some() && family.has_other_user,
    extent: Extent::Least,
    turns: 1,
    steps: |s| Box::pin(other_user(s)),
};

fn sent_with(credentials: Credentials, mut case: Case) -> Case {
    case.credentials = credentials;
    case
}

/// A 2xx alone proves nothing, since each user may have ids of their own, so the owner reads after every write.
async fn other_user(session: &mut Session) -> Option<()> {
    let read = session.reading()?;
    let is_public = !session.builder.api.operations[session.family.read?].requires_credentials()
        && session.send(sent_with(Credentials::None, read.clone()), "anonymous-read").await?.accepted();
    session.need(&read, "read").await?;
    session.need(&read, "read").await?;
    if !is_public {
        session.send(sent_with(Credentials::OtherUser, read.clone()), "other-read").await?;
    }
    if let Some(update) = session.family.update().and_then(|update| session.build_update(update, Extent::Generous)) {
        session.send(sent_with(Credentials::OtherUser, update), "other-update").await?;
        session.need(&read, "read").await?;
    }
    let deletion = session.build(session.family.delete?, Extent::Likeliest)?;
    session.send(sent_with(Credentials::OtherUser, deletion), "other-delete").await?;
    session.send(read, "read").await.map(drop)
}
