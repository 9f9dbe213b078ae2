"""Ignore comments on the Findings tab, and an overflow on the Health page."""

import json

from playwright.sync_api import expect

from browser.driving import settle
from checked_sources import DEAD, graph_with_source


def test_a_served_graph_takes_the_comments_and_lines_of_its_source(page, start_server, tmp_path):
    path = graph_with_source(tmp_path, DEAD.replace("exp(rows)", "exp(rows)  # tilescope: ignore[unused-result]"))
    graph = json.loads(path.read_text())
    graph["tensors"] |= {name: {"shape": [4096, 8], "dtype": "FP32", "memory": "UB"} for name in ("rows", "dead")}
    graph["operations"] = [operation | {"subgraph": 0} for operation in graph["operations"]]
    path.write_text(json.dumps(graph).replace("16*i", "4096*i").replace("15) / 16", "4095) / 4096"))
    with start_server("tilescope", "serve", path, "--no-browser") as url:
        page.goto(url)
        expect(page.locator(".node").first).to_be_visible()
        settle(page)
        page.locator(".st-key-panel_choice").get_by_text("Findings").click()
        expect(page.locator(".ts-verdict")).to_contain_text("1 finding that a comment hides")
        page.goto(f"{url}/health")
        page.get_by_text("Memory and subgraphs").click()
        expect(page.get_by_text("tiles of [4096, 8] FP32 take the most (kernel.py:2)")).to_be_visible()
