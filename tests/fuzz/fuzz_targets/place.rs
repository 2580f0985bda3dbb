#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let api = &restest_fuzz::DEMO;
    let _ = api.operation("PUT /shelves/{shelfId}").map(|put| restest_wire::place::Place::parse(api, put, text));
});
