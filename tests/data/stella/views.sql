-- The columns of schema 14's export views, over constant rows. Stella itself did not produce it.
CREATE VIEW export_memories_v1 (lineage, revision, kind, content, recorded_at) AS
    VALUES ('mem_cents', 'mem_cents3', 'note', 'Money is integer cents.', '2026-09-03T10:00:00Z');
CREATE VIEW export_memory_uses_v1 (seq, use_id, lineage, use_kind, thread_id, execution_id, used_at) AS VALUES
    (1, 'u1', 'mem_cents', 'cited', 'ses-1-7', 1, '2026-09-02T10:00:00Z'),
    (2, 'u2', 'mem_cents', 'cited', NULL, 4, '2026-09-02T10:00:00Z'),
    (3, 'u3', 'mem_cents', 'cited', 'ses-1-7__docs', 6, '2026-09-03T11:00:00Z'),
    (4, 'u4', 'mem_cents', 'cited', 'ses-2-8', 7, '2026-09-03T12:00:00Z');
