"""Rule documents (CLAUDE.md, AGENTS.md, Cursor rules and the like), cut into statements that each make sense alone."""

from oxagen_steering.rule_documents.document import RuleDocument, Statement, parse_document

__all__ = ["RuleDocument", "Statement", "parse_document"]
