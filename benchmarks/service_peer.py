"""The stack that teams glue together, for `service.py`: FastAPI, counters in Redis, LightGBM, a commit for each.

Usage: python benchmarks/service_peer.py REDIS_PORT DATABASE PORT
"""

import gc
import json
import sqlite3
import sys
from datetime import datetime

import lightgbm
import numpy as np
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from redis import Redis

SPANS_S = np.array([1, 24, 7 * 24, 30 * 24])[:, None] * 3600
FEATURES = 1 + 2 * 2 * len(SPANS_S)


class Payment(BaseModel):
    id: str
    time: datetime
    amount: float
    payer: str
    payee: str


def application(redis: Redis, database: sqlite3.Connection) -> FastAPI:
    noise = np.random.default_rng(1).random((5000, FEATURES + 1))
    trees = lightgbm.train({"verbose": -1}, lightgbm.Dataset(noise[:, 1:], noise[:, 0]), num_boost_round=300)
    app = FastAPI()

    @app.get("/health")
    async def health() -> None:
        redis.ping()

    @app.post("/v1/payments")
    async def decide(payment: Payment) -> dict[str, object]:
        now, features, commands = (
            payment.time.timestamp(),
            [payment.amount],
            redis.pipeline(transaction=False),
        )
        for account in (f"payer {payment.payer}", f"payee {payment.payee}"):
            commands.zrange(account, now - int(SPANS_S.max()), now, byscore=True, withscores=True)
            commands.zadd(account, {json.dumps([payment.amount, payment.id]): now})
        for earlier in commands.execute()[::2]:
            within = np.array([time for _, time in earlier]) >= now - SPANS_S
            features += [*within.sum(axis=1), *(within @ [json.loads(entry)[0] for entry, _ in earlier])]
        score = trees.predict(np.array([features]), num_threads=1).item()
        database.execute(
            "INSERT INTO answers VALUES (?, ?, ?)", (payment.id, score, payment.model_dump_json())
        )
        return {"id": payment.id, "score": score}

    return app


if __name__ == "__main__":
    redis_port, file, port = sys.argv[1:]
    database = sqlite3.connect(file, isolation_level=None)
    for statement in ("PRAGMA journal_mode = WAL", "CREATE TABLE answers (id PRIMARY KEY, score, payment)"):
        database.execute(statement)
    app = application(Redis(port=int(redis_port)), database)
    gc.freeze()
    uvicorn.run(app, port=int(port), log_level="error")
