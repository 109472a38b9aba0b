"""Two ways of noting when each plate was first shown: on the API's live stream, and on the page in a browser."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
import msgspec

from platecam_bench.programs import tool

# A row counts as shown once the frame that holds it has been drawn, which is just after its animation callback.
_OBSERVER = """
window.shown = {};
new MutationObserver((changes) => {
  const rows = changes.flatMap((change) => [...change.addedNodes]);
  const plates = rows.map((row) => row.querySelector?.(".plate")?.textContent);
  requestAnimationFrame(() => setTimeout(() => plates.forEach((plate) => (shown[plate] ??= Date.now() / 1000))));
}).observe(document.querySelector("main"), { childList: true, subtree: true });
"""


async def watch_stream(client: httpx.AsyncClient, shown: dict[str, float]) -> None:
    async with client.stream("GET", "/visits/live") as answer:
        async for line in answer.aiter_lines():
            if line.startswith("data: ["):
                for visit in msgspec.json.decode(line.removeprefix("data: ")):
                    shown.setdefault(visit["plate"], time.time())


@asynccontextmanager
async def watch_page(url: str, name: str, password: str, shown: dict[str, float]) -> AsyncIterator[None]:
    """`shown` is filled on leaving."""
    from playwright.async_api import async_playwright

    chromium = tool("chromium")
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=chromium) as browser:
        page = await browser.new_page()
        await page.request.post(f"{url}/api/v1/session", data={"name": name, "password": password})
        await page.goto(url)
        await page.get_by_text("Live", exact=True).wait_for()
        await page.evaluate(f"() => {{ {_OBSERVER} }}")
        yield
        shown.update(await page.evaluate("() => shown"))
