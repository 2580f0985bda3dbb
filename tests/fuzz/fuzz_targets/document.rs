#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    restest_fuzz::read(bytes).iter().for_each(restest_fuzz::exercise);
});
