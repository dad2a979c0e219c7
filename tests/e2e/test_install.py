"""The installed program, its man page and completion, and the manual."""

import gzip
import re
import subprocess

from harness import BINARY, BUILD, ROOT


def commands_of(sim):
    listing = sim("--help").stdout.split("Subcommands:")[1].split("\n\n")[0]
    return re.findall(r"^  ([a-z]+) ", listing, re.M)


def test_an_installed_copy_stands_alone(sim):
    prefix = sim.folder / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    program = prefix / "bin/seckill-sim"
    assert str(ROOT).encode() not in program.read_bytes()
    for file in ("man/man1/seckill-sim.1.gz", "bash-completion/completions/seckill-sim",
                 "doc/seckill-sim/docs/glossary.md"):
        assert (prefix / "share" / file).is_file()
    shop = "prefix/share/seckill-sim/scenarios/services/mysql.toml"
    for words, code in [("run", 0), ("demo get-then-del", 0), ("play", 0), ("init unlock", 0),
                        ("grade unlock unlock.lua", 1),
                        (f"service {shop} --race same-buyer --preemptions 1", 0)]:
        done = subprocess.run([program, *words.split()], cwd=sim.folder, env=sim.env)
        assert done.returncode == code, words


def test_the_man_page_has_every_command(sim):
    page = sim.folder / "page.gz"
    subprocess.run(["sh", ROOT / "cli/install/man-page.sh", BINARY, page], check=True)
    manual = gzip.decompress(page.read_bytes()).decode()
    assert re.findall(r"^\.SS (.*)", manual, re.M) == commands_of(sim)
    assert ".SS grade" in manual and r"\-\-max\-faults" in manual


def complete(*words):
    script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_seckill_sim "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    return subprocess.check_output(
        ["bash", "-c", script, "-", ROOT / "cli/install/completion.bash", BINARY, *words],
        text=True).split()


def test_completion_knows_the_commands_and_what_they_take(sim):
    assert complete("") == commands_of(sim)
    assert complete("run", "--lock", "fen") == ["fenced-write", "fenced"]
    assert complete("explore", "--max-f") == ["--max-faults"]
    assert complete("service", "--sh") == ["--shard"]
    assert complete("demo", "setnx", "watchd") == ["watchdog"]
    for command, folder in ("init", "starters"), ("grade", "rubrics"):
        names = {path.stem for path in (ROOT / "scenarios" / folder).iterdir()}
        assert set(complete(command, "")) == names


def test_the_reference_names_all_that_the_program_has(sim):
    named = set(re.findall(r"[a-z-]+", " ".join(
        re.findall(r"`([^`]+)`", (ROOT / "docs/reference.md").read_text()))))
    wanted = set(commands_of(sim))
    for command in commands_of(sim):
        wanted |= set(re.findall(r"^  (--[a-z-]+)", sim(f"{command} --help").stdout, re.M))
    listed = sim.json("list")
    for kind in "flows", "faults", "steps", "findings":
        wanted |= set(listed[kind])
    assert wanted - named == set()


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_the_manuals_links_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
