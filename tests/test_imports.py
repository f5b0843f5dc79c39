"""What import-linter cannot hold, since it is told to pass over imports that are only for types."""

import grimp
import pytest

GRAPH = grimp.build_graph("pageset", "pageset_handlers", cache_dir=None)


@pytest.mark.parametrize(
    "package", ["browser", "cascade", "discover", "fetch", "heuristics", "learn", "recipes"]
)
def test_no_file_is_in_a_cycle(package):
    for module in GRAPH.find_descendants(f"pageset.{package}"):
        imported = GRAPH.find_modules_directly_imported_by(module)
        assert [other for other in imported if GRAPH.chain_exists(other, module)] == [], module


def test_the_tables_do_not_import_the_handlers():
    assert not GRAPH.chain_exists("pageset.tables", "pageset_handlers", as_packages=True)
