"""Each way to install pail works in a clean environment, away from the checkout.

The sources are copied, and every build is laid out alike, so that ccache compiles them only once.
"""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from doc_examples import INSTALLING, ROOT, blocks

PYTHON_JOB = """
import importlib.metadata, importlib.resources, pail
from pail.sql import SparkSession, functions as F

assert "site-packages" in pail.__file__
assert pail.__version__ == importlib.metadata.version("pail-sql")
for name in "py.typed", "_native.pyi":
    assert (importlib.resources.files("pail") / name).is_file()
spark = SparkSession.builder.getOrCreate()
spark.range(100).withColumn("k", F.col("id") % 4).write.bucketBy(2, "k").saveAsTable("t")
print(spark.table("t").where("k = 1").count())
"""

CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(consumer C)
add_executable(payments payments.c)
find_package(pail 0.1 REQUIRED)
"""


class Workshop:
    """A directory with a repository of the sources, and an environment that knows nothing else."""

    def __init__(self, directory):
        self.directory = directory
        self.source = directory / "source"
        dropped = "PYTHONPATH", "PAIL_WAREHOUSE", "LD_LIBRARY_PATH", "VIRTUAL_ENV"
        self.env = {key: value for key, value in os.environ.items() if key not in dropped} | {
            "CCACHE_BASEDIR": str(directory),
            "CC": "cc",  # else pip and CMake would each choose a name for it
            "CCACHE_NOHASHDIR": "1",
            "CMAKE_C_COMPILER_LAUNCHER": "ccache",
            "CMAKE_GENERATOR": "Ninja",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PYTHON": sys.executable,
            "SKBUILD_BUILD_DIR": "build/wheel",
            "TMPDIR": str(directory),
        }
        listing = self.run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
        for name in listing.split("\0"):
            if (ROOT / name).is_file() and not name.startswith("tests/"):
                (self.source / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(ROOT / name, self.source / name)
        author = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
        for command in ["init"], ["add", "."], [*author, "commit", "--no-verify", "-m", "Sources"]:
            self.run("git", *command, cwd=self.source)

    def run(self, *command, cwd=None, fails=False, **variables):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.directory,
            env=self.env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def install(self, name, *requirement):
        """The `bin` of a new virtual environment."""
        self.run(sys.executable, "-m", "venv", "--without-pip", name)
        programs = self.directory / name / "bin"
        pip = sys.executable, "-m", "pip", "--python", programs / "python"
        self.run(*pip, "install", "--no-cache-dir", *requirement)
        return programs

    def check_job(self, programs):
        home = programs.parent
        assert self.run(programs / "python", "-c", PYTHON_JOB, cwd=home).split()[-1] == "25"
        query = "SELECT count(*) AS n, left(md5('a'), 4) AS digest FROM t"
        printed = self.run(programs / "pail", "sql", query, "--format", "csv", cwd=home)
        assert printed == "n,digest\n100,0cc1\n"


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    subprocess.run([ROOT / "tools/install-missing", "build", "package"], check=True)
    return Workshop(tmp_path_factory.mktemp("packaging"))


@pytest.fixture(scope="module")
def prefix(workshop):
    """What cmake --install gives, moved somewhere else afterwards."""
    build = workshop.source / "build/release"
    workshop.run("cmake", "-S", workshop.source, "-B", build)
    workshop.run("cmake", "--build", build, "--target", "pail", "libpail")
    workshop.run("cmake", "--install", build, "--prefix", workshop.directory / "first")
    shutil.rmtree(build)
    return (workshop.directory / "first").rename(workshop.directory / "prefix")


@pytest.fixture(scope="module")
def wheel(workshop):
    workshop.run(workshop.source / "tools/build-wheel", workshop.directory / "dist")
    shutil.rmtree(workshop.source / "build/wheel")
    [wheel] = (workshop.directory / "dist").iterdir()
    return wheel


def test_the_manuals_commands_build_and_install(workshop):
    home = workshop.directory / "home"
    lines = [
        line.replace("~/", f"{home}/")
        for page in ("README.md", "getting-started.md", "c.md")
        for _, text in blocks(page, "sh")
        if text.startswith(INSTALLING)
        for line in text.splitlines()
        if not line.startswith("make test")
    ]
    lines.append(f"make install DESTDIR={home}/staged")
    # The C example expects the system's directories, which a test leaves alone.
    search = {"CPATH": "include", "LIBRARY_PATH": "lib", "LD_LIBRARY_PATH": "lib"}
    search = {variable: f"{home}/.local/{folder}" for variable, folder in search.items()}
    printed = workshop.run("bash", "-ec", "\n".join(lines), cwd=workshop.source, **search)
    for made in "build", "pail-warehouse":
        shutil.rmtree(workshop.source / made)

    assert "The same answer" in printed and "account 0: 99950000 cents" in printed
    assert (home / "staged/usr/local/bin/pail").is_file()
    workshop.check_job(home / "pail-env/bin")


def test_pip_installs_a_git_url(workshop):
    workshop.check_job(workshop.install("from-git", f"git+{workshop.source.as_uri()}"))


def test_the_wheel_needs_only_what_every_system_has(workshop, wheel):
    assert "-cp310-abi3-manylinux" in wheel.name
    programs = workshop.install("from-wheel", "--no-index", wheel)
    workshop.check_job(programs)

    [packages] = programs.parent.glob("lib/*/site-packages")
    standard = ["c", "m", "dl", "z", "rt", "resolv", "pthread", "gcc_s", "stdc++", "expat"]
    loaders = list(packages.glob("pail_sql.libs/pail-*"))
    assert len(loaders) == 4
    for binary in packages / "pail/_native.abi3.so", packages / "pail/_command/pail", *loaders:
        for line in workshop.run("ldd", binary).splitlines():
            name, arrow, path = line.strip().partition(" => ")
            is_standard = name.partition(".so")[0].removeprefix("lib") in standard
            assert not arrow or is_standard or path.startswith(str(packages)), (binary, line)
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "__pycache__" in name]


def test_the_wheel_falls_back_on_its_own_copy_of_a_library(workshop, wheel):
    programs = workshop.install("without-libcrypto", "--no-index", wheel)
    # A file that is no library ends the loader's search, as finding none would.
    (programs.parent / "libcrypto.so.3").touch()
    [command] = programs.parent.glob("lib/*/site-packages/pail/_command/pail")
    printed = workshop.run(command, "sql", "SELECT md5('a')", LD_LIBRARY_PATH=str(programs.parent))
    assert "0cc175b9" in printed


def test_missing_dependencies_give_one_install_line(workshop):
    nothing_found = [f"-DCMAKE_FIND_ROOT_PATH={workshop.directory / 'empty'}"]
    nothing_found += [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")]
    printed = workshop.run(
        *(sys.executable, "-m", "pip", "wheel", workshop.source),
        fails=True,
        CMAKE_ARGS=" ".join(nothing_found),
        SKBUILD_BUILD_DIR="build/lacking",
    )
    [line] = {line.strip() for line in printed.splitlines() if "apt-get install" in line}
    assert {"libsnappy-dev", "libzstd-dev", "libedit-dev"} <= set(line.split())


def test_a_program_builds_with_pkg_config(workshop, prefix):
    [package] = prefix.rglob("pail.pc")
    flags = workshop.run(
        "pkg-config", "--cflags", "--libs", "pail", PKG_CONFIG_PATH=str(package.parent)
    )
    workshop.run("cc", workshop.source / "examples/payments.c", "-o", "payments", *flags.split())
    assert "[libpail.so.0]" in workshop.run("readelf", "--dynamic", "payments")
    printed = workshop.run("./payments", "kept", LD_LIBRARY_PATH=str(package.parents[1]))
    assert "account 0: 99950000 cents" in printed
    count = "SELECT count(*) FROM bank.payments"
    assert "100000" in workshop.run(prefix / "bin/pail", "--warehouse", "kept", "sql", count)


def test_a_program_builds_with_cmake(workshop, prefix):
    project = workshop.directory / "consumer"
    project.mkdir()
    shutil.copy(workshop.source / "examples/payments.c", project)
    [(_, from_the_manual)] = blocks("c.md", "cmake")
    (project / "CMakeLists.txt").write_text(CONSUMER + from_the_manual)
    workshop.run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    workshop.run("cmake", "--build", ".", cwd=project)
    assert "account 0: 99950000 cents" in workshop.run("./payments", cwd=project)


def test_the_manual_renders_without_warnings(workshop, prefix):
    page = prefix / "share/man/man1/pail.1"
    assert workshop.run("groff", "-man", "-ww", "-z", page) == ""
    assert "--bucket-by A,B" in workshop.run("groff", "-man", "-Tascii", "-P-cbou", page)


# zsh completes only on a terminal. There `pail` is a function that keeps its arguments.
ZSH_COMPLETES = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; PS1=READY\$?"
zpty -w shell 'pail() { print -r -- $* >completed; exit }'
zpty -r shell seen '*READY0*'
zpty -w shell "$2"$'\t'
zpty -r shell >/dev/null
cat completed
"""

BASH_COMPLETES = """
source "$1"; read -a COMP_WORDS <<<"$2"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_pail; echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "word"),
    [
        ("pail do", "doctor"),
        ("pail write x --clu", "--cluster-by"),
        ("pail write --mode ov", "overwrite"),
    ],
)
def test_each_shell_completes(workshop, prefix, typed, word):
    share = prefix / "share"
    bash = share / "bash-completion/completions/pail"
    assert workshop.run("bash", "-c", BASH_COMPLETES, "-", bash, typed).split() == [word]
    fish = share / "fish/vendor_completions.d/pail.fish"
    asked = "source $argv[1]; complete -C $argv[2]"
    path = f"{prefix}/bin:{os.environ['PATH']}"
    assert workshop.run("fish", "-N", "-c", asked, fish, typed, PATH=path).split()[0] == word
    zsh = share / "zsh/site-functions"
    assert word in workshop.run("timeout", 60, "zsh", "-fc", ZSH_COMPLETES, "-", zsh, typed)
