"""`harness run` and `harness next`.

Read `rules` (every decision), `stories` (the loop) and `running` (one task) first. The steps are `writing`,
`checking` and `judging`, and each works on a `desk`. `crew` calls the agents, `ledger` keeps the counters,
`lanes` puts stories side by side, and `account` tells the person how it ended.
"""
