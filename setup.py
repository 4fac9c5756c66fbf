"""Builds the modules in csrc/ into zarengine.kernels. Everything else is in pyproject.toml."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(
        f"zarengine.kernels._{source.stem}",
        [str(source)],
        include_dirs=["csrc"],
        depends=[str(header) for header in Path("csrc").glob("*.h")],
        extra_compile_args=["-O3", "-g0"],
    )
    for source in sorted(Path("csrc").glob("*.pyx"))
]
directives = {"language_level": 3, "boundscheck": False, "wraparound": False, "cdivision": True}
setup(ext_modules=cythonize(extensions, build_dir="build", compiler_directives=directives))
