"""Splits a condition at its outermost `and`s, leaving the text of each side as it was written."""

from itertools import pairwise

from sqlglot import tokenize
from sqlglot.tokens import TokenType

from recmetrics_spark.sql import DIALECT

_OPENERS = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.CASE)
_CLOSERS = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.END)


def conjuncts(condition: str) -> list[str]:
    """Conditions that all hold where this one does. It must parse."""
    cuts, depth, in_between = [(0, 0)], 0, False
    for token in tokenize(condition, DIALECT):
        kind = token.token_type
        depth += (kind in _OPENERS) - (kind in _CLOSERS)
        if depth < 0 or (not depth and kind == TokenType.OR):  # below zero, `end` is a column
            return [condition]
        if not depth and kind == TokenType.AND and not in_between:
            cuts.append((token.start, token.end + 1))
        if not depth and kind in (TokenType.BETWEEN, TokenType.AND):
            in_between = kind == TokenType.BETWEEN
    return [condition[start:end].strip() for (_, start), (end, _) in pairwise([*cuts, (len(condition), 0)])]
