"""Run by the user's Python: makes an environment that reads its packages and takes new ones itself."""

import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

target = Path(sys.argv[1])
builder = venv.EnvBuilder(symlinks=os.name != "nt", with_pip=False)
builder.create(target)
python = builder.ensure_directories(target).env_exe
scripts = Path(python).parent
(target / ".gitignore").write_text("*\n")

packages = next(target.glob("Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"))
lent = [path for path in sys.path if path.endswith("-packages")]
# Named to come after an editable install that is made here.
(packages / "zy_lent.pth").write_text("".join("import site; site.addsitedir(%a)\n" % path for path in lent))
if "pip" in sys.argv[2:] and not find_spec("pip"):
    subprocess.run([python, "-m", "ensurepip", "--default-pip"], check=True)

# Python 3.7 has no importlib.metadata.
listed = (file.read_text("utf-8") for folder in lent for file in Path(folder).glob("*-info/entry_points.txt"))
sections = (text.partition("[console_scripts]")[2].partition("\n[")[0] for text in listed)
for name, module, function in re.findall(r"(?m)^\s*([^\s=]+)\s*=\s*([\w.]+)\s*:\s*([\w.]+)", "\n".join(sections)):
    if not (scripts / name).exists():
        script = scripts / name
        script.write_text(
            "#!/bin/sh\n'''exec' \"%s\" \"$0\" \"$@\"\n' '''\nimport sys\nfrom %s import %s\n"
            "if __name__ == '__main__':\n    sys.exit(%s())\n"
            % (python, module, function.split(".")[0], function)
        )
        script.chmod(0o755)
        if os.name == "nt":
            (scripts / (name + ".cmd")).write_text('@"%s" "%s" %%*\n' % (python, script))
if sys.prefix != sys.base_prefix and os.name != "nt":  # programs that are not Python, such as ruff
    for program in Path(sysconfig.get_path("scripts")).iterdir():
        if not os.path.lexists(scripts / program.name):
            (scripts / program.name).symlink_to(program)
