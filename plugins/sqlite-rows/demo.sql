-- The club members that the demo API knows.
CREATE TABLE members (number TEXT PRIMARY KEY, card TEXT NOT NULL);
INSERT INTO members VALUES ('M-20417', 'QX7-PLUM'), ('M-31882', 'HV2-FERN'), ('M-47090', 'ZK9-MOSS');
