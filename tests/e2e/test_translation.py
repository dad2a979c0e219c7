"""Notes and doubts are shown in the reader's language, and stay in English in JSON."""

import json

from harness import EXAMPLES


def unwrapped(text):
    return "".join(text.split())


def test_a_services_note_and_doubt_are_translated_and_so_is_its_kept_history(sim):
    sim.copy(EXAMPLES)
    shown = sim("service shop.toml --users 9 --nodes 1 --fault evict --lang zh --out kept",
                env={"MISTAKE": "local-lock"}, code=3).stdout
    doubt = unwrapped("evict 没有触发：没有请求在 Redis 里加过锁。")
    assert doubt in unwrapped(shown) and unwrapped("没有看到锁的 key") in unwrapped(shown)
    result = json.loads((sim.folder / "kept/result.json").read_text())
    assert result["doubts"] == ["evict never fired: no request took a lock in Redis."]
    assert any(note.startswith("No lock key was seen") for note in result["notes"])

    audit = "audit kept/ledger.sqlite --lang zh"
    assert doubt in unwrapped(sim(audit, code=3).stdout)
    # Another release may have had a message that this one lacks.
    history = (sim.folder / "kept/history.jsonl").read_text()
    sim.write("kept/history.jsonl", history.replace("reason.no-lock-taken", "reason.other"))
    assert result["doubts"][0] in sim(audit, code=3).stdout


def test_a_races_replies_are_translated(sim):
    sim.copy(EXAMPLES)
    shown = sim("service shop.toml --users 9 --race same-buyer --lang zh --out kept").stdout
    assert "A 成功（200），B 被拒绝（200）" in shown
    result = json.loads((sim.folder / "kept/result.json").read_text())
    assert "A ok (200), B refused (200)" in result["races"][0]["outcomes"]
