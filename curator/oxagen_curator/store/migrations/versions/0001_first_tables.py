"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "buckets",
        sa.Column("shelf", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.BigInteger(), nullable=False),
        sa.Column("members", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("shelf", "key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "workspaces",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("steering", sa.Text(), nullable=False),
        sa.Column("forge", sa.Text(), nullable=False),
        sa.Column("api_url", sa.Text(), nullable=True),
        sa.Column("repos", sa.JSON(), nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("synced_at", sa.BigInteger(), nullable=True),
        sa.Column("curated_at", sa.BigInteger(), nullable=True),
        sa.Column("grouping_round", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "code_checks",
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("repository", Id, nullable=False),
        sa.Column("host_id", Id, nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "repository", "host_id"),
    )
    op.create_table(
        "code_findings",
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("repository", Id, nullable=False),
        sa.Column("name", Id, nullable=False),
        sa.Column("kind", Id, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("new_name", sa.Text(), nullable=True),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("committed_at", sa.BigInteger(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "repository", "name", "kind"),
    )
    op.create_index("findings_by_state", "code_findings", ["workspace_id", "state"])
    op.create_table(
        "hosts",
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.Column("backlog", sa.BigInteger(), nullable=False),
        sa.Column("problems", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_table(
        "memory_groups",
        sa.Column("id", Id, nullable=False),
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("uses", sa.Integer(), nullable=False),
        sa.Column("has_signal", sa.Boolean(), nullable=False),
        sa.Column("last_used_at", sa.BigInteger(), nullable=False),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("groups_by_rank", "memory_groups", ["workspace_id", "uses", "last_used_at", "captured_at", "id"])
    op.create_table(
        "pull_requests",
        sa.Column("id", Id, nullable=False),
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("steering", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("paths", sa.JSON(), nullable=False),
        sa.Column("described", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_pull_requests_workspace_id", "pull_requests", ["workspace_id"])
    op.create_table(
        "servings",
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("lineage", Id, nullable=False),
        sa.Column("run", Id, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "lineage", "run"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "statements",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("key", Id, nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("fingerprint", Id, nullable=False),
        sa.Column("group_id", Id, nullable=True),
        sa.Column("compared", sa.Boolean(), nullable=False),
        sa.Column("model", Id, nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_statements_group_id", "statements", ["group_id"])
    op.create_index("statements_by_model", "statements", ["workspace_id", "compared", "model"])
    op.create_index("statements_by_scope", "statements", ["workspace_id", "origin", "scope"])
    op.create_index("statements_by_turn", "statements", ["workspace_id", "compared", "origin", "id"])
    op.create_table(
        "tokens",
        sa.Column("id", Id, nullable=False),
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("hash", Id, nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("hash"),
    )
    op.create_table(
        "tombstones",
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("fingerprint", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "fingerprint"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memories",
        sa.Column("id", Id, nullable=False),
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("statement_id", sa.Integer(), nullable=False),
        sa.Column("group_id", Id, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("harness", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=True),
        sa.Column("agent_id", Id, nullable=False),
        sa.Column("subagent", sa.Text(), nullable=True),
        sa.Column("host_id", Id, nullable=False),
        sa.Column("key", Id, nullable=False),
        sa.Column("source", Id, nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("has_signal", sa.Boolean(), nullable=False),
        sa.Column("harness_count", sa.Integer(), nullable=False),
        sa.Column("harness_used_at", sa.BigInteger(), nullable=True),
        sa.Column("fingerprint", Id, nullable=False),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.Column("active_at", sa.BigInteger(), nullable=False),
        sa.Column("record", sa.Text(), nullable=True),
        sa.Column("imported_by", sa.Text(), nullable=True),
        sa.Column("keywords", sa.LargeBinary(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("when", sa.Text(), nullable=True),
        sa.Column("cues", sa.JSON(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.Column("confidence", sa.Float(), nullable=True),
        sa.Column("statement", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["statement_id"],
            ["statements.id"],
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_memories_statement_id", "memories", ["statement_id"])
    op.create_index("memories_by_fingerprint", "memories", ["fingerprint"])
    op.create_index(
        "memories_by_group", "memories", ["group_id", "state", "scope", "personal", "harness", "type", "agent_id"]
    )
    op.create_index("memories_by_key", "memories", ["key"])
    op.create_index("memories_by_record", "memories", ["workspace_id", "record", "active_at"])
    op.create_index("memories_by_scope", "memories", ["workspace_id", "scope", "personal"])
    op.create_index("memories_by_source", "memories", ["source"])
    op.create_index("memories_by_state", "memories", ["workspace_id", "state", "present", "has_signal", "active_at"])
    op.create_table(
        "mentions",
        sa.Column("statement_id", sa.Integer(), nullable=False),
        sa.Column("kind", Id, nullable=False),
        sa.Column("name", Id, nullable=False),
        sa.Column("tail", Id, nullable=False),
        sa.ForeignKeyConstraint(["statement_id"], ["statements.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("statement_id", "kind", "name"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_mentions_tail", "mentions", ["tail"])
    op.create_table(
        "proposals",
        sa.Column("id", Id, nullable=False),
        sa.Column("pull_request_id", Id, nullable=False),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["pull_request_id"], ["pull_requests.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_proposals_pull_request_id", "proposals", ["pull_request_id"])
    op.create_table(
        "records",
        sa.Column("workspace_id", Id, nullable=False),
        sa.Column("path", Id, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("lineage", sa.Text(), nullable=False),
        sa.Column("in_force", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", Id, nullable=True),
        sa.Column("statement_id", sa.Integer(), nullable=True),
        sa.Column("merged_at", sa.BigInteger(), nullable=False),
        sa.Column("worded_at", sa.BigInteger(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("content", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["statement_id"],
            ["statements.id"],
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "path"),
    )
    op.create_index("ix_records_fingerprint", "records", ["fingerprint"])
    op.create_index("ix_records_statement_id", "records", ["statement_id"])
    op.create_table(
        "relations",
        sa.Column("statement_id", sa.Integer(), nullable=False),
        sa.Column("other_id", sa.Integer(), nullable=False),
        sa.Column("relation", sa.Text(), nullable=False),
        sa.Column("certain", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["other_id"], ["statements.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["statement_id"], ["statements.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("statement_id", "other_id"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_relations_other_id", "relations", ["other_id"])
    op.create_table(
        "statement_names",
        sa.Column("statement_id", sa.Integer(), nullable=False),
        sa.Column("names", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["statement_id"], ["statements.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("statement_id"),
    )
    op.create_table(
        "citations",
        sa.Column("proposal_id", Id, nullable=False),
        sa.Column("memory_id", Id, nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["proposal_id"], ["proposals.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("proposal_id", "memory_id"),
    )
    op.create_index("ix_citations_memory_id", "citations", ["memory_id"])
    op.create_table(
        "contacts",
        sa.Column("memory_id", Id, nullable=False),
        sa.Column("run", Id, nullable=False),
        sa.Column("how", Id, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("memory_id", "run", "how"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "earlier_texts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("memory_id", Id, nullable=False),
        sa.Column("replaced_at", sa.BigInteger(), nullable=False),
        sa.Column("statement", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_earlier_texts_memory_id", "earlier_texts", ["memory_id"])
    op.create_table(
        "rejections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("memory_id", Id, nullable=False),
        sa.Column("statement_id", sa.Integer(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("person", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("statement", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["statement_id"],
            ["statements.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_rejections_memory_id", "rejections", ["memory_id"])
    op.create_index("ix_rejections_statement_id", "rejections", ["statement_id"])
