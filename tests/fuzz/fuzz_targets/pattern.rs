#![no_main]

libfuzzer_sys::fuzz_target!(|pattern: &str| {
    let parameter = serde_json::json!({"in": "query", "name": "q", "required": true, "schema": {"pattern": pattern}});
    let document = serde_json::json!({"openapi": "3.1.0", "paths": {"/": {"get": {"parameters": [parameter]}}}});
    restest_fuzz::read(document.to_string().as_bytes()).iter().for_each(restest_fuzz::exercise);
});
