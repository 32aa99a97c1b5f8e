"""The list of packages in pyproject.toml. `.ci/packaging` checks the wheels themselves."""

import tomllib


def test_pyproject_lists_every_package(pytestconfig):
    root = pytestconfig.rootpath
    setuptools = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]
    packages = set()
    for package, folder in setuptools["package-dir"].items():
        # Links are not followed, and the linked folders have their own entries in package-dir.
        for module in (root / folder).glob("**/*.py"):
            subfolders = module.parent.relative_to(root / folder).parts
            packages.add(".".join([package, *subfolders]))
    assert sorted(setuptools["packages"]) == sorted(packages)
