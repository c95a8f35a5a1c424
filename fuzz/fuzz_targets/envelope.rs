#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| slowlens_fuzz::check(bytes, None));
