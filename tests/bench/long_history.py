"""Fills a stopped daemon's database with runs."""

import json
import random

RUNS = 100_000
METRICS = ("loss", "acc", "val_loss", "val_acc")


def add_runs(database, repeats=1):
    """Copies of the one real run, each with its own name, six params and four metrics."""
    dice = random.Random(1)
    columns = [row[1] for row in database.execute("PRAGMA table_info(runs)")]
    model = dict(zip(columns, database.execute("SELECT * FROM runs").fetchone(), strict=True))
    insert = f"INSERT INTO runs VALUES ({', '.join(':' + column for column in columns)})"
    for key in range(2, RUNS + 1):
        params = {
            "batch_size": str(dice.choice([32, 64, 128])),
            "depth": str(dice.randrange(2, 50)),
            "dropout": f"{dice.random():.2f}",
            "epochs": "90",
            "lr": f"{10 ** dice.uniform(-5, -1):.2e}",
            "optimizer": dice.choice(["sgd", "adam"]),
        }
        own = {"ord": key, "id": f"r{key}", "name": f"model-{key % 997}", "submission": ""}
        own |= {"grp": f"group-{key // 1000}", "duration": dice.random(), "cost": dice.random()}
        own["params"] = own["configuration_params"] = json.dumps(params, separators=(",", ":"))
        own["configuration"] = f"{key // repeats:064x}"
        database.execute(insert, model | own)
        database.executemany(
            "INSERT INTO series VALUES (?1, ?2, 1, 0, 'log', 0, 1, ?3, ?3, ?3)",
            [(key, name, dice.random()) for name in METRICS],
        )
    for table, rest in [("specs", "snapshot, body"), ("attempts", "number, body")]:
        database.execute(
            f"INSERT INTO {table} SELECT ord, {rest} FROM runs, {table} WHERE run = 1 AND ord > 1"
        )
