#![no_main]

use slowlens_pipeline::LogFormat;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| slowlens_fuzz::check(bytes, Some(LogFormat::Slow)));
