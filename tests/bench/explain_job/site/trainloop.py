"""Counts the steps. Another release counts each update twice."""


def steps(limit, count_per_update=1):
    for update, step in enumerate(range(0, limit + 1, count_per_update)):
        yield step, update % 10 == 0
