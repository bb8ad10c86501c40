"""Draws candidate lessons from a finished run or from commits. What it reads stays in memory."""
