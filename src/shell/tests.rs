use super::*;

const CONTEXT: Context = Context {
    dialect: Dialect::Posix,
    cwd: Some("/w"),
    home: Some("/h"),
    temp: None,
    workspace: Some("/w"),
    wrappers: &[],
};

#[track_caller]
fn parts_in(command: &str, context: &Context) -> Vec<Part> {
    let analysis = analyse(command, context);
    assert_eq!(analysis.gaps, [], "{command}");
    analysis.parts
}

#[track_caller]
fn last(command: &str) -> Part {
    parts_in(command, &CONTEXT).pop().unwrap()
}

#[test]
fn parts_are_the_commands_that_would_run() {
    for (command, expected) in [
        ("", ""),
        ("A=1 # nothing runs", ""),
        ("a 1 && b | c; a 1", "a 1; b; c"),
        ("a $(b) <(c) 2>err 2>&1", r#"b; c; a "$(b)" "<(c)" >err"#),
        ("sudo -u x env A=1 a", "sudo -u x env A=1 a; env A=1 a; a"),
        ("time a", "time; a"),
        ("for x in 1 'two words'; do a $x; done", "a 1; a two words"),
        ("x=1; b && x=2; a $x", "b; a 2; a 1"),
        ("a {1..3} x{,.bak} {a,{b,c}} {} {a}", "a 1 2 3 x x.bak a b c {} {a}"),
        ("a {08..10} {c..a} {1..999}", "a 08 09 10 c b a 1 [0-9]* 999"),
        (r#"set --; a "$@" "" ${u+x}"#, r#"set --; a "" x; a """#),
        (
            "f=d/a.tar.gz; a ${f##*/} ${f%.*} ${f%%.*} ${f/a/b} ${f:2:1}",
            "a a.tar.gz d/a.tar d/a d/b.tar.gz a",
        ),
        ("IFS=:; x=1:2; a $x", "a 1 2"),
        ("{ a; b; } >out", "a >out; b >out"),
        (">out", ">out"),
        ("echo 1 2 | xargs a", "echo 1 2; xargs a; a 1 2"),
        ("find s -name '*.c' -exec a {} +", "find s -name *.c -exec a {} +; a s/**/*.c"),
        ("a é <<É && b[ \\\" <<F\né\nÉ\nF", r#"a é <<É; b[ "\"" <<F"#),
    ] {
        let texts: Vec<_> = parts_in(command, &CONTEXT).into_iter().map(|part| part.text).collect();
        assert_eq!(texts.join("; "), expected, "{command}");
    }
}

#[test]
fn options_are_split_with_knowledge_of_the_program() {
    for (command, flags, operands) in [
        ("git --no-pager -C x push -uf origin", "--no-pager -C -u -f", "push origin"),
        ("git commit -am -f -- -x", "-a -m", "commit -x"),
        ("rm a -rf --rec", "-r -f --recursive", "a"),
        ("head -n5 -c 9 a", "-n -c", "a"),
        ("terraform -chdir=x apply -destroy", "-chdir -destroy", "apply"),
        ("timeout -s KILL 5 a -b", "-s", "5 a -b"),
        ("unknown -ab --c=d e", "-ab -a -b --c", "e"),
    ] {
        let part = &parts_in(command, &CONTEXT)[0];
        assert_eq!((&*part.flags.join(" "), &*part.operands.join(" ")), (flags, operands));
    }
}

#[test]
fn paths_say_what_is_done_to_them() {
    for (command, expected) in [
        (
            "a <i >o 2>>~/e 3<>b >/dev/null",
            "read /w/i, write /w/o, write /h/e, read /w/b, write /w/b",
        ),
        ("tee -a a /b", "write /w/a, write /b"),
        ("cp a /d", "read /w/a, write /d, write /d/a"),
        ("cp -rt /d a", "read /w/a+, write /d, write /d/a+"),
        ("mv /a b", "delete /a+, write /w/b, write /w/b/a+"),
        ("ln -sf /a b", "other /a, write /w/b, write /w/b/a"),
        ("install -m 755 a /d", "read /w/a, write /d, write /d/a"),
        ("rsync -a --delete a/ /d", "read /w/a+, write /d, write /d+, delete /d/**+"),
        ("scp host:a .", "write /w, write /w/a"),
        ("dd if=a of=/b bs=1", "read /w/a, write /b"),
        ("sed s/a/b/ f", "read /w/f"),
        ("sed -i.bak -e s/a/b/ f", "write /w/f"),
        ("sed -i '' s/a/b/ f", "write /w/f"),
        ("perl -pi -e s/a/b/ f", "write /w/f"),
        ("truncate -s 0 f", "write /w/f"),
        ("chmod -R 755 d", "write /w/d+"),
        ("chmod -x ~/bin/a", "write /h/bin/a"),
        ("curl -sSo /f https://example.com/a", "write /f"),
        ("wget -P /d 'https://example.com/a?b'", "write /d/a, other /d"),
        ("tar xzf a.tgz -C /d", "read /w/a.tgz, write /d+"),
        ("tar -cf a.tar s", "write /w/a.tar, read /w/s+"),
        ("unzip a.zip -d /d", "write /d+, read /w/a.zip"),
        ("find /d -name '*.o' -delete", "other /d, delete /d/**/*.o+"),
        ("grep -r /pattern/ s", "read /w/s+"),
        ("git -C /d rm a", "other /d, delete /d/a"),
        ("cd /d; rm -r ../a $X/b c/$Y", "delete /a+, delete $X/b+, delete /d/c/$Y+"),
        ("unknown word a.txt --to=/b https://example.com/c 'd e/f'", "other /w/a.txt, other /b"),
        (r#"python -c "open('/a', 'w').write('/b'); x('c/d')""#, "write /a, other /w/c/d"),
        (r#"node -e "fs.renameSync(path.join(os.homedir(), 'a'), '/b')""#, "write /h/a, write /b"),
    ] {
        let show = |path: &PathUse| {
            let Location { start, rest, .. } = &path.location;
            let joined =
                normalise(&if start.is_empty() { rest.clone() } else { format!("{start}/{rest}") });
            format!("{} {joined}{}", path.access.as_str(), if path.recursive { "+" } else { "" })
        };
        let paths: Vec<_> = last(command).paths.iter().map(show).collect();
        assert_eq!(paths.join(", "), expected, "{command}");
    }
}

#[test]
fn a_part_knows_what_it_runs_under() {
    let part = last("export A=1; cd s && B=2 timeout 5 env C=3 uv run pytest -q");
    assert_eq!(part.argv, ["pytest", "-q"]);
    assert_eq!(part.wrappers, ["timeout", "env", "uv"]);
    assert_eq!(
        part.env.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>(),
        ["A=1", "B=2", "C=3"]
    );
    assert_eq!(part.cwd.as_deref(), Some("/w/s"));
    assert_eq!(part.written.words[0].text, "uv");
}

#[test]
fn allows_are_cancelled_when_the_program_could_be_another() {
    for command in [
        "PATH=. ls",
        "PATH=.; ls",
        "env LD_PRELOAD=x ls",
        "export GIT_PAGER=x; git log",
        "cd $X; ls",
    ] {
        assert!(last(command).allows_cancelled, "{command}");
    }
    for command in ["CI=1 ls", "(PATH=.); ls", "PATH=. a; ls", "cd $X; cd /w; ls"] {
        assert!(!last(command).allows_cancelled, "{command}");
    }
}

#[test]
fn a_part_knows_where_its_input_and_its_code_come_from() {
    for (command, dynamic, input_from, code_from) in [
        ("a | b | c", false, "a b", ""),
        ("x=$(a); b $x", false, "a", ""),
        ("$CC x.c", true, "", ""),
        (r#"eval "$(a)""#, true, "a", "a"),
        ("a | python", true, "a", "a"),
        ("a | python b.py", false, "a", ""),
        ("a > f; sh f", true, "", "a"),
    ] {
        let part = last(command);
        let found = (part.dynamic, &*part.input_from.join(" "), &*part.code_from.join(" "));
        assert_eq!(found, (dynamic, input_from, code_from), "{command}");
    }
}

#[test]
fn a_tenant_adds_wrappers() {
    let wrapper = CustomWrapper {
        program: "vault".into(),
        subcommand: vec!["secrets".into(), "run".into()],
        value_options: vec!["--env".into()],
        operands: 1,
        runner: false,
    };
    let context = Context { wrappers: std::slice::from_ref(&wrapper), ..CONTEXT };
    for command in ["vault --env a secrets run role rm -r x", "vault secrets run role -- rm -r x"] {
        let inner = parts_in(command, &context).pop().unwrap();
        assert_eq!((&*inner.text, &inner.wrappers[..]), ("rm -r x", &["vault".to_owned()][..]));
    }
    assert_eq!(parts_in("vault secrets list role rm", &context).len(), 1);

    let context = Context { wrappers: &[CustomWrapper { runner: true, ..wrapper }], ..CONTEXT };
    let inner = parts_in("vault secrets run role rm", &context).pop().unwrap();
    assert_eq!((&*inner.program, &*inner.written.words[0].text), ("rm", "vault"));
}

#[test]
fn git_bash_paths_name_the_same_drive() {
    let context = Context { cwd: Some("C:/w"), ..CONTEXT };
    let part = parts_in(r"cat /c/a 'd:\b' c", &context).pop().unwrap();
    let paths: Vec<_> = part.paths.iter().map(|path| &path.location.start).collect();
    assert_eq!(paths, ["C:/a", "D:/b", "C:/w/c"]);
}

#[test]
fn nesting_is_followed_to_the_limit_and_no_further() {
    for (open, close) in [
        ("( ", " )"),
        ("{ ", "; }"),
        ("a $(", ")"),
        ("if a; then ", "; fi"),
        ("eval ", ""),
        ("env ", ""),
    ] {
        let nested = |depth| {
            analyse(&format!("{}inner{}", open.repeat(depth), close.repeat(depth)), &CONTEXT)
        };
        // The parser stops at its own stack allowance, which substitutions reach a little sooner.
        let within = nested(if open == "a $(" { MAX_DEPTH * 3 / 4 } else { MAX_DEPTH });
        assert_eq!(within.gaps, [], "{open}");
        assert!(within.parts.iter().any(|part| part.program == "inner"), "{open}");
        assert!(nested(MAX_DEPTH + 1).gaps.contains(&Gap::TooDeep), "{open}");
    }
}

/// Each of these overflows the stack, or takes minutes or gigabytes, unless it is refused.
#[test]
fn what_is_too_costly_is_a_gap_and_earlier_parts_are_kept() {
    let repeated =
        ["time ", "coproc ", "$((", "${a:-", "{a ", "$(a)", "<<A ", "a;", "{a,b}", "cat <(", "''"];
    let mut commands: Vec<String> = repeated.iter().map(|unit| unit.repeat(100_000)).collect();
    commands.extend([
        format!("{}{}a", "eval ".repeat(60), "time ".repeat(500)),
        format!("a $(b {})", "${a:-".repeat(60)),
        format!("a=x;{}", "a=$a$a;".repeat(60)),
        format!("{}a{}", "for a in 1 2 3 4; do ".repeat(30), "; done".repeat(30)),
        format!("{}a{}", "$((a;".repeat(70), ") )".repeat(70)),
        (0..50).map(|n| format!("f{n}() {{ f{0}; f{0}; }};", n + 1)).collect(),
        (0..=MAX_PARTS).map(|n| format!("a{n}\n")).collect(),
        "f() { trap f EXIT; }; f".to_owned(),
    ]);
    for command in commands {
        let analysis = analyse(&format!("first; {command}"), &CONTEXT);
        assert_ne!(analysis.gaps, [], "{command:.40}");
        assert!(analysis.parts.iter().any(|part| part.program == "first"), "{command:.40}");
    }
    assert_eq!(analyse(&"a".repeat(MAX_COMMAND_BYTES + 1), &CONTEXT).gaps, [Gap::TooLong]);
}

#[test]
fn data_may_be_as_long_as_the_limit() {
    let data =
        "function f(a) { return `${a[0]}` + g(\"it's\"); } // $(x) <<y time\n".repeat(14_000);
    for command in [
        format!("cat > a.js <<'EOF'\n{data}EOF\nlast"),
        format!("git commit -m \"$(cat <<'EOF'\n{data}EOF\n)\" && last"),
        format!("echo '{}'; last", data.replace('\'', "")),
    ] {
        assert_eq!(last(&command).program, "last");
    }
}
