import gzip
import re
import subprocess

from harness import BUILD, ROOT


def test_an_installed_copy_has_its_manual_and_completion_and_stands_alone(sim):
    prefix = sim.folder / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    program = prefix / "bin/seckill-sim"
    subprocess.run([program, "demo", "get-then-del"], check=True, cwd="/", env=sim.env)
    assert str(ROOT).encode() not in program.read_bytes()
    manual = gzip.decompress((prefix / "share/man/man1/seckill-sim.1.gz").read_bytes()).decode()
    assert ".SS service" in manual and r"\-\-max\-faults" in manual

    def complete(*words):
        script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_seckill_sim "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return subprocess.check_output(
            ["bash", "-c", script, "-", prefix / "share/bash-completion/completions/seckill-sim",
             program, *words], text=True).split()
    assert complete("ex") == ["explore"]
    assert complete("run", "--lock", "fen") == ["fenced-write", "fenced"]
    assert complete("explore", "--max-f") == ["--max-faults"]


def test_the_reference_names_every_flag_and_the_links_lead_somewhere(sim):
    reference = (ROOT / "docs/reference.md").read_text()
    for command in "run audit check explore replay matrix demo service".split():
        flags = re.findall(r"^  (--[a-z-]+)", sim(f"{command} --help").stdout, re.M)
        assert [flag for flag in flags if flag not in reference] == []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page}: {link}"
