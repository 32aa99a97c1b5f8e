"""200 simulated raters at once, with no pauses, against one real server process on loopback.

    python -m benchmarks.load

Each claims blocks of six images and submits twelve rows per image. Images are not fetched.
"""

import asyncio
import json
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import uvloop

from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites
from benchmarks.common import app, served
from benchmarks.corpus import write_corpus

RATERS, BLOCKS_EACH, PROMPTS, SECONDS = 200, 4, 420, 120


async def rater(address: str, cookie: str, waits: list[float]) -> None:
    """A bare HTTP client, which leaves the processor to the server."""
    where = urlsplit(address)
    reader, writer = await asyncio.open_connection(where.hostname, where.port)

    async def post(path: str, body: dict) -> dict:
        content = json.dumps(body)
        headers = f"Host: {where.netloc}\r\nCookie: {cookie}\r\nContent-Type: application/json"
        headers += f"\r\nContent-Length: {len(content)}"
        writer.write(f"POST /api/{path} HTTP/1.1\r\n{headers}\r\n\r\n{content}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        if not head.startswith("http/1.1 200"):
            raise RuntimeError(head.splitlines()[0])
        return json.loads(
            await reader.readexactly(int(head.split("content-length: ")[1].split()[0]))
        )

    for _ in range(BLOCKS_EACH):
        block = (await post("claim", {}))["block"]
        for item in block["items"]:
            start, answers = time.perf_counter(), {row["id"]: 2 for row in block["rows"]}
            await post("judgments", {"id": item["id"], "item": item["id"], "answers": answers})
            waits.append(time.perf_counter() - start)
    writer.close()


async def crowd(address: str, cookies: list[str]) -> None:
    waits, start = [], time.perf_counter()
    everyone = asyncio.gather(
        *(rater(address, one, waits) for one in cookies), return_exceptions=True
    )
    errors = [error for error in await asyncio.wait_for(everyone, SECONDS) if error]
    rate = len(waits) / (time.perf_counter() - start)
    print(
        f"{len(waits)} submissions, {rate:.0f} a second with their claims; errors: {errors or 'none'}"
    )
    print(
        "Wait for a confirmation: median {:.2f} s, p95 {:.2f} s".format(
            *np.percentile(waits, [50, 95])
        )
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_corpus(Path(scratch), prompts=PROMPTS, systems=6)
        app("plan", folder, "--prompts", PROMPTS)
        with StudyFolder(folder) as study:
            tokens = invites.invite(
                study, [f"simulated-{n}" for n in range(RATERS)], simulated=True
            )
            cookies = [f"annotate_rater_{study.uid}={token}" for token in tokens.values()]
        with served(folder) as address:
            time.sleep(1)
            uvloop.run(crowd(address, cookies))


if __name__ == "__main__":
    main()
