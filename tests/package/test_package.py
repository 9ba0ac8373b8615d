"""Another project builds on each way of getting Heddle, and runs a kernel and a library call."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# [[1, 4], [9, 16]] squared.
PRINTED = "37 68 153 292 refused\n"


def run(*words: str | Path, **environment: str) -> str:
    result = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure(compiler: str, build: Path, *options: str) -> None:
    shutil.copytree(Path(__file__).with_name("consumer"), "consumer", dirs_exist_ok=True)
    options += ("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",)
    run("cmake", "-GNinja", "-Sconsumer", "-B", build, *options, CXX=compiler)


def build_and_run(build: Path) -> str:
    run("cmake", "--build", build, "--parallel", str(len(os.sched_getaffinity(0))))
    return run(build / "consumer")


def consumers_flags(build: Path) -> set[str]:
    """Without its paths, apart from the last part of each folder of headers."""
    units = json.loads((build / "compile_commands.json").read_text())
    (unit,) = (unit for unit in units if unit["file"].endswith("consumer/main.cpp"))
    command = unit["command"].replace("-isystem ", "-I")
    words = (word for word in shlex.split(command) if word.startswith("-"))
    return {"-I" + Path(word).name if word[1] == "I" else word for word in words} - {"-o", "-c"}


@pytest.fixture(scope="module")
def packages(programs: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("packages")
    generators = "TGZ;DEB" if shutil.which("dpkg-shlibdeps") else "TGZ"
    run("cpack", "--config", programs.parent / "CPackConfig.cmake", "-G", generators, "-B", folder)
    return folder


@pytest.fixture
def unpacked(packages: Path) -> Path:
    (archive,) = packages.glob("*.tar.gz")
    place = Path("an été folder").resolve()
    place.mkdir()
    run("tar", "-xf", archive, "--strip-components=1", "-C", place)
    return place


def test_find_package_finds_the_archive_wherever_it_is(unpacked: Path, compiler: str) -> None:
    build = Path("build")
    configure(compiler, build, f"-DCMAKE_PREFIX_PATH={unpacked}")
    assert build_and_run(build) == PRINTED
    assert consumers_flags(build) == {"-Iinclude", "-std=gnu++20"}
    link = run("ninja", "-C", "build", "-t", "commands", "consumer").splitlines()[-1]
    assert not re.search(r"fmt|xxhash| -l", link)


def test_pkg_config_finds_an_installation(programs: Path, compiler: str) -> None:
    prefix = Path("prefix").resolve()
    run("cmake", "--install", programs.parent, "--prefix", prefix)
    (description,) = prefix.rglob("heddle.pc")
    flags = run("pkg-config", "--cflags", "--libs", description).split()
    assert [flag[:2] for flag in flags] == ["-I", "-L", "-l"]
    run(compiler, "-std=c++20", Path(__file__).parent / "consumer/main.cpp", *flags)
    libraries = str(description.parents[1])
    assert run("./a.out", LD_LIBRARY_PATH=libraries) == PRINTED
    # The installed command finds the installed driver library.
    heddle = prefix / "bin/heddle"
    assert run(heddle, "exec", "--", "./a.out", LD_LIBRARY_PATH=libraries) == PRINTED


def test_the_deb_has_the_archives_files_and_names_its_needs(
    packages: Path, unpacked: Path, need: Callable[[str], str]
) -> None:
    need("dpkg-shlibdeps")
    (deb,) = packages.glob("*.deb")
    run("dpkg-deb", "--extract", deb, "root")
    files = {path.relative_to("root/usr") for path in Path("root/usr").rglob("*")}
    assert files == {path.relative_to(unpacked) for path in unpacked.rglob("*")}
    assert [path.parent.name for path in files if path.name == "libcuda.so.1"] == ["heddle"]
    assert "libfmt" in run("dpkg-deb", "--field", deb, "Depends")
    assert "right" in run("root/usr/bin/heddle", "demo", "gradient")


def test_the_library_exports_only_its_own_names(unpacked: Path) -> None:
    (library,) = unpacked.rglob("libheddle.so")
    symbols = run("nm", "--dynamic", "--defined-only", library).splitlines()
    assert len(symbols) > 100
    assert [symbol for symbol in symbols if "6heddle" not in symbol] == []


def test_fetch_content_builds_only_the_library(compiler: str) -> None:
    # A repository of the files as they are now, committed or not.
    for name in ("CMakeLists.txt", "cmake", "include", "src", "examples", "tests", "bench"):
        Path("origin").mkdir(exist_ok=True)
        run("cp", "-r", ROOT / name, "origin")
    git = ("git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=All")

    url = f"-DHEDDLE_URL={Path('origin').resolve().as_uri()}"
    configure(compiler, Path("first"), url)

    # What was fetched is built as a checkout is, so that ccache has the objects already.
    fetched = Path("first/_deps/heddle-src").resolve()
    build = fetched / "build/release"
    options = [f"-DFETCHCONTENT_SOURCE_DIR_HEDDLE={fetched}", "-DHEDDLE_WARNINGS_AS_ERRORS=ON"]
    if shutil.which("ccache"):
        options.append(f"-DCMAKE_CXX_COMPILER_LAUNCHER=env;CCACHE_BASEDIR={fetched};ccache")
    configure(compiler, build, url, "-DCMAKE_CXX_FLAGS=-O2 -DNDEBUG", *options)
    assert build_and_run(build) == PRINTED
    assert consumers_flags(build) == {"-Iinclude", "-std=gnu++20", "-O2", "-DNDEBUG"}
    units = json.loads((build / "compile_commands.json").read_text())
    targets = {unit["command"].split("CMakeFiles/")[1].split(".dir")[0] for unit in units}
    assert targets == {"consumer", "heddle"}
