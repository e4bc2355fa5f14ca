-- PostgreSQL. Made once; the published tables join these as they are first needed.
CREATE SCHEMA IF NOT EXISTS footfall;
GRANT USAGE ON SCHEMA footfall TO PUBLIC;

-- Which workspace publishes here, and how far it has come.
CREATE TABLE IF NOT EXISTS footfall.publisher (workspace text NOT NULL, origin text NOT NULL, version bigint NOT NULL);

-- Which role may read which tenant. It is filled by hand, because a tenant's name comes from a URL.
CREATE TABLE IF NOT EXISTS footfall.tenant_roles (
    role_name name NOT NULL,
    tenant_id text NOT NULL,
    PRIMARY KEY (role_name, tenant_id)
);
ALTER TABLE footfall.tenant_roles ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS own_rows ON footfall.tenant_roles;
CREATE POLICY own_rows ON footfall.tenant_roles FOR SELECT USING (role_name = current_user);
GRANT SELECT ON footfall.tenant_roles TO PUBLIC;
