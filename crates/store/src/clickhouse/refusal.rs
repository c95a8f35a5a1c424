//! What a failed statement means, and whether to try it again.

use crate::Error;

const MAX_MESSAGE_CHARS: usize = 300;

/// Old servers give the code only in the body.
pub(super) fn refusal(status: u16, header_code: Option<u32>, body: &str) -> Error {
    let Some(code) = header_code.or_else(|| code(body)) else {
        return match status {
            401 | 403 => Error::Credentials,
            // A load balancer with no server behind it.
            429 | 500.. => Error::Unreachable(format!("HTTP status {status}")),
            _ => Error::NotClickHouse,
        };
    };
    let (hint, is_transient) = match code {
        192..=195 | 516 => return Error::Credentials,
        164 | 291 | 452 | 497 => {
            (Some("use a user who has the rights that docs/reference/clickhouse.md lists"), false)
        }
        60 | 81 => {
            (Some("a table of the store is missing on this or another node of its cluster"), false)
        }
        139 | 225 => (
            Some(
                "without ZooKeeper or Keeper, list every node in the URL: clickhouse://A,B/DATABASE",
            ),
            false,
        ),
        // The statement itself is at fault.
        16 | 36 | 43 | 46 | 47 | 53 | 62 | 115 => (None, false),
        241 => (Some("ask for a shorter period, or raise the user's max_memory_usage"), true),
        158 | 307 | 396 => (Some("ask for less, or raise that limit in the user's profile"), true),
        243 => (Some("the server's disk is full; make room there"), true),
        252 => (Some("let the followers commit less often, with --every"), true),
        // Codes are many and change, and a follower that gives up loses more than one that waits.
        _ => (None, true),
    };
    Error::ClickHouse { message: message(body, code), hint, is_transient }
}

fn code(body: &str) -> Option<u32> {
    let rest = body.trim_start().strip_prefix("Code: ")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn message(body: &str, code: u32) -> String {
    let text = body.split_once("Exception: ").map_or(body, |(_, text)| text);
    let line =
        text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    let line = line.split(", e.what() = ").next().unwrap_or_default();
    let shown: String = line.chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect();
    format!("{shown} (code {code})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_servers_are_understood() {
        for body in [
            "Code: 252, e.displayText() = DB::Exception: Too many parts, e.what() = DB::Exception\n",
            "Code: 252. DB::Exception: Too many parts\n",
        ] {
            let error = refusal(500, None, body);
            assert_eq!(error.to_string(), "ClickHouse reports: Too many parts (code 252)");
            assert!(error.is_transient());
        }
        assert!(matches!(
            refusal(403, None, "Code: 516. DB::Exception: me: Authentication failed"),
            Error::Credentials
        ));
        assert!(refusal(502, None, "<html>").is_transient());
        assert!(matches!(
            refusal(400, None, "Port 9000 is for clickhouse-client program."),
            Error::NotClickHouse
        ));
    }
}
