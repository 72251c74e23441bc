//! Releases made of this build by the scripts in `installers/`, and installed as users would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tiny_http::{Response, Server};

use crate::server::SERVER;
use crate::support::{ADMIN, Laptop, Run, TEMPA, find_program};

const INSTALLERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/installers");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROGRAMS: [&str; 3] = ["tempa", "tempa-admin", "tempa-server"];

/// Holds `bin`, with stripped copies of the programs, and `release`.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installers");
    let _ = fs::remove_dir_all(&built);
    fs::create_dir_all(built.join("bin")).unwrap();
    let laptop = Laptop::new();
    for (name, program) in PROGRAMS.into_iter().zip([TEMPA, ADMIN, SERVER]) {
        let mut strip = laptop.command(find_program("strip"), &[program, "-o"]);
        laptop.run(strip.arg(built.join("bin").join(name))).success();
    }
    let script = r#""$I/archive.sh" "$B/bin" $TARGET "$B/release"; "$I/finish.sh" "$B/release""#;
    laptop.run(with_tools(&laptop, "sh", &["-euc", script]).env("B", &built)).success();
    built
});

fn with_tools(laptop: &Laptop, program: &str, arguments: &[&str]) -> Command {
    let mut command = laptop.command(program, arguments);
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("TEMPA_GZIP_LEVEL", "1");
    command.env("I", INSTALLERS).env("VERSION", VERSION);
    command.env("TARGET", format!("{}-unknown-linux-gnu", std::env::consts::ARCH));
    command
}

/// In scripts, `$I` is `installers/` and `$B` is [`BUILT`].
fn shell(laptop: &Laptop, script: &str) -> Run {
    laptop.run(with_tools(laptop, "sh", &["-euc", script]).env("B", &*BUILT))
}

/// As root, where nothing that a package manager writes outlives the script.
fn as_root(script: &str) -> Run {
    const COVER: &str = r#"
        for folder in /usr /var/lib /var/log /var/cache; do
          mkdir -p /opt/.layers$folder/upper /opt/.layers$folder/work
          mount -t overlay throwaway $folder \
            -o lowerdir=$folder,upperdir=/opt/.layers$folder/upper,workdir=/opt/.layers$folder/work
        done
        mount -t tmpfs throwaway /run # Or the packages would find the machine's own systemd.
        chmod 755 /usr/local/bin      # Hosted runners let anyone write it.
        PATH=$PATH:/usr/sbin:/sbin
        pack_accepts() {
          "$1-admin" lockdown codex --tempa-path "$1" --out "$HOME/pack" > /dev/null
          sh "$HOME/pack/install.sh"
          sh "$HOME/pack/detect.sh"
          sh "$HOME/pack/remove.sh"
        }
    "#;
    let laptop = Laptop::new();
    let throwaway = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/throwaway-system");
    let build = concat!(env!("CARGO_TARGET_TMPDIR"), "/..");
    let script = [COVER, script].concat();
    laptop.run(with_tools(&laptop, throwaway, &[build, "sh", "-euc", &script]).env("B", &*BUILT))
}

fn install(laptop: &Laptop, from: &str) -> Run {
    shell(laptop, &format!(r#"cat "$B/release/install.sh" | sh -s -- --from "{from}""#))
}

/// Serves a folder on loopback for as long as the tests run.
fn serve(folder: PathBuf) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let _ = match fs::File::open(folder.join(&request.url()[1..])) {
                Ok(file) => request.respond(Response::from_file(file)),
                Err(_) => request.respond(Response::empty(404)),
            };
        }
    });
    address
}

#[track_caller]
fn assert_works(run: Run) {
    assert!(run.code == 0 && run.stdout.contains("denies a forced push"), "{run}");
}

#[track_caller]
fn assert_refused(run: Run, cause: &str) {
    assert!(run.code != 0 && run.stderr.contains(cause) && run.stderr.contains("\nFix: "), "{run}");
}

#[test]
fn the_script_installs_from_a_folder_and_upgrades_over_http() {
    let laptop = Laptop::with_home("my home");
    let try_it = r#""$I/try.sh" "$HOME/.local/bin/tempa""#;
    install(&laptop, "$B/release").success();
    assert_works(shell(&laptop, try_it));
    assert!(laptop.read("~/.local/share/man/man1/tempa-init.1").contains(".TH"));
    assert!(laptop.read("~/.local/share/zsh/site-functions/_tempa").starts_with("#compdef tempa"));

    let (record, dropped) = ("~/.local/share/tempa/installed-files", "share/man/man1/tempa-old.1");
    laptop.write(record, &format!("{}{dropped}\n", laptop.read(record)));
    laptop.write(&format!("~/.local/{dropped}"), "of an earlier version");
    laptop.write("~/.local/bin/tempa", "an earlier version");
    install(&laptop, &serve(BUILT.join("release"))).success();
    assert_works(shell(&laptop, try_it));

    let remove = "cd ~/.local && xargs rm < share/tempa/installed-files && find . -type f";
    assert_eq!(shell(&laptop, remove).success().stdout, "");
}

#[test]
fn a_bad_download_installs_nothing_and_leaves_an_earlier_install_whole() {
    let laptop = Laptop::new();
    laptop.write("~/.local/bin/tempa", "an earlier version");
    let before = laptop.snapshot("~/.local");
    let mirror = serve(laptop.path("mirror"));
    for (damage, cause) in [
        ("printf xxxx | dd of=$(echo *.gz) bs=1 seek=9999 conv=notrunc", "not match its checksum"),
        ("truncate -s 9999 *.gz", "not match its checksum"),
        ("rm *.gz", "cannot get tempa-"),
        ("rm SHA256SUMS", "cannot get SHA256SUMS"),
        ("sed -i /tar.gz/d SHA256SUMS", "does not list"),
        ("echo '<html>' > VERSION", "holds no version"),
    ] {
        shell(
            &laptop,
            &format!(r#"rm -rf mirror; cp -R "$B/release" mirror; cd mirror; {damage}"#),
        )
        .success();
        assert_refused(install(&laptop, &mirror), cause);
        assert_eq!(laptop.snapshot("~/.local"), before, "{damage}");
    }
    assert_refused(install(&laptop, "http://mirror.invalid"), "not an https:// address");
    assert_refused(shell(&laptop, r#"sh "$B/release/install.sh""#), "where the release is");

    let cut_short = r#"head -n -1 "$B/release/install.sh" | TEMPA_RELEASES_URL="$B/release" sh"#;
    assert_ne!(shell(&laptop, cut_short).code, 0);
    assert_eq!(laptop.snapshot("~/.local"), before);
}

#[test]
fn a_system_install_is_one_that_packs_accept() {
    assert_works(as_root(
        r#"
        (umask 077 && sh "$B/release/install.sh" --system --from "$B/release")
        [ "$(stat -c '%u %a' /usr/local/bin/tempa)" = '0 755' ]
        "$I/try.sh" /usr/local/bin/tempa
        pack_accepts /usr/local/bin/tempa
        "#,
    ));
    let exposed = r#"
        chown 1000 /usr/local/bin
        sh "$B/release/install.sh" --system --from "$B/release"
    "#;
    assert_refused(as_root(exposed), "a user other than root can change /usr/local/bin");
}

/// What holds after either kind of package is installed.
const PACKAGES_WORK: &str = r#"
    "$I/try.sh" /usr/bin/tempa
    pack_accepts /usr/bin/tempa
    ls /usr/share/man/man1/tempa-server.1.gz /usr/share/bash-completion/completions/tempa-admin
    id tempa-server
    [ "$(stat -c '%u %a' /etc/tempa-server/env)" = '0 600' ]
    [ -z "$(systemd-analyze verify --man=no tempa-server.service 2>&1 | grep tempa)" ]
"#;

#[test]
fn the_debs_install_work_and_go() {
    let install = r#"
        "$I/linux/deb.sh" "$B/bin" $TARGET packages
        dpkg --no-triggers --force-unsafe-io --path-include='*' --install packages/*.deb
    "#;
    let remove = "dpkg --no-triggers --purge tempa tempa-server; [ ! -e /usr/bin/tempa ]";
    assert_works(as_root(&[install, PACKAGES_WORK, remove].concat()));
}

#[test]
fn the_rpms_install_work_and_go() {
    // On Debian, rpm knows of nothing that is installed.
    let install = r#"
        "$I/linux/rpm.sh" "$B/bin" $TARGET packages
        rpm --install --nodeps packages/*.rpm
    "#;
    let remove = "rpm --erase tempa tempa-server; [ ! -e /usr/bin/tempa ]";
    assert_works(as_root(&[install, PACKAGES_WORK, remove].concat()));
}

/// A release for Windows in `release`, with text in place of the programs.
fn windows_release() -> Laptop {
    let laptop = Laptop::new();
    for name in PROGRAMS {
        laptop.write(&format!("staged/bin/{name}.exe"), name);
        laptop.write(&format!("staged/share/tempa/completions/{name}.ps1"), name);
    }
    let script = r#"
        "$I/windows/package.sh" staged aarch64-pc-windows-msvc release
        "$I/finish.sh" release https://example.com/acme/tempa
    "#;
    // wixl reports some faults without failing.
    assert_eq!(shell(&laptop, script).success().stderr, "");
    laptop
}

#[test]
fn the_powershell_script_installs_only_what_matches_its_checksum() {
    let laptop = windows_release();
    let install = |from: &str| {
        let arguments = ["-NoProfile", "-File", "release/install.ps1", "-NoPath", "-From", from];
        let mut pwsh = with_tools(&laptop, "pwsh", &arguments);
        pwsh.env("OS", "Windows_NT").env("PROCESSOR_ARCHITECTURE", "ARM64");
        pwsh.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        laptop.run(pwsh.env("LOCALAPPDATA", laptop.path("~/Local")))
    };
    let (program, mirror) = ("~/Local/Programs/Tempa/tempa.exe", serve(laptop.path("release")));
    install("release").success();
    let installed = laptop.snapshot("~/Local");
    laptop.write(program, "an earlier version");
    install(&mirror).success();
    assert_eq!(laptop.read(program), "tempa");

    shell(&laptop, "echo >> $(echo release/*.zip)").success();
    assert_refused(install(&mirror), "does not match its checksum");
    assert_refused(install("http://mirror.invalid"), "not an https:// address");
    assert_eq!(laptop.snapshot("~/Local"), installed);
}

#[test]
fn the_msi_puts_tempa_where_packs_expect_it_and_on_the_path() {
    let laptop = windows_release();
    let script = "cd release; msiinfo suminfo *.msi; msiextract --list *.msi
        for table in Directory Environment Upgrade; do msiinfo export *.msi $table; done";
    let tables = shell(&laptop, script).success().stdout;
    for row in [
        "Template: Arm64;1033",
        "Tempa/tempa.exe",
        "INSTALLDIR\tProgramFiles64Folder\tTempa",
        "=-*PATH\t[~];[INSTALLDIR]",
        "EARLIER",
    ] {
        assert!(tables.contains(row), "{row} is not in {tables}");
    }
}

#[test]
fn a_release_names_its_repository_and_lists_every_file() {
    let laptop = Laptop::new();
    let archive = format!("tempa-{VERSION}-aarch64-apple-darwin.tar.gz");
    laptop.write(&format!("release/{archive}"), "");
    let script = r#"
        "$I/sbom.sh" release
        "$I/finish.sh" release https://example.com/acme/tempa
        cd release; ruby -c tempa.rb; sha256sum --check SHA256SUMS
    "#;
    let checked = shell(&laptop, script).success().stdout;
    let files = fs::read_dir(laptop.path("release")).unwrap().count();
    assert_eq!(checked.matches(": OK").count(), files - 1, "{checked}");

    let releases = "https://example.com/acme/tempa/releases";
    for (file, text) in [
        ("install.sh", format!("stamped='{releases}/latest/download'")),
        ("install.ps1", format!("$stamped = '{releases}/latest/download'")),
        ("tempa.rb", format!("url \"{releases}/download/v{VERSION}/{archive}\"")),
        ("tempa.rb", "sha256 \"e3b0c44298fc1c149afbf4c8996fb924".into()),
        (format!("tempa-{VERSION}.cdx.json").as_str(), "pkg:cargo/regorus@".into()),
    ] {
        assert!(laptop.read(&format!("release/{file}")).contains(&text), "{file} lacks {text}");
    }
}

#[test]
fn compose_has_no_default_password_and_keeps_plain_http_on_loopback() {
    let laptop = Laptop::new();
    let config = |settings: &str| {
        laptop.write(".env", settings);
        shell(&laptop, r#"cp "$I/docker/compose.yaml" .; docker-compose config --format json"#)
    };
    let address = "TEMPA_PUBLIC_URL=https://tempa.example.com\n";
    let refused = config(address);
    assert!(refused.code != 0 && refused.stderr.contains("POSTGRES_PASSWORD"), "{refused}");

    let services = &config(&format!("{address}POSTGRES_PASSWORD=x\n")).success().json()["services"];
    assert_eq!(services["server"]["ports"][0]["host_ip"], "127.0.0.1");
    assert!(services["database"]["ports"].is_null());
}
