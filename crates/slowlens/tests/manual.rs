//! The manual stays true: its commands run, they print what it shows, and its links lead somewhere.
//!
//! Each page's `sh` blocks run in order, in a folder that has the demo's `slow.log` and
//! `schema.sql`. A `text` block right after one is its output, where `...` stands for left-out lines.

#![cfg(unix)]

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Folder, root, succeed};
use regex::Regex;
use walkdir::WalkDir;

/// A command with one of these needs a server, does not end, or writes outside its folder.
const CANNOT_RUN: [&str; 9] =
    ["--dsn", "--defaults-file", "clickhouse:", "h=db", " serve", "--follow", "$", "~", " /"];
const PROGRAMS: [&str; 4] = ["slowlens", "cat", "gzip", "head"];

struct Block {
    language: String,
    lines: Vec<String>,
    /// No prose stands between it and the block before.
    is_adjacent: bool,
}

/// The fenced blocks of a page, and the prose around them.
fn split(page: &Path) -> (Vec<Block>, String) {
    let (mut blocks, mut prose, mut is_adjacent) = (Vec::new(), String::new(), false);
    let text = fs::read_to_string(page).unwrap();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some(language) = line.trim_start().strip_prefix("```") {
            let inside = lines.by_ref().take_while(|line| line.trim() != "```");
            let lines = inside.map(str::to_owned).collect();
            blocks.push(Block { language: language.to_owned(), lines, is_adjacent });
            is_adjacent = true;
        } else {
            is_adjacent &= line.is_empty();
            prose.extend([line, "\n"]);
        }
    }
    (blocks, prose)
}

/// Without comments, and with continued lines joined.
fn commands(block: &Block) -> Vec<String> {
    let script = block.lines.join("\n").replace("\\\n", "");
    let commands = script.lines().map(|line| line.split(" #").next().unwrap().trim().to_owned());
    commands.filter(|command| !command.is_empty() && !command.starts_with('#')).collect()
}

fn can_run(command: &str) -> bool {
    let is_known = |part: &str| PROGRAMS.contains(&part.split_whitespace().next().unwrap_or(""));
    command.split(" | ").all(is_known) && !CANNOT_RUN.iter().any(|word| command.contains(word))
}

fn markdown_under(folder: &Path) -> Vec<PathBuf> {
    let is_ours = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !["target", "node_modules", ".git"].contains(&&*name)
    };
    let files = WalkDir::new(folder).into_iter().filter_entry(is_ours);
    let files = files.map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn teaching_pages() -> Vec<PathBuf> {
    [vec![root().join("README.md")], markdown_under(&root().join("docs/guide"))].concat()
}

/// Gives what it printed. A gate that trips has done its job.
fn shell(command: &str, folder: &Folder) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_slowlens")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-o", "pipefail", "-c", &format!("exec 2>&1; {command}")]);
    bash.current_dir(folder.path("")).env_clear().env("PATH", path).env("TZ", "UTC");
    let ran = bash.output().unwrap();
    let said = String::from_utf8(ran.stdout).unwrap();
    let has_tripped = ran.status.code() == Some(3) && command.contains("--fail-on");
    assert!(ran.status.success() || has_tripped, "{command}\n{said}");
    said
}

fn assert_shows(printed: &str, shown: &[String], page: &Path) {
    let printed = format!("\n{}\n", Vec::from_iter(printed.lines().map(str::trim_end)).join("\n"));
    let mut rest = printed.as_str();
    for stretch in shown.split(|line| line.trim() == "...") {
        let stretch = format!("\n{}\n", stretch.join("\n").trim_matches('\n'));
        if stretch.trim().is_empty() {
            continue;
        }
        let Some(at) = rest.find(&stretch) else {
            panic!("{} shows:{stretch}\nbut the command prints:{printed}", page.display());
        };
        rest = &rest[at + stretch.len() - 1..];
    }
}

/// Gives the number of outputs that it compared.
fn follow(page: &Path) -> usize {
    let folder = Folder::new();
    std::os::unix::fs::symlink(root().join("fixtures"), folder.path("fixtures")).unwrap();
    for name in ["slow.log", "schema.sql"] {
        fs::copy(root().join("fixtures/demo").join(name), folder.path(name)).unwrap();
    }
    let (blocks, mut compared) = (split(page).0, 0);
    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.language == "sh") {
        let mut commands = commands(block);
        let is_whole = commands.iter().all(|it| can_run(it) || !it.contains("slowlens "));
        // Another program would read a file that a skipped command was to write.
        commands.retain(|it| can_run(it) && (is_whole || it.contains("slowlens")));
        let printed: String = commands.iter().map(|command| shell(command, &folder)).collect();
        let shown = blocks.get(at + 1).filter(|next| next.is_adjacent && next.language == "text");
        if let Some(shown) = shown
            && is_whole
            && !commands.is_empty()
        {
            assert_shows(&printed, &shown.lines, page);
            compared += 1;
        }
    }
    compared
}

#[test]
fn the_commands_that_need_no_server_run_and_print_what_is_shown() {
    let pages = teaching_pages();
    let compared: usize = std::thread::scope(|scope| {
        let readers: Vec<_> = pages.iter().map(|page| scope.spawn(|| follow(page))).collect();
        readers.into_iter().map(|reader| reader.join().unwrap()).sum()
    });
    assert!(compared >= 8, "only {compared} outputs were compared");
}

#[test]
fn all_commands_use_flags_that_exist() {
    let call = Regex::new(r"(?:^|\| |&& )slowlens ([a-z-]+)( [^|&]*)").unwrap();
    let flag = Regex::new(" (--[a-z-]+)").unwrap();
    for page in teaching_pages() {
        let blocks = split(&page).0;
        for command in blocks.iter().filter(|block| block.language == "sh").flat_map(commands) {
            for found in call.captures_iter(&command) {
                let help = succeed(&[&found[1], "--help"], "");
                for flag in flag.captures_iter(&found[2]) {
                    assert!(help.contains(&flag[1]), "{}: {command}", page.display());
                }
            }
        }
    }
}

/// As GitHub makes them from the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        let text = heading.trim_start_matches('#').trim().to_lowercase();
        text.chars().filter(kept).collect::<String>().replace(' ', "-")
    };
    split(page).1.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#:\s]*)(?:#([^)\s]+))?\)").unwrap();
    let mut broken = Vec::new();
    for page in markdown_under(&root()) {
        for found in link.captures_iter(&split(&page).1) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has =
                |anchor: regex::Match| anchors(&target).iter().any(|it| it == anchor.as_str());
            if !target.exists() || !found.get(2).is_none_or(has) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let docs = root().join("docs");
    let index = fs::read_to_string(docs.join("README.md")).unwrap();
    for page in markdown_under(&docs) {
        let name = page.strip_prefix(&docs).unwrap().display().to_string();
        assert!(name == "README.md" || index.contains(&format!("({name})")), "{name}");
    }
}
