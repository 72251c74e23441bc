//! `tempa-admin devices` and `report`.

use jiff::Timestamp;
use serde_json::json;
use tempa::api::oauth::Tokens;

use super::denial;
use crate::api::plane::{Plane, parse};
use crate::client::device::Says;
use crate::web::send;

fn enrol(plane: &Plane, hostname: &str, serial: &str) -> Tokens {
    let request = plane.post("/v1/enrol").bearer_auth(plane.token("acme", "enrol"));
    parse(send(request.json(&json!({"hostname": hostname, "serial": serial}))))
}

#[test]
fn what_a_device_reports_is_listed_summed_up_and_stays_text() {
    let plane = Plane::with_config(
        "",
        &[
            ("nodes/web/node.yaml", "repos: [example.com/acme/site]"),
            ("nodes/api/node.yaml", "name: API"),
        ],
    );
    let (device, now) = (enrol(&plane, "=cmd|' /c calc'!A1", "007"), Timestamp::now());
    let beat =
        |body| send(plane.post("/v1/heartbeat").bearer_auth(&device.access_token).json(&body));
    let codex = json!({"version": "0.9.1", "last_fired": now, "lockdown": "drifted"});
    beat(json!({"cli_version": "1.2.3", "config_version": 1, "node": "web", "harnesses": {"codex": codex},
        "claude_account": "personal", "attestation": {"attested_at": "2026-03-04T05:06:07Z", "cli_version": "1.2.0"}})).success();
    let token = plane.telemetry_token(&device, "example.com/acme/site");
    plane.send_events(&token, now, &[denial("a", "@SUM(1),\u{1b}[2J")]).success();

    let (day, second) = (now.strftime("%F"), format!("{now:.0}"));
    plane
        .fleet("devices list")
        .says(0, &format!("1.2.3  codex 0.9.1 (hook {day}, lock-down drifted)"));
    plane
        .fleet("devices list --format csv")
        .says(0, ",'=cmd|' /c calc'!A1,'007,")
        .says(0, &format!("0.9.1,{second},drifted"));
    plane
        .fleet(&format!("devices show {}", device.device_id))
        .says(0, &format!("{second}  drifted"))
        .says(0, "claude account   personal")
        .says(0, "model training is off, stated on 2026-03-04 with Tempa 1.2.0")
        .says(0, "denied");
    plane.fleet("devices show abc").says(1, "there is no device abc");
    plane.fleet("report --format csv").says(0, "rule,denied,asked,would_deny,would_ask,excepted,devices\n\"'@SUM(1),\\u{1b}[2J\",1,0,0,0,0,1");
    plane.fleet("report coverage --format csv").says(0, "codex,1,1,0,1");
    plane
        .fleet("report decisions --days 1 --format csv")
        .says(0, &format!("allowed\n{day},1,0,0,0,0,0\n"));
    assert!(!plane.fleet("report").says(0, "Tempa versions: 1.2.3 on 1").stdout.contains('\u{1b}'));
    plane.fleet("report --node web").says(0, "Devices: 1,").says(0, "1 denied");
    plane.fleet("report --node api").says(0, "Devices: 0,").says(0, "No rule has fired");
    plane.fleet("report --node wbe").says(1, "there is no node `wbe`");
}

#[test]
fn an_mdms_export_gives_the_same_answer_however_it_was_saved() {
    let plane = Plane::new();
    for (hostname, serial) in [
        ("renamed", "C02A"),
        ("build-7.corp.example.com", "machine-0123"),
        ("Zoës-MacBook.local", ""),
        ("stray", "C02X"),
        ("twin", ""),
    ] {
        enrol(&plane, hostname, serial);
    }
    plane.fleet(&format!("devices revoke {}", enrol(&plane, "gone", "C02R").device_id)).success();
    let clean = "Device name,OS,Serial number\nlaptop-1,macOS,c02a\nBUILD-7,Linux,VM-1\nZoë’s MacBook,macOS,C02Z\n\
        new,\"Windows 11, Pro\",C02N\ngone,macOS,C02R\ntwin,Linux,0\ntwin,Linux,0\n";
    let utf16 = |text: String| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let compare = |bytes: &[u8]| {
        std::fs::write(plane.0.host.path("mdm.csv"), bytes).unwrap();
        plane.fleet("devices list --missing-from mdm.csv --json")
    };
    for saved in [
        clean.into(),
        format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into_bytes(),
        format!("sep=;\n{}", clean.replace(',', ";").replace("Serial number", "SERIAL_NUMBER"))
            .into_bytes(),
        format!("Name,All laptops\n{}{clean}", "Filter,none\n".repeat(6)).into_bytes(),
        clean.replace('ë', "e\u{308}").into_bytes(),
        utf16(format!("\u{feff}{}", clean.replace(',', "\t"))),
    ] {
        let rows = compare(&saved).success().json();
        let lines = rows.as_array().unwrap().iter().map(|row| {
            format!("{} {} {}", row["missing_from"], row["hostname"], row["state"]).replace('"', "")
        });
        let expected = [
            "tempa gone revoked",
            "tempa new null",
            "tempa twin null",
            "tempa twin null",
            "mdm stray unverified",
            "mdm twin unverified",
        ];
        assert_eq!(Vec::from_iter(lines), expected);
    }
    compare(b"owner,os\na,b\n").says(2, "no heading for a serial number or a host name");
    compare(b"Serial;;\nC02A;;\n1,23457E+11;;\n").says(2, "rounded a serial number");
    compare(b"Name,Serial\n\"a,1\nb,2\n").says(2, "line 2 runs over several lines");
    compare(b"Name\nZo\xeb\n").says(2, "not UTF-8");
}

#[test]
fn a_namesake_with_another_serial_number_does_not_stand_in_for_a_machine() {
    let plane = Plane::new();
    for (hostname, serial) in
        [("desk", "OLD"), ("vm", "VMware-56 4d"), ("bare", "C02B"), ("pc", "0071")]
    {
        enrol(&plane, hostname, serial);
    }
    plane.0.host.write("mdm.csv", "Name,Serial\ndesk,NEW\nvm,VMware-564d\nbare,\npc,71\n");
    let rows = plane.fleet("devices list --missing-from mdm.csv --json").success().json();
    let rows = rows.as_array().unwrap().iter().map(|row| [&row["missing_from"], &row["serial"]]);
    assert_eq!(json!(Vec::from_iter(rows)), json!([["tempa", "NEW"], ["mdm", "OLD"]]));
}
