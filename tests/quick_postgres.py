"""initdb takes a third of a short test's time, so most tests get a copy of its result."""

import os
import shlex
import tempfile
from contextlib import contextmanager
from pathlib import Path

# The program asks for `initdb --pgdata FOLDER ...`, always with the same settings. A test may
# interrupt the first call, so the copy gets its name only when it is whole.
INITDB = """#!/bin/sh
[ -d {kept} ] && exec cp -a {kept} "$2"
{initdb} "$@" && cp -a "$2" {kept}.$$ && {{ mv -T {kept}.$$ {kept} || true; }}
"""


@contextmanager
def quick_postgres():
    """Yields a folder for PATH. Its server is the real one."""
    real = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chmod(folder, 0o711)  # Under root, the server runs as another user.
        (folder / "data").mkdir()
        os.chmod(folder / "data", 0o777 if os.geteuid() == 0 else 0o700)
        scripts = {"postgres": f'#!/bin/sh\nexec {real}/postgres "$@"\n',
                   "initdb": INITDB.format(kept=shlex.quote(f"{folder}/data/kept"),
                                           initdb=real / "initdb")}
        for program, text in scripts.items():
            (folder / program).write_text(text)
            (folder / program).chmod(0o755)
        yield folder
