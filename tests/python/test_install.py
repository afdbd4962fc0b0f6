"""Follows docs/install.md in a copy of the tree, and installs in every other way too. Then it takes the copy and every
build away, moves the prefix, and has each installation tune and run a gemm."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from manual import blocks_of
from test_manual import write_program

BLOCKS = blocks_of(ROOT / "docs/install.md")
FIND_PACKAGE, FETCH_CONTENT = (block.text for block in BLOCKS if block.language == "cmake")
SUBPROJECTS = {
    "fetched": FETCH_CONTENT,
    "added": "add_subdirectory(${KJIT_SOURCE} kjit)\ntarget_link_libraries(app PRIVATE kjit::kjit)\n",
}
APP = Path(__file__).parent / "samples/app.c"

PYTHON_APP = """
import kjit, numpy
a = numpy.arange(16, dtype="f").reshape(4, 4)
assert kjit.tune("gemm", a=a, b=a, evals=2).trials == 2
assert (kjit.run("gemm", a=a, b=a, effort="stored") == a @ a).all()
"""


def shell(text, folder=".", **settings):
    """As a user who has no kjit, with a store in that folder."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("KJIT_", "PYTHONPATH"))}
    environment["PATH"] = ":".join(entry for entry in os.environ["PATH"].split(":") if entry != str(BUILD))
    environment |= {"KJIT_STORE": "store.db", "KJIT_DEVICE": "cpu", "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count())}
    if shutil.which("ccache"):  # the same sources are built five times
        environment["CMAKE_C_COMPILER_LAUNCHER"] = "ccache"
    environment |= {name: str(value) for name, value in settings.items()}
    done = subprocess.run(["bash", "-ec", text], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{text}\n{done.stdout[-2000:]}{done.stderr[-4000:]}"
    return done.stdout


def build_app(folder, lines, options):
    Path(folder).mkdir()
    project = f'cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app "{APP}")\n'
    Path(folder, "CMakeLists.txt").write_text(f"{project}{lines}install(TARGETS app)\n")
    shell(f"cmake -B build -DCMAKE_BUILD_TYPE=Release {options} && cmake --build build", folder)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    source = home / "source"
    source.mkdir()
    shell(f"git ls-files -z --cached --others --exclude-standard | tar --null -T- -c | tar -C '{source}' -x", ROOT)
    shell("git init -q . && git add . && git -c user.name=test -c user.email=test commit -qm copy", source)

    write_program(home / "sudo", '#!/bin/sh\nexec "$@" --simulate')
    commands = "".join(block.text for block in BLOCKS if block.language == "sh")
    shell(f"PATH='{home}':$PATH\n{commands.replace('~/.local', str(home / 'prefix'))}\n./a.out", source)
    shell(f"dpkg-deb --raw-extract build/*.deb '{home}/deb'", source)

    for name, lines in SUBPROJECTS.items():
        options = f"-DKJIT_SOURCE='{source}' -DKJIT_INSTALL=ON '-DCMAKE_INSTALL_RPATH=$ORIGIN/../lib'"
        build_app(home / "project", lines, options)
        shell(f"build/app && cmake --install build --prefix ../{name}", home / "project")
        shutil.rmtree(home / "project")

    shell(f"'{sys.executable}' -m venv from-wheel && '{sys.executable}' -m venv from-git", home)
    shell('from-wheel/bin/pip wheel ./source && from-wheel/bin/pip install "$(echo kjit-*.whl)[cu13]" numpy', home)
    shell(f"from-git/bin/pip install 'git+file://{source}' numpy", home)

    shutil.rmtree(source)
    (home / "prefix").rename(home / "moved here")
    return home


@pytest.fixture
def prefix(installed):
    return installed / "moved here"


@pytest.mark.parametrize("folder", ["moved here", "deb/usr", "from-wheel", "from-git"])
def test_the_command_tunes_and_runs(installed, folder):
    kjit = f"'{installed / folder}/bin/kjit'"
    assert "winner" in shell(f"{kjit} tune gemm m=8 n=8 k=8 --evals 2 && {kjit} bench gemm m=8 n=8 k=8")


@pytest.mark.parametrize("folder", ["from-wheel", "from-git"])
def test_the_package_tunes_and_runs(installed, folder):
    shell(f"'{installed / folder}/bin/python' -c '{PYTHON_APP}'")


def test_the_wheels_command_finds_nvidias_nvrtc(installed):
    spec = "gemm m=8 n=8 k=8 --arch sm_90a --emit ptx"
    assert "from-wheel/lib" in shell(
        f"LD_DEBUG=files '{installed}/from-wheel/bin/kjit' show {spec} 2>&1 | grep 'file=.*libnvrtc'"
    )


@pytest.mark.parametrize("folder", SUBPROJECTS)
def test_a_project_that_builds_kjit_installs_it(installed, folder):
    shell(f"'{installed / folder}/bin/app'")


def test_cmake_finds_the_shared_library(prefix):
    build_app("shared", FIND_PACKAGE, f"-DCMAKE_PREFIX_PATH='{prefix}'")
    assert "libkjit.so.0" in shell("shared/build/app && ldd shared/build/app")


def test_a_static_program_takes_the_worker_from_the_path(prefix):
    build_app("static", FIND_PACKAGE.replace("kjit::kjit", "kjit::static"), f"-DCMAKE_PREFIX_PATH='{prefix}'")
    assert "put an installed kjit on the PATH" in shell(
        "PATH=/nowhere; ! static/build/app 2>&1", KJIT_CC=shutil.which("cc")
    )
    assert "libkjit" not in shell(f"PATH='{prefix}/bin':$PATH static/build/app && ldd static/build/app")


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -x c++"])
def test_pkg_config_serves_c99_and_cpp(prefix, compiler):
    command = f"{compiler} -pedantic -Wall -Wextra -Werror '{APP}' $(pkg-config --cflags --libs kjit) && ./a.out"
    shell(f'eval "{command}"', PKG_CONFIG_PATH=prefix / "lib/pkgconfig", LD_LIBRARY_PATH=prefix / "lib")


@pytest.mark.parametrize("listing", ["-D libkjit.so", "-g libkjit.a"])
def test_only_the_headers_functions_are_exported(prefix, listing):
    names = shell(f"nm --defined-only {listing} | awk 'NF == 3 {{ print $3 }}'", prefix / "lib").split()
    declared = shell(r"grep -oP '^KJIT_API [^(]*?\K\w+(?=\()' kjit.h", prefix / "include").split()
    assert sorted(names) == sorted(declared)


def test_the_deb_names_what_it_needs(installed):
    depends = next(line for line in (installed / "deb/DEBIAN/control").read_text().splitlines() if "Depends" in line)
    assert all(library in depends for library in ("libsqlite3", "libxxhash", "libjansson", "zlib"))


def test_the_man_page_has_every_flag_and_no_fault(prefix):
    page = shell(f"groff -man -ww -Tascii -P-cbou '{prefix}/share/man/man1/kjit.1' 2>&1")
    assert "warning" not in page and "kjit sweep FILE" in page and "--budget TIME" in page


@pytest.mark.parametrize(
    ("line", "offers"),
    [("kjit tu", "tune"), ("kjit tune gemm dtype=b", "bf16"), ("kjit run --effort ", "stored instant tune")],
)
def test_bash_completes(prefix, line, offers):
    start = f"PATH='{prefix}/bin':$PATH; . '{prefix}/share/bash-completion/completions/kjit'"
    assert (
        shell(f"{start}; COMP_LINE='{line}' COMP_POINT={len(line)} _kjit kjit; echo ${{COMPREPLY[*]}}").strip()
        == offers
    )
