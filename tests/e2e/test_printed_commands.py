"""Runs the commands of the README and the quick start, in the order in which they are printed.

A command that is printed with its output must give the same verdict and reason. Any other must
exit 1 and report each finding or check that the rest of its line names, or exit 0 if it names none.
"""

import re
import shlex
import tomllib

import pytest

from harness import ROOT

COMMAND = re.compile(r"^(?:\$ |\| `)?((?:\w+=\S+ )*)\./dev ([^#`\n]+)(.*)", re.M)
OF_THE_BUILD = {"build", "test", "package"}
CHECKS = {check["name"] for path in ROOT.glob("scenarios/rubrics/*.toml")
          for check in tomllib.loads(path.read_text())["check"]}


@pytest.mark.parametrize("name", ["README.md", "docs/quickstart.zh.md"])
def test_each_printed_command_does_what_the_page_says(sim, name):
    page = (ROOT / name).read_text()
    sim.copy("scenarios", "scenarios")
    known = CHECKS | set(sim.json("list")["findings"])
    commands = list(COMMAND.finditer(page))
    in_blocks = "".join(re.findall(r"```sh\n(.*?)```", page, re.S)).splitlines()
    assert in_blocks and set(in_blocks) <= {command[0] for command in commands}
    for command in commands:
        words = shlex.split(command[2])
        if words[0] in OF_THE_BUILD:
            continue
        done = sim("", *words, env=dict(pair.split("=") for pair in command[1].split()))
        if command[0].startswith("$"):
            printed = page[command.end():].split("```")[0].strip()
            promised = [printed.splitlines()[0], *re.findall(r"^Why .*", printed, re.M | re.S)]
            fails = printed.startswith("VIOLATED")
        else:
            promised = known & set(re.findall(r"[a-z-]+", command[3]))
            fails = bool(promised)
        assert done.returncode == int(fails), command[0] + "\n" + done.stdout + done.stderr
        assert [text for text in promised if text not in done.stdout] == [], command[0]
