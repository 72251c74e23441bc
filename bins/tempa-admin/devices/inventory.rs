//! Compares the devices with the machines that an MDM knows.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use tempa::api::fleet::{DeviceInfo, DeviceState};
use tempa::api::oauth::DeviceFacts;
use tempa::disk::AtPath;
use tempa::spreadsheet;
use unicode_normalization::UnicodeNormalization;

use crate::failure::Failure;

const MAX_BYTES: u64 = 256 << 20;
const DELIMITERS: [u8; 3] = *b",;\t";
const ROWS_TO_HEADINGS: usize = 20;
/// In letters alone, the best first.
const SERIAL_HEADINGS: [&str; 5] =
    ["serialnumber", "serial", "hardwareserial", "serialno", "deviceserialnumber"];
const NAME_HEADINGS: [&str; 6] =
    ["hostname", "computername", "devicename", "displayname", "friendlyname", "name"];
/// What firmware says when it has no serial number.
const NO_SERIAL: [&str; 8] = [
    "",
    "0",
    "none",
    "unknown",
    "n/a",
    "default string",
    "system serial number",
    "to be filled by o.e.m.",
];

/// A machine that only one side has.
#[derive(Serialize)]
pub struct Missing {
    /// `tempa` or `mdm`.
    missing_from: &'static str,
    hostname: String,
    serial: String,
    /// Of a device. For one that is missing from Tempa, it is a revoked one's.
    id: Option<String>,
    state: Option<DeviceState>,
    user: Option<String>,
}

pub struct Machine {
    hostname: String,
    serial: String,
}

pub fn read(path: &Path) -> Result<Vec<Machine>, Failure> {
    let unusable =
        |why: String, fix: &str| Failure::usage(format!("{}: {why}", path.display()), fix);
    let (file, mut bytes) = (std::fs::File::open(path).at("read", path)?, Vec::new());
    if file.metadata().at("read", path)?.len() > MAX_BYTES {
        return Err(unusable(
            format!("it is over {} MiB", MAX_BYTES >> 20),
            "export only the names and serial numbers",
        ));
    }
    spreadsheet::decoded(file).read_to_end(&mut bytes).at("read", path)?;
    let fix = "export the machines as CSV in UTF-8, with a column such as `Serial number` or `Device name`";
    let text =
        String::from_utf8(bytes).map_err(|_| unusable("it is not UTF-8 text".into(), fix))?;

    let reader = |delimiter| {
        csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .flexible(true)
            .has_headers(false)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes())
    };
    // A title, a report's own details or Excel's `sep=` may stand above the headings.
    let candidates = DELIMITERS.iter().flat_map(|&delimiter| {
        let rows = reader(delimiter).into_records().flatten().take(ROWS_TO_HEADINGS).enumerate();
        rows.map(move |(at, row)| {
            (delimiter, at, [column(&row, &NAME_HEADINGS), column(&row, &SERIAL_HEADINGS)])
        })
    });
    let (delimiter, headings_at, columns) = candidates
        .filter(|(.., columns)| *columns != [None, None])
        .min_by_key(|(_, _, [name, serial])| (serial.is_none(), name.is_none()))
        .ok_or_else(|| {
            unusable("it has no heading for a serial number or a host name".into(), fix)
        })?;

    let mut machines = Vec::new();
    for row in reader(delimiter).into_records().flatten().skip(headings_at + 1) {
        let [hostname, serial] = columns.map(|column| {
            spreadsheet::from_cell(column.and_then(|at| row.get(at)).unwrap_or_default()).to_owned()
        });
        if serial.contains("E+") && serial.replace(',', ".").parse::<f64>().is_ok() {
            return Err(unusable(
                format!("a spreadsheet has rounded a serial number to `{serial}`"),
                "export the machines again, and use that file without saving it in a spreadsheet",
            ));
        }
        if hostname.contains('\n') || serial.contains('\n') {
            let line = row.position().map_or(0, csv::Position::line);
            return Err(unusable(
                format!("a name or serial number near line {line} runs over several lines"),
                "close its quotes on the same line",
            ));
        }
        if !hostname.is_empty() || !serial.is_empty() {
            machines.push(Machine { hostname, serial });
        }
    }
    Ok(machines)
}

fn column(row: &csv::StringRecord, headings: &[&str]) -> Option<usize> {
    // A delimiter stays, as it shows that the row was split at the wrong one.
    let is_dropped = |c: char| !c.is_alphabetic() && !DELIMITERS.map(char::from).contains(&c);
    let letters = |cell: &str| cell.to_lowercase().replace(is_dropped, "");
    headings.iter().find_map(|heading| row.iter().position(|cell| letters(cell) == *heading))
}

/// Some MDMs leave out the spaces in a virtual machine's, and a spreadsheet the zeros before a number.
fn serial_key(serial: &str) -> Option<String> {
    let serial = serial.trim().to_lowercase();
    let is_real =
        !NO_SERIAL.contains(&serial.as_str()) && !serial.starts_with(DeviceFacts::STAND_IN_SERIAL);
    let is_number = serial.bytes().all(|byte| byte.is_ascii_digit());
    let key =
        if is_number { serial.trim_start_matches('0').into() } else { serial.replace(' ', "") };
    (is_real && !key.is_empty()).then_some(key)
}

/// Without its domain. A Mac's name has spaces and an apostrophe that its host name lacks.
fn name_key(hostname: &str) -> Option<String> {
    let name = hostname
        .trim()
        .split('.')
        .next()?
        .to_lowercase()
        .replace(['\'', '’'], "")
        .replace(' ', "-");
    (!name.is_empty()).then(|| name.nfc().collect())
}

/// By serial number. A name counts only if one side has none,
/// and only if one machine has it, so that namesakes cannot stand in for each other.
pub fn compare(machines: Vec<Machine>, devices: &[DeviceInfo]) -> Vec<Missing> {
    let (mut by_serial, mut by_name) =
        (HashMap::<_, Vec<usize>>::new(), HashMap::<_, Vec<usize>>::new());
    for (index, machine) in machines.iter().enumerate() {
        serial_key(&machine.serial)
            .into_iter()
            .for_each(|key| by_serial.entry(key).or_default().push(index));
        name_key(&machine.hostname)
            .into_iter()
            .for_each(|key| by_name.entry(key).or_default().push(index));
    }
    let (mut found_as, mut missing) = (vec![None::<&DeviceInfo>; machines.len()], Vec::new());
    for device in devices {
        let (facts, is_revoked) = (&device.facts, device.state == DeviceState::Revoked);
        let serial = serial_key(&facts.serial);
        let named = || {
            name_key(&facts.hostname)
                .and_then(|key| by_name.get(&key))
                .filter(|same| same.len() == 1)
                .filter(|same| serial.is_none() || serial_key(&machines[same[0]].serial).is_none())
        };
        match serial.as_ref().and_then(|key| by_serial.get(key)).or_else(named) {
            Some(same) => {
                for &index in same {
                    found_as[index] = found_as[index].filter(|_| is_revoked).or(Some(device));
                }
            }
            None if is_revoked => {}
            None => missing.push(Missing::new(
                "mdm",
                facts.hostname.clone(),
                facts.serial.clone(),
                Some(device),
            )),
        }
    }
    for (Machine { hostname, serial }, device) in machines.into_iter().zip(found_as) {
        if device.is_none_or(|device| device.state == DeviceState::Revoked) {
            missing.push(Missing::new("tempa", hostname, serial, device));
        }
    }
    missing.sort_by(|one, other| {
        (other.missing_from, &one.hostname).cmp(&(one.missing_from, &other.hostname))
    });
    missing
}

impl Missing {
    fn new(
        missing_from: &'static str,
        hostname: String,
        serial: String,
        device: Option<&DeviceInfo>,
    ) -> Self {
        let (id, user) =
            (device.map(|device| device.id.clone()), device.and_then(|device| device.user.clone()));
        Self { missing_from, hostname, serial, id, state: device.map(|device| device.state), user }
    }
}
