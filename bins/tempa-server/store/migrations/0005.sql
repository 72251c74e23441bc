-- A candidate that was withdrawn by hand, until a push shows that its changes have left the source.
CREATE TABLE aborted_rollouts (tenant TEXT PRIMARY KEY REFERENCES tenants, version BIGINT NOT NULL);
