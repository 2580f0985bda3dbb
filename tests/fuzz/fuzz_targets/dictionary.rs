#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = restest_fuzz::parsed(bytes).map(|file| restest_plan::Dictionary::read(&file, &restest_fuzz::DEMO));
});
