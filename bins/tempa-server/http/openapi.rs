//! The OpenAPI document, made from the very routes that are served.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use tempa::api::Problem;

use super::route::Content;
use super::{Need, Route};

pub fn document(routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for route in routes {
        paths[route.rules.path][route.rules.method] = operation(route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Tempa control plane", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer"},
                "session": {"type": "apiKey", "in": "cookie", "name": crate::pages::SESSION_COOKIE, "description": "Over HTTPS its name starts with `__Host-`"},
            },
        },
    })
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let in_path =
        route.rules.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> =
        in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})).collect();
    let query = route.query.map(|describe| describe(schemas).to_value()).unwrap_or_default();
    for (name, schema) in query["properties"].as_object().into_iter().flatten() {
        let required =
            query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        parameters
            .push(json!({"name": name, "in": "query", "required": required, "schema": schema}));
    }
    let refusal =
        content(("application/json", Some(SchemaGenerator::subschema_for::<Problem>)), schemas);
    let (status, success) = match route.response {
        Some(response) => {
            ("200", json!({"description": "Done", "content": content(response, schemas)}))
        }
        None => ("204", json!({"description": "Done"})),
    };
    let security = match route.rules.need {
        Need::Nothing | Need::Patience | Need::Browser => json!([]),
        Need::Session | Need::Console(_) => json!([{"session": []}]),
        _ => json!([{"token": []}]),
    };
    let mut operation = json!({
        "summary": route.summary,
        "description": format!("For {}.", route.rules.need.who()),
        "tags": [if route.rules.is_page() { "pages" } else { "api" }],
        "security": security,
        "parameters": parameters,
        "responses": {status: success, "default": {"description": "Refused", "content": refusal}},
    });
    if let Some(request) = route.request {
        operation["requestBody"] = json!({"required": true, "content": content(request, schemas)});
    }
    operation
}

fn content((media_type, describe): Content, schemas: &mut SchemaGenerator) -> Value {
    json!({media_type: describe.map_or(json!({}), |describe| json!({"schema": describe(schemas)}))})
}
