use super::{Series, Session};
use crate::parts::Extent;

pub const READ_AFTER_DELETE: Series = Series {
    name: "readAfterDelete",
    applies: |family| family.read.is_some() && family.delete.is_some(),
    extent: Extent::Least,
    turns: 1,
    steps: |s| Box::pin(read_after_delete(s)),
};

pub const DELETE_TWICE: Series = Series {
    name: "deleteTwice",
    applies: |family| family.delete.is_some(),
    extent: Extent::Least,
    turns: 1,
    steps: |s| Box::pin(delete_twice(s)),
};

pub const WRITE_UNDER_DELETED: Series = Series {
    name: "writeUnderDeleted",
    applies: |family| {
        family.read.is_some()
            && family.delete.is_some()
            && (family.patch.is_some() || !family.writes_beneath.is_empty())
    },
    extent: Extent::Least,
    turns: 2,
    steps: |s| Box::pin(write_under_deleted(s)),
};

async fn delete(session: &mut Session) -> Option<()> {
    let case = session.build(session.family.delete?, Extent::Likeliest)?;
    session.need(&case, "delete").await.map(drop)
}

async fn read_after_delete(session: &mut Session) -> Option<()> {
    let read = session.reading()?;
    session.need(&read, "read").await?;
    session.need(&read, "read").await?;
    delete(session).await?;
    session.send(read, "read").await?;
    let beneath = session.family.reads_beneath.clone();
    let operation = *session.random().pick(&beneath)?;
    session.call(operation, "probe").await.map(drop)
}

async fn delete_twice(session: &mut Session) -> Option<()> {
    delete(session).await?;
    delete(session).await
}

async fn write_under_deleted(session: &mut Session) -> Option<()> {
    // PUT to the subject's own address is left out: it may rightly create it again.
    let writes: Vec<usize> = session.family.writes_beneath.iter().copied().chain(session.family.patch).collect();
    let operation = *session.random().pick(&writes)?;
    let read = session.reading()?;
    session.need(&read, "read").await?;
    delete(session).await?;
    // A soft-deleted thing is still there to be written to.
    session.send(read, "read").await.filter(|read| matches!(read.status(), Some(404 | 410)))?;
    session.call(operation, "write").await.map(drop)
}
