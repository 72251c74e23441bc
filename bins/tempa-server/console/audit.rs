//! The audit log, and its export.

use axum::Extension;
use axum::extract::Query;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use tempa::api::admin::ExportQuery;
use tempa::audit::Format;

use super::Seat;
use super::paging::Paging;
use crate::audit_export;
use crate::http::{Need, Right, Route};
use crate::refusal::Result;

pub fn routes() -> Vec<Route> {
    let overseer = Need::Console(Right::Oversee);
    vec![
        Route::get("/t/{tenant}/audit", overseer, list, "The audit log, the newest first")
            .query::<Paging>(),
        Route::get("/t/{tenant}/audit/export", overseer, export, "The audit log as a file")
            .query::<ExportQuery>()
            .gives_bytes(Format::Jsonl.media_type()),
    ]
}

async fn list(Extension(seat): Extension<Seat>, Query(paging): Query<Paging>) -> Result<Response> {
    let checkpoint = audit_export::checkpoint(&seat.app, &seat.tenant.id, i64::MAX).await?;
    let (last, wanted) = (checkpoint.seq as i64, paging.rows());
    let rows =
        seat.app.db.audit_rows(&seat.tenant.id, last - wanted.end, last - wanted.start).await?;
    let shown = rows.iter().rev().map(|row| {
        let details: serde_json::Value = serde_json::from_str(&row.details).unwrap_or_default();
        json!({"row": row, "details": details})
    });
    let signed = json!(checkpoint).to_string();
    seat.page("audit", json!({"rows": Vec::from_iter(shown), "paging": paging.among(last), "checkpoint": checkpoint, "signed": signed}))
}

async fn export(
    Extension(seat): Extension<Seat>,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    let ending = if query.format == Format::Csv { "csv" } else { "jsonl" };
    let name = format!("attachment; filename=\"{}-audit.{ending}\"", seat.tenant.id);
    let file = audit_export::response(seat.app, seat.tenant.id, query).await?;
    Ok(([(header::CONTENT_DISPOSITION, name)], file).into_response())
}
