//! One harness's part of a pack: its files for review, its MDM forms, and what the scripts install.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::forms::Forms;
use super::{PackError, Request, fill};
use crate::decide::OWN_MCP_SERVER;
use crate::files::parse_toml;
use crate::harness::lockdown::{FilledFile, Placement, Switch};
use crate::harness::{Harness, own_tools};
use crate::lockdown::{Content, Placed};
use crate::system::System;

#[derive(Default)]
pub(super) struct Part {
    /// In a deployment.
    pub id: &'static str,
    /// As a folder.
    pub name: &'static str,
    pub files: BTreeMap<String, Vec<u8>>,
    pub unix: Vec<Placed>,
    pub windows: Vec<Placed>,
    /// The name by which its hooks start `tempa` on Windows, where that is not the given path.
    pub windows_alias: Option<String>,
    /// What the README says of it.
    pub summary: Value,
    pub warning: Option<String>,
}

impl Part {
    pub fn new(id: &'static str, name: &'static str) -> Self {
        Self { id, name, ..Self::default() }
    }

    pub fn of(harness: &dyn Harness, request: &Request) -> Result<Self, PackError> {
        let (about, layout) = (harness.about(), harness.pack());
        let mut part = Self::new(about.id, layout.name);
        let title = format!("Tempa for {}", about.name);
        let forms = Forms { id: about.id, title: &title, organization: &request.organization };
        let mut values = template_values(harness, request);

        let files = fill_files(harness, request, &request.program, &mut values)?;
        part.unix = part.add(&files, "", &[System::Linux, System::Macos]);
        if let Some(preferences) = harness.preferences(&files) {
            part.files.extend(forms.macos(&preferences)?);
        }
        match harness.managed_program(&request.windows_program) {
            Ok(program) => {
                let files = fill_files(harness, request, &program, &mut values)?;
                part.windows = part.add(&files, "windows/", &[System::Windows]);
                part.files.extend(forms.windows(&harness.registry(&files))?);
                part.windows_alias = Some(program).filter(|name| *name != request.windows_program);
            }
            Err(cause) => {
                part.warning = Some(format!("{} is left out on Windows: {cause}", about.name));
            }
        }

        values["windows_alias"] = json!(part.windows_alias);
        let place = |filled: &FilledFile| {
            let paths = System::ALL.map(|system| filled.file.place.on(system));
            json!({"name": filled.file.name, "paths": paths, "placement": filled.file.placement})
        };
        part.summary = json!({
            "title": about.name,
            "folder": layout.name,
            "is_advisory": layout.is_advisory,
            "verified_on": about.verified_on,
            "notes": fill(&format!("{}/notes.md", about.id), &values)?,
            "kept": request.kept_hooks.count(harness),
            "files": files.iter().map(place).collect::<Vec<_>>(),
            "has_profile": part.files.keys().any(|path| path.ends_with(".mobileconfig")),
            "has_policy": part.files.keys().any(|path| path.ends_with(".admx")),
            "warning": part.warning,
        });
        Ok(part)
    }

    pub fn is_per_user(&self) -> bool {
        self.unix.iter().flat_map(|placed| placed.paths.values()).any(|path| path.starts_with("~/"))
    }

    fn add(&mut self, files: &[FilledFile], folder: &str, systems: &[System]) -> Vec<Placed> {
        let add = |FilledFile { file, text, data }: &FilledFile| {
            self.files.insert(format!("{folder}{}", file.name), text.clone().into());
            let paths = systems.iter().map(|system| (*system, file.place.on(*system).into()));
            let content = match file.placement {
                Placement::Whole => Content::Text(text.clone()),
                Placement::Merged => Content::Merged(data.clone()),
                Placement::Joining => Content::Joining(data.clone()),
                Placement::Manual => return None,
            };
            Some(Placed { paths: paths.collect(), content })
        };
        files.iter().filter_map(add).collect()
    }
}

fn template_values(harness: &dyn Harness, request: &Request) -> Value {
    let denies = request.own.bundle.iter().flat_map(|bundle| &bundle.denies);
    let allowed = request.allowed_mcp.iter().map(|server| server.id.as_str());
    let is_on = |switch| request.switches.contains(&switch);
    let exporter = harness.about().exporter.zip(request.otel_endpoint.as_ref());
    json!({
        "rules": denies.filter_map(|rule| harness.managed_rule(rule)).collect::<Vec<_>>(),
        "managed_hooks_only": !is_on(Switch::AllowUserHooks),
        "strict_marketplaces": is_on(Switch::StrictMarketplaces),
        "marketplaces": request.marketplace.as_slice(),
        "strict_extensions": is_on(Switch::StrictExtensions),
        "only_tempa_mcp": is_on(Switch::OnlyTempaMcp),
        "allowed_mcp": request.allowed_mcp,
        "mcp_names": Vec::from_iter([OWN_MCP_SERVER].into_iter().chain(allowed)),
        "own_tools": own_tools::ALL,
        "otel_endpoint": request.otel_endpoint,
        "otel_variables": exporter.map(|(exporter, to)| exporter.managed_variables(to.as_str())),
        "no_telemetry": is_on(Switch::NoTelemetry),
        // A machine that only has a bundle gets no token.
        "has_telemetry_token": request.own.endpoint.is_some() || request.own.bundle.is_none(),
    })
}

/// Without the shared files to which it has nothing to add.
fn fill_files(
    harness: &dyn Harness,
    request: &Request,
    program: &str,
    values: &mut Value,
) -> Result<Vec<FilledFile>, PackError> {
    values["hooks"] = json!(request.kept_hooks.with_tempas(harness, program));
    let is_windows = !program.starts_with('/');
    (values["program"], values["is_windows"]) = (program.into(), is_windows.into());
    values["server"] = harness.server_entry(program);
    let mut files = Vec::new();
    for file in harness.pack().files {
        let text = fill(&format!("{}/{}", harness.about().id, file.name), values)?;
        let data = if file.name.ends_with(".toml") {
            parse_toml(&text).ok()
        } else {
            serde_json::from_str(&text).ok()
        };
        let data = data.ok_or_else(|| PackError::Encoding(file.name.into()))?;
        if data != json!({}) {
            files.push(FilledFile { file, text, data });
        }
    }
    Ok(files)
}
