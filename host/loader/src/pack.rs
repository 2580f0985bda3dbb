//! Component files: made from a core module if need be, and able to carry a name and a config of their own.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Parser, Payload};

const SECTION: &str = "restest-pack";

#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    pub name: String,
    pub config: Value,
}

/// `cargo build` gives a core module, which is wrapped here so that an author needs no other tool.
pub(crate) fn as_component(bytes: Vec<u8>) -> Result<Vec<u8>, String> {
    if !Parser::is_core_wasm(&bytes) {
        return if Parser::is_component(&bytes) { Ok(bytes) } else { Err("it is not WebAssembly".into()) };
    }
    // wit-component takes a module's sections on trust, and panics on one that is cut short.
    if let Some(Err(error)) = Parser::new(0).parse_all(&bytes).find(Result::is_err) {
        return Err(format!("it is damaged or incomplete ({error}); build or copy it again"));
    }
    let wrap = || wit_component::ComponentEncoder::default().validate(true).module(&bytes)?.encode();
    wrap().map_err(|error| format!("it is a core module that can't be made into a component; build it for wasm32-unknown-unknown with an SDK ({error:#})"))
}

/// What the latest `pack` put into a component.
pub(crate) fn packed(component: &[u8]) -> Result<Option<Packed>, String> {
    let sections = Parser::new(0).parse_all(component).map_while(Result::ok);
    let ours = sections.filter_map(|payload| match payload {
        Payload::CustomSection(section) if section.name() == SECTION => Some(section.data()),
        _ => None,
    });
    ours.last()
        .map(serde_json::from_slice)
        .transpose()
        .map_err(|error| format!("its packed config is damaged: {error}"))
}

/// A component that has this name, and this config unless it is given another.
pub fn pack(wasm: Vec<u8>, name: &str, config: Value) -> Result<Vec<u8>, String> {
    let mut component = as_component(wasm)?;
    let data = serde_json::to_vec(&Packed { name: name.into(), config }).map_err(|error| error.to_string())?;
    CustomSection { name: SECTION.into(), data: data.into() }.append_to_component(&mut component);
    Ok(component)
}
