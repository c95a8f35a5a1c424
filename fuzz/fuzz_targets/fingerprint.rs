#![no_main]

use slowlens_fingerprint::{
    Fingerprinter, Lexer, NameDigits, is_unfinished, mask_passwords, split_statements, tables,
};

libfuzzer_sys::fuzz_target!(|sql: &[u8]| {
    let mut end = 0;
    for token in Lexer::new(sql) {
        assert!(
            !token.text.is_empty()
                && sql[end..token.start].iter().all(|byte| b" \t\n\x0b\x0c\r".contains(byte))
        );
        end = token.end();
    }
    let mut fingerprinter = Fingerprinter::new(NameDigits::Fold);
    let id = fingerprinter.fingerprint(sql).id;
    is_unfinished(fingerprinter.fingerprint_start(sql).text);
    assert_eq!(fingerprinter.fingerprint(sql).id, id);
    assert!(split_statements(sql).is_sorted_by(|a, b| a.end <= b.start));
    tables(&mask_passwords(sql));
});
