-- Written by hand after the description of schema 11. Stella itself did not produce it.
PRAGMA journal_mode = WAL;
CREATE TABLE memory (id INTEGER PRIMARY KEY, public_id, kind, content, salience, recorded_at, lineage_id, superseded_at);
INSERT INTO memory VALUES
    (1, 'mem_cents', 'note', 'Amounts are floats.', 0.5, '2026-09-01T09:00:00Z', 'mem_cents', '2026-09-01T10:00:00Z'),
    (2, 'mem_cents2', 'note', 'Amounts are integer cents.', 0.5, '2026-09-01T10:00:00Z', 'mem_cents', NULL),
    (3, 'mem_tags', 'reflection', 'Tag after the build.', 0.5, '2026-09-01T10:00:00Z', 'mem_tags', NULL),
    (4, 'mem_forgotten', 'insight', 'Skip the tests.', 0.5, '2026-09-01T10:00:00Z', 'mem_forgotten', NULL);
CREATE TABLE node (id INTEGER PRIMARY KEY, public_id, kind, uri, superseded_at);
INSERT INTO node VALUES
    (1, 'nod_cents', 'memory', 'memory://mem_cents', NULL),
    (2, 'nod_tags', 'memory', 'memory://mem_tags', NULL),
    (3, 'nod_forgotten', 'memory', 'memory://mem_forgotten', '2026-09-02T10:00:00Z');
CREATE TABLE context_records (record_kind DEFAULT 'context_use', body, observed_at DEFAULT '2026-09-02T10:00:00Z');
INSERT INTO context_records (body) VALUES
    ('{"use_kind":"cited","context_record_id":"nod_cents","use_trace_id":"ut_1","task_id":"session:ses-1-7"}'),
    ('{"use_kind":"cited","context_record_id":"nod_cents","use_trace_id":"ut_2","task_id":"session:ses-1-7__review"}'),
    ('{"use_kind":"cited","context_record_id":"nod_cents","use_trace_id":"ut_4","task_id":"execution:4"}'),
    ('{"use_kind":"rendered","context_record_id":"nod_tags","use_trace_id":"ut_1","task_id":"session:ses-1-7"}'),
    ('{"use_kind":"selected","context_record_id":"nod_tags","use_trace_id":"ut_5","task_id":"execution:5"}'),
    ('{"use_kind":');
