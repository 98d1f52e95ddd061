-- The turns service's table: the standing permissions that the operator gave while Wakeful ran.

CREATE TABLE permissions (
    host text NOT NULL,
    tool text NOT NULL,
    PRIMARY KEY (host, tool),
    CHECK ((host = '') <> (tool = ''))
);
