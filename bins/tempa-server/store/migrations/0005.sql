-- A candidate that was withdrawn by hand, until a push shows that its changes have left the source.
CREATE TABLE aborted_rollouts (tenant TEXT PRIMARY KEY REFERENCES tenants, version BIGINT NOT NULL);

-- The fetches of MCP credentials that the audit log has. `credential` is the hash of the sealed value.
CREATE TABLE mcp_fetches (
    device TEXT NOT NULL,
    email TEXT NOT NULL,
    credential TEXT NOT NULL,
    PRIMARY KEY (device, email, credential)
);

-- When the provider last named their groups.
ALTER TABLE people ADD COLUMN signed_in_at BIGINT NOT NULL DEFAULT 0;
