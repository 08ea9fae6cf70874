"""Scales features. Another release has another default."""

import statkit


def scale(columns, clip=3.0):
    return ((columns - columns.mean(axis=0)) / statkit.spread(columns)).clip(-clip, clip)
