//! A bulk update has `SET c = CASE WHEN ... THEN ...` with an arm for each row. As in an IN list, an
//! arm that repeats the one before it is dropped.

#[derive(Default)]
pub(crate) struct CaseArms {
    in_assignments: bool,
    /// Innermost last. `None` for a CASE that is not what a column is set to.
    open: Vec<Option<ArmStarts>>,
}

/// Offsets in the fingerprint. Both are zero before the first arm.
#[derive(Default)]
struct ArmStarts {
    previous: usize,
    current: usize,
}

impl CaseArms {
    pub(crate) fn clear(&mut self) {
        self.in_assignments = false;
        self.open.clear();
    }

    /// Takes each word of an UPDATE before it is added to `text`. `depth` counts open brackets.
    pub(crate) fn word(&mut self, word: &[u8], depth: usize, text: &mut Vec<u8>) {
        let is = |keyword: &[u8]| word.eq_ignore_ascii_case(keyword);
        if text.ends_with(b".") {
            return;
        }
        if is(b"case") {
            let is_assigned = self.in_assignments
                && self.open.is_empty()
                && matches!(
                    (depth, &text[..]),
                    (0, [.., b' ', b'=', b' ']) | (1, [.., b'=', b' ', b'('])
                );
            self.open.push(is_assigned.then(ArmStarts::default));
        } else if is(b"when") || is(b"else") || is(b"end") {
            if let Some(Some(arms)) = self.open.last_mut() {
                if arms.previous > 0
                    && text.get(arms.previous..arms.current) == text.get(arms.current..)
                {
                    text.truncate(arms.current);
                } else {
                    (arms.previous, arms.current) = (arms.current, text.len());
                }
            }
            if is(b"end") {
                self.open.pop();
            }
        } else if depth == 0 && (is(b"set") || is(b"where") || is(b"order")) {
            self.in_assignments = is(b"set") && text.starts_with(b"update ");
        }
    }
}
