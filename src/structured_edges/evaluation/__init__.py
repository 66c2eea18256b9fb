"""Scores of edge maps and objects against annotation."""
