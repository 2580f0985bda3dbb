//! Toolchains import more than they use, such as HTTP. What the host lacks is linked to functions that trap.
//!
//! wasmtime's `define_unknown_imports_as_traps` also replaces all of WASI, unless the patch versions are the same.

use wasmtime::bail;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, LinkerInstance, ResourceType};

const WASI_PACKAGES: [&str; 6] = ["cli/", "clocks/", "filesystem/", "io/", "random/", "sockets/"];

fn is_in_wasi(import: &str) -> bool {
    import.strip_prefix("wasi:").and_then(|rest| rest.split_once("@0.2.")).is_some_and(|(interface, _)| {
        interface != "clocks/timezone" && WASI_PACKAGES.iter().any(|package| interface.starts_with(package))
    })
}

pub(crate) fn stub_what_is_lacking<T>(linker: &mut Linker<T>, component: &Component) -> wasmtime::Result<()> {
    let (engine, mut resources) = (component.engine(), vec![]);
    for (name, import) in component.component_type().imports(engine) {
        match import.ty {
            ComponentItem::ComponentInstance(instance) if is_in_wasi(name) => {
                resources.extend(instance.exports(engine).filter_map(|(_, export)| match export.ty {
                    ComponentItem::Resource(resource) => Some(resource),
                    _ => None,
                }));
            }
            ComponentItem::ComponentInstance(instance) => {
                let mut stubs = linker.instance(name)?;
                for (member, export) in instance.exports(engine) {
                    stub(&mut stubs, name, member, export.ty, &mut resources)?;
                }
            }
            _ if name == "log" => {}
            item => stub(&mut linker.root(), "the host", name, item, &mut resources)?,
        }
    }
    Ok(())
}

fn stub<T>(
    stubs: &mut LinkerInstance<'_, T>,
    owner: &str,
    name: &str,
    item: ComponentItem,
    resources: &mut Vec<ResourceType>,
) -> wasmtime::Result<()> {
    match item {
        ComponentItem::ComponentFunc(_) => {
            let lacking = format!("it called `{name}` of {owner}, which a plugin isn't given");
            stubs.func_new(name, move |_, _, _, _| bail!("{lacking}"))
        }
        // One that an earlier import brought keeps that import's type.
        ComponentItem::Resource(resource) if !resources.contains(&resource) => {
            resources.push(resource);
            stubs.resource(name, ResourceType::host::<()>(), |_, _| Ok(()))
        }
        _ => Ok(()),
    }
}
