"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Text = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Integer = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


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
        sa.Column("id", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("steering", Text, nullable=False),
        sa.Column("forge", Text, nullable=False),
        sa.Column("api_url", Text, nullable=True),
        sa.Column("repos", sa.JSON(), nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("revision", Text, nullable=False),
        sa.Column("synced_at", sa.BigInteger(), nullable=True),
        sa.Column("curated_at", sa.BigInteger(), nullable=True),
        sa.Column("grouping_round", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "audit_log",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("id", Text, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("person", Text, nullable=False),
        sa.Column("role", Text, nullable=False),
        sa.Column("token_id", Text, nullable=True),
        sa.Column("operation", Text, nullable=False),
        sa.Column("ids", sa.JSON(), nullable=False),
        sa.Column("outcome", Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "id"),
    )
    op.create_table(
        "code_checks",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("repository", Text, nullable=False),
        sa.Column("host_id", Text, nullable=False),
        sa.Column("commit", Text, nullable=False),
        sa.Column("digest", Text, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "repository", "host_id"),
    )
    op.create_table(
        "code_findings",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("repository", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("new_name", Text, nullable=True),
        sa.Column("commit", Text, nullable=False),
        sa.Column("committed_at", sa.BigInteger(), nullable=False),
        sa.Column("depth", Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "repository", "name", "kind"),
    )
    op.create_index("findings_by_state", "code_findings", ["workspace_id", "state"])
    op.create_table(
        "hosts",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("id", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("person", Text, nullable=False),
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
        sa.Column("id", Text, nullable=False),
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("uses", Integer, nullable=False),
        sa.Column("has_signal", sa.Boolean(), nullable=False),
        sa.Column("last_used_at", sa.BigInteger(), nullable=False),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.Column("profile", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "groups_by_rank", "memory_groups", ["workspace_id", "uses", "last_used_at", "captured_at", "id", "profile"]
    )
    op.create_index("ix_memory_groups_profile", "memory_groups", ["profile"])
    op.create_table(
        "pull_requests",
        sa.Column("id", Text, nullable=False),
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("steering", Text, nullable=False),
        sa.Column("purpose", Text, nullable=False),
        sa.Column("branch", Text, nullable=False),
        sa.Column("number", Integer, nullable=True),
        sa.Column("state", Text, nullable=False),
        sa.Column("url", Text, nullable=True),
        sa.Column("paths", sa.JSON(), nullable=False),
        sa.Column("described", Text, nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_pull_requests_workspace_id", "pull_requests", ["workspace_id"])
    op.create_table(
        "scheduled_jobs",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "name"),
    )
    op.create_table(
        "servings",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("lineage", Text, nullable=False),
        sa.Column("run", Text, nullable=False),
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
        sa.Column("id", Integer, nullable=False),
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("key", Text, nullable=False),
        sa.Column("origin", Text, nullable=False),
        sa.Column("scope", Text, nullable=False),
        sa.Column("fingerprint", Text, nullable=False),
        sa.Column("group_id", Text, nullable=True),
        sa.Column("compared", sa.Boolean(), nullable=False),
        sa.Column("model", Text, nullable=False),
        sa.Column("terms", Text, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.Column("text", Text, nullable=False),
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
        "tallies",
        sa.Column("profile", sa.BigInteger(), nullable=False),
        sa.Column("position", Integer, nullable=False),
        sa.Column("groups", Integer, nullable=False),
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("scope", Text, nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("harness", Text, nullable=False),
        sa.Column("type", Text, nullable=True),
        sa.Column("subagent", Text, nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("profile", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("tallies_by_scope", "tallies", ["workspace_id", "scope"])
    op.create_index("tallies_by_state", "tallies", ["workspace_id", "state"])
    op.create_table(
        "tokens",
        sa.Column("id", Text, nullable=False),
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("hash", Text, nullable=False),
        sa.Column("person", Text, nullable=False),
        sa.Column("role", Text, nullable=False),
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
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("fingerprint", Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id", "fingerprint"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "webhook_secrets",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("secret", Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
        ),
        sa.PrimaryKeyConstraint("workspace_id"),
    )
    op.create_table(
        "memories",
        sa.Column("id", Text, nullable=False),
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("statement_id", Integer, nullable=False),
        sa.Column("group_id", Text, nullable=False),
        sa.Column("state", Text, nullable=False),
        sa.Column("scope", Text, nullable=False),
        sa.Column("personal", sa.Boolean(), nullable=False),
        sa.Column("harness", Text, nullable=False),
        sa.Column("type", Text, nullable=True),
        sa.Column("agent_id", Text, nullable=False),
        sa.Column("subagent", Text, nullable=True),
        sa.Column("host_id", Text, nullable=False),
        sa.Column("key", Text, nullable=False),
        sa.Column("source", Text, nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("has_signal", sa.Boolean(), nullable=False),
        sa.Column("harness_count", Integer, nullable=False),
        sa.Column("harness_used_at", sa.BigInteger(), nullable=True),
        sa.Column("fingerprint", Text, nullable=False),
        sa.Column("captured_at", sa.BigInteger(), nullable=False),
        sa.Column("active_at", sa.BigInteger(), nullable=False),
        sa.Column("record", Text, nullable=True),
        sa.Column("imported_by", Text, nullable=True),
        sa.Column("keywords", sa.LargeBinary(), nullable=False),
        sa.Column("path", Text, nullable=False),
        sa.Column("name", Text, nullable=True),
        sa.Column("description", Text, nullable=True),
        sa.Column("when", Text, nullable=True),
        sa.Column("cues", sa.JSON(), nullable=False),
        sa.Column("evidence", sa.JSON(), nullable=False),
        sa.Column("confidence", sa.Float(), nullable=True),
        sa.Column("statement", Text, nullable=False),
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
    op.create_index("memories_by_agent", "memories", ["agent_id"])
    op.create_index("memories_by_fingerprint", "memories", ["fingerprint"])
    op.create_index("memories_by_group", "memories", ["group_id", "state", "scope", "personal"])
    op.create_index("memories_by_host", "memories", ["host_id"])
    op.create_index("memories_by_key", "memories", ["key"])
    op.create_index("memories_by_record", "memories", ["workspace_id", "record", "active_at"])
    op.create_index("memories_by_scope", "memories", ["workspace_id", "scope", "personal"])
    op.create_index("memories_by_source", "memories", ["source"])
    op.create_index("memories_by_state", "memories", ["workspace_id", "state", "present", "has_signal", "active_at"])
    op.create_table(
        "mentions",
        sa.Column("statement_id", Integer, nullable=False),
        sa.Column("kind", Text, nullable=False),
        sa.Column("name", Text, nullable=False),
        sa.Column("tail", Text, nullable=False),
        sa.ForeignKeyConstraint(["statement_id"], ["statements.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("statement_id", "kind", "name"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_mentions_tail", "mentions", ["tail"])
    op.create_table(
        "proposals",
        sa.Column("id", Text, nullable=False),
        sa.Column("pull_request_id", Text, nullable=False),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("commit", Text, nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["pull_request_id"], ["pull_requests.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_proposals_pull_request_id", "proposals", ["pull_request_id"])
    op.create_table(
        "records",
        sa.Column("workspace_id", Text, nullable=False),
        sa.Column("path", Text, nullable=False),
        sa.Column("version", Text, nullable=False),
        sa.Column("lineage", Text, nullable=False),
        sa.Column("in_force", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", Text, nullable=True),
        sa.Column("statement_id", Integer, nullable=True),
        sa.Column("merged_at", sa.BigInteger(), nullable=False),
        sa.Column("worded_at", sa.BigInteger(), nullable=False),
        sa.Column("problem", Text, nullable=True),
        sa.Column("content", Text, nullable=True),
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
        sa.Column("statement_id", Integer, nullable=False),
        sa.Column("other_id", Integer, nullable=False),
        sa.Column("relation", Text, nullable=False),
        sa.Column("certain", sa.Boolean(), nullable=False),
        sa.Column("reason", Text, nullable=False),
        sa.ForeignKeyConstraint(["other_id"], ["statements.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["statement_id"], ["statements.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("statement_id", "other_id"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_relations_other_id", "relations", ["other_id"])
    op.create_table(
        "statement_names",
        sa.Column("statement_id", Integer, nullable=False),
        sa.Column("names", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["statement_id"], ["statements.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("statement_id"),
    )
    op.create_table(
        "citations",
        sa.Column("proposal_id", Text, nullable=False),
        sa.Column("memory_id", Text, nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["proposal_id"], ["proposals.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("proposal_id", "memory_id"),
    )
    op.create_index("ix_citations_memory_id", "citations", ["memory_id"])
    op.create_table(
        "contacts",
        sa.Column("memory_id", Text, nullable=False),
        sa.Column("run", Text, nullable=False),
        sa.Column("how", Text, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("memory_id", "run", "how"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "earlier_texts",
        sa.Column("id", Integer, nullable=False),
        sa.Column("memory_id", Text, nullable=False),
        sa.Column("replaced_at", sa.BigInteger(), nullable=False),
        sa.Column("statement", Text, nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_earlier_texts_memory_id", "earlier_texts", ["memory_id"])
    op.create_table(
        "rejections",
        sa.Column("id", Integer, nullable=False),
        sa.Column("memory_id", Text, nullable=False),
        sa.Column("statement_id", Integer, nullable=False),
        sa.Column("cause", Text, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("person", Text, nullable=True),
        sa.Column("reason", Text, nullable=True),
        sa.Column("note", Text, nullable=True),
        sa.Column("statement", Text, nullable=False),
        sa.ForeignKeyConstraint(["memory_id"], ["memories.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["statement_id"],
            ["statements.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_rejections_memory_id", "rejections", ["memory_id"])
    op.create_index("ix_rejections_statement_id", "rejections", ["statement_id"])
