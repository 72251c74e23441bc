use serde_json::json;

use super::outline::compile;
use super::{FilesAllowed, Plan};

#[test]
fn a_path_allows_what_is_below_it_and_a_glob_only_what_it_matches() {
    let listed = ["./src/a.rs", "docs/", r"web\[id].tsx", "tests/*.rs", "gen/**", "*.{md,txt}"];
    let allowed = FilesAllowed::parse(&listed).unwrap();
    for path in ["src/a.rs", "docs/x/y.png", "web/[id].tsx", "tests/a.rs", "gen/a/b", "a.txt"] {
        assert!(allowed.allows(path), "{path}");
    }
    for path in ["src/a.rs.bak", "src", "docs2/x", "tests/x/a.rs", "x/a.md", "docs/.git/config"] {
        assert!(!allowed.allows(path), "{path}");
    }
    let whole = ["docs", "docs/x", "gen", "tests", "src", ""].map(|it| allowed.allows_all_in(it));
    assert_eq!(whole, [true, true, true, false, false, false]);
}

#[test]
fn no_list_reaches_the_plans_or_git() {
    let everything = FilesAllowed::parse(&["."]).unwrap();
    assert!(everything.allows(".github/a.yml") && everything.allows("x/.tempa/a"));
    for path in [".tempa/config.json", ".Tempa/plans/a.json", ".git/index", ".git"] {
        assert!(!everything.allows(path), "{path}");
    }
    for entry in ["", "/", "/etc/x", "../x", "a/../../x", "~/x", r"C:\x", "!a", ".tempa/*", ".git"]
    {
        assert!(FilesAllowed::parse(&[entry]).is_err(), "{entry}");
    }
}

#[test]
fn an_outline_keeps_all_its_text_and_takes_only_its_own_list_for_steps() {
    let plan = compile(
        "# Shop\n\n## Goal\nSell\nthings.\n\n## Context\n- Rust\n  - stable\n\n## Ideas:\n* Tax\n\n\
         ## Final Plan\nIn this order:\n1. Add a cart\n   1. with items\n   - **Files:** `src/*.{rs,md}`, b\n\
         ```sh\n# Goal\n2. no step\n```\n\n### Later\n1) Pay\nFiles: c\n\n## Risks\n1. Fraud\n",
    )
    .unwrap();
    assert_eq!(plan.goal, "Sell\nthings.");
    assert_eq!(
        plan.context,
        ["Shop", "Rust\n  - stable", "In this order:", "Later", "Risks", "Fraud"]
    );
    assert_eq!(plan.ideas, ["Tax"]);
    assert_eq!(
        json!(plan.steps),
        json!([
            {
                "id": 1,
                "description": "Add a cart\n   1. with items\n```sh\n# Goal\n2. no step\n```",
                "files_allowed": ["src/*.{rs,md}", "b"],
            },
            {"id": 2, "description": "Pay", "files_allowed": ["c"]},
        ])
    );
    assert_eq!(Plan::parse(&plan.to_text()), Ok(plan));
}

#[test]
fn other_ways_to_write_an_outline_give_the_same_plan() {
    let plain = compile("# Goal\nSell\n# Steps\n1. A\n2. B\n").unwrap();
    for text in [
        "Goal\n====\nSell\n\nSteps\n-----\n1. A\n1. B",
        "#GOAL\n\nSell  \n\n---\n### **Plan** ###\n 9.\tA\n\n10.B\n",
        "#\u{a0}Goal\nSell\n# 2. Steps\n1)\u{a0}A\n2) B\n",
        "# Goal\nSell\n# Steps\n1. A\n<!--\n2. Not now\n```\n-->\n<!-- 3. Nor this -->\n4. B\n",
    ] {
        assert_eq!(compile(text).as_ref(), Ok(&plain), "{text}");
    }
}

#[test]
fn other_ways_to_list_a_steps_files_allow_the_same() {
    for line in [
        "Files: café.rs; b c",
        "Files : `café.rs`; `b c`",
        "**Files**\u{a0}: \"café.rs\", “b c”",
        "Files: cafe\u{301}.rs, b c",
    ] {
        let plan = compile(&format!("# Goal\nSell\n# Steps\n1. A\n   {line}\n")).unwrap();
        let allowed = ["café.rs", "cafe\u{301}.rs", "b c", "cafe.rs"]
            .map(|path| plan.steps[0].files_allowed.allows(path));
        assert_eq!(allowed, [true, true, true, false], "{line}");
    }
}
