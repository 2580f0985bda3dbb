use restest_plugin_api::{Location, Parameter};

use super::{Series, Session};
use crate::memory::location_path;
use crate::parts::Extent;

const SECONDS_TO_SETTLE: u32 = 2;
const MOST_PROBES: usize = 4;

pub const READ_BACK: Series = Series {
    name: "readBack",
    applies: |family| family.read.is_some(),
    extent: Extent::Usual,
    turns: 6,
    steps: |s| Box::pin(read_back(s)),
};

pub const SAFE_GET: Series = Series {
    name: "safeGet",
    applies: |family| family.read.is_some(),
    extent: Extent::Least,
    turns: 1,
    steps: |s| Box::pin(safe_get(s)),
};

async fn read_back(session: &mut Session) -> Option<()> {
    let read = session.reading()?;
    let mut found = session.send(read.clone(), "read").await?;
    if found.status() == Some(404) && session.is_sure {
        found = session.send_after(SECONDS_TO_SETTLE, read.clone(), "reread").await?;
    }
    found.accepted().then_some(())?;
    let creation = session.creation.clone();
    if let Some(address) = location_path(&creation).filter(|address| {
        creation.status() == Some(201)
            && !address.contains(restest_plugin_api::HIDDEN)
            && *address != found.request.path()
    }) {
        let mut located = read.clone();
        located.address = Some(address.into());
        session.send(located, "location").await?;
    }
    let update = session.build_update(session.family.update()?, Extent::Generous)?;
    session.need(&update, "update").await?;
    session.need(&read, "read").await.map(drop)
}

async fn safe_get(session: &mut Session) -> Option<()> {
    let (read, position) = (session.reading()?, session.family.read?);
    let mut probes = vec![];
    // One optional parameter at a time, so that a change can be put down to it.
    for _ in 0..MOST_PROBES {
        let Some(full) = session.build(position, Extent::Generous) else { continue };
        let is_new = |p: &&Parameter| p.location != Location::Path && read.parameter(p.location, &p.name).is_none();
        for parameter in full.parameters.iter().filter(is_new) {
            let mut probe = read.clone();
            probe.parameters.push(parameter.clone());
            if probes.iter().all(|known: &restest_plugin_api::Case| known.parameters != probe.parameters) {
                probes.push(probe);
            }
        }
    }
    let mut beneath = session.family.reads_beneath.clone();
    session.random().shuffle(&mut beneath);
    session.random().shuffle(&mut probes);
    probes.truncate(MOST_PROBES);
    probes
        .extend(beneath.into_iter().take(MOST_PROBES).filter_map(|operation| session.build(operation, Extent::Least)));
    session.need(&read, "read").await?;
    session.need(&read, "read").await?;
    for probe in probes {
        session.send(probe, "probe").await?;
        session.need(&read, "read").await?;
    }
    Some(())
}
