//! A database from before the pipeline's tables.

use super::{Pipeline, Says, column};
use crate::support::Laptop;

const FIRST: &str = include_str!("../../../bins/tempa-server/store/migrations/0001.sql");

#[test]
fn a_database_of_the_first_schema_opens_with_all_that_it_held() {
    let mut ci = Pipeline::new();
    ci.publishes("config push", 1);
    ci.edit(&format!("settings: {{{}}}", crate::DENIES_DANGER));
    ci.publishes("config push", 2);
    ci.edit("name: next");
    let draft = ci.admin("config push --draft --json").success().json();
    ci.plane.login(&ci.plane.sign_in(crate::server::OWNER), "acme");
    let (state, history) = (ci.plane.state_of("acme"), ci.history());
    ci.plane.kill();
    ci.plane.sql(
        "DROP TABLE aborted_rollouts; DROP TABLE mcp_fetches; DROP TABLE mcp_credentials;
        DROP TABLE usage; DROP TABLE usage_totals; DROP TABLE work_spans; DROP TABLE work_items;
        DROP TABLE device_harnesses; DROP TABLE events; DROP TABLE hits; DROP TABLE counts; DROP TABLE rule_devices;
        ALTER TABLE tenants DROP COLUMN candidate; ALTER TABLE tenants DROP COLUMN candidate_version;
        ALTER TABLE tenants DROP COLUMN rollout; ALTER TABLE configs DROP COLUMN rollout;
        ALTER TABLE devices DROP COLUMN hostname; ALTER TABLE devices DROP COLUMN serial; ALTER TABLE devices DROP COLUMN node;
        ALTER TABLE devices DROP COLUMN config_version; ALTER TABLE devices DROP COLUMN cli_version;
        DROP TABLE packs; DROP TABLE partner_clients; DROP TABLE partners; DROP TABLE newest_commits;
        ALTER TABLE configs DROP COLUMN git_commit; ALTER TABLE configs DROP COLUMN base_version;
        ALTER TABLE people DROP COLUMN signed_in_at;
        DELETE FROM migrations WHERE version > 1",
    );
    let tables = match ci.plane.database_url {
        Some(_) => {
            "SELECT count(*) FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'migrations'"
        }
        None => "SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name <> 'migrations'",
    };
    assert_eq!(ci.plane.sql(tables), [FIRST.matches("CREATE TABLE").count().to_string()]);

    ci.plane.start();
    assert_eq!((ci.plane.state_of("acme"), ci.history()), (state, history));
    let laptop = Laptop::new();
    ci.plane.enrol(&laptop, "acme").success();
    assert_eq!(laptop.check("danger"), "deny");
    ci.publishes(&format!("config draft publish {}", draft["id"].as_str().unwrap()), 3);
    ci.admin("config rollback 1").says(0, "version 4");
    assert_eq!(column(&ci.history(), "version"), [4, 3, 2, 1]);
    assert!(ci.plane.audit("acme").last().unwrap().ends_with("config.publish"));
}
